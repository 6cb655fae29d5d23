"""Checking a correction, recording it, and bringing the archive into line with it."""

from collections.abc import Iterable

from ..io import as_id
from ..persistence import Connection, DetectorStore
from ._corrections import Correction, in_force, record, replay, unused_story_id
from ._names import find_article, find_story, shown_id
from ._stories import describe
from ._texts import erase_articles
from ._tracks import Track, catch_up, find_track, save_track, stored_tracks, timeline_of


def merge(db: Connection, names: Iterable[object]) -> int:
    """Into the oldest of them, whose id is returned."""
    kept, *others = sorted({find_story(db, name) for name in names})
    if not others:
        raise ValueError(f"Those are one story already: {kept}.")
    for other in others:
        record(db, "merge", other, kept)
    _settle(db)
    return kept


def move(db: Connection, name: object, destination: object | None) -> int:
    """To a story of its own if `destination` is None. Returns the story."""
    article = find_article(db, name)
    query = "SELECT story, size FROM articles JOIN stories USING (story) WHERE article = ?"
    source, size = db.rows(query, article).fetchone()
    target = unused_story_id(db) if destination is None else find_story(db, destination)
    if target == source or (destination is None and size == 1):
        where = "alone in" if destination is None else "in"
        raise ValueError(f"{shown_id(db, article)} is {where} story {source} already.")
    if size == 1:
        # Its story's id must go on leading to it.
        record(db, "merge", source, target)
    else:
        record(db, "detach" if destination is None else "move", article, target)
    _settle(db)
    return target


def give_name(db: Connection, name: object, text: str) -> int:
    """An empty `text` takes the name off. Returns the story."""
    story, text = find_story(db, name), as_id(text)
    if text.isdigit():
        raise ValueError(f"The name {text!r} would be taken for a story's id.")
    query = "SELECT story FROM names JOIN stories USING (story) WHERE name = ? AND story != ?"
    if (holder := db.value(query, text, story)) is not None:
        raise ValueError(f"Story {holder} is called {text!r} already. Merge them, or rename it.")
    record(db, "name", story, text)
    _settle(db)
    return story


def reject(db: Connection, name: object, track_name: str | None) -> list[str]:
    """From one track, or from all that have it. Returns their names."""
    article, tracks = find_article(db, name), stored_tracks(db)
    chosen = tracks.values() if track_name is None else [find_track(tracks, track_name)]
    if not (holders := [track for track in chosen if article in _members(db, track)]):
        where = "any timeline" if track_name is None else f"the timeline of {track_name!r}"
        raise ValueError(f"{shown_id(db, article)} is not in {where}.")
    for track in holders:
        record(db, "reject", article, track.name)
        _restart(db, track)
    return [track.name for track in holders]


def undo(db: Connection, number: int | None) -> Correction:
    """By default the latest."""
    chosen = [c for c in in_force(db) if number in (None, c.number)][-1:]
    if not chosen:
        raise ValueError(f"There is no correction {'' if number is None else f'{number} '}to undo.")
    (correction,) = chosen
    db.rows("UPDATE corrections SET is_undone = 1 WHERE correction = ?", correction.number)
    if correction.action == "reject":
        _restart(db, stored_tracks(db)[correction.target])
    _settle(db, chosen)
    return correction


def untrack(db: Connection, name: str) -> None:
    """Drop a track, and the rejections from it."""
    name = find_track(stored_tracks(db), name).name
    db.rows("DELETE FROM tracks WHERE name = ?", name)
    db.rows("UPDATE corrections SET is_undone = 1 WHERE action = 'reject' AND target = ?", name)


def delete(db: Connection, articles: list[int]) -> None:
    """A track that had one of them is found again, from its clear articles if it lost a seed."""
    store, doomed = DetectorStore(db), set(articles)
    stories = db.column("SELECT DISTINCT story FROM articles WHERE article IN (?)", articles)
    for track in stored_tracks(db).values():
        members = timeline_of(db, store, track.name, catch_up(db, [track])[0])
        left = members[members["clear"] & ~members["article"].isin(doomed)]
        if left.empty:
            untrack(db, track.name)
        elif len(doomed.intersection(members["article"])):
            lost_a_seed = not doomed.isdisjoint(track.seeds.values())
            heirs = left["article"].tolist() if lost_a_seed else []
            seeds = track.seeds | {f"article:{n + 1}": n for n in heirs}
            save_track(db, Track(track.name, seeds, track.threshold))
    erase_articles(db, store, articles)
    describe(db, store, stories)


def _members(db: Connection, track: Track) -> set[int]:
    places = catch_up(db, [track])[0].places
    return set(db.column("SELECT article FROM places WHERE place IN (?)", places))


def _restart(db: Connection, track: Track) -> None:
    catch_up(db, [Track(track.name, track.seeds, track.threshold)])


def _settle(db: Connection, undone: list[Correction] | None = None) -> None:
    if changed := replay(db, undone):
        describe(db, DetectorStore(db), changed)
