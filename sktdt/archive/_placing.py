"""From the detector's decisions to the archive's stories."""

import numpy as np

from ..persistence import Connection, DetectorStore
from ._corrections import detached_at
from ._schema import n_places


def story_ids(db: Connection, clusters: np.ndarray) -> np.ndarray:
    """The ids of the detector's stories, which pass over those that detached articles took."""
    return clusters + np.searchsorted(detached_at(db), clusters, side="right")


def place_articles(db: Connection, store: DetectorStore, articles: list[int]) -> None:
    """Give stories to the articles that the detector has just judged, in this order."""
    first, n_clusters = n_places(db), db.value("SELECT n_clusters FROM tallies")
    outcomes = store.outcomes(list(range(first, first + len(articles))))
    labels, nearest = outcomes["label"], outcomes["nearest"].tolist()
    most = np.maximum.accumulate(np.append(n_clusters - 1, labels))
    query = "SELECT place, article, detected FROM places WHERE place IN (?)"
    earlier = {place: rest for place, *rest in db.rows(query, [p for p in nearest if p < first])}
    query = "SELECT articles.article, detected FROM articles JOIN places USING (place) "
    query += "JOIN stories USING (story) WHERE articles.article IN (?) AND size = 1"
    alone = dict(db.rows(query, articles))

    rows: list[tuple] = []
    decisions = story_ids(db, labels), labels > most[:-1], outcomes["probability"]
    for row, (story, opened, chance) in enumerate(
        zip(*(d.tolist() for d in decisions), strict=True)
    ):
        article, follows, near = articles[row], None, nearest[row]
        if near >= 0:
            follows, its_story = earlier[near] if near < first else rows[near - first][1:3]
            story = story if opened else its_story
        if follows == article and article in alone and not opened:
            # It is most like its own flash, so the runner-up decides.
            chance, follows = float(outcomes["chances"][row, 1]), None
            story = int(story_ids(db, outcomes["candidates"][row, 1]))
            opened = outcomes["candidates"][row, 1].item() < 0 or chance < store.threshold
            chance = 1 - chance if opened else chance
        story = alone.get(article, story) if opened else story
        rows.append((first + row, article, story, follows, opened, chance))
    db.put("places", rows)
    moves = ((place, story, article) for place, article, story, *_ in rows)
    db.executemany("UPDATE articles SET place = ?, story = ? WHERE article = ?", moves)
    db.rows("UPDATE tallies SET n_clusters = ?", int(most[-1]) + 1)
