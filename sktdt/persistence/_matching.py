"""Which rows of a file are new articles, which were seen before, and which revise those."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cache, lru_cache
from typing import NamedTuple, Protocol

import numpy as np

from ..io import ArticleFile
from ._digests import KEY, in_any_encoding, row_digests
from ._revisions import Edition, Sameness, compare, supersedes

# Where ids start again in each export, a revision is sought among this many latest holders.
_MOST_COMPARED = 3
_NEIGHBOURS = (-2, -1, 1, 2)
_ROW_NUMBER = re.compile(r"\D{0,8}(\d{1,9})")
# A file may be some rows of an export of this many.
_USUAL_EXPORT = 1000


class KnownArticles(Protocol):
    """The articles seen so far, numbered from 0."""

    def __len__(self) -> int: ...

    def holders(self, digests: np.ndarray) -> dict[int, list[int]]:
        """For those of the digests that are known, their articles, oldest first."""

    def edition(self, article: int) -> Edition | None:
        """An article as it stands, or None if it was deleted."""


class Matches(NamedTuple):
    """What `match_articles` found.

    Attributes
    ----------
    articles : ndarray of shape (n_rows,)
        Each row's article. New ones are numbered after the known, in date order.
    new_rows : ndarray
        For each new article, the row of its last version.
    revised : dict
        For each known article that was revised, the row of its last version.
    digests : ndarray of shape (n_rows, 5)
    is_news : ndarray of shape (n_rows,)
        Whether a row's digests should be remembered for its article.
    """

    articles: np.ndarray
    new_rows: np.ndarray
    revised: dict[int, int]
    digests: np.ndarray
    is_news: np.ndarray


def match_articles(file: ArticleFile, known: KnownArticles) -> Matches:
    """Tell each row of a file by its cells, its content or its id, as docs/files.md describes.

    Parameters
    ----------
    file : ArticleFile
    known : object
        With `len`; `holders(digests)`, from each known digest to its articles, oldest first; and
        `edition(article)`, an `Edition`.

    Returns
    -------
    Matches
    """
    digests, order = row_digests(file), file.order()
    shared = _in_several_rows(digests)
    holders = known.holders(np.unique(digests[digests != 0]))
    is_contested = np.isin(digests, np.append(shared, np.fromiter(holders, np.int64)))
    editions = _Editions(file, digests, known)
    contested = order[is_contested.sum(axis=1)[order] > 0].tolist()
    found = _Pass(editions, holders, Sameness.LIKELY).over(contested)
    if found.doubts_the_ids:
        found = _Pass(editions, holders, Sameness.SURE).over(contested)

    # So far a new article goes by the number of known ones plus its first row.
    n_known = len(known)
    articles, is_news = n_known + np.arange(len(file)), np.ones(len(file), bool)
    articles[contested], is_news[found.repeats] = found.articles, False
    firsts = order[articles[order] == n_known + order]
    numbers = np.empty(len(file), np.int64)
    numbers[firsts] = n_known + np.arange(len(firsts))
    is_new = articles >= n_known
    articles[is_new] = numbers[articles[is_new] - n_known]
    new_rows = np.array([found.latest.get(n_known + row, row) for row in firsts.tolist()], np.int64)
    revised = {article: row for article, row in found.latest.items() if article < n_known}
    return Matches(articles, new_rows, revised, digests, is_news)


def _in_several_rows(digests: np.ndarray) -> np.ndarray:
    ordered = np.sort(digests, axis=1)
    distinct = ordered[(ordered != np.roll(ordered, 1, axis=1)) & (ordered != 0)]
    distinct.sort()
    return distinct[1:][distinct[1:] == distinct[:-1]]


def _is_version(one: Edition, other: Edition) -> bool:
    return one.key == other.key and compare(one, other, list, True) > Sameness.DIFFERENT


class _Editions:
    """Known articles by their numbers, and after them the file's rows."""

    def __init__(self, file: ArticleFile, digests: np.ndarray, known: KnownArticles) -> None:
        self.digests, self.n_known = digests, len(known)
        self._file, self._known = file, known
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

    def may_be_row_number(self, number: int) -> bool:
        """Whether a row's id, such as 7 or a007, could be from a count of its file's rows."""
        (id_,) = self._file.given_ids([number - self.n_known])
        found = _ROW_NUMBER.fullmatch(id_ or "")
        return found is not None and int(found[1]) <= max(len(self._file), _USUAL_EXPORT)

    def _read(self, number: int) -> Edition | None:
        if not 0 <= number < self.n_known + len(self._file):
            return None
        if number < self.n_known:
            return self._known.edition(number)
        row, dates = number - self.n_known, self._file.dates
        date = None if dates is None else int(dates[row].astype(np.int64))
        (title,), (text,) = self._file.prose(list(self._file.rows([row])))
        return Edition(title, text, date, int(self.digests[row, KEY]))


class _Pass:
    """Matches rows in turn. A revision must be at least as sure as `least`."""

    def __init__(self, editions: _Editions, holders: dict[int, list[int]], least: Sameness) -> None:
        self._editions, self._least = editions, least
        self._holders = defaultdict(list, {digest: held.copy() for digest, held in holders.items()})
        self._keys: dict[int, int] = {}
        self._verdicts: Counter[Sameness] = Counter()
        self._n_reprints = 0
        self.articles: list[int] = []
        self.repeats: list[int] = []
        self.latest: dict[int, int] = {}

    @property
    def doubts_the_ids(self) -> bool:
        """Whether known ids came mostly with other articles, or known articles with other ids."""
        clashes, likely, sure = (self._verdicts[verdict] for verdict in Sameness)
        is_renumbered = self._n_reprints >= max(3, len(self._editions.digests) / 2)
        return is_renumbered or (clashes > sure and 3 * clashes >= likely)

    def over(self, rows: list[int]) -> "_Pass":
        for row in rows:
            digests = self._editions.digests[row].tolist()
            article = self._match(row, *digests)
            self.articles.append(article)
            news = {d for d in digests if d and article not in self._holders[d]}
            for digest in news:
                self._holders[digest].append(article)
            if not news:
                self.repeats.append(row)
        return self

    def _match(self, row: int, key: int, written: int, content: int, exact: int, cells: int) -> int:
        holders, own = self._holders, self._editions.n_known + row
        if holders[cells]:
            self._verdicts[Sameness.SURE] += bool(key)
            return holders[cells][-1]
        namesakes = sorted({*holders[key][-_MOST_COMPARED:], *holders[written][-_MOST_COMPARED:]})
        twins = [twin for twin in holders[content][-_MOST_COMPARED:] if self._fit(twin, own)]
        twins += holders[exact][-_MOST_COMPARED:]
        if same := [twin for twin in twins if twin in namesakes]:
            self._verdicts[Sameness.SURE] += 1
            return same[-1]
        for twin in twins:
            # Under two ids that identify, the same words are an article and its reprint.
            old = self._current(twin)
            its_key = self._keys.get(twin, old.key if old.text is not None else 0)
            if not key or its_key in (0, key) or namesakes or self._least == Sameness.SURE:
                self._verdicts[Sameness.DIFFERENT] += bool(namesakes) and its_key not in (0, key)
                self._keys[twin] = key or its_key
                return twin
        if twins and min(twins) < self._editions.n_known and self._current(own).date is not None:
            self._n_reprints += 1
        if not namesakes:
            return own
        verdict, article = max((self._compare(other, own), other) for other in namesakes)
        self._verdicts[verdict] += 1
        # An id that several articles have had is a row number, whatever the other rows show.
        if verdict < (self._least if len(namesakes) == 1 else Sameness.SURE):
            return own
        if supersedes(self._current(own), self._current(article)):
            self.latest[article] = row
        return article

    def _fit(self, article: int, new: int) -> bool:
        """Whether the titles are the same, or one was read without its title."""
        old, title = self._current(article), self._current(new).title
        titles = {in_any_encoding(old.title), in_any_encoding(title)}
        return old.text is None or len(titles - {""}) < 2

    def _compare(self, article: int, new: int) -> Sameness:
        neighbours = cache(lambda: self._editions.beside(article, new))
        versions = self._current(article), self._current(new)
        return compare(*versions, neighbours, self._editions.may_be_row_number(new))

    def _current(self, article: int) -> Edition:
        revision = self.latest.get(article)
        edition = self._editions.get(
            article if revision is None else self._editions.n_known + revision
        )
        assert edition is not None
        return edition
