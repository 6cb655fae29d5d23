"""Stock scikit-learn tools on raw Japanese text, with metadata routing on and off."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from scipy import stats
from sklearn.base import clone
from sklearn.cluster import HDBSCAN
from sklearn.compose import ColumnTransformer
from sklearn.metrics import DetCurveDisplay
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    RandomizedSearchCV,
    StratifiedGroupKFold,
    StratifiedKFold,
    TunedThresholdClassifierCV,
    cross_val_predict,
    cross_validate,
    validation_curve,
)
from sklearn.pipeline import Pipeline, make_pipeline

from sktdt import (
    EventExtractor,
    NounExtractor,
    OnlineTopicClusterer,
    PhaseTracker,
    ProbabilisticTfidf,
    SequenceTopicClassifier,
    StoryDetector,
    StoryTracker,
    metrics,
)
from sktdt.datasets import load_sample
from sktdt.metrics import ScoringError
from sktdt.model_selection import SeedSplit, StreamSplit

NEWS = load_sample()
IS_STORY = (NEWS.story == "宝石店強盗").astype(int)
TRACKING_FOLDS = StratifiedKFold(2)
SHUFFLED_FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)
pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.FitFailedWarning")


@pytest.fixture(params=[False, True], ids=["routing-off", "routing-on"])
def routing(request):
    with sklearn.config_context(enable_metadata_routing=request.param):
        yield request.param


def clustering(**options):
    steps = [NounExtractor(), ProbabilisticTfidf(), OnlineTopicClusterer()]
    return Pipeline(list(zip(["nouns", "tfidf", "cluster"], steps, strict=True)), **options)


def tracking(**options):
    return Pipeline([("nouns", NounExtractor()), ("track", PhaseTracker())], **options)


def classifying(**options):
    classifier = SequenceTopicClassifier(2, topology="left-to-right", smoothing=0.5, refine=False)
    return Pipeline([("events", EventExtractor()), ("classify", classifier)], **options)


# The estimator, X, y, the splitter and a parameter, of whose VALUES the middle one is sensible.
TASKS = {
    "detector": (StoryDetector(), NEWS, NEWS.story, StreamSplit(2), "clusterer__threshold"),
    "clustering": (clustering(), NEWS.text, NEWS.story, StreamSplit(2), "cluster__threshold"),
    "tracker": (StoryTracker(), NEWS, IS_STORY, SeedSplit([2, 3]), "threshold"),
    "tracking": (tracking(), NEWS.text, IS_STORY, SeedSplit([2, 3]), "track__threshold"),
    "classifying": (classifying(), NEWS.text, NEWS.kind, SHUFFLED_FOLDS, "classify__smoothing"),
}
VALUES = {name: [0.0, 0.12, 0.95] for name in TASKS}
VALUES |= {"tracker": [0.0, 0.15, 9.0], "tracking": [0.0, 0.15, 9.0]}
VALUES |= {"classifying": [1.0, 0.5, 0.0]}
every_task = pytest.mark.parametrize("task", TASKS)


def assert_the_middle_wins(scores):
    low, middle, high = scores
    assert middle > max(low, high) + 0.01


@every_task
def test_grid_search(task, routing):
    estimator, X, y, cv, name = TASKS[task]
    search = GridSearchCV(estimator, {name: VALUES[task]}, cv=cv, n_jobs=2).fit(X, y)
    assert_the_middle_wins(search.cv_results_["mean_test_score"])
    assert search.best_estimator_.get_params()[name] == VALUES[task][1]
    assert len(search.predict(X[:5])) == 5


@every_task
def test_validation_curve_and_cross_validate_agree(task, routing):
    estimator, X, y, cv, name = TASKS[task]
    _, curve = validation_curve(
        estimator, X, y, param_name=name, param_range=VALUES[task], cv=cv, n_jobs=2
    )
    assert_the_middle_wins(curve.mean(axis=1))
    chosen = clone(estimator).set_params(**{name: VALUES[task][1]})
    np.testing.assert_array_equal(cross_validate(chosen, X, y, cv=cv)["test_score"], curve[1])


@every_task
def test_randomized_search(task, routing):
    estimator, X, y, cv, name = TASKS[task]
    values = [{name: stats.loguniform(0.1, 0.3)}, {name: VALUES[task][:1]}]
    search = RandomizedSearchCV(
        estimator, values, n_iter=4, cv=cv, random_state=0, refit=False, n_jobs=2
    ).fit(X, y)
    assert VALUES[task][0] in search.cv_results_[f"param_{name}"]
    assert search.best_params_[name] != VALUES[task][0]
    assert np.ptp(search.cv_results_["mean_test_score"]) > 0.05


@every_task
def test_cross_val_predict(task, routing):
    estimator, X, y, *_ = TASKS[task]
    cv = KFold(2) if task in ("detector", "clustering") else TRACKING_FOLDS
    predictions = cross_val_predict(estimator, X, y, cv=cv, n_jobs=2)
    for train, test in cv.split(X, y):
        fitted = clone(estimator).fit(X.iloc[train], y.iloc[train])
        np.testing.assert_array_equal(predictions[test], fitted.predict(X.iloc[test]))
    assert len(set(predictions)) > 1


@pytest.mark.parametrize("task", ["clustering", "tracking", "classifying"])
def test_a_cached_pipeline_scores_the_same(task, routing, tmp_path):
    estimator, X, y, cv, name = TASKS[task]
    plain, cached = (
        GridSearchCV(pipeline, {name: VALUES[task][1:]}, cv=cv, refit=False, n_jobs=2)
        .fit(X, y)
        .cv_results_["mean_test_score"]
        for pipeline in (estimator, clone(estimator).set_params(memory=str(tmp_path)))
    )
    np.testing.assert_array_equal(cached, plain)
    assert list(tmp_path.rglob("output.pkl"))


@pytest.mark.parametrize("frame", [NEWS, pl.from_pandas(NEWS)], ids=["pandas", "polars"])
def test_a_column_transformer_over_title_and_body(frame, routing):
    words = make_pipeline(NounExtractor(), ProbabilisticTfidf())
    columns = ColumnTransformer([("title", words, "title"), ("body", words, ["text"])])
    pipeline = Pipeline([("columns", columns), ("cluster", OnlineTopicClusterer())])
    grid = {"cluster__threshold": VALUES["clustering"]}
    search = GridSearchCV(pipeline, grid, cv=StreamSplit(2), n_jobs=2).fit(frame, frame["story"])
    assert_the_middle_wins(search.cv_results_["mean_test_score"])
    assert search.best_estimator_[-1].n_features_in_ == 2 * ProbabilisticTfidf().n_features


@pytest.mark.parametrize("task", ["tracker", "tracking"])
def test_a_tuned_threshold_mends_a_bad_one(task, routing):
    estimator, X, y, _, name = TASKS[task]
    strict = clone(estimator).set_params(**{name: 3.0})
    train, test = next(SeedSplit(6).split(X, y))
    tuned = TunedThresholdClassifierCV(
        strict, scoring=metrics.tracking_cost_scorer, cv=SeedSplit([2, 3]), n_jobs=2
    ).fit(X.iloc[train], y.iloc[train])
    assert np.isfinite([tuned.best_threshold_, tuned.best_score_]).all()
    before, after = (
        metrics.tracking_cost(y.iloc[test], model.predict(X.iloc[test]))
        for model in (strict.fit(X.iloc[train], y.iloc[train]), tuned)
    )
    assert before == 1
    assert after < 0.5
    curve = DetCurveDisplay.from_estimator(strict, X.iloc[test], y.iloc[test])
    assert np.isfinite([curve.fpr, curve.fnr]).all()


def test_a_tuned_threshold_for_the_classifier(routing):
    y = NEWS.kind == "事件"
    tuned = TunedThresholdClassifierCV(classifying(), cv=2, n_jobs=2).fit(NEWS.text, y)
    assert 0 < tuned.best_threshold_ < 1
    assert tuned.best_score_ > 0.6


@pytest.mark.parametrize(
    "cv", [StreamSplit(2, drop_stories="groups"), StratifiedGroupKFold(2)], ids=["stream", "stock"]
)
def test_stories_reach_the_splitter_as_groups(cv, routing):
    groups = {"groups": NEWS.story}
    result = cross_validate(
        classifying(),
        NEWS.text,
        NEWS.kind,
        cv=cv,
        return_indices=True,
        **({"params": groups} if routing else groups),
    )
    for train, test in zip(*result["indices"].values(), strict=True):
        assert not set(NEWS.story[train]) & set(NEWS.story[test])
    assert np.isfinite(result["test_score"]).all()


def test_whole_stories_are_samples(routing):
    stories = NEWS.groupby("story").agg(texts=("text", list), kind=("kind", "first"))
    probabilities = cross_val_predict(
        classifying(), stories.texts, stories.kind, cv=3, method="predict_proba", n_jobs=2
    )
    assert (np.unique(stories.kind)[probabilities.argmax(axis=1)] == stories.kind).mean() > 0.5


DETECTION_SCORERS = {
    name: getattr(metrics, f"{name}_scorer")
    for name in ("bcubed", "pairwise_f1", "detection_cost", "first_story_cost")
}
TRACKING_SCORERS = {"cost": metrics.tracking_cost_scorer, "least": metrics.min_tracking_cost_scorer}


@pytest.mark.parametrize("task", ["detector", "clustering"])
def test_every_detection_scorer_prefers_the_sensible_threshold(task, routing):
    estimator, X, y, cv, name = TASKS[task]
    scoring = DETECTION_SCORERS | {"own": lambda model, X, y: model.score(X, y)}
    results = (
        GridSearchCV(estimator, {name: VALUES[task]}, cv=cv, scoring=scoring, refit=False, n_jobs=2)
        .fit(X, y)
        .cv_results_
    )
    for scorer in scoring:
        assert_the_middle_wins(results[f"mean_test_{scorer}"])
    np.testing.assert_array_equal(results["mean_test_bcubed"], results["mean_test_own"])


@pytest.mark.parametrize("task", ["tracker", "tracking"])
def test_tracking_scorers_on_a_partly_labelled_stream(task, routing):
    estimator, X, y, cv, name = TASKS[task]
    y = y.where((y == 1) | (np.arange(len(y)) % 3 > 0))
    search = GridSearchCV(
        estimator, {name: VALUES[task]}, cv=cv, scoring=TRACKING_SCORERS, refit="cost"
    ).fit(X, y)
    assert_the_middle_wins(search.cv_results_["mean_test_cost"])
    assert (search.cv_results_["mean_test_least"] >= search.cv_results_["mean_test_cost"]).all()


def test_a_search_can_be_nested(routing):
    estimator, X, y, cv, name = TASKS["detector"]
    search = GridSearchCV(estimator, {name: [0.0, 0.12]}, cv=StreamSplit(1))
    nested, direct = (
        cross_validate(model, X, y, cv=cv, scoring=metrics.detection_cost_scorer)["test_score"]
        for model in (search, clone(estimator).set_params(**{name: 0.12}))
    )
    np.testing.assert_array_equal(nested, direct)


def test_an_offline_clusterer_is_scored_on_its_own_clustering():
    stories = np.arange(6).repeat(5)
    rows = np.eye(6)[stories] + np.random.default_rng(0).normal(0, 0.01, (30, 6))
    fitted = HDBSCAN(3, copy=True).fit(rows[:15])
    assert metrics.bcubed_scorer(fitted, rows[15:], stories[15:]) == 1


def recurring():
    """Reports of two kinds that recur each year in like words: only time tells the years apart."""
    rng = np.random.default_rng(0)
    rows = [
        {
            "text": " ".join(
                f"{kind}{letter}" for letter in rng.choice(list("abcdefghijklmnop"), 8)
            ),
            "date": pd.Timestamp(year, 4, day),
            "story": f"{kind} {year}",
        }
        for year in range(2001, 2013)
        for day in range(1, 5)
        for kind in ("storm", "budget")
    ]
    return pd.DataFrame(rows)


TIME_SCALES = [1e-6, 100.0, 1e9]


def test_dates_inside_x_always_reach_the_score(routing):
    news = recurring().sample(frac=1, random_state=0)
    grid = {"clusterer__time_scale": TIME_SCALES}
    search = GridSearchCV(StoryDetector(), grid, cv=StreamSplit(2), n_jobs=2).fit(news, news.story)
    assert_the_middle_wins(search.cv_results_["mean_test_score"])


@pytest.mark.parametrize("scoring", [None, metrics.bcubed_scorer, {"f1": metrics.bcubed_scorer}])
def test_timestamps_reach_the_score_with_routing(scoring):
    news = recurring()
    grid = {"cluster__time_scale": TIME_SCALES}
    search = GridSearchCV(
        clustering(), grid, cv=StreamSplit(2), scoring=scoring, refit=False, n_jobs=2
    )
    with sklearn.config_context(enable_metadata_routing=True):
        search.fit(news.text, news.story, timestamps=news.date)
    key = "mean_test_f1" if isinstance(scoring, dict) else "mean_test_score"
    assert_the_middle_wins(search.cv_results_[key])


STOPPED = (UserWarning, ScoringError)
quiet = pytest.mark.filterwarnings("ignore")


@quiet
@pytest.mark.parametrize("scoring", [None, metrics.bcubed_scorer, DETECTION_SCORERS])
def test_timestamps_dropped_without_routing_stop_the_search(scoring):
    news = recurring()
    grid = {"cluster__time_scale": TIME_SCALES}
    search = GridSearchCV(clustering(), grid, cv=2, scoring=scoring, refit=False)
    with pytest.raises(STOPPED, match="began with dates"):
        search.fit(news.text, news.story, cluster__timestamps=news.date)


@quiet
@pytest.mark.parametrize(
    ("task", "y", "scoring", "message"),
    [
        ("detector", NEWS.story.where(NEWS.index < 50), None, "no labelled article"),
        ("detector", None, None, "y"),
        ("detector", None, metrics.bcubed_scorer, "y_true is None"),
        ("clustering", [None] * 150, metrics.detection_cost_scorer, "no labelled article"),
        ("clustering", None, None, "y"),
        ("tracker", (NEWS.index < 3).astype(int), None, "no target"),
        ("tracking", (NEWS.index < 3).astype(int), None, "no target"),
        ("tracking", (NEWS.index < 3).astype(int), metrics.tracking_cost_scorer, "no target"),
        ("tracker", None, None, "y"),
        ("tracking", None, None, "y"),
        ("tracker", IS_STORY, metrics.bcubed_scorer, "use tracking_cost_scorer"),
    ],
)
def test_a_fold_that_cannot_be_scored_stops_the_search(task, y, scoring, message):
    estimator, X, _, _, name = TASKS[task]
    cv = [(np.arange(75), np.arange(75, 150))]
    search = GridSearchCV(estimator, {name: [0.1, 0.2]}, cv=cv, scoring=scoring)
    with pytest.raises(STOPPED, match=f"ScoringError: .*{message}"):
        search.fit(X, y)


def test_a_chosen_error_score_is_respected():
    arguments = StoryDetector(), NEWS[:20], ["a"] * 10 + [None] * 10
    with pytest.warns(UserWarning, match="Scoring failed"):
        assert cross_validate(*arguments, cv=2, error_score=-1)["test_score"][1] == -1
    with pytest.raises(ScoringError, match="no labelled article"):
        cross_validate(*arguments, cv=2, error_score="raise")


# Last, because an error ends joblib's workers, and new ones are slow to start.
@quiet
def test_a_fold_that_cannot_be_scored_stops_the_search_from_a_worker():
    search = GridSearchCV(StoryDetector(), {"clusterer__threshold": [0.1, 0.2]}, cv=2, n_jobs=2)
    with pytest.raises(STOPPED, match="no labelled article"):
        search.fit(NEWS[:20], ["a"] * 10 + [None] * 10)
