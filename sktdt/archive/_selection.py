"""Choosing an archive's stories, and reading them out. It loads no heavy library."""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any

from ..io import keep_apart
from ..persistence import Connection
from ._corrections import corrected_stories
from ._names import find_story
from ._schema import SHOWN_ID, as_date, as_ticks, has_dates

Row = dict[str, Any]
STORY_COLUMNS = (
    *("story_id", "name", "size", "first_date", "last_date", "keywords", "headline"),
    *("kind", "stage", "next_stage"),
)
ARTICLE_COLUMNS = (
    *("id", "date", "title", "text", "story_id", "story_name", "new_story", "probability"),
    *("stage", "kind", "article"),
)


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Which stories to list. A story must meet every condition that is given.

    Parameters
    ----------
    search : str, optional
        Words, separated by spaces, that its articles or its name have. The parts of a compound may
        stand a little apart.
    since, until : str or date, optional
        It has an article in this period. `until` includes its whole day, month or year.
    kind, stage : str, optional
        Such as 事件, and its present stage, such as 逮捕.
    min_size : int, default=1
    stories : sequence of int or str, optional
        Ids or names. A merged story's old id leads to it.
    corrected : bool, default=False
        Only the stories that were corrected.
    """

    search: str | None = None
    since: str | date | None = None
    until: str | date | None = None
    kind: str | None = None
    stage: str | None = None
    min_size: int = 1
    stories: Sequence[int | str] | None = None
    corrected: bool = False


def select_stories(db: Connection, wanted: Selection) -> dict[int, list[int]]:
    """The latest first or, for a search, the best; each with the articles that have the words."""
    tests: list[tuple[str, Any]] = [("size >= ?", float(wanted.min_size))]
    for column in ("kind", "stage"):
        if (value := getattr(wanted, column)) is not None:
            tests.append((f"{column} = ?", _known_value(db, column, value)))
    if wanted.since is not None or wanted.until is not None:
        tests.append(("story IN (?)", _stories_between(db, wanted.since, wanted.until)))
    if wanted.stories is not None:
        tests.append(("story IN (?)", [find_story(db, story) for story in wanted.stories]))
    if wanted.corrected:
        tests.append(("story IN (?)", corrected_stories(db)))
    hits = {}
    if wanted.search is not None:
        from ._search import search_stories

        hits = search_stories(db, wanted.search)
        tests.append(("story IN (?)", list(hits)))
    conditions, values = zip(*tests, strict=True)
    query = f"SELECT story, size FROM stories WHERE {' AND '.join(conditions)}"
    sizes = dict(db.rows(f"{query} ORDER BY last_date DESC, story DESC", *values))
    if not hits:
        return {story: [] for story in sizes}
    # A story that is about the words has them in most of its articles.
    ranked = sorted(sizes, key=lambda story: -(hits[story].worth ** 2) / sizes[story])
    return {story: hits[story].articles for story in ranked}


def story_rows(db: Connection, stories: list[int]) -> Iterator[Row]:
    """The `STORY_COLUMNS` of these stories, in their order."""
    query = """
        SELECT story, name, size, first_date, last_date, keywords, headline, kind, stage, next_stage
        FROM json_each(?) CROSS JOIN stories ON story = value LEFT JOIN names USING (story)"""
    for story, name, size, first, last, words, *rest in db.rows(query, stories):
        values = story, name, size, as_date(first), as_date(last), json.loads(words), *rest
        yield dict(zip(STORY_COLUMNS, values, strict=True))


def articles_of(db: Connection, stories: list[int]) -> list[int]:
    """The articles of these stories, in the order in which they were added."""
    return sorted(db.column("SELECT article FROM articles WHERE story IN (?)", stories))


def columns(db: Connection) -> list[str]:
    """The keys of `article_rows`. An undated archive has no column of dates."""
    is_undated = has_dates(db) is False
    own = [column for column in ARTICLE_COLUMNS if column != "date" or not is_undated]
    return [*own, *_other_columns(db).values()]


def _other_columns(db: Connection) -> dict[str, str]:
    """From the names of the files' other columns to those that `article_rows` gives them."""
    others = {
        column: None
        for columns, roles in layouts(db).values()
        for column in columns
        if column not in roles.values()
    }
    return {column: column for column in others} | keep_apart(list(others), ARTICLE_COLUMNS)


def article_rows(db: Connection, articles: list[int]) -> Iterator[Row]:
    """The `ARTICLE_COLUMNS` of these articles, and the other cells of their rows."""
    query = f"""
        SELECT {SHOWN_ID}, date,
            coalesce(title, (SELECT headline FROM readings WHERE readings.place = articles.place)),
            coalesce(text, ''), story, name, is_first, round(probability, 3), articles.stage, kind,
            articles.article + 1, layout, cells
        FROM (SELECT value FROM json_each(?)) CROSS JOIN articles ON articles.article = value
        LEFT JOIN texts USING (article) JOIN stories USING (story) LEFT JOIN names USING (story)"""
    others, known = _other_columns(db), layouts(db)
    is_dated = has_dates(db)
    own = {
        layout: [(column, others[column]) for column in columns if column not in roles.values()]
        for layout, (columns, roles) in known.items()
    }
    for *values, layout, cells in db.rows(query, articles):
        row = dict(zip(ARTICLE_COLUMNS, values, strict=True))
        row["date"], row["new_story"] = as_date(row["date"]), bool(row["new_story"])
        if not is_dated:
            del row["date"]
        if own.get(layout):
            given = json.loads(cells)
            row.update((name, given.get(column)) for column, name in own[layout])
        yield row


def original_rows(db: Connection, articles: Iterable[int]) -> Iterator[Row]:
    """The rows as they were in their files. A role's column has the name that it first had."""
    known = layouts(db)
    names = dict(pair for _, roles in reversed(known.values()) for pair in roles.items())
    for article in articles:
        query = "SELECT text, layout, cells FROM texts WHERE article = ?"
        text, layout, cells = db.rows(query, article).fetchone() or ("", None, None)
        columns, roles = known.get(layout or 0, ([], {}))
        row = {roles.get("text"): text} | json.loads(cells or "{}")
        renamed = {column: names[role] for role, column in roles.items()}
        yield {renamed.get(column, column): row.get(column) for column in columns}


def layouts(db: Connection) -> dict[int, tuple[list[str], dict[str, str]]]:
    """The columns of each kind of file that was added, and those of them that have roles."""
    return {
        layout: json.loads(both) for layout, both in db.rows("SELECT * FROM layouts ORDER BY 1")
    }


def _known_value(db: Connection, column: str, value: str) -> str:
    """One word of a stage such as 起訴・提訴 is enough, and a slip is not taken for no news."""
    if db.value(f"SELECT 1 FROM stories WHERE {column} = ?", value):
        return value
    from ..persistence import DetectorStore
    from ..phases import TaggerPart

    part = TaggerPart(DetectorStore(db).tagger)
    names = list(map(str, getattr(part.tagger, f"{column}s_"))) if part.is_on else []
    for name in names:
        if value in (name, *name.split("・")):
            return name
    raise ValueError(f"There is no {column} {value!r}. They are: {', '.join(names) or 'none'}.")


def _stories_between(db: Connection, since: Any, until: Any) -> list[int]:
    first = -(2**62) if since is None else as_ticks(_period(since)[0])
    end = 2**62 if until is None else as_ticks(_period(until)[1])
    if first >= end:
        raise ValueError(f"The period is empty: {since} is after {until}.")
    if has_dates(db) is False:
        raise ValueError("The archive's articles have no dates.")
    query = """
        SELECT story FROM stories WHERE last_date >= ?1 AND first_date < ?2 AND EXISTS (
            SELECT 1 FROM articles WHERE story = stories.story AND date >= ?1 AND date < ?2)"""
    return db.column(query, first, end)


def _period(given: str | date) -> tuple[datetime, datetime]:
    """The start and end of a year, month, day or moment."""
    from ..io import parse_dates

    text = unicodedata.normalize("NFKC", str(given)).strip()
    loose = re.fullmatch(r"(\d{4}|\D+(?:\d+|元))(?:[-/.年](\d\d?)月?|年)?", text)
    try:
        if loose is not None:
            start = parse_dates([f"{loose[1]}年{loose[2] or 1}月1日"])[0].item()
            years, before = divmod(start.month if loose[2] else 12, 12)
            return start, datetime(start.year + years, before + 1, 1)
        start = parse_dates([given])[0].item()
    except ValueError:
        raise ValueError(f"Cannot read the date {given!r}. Write it as 2024-05-01.") from None
    return start, start + (timedelta(1) if start.time() == time() else timedelta.resolution)


def parse_day(given: str | date) -> int:
    """The start of a period, as the tables hold dates."""
    return as_ticks(_period(given)[0])
