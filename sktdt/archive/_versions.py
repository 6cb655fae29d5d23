"""Every wording that a revised article has had, so that a row wrongly taken for a revision is kept.

Only an article with several wordings is in the table. Its first version has no digests: they are
whichever of the article's do not belong to a later one.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..io import ArticleFile
from ..persistence import Connection, Matches, wording_digests
from ._names import shown_id
from ._schema import SHOWN_ID, as_date
from ._texts import StoredArticles, remember_digests, text_rows

VERSION_COLUMNS = ("id", "article", "story_id", "version", "is_current", "date", "title", "text")
_IS_CURRENT = """EXISTS (SELECT 1 FROM texts
    WHERE (article, title, text) = (versions.article, versions.title, versions.text))"""


def keep_versions(db: Connection, file: ArticleFile, found: Matches, articles: np.ndarray) -> None:
    """Record a file's revisions, and what they revise. Call this before the texts are replaced."""
    if not found.versions:
        return
    rows, order = np.array(list(found.versions), int), file.order(wild_last=True)
    revised = np.unique(articles[rows]).tolist()
    db.rows(
        """INSERT INTO versions SELECT NULL, article, id, key, date, coalesce(title, headline),
            text, layout, cells, NULL, 1
        FROM articles JOIN readings USING (place) LEFT JOIN texts USING (article)
        WHERE article IN (?) AND article NOT IN (SELECT article FROM versions)""",
        revised,
    )
    firsts = order[np.isin(articles[order], revised) & (articles[order] >= len(StoredArticles(db)))]
    firsts = firsts[np.unique(articles[firsts], return_index=True)[1]]
    for batch in file.batches(np.append(firsts, rows)):
        parts = batch.tolist(), file.given_ids(batch), text_rows(db, file, batch)
        for row, id_, text in zip(*parts, strict=True):
            date = None if file.dates is None else int(file.dates[row].astype(np.int64))
            digests = found.digests[row].astype("<i8").tobytes() if row in found.versions else None
            db.rows(
                """INSERT INTO versions SELECT NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10
                WHERE NOT EXISTS (
                    SELECT 1 FROM versions WHERE (article, title, text) = (?1, ?5, ?6))""",
                *(int(articles[row]), id_, int(found.digests[row, 0]), date, *text, digests),
                found.versions.get(row, True),
            )
    _drop_lone_versions(db, revised)


def version_rows(db: Connection, articles: list[int] | None) -> Iterator[dict[str, Any]]:
    """The `VERSION_COLUMNS` of these articles, or of all, each one's in the order they came."""
    query = f"""
        SELECT (SELECT {SHOWN_ID} FROM articles WHERE article = versions.article), article + 1,
            story, row_number() OVER (PARTITION BY article ORDER BY version), {_IS_CURRENT},
            versions.date, title, coalesce(text, '')
        FROM versions JOIN articles USING (article) WHERE ? OR article IN (?)
        ORDER BY article, version"""
    for values in db.rows(query, articles is None, articles or []):
        row = dict(zip(VERSION_COLUMNS, values, strict=True))
        yield row | {"is_current": bool(row["is_current"]), "date": as_date(row["date"])}


def part_version(db: Connection, article: int, number: int | None) -> int:
    """Make a new article, not yet judged, of a version: by default the last. Returns it."""
    query = f"SELECT version, digests, {_IS_CURRENT} FROM versions WHERE article = ? ORDER BY 1"
    versions = db.rows(query, article).fetchall()
    if not versions:
        raise ValueError(f"{shown_id(db, article)} has had only one version.")
    if number is not None and not 2 <= number <= len(versions):
        raise ValueError(
            f"Cannot split off version {number} of {shown_id(db, article)}. Its versions are 1 to "
            f"{len(versions)}, and the first is the article itself."
        )
    (version, packed, is_current), new = versions[(number or 0) - 1], len(StoredArticles(db))
    db.rows(
        """INSERT INTO articles (article, id, key, date, is_moved)
        SELECT ?, id, key, date, 0 FROM versions WHERE version = ?""",
        *(new, version),
    )
    _make_current(db, new, version)
    digests = np.frombuffer(packed, "<i8")
    query = "DELETE FROM digests WHERE article = ? AND digest IN (?)"
    db.rows(query, article, wording_digests(digests))
    remember_digests(db, digests[None], np.array([new]))
    db.rows("DELETE FROM versions WHERE version = ?", version)
    if is_current:
        query = """
            SELECT version FROM versions WHERE article = ?
            ORDER BY text NOT NULL DESC, replaces DESC, version DESC"""
        _make_current(db, article, db.value(query, article))
    _drop_lone_versions(db, [article])
    return new


def _make_current(db: Connection, article: int, version: int) -> None:
    source = "FROM versions WHERE version = ?2"
    db.rows("DELETE FROM texts WHERE article = ?", article)
    # An article from an earlier release had only its headline.
    query = f"INSERT INTO texts SELECT ?1, title, text, layout, cells {source} AND text NOT NULL"
    db.rows(query, article, version)
    query = f"UPDATE readings SET headline = (SELECT title {source}) WHERE place = "
    db.rows(f"{query}(SELECT place FROM articles WHERE article = ?1)", article, version)
    query = f"UPDATE articles SET date = coalesce((SELECT date {source}), date) WHERE article = ?1"
    db.rows(query, article, version)


def _drop_lone_versions(db: Connection, articles: list[int]) -> None:
    query = "SELECT article FROM versions WHERE article IN (?) GROUP BY 1 HAVING count(*) = 1"
    db.rows("DELETE FROM versions WHERE article IN (?)", db.column(query, articles))
