"""Whether two texts that came under one id are one article, revised, or two."""

import re
import unicodedata
from collections.abc import Callable
from enum import IntEnum
from functools import cache
from typing import NamedTuple

_MINUTE = 60 * 10**6
_DAY = 24 * 60 * _MINUTE
# Texts are compared by this many short pieces, spread evenly over the shorter one.
_N_PIECES, _TEXT_PIECE, _TITLE_PIECE = 48, 6, 3
# The shares of pieces that mean: touched up; much the same; to do with each other; not strangers.
_NEARLY_ALL, _MOST, _SOME, _A_FEW = 0.85, 0.6, 0.35, 0.15
# A flash such as 速報 or 号外 has a title this short, which its article need not repeat.
_LONGEST_LABEL = 8


class Edition(NamedTuple):
    """An article as it once came.

    Attributes
    ----------
    title : str
    text : str or None
        None if only a headline was kept, which is then the `title`.
    date : int or None
        In microseconds since 1970.
    key : int
        The digest of its id, or 0.
    """

    title: str
    text: str | None
    date: int | None
    key: int

    @property
    def body(self) -> str:
        """The text, unless that only stands in for the title."""
        text = (self.text or "").strip()
        return "" if text == self.title.strip() else text


class Sameness(IntEnum):
    DIFFERENT = 0
    # Enough where ids identify articles, but not where they only number each export's rows.
    LIKELY = 1
    SURE = 2


def compare(old: Edition, new: Edition, neighbours: Callable[[], list[Edition]]) -> Sameness:
    """What other articles beside the two also say is a site's boilerplate, and counts for nothing.

    In doubt they are different: an article counted twice is a smaller harm than one lost.
    """
    boilerplate = cache(lambda: "\0".join(_fold(e.title + e.body) for e in neighbours()))
    gap = None if old.date is None or new.date is None else abs(old.date - new.date)
    is_same_moment = gap is not None and gap < _MINUTE and (old.date or 0) % _DAY > 0
    is_same_day = gap is None or gap < _DAY // 2
    has_flash = old.text is not None and bool(old.body) != bool(new.body)
    text = _shared(old.body, new.body, _TEXT_PIECE, boilerplate)
    if old.text is None or has_flash:
        short, whole = (new, old) if old.body else (old, new)
        title = _shared(short.title, whole.title + whole.body, _TITLE_PIECE, boilerplate)
    else:
        title = _shared(old.title, new.title, _TITLE_PIECE, boilerplate)
    in_text, in_title = text or 0.0, title or 0.0

    if in_text >= _NEARLY_ALL and is_same_day and gap is not None:
        return Sameness.SURE
    if is_same_moment and max(in_text, in_title) >= _MOST:
        return Sameness.SURE
    if has_flash:
        is_label = len(_fold(short.title)) <= _LONGEST_LABEL
        is_soon = gap is None or gap <= 2 * _DAY
        return Sameness(is_same_moment or (is_soon and (is_label or in_title >= _SOME)))
    if is_same_moment:
        is_untold = old.text is None or (text is None and title is None)
        return Sameness(is_untold or in_text >= _A_FEW or in_title >= _SOME)
    if is_same_day:
        return Sameness(max(in_text, in_title) >= _MOST)
    if text is None:
        return Sameness(in_title >= _NEARLY_ALL)
    return Sameness(in_text >= _NEARLY_ALL or (in_text >= _SOME and in_title >= _MOST))


def _shared(first: str, second: str, size: int, boilerplate: Callable[[], str]) -> float | None:
    """The share of the shorter text that the other has; None if it has no words of its own."""
    shorter, longer = sorted((_fold(first), _fold(second)), key=len)
    starts = range(max(len(shorter) - size, 0) + 1 if shorter else 0)
    pieces = [shorter[start : start + size] for start in starts[:: len(starts) // _N_PIECES + 1]]
    if any(piece in longer for piece in pieces):
        own = [piece for piece in pieces if piece not in boilerplate()]
        pieces = own if len(own) > len(pieces) // _N_PIECES else []
    return sum(piece in longer for piece in pieces) / len(pieces) if pieces else None


def _fold(text: str) -> str:
    return re.sub(r"\s+", "", unicodedata.normalize("NFKC", text))
