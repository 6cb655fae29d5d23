"""Dates that are missing from a few articles, or far from all the others."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from ._dates import parse_dates

_LEAST_REACH, _MOST_REACH = np.timedelta64(180, "D"), np.timedelta64(20 * 365, "D")
# Fewer rows than this may be in order by chance.
_FEWEST_IN_ORDER = 5


def stand_in_date(dates: Sequence[str | None], where: Callable[[int], object]) -> str | None:
    """The date for the undated files of a folder or items of a feed, unless they are the most."""
    known, undated = list(filter(None, dates)), [n for n, date in enumerate(dates) if not date]
    if not known or not undated:
        return next(iter(known), None)
    earliest = known[0]
    with suppress(ValueError):  # It is raised again later, with its row.
        earliest = known[parse_dates(known).argmin()]
    is_dated = len(known) >= len(undated)
    warnings.warn(
        f"{len(undated):,} of {len(dates):,} articles have no date, such as {where(undated[0])}. "
        + (f"They get the earliest, {earliest}." if is_dated else "So no dates are read."),
        stacklevel=2,
    )
    return earliest if is_dated else None


def check_wild_dates(
    dates: np.ndarray, where: Callable[[int], str], mend: bool, earlier: np.ndarray
) -> np.ndarray:
    """Point out the few dates far from the rest, and from `earlier` ones if the rest are too few.

    If `mend`, replace those that must be wrong. Returns the rows whose turn is unknown.
    """
    known = np.sort(np.append(earlier, dates) if len(dates) < 3 else dates)
    if len(known) < 3:
        return np.empty(0, int)
    low, high = known[[few := max(len(known) // 20, 1), -1 - few]]
    reach = min(max(high - low, _LEAST_REACH), _MOST_REACH)
    is_wild = (dates < low - reach) | (dates > high + reach)
    wild, tame = np.flatnonzero(is_wild), np.flatnonzero(~is_wild)
    if not len(wild):
        return wild
    days = dates[wild].astype("datetime64[D]")
    # Zero in Unix time or Excel, or the future.
    is_wrong = (days <= np.datetime64("1970-01-01")) | (days > np.datetime64("today") + 1)
    stand_ins, is_unplaced = np.full(len(wild), high), np.ones(len(wild), bool)
    ranks = np.argsort(dates[tame], kind="stable")
    if len(tame) >= _FEWEST_IN_ORDER and abs(trend := np.corrcoef(tame, ranks)[0, 1]) > 0.9:
        is_wrong |= (wild > tame[0]) & (wild < tame[-1])
        stand_ins = dates[tame[np.maximum(np.searchsorted(tame, wild) - 1, 0)]]
        is_unplaced = ~is_wrong & ((wild < tame[0]) != (trend > 0))
    dates[wild[is_wrong & mend]] = stand_ins[is_wrong & mend]
    n_mended, others = np.sum(is_wrong & mend), f", as are {len(wild) - 1:,} more" * (len(wild) > 1)
    rows = "It is" if len(wild) == 1 else f"{n_mended:,} of them are"
    warnings.warn(
        f"{where(wild[0])}: the date {days[0]} is far from all the others{others}. "
        + (f"{rows} judged by another row's date." if n_mended else "Is it a mistake?"),
        stacklevel=3,
    )
    return wild[is_unplaced]
