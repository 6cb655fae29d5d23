"""Bootstrap intervals that resample whole stories."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, stdtrit

from .._validation import check_number
from ._clustering import Overlaps, harmonic_mean
from ._errors import ScoringError


class Interval(NamedTuple):
    """A measured value and the ends of its interval."""

    value: float
    low: float
    high: float


@dataclass
class OfSums:
    """A statistic of the columns' sums, which takes those of many resamples at once."""

    function: Callable[[Any], Any]

    def __call__(self, rows: np.ndarray) -> Any:
        return self.function(rows.sum(axis=0))


def bootstrap_interval(
    values: Any,
    statistic: Callable[[np.ndarray], Any] = np.mean,
    *,
    confidence: float = 0.95,
    n_resamples: int = 2000,
    random_state: int | np.random.Generator | None = 0,
) -> Interval:
    """A percentile bootstrap interval over stories, widened where they are few.

    The articles of a story succeed and fail together, so resampling articles would give too
    narrow an interval. To compare two methods, pass the differences of their scores by story.

    Parameters
    ----------
    values : array-like of shape (n_stories,) or (n_stories, n_values)
        One row for each story, such as the `cost` of `detection_scores` or `tracking_scores`.
    statistic : callable, default=numpy.mean
        Turns an array of such rows into one number.
    confidence : float, default=0.95
    n_resamples : int, default=2000
    random_state : int, Generator or None, default=0

    Returns
    -------
    value, low, high : float

    Examples
    --------
    >>> from sktdt.metrics import bootstrap_interval
    >>> bootstrap_interval([0.0, 0.0, 0.5, 0.0, 0.25, 0.0, 0.0, 0.25])
    Interval(value=0.125, low=0.0, high=0.28125)
    """
    check_number("confidence", confidence, 0, 1)
    check_number("n_resamples", n_resamples, 1, whole=True)
    rows = np.atleast_1d(np.asarray(values, dtype=float))
    if len(rows) < 2:
        raise ScoringError(f"An interval needs two stories or more; got {len(rows)}.")
    if not np.isfinite(rows).all():
        row = np.argwhere(~np.isfinite(rows))[0, 0]
        raise ScoringError(f"Row {row}: the value is no finite number.")
    rng = np.random.default_rng(random_state)
    at_once, draws = max(2**16 // len(rows), 1), []
    for done in range(0, n_resamples, at_once):
        picks = rng.integers(len(rows), size=(min(at_once, n_resamples - done), len(rows)))
        if isinstance(statistic, OfSums):
            draws += list(statistic.function([column[picks].sum(axis=1) for column in rows.T]))
        elif statistic is np.mean:
            draws += list(rows[picks].reshape(len(picks), -1).mean(axis=1))
        else:
            draws += [statistic(rows[pick]) for pick in picks]
    # Resamples of a few stories vary too little, so the tails are cut as Student's t would.
    n = len(rows)
    tail = ndtr(np.sqrt(n / (n - 1)) * stdtrit(n - 1, max((1 - confidence) / 2, 1e-16)))
    low, high = np.quantile(draws, [tail, 1 - tail])
    return Interval(float(statistic(rows)), float(low), float(high))


def bcubed_interval(
    y_true: ArrayLike, y_pred: ArrayLike, *, baseline: ArrayLike | None = None, **options: Any
) -> Interval:
    """B-cubed F1 with a bootstrap interval over stories.

    Each story keeps the precision and recall that its articles have in the whole clustering.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_articles,)
        Story and cluster labels, read as in `bcubed`.
    baseline : array-like of shape (n_articles,), optional
        A second clustering. The result is then the gain in F1 over it, with a paired interval.
    **options
        Passed to `bootstrap_interval`.

    Returns
    -------
    value, low, high : float

    Examples
    --------
    >>> from sktdt.metrics import bcubed_interval
    >>> bcubed_interval(list("aabbccdd"), [0, 0, 1, 1, 2, 2, 3, 4])
    Interval(value=0.93..., low=0.66..., high=1.0)
    """
    columns = []
    for labels in [y_pred] if baseline is None else [y_pred, baseline]:
        overlaps = Overlaps.of(y_true, labels)
        columns += [overlaps.story_sizes * mean for mean in overlaps.bcubed_by_story()]

    def gain(totals: np.ndarray) -> np.ndarray:
        size, *sums = totals
        f1 = harmonic_mean(np.array(sums[::2]), np.array(sums[1::2])) / size
        return f1[0] - f1[1:].sum(axis=0)

    rows = np.column_stack([overlaps.story_sizes, *columns])
    return bootstrap_interval(rows, OfSums(gain), **options)
