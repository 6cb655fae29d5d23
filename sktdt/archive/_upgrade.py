"""A new archive: from a detector, or from the state file of an earlier release."""

import os
from typing import Any

import numpy as np

from ..detection import StoryDetector
from ..io import ArticleFile, find_column
from ..persistence import (
    Connection,
    DetectorStore,
    id_digests,
    load_state,
    reporting_damage,
    row_digests,
    to_bytes,
)
from ..phases import TaggerPart
from ..text import Articles, WordList, as_tokens, to_dates
from ..tracking import StoryTracker, Trail
from ._placing import place_articles
from ._schema import create_tables
from ._sightings import record_sightings
from ._stories import describe
from ._texts import as_text_rows, remember_digests
from ._tracks import Track, save_track

_READ_AT_ONCE = 10_000


def start_archive(db: Connection, detector: StoryDetector) -> None:
    """The articles that a fitted detector has seen are there by their headlines."""
    store = _start(db, detector, np.empty((0, 1), np.int64), np.empty(0, np.int64))
    _count_words(db, detector)
    _finish(db, store)


def upgrade_file(db: Connection, path: str | os.PathLike[str]) -> None:
    """Fill a new archive with all that a saved file holds."""
    estimator, record = load_state(path)
    if isinstance(estimator, StoryTracker):
        _check_can_continue(path, estimator)
    elif not isinstance(estimator, StoryDetector):
        raise ValueError(f"{path} holds a {type(estimator).__name__}, not a stream of articles.")
    with reporting_damage(path):
        if isinstance(estimator, StoryTracker):
            store = _from_tracker(db, estimator, record)
        else:
            # The detector may have been fitted before the record began.
            unrecorded = (
                len(getattr(estimator, "labels_", ())) - record["owners"].max(initial=-1) - 1
            )
            if unrecorded < 0:
                raise ValueError("it records more articles than its detector has")
            store = _start(db, estimator, record["digests"], record["owners"] + unrecorded)
            _count_words(db, estimator)
        db.rows("UPDATE tallies SET former_threshold = ?", record.get("former_threshold"))
        _finish(db, store)


def _start(
    db: Connection, detector: StoryDetector, digests: np.ndarray, owners: np.ndarray
) -> DetectorStore:
    """Articles are numbered as the detector was given them."""
    store = DetectorStore.create(db, detector)
    create_tables(db)
    outcomes, keys = store.outcomes(None), np.zeros(len(store), np.int64)
    keys[owners[digests[:, 0] != 0]] = digests[digests[:, 0] != 0, 0]
    articles, days = outcomes["position"], outcomes["day"]
    dates = [None] * len(days) if np.isnan(days).any() else to_dates(days).view(np.int64).tolist()
    rows = zip(articles.tolist(), keys[articles].tolist(), dates, strict=True)
    db.executemany("INSERT INTO articles (article, key, date, is_moved) VALUES (?, ?, ?, 0)", rows)
    remember_digests(db, digests, owners)
    place_articles(db, store, articles.tolist())
    return store


def _finish(db: Connection, store: DetectorStore) -> None:
    """Tracks go by what is left of each article."""
    query = """
        SELECT headline, coalesce(text, '') FROM readings JOIN places USING (place)
        LEFT JOIN texts USING (article) WHERE place IN (?) ORDER BY place"""
    reader = store.reader()
    for start in range(0, len(store), _READ_AT_ONCE):
        places = list(range(start, min(start + _READ_AT_ONCE, len(store))))
        titles, texts = map(list, zip(*db.rows(query, places), strict=True))
        record_sightings(
            db, places, as_tokens(reader.read(Articles(texts, titles)).tokens or []), False
        )
    describe(db, store, db.column("SELECT DISTINCT story FROM articles"))


def _count_words(db: Connection, detector: StoryDetector) -> None:
    if len(getattr(detector, "labels_", ())):
        saved = detector.vectorizer_.export_state()
        words = WordList.restore(saved["words"]).tolist()
        _set_vocabulary(db, as_tokens([words]).hashes, saved["frequencies"])


def _set_vocabulary(db: Connection, hashes: np.ndarray, counts: np.ndarray) -> None:
    db.put("vocabulary", sorted(zip(hashes.tolist(), counts.tolist(), strict=True)))
    db.rows("UPDATE tallies SET n_words = ?", int(counts.sum()))


def _check_can_continue(path: object, tracker: StoryTracker) -> None:
    params, usual = tracker.get_params(), StoryTracker().get_params()
    for name in ("detection", "block_size", "alpha", "beta", "tracker__gate"):
        if params[name] != usual[name]:
            raise ValueError(
                f"{path} holds a StoryTracker with {name}={params[name]!r}, which an archive "
                "cannot follow. Continue it in Python, after sktdt.persistence.load."
            )


def _from_tracker(db: Connection, tracker: StoryTracker, record: dict[str, Any]) -> DetectorStore:
    if not hasattr(tracker, "classes_"):
        return _start(db, tracker.detector or StoryDetector(), record["digests"], record["owners"])
    saved = tracker.export_state()
    detector = _with_stages(saved["detector"], saved["tagger"])
    places = _places_of(tracker)
    store = _start(db, detector, record["digests"], places[_owners(tracker, record)])
    _set_vocabulary(db, saved["background"]["hashes"], saved["background"]["counts"])
    ids = {}
    for number, member in record.get("members", {}).items():
        article, row = int(places[number]), member["row"]
        title = _title(row) or db.value("SELECT headline FROM readings WHERE place = ?", article)
        title = "" if member["text"].startswith(title.removesuffix("…")) else title
        (text,) = as_text_rows(db, ([title], [member["text"]]), [row], (list(row), _roles(row)))
        db.put("texts", [(article, *text)])
        # An article with no id went by its row in its own file.
        key = id_digests(member["id"])[0]
        query = "UPDATE articles SET id = ?, key = ? WHERE article = ? AND key != 0"
        if db.rows(query, member["id"], key, article).rowcount:
            remember_digests(db, np.array([[key]]), np.array([article]))
        ids[article] = member["id"]
    for name, story in zip(saved["names"] or ["story"], saved["stories"], strict=True):
        members = story["members"]
        story["progress"]["last_number"] += len(store) - saved["n_read"]
        members["article"] = places[members["article"]].tolist()
        pairs = zip(members["article"], members["found_by"], strict=True)
        seeds = {ids.get(n, f"article:{n + 1}"): n for n, by in pairs if by == "seed"}
        trail = to_bytes({"trail": Trail.restore(story).export()})
        save_track(db, Track(str(name), seeds, tracker.threshold, len(store), trail))
    return store


def _with_stages(detector: StoryDetector, tagger: Any) -> StoryDetector:
    """A tracker's detector names no stages, so they are read from its headlines."""
    state = detector.export_state()
    headlines = WordList.restore(state["headlines"]).tolist()
    evidence = TaggerPart(tagger).evidence(Articles([""] * len(headlines), headlines))
    detector.import_state(state | {"tagger": tagger, "evidence": evidence.view(np.uint16)})
    return detector.set_params(tagger=tagger)


def _places_of(tracker: StoryTracker) -> np.ndarray:
    """Each article's place in the tracker's detector, which got each batch in date order."""
    places = np.arange(tracker.n_articles_)
    if tracker.dates_ is not None:
        days = tracker.export_state()["detector"].export_state()["days"]
        places[tracker.dates_.argsort(kind="stable")] = days.argsort(kind="stable")
    return places


def _owners(tracker: StoryTracker, record: dict[str, Any]) -> np.ndarray:
    """The tracker's number for each recorded article. It got the later seeds out of their turn."""
    digests, numbers = record["digests"], np.arange(tracker.n_articles_)
    numbers = numbers[len(numbers) - len(digests) :]
    timeline, seeds = tracker.timeline(), {}
    for number in timeline["article"][timeline["found_by"] == "seed"].tolist():
        if (member := record.get("members", {}).get(number)) is not None:
            article = {"title": _title(member["row"]), "text": member["text"]}
            article |= {} if tracker.dates_ is None else {"date": tracker.dates_[number].item()}
            with ArticleFile([article | {"id": member["id"]}]) as file:
                key, written, _, content, *_ = row_digests(file)[0].tolist()
            by_id = np.isin(digests[:, 0], [key or -1, written or -1])
            rows = np.flatnonzero(by_id if by_id.any() else digests[:, 3] == content)
            seeds.update(dict.fromkeys(rows[:1].tolist(), number))
    owners = np.empty_like(numbers)
    owners[list(seeds)] = list(seeds.values())
    owners[np.delete(np.arange(len(owners)), list(seeds))] = np.setdiff1d(
        numbers, [*seeds.values()]
    )
    return owners


def _roles(row: dict[str, Any]) -> dict[str, str]:
    found = {role: find_column(list(row), role) for role in ("text", "title", "date", "id")}
    return {role: str(column) for role, column in found.items() if column is not None}


def _title(row: dict[str, Any]) -> str:
    return str(row.get(_roles(row).get("title", "")) or "")
