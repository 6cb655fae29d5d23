"""Which rows of a file are new articles, which were seen before, and which revise those."""

from collections import Counter, defaultdict
from functools import partial
from typing import NamedTuple

import numpy as np

from ..io import ArticleFile
from ._digests import in_any_encoding, row_digests
from ._editions import Editions, KnownArticles
from ._revisions import Edition, IdKind, Sameness, compare, is_touched_up, supersedes

# Where ids start again in each export, a revision is sought among this many latest holders.
_MOST_COMPARED = 3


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
    versions : dict
        The rows that were taken for another version of their article, in date order, and whether
        each took the place of the one before.
    digests : ndarray of shape (n_rows, 7)
    is_news : ndarray of shape (n_rows,)
        Whether a row's digests should be remembered for its article.
    """

    articles: np.ndarray
    new_rows: np.ndarray
    revised: dict[int, int]
    versions: dict[int, bool]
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
    digests, order = row_digests(file), file.order(wild_last=True)
    shared = _in_several_rows(digests)
    holders = known.holders(np.unique(digests[digests != 0]))
    is_contested = np.isin(digests, np.append(shared, np.fromiter(holders, np.int64)))
    editions = Editions(file, digests, known)
    contested = order[is_contested.sum(axis=1)[order] > 0].tolist()
    found = _Pass(editions, holders).over(contested)
    if found.doubts_counters or found.doubts_names:
        found = _Pass(editions, holders, found.doubts_counters, found.doubts_names).over(contested)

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
    return Matches(articles, new_rows, revised, found.versions, digests, is_news)


def _in_several_rows(digests: np.ndarray) -> np.ndarray:
    ordered = np.sort(digests, axis=1)
    distinct = ordered[(ordered != np.roll(ordered, 1, axis=1)) & (ordered != 0)]
    distinct.sort()
    return distinct[1:][distinct[1:] == distinct[:-1]]


class _Pass:
    """Matches rows in turn. Under a kind of id that is doubted, a revision must be sure."""

    def __init__(
        self,
        editions: Editions,
        holders: dict[int, list[int]],
        doubt_counters: bool = False,
        doubt_names: bool = False,
    ) -> None:
        self._editions, self._doubt_counters = editions, doubt_counters
        self._doubt_names = doubt_names
        self._holders = defaultdict(list, {digest: held.copy() for digest, held in holders.items()})
        self._keys: dict[int, int] = {}
        self._under_counters: Counter[Sameness] = Counter()
        self._under_names: Counter[Sameness] = Counter()
        self._n_reprints = self._n_unchanged = 0
        self.articles: list[int] = []
        self.repeats: list[int] = []
        self.latest: dict[int, int] = {}
        self.versions: dict[int, bool] = {}

    @property
    def doubts_counters(self) -> bool:
        """Whether known ids came mostly with other articles, or known articles with other ids."""
        clashes, likely, sure = (self._under_counters[verdict] for verdict in Sameness)
        is_renumbered = self._n_reprints >= max(3, len(self._editions.digests) / 2)
        return is_renumbered or (clashes > sure + self._n_unchanged and 3 * clashes >= likely)

    @property
    def doubts_names(self) -> bool:
        """Whether even the ids that look like names came mostly with other articles."""
        clashes, likely, sure = (self._under_names[verdict] for verdict in Sameness)
        return clashes > likely + sure + self._n_unchanged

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

    def _match(self, row: int, *digests: int) -> int:
        key, written, content, exact, cells, dateline, address = digests
        own = self._editions.n_known + row
        if repeated := self._holding(cells):
            self._n_unchanged += bool(key or address)
            return repeated[-1]
        # An address that many articles have had is a site's front page.
        address *= len(self._holders[address]) < _MOST_COMPARED
        by_id, by_address = self._holding(key, written), self._holding(address)
        twins = [twin for twin in self._holding(content) if self._fit(twin, own)]
        twins += self._holding(exact)
        if same := [twin for twin in twins if twin in by_id or twin in by_address]:
            self._n_unchanged += same[-1] in by_id or not by_id
            return same[-1]
        for twin in twins:
            # Under two ids that identify, the same words are an article and its reprint.
            its_key = self._key_of(twin)
            if not key or its_key in (0, key) or by_id or self._doubt_counters:
                self._under_counters[Sameness.DIFFERENT] += bool(by_id) and its_key not in (0, key)
                self._keys[twin] = key or its_key
                return twin
        if twins and min(twins) < self._editions.n_known and self._current(own).date is not None:
            self._n_reprints += 1
        article = self._revised(row, by_id, by_address, bool(address))
        if article is None and not address:
            article = self._touched_up(row, key, self._holding(dateline))
        if article is None:
            return own
        self.versions[row] = supersedes(self._current(own), self._current(article))
        if self.versions[row]:
            self.latest[article] = row
        return article

    def _holding(self, *digests: int) -> list[int]:
        return sorted({n for digest in digests for n in self._holders[digest][-_MOST_COMPARED:]})

    def _revised(
        self, row: int, by_id: list[int], by_address: list[int], has_address: bool
    ) -> int | None:
        """The article that a row revises, among those that have had its id or address."""
        if not (by_id or by_address):
            return None
        kinds, candidates = self._editions.id_kinds(row), []
        for namesakes, kind in zip((by_id, by_address), kinds, strict=True):
            if not namesakes:
                continue
            # An id that many articles have had names none of them.
            if kind == IdKind.NAME and len(namesakes) >= _MOST_COMPARED:
                kind = IdKind.ROW_NUMBER
            verdict, article = max((self._compare(n, row, kind), n) for n in namesakes)
            if kind == IdKind.NAME:
                self._under_names[verdict] += 1
                is_doubted = self._doubt_names
            else:
                self._under_counters[verdict] += 1
                is_elsewhere = has_address and article not in by_address
                is_doubted = self._doubt_counters or len(namesakes) > 1 or is_elsewhere
            if verdict >= (Sameness.SURE if is_doubted else Sameness.LIKELY):
                candidates.append((verdict, article))
        return max(candidates)[1] if candidates else None

    def _touched_up(self, row: int, key: int, contemporaries: list[int]) -> int | None:
        """The article with a row's title and minute that it revises, unless their ids differ."""
        own = self._editions.n_known + row
        for article in reversed(contemporaries):
            neighbours = partial(self._editions.beside, article, own)
            may_be = not key or self._key_of(article) in (0, key)
            if may_be and is_touched_up(self._current(article), self._current(own), neighbours):
                return article
        return None

    def _key_of(self, article: int) -> int:
        old = self._current(article)
        return self._keys.get(article, old.key if old.text is not None else 0)

    def _fit(self, article: int, new: int) -> bool:
        """Whether the titles are the same, or one was read without its title."""
        old, title = self._current(article), self._current(new).title
        titles = {in_any_encoding(old.title), in_any_encoding(title)}
        return old.text is None or len(titles - {""}) < 2

    def _compare(self, article: int, row: int, kind: IdKind) -> Sameness:
        new = self._editions.n_known + row
        neighbours = partial(self._editions.beside, article, new)
        return compare(self._current(article), self._current(new), neighbours, kind)

    def _current(self, article: int) -> Edition:
        revision = self.latest.get(article)
        edition = self._editions.get(
            article if revision is None else self._editions.n_known + revision
        )
        assert edition is not None
        return edition
