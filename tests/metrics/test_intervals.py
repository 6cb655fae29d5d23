import numpy as np
import pytest
from scipy import stats

from sktdt.metrics import ScoringError, bcubed_f1, bcubed_interval, bootstrap_interval


def noisy_clustering(rng, n_stories):
    """Stories of one to six articles, of which a third are cut in two."""
    stories = np.arange(n_stories).repeat(rng.integers(1, 7, n_stories))
    is_cut = rng.random(n_stories) < 1 / 3
    return stories, 2 * stories + is_cut[stories] * rng.integers(2, size=len(stories))


def test_the_interval_agrees_with_scipy():
    values = np.random.default_rng(0).exponential(size=40)
    expected = stats.bootstrap([values], np.mean, method="percentile", confidence_level=0.8, rng=1)
    value, *ends = bootstrap_interval(values, confidence=0.8)
    assert value == values.mean()
    assert ends == pytest.approx(expected.confidence_interval, abs=0.02)
    assert bootstrap_interval(values) == bootstrap_interval(values)


def test_the_bcubed_interval_covers_the_truth_as_often_as_it_says():
    rng = np.random.default_rng(0)
    truth = bcubed_f1(*noisy_clustering(rng, 50_000))
    intervals = [
        bcubed_interval(*noisy_clustering(rng, 80), confidence=0.8, n_resamples=200)
        for _ in range(150)
    ]
    assert 0.7 < np.mean([low <= truth <= high for _, low, high in intervals]) < 0.9


def test_a_gain_is_paired():
    stories, clusters = noisy_clustering(np.random.default_rng(0), 80)
    assert bcubed_interval(stories, clusters).value == pytest.approx(bcubed_f1(stories, clusters))
    assert bcubed_interval(stories, clusters, baseline=clusters) == (0, 0, 0)
    gain = bcubed_interval(stories, stories, baseline=clusters)
    assert gain.value == pytest.approx(1 - bcubed_f1(stories, clusters))
    assert 0 < gain.low < gain.value < gain.high


@pytest.mark.parametrize(
    ("values", "message"), [([], "two stories"), ([1], "two stories"), ([1, np.nan], "Row 1")]
)
def test_bad_values_are_refused(values, message):
    with pytest.raises(ScoringError, match=message):
        bootstrap_interval(values)


def test_an_interval_of_few_stories_is_wide_enough():
    samples = np.random.default_rng(0).normal(size=(600, 7))
    intervals = [bootstrap_interval(values, n_resamples=500) for values in samples]
    assert 0.92 < np.mean([low <= 0 <= high for _, low, high in intervals]) < 0.98


def test_resampling_in_bulk_changes_nothing():
    values = np.random.default_rng(0).random(300)
    assert bootstrap_interval(values) == pytest.approx(bootstrap_interval(values, np.average))
