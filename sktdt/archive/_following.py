"""Starting and changing tracks, and their timelines as tables."""

from collections.abc import Callable, Iterable, Mapping

import pandas as pd

from .._charts import DOUBTFUL_BELOW
from ..io import as_id, keep_apart
from ..persistence import Connection, DetectorStore
from ..tracking import DEFAULT_PROBABILITY
from ._names import find_article, find_story
from ._selection import Selection, article_rows, original_rows, select_stories
from ._tracks import Track, catch_up, find_track, save_track, stored_tracks, timeline_of

DEFAULT_NAME = "story"


def follow(
    db: Connection,
    name: str | None,
    seeds: Iterable[object] | Mapping[str, object],
    query: str | None,
    story: object | None,
    threshold: float | None,
) -> str:
    """The work of `Archive.follow`."""
    tracks = stored_tracks(db)
    story = None if story is None else find_story(db, story)
    if name is None and story is not None:
        running = [track.name for track in tracks.values() if f"story:{story}" in track.seeds]
        given_name = db.value("SELECT name FROM names WHERE story = ?", story)
        name = next(iter(running), given_name or f"story {story}")
    name = as_id(name) or " ".join(as_id(query).split()) or DEFAULT_NAME
    old = tracks.get(name, Track(name, {}, None))
    # A command that is run every morning repeats its seeds, whose ids may mean other rows by then.
    given = seeds.items() if isinstance(seeds, Mapping) else ((seed, seed) for seed in seeds)
    new = {as_id(id_): find_article(db, to) for id_, to in given if as_id(id_) not in old.seeds}
    if query is not None and f"query:{query}" not in old.seeds:
        new |= _labelled(f"query:{query}", _best_matches(db, query))
    kept = old.seeds
    if story is not None:
        # Naming the story again takes it as it now is, with any corrections.
        kept = {id_: n for id_, n in kept.items() if not f"{id_}:".startswith(f"story:{story}:")}
        kept |= _labelled(f"story:{story}", _surest(db, story))
    if not new and story is None:
        find_track(tracks, name)
    if new:
        # A new seed is the user's last word on an article.
        statement = "UPDATE corrections SET is_undone = 1 WHERE action = 'reject' AND target = ?"
        db.rows(f"{statement} AND subject IN (?)", name, list(new.values()))
    threshold = old.threshold if threshold is None else float(threshold)
    if kept | new != old.seeds or _or_default(threshold) != _or_default(old.threshold):
        save_track(db, Track(name, kept | new, threshold))
    return name


def thresholds(db: Connection) -> dict[str, float]:
    """Each track's."""
    return {name: _or_default(track.threshold) for name, track in stored_tracks(db).items()}


def timelines(
    db: Connection, names: Iterable[str] | None, progress: Callable[[int], object]
) -> pd.DataFrame:
    """The work of `Archive.timeline`."""
    known = stored_tracks(db)
    tracks = list(known.values() if names is None else (find_track(known, n) for n in names))
    if not tracks:
        raise ValueError("No seed: name an article with --seed ID, or give --query WORDS.")
    store, pairs = DetectorStore(db), zip(tracks, catch_up(db, tracks, progress), strict=True)
    table = pd.concat([timeline_of(db, store, track.name, trail) for track, trail in pairs])
    rows = list(article_rows(db, table["article"].tolist()))
    columns = {"id": [row["id"] or f"article:{row['article']}" for row in rows]}
    columns |= {name: [row[name] for row in rows] for name in ("title", "text")}
    table = table.assign(article=table["article"] + 1).reset_index(drop=True)
    return table.join(pd.DataFrame(columns, dtype=object))


def with_original_rows(db: Connection, timeline: pd.DataFrame) -> pd.DataFrame:
    """The work of `Archive.timeline_table`."""
    found = timeline.rename(columns={"story": "story_id"}).reset_index(drop=True)
    rows = pd.DataFrame(original_rows(db, (found.pop("article") - 1).tolist()), dtype=object)
    ids = found.pop("id")
    if "id" not in rows:
        rows.insert(0, "id", ids)
    rows["id"] = rows["id"].where(rows["id"].notna(), ids)
    del found["title"], found["text"]
    if "date" in rows or found["date"].isna().all():
        del found["date"]
    rows = rows.rename(columns=keep_apart(list(rows.columns), found.columns))
    return pd.concat([rows, found], axis="columns")


def _or_default(threshold: float | None) -> float:
    return DEFAULT_PROBABILITY if threshold is None else threshold


def _labelled(label: str, articles: list[int]) -> dict[str, int]:
    return {f"{label}:{n}" if n else label: article for n, article in enumerate(articles)}


def _best_matches(db: Connection, query: str) -> list[int]:
    """The articles that have the words, in the story that is most about them."""
    for story, hits in select_stories(db, Selection(search=query)).items():
        return sorted(set(hits).intersection(_surest(db, story))) or hits
    raise ValueError(f"No article has the words {query!r}.")


def _surest(db: Connection, story: object) -> list[int]:
    query = (
        "SELECT article FROM articles WHERE story = ? AND (is_first OR ifnull(probability, 1) >= ?)"
    )
    return sorted(db.column(query, story, DOUBTFUL_BELOW))
