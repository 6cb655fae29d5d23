"""Whether two texts that came under one id are one article, revised, or two."""

import re
import unicodedata
from collections.abc import Callable
from enum import Enum, IntEnum
from functools import cache, lru_cache
from typing import NamedTuple

_MINUTE = 60 * 10**6
_DAY = 24 * 60 * _MINUTE
# Texts are compared by this many short pieces, spread evenly over the shorter one.
_N_PIECES, _TEXT_PIECE, _TITLE_PIECE = 48, 6, 3
# The shares of pieces that mean: touched up; much the same; to do with each other; not strangers.
_NEARLY_ALL, _MOST, _SOME, _A_FEW = 0.85, 0.6, 0.35, 0.15
# A flash such as 速報 or 号外 has a title this short, which its article need not repeat.
_LONGEST_LABEL = 8
# A body this short may be a flash's, and one this many times as long is then the article.
_LONGEST_FLASH, _GROWTH = 100, 3
# A daily piece may keep its address and title, but does not come twice in one night.
_NIGHT = 0.8 * _DAY
_ANNOUNCEMENT = re.compile("訂正|修正|更新|追記|差し替え|差替|おわび|お詫び|(?i:correct|updated)")
_CUT_OFF = re.compile(r"(?:…|\.\.\.|‥|続きを読む)[^。]{0,20}$")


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


class IdKind(Enum):
    # Such as 7 or a007, which may start again in every export.
    ROW_NUMBER = 0
    # Such as 41200: too large to count the file's rows, but still from some counter.
    SERIAL = 1
    # An address, a hash or a long code, which an outlet gives to one article.
    NAME = 2


def compare(
    old: Edition, new: Edition, neighbours: Callable[[], list[Edition]], id_kind: IdKind
) -> Sameness:
    """What other articles beside the two also say is a site's boilerplate, and counts for nothing.

    In doubt they are different: an article counted twice is a smaller harm than one hidden.
    """
    others = cache(lambda: [_fold(other.title + other.body) for other in neighbours()])
    verdict = _by_wording(old, new, others, id_kind == IdKind.ROW_NUMBER)
    return verdict or Sameness(id_kind == IdKind.NAME and _is_rewrite(old, new, others))


def _is_rewrite(old: Edition, new: Edition, others: Callable[[], list[str]]) -> bool:
    """As events move, outlets rewrite a story at its address, and keep little but its names."""
    if old.date is None or new.date is None or abs(old.date - new.date) >= _NIGHT:
        return False

    # Breaking news has its follow-ups beside it, so one neighbour does not make boilerplate.
    def is_common(piece: str) -> bool:
        return sum(piece in other for other in others()) >= max(len(others()) / 2, 2)

    def shared(part: str, whole: str) -> float:
        return _shared(part, whole, _TITLE_PIECE, is_common) or 0.0

    titles = shared(old.title, new.title + new.body) + shared(new.title, old.title + old.body)
    texts = shared(old.body, new.body) if old.body and new.body else 1
    return min(titles / 2, texts) >= _A_FEW


def _by_wording(
    old: Edition, new: Edition, others: Callable[[], list[str]], may_be_row_number: bool
) -> Sameness:
    def boilerplate(piece: str) -> bool:
        return any(piece in other for other in others())

    gap = 0 if old.date is None or new.date is None else abs(old.date - new.date)
    is_dated = old.date is not None and new.date is not None
    is_same_moment = is_dated and gap < _MINUTE and (old.date or 0) % _DAY > 0
    if not old.title and old.body == new.title.strip():
        # The headlines were read as the texts.
        old = old._replace(title=old.body)
    has_flash = old.text is not None and bool(old.body) != bool(new.body)
    text = _shared(old.body, new.body, _TEXT_PIECE, boilerplate)
    if old.text is None or has_flash:
        short, whole = (new, old) if old.body else (old, new)
        title = _shared(short.title, whole.title + whole.body, _TITLE_PIECE, boilerplate)
    else:
        title = _shared(old.title, new.title, _TITLE_PIECE, boilerplate)
    in_text, in_title = text or 0.0, title or 0.0

    if is_same_moment:
        if max(in_text, in_title) >= _MOST:
            return Sameness.SURE
        is_untold = has_flash or old.text is None or (text is None and title is None)
        return Sameness(is_untold or in_text >= _A_FEW or in_title >= _SOME)
    if has_flash and len(_fold(short.title)) <= _LONGEST_LABEL and gap <= 2 * _DAY:
        return Sameness.LIKELY
    # The issues of a series share a template, and differ in their numbers, such as their dates.
    is_announced = _is_announced(old, new)
    keeps_title = _numbers(old.title) <= _numbers(new.title + new.body * (old.text is None))
    keeps_all = keeps_title and _numbers(old.body) <= _numbers(new.body)
    if has_flash:
        is_alike = in_title >= _SOME if gap < _DAY // 2 else in_title >= _NEARLY_ALL and keeps_title
        return Sameness(is_alike and gap <= 7 * _DAY)
    if was_a_flash(old, new) and in_title >= _NEARLY_ALL and keeps_title and gap <= 2 * _DAY:
        return Sameness.LIKELY
    if gap < _DAY // 2:
        is_bare = old.text is not None and not old.body and gap >= _MINUTE
        if (is_bare or not keeps_title) and may_be_row_number and not is_announced:
            return Sameness(in_text >= _NEARLY_ALL and not gap)
        is_sure = is_dated and in_text >= _NEARLY_ALL and keeps_all
        return Sameness(is_sure + (max(in_text, in_title) >= _MOST))
    if is_announced:
        return Sameness(in_text >= _MOST or (in_title >= _MOST and (text is None or text >= _SOME)))
    if may_be_row_number or gap > 30 * _DAY:
        return Sameness(in_text >= _NEARLY_ALL and keeps_all)
    is_same_title = _fold(old.title) == _fold(new.title) and title is not None
    if text is None:
        return Sameness(is_same_title or (old.text is None and in_title >= _NEARLY_ALL))
    is_rewritten = is_same_title and (gap < _NIGHT or in_text >= _MOST)
    is_reworded = in_text >= _SOME and in_title >= _MOST and keeps_all
    return Sameness(is_rewritten or is_reworded or (in_text >= _NEARLY_ALL and keeps_title))


def was_a_flash(old: Edition, new: Edition) -> bool:
    """Whether a revision brings the body that the article lacked.

    Parameters
    ----------
    old, new : Edition

    Returns
    -------
    bool
    """
    length = len(old.body)
    return old.text is not None and length <= _LONGEST_FLASH and len(new.body) > _GROWTH * length


def supersedes(new: Edition, old: Edition) -> bool:
    """Whether a version is better: not an earlier one, a flash, or only the opening."""
    if old.date is not None and new.date is not None and new.date < old.date - _MINUTE:
        # A date without its time of day is not earlier.
        is_earlier = new.date % _DAY > 0 or old.date - new.date >= _DAY
        if is_earlier and new.body != old.body and not was_a_flash(old, new):
            return False
    opening = _CUT_OFF.sub("", new.body)
    is_cut = opening != new.body or 2 * len(opening) < len(old.body)
    return not (old.body and is_cut and _fold(old.body).startswith(_fold(opening)))


def _is_announced(old: Edition, new: Edition) -> bool:
    """Whether the title, or either end of the text, has gained a word such as 訂正."""
    before = _ANNOUNCEMENT.findall(old.title + old.body)
    found = _ANNOUNCEMENT.findall(f"{new.title} {new.body[:10]} {new.body[-60:]}")
    return not set(found) <= set(before)


def _numbers(text: str) -> set[str]:
    return set(re.findall(r"\d+", _fold(text)))


def _shared(first: str, second: str, size: int, boilerplate: Callable[[str], bool]) -> float | None:
    """The share of the shorter text that the other has; None if it has no words of its own."""
    shorter, longer = sorted((_fold(first), _fold(second)), key=len)
    starts = range(max(len(shorter) - size, 0) + 1 if shorter else 0)
    pieces = [shorter[start : start + size] for start in starts[:: len(starts) // _N_PIECES + 1]]
    # Reading the neighbours is most of the work, and a stray match or two is not worth it.
    if 10 * sum(piece in longer for piece in pieces) > len(pieces):
        own = [piece for piece in pieces if not boilerplate(piece)]
        pieces = own if len(own) > len(pieces) // _N_PIECES else []
    return sum(piece in longer for piece in pieces) / len(pieces) if pieces else None


@lru_cache(64)
def _fold(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).split())
