"""The user's corrections, as a log that is replayed over the detector's unchanged decisions.

A later article goes wherever its nearest earlier one has gone, so it follows a correction, and
undoing one is replaying the others.
"""

from collections import deque
from typing import Any, NamedTuple

from ..persistence import Connection
from ._names import shown_id
from ._schema import n_places

_MOVES = ("move", "detach")


class Correction(NamedTuple):
    """`subject` is a story to merge or name, or else an article. It was made after `n_places`."""

    number: int
    action: str
    subject: int
    target: Any
    n_places: int


def record(db: Connection, action: str, subject: int, target: object) -> None:
    """Add a correction to the log."""
    query = "INSERT INTO corrections SELECT NULL, ?, ?, ?, ?, n_clusters, 0 FROM tallies"
    db.rows(query, action, subject, target, n_places(db))


def in_force(db: Connection) -> list[Correction]:
    """The corrections that were not undone, oldest first."""
    query = "SELECT correction, action, subject, target, n_places FROM corrections"
    return [Correction(*row) for row in db.rows(f"{query} WHERE NOT is_undone ORDER BY 1")]


def as_row(db: Connection, correction: Correction) -> dict[str, Any]:
    """A correction as users see it."""
    number, action, subject, target, _ = correction
    shown = subject if action in ("merge", "name") else shown_id(db, subject)
    return {"correction": number, "action": action, "subject": shown, "target": target}


def detached_at(db: Connection) -> list[int]:
    """The detector's number of stories at each detaching, which took the next story id for good."""
    return db.column("SELECT n_clusters FROM corrections WHERE action = 'detach' ORDER BY 1")


def unused_story_id(db: Connection) -> int:
    """The id for a detached article's story."""
    return int(db.value("SELECT n_clusters FROM tallies")) + len(detached_at(db))


def corrected_stories(db: Connection) -> list[int]:
    """The stories that a merge, move or detaching took from or gave to."""
    aliases = dict(db.rows("SELECT * FROM aliases"))
    return [aliases.get(story, story) for story in _involved(db, in_force(db))]


def replay(db: Connection, undone: list[Correction] | None = None) -> set[int]:
    """Bring articles, names and aliases into line with the log. Returns the stories changed."""
    log = in_force(db)
    query = """
        SELECT place, article, detected, CASE WHEN NOT opened THEN nearest END
        FROM places WHERE detected IN (?) ORDER BY place"""
    places = db.rows(query, _involved(db, log + (undone or []))).fetchall()
    state, waiting = _Replay(), deque(log)
    for place, *decision in places:
        while waiting and waiting[0].n_places <= place:
            state.correct(waiting.popleft())
        state.arrive(*decision)
    for correction in waiting:
        state.correct(correction)

    changed, query = set(), "SELECT article, story, is_moved FROM articles WHERE article IN (?)"
    for article, *stored in db.rows(query, list(state.stories)).fetchall():
        due = [state.leads_to(state.stories[article]), article in state.moved]
        if due != stored:
            db.rows("UPDATE articles SET story = ?, is_moved = ? WHERE article = ?", *due, article)
            changed |= {stored[0], due[0]}
    aliases = {former: state.leads_to(former) for former in state.aliases}
    for table, rows in (("aliases", aliases), ("names", state.names)):
        if rows != dict(db.rows(f"SELECT * FROM {table}")):
            db.rows(f"DELETE FROM {table}")
            db.put(table, rows.items())
    return changed


def _involved(db: Connection, log: list[Correction]) -> list[int]:
    moved = [c.subject for c in log if c.action in _MOVES]
    stories = db.column("SELECT detected FROM places WHERE article IN (?)", moved)
    stories += [c.subject for c in log if c.action == "merge"]
    return stories + [c.target for c in log if c.action in ("merge", *_MOVES)]


class _Replay:
    def __init__(self) -> None:
        self.stories: dict[int, int] = {}
        self.moved: set[int] = set()
        self.aliases: dict[int, int] = {}
        self.names: dict[int, str] = {}

    def leads_to(self, story: int) -> int:
        while story in self.aliases:
            story = self.aliases[story]
        return story

    def arrive(self, article: int, detected: int, follows: int | None) -> None:
        if article not in self.moved:
            self.stories[article] = (
                detected if follows is None else self.stories.get(follows, detected)
            )

    def correct(self, correction: Correction) -> None:
        _, action, subject, target, _ = correction
        if action in _MOVES:
            self.stories[subject] = target
            self.moved.add(subject)
        elif action == "name":
            story = self.leads_to(subject)
            self.names = {s: n for s, n in self.names.items() if s != story and n != target}
            self.names |= {story: target} if target else {}
        elif action == "merge":
            gone, kept = self.leads_to(subject), self.leads_to(target)
            if gone != kept:
                self.aliases[gone] = kept
                if gone in self.names:
                    self.names.setdefault(kept, self.names.pop(gone))
