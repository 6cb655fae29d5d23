"""The tables that an archive adds to its detector's. docs/format.md describes them."""

from datetime import datetime, timedelta

from ..persistence import ARCHIVE_VERSION, Connection

_SCHEMA = """
CREATE TABLE tallies (n_clusters INTEGER, n_words INTEGER, former_threshold REAL, is_indexed INT);
INSERT INTO tallies VALUES (0, 0, NULL, 0);
CREATE TABLE articles (
    article INTEGER PRIMARY KEY, id TEXT, key INTEGER, date INTEGER, place INTEGER, story INTEGER,
    is_moved INTEGER, is_first INTEGER, probability REAL, stage TEXT, stage_on_arrival TEXT
);
CREATE INDEX articles_by_story ON articles (story, date);
CREATE INDEX articles_by_id ON articles (id);
CREATE TABLE texts (article INTEGER PRIMARY KEY, title TEXT, text TEXT, layout INTEGER, cells BLOB);
CREATE TABLE layouts (layout INTEGER PRIMARY KEY, columns TEXT UNIQUE);
CREATE TABLE digests (digest INTEGER, article INTEGER, PRIMARY KEY (digest, article)) WITHOUT ROWID;
CREATE VIRTUAL TABLE search USING fts5 (pairs, content = '', columnsize = 0, tokenize = ascii);
CREATE TABLE places (
    place INTEGER PRIMARY KEY, article INTEGER, detected INTEGER, nearest INTEGER, opened INTEGER,
    probability REAL
);
CREATE INDEX places_by_story ON places (detected);
CREATE INDEX places_by_nearest ON places (nearest);
CREATE INDEX places_by_article ON places (article);
CREATE TABLE stories (
    story INTEGER PRIMARY KEY, size INTEGER, first_date INTEGER, last_date INTEGER, headline TEXT,
    keywords TEXT, kind TEXT, stage TEXT, next_stage TEXT
);
CREATE TABLE corrections (
    correction INTEGER PRIMARY KEY, action TEXT, subject INTEGER, target, n_places INTEGER,
    n_clusters INTEGER, is_undone INTEGER
);
CREATE TABLE names (story INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE aliases (former INTEGER PRIMARY KEY, story INTEGER);
CREATE TABLE sightings (place INTEGER PRIMARY KEY, tokens BLOB, counts BLOB, total INTEGER);
CREATE TABLE vocabulary (hash INTEGER PRIMARY KEY, count INTEGER);
CREATE TABLE tracks (
    name TEXT PRIMARY KEY, seeds TEXT, threshold REAL, n_places INTEGER, trail BLOB
)
"""
_VERSIONS = """
CREATE TABLE versions (
    version INTEGER PRIMARY KEY, article INTEGER, id TEXT, key INTEGER, date INTEGER, title TEXT,
    text TEXT, layout INTEGER, cells BLOB, digests BLOB, replaces INTEGER
)"""
_EPOCH, _MICROSECOND = datetime(1970, 1, 1), timedelta(microseconds=1)
#: An article's id in SQL. One that never had an id goes by its number, from 1.
SHOWN_ID = "coalesce(id, CASE key WHEN 0 THEN CAST(articles.article + 1 AS TEXT) END)"


def create_tables(db: Connection) -> None:
    """Add the tables to a new archive."""
    db.create(_SCHEMA)
    add_missing_tables(db)


def add_missing_tables(db: Connection) -> None:
    """Bring an archive of version 3 up to date; for a reader, only until it is closed."""
    if not db.value("SELECT 1 FROM sqlite_master WHERE name = 'versions'"):
        db.create(_VERSIONS.replace("TABLE", "TABLE" if db.is_writing else "TEMP TABLE"))
        db.create("CREATE INDEX versions_by_article ON versions (article)")
        if db.is_writing:
            db.create(f"PRAGMA user_version = {ARCHIVE_VERSION}")


def n_places(db: Connection) -> int:
    """How many articles the detector has judged."""
    return int(db.value("SELECT coalesce(max(place) + 1, 0) FROM places"))


def has_dates(db: Connection) -> bool | None:
    """Whether the articles are dated; None while there are none."""
    found = db.value("SELECT last_date IS NOT NULL FROM stories")
    return None if found is None else bool(found)


def as_date(ticks: int | None) -> datetime | None:
    """A date of the tables, which is in microseconds since 1970."""
    return None if ticks is None else _EPOCH + ticks * _MICROSECOND


def as_ticks(date: datetime) -> int:
    """The inverse of `as_date`."""
    return (date - _EPOCH) // _MICROSECOND
