import sqlite3
from contextlib import closing

from sktdt.archive import Archive
from sktdt.datasets import load_sample

NEWS = load_sample()
ROBBERY = NEWS[NEWS.story == "宝石店強盗"]


def archive_of(*parts, path=None):
    archive = Archive(path)
    for part in parts:
        archive.add(part)
    return archive


def stories_by_id(archive):
    return archive.articles().set_index("id")["story_id"]


def follow_up(article, id_):
    """The next day's report, which is most like this article."""
    text = article.text + "関係者への取材で分かった。"
    return [{"id": id_, "date": "2025-01-01", "title": article.title, "text": text}]


def dump(archive):
    with closing(sqlite3.connect(archive.path)) as db:
        names = db.execute(
            "SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'search'"
        ).fetchall()
        return {name: db.execute(f"SELECT * FROM {name}").fetchall() for (name,) in names}
