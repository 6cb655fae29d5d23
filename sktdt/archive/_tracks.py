"""The stories that an archive follows. Each goes through the articles alone, at its own pace."""

import json
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..io import as_id
from ..persistence import Connection, DetectorStore, from_bytes, reporting_damage, to_bytes
from ..text import WordList
from ..tracking import Sightings, Trail
from ._corrections import in_force
from ._schema import n_places
from ._sightings import read_sightings

_PLACES_AT_ONCE = 4096


class Track(NamedTuple):
    """`seeds` maps what the user called each seed to its article. `trail` has read `n_places`."""

    name: str
    seeds: dict[str, int]
    threshold: float | None
    n_places: int = 0
    trail: bytes | None = None


def stored_tracks(db: Connection) -> dict[str, Track]:
    """By name, oldest first."""
    rows = db.rows("SELECT * FROM tracks ORDER BY rowid")
    return {name: Track(name, json.loads(seeds), *rest) for name, seeds, *rest in rows}


def find_track(tracks: dict[str, Track], name: str) -> Track:
    """The track of this name."""
    if as_id(name) not in tracks:
        known = ", ".join(map(repr, tracks)) or "none"
        raise ValueError(f"There is no track {name!r}. The archive has: {known}.")
    return tracks[as_id(name)]


def save_track(db: Connection, track: Track) -> None:
    """Add or change a track. Without its trail it starts again when it is next read."""
    db.rows(
        """INSERT INTO tracks VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (name)
        DO UPDATE SET (seeds, threshold, n_places, trail) = (?2, ?3, ?4, ?5)""",
        *(track.name, json.dumps(track.seeds), *track[2:]),
    )


def rejected_from(db: Connection, name: str) -> set[int]:
    """The articles rejected from a track, and later ones that were most like those."""
    rejections = (c for c in in_force(db) if (c.action, c.target) == ("reject", name))
    waiting, rejected = [(c.subject, c.n_places) for c in rejections], set()
    while waiting:
        article, since = waiting.pop()
        if article not in rejected:
            rejected.add(article)
            query = "SELECT article, place FROM places WHERE nearest = ? AND place >= ?"
            waiting += db.rows(query, article, since)
    return rejected


def catch_up(
    db: Connection, tracks: list[Track], progress: Callable[[int], object] = lambda _: None
) -> list[Trail]:
    """Take the tracks through the articles that they have not seen, and save them."""
    store, end = DetectorStore(db), n_places(db)
    walks = [_Walk(db, store, track, progress) for track in tracks]
    # Each batch is read once for all the tracks that have yet to see it.
    for start in range(min(walk.next_place for walk in walks), end, _PLACES_AT_ONCE):
        batch = _Batch(db, store, start, start + _PLACES_AT_ONCE)
        for walk in walks:
            for seen in batch.without(walk.passed_over, walk.next_place):
                walk.trail.follow(seen, walk.track.threshold)
        progress(len(batch.articles))
    for walk in walks:
        if db.is_writing and (walk.track.trail is None or walk.track.n_places < end):
            trail = to_bytes({"trail": walk.trail.export()})
            save_track(db, walk.track._replace(n_places=end, trail=trail))
    return [walk.trail for walk in walks]


class _Batch:
    """The articles whose places now lie in a range."""

    def __init__(self, db: Connection, store: DetectorStore, start: int, end: int) -> None:
        query = """
            SELECT place, article FROM places JOIN articles USING (article, place)
            WHERE places.place >= ? AND places.place < ? ORDER BY 1"""
        self.articles: dict[int, int] = dict(db.rows(query, start, end))
        self._db, self._store = db, store
        self._read: dict[tuple[int, ...], Sightings] = {}

    def without(self, articles: set[int], first_place: int = 0) -> Iterator[Sightings]:
        """Yields the others, if there are any."""
        places = [p for p, n in self.articles.items() if p >= first_place and n not in articles]
        if places:
            if (key := tuple(places)) not in self._read:
                self._read = {key: read_sightings(self._db, self._store, places)}
            yield self._read[key]


class _Walk:
    """A track's trail, started if need be, and the place that it goes on from."""

    def __init__(
        self, db: Connection, store: DetectorStore, track: Track, progress: Callable[[int], object]
    ) -> None:
        self.track, seeds = track, set(track.seeds.values())
        rejected = rejected_from(db, track.name)
        self.passed_over = seeds | rejected
        if track.trail is not None:
            with reporting_damage(db.path):
                self.trail = Trail.restore(from_bytes(track.trail)["trail"])
            self.next_place = track.n_places
            return
        query = "SELECT place FROM articles WHERE article IN (?) ORDER BY 1"
        places = db.column(query, list(seeds - rejected))
        seen = read_sightings(db, store, places) if places else None
        if seen is None or not len(seen.counts):
            raise ValueError(f"{track.name!r} would have no seed with words to follow. Add one.")

        def earlier() -> Iterator[Sightings]:
            for end in range(places[0], 0, -_PLACES_AT_ONCE):
                batch = _Batch(db, store, end - _PLACES_AT_ONCE, end)
                yield from batch.without(rejected)
                progress(len(batch.articles))

        self.trail, self.next_place = Trail.start(seen, earlier(), track.threshold), places[0]


def timeline_of(db: Connection, store: DetectorStore, name: str, trail: Trail) -> pd.DataFrame:
    """As a tracker's `timeline()`, with the archive's numbers for `article`."""
    # An article that was judged twice, as a flash and in full, is shown once, as it now is.
    query = """
        SELECT max(places.place), article, articles.place, date
        FROM places JOIN articles USING (article)
        WHERE places.place IN (?) GROUP BY article ORDER BY 3"""
    places, articles, present, dates = zip(*db.rows(query, trail.places), strict=True)
    saved: dict[str, Any] = store.summaries(list(present))
    saved["headlines"] = WordList.restore(saved["headlines"]).tolist()
    saved["dates"] = None if dates[0] is None else np.array(dates, "datetime64[us]")
    table = trail.timeline(name, list(places), saved)
    return table.assign(article=table["article"].map(dict(zip(places, articles, strict=True))))
