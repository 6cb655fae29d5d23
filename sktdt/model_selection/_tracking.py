"""The seeds-then-stream protocol, run for every labelled story."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.utils.parallel import Parallel, delayed

from .._validation import check_number
from ..metrics import Costs, ScoringError, encode_labelled, tracking_cost, tracking_scores
from ..tracking import NearestSeedTracker, StoryTracker
from ._replay import ReplayedDetector
from ._split import stream_order
from ._steps import check_thresholds, fit_leading, is_tracker, take, tokenize_once, with_threshold


class TrackingEvaluation(NamedTuple):
    """What `evaluate_tracking` returns."""

    cost: float
    stories: pd.DataFrame
    trials: pd.DataFrame


class Task(NamedTuple):
    """One story's rows in time order; `truth` is 1, 0 or NaN for each row of the stream.

    In a sample of the stream, `weights` says how many articles each row stands for.
    """

    story: ArrayLike
    history: np.ndarray
    is_seed: np.ndarray
    stream: np.ndarray
    truth: np.ndarray
    weights: np.ndarray | float = 1.0


def evaluate_tracking(
    tracker: BaseEstimator,
    X: Any,
    y: ArrayLike,
    *,
    n_seeds: int = 2,
    min_size: int | None = None,
    costs: str | Costs = "nist",
    n_jobs: int | None = None,
) -> TrackingEvaluation:
    """Track each labelled story from its first articles, and average the costs.

    For each story, a copy of the tracker is fitted on everything up to the last seed and run on
    every later article; the labelled ones are scored. Text is tokenised once. A story that no
    other labelled story follows is left out, as its false alarms cannot be counted.

    Parameters
    ----------
    tracker : StoryTracker, or any binary classifier or Pipeline that takes X
        It is left unchanged.
    X : array-like or frame
        Time is its `date` column, or else the order of its rows.
    y : array-like of shape (n_articles,)
        Story labels; None and NaN mean unknown.
    n_seeds : int, default=2
    min_size : int, optional
        Track the stories of this many articles or more; by default `n_seeds + 2`.
    costs : {"nist", "paper"} or Costs, default="nist"
    n_jobs : int, default=None
        The result does not depend on it.

    Returns
    -------
    cost : float
        The mean normalised cost; lower is better.
    stories : DataFrame
        Each story's `size` (the articles to find), `miss`, `false_alarm` and `cost`.
    trials : DataFrame
        One row for each scored pair of `story` and `article` (its position in X): whether it is
        a `target`, whether it was `accepted`, and its `score`, for DET curves.

    Examples
    --------
    >>> from sktdt import StoryTracker
    >>> from sktdt.datasets import load_sample
    >>> from sktdt.model_selection import evaluate_tracking
    >>> news = load_sample()
    >>> result = evaluate_tracking(StoryTracker(), news, news.story, min_size=11)
    >>> result.stories.index.tolist(), result.cost < 0.5
    (['宝石店強盗'], True)
    """
    steps, X, tasks = _prepare(tracker, X, y, n_seeds, min_size, n_jobs)
    trials = pd.concat(
        Parallel(n_jobs, prefer="threads")(delayed(_trials)(steps, X, task) for task in tasks),
        ignore_index=True,
    )
    table = tracking_scores(trials.target, trials.accepted, stories=trials.story, costs=costs)
    return TrackingEvaluation(float(table["cost"].mean()), table, trials)


def sweep_tracking(
    tracker: BaseEstimator,
    X: Any,
    y: ArrayLike,
    thresholds: ArrayLike,
    *,
    n_seeds: int = 2,
    min_size: int | None = None,
    costs: str | Costs = "nist",
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Each story's cost at each threshold, under the protocol of `evaluate_tracking`.

    Text is tokenised once. A `StoryTracker` runs once for each story, as its probabilities do not
    depend on the threshold; other trackers run once for each threshold too.

    Parameters
    ----------
    tracker, X, y, n_seeds, min_size, costs, n_jobs
        As in `evaluate_tracking`.
    thresholds : array-like of float

    Returns
    -------
    DataFrame
        A row for each threshold and a column for each story. Lower is better.

    Examples
    --------
    >>> from sktdt import StoryTracker
    >>> from sktdt.datasets import load_sample
    >>> from sktdt.model_selection import sweep_tracking
    >>> news = load_sample()
    >>> costs = sweep_tracking(StoryTracker(), news, news.story, [0, 0.15, 1], min_size=8)
    >>> float(costs.mean(axis=1).idxmin())
    0.15
    """
    thresholds = check_thresholds(thresholds)
    steps, X, tasks = _prepare(tracker, X, y, n_seeds, min_size, n_jobs)

    def score(task: Task, accepted: np.ndarray) -> float:
        return tracking_cost(task.truth, accepted, costs=costs)

    return pd.DataFrame(
        sweep_tasks(steps, X, tasks, thresholds, score, n_jobs).T,
        pd.Index(thresholds, name="threshold"),
        pd.Index([task.story for task in tasks], name="story"),
    )


def tracking_tasks(
    X: Any, y: ArrayLike, n_seeds: int, min_size: int | None, window: int | None = None
) -> list[Task]:
    """The stories that can be scored, as they begin, with `window` rows around the seeds."""
    check_number("n_seeds", n_seeds, 1, whole=True)
    min_size = n_seeds + 2 if min_size is None else min_size
    check_number("min_size", min_size, n_seeds + 1, whole=True)
    stories, labels = encode_labelled(y, "y")
    order = stream_order(X, y=stories)
    stories, names = stories[order], labels.tolist()
    sizes = np.bincount(stories[stories >= 0])
    tasks = []
    for story in pd.unique(stories[(stories >= 0) & (sizes[stories] >= min_size)]):
        seeds = np.flatnonzero(stories == story)[:n_seeds]
        cut, reach = seeds[-1] + 1, window or len(order)
        history, later = slice(max(seeds[0] - reach, 0), cut), slice(cut, cut + reach)
        truth = np.where(stories[later] < 0, np.float32("nan"), stories[later] == story)
        if (truth == 0).any() and (truth == 1).any():
            is_seed = stories[history] == story
            tasks.append(Task(names[story], order[history], is_seed, order[later], truth))
    return tasks


def sweep_tasks(
    steps: list[BaseEstimator],
    X: Any,
    tasks: list[Task],
    thresholds: list[float],
    score: Callable[[Task, np.ndarray], ArrayLike],
    n_jobs: int | None = None,
) -> np.ndarray:
    """`score(task, accepted)` by task and threshold, for the steps and X of `tokenize_once`."""

    def scores(task: Task) -> list[ArrayLike]:
        tracker = steps[-1]
        if isinstance(replay := getattr(tracker, "detector", None), ReplayedDetector):
            tracker = clone(tracker).set_params(detector=replay.starting_at(task.history[0]))
        runs = predict_by_threshold(tracker, *_sides(steps, X, task), thresholds)
        return [score(task, accepted) for accepted in runs]

    return np.array(Parallel(n_jobs, prefer="threads")(delayed(scores)(task) for task in tasks))


def _prepare(
    tracker: BaseEstimator,
    X: Any,
    y: ArrayLike,
    n_seeds: int,
    min_size: int | None,
    n_jobs: int | None,
) -> tuple[list[Any], Any, list[Task]]:
    if not is_classifier(tracker):
        raise ValueError(f"{type(tracker).__name__} is no tracker: it must be a binary classifier.")
    tasks = tracking_tasks(X, y, n_seeds, min_size)
    if not tasks:
        raise ScoringError(
            "There is no story to track: none has min_size articles or more, with another "
            "labelled story after its seeds. y must name each article's story."
        )
    return *tokenize_once(tracker, X, n_jobs), tasks


def _sides(steps: list[BaseEstimator], X: Any, task: Task) -> tuple[Any, np.ndarray, Any]:
    seeds = task.is_seed.astype(int)
    history, stream = fit_leading(steps, take(X, task.history), seeds, take(X, task.stream))
    return history, seeds, stream


def _trials(steps: list[BaseEstimator], X: Any, task: Task) -> pd.DataFrame:
    history, seeds, stream = _sides(steps, X, task)
    model = clone(steps[-1]).fit(history, seeds)
    if is_tracker(model):
        scores = model.decision_function(stream)
        accepted = scores > 0
    else:
        accepted = model.predict(stream)
        scores = getattr(model, "decision_function", model.predict)(stream)
    columns = {"story": task.story, "article": task.stream, "target": task.truth}
    trials = pd.DataFrame(columns | {"accepted": accepted, "score": scores})
    return trials[~np.isnan(task.truth)].astype({"target": int, "accepted": int})


def predict_by_threshold(
    tracker: BaseEstimator, history: ArrayLike, seeds: np.ndarray, X: Any, thresholds: list[float]
) -> list[np.ndarray]:
    """What the tracker predicts for X at each threshold, after fitting on the history."""
    if type(tracker) is NearestSeedTracker:
        for threshold in thresholds:
            check_number("threshold", threshold, 0, 1)
        cosines = with_threshold(tracker, 0).fit(history, seeds).decision_function(X)
        return [(cosines > threshold).astype(int) for threshold in thresholds]
    if not _ignores_threshold(tracker):
        models = (with_threshold(tracker, threshold) for threshold in thresholds)
        return [model.fit(history, seeds).predict(X) for model in models]
    for threshold in thresholds:
        check_number("threshold", threshold, 0, 100)
    # At a threshold of 1 no time is spent on a timeline.
    probabilities = with_threshold(tracker, 1).fit(history, seeds).update(X).probabilities_
    return [(probabilities[len(seeds) :] > threshold).astype(int) for threshold in thresholds]


def _ignores_threshold(tracker: BaseEstimator) -> bool:
    """Whether it learns the same at any threshold, so that one run serves them all."""
    return (
        type(tracker) is StoryTracker
        and tracker.get_params()["tracker__gate"] != "paper"
        and tracker.alpha is None
        and tracker.beta is None
    )
