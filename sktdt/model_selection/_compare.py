"""Our defaults beside the 2019 paper's methods and baselines, on a user's labelled stream."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from .. import baselines
from ..detection import StoryDetector
from ..metrics import (
    Interval,
    ScoringError,
    bootstrap_interval,
    encode_labelled,
    link_f1,
    link_interval,
    link_scores,
    tracking_cost,
)
from ..text import Articles, ArticlesLike, as_articles
from ..tracking import DEFAULT_PROBABILITY, StoryTracker
from ._detection import labeller
from ._replay import ReplayedDetector
from ._split import stream_order
from ._tracking import Task, sweep_tasks, tracking_tasks

_PROBABILITIES = (0.1, 0.15, 0.2, 0.25, 0.3, 0.45, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
_SIMILARITIES = (0.02, 0.03, 0.045, 0.06, 0.08, 0.1, 0.125, 0.16, 0.2, 0.25, 0.32, 0.4, 0.5, 0.65)
_PAPER_SIMILARITIES = (0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95)
_PAPER_DISTANCES = (0.025, 0.05, 0.15, 0.5)
# A default gives way only to a gain of which we are 90% sure.
_CONFIDENCE_OF_GAIN = 0.8
_FEWEST_STORIES = 4
# A lenient detector's wrong merges are mostly between articles that nobody labelled, where no score
# can see them. With a greater share of those, no lower threshold is tried.
_MOST_UNLABELLED = 0.1
# These bound the work on a large file, and that of the paper's methods, which is quadratic.
_MOST_TRACKED_STORIES = 40
_TRACKING_WINDOW = 3000
_PAPER_ARTICLES_A_PART = 100
_PAPER_TUNING_STORIES, _PAPER_SCORED_STORIES = 5, 12
_PAPER_OWN_A_STORY, _PAPER_OTHERS_A_STORY = 4, 14


@dataclass(frozen=True)
class _Method:
    name: str
    estimator: BaseEstimator
    grid: Sequence[float]
    is_slow: bool = False

    @property
    def is_ours(self) -> bool:
        return self.name.startswith("sktdt")

    def thresholds(self) -> list[float]:
        """The default, then the others by their distance from it, so that it wins ties."""
        params = self.estimator.get_params()
        default = params["threshold"]
        if default is None:
            default = params.get("clusterer__threshold", DEFAULT_PROBABILITY)
        return sorted({default, *self.grid}, key=lambda value: (abs(value - default), value))


def compare_methods(
    X: ArticlesLike,
    y: ArrayLike,
    *,
    n_jobs: int | None = None,
    progress: Callable[[str], object] | None = None,
) -> pd.DataFrame:
    """Score our detectors and tracker beside the 2019 paper's methods and its baselines.

    The stories are divided by the date on which they begin. The earlier half chooses each
    method's threshold, and only the later half is scored: detection by link F1, and tracking by
    the mean of each story's F1. Scores leave unlabelled articles out, which hides wrong merges
    with them. So a default is kept unless another threshold is clearly better on the earlier half
    both in that way and with those articles counted as outside every labelled story. A lower
    detection threshold also needs nine articles in ten to be labelled.

    Tracking starts from two seeds, for up to 40 stories of four articles or more, with up to 3,000
    articles before and after the seeds. It is left out if there are fewer than four such stories.
    The paper's own two methods are slow, so they see fewer articles, as `note` says. For all
    detectors but the first, thresholds are tried outwards from the default until the score falls.

    Parameters
    ----------
    X : list of str, or frame with `text` and optionally `title` and `date`
    y : array-like of shape (n_articles,)
        Story labels; None and NaN mean unknown.
    n_jobs : int, default=None
        The result does not depend on it.
    progress : callable, optional
        Called with a description of each step as it starts.

    Returns
    -------
    DataFrame
        Two rows for each `task` and `method`: the `setting` "default" and "recommended". Each
        has its `threshold`, the `metric`, and its `value` on `n_stories` held-out stories with
        a 95% interval from `low` to `high`. Beside it are the `precision` and, for tracking, the
        NIST `cost`.

    Examples
    --------
    >>> from sktdt.datasets import load_sample
    >>> from sktdt.model_selection import compare_methods
    >>> news = load_sample()[:30]
    >>> table = compare_methods(news, news.story)
    >>> table.query("task == 'detection'")["method"].unique().tolist()
    ['sktdt', 'sktdt, retrospective', '2019 paper', 'CMU', 'CMU, incremental IDF']
    """
    stories, _ = encode_labelled(y, "y")
    articles = as_articles(X)
    order = stream_order(articles, y=stories)
    articles, stories = articles.take(order), stories[order]
    announce = progress or (lambda _: None)
    tokenized = _tokenizer(articles, n_jobs)
    rows = list(_compare_detectors(tokenized, stories, n_jobs, announce))
    tasks = tracking_tasks(articles, stories, n_seeds=2, min_size=4, window=_TRACKING_WINDOW)
    if len(tasks) >= _FEWEST_STORIES:
        rows += _compare_trackers(tokenized, tasks, n_jobs, announce)
    return pd.DataFrame(rows)


def _tokenizer(articles: Articles, n_jobs: int | None) -> Callable[[bool], Articles]:
    """A function that gives the articles with our tokens, or else the paper's plain nouns."""

    @cache
    def tokenized(is_ours: bool) -> Articles:
        detector = StoryDetector() if is_ours else baselines.paper_detector()
        return detector.set_params(n_jobs=n_jobs).prepare(articles)

    return tokenized


def _rows(
    task: str, metric: str, method: str, results: list[dict[str, float]], **more: object
) -> Iterator[dict[str, Any]]:
    for setting, result in zip(("default", "recommended"), results, strict=True):
        row = {"task": task, "method": method, "setting": setting}
        yield row | {"threshold": result["threshold"], "metric": metric} | result | more


def _recommend(values: np.ndarray, gains: Callable[[int], list[Interval]]) -> int:
    """The position of the threshold to recommend; the default is first.

    `values` has a row for each threshold, and a column for each reading of unlabelled articles.
    `gains` gives a threshold's gain over the default under each reading.
    """
    best = int((values - values[0]).min(axis=1).argmax())
    return best if best and all(gain.low > 0 for gain in gains(best)) else 0


def _halves(stories: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The labels of the stories that begin earlier and later, each with the others unlabelled."""
    by_start = pd.unique(stories[stories >= 0])
    longer = np.flatnonzero(np.bincount(stories[stories >= 0])[by_start] > 1)
    if len(longer) < _FEWEST_STORIES:
        raise ScoringError(
            f"An evaluation needs at least {_FEWEST_STORIES} stories of two articles or more, half "
            f"to choose thresholds and half to score them; the labels give {len(longer)}."
        )
    is_early = np.isin(stories, by_start[: longer[len(longer) // 2]])
    return np.where(is_early, stories, -1), np.where(is_early, -1, stories)


def _compare_detectors(
    tokenized: Callable[[bool], Articles],
    stories: np.ndarray,
    n_jobs: int | None,
    announce: Callable[[str], object],
) -> Iterator[dict[str, Any]]:
    halves = _halves(stories)
    methods = [
        _Method("sktdt", StoryDetector(), _PROBABILITIES),
        _Method("sktdt, retrospective", StoryDetector("retrospective"), _PROBABILITIES),
        _Method("2019 paper", baselines.paper_detector(), _PAPER_SIMILARITIES, is_slow=True),
        _Method("CMU", baselines.cmu_detector(), _SIMILARITIES),
        _Method("CMU, incremental IDF", baselines.cmu_detector(incremental=True), _SIMILARITIES),
    ]
    for method in methods:
        announce(f"Detection: {method.name}")
        rows, note = np.arange(len(stories)), ""
        if method.is_slow:
            rows = np.union1d(*map(_first_stories, halves))
            if len(rows) < len(stories):
                note = (
                    f"Run on only {len(rows):,} labelled articles, as it is slow. That flatters it."
                )
        thresholds, seen = method.thresholds(), tokenized(method.is_ours).take(rows)
        if (stories < 0).mean() > _MOST_UNLABELLED:
            thresholds = [threshold for threshold in thresholds if threshold >= thresholds[0]]
        labels_at = labeller(method.estimator, [seen], n_jobs)
        early, late, known = halves[0][rows], halves[1][rows], stories[rows] >= 0
        if method.name == "sktdt":
            runs = labels_at(thresholds)
        else:
            thresholds, runs = _climb(thresholds, labels_at, partial(_early_f1, early, known))
        results = []
        for run in (0, _recommend_clustering(early, known, runs)):
            # Among the labelled articles, "outside" counts a merge with the other half as wrong.
            scored = late[known], runs[run][known]
            results.append(
                {"threshold": thresholds[run]}
                | link_interval(*scored, unlabelled="outside")._asdict()
                | {
                    "precision": link_scores(*scored, unlabelled="outside").precision,
                    "cost": np.nan,
                }
            )
        n_stories = len(np.unique(late[late >= 0]))
        yield from _rows(
            "detection", "link F1", method.name, results, n_stories=n_stories, note=note
        )


def _climb(
    thresholds: list[float],
    labels_at: Callable[[Sequence[float]], list[np.ndarray]],
    score: Callable[[np.ndarray], float],
) -> tuple[list[float], list[np.ndarray]]:
    """The default and its neighbours, upwards or else downwards, until the score falls."""
    default = thresholds[0]
    runs = {default: labels_at([default])[0]}
    at_default = score(runs[default])
    for side in (1, -1):
        best = at_default
        for threshold in (value for value in thresholds if side * (value - default) > 0):
            (runs[threshold],) = labels_at([threshold])
            if (value := score(runs[threshold])) < best:
                break
            best = value
        if best > at_default:
            break
    return list(runs), list(runs.values())


def _early_f1(early: np.ndarray, rows: np.ndarray, labels: np.ndarray) -> float:
    return link_f1(early[rows], labels[rows], unlabelled="outside")


def _recommend_clustering(early: np.ndarray, known: np.ndarray, runs: list[np.ndarray]) -> int:
    readings = [known] if known.all() else [known, np.ones_like(known)]
    values = [[_early_f1(early, rows, labels) for rows in readings] for labels in runs]
    gain = partial(link_interval, unlabelled="outside", confidence=_CONFIDENCE_OF_GAIN)
    return _recommend(
        np.array(values),
        lambda best: [
            gain(early[rows], runs[best][rows], baseline=runs[0][rows]) for rows in readings
        ],
    )


def _first_stories(stories: np.ndarray) -> np.ndarray:
    """As many rows as the paper's detector can take, by whole stories as far as they fit."""
    rows = np.flatnonzero(stories >= 0)
    story = pd.factorize(stories[rows])[0]
    # No one story may fill the part: an interval needs two.
    fits = pd.Series(story).groupby(story).cumcount().to_numpy() < _PAPER_ARTICLES_A_PART // 2
    return rows[fits][story[fits].argsort(kind="stable")[:_PAPER_ARTICLES_A_PART]]


def _compare_trackers(
    tokenized: Callable[[bool], Articles],
    tasks: list[Task],
    n_jobs: int | None,
    announce: Callable[[str], object],
) -> Iterator[dict[str, Any]]:
    tasks = [tasks[number] for number in _spread(len(tasks), _MOST_TRACKED_STORIES)]
    detector = StoryDetector(tagger="passthrough")
    replay = ReplayedDetector.of(detector.fit(tokenized(True)))
    for method in (
        _Method("sktdt", StoryTracker(detector=replay, tagger="passthrough"), _PROBABILITIES),
        _Method(
            "2019 paper",
            baselines.paper_tracker().set_params(tagger="passthrough"),
            _PAPER_DISTANCES,
            is_slow=True,
        ),
        _Method("kNN", baselines.knn_tracker(), _SIMILARITIES),
    ):
        announce(f"Tracking: {method.name}")
        given = [_thinned(task) for task in tasks] if method.is_slow else tasks
        early, late = given[: len(given) // 2], given[len(given) // 2 :]
        if method.is_slow:
            early = [early[number] for number in _spread(len(early), _PAPER_TUNING_STORIES)]
            late = [late[number] for number in _spread(len(late), _PAPER_SCORED_STORIES)]
        steps, X = [method.estimator], tokenized(method.is_ours)
        thresholds = method.thresholds()
        f1 = sweep_tasks(steps, X, early, thresholds, _reader_scores, n_jobs)[..., :2]
        pair = [thresholds[0], thresholds[_recommend_tracking(f1)]]
        distinct = list(dict.fromkeys(pair))
        scores = sweep_tasks(steps, X, late, distinct, _reader_scores, n_jobs)
        results = []
        for threshold in pair:
            f1, _, precision, cost = scores[:, distinct.index(threshold)].T
            results.append(
                {"threshold": threshold}
                | bootstrap_interval(f1)._asdict()
                | {"precision": precision.mean(), "cost": cost.mean()}
            )
        note = "Estimated from a sample, as it is slow. That tends to flatter it."
        yield from _rows(
            "tracking",
            "F1",
            method.name,
            results,
            n_stories=len(late),
            note=note * method.is_slow,
        )


def _reader_scores(task: Task, accepted: np.ndarray) -> list[float]:
    """A story's F1, the same with unlabelled articles as wrong, its precision and its cost."""
    truth, taken = task.truth, accepted * task.weights
    right, wanted = taken[truth == 1].sum(), ((truth == 1) * task.weights).sum()
    judged = taken[~np.isnan(truth)].sum()
    f1 = [2 * right / (wanted + n_accepted) for n_accepted in (judged, taken.sum())]
    return [*f1, right / max(judged, 1), tracking_cost(truth, accepted)]


def _recommend_tracking(f1: np.ndarray) -> int:
    """`f1` is by story, threshold and reading of the unlabelled articles."""
    gain = partial(bootstrap_interval, confidence=_CONFIDENCE_OF_GAIN)
    return _recommend(f1.mean(axis=0), lambda best: list(map(gain, (f1[:, best] - f1[:, 0]).T)))


def _spread(n: int, most: int) -> np.ndarray:
    """Up to `most` of the positions below `n`, evenly spaced."""
    return np.linspace(0, n - 1, min(n, most)).round().astype(int)


def _thinned(task: Task) -> Task:
    """The seeds, as the paper's gate needs no background, and a sample of the labelled stream."""
    weights = np.zeros(len(task.truth))
    for truth, most in ((1, _PAPER_OWN_A_STORY), (0, _PAPER_OTHERS_A_STORY)):
        rows = np.flatnonzero(task.truth == truth)
        weights[rows[_spread(len(rows), most)]] = max(len(rows) / most, 1)
    kept, seeds = weights > 0, task.is_seed
    stream = task.stream[kept], task.truth[kept], weights[kept]
    return Task(task.story, task.history[seeds], seeds[seeds], *stream)
