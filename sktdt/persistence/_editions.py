"""The known articles and a file's rows under one numbering, read as they are asked for."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Protocol

import numpy as np

from ..io import ArticleFile, as_id
from ._digests import KEY, address_column
from ._revisions import Edition, IdKind, compare

_NEIGHBOURS = (-2, -1, 1, 2)
_COUNTER = re.compile(r"(\D*)(\d{1,9})")
_LONGEST_PREFIX = 8
# A file may be some rows of an export of this many.
_USUAL_EXPORT = 1000
_LARGEST_SERIAL, _SHORTEST_NAME = 99_999, 6


class KnownArticles(Protocol):
    """The articles seen so far, numbered from 0."""

    def __len__(self) -> int: ...

    def holders(self, digests: np.ndarray) -> dict[int, list[int]]:
        """For those of the digests that are known, their articles, oldest first."""

    def edition(self, article: int) -> Edition | None:
        """An article as it stands, or None if it was deleted."""


def _is_version(one: Edition, other: Edition) -> bool:
    return one.key == other.key and bool(compare(one, other, list, IdKind.ROW_NUMBER))


class Editions:
    """Known articles by their numbers, and after them the file's rows."""

    def __init__(self, file: ArticleFile, digests: np.ndarray, known: KnownArticles) -> None:
        self.digests, self.n_known = digests, len(known)
        self._file, self._known, self._address = file, known, address_column(file)
        self.get: Callable[[int], Edition | None] = lru_cache(1024)(self._read)

    def beside(self, *numbers: int) -> list[Edition]:
        """Their neighbours, less those that may be versions of them."""
        own = [edition for number in numbers if (edition := self.get(number))]
        others = {number + step for number in numbers for step in _NEIGHBOURS} - set(numbers)
        return [
            other
            for other in map(self.get, sorted(others))
            if other and not any(_is_version(e, other) for e in own)
        ]

    def id_kinds(self, row: int) -> tuple[IdKind, IdKind]:
        """What a row's id looks like, and what its address does."""
        if self._file.is_folder and self._address == self._file.roles["id"]:
            return IdKind.ROW_NUMBER, IdKind.ROW_NUMBER
        (id_,), (cells,) = self._file.given_ids([row]), self._file.rows([row])
        return self._kind(id_ or ""), self._kind(as_id(cells.get(self._address or "")))

    def _kind(self, id_: str) -> IdKind:
        count = int(found[2]) if (found := _COUNTER.fullmatch(id_)) else np.inf
        n_rows = max(len(self._file), _USUAL_EXPORT)
        if found and len(found[1]) <= _LONGEST_PREFIX and count <= n_rows:
            return IdKind.ROW_NUMBER
        is_short = count <= _LARGEST_SERIAL or len(id_) < _SHORTEST_NAME
        return IdKind.SERIAL if is_short else IdKind.NAME

    def _read(self, number: int) -> Edition | None:
        if not 0 <= number < self.n_known + len(self._file):
            return None
        if number < self.n_known:
            return self._known.edition(number)
        row, dates = number - self.n_known, self._file.dates
        date = None if dates is None else int(dates[row].astype(np.int64))
        (title,), (text,) = self._file.prose(list(self._file.rows([row])))
        return Edition(title, text, date, int(self.digests[row, KEY]))
