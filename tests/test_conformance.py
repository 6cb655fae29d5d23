"""scikit-learn's own estimator checks, for the one estimator whose input is a matrix."""

from sklearn.utils.estimator_checks import parametrize_with_checks

from sktdt import OnlineTopicClusterer


@parametrize_with_checks([OnlineTopicClusterer()])
def test_the_clusterer_passes_scikit_learns_checks(estimator, check):
    check(estimator)
