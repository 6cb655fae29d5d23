"""Whether two texts that came under one id are one article, revised, or two."""

import re
from collections.abc import Callable
from enum import Enum, IntEnum
from functools import cache, cached_property
from typing import NamedTuple

from ._likeness import (
    A_FEW,
    MOST,
    NEARLY_ALL,
    SOME,
    TEXT_PIECE,
    TITLE_PIECE,
    fold,
    numbers,
    part_ways,
    share,
)

MINUTE = 60 * 10**6
DAY = 24 * 60 * MINUTE
# A title this short may be that of a column, such as 社説, and so does not name an article.
_LONGEST_HEADING = 10
# Titles, texts, and texts under strange titles have parted ways with this much each of their own.
_OWN_TITLE, _OWN_TEXT, _OWN_WORDS = 3, 40, 4
# A body this short may be a flash's, and one this many times as long is then the article.
_LONGEST_FLASH, _GROWTH = 100, 3
# A daily piece may keep its address and title, but does not come twice in one night.
_NIGHT = 0.8 * DAY
_CORRECTION = re.compile("訂正|差し替え|差替|おわび|お詫び|(?i:correct)")
# These words are common in the news itself too, as in 記録を更新.
_ANNOUNCEMENT = re.compile(f"{_CORRECTION.pattern}|修正|更新|追記|(?i:updated)")
# What marks a flash, and what it says in place of a body. Its article repeats neither.
_LABEL = re.compile(
    r"\W*(?:(?:ニュース|緊急)?速報|号外|至急|続報|第?[\d一二三]報|(?i:breaking(?:news)?|flash))\W*"
)
_PLACEHOLDER = re.compile(r"\W*(?:詳細|詳しい|詳しく|続報|詳報|後ほど|本文)[^。]{0,20}。?\W*")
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
        """The text, unless that only stands in for the title or promises more."""
        text = (self.text or "").strip()
        return "" if text == self.title.strip() or _PLACEHOLDER.fullmatch(text) else text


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
    if not old.title and old.body == new.title.strip():
        # The headlines were read as the texts.
        old = old._replace(title=old.body)
    pair = _Versions(old, new, neighbours, id_kind == IdKind.ROW_NUMBER)
    if pair.agree_only_at_the_ends():
        return Sameness.DIFFERENT
    return pair.verdict() or Sameness(id_kind == IdKind.NAME and pair.is_rewrite())


def is_touched_up(old: Edition, new: Edition, neighbours: Callable[[], list[Edition]]) -> bool:
    """Whether two articles with one title and minute are one, with no id to say so."""
    pair = _Versions(old, new, neighbours, may_be_row_number=True)
    return pair.is_same_moment and (pair.has_flash or pair.in_text >= NEARLY_ALL)


class _Versions:
    """What two editions have in common."""

    def __init__(
        self,
        old: Edition,
        new: Edition,
        neighbours: Callable[[], list[Edition]],
        may_be_row_number: bool,
    ) -> None:
        self._old, self._new, self._may_be_row_number = old, new, may_be_row_number
        self._neighbours = cache(neighbours)
        self._is_dated = old.date is not None and new.date is not None
        self._gap = abs((old.date or 0) - (new.date or 0)) * self._is_dated
        self.has_flash = old.text is not None and bool(old.body) != bool(new.body)
        self._text = share(old.body, new.body, TEXT_PIECE, self._is_boilerplate)
        titles = old.title, new.title
        if old.text is None or self.has_flash:
            short, whole = (new, old) if old.body else (old, new)
            titles = _LABEL.sub("", fold(short.title)), whole.title + whole.body
        self._titles, self._title = titles, share(*titles, TITLE_PIECE, self._is_boilerplate)
        self.in_text, self._in_title = self._text or 0.0, self._title or 0.0

    @cached_property
    def is_same_moment(self) -> bool:
        """A time that the neighbours have too is that of the export."""
        date = self._old.date or 0
        if not self._is_dated or self._gap >= MINUTE or not date % DAY:
            return False
        n_alike = sum(abs((other.date or 0) - date) < MINUTE for other in self._neighbours())
        return n_alike < max(len(self._neighbours()), 2)

    def agree_only_at_the_ends(self) -> bool:
        """As two articles do under one lead and one site's name, which no neighbour may show."""
        old, new = self._old, self._new
        if max(self.in_text, self._in_title) < A_FEW or _announces(old, new, _CORRECTION):
            return False
        if not (old.title and new.title):
            return part_ways(old.body, new.body, _OWN_TEXT) and not self.is_same_moment
        is_strange = (share(old.title, new.title, TITLE_PIECE) or 0) < A_FEW
        least = _OWN_WORDS if is_strange and not self.is_same_moment else _OWN_TEXT
        return part_ways(old.title, new.title, _OWN_TITLE) and part_ways(old.body, new.body, least)

    def verdict(self) -> Sameness:
        old, gap, in_title = self._old, self._gap, self._in_title
        if self.is_same_moment:
            if max(self.in_text, in_title) >= MOST:
                return Sameness.SURE
            if self.has_flash or old.text is None:
                # A headline need have only a word or two of its article.
                is_untold = len(self._titles[0]) <= _LONGEST_HEADING or not self._new.title
                words = share(*self._titles, 2, self._is_boilerplate)
                return Sameness(is_untold or words is None or words >= A_FEW)
            is_untold = self._text is None and self._title is None
            return Sameness(is_untold or self.in_text >= A_FEW or in_title >= SOME)
        if self.has_flash:
            if not self._titles[0]:
                return Sameness(gap <= 2 * DAY)
            is_kept = in_title >= NEARLY_ALL and self._keeps_title
            return Sameness(in_title >= SOME if gap < DAY // 2 else is_kept and gap <= 7 * DAY)
        has_grown = was_a_flash(old, self._new) and gap <= 2 * DAY
        if has_grown and self._has_one_title(NEARLY_ALL) and self._keeps_title:
            return Sameness.LIKELY
        return self._within_hours() if gap < DAY // 2 else Sameness(self._on_another_day())

    def is_rewrite(self) -> bool:
        """As events move, outlets rewrite a story at its address, and keep little but its names."""
        old, new = self._old, self._new
        if not self._is_dated or self._gap >= _NIGHT:
            return False

        # Breaking news has its follow-ups beside it, so one neighbour does not make boilerplate.
        def is_common(piece: str) -> bool:
            return sum(piece in other for other in self._others) >= max(len(self._others) / 2, 2)

        def shared(part: str, whole: str) -> float:
            return share(part, whole, TITLE_PIECE, is_common) or 0.0

        titles = shared(old.title, new.title + new.body) + shared(new.title, old.title + old.body)
        texts = shared(old.body, new.body) if old.body and new.body else 1
        return min(titles / 2, texts) >= A_FEW

    def _within_hours(self) -> Sameness:
        is_bare = self._old.text is not None and not self._old.body and self._gap >= MINUTE
        if (
            self._may_be_row_number
            and (is_bare or not self._keeps_title)
            and not self._is_announced
        ):
            return Sameness(self.in_text >= NEARLY_ALL and self._gap < MINUTE)
        if self._is_dated and self.in_text >= NEARLY_ALL and self._keeps_all:
            return Sameness.SURE
        return Sameness(self.in_text >= MOST or self._has_one_title(MOST))

    def _on_another_day(self) -> bool:
        text, in_text, in_title = self._text, self.in_text, self._in_title
        if self._is_announced:
            return in_text >= MOST or (in_title >= MOST and (text is None or text >= SOME))
        if self._may_be_row_number or self._gap > 30 * DAY:
            return in_text >= NEARLY_ALL and (self._keeps_all or self._changes_one_figure)
        is_same_title = fold(self._old.title) == fold(self._new.title) and self._title is not None
        if text is None:
            return is_same_title or (self._old.text is None and in_title >= NEARLY_ALL)
        is_rewritten = in_text >= MOST or (self._gap < _NIGHT and self._has_one_title(MOST))
        is_reworded = in_text >= SOME and in_title >= MOST and self._keeps_all
        is_retitled = in_text >= NEARLY_ALL and (self._keeps_title or in_title < SOME)
        return (is_same_title and is_rewritten) or is_reworded or is_retitled

    def _has_one_title(self, least: float) -> bool:
        is_heading = min(map(len, self._titles)) <= _LONGEST_HEADING
        is_long = min(len(self._old.body), len(self._new.body)) >= _OWN_TEXT
        is_belied = is_long and self._text is not None and self._text < A_FEW
        return self._in_title >= least and not (is_heading and is_belied)

    # The issues of a series share a template, and differ in their numbers, such as their dates.
    @cached_property
    def _keeps_title(self) -> bool:
        old, new = self._old, self._new
        return numbers(old.title) <= numbers(new.title + new.body * (old.text is None))

    @cached_property
    def _keeps_all(self) -> bool:
        before, after = numbers(self._old.body), numbers(self._new.body)
        return self._keeps_title and (before <= after or after <= before)

    @cached_property
    def _changes_one_figure(self) -> bool:
        """Under a title of its own, and with the days that it names as they were."""
        old, new = self._old, self._new
        days = [re.findall(r"\d+日", fold(edition.body)) for edition in (old, new)]
        is_titled = old.title == new.title and len(old.title) > _LONGEST_HEADING
        return is_titled and days[0] == days[1] and len(numbers(old.body) - numbers(new.body)) < 2

    @cached_property
    def _is_announced(self) -> bool:
        return _announces(self._old, self._new, _ANNOUNCEMENT)

    @cached_property
    def _others(self) -> list[str]:
        return [fold(other.title + other.body) for other in self._neighbours()]

    def _is_boilerplate(self, piece: str) -> bool:
        return any(piece in other for other in self._others)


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
    opening = _CUT_OFF.sub("", new.body)
    is_whole = bool(opening) and opening == new.body
    if is_whole and _announces(old, new, _CORRECTION):
        return True
    delay = 0 if old.date is None or new.date is None else new.date - old.date
    # A date without its time of day is not earlier.
    is_earlier = delay < -MINUTE and ((new.date or 0) % DAY > 0 or delay <= -DAY)
    if is_earlier and new.body != old.body and not was_a_flash(old, new):
        return False
    is_cut = not is_whole or (2 * len(opening) < len(old.body) and delay < MINUTE)
    return not (old.body and is_cut and fold(old.body).startswith(fold(opening)))


def _announces(old: Edition, new: Edition, words: re.Pattern[str]) -> bool:
    """Whether the title, or either end of the text, has gained one of the words."""
    before = words.findall(old.title + old.body)
    found = words.findall(f"{new.title} {new.body[:10]} {new.body[-60:]}")
    return not set(found) <= set(before)
