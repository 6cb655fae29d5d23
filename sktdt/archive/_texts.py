"""The articles as they came: storing, recognising, revising and deleting them."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..io import ArticleFile, plain
from ..persistence import Connection, DetectorStore, Edition
from ._search import index_articles, unindex_articles
from ._sightings import erase_sightings

_DIGESTS_AT_ONCE = 100_000
# An article from an earlier release has only its headline.
_PROSE = """
    SELECT coalesce(title, headline), text, date, key, article
    FROM articles LEFT JOIN readings USING (place) LEFT JOIN texts USING (article)"""


class StoredArticles:
    """An archive's articles, as `match_articles` asks for them."""

    def __init__(self, db: Connection) -> None:
        self._db = db

    def __len__(self) -> int:
        return int(self._db.value("SELECT coalesce(max(article) + 1, 0) FROM places"))

    def holders(self, digests: np.ndarray) -> dict[int, list[int]]:
        # An id that every export uses again has thousands of holders, of which the latest matter.
        query = """
            SELECT digest, article FROM json_each(?) CROSS JOIN digests ON digest = value
            AND article >= coalesce((SELECT article FROM digests WHERE digest = value
                ORDER BY article DESC LIMIT 1 OFFSET 2), 0)"""
        found = defaultdict(list)
        for start in range(0, len(digests) * bool(len(self)), _DIGESTS_AT_ONCE):
            for digest, article in self._db.rows(
                query, digests[start:][:_DIGESTS_AT_ONCE].tolist()
            ):
                found[digest].append(article)
        return dict(found)

    def edition(self, article: int) -> Edition | None:
        row = self._db.rows(f"{_PROSE} WHERE article = ?", article).fetchone()
        return row and Edition(*row[:-1])


def remember_digests(db: Connection, digests: np.ndarray, articles: np.ndarray) -> None:
    """Record each row of digests for its article."""
    flat, owners = digests.ravel(), articles.repeat(digests.shape[1])
    order = np.flatnonzero(flat != 0)
    order = order[flat[order].argsort()]
    for start in range(0, len(order), _DIGESTS_AT_ONCE):
        some = order[start : start + _DIGESTS_AT_ONCE]
        pairs = zip(flat[some].tolist(), owners[some].tolist(), strict=True)
        db.executemany("INSERT OR IGNORE INTO digests VALUES (?, ?)", pairs)


def text_rows(db: Connection, file: ArticleFile, batch: np.ndarray) -> list[tuple]:
    """Some rows of a file, as `as_text_rows` gives them."""
    rows = list(file.rows(batch))
    return as_text_rows(db, file.prose(rows), rows, (file.columns, file.roles))


def as_text_rows(
    db: Connection,
    prose: tuple[list[str], list[str]],
    rows: Sequence[Mapping[str, Any]],
    layout: tuple[list[str], Mapping[str, str]],
) -> list[tuple]:
    """Each row's title, text, layout and cells. `layout` has the columns and those with roles."""
    described, text_column = json.dumps(layout), layout[1].get("text")
    db.rows("INSERT OR IGNORE INTO layouts VALUES (NULL, ?)", described)
    number = db.value("SELECT layout FROM layouts WHERE columns = ?", described)

    def cells(row: Mapping[str, Any], text: str) -> bytes:
        """Most of a row is its text, which is kept once."""
        own = {text_column: None} if text_column else {}
        own |= {name: plain(cell) for name, cell in row.items()}
        if text_column and own[text_column] == text:
            del own[text_column]
        return json.dumps(own, ensure_ascii=False).encode(errors="backslashreplace")

    parts = zip(*prose, rows, strict=True)
    return [(title, text, number, cells(row, text)) for title, text, row in parts]


def documents(db: Connection, articles: list[int]) -> Iterator[tuple[int, str]]:
    """The numbers of these articles, with the words that the search index has or gets."""
    for title, text, *_, article in db.rows(f"{_PROSE} WHERE article IN (?)", articles):
        yield article, title if text in (None, title) else f"{title}\n\n{text}"


def start_index(db: Connection) -> None:
    """Have a search index from now on. A temporary archive can do without until it is searched."""
    if not _is_indexed(db):
        db.rows("UPDATE tallies SET is_indexed = 1")
        make_findable(db, db.column("SELECT article FROM articles ORDER BY 1"))


def _is_indexed(db: Connection) -> bool:
    return bool(db.value("SELECT is_indexed FROM tallies"))


def make_findable(db: Connection, articles: list[int]) -> None:
    """Put stored articles in the search index."""
    if _is_indexed(db):
        index_articles(db, documents(db, articles))


def make_unfindable(db: Connection, articles: list[int]) -> None:
    """Take articles out of the search index, before their texts change."""
    if _is_indexed(db):
        unindex_articles(db, documents(db, articles))


def erase_articles(db: Connection, store: DetectorStore, articles: list[int]) -> None:
    """Leave nothing of these articles but their part in the counts of single words."""
    make_unfindable(db, articles)
    # Until its parts are merged, the index only marks an entry as deleted.
    db.rows("INSERT INTO search (search) VALUES ('optimize')")
    places = db.column("SELECT place FROM places WHERE article IN (?)", articles)
    store.erase(places)
    store.forget(erase_sightings(db, places))
    for table in ("articles", "texts", "versions", "digests"):
        db.rows(f"DELETE FROM {table} WHERE article IN (?)", articles)
