"""What pages, figures and lists decide alike: doubtful articles and wild dates."""

import numpy as np

# An article that joined its story with a lower probability is more likely wrong than right.
DOUBTFUL_BELOW = 0.5
_TWENTY_YEARS = 20 * 365.25


def usual_span(days: np.ndarray) -> tuple[float, float]:
    """The first and last of `days` that are not wild, which is what a time axis should cover.

    Wild dates lie beyond a gap that is twice as long as the stretch inside it. The larger their
    share of the articles, the longer the gap must be too: a year for one in twenty. So a verdict
    long after the crime keeps its place.
    """
    days = np.sort(days)
    return -_last_usual(-days[::-1]), _last_usual(days)


def _last_usual(days: np.ndarray) -> float:
    n = len(days)
    most = n // 3
    beyond = np.arange(most, 0, -1)
    inside = days[n - 1 - beyond]
    # The stretch leaves out the first third, to be clear of any wild dates at the other end.
    least_gap = np.maximum(2 * (inside - days[most]), _TWENTY_YEARS * beyond / n)
    ends = inside[days[n - beyond] - inside > least_gap]
    return float(ends[0] if len(ends) else days[-1])
