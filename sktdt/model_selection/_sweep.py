"""A grid search over one threshold that shares the work which the threshold does not touch."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_classifier
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import has_fit_parameter

from ..detection import OnlineTopicClusterer, StoryDetector
from ..metrics import (
    DetectionScorer,
    ScoringError,
    as_column,
    bcubed_scorer,
    check_lengths,
    continued_labels,
    dates_of,
    n_rows,
    time_order,
    tracking_cost,
    tracking_cost_scorer,
)
from ..text import Articles, as_articles
from ._detection import is_stock_detector, labeller, remembering_tokens
from ._split import Split
from ._steps import check_thresholds, fit_leading, is_tracker, take, tokenize_once, with_threshold
from ._tracking import predict_by_threshold


def sweep_thresholds(
    estimator: BaseEstimator,
    X: Any,
    y: ArrayLike,
    thresholds: ArrayLike,
    *,
    cv: Any = None,
    scoring: Any = None,
    groups: ArrayLike | None = None,
    timestamps: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Cross-validate each threshold, with the scores that `GridSearchCV` gives, many times faster.

    Text is weighted once for each split. It is tokenised once, though for a `StoryTracker` only if
    every split reads the stream from its start. An online `StoryDetector` under `StreamSplit`
    goes through the stream once for each threshold, whatever the number of splits.
    A subclass, such as `SupervisedStoryDetector`, is fitted afresh each time.

    Parameters
    ----------
    estimator : StoryDetector, tracker, or Pipeline that ends in a clusterer or tracker
        It is left unchanged.
    X : array-like or frame
    y : array-like of shape (n_samples,)
        Story labels for a detector; 1 and 0 for a tracker. None and NaN are not scored.
    thresholds : array-like of float
    cv : int, splitter or iterable of splits, default=None
        As in `GridSearchCV`. `StreamSplit` and `SeedSplit` keep time order.
    scoring : str or scorer, default=None
        None uses the estimator's `score`. A function of your own gets the last step and the
        rows that it takes.
    groups : array-like of shape (n_samples,), optional
        For the splitter.
    timestamps : array-like of shape (n_samples,), optional
        For an `OnlineTopicClusterer`, in fitting and in scoring.
    n_jobs : int, default=None
        The result does not depend on it.

    Returns
    -------
    DataFrame
        Indexed by threshold, with the columns of `cv_results_`: `split0_test_score` and so on,
        `mean_test_score`, `std_test_score` and `rank_test_score`. Greater is better.

    See Also
    --------
    sweep_tracking : One tracking threshold for many stories.

    Examples
    --------
    >>> from sktdt import StoryDetector
    >>> from sktdt.datasets import load_sample
    >>> from sktdt.model_selection import StreamSplit, sweep_thresholds
    >>> news = load_sample()
    >>> sweep = sweep_thresholds(StoryDetector(), news, news.story, [0, 0.4, 1], cv=StreamSplit())
    >>> float(sweep["mean_test_score"].idxmax())
    0.4
    """
    thresholds, truth = check_thresholds(thresholds), as_column(y, "y")
    check_lengths(X=range(n_rows(X)), y=truth)
    # Splitters that stratify cannot read numbers in an array of objects.
    truth = pd.Series(truth).infer_objects().to_numpy()
    splitter = check_cv(cv, truth, classifier=is_classifier(estimator))
    splits = [(np.asarray(a), np.asarray(b)) for a, b in splitter.split(X, truth, groups)]
    if not splits:
        raise ValueError("cv gave no split.")
    if isinstance(scoring, list | tuple | set | dict):
        raise ValueError("A sweep takes one scorer; GridSearchCV takes several.")
    dates = dates_of(X) if timestamps is None else timestamps
    order = X.order() if isinstance(X, Articles) else time_order(dates_of(X), len(truth))
    in_order = all(np.array_equal(rows, order[: len(rows)]) for rows in map(np.concatenate, splits))
    steps, X = tokenize_once(estimator, X, n_jobs, in_order=in_order)
    if timestamps is not None:
        check_lengths(y=truth, timestamps=as_column(timestamps, "timestamps"))
        if not has_fit_parameter(steps[-1], "timestamps"):
            raise ValueError(
                f"{type(steps[-1]).__name__} takes no timestamps. StoryDetector and StoryTracker "
                "read them from a 'date' column of X."
            )

    if (
        len(steps) == 1
        and is_stock_detector(steps[0])
        and isinstance(scoring, DetectionScorer | None)
    ):
        articles, scorer = as_articles(X), scoring or bcubed_scorer
        runs = [splits] if _is_one_stream(steps[0], articles, splits) else [[s] for s in splits]
        detector = remembering_tokens(steps[0], n_jobs)
        scores = np.hstack(
            [
                _score_detector(thresholds, detector, articles, truth, run, scorer, n_jobs)
                for run in runs
            ]
        )
    else:
        n_shares = min(len(thresholds), -(-effective_n_jobs(n_jobs) // len(splits)))
        blocks = Parallel(n_jobs, prefer="threads")(
            delayed(_score_steps)(
                share.tolist(), steps, X, truth, split, scoring, timestamps, dates
            )
            for split in splits
            for share in np.array_split(thresholds, n_shares)
        )
        scores = np.concatenate(blocks).reshape(len(splits), -1).T
    if np.isnan(scores).any():
        raise ScoringError(f"The score of split {np.isnan(scores).any(axis=0).argmax()} is NaN.")
    names = [f"split{number}_test_score" for number in range(len(splits))]
    table = pd.DataFrame(scores, pd.Index(thresholds, name="threshold"), names)
    table["mean_test_score"], table["std_test_score"] = scores.mean(axis=1), scores.std(axis=1)
    table["rank_test_score"] = table["mean_test_score"].rank(method="min", ascending=False)
    return table.astype({"rank_test_score": int})


def _is_one_stream(detector: StoryDetector, articles: Articles, splits: list[Split]) -> bool:
    """Whether each split continues the one before, for a detector that ignores batch ends."""
    if detector.mode != "online" or not detector.get_params()["vectorizer__incremental"]:
        return False
    if not all(np.array_equal(np.concatenate(a), b[0]) for a, b in pairwise(splits)):
        return False
    if articles.dates is None:
        return True
    dates = articles.dates[np.concatenate(splits[-1])]
    return bool((dates[1:] >= dates[:-1]).all())


def _score_detector(
    thresholds: list[float],
    detector: StoryDetector,
    articles: Articles,
    y: np.ndarray,
    splits: list[Split],
    scorer: DetectionScorer,
    n_jobs: int | None,
) -> np.ndarray:
    """The scores, by threshold and split, of splits that continue one another."""
    tests = [test for _, test in splits]
    train = splits[0][0]
    starts = np.cumsum([len(train), *map(len, tests[:-1])])
    batches = [articles.take(train), articles.take(np.concatenate(tests))]
    dates = articles.dates
    return np.array(
        [
            [
                scorer.score_labels(y[test], found, None if dates is None else dates[test])
                for test, found in zip(tests, np.split(labels, starts)[1:], strict=True)
            ]
            for labels in labeller(detector, batches, n_jobs)(thresholds)
        ]
    )


def _score_steps(
    thresholds: list[float],
    steps: list[Any],
    X: Any,
    y: np.ndarray,
    split: Split,
    scoring: Any,
    timestamps: Any,
    dates: Any,
) -> np.ndarray:
    """The scores of one split."""
    train, test = split
    history, stream = fit_leading(steps, take(X, train), y[train], take(X, test))
    before, after = (
        {} if timestamps is None else {"timestamps": take(timestamps, rows)} for rows in split
    )
    has_stock_score = scoring is None and type(steps[-1]).__module__.startswith("sktdt.")
    if is_tracker(steps[-1]) and (has_stock_score or scoring is tracking_cost_scorer):
        runs = predict_by_threshold(steps[-1], history, y[train], stream, thresholds)
        costs = np.array([tracking_cost(y[test], accepted) for accepted in runs])
        return 1 - costs if scoring is None else -costs
    if scoring is None and type(steps[-1]) is OnlineTopicClusterer:
        scoring = bcubed_scorer
    scores = []
    for threshold in thresholds:
        model = with_threshold(steps[-1], threshold).fit(history, y[train], **before)
        if isinstance(scoring, DetectionScorer):
            labels = continued_labels(model, stream, **after, copy=False)
            times = None if dates is None else take(dates, test)
            scores.append(scoring.score_labels(y[test], labels, times))
        elif scoring is None:
            scores.append(model.score(stream, y[test], **after))
        elif after:
            raise ScoringError("This scorer would ignore the timestamps; use a DetectionScorer.")
        else:
            scores.append(check_scoring(model, scoring)(model, stream, y[test]))
    return np.array(scores, dtype=float)
