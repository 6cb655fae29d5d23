"""Keeping the table of stories, and each article's stage, in step with the articles."""

import json
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from ..detection import describe_stories
from ..persistence import Connection, DetectorStore
from ._placing import story_ids

_STORIES_AT_ONCE = 10_000
# A story that an article might have joined with this probability is related to its own.
_NEAR_MISS = 0.1


def describe(db: Connection, store: DetectorStore, stories: Iterable[int]) -> None:
    """Work out again all that is shown of these stories. An empty one is taken off the table."""
    ordered = sorted(stories)
    for start in range(0, len(ordered), _STORIES_AT_ONCE):
        _describe(db, store, ordered[start : start + _STORIES_AT_ONCE])


def _describe(db: Connection, store: DetectorStore, stories: list[int]) -> None:
    query = """
        SELECT place, story, articles.article, is_moved, opened, places.probability
        FROM articles JOIN places USING (place) WHERE story IN (?) ORDER BY place"""
    members = db.rows(query, stories).fetchall()
    db.rows("DELETE FROM stories WHERE story IN (?)", stories)
    if not members:
        return
    places, labels = [row[0] for row in members], np.array([row[1] for row in members])
    table, stages, on_arrival = describe_stories(store.summaries(places), labels)
    db.executemany(
        """UPDATE articles SET (is_first, probability, stage, stage_on_arrival) = (?1, ?2, ?3, ?4)
        WHERE article = ?5
        AND (is_first, probability, stage, stage_on_arrival) IS NOT (?1, ?2, ?3, ?4)""",
        _verdicts(members, stages, on_arrival),
    )
    query = "SELECT story, count(*), min(date), max(date) FROM articles WHERE story IN (?)"
    spans = db.rows(f"{query} GROUP BY 1 ORDER BY 1", stories).fetchall()
    keywords = (json.dumps(words) for words in table["keywords"])
    columns = (table[name].tolist() for name in ("kind", "stage", "next_stage"))
    rows = zip(spans, table["headline"].tolist(), keywords, *columns, strict=True)
    db.put("stories", ((*span, *rest) for span, *rest in rows))


def _verdicts(members: list[tuple], stages: np.ndarray, on_arrival: np.ndarray) -> Iterator[tuple]:
    begun = set()
    for member, *both in zip(members, stages.tolist(), on_arrival.tolist(), strict=True):
        _, story, article, is_moved, opened, probability = member
        is_first = story not in begun
        begun.add(story)
        # The detector's probability is of its own decision, and the user's is certain.
        if is_moved or is_first != opened:
            probability = 1.0 if is_moved or opened else None
        yield is_first, probability, *both, article


def related_stories(db: Connection, articles: list[int]) -> pd.DataFrame:
    """As a detector's `related()`, from the near misses of these articles."""
    query = "SELECT place, story FROM articles WHERE article IN (?) ORDER BY 1"
    own = dict(db.rows(query, articles))
    outcomes, aliases = (
        DetectorStore(db).outcomes(list(own)),
        dict(db.rows("SELECT * FROM aliases")),
    )
    rows, ranks = np.nonzero(outcomes["chances"] >= _NEAR_MISS)
    others = story_ids(db, outcomes["candidates"][rows, ranks]).tolist()
    misses = pd.DataFrame(
        {
            "story_id": np.array(list(own.values()), np.int64)[rows],
            "related_id": np.array([aliases.get(other, other) for other in others], np.int64),
            "probability": outcomes["chances"][rows, ranks].astype(float),
        }
    )
    misses = misses[misses["story_id"] != misses["related_id"]]
    return misses.groupby(["story_id", "related_id"], as_index=False).max()
