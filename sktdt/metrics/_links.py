"""Link precision and recall: B-cubed with the article itself left out."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._validation import check_option
from ._clustering import Overlaps
from ._intervals import Interval, OfSums, bootstrap_interval
from ._labels import encode_clusters, encode_stories


class LinkScores(NamedTuple):
    """Link precision, recall and their harmonic mean."""

    precision: float
    recall: float
    f1: float


def link_scores(y_true: ArrayLike, y_pred: ArrayLike, *, unlabelled: str = "ignore") -> LinkScores:
    """Link precision, recall and F1: how right the links between articles are.

    Precision is the mean, over the articles that were put with others, of the share of those
    others that are in the article's story. Recall is the mean, over the articles that have true
    companions, of the share that they were put with. Most news articles are alone, which flatters
    B-cubed; here, leaving every article alone scores 0.

    Parameters
    ----------
    y_true : array-like of shape (n_articles,)
        Story labels. None, NaN, "" and -1 mean unlabelled, and such an article is not scored.
    y_pred : array-like of shape (n_articles,)
        Cluster labels. An article with -1 or no label is alone.
    unlabelled : {"ignore", "outside"}, default="ignore"
        "ignore" drops the links to unlabelled articles, so it cannot see a wrong merge with one.
        "outside" counts them as wrong, which is right if each labelled story is labelled in full.

    Returns
    -------
    precision, recall, f1 : float
        All are 1 if neither side has any link.

    Examples
    --------
    >>> from sktdt.metrics import link_scores
    >>> link_scores(["fire", "fire", "fire", "vote", "rain"], [0, 0, 1, 2, 2])
    LinkScores(precision=0.5, recall=0.333..., f1=0.4)
    """
    sums = _sums_by_story(y_true, y_pred, unlabelled).sum(axis=0)
    return LinkScores(*map(float, _from_sums(*sums)))


def link_f1(y_true: ArrayLike, y_pred: ArrayLike, *, unlabelled: str = "ignore") -> float:
    """Link F1.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_articles,)
    unlabelled : {"ignore", "outside"}, default="ignore"
        All as in `link_scores`.

    Returns
    -------
    float

    Examples
    --------
    >>> from sktdt.metrics import link_f1
    >>> link_f1(["fire", "fire", "vote"], [7, 7, 3]), link_f1(["fire", "fire", "vote"], [1, 2, 3])
    (1.0, 0.0)
    """
    return link_scores(y_true, y_pred, unlabelled=unlabelled).f1


def link_interval(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    baseline: ArrayLike | None = None,
    unlabelled: str = "ignore",
    **options: Any,
) -> Interval:
    """Link F1 with a bootstrap interval over stories.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_articles,)
        Story and cluster labels, read as in `link_scores`.
    baseline : array-like of shape (n_articles,), optional
        A second clustering. The result is then the gain in F1 over it, with a paired interval.
    unlabelled : {"ignore", "outside"}, default="ignore"
        As in `link_scores`.
    **options
        Passed to `bootstrap_interval`.

    Returns
    -------
    value, low, high : float

    Examples
    --------
    >>> from sktdt.metrics import link_interval
    >>> link_interval(list("aabbccdd"), [0, 0, 1, 1, 2, 2, 3, 4])
    Interval(value=0.85..., low=0.0, high=1.0)
    """
    clusterings = [y_pred] if baseline is None else [y_pred, baseline]
    sums = np.hstack([_sums_by_story(y_true, labels, unlabelled) for labels in clusterings])

    def gain(totals: np.ndarray) -> np.ndarray:
        f1 = _from_sums(*totals[:4])[2]
        return f1 if baseline is None else f1 - _from_sums(*totals[4:])[2]

    return bootstrap_interval(sums, OfSums(gain), **options)


def _sums_by_story(y_true: ArrayLike, y_pred: ArrayLike, unlabelled: str) -> np.ndarray:
    """For each story: its summed precision, linked articles, summed recall, and true companions."""
    check_option("unlabelled", unlabelled, ("ignore", "outside"))
    overlaps = Overlaps.of(y_true, y_pred)
    sizes = overlaps.cluster_sizes
    if unlabelled == "outside":
        clusters = encode_clusters(y_pred)
        sizes = np.bincount(clusters)[np.unique(clusters[encode_stories(y_true)[0] >= 0])]
    columns = []
    for others in (sizes[overlaps.cluster] - 1, overlaps.story_sizes[overlaps.story] - 1):
        share = (overlaps.count - 1) / np.maximum(others, 1)
        columns += [np.bincount(overlaps.story, overlaps.count * x) for x in (share, others > 0)]
    return np.column_stack(columns)


def _from_sums(right: Any, linked: Any, found: Any, wanted: Any) -> list[np.ndarray]:
    """Precision, recall and F1, of numbers or of arrays."""
    with np.errstate(invalid="ignore"):
        precision, recall = right / linked, found / wanted
        scores = precision, recall, 2 * precision * recall / (precision + recall)
    return [np.where(right > 0, score, linked + wanted == 0) for score in scores]
