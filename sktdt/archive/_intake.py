"""Adding articles to an archive: those of a file, or a version that is split off."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..io import ArticleFile
from ..persistence import (
    Connection,
    DetectorStore,
    Edition,
    frames_of,
    id_digests,
    match_articles,
    was_a_flash,
)
from ._corrections import replay
from ._placing import place_articles
from ._schema import as_date, has_dates
from ._selection import STORY_COLUMNS, story_rows
from ._sightings import record_sightings
from ._stories import describe
from ._texts import StoredArticles, make_findable, make_unfindable, remember_digests, text_rows
from ._versions import keep_versions, part_version

_ROW_COLUMNS = ["story_id", "new_story", "probability", "stage", "article"]


class Additions(NamedTuple):
    """What `Archive.add` did.

    Attributes
    ----------
    rows : DataFrame
        For each row given: its `story_id`; `new_story`, true for a story's first article; its
        `probability`; its `stage` on arrival; and the number of its `article` in the archive.
    news : DataFrame
        The stories that got articles, as in `Archive.stories`: the new ones and then the others,
        each by the number `added`. `is_new` tells them apart, and `former_stage` is the stage that
        a story had before.
    n_new, n_revised : int
        How many articles were new, and how many came with changes.
    """

    rows: pd.DataFrame
    news: pd.DataFrame
    n_new: int
    n_revised: int


def add_file(
    db: Connection,
    file: ArticleFile,
    progress: Callable[[int], object],
    n_jobs: int | None,
) -> Additions:
    """The work of `Archive.add`."""
    known, store = StoredArticles(db), DetectorStore(db)
    if len(file) < 3 and has_dates(db):
        file.check_dates(db.column("SELECT date FROM articles ORDER BY article DESC LIMIT 60"))
    n_known, found = len(known), match_articles(file, known)
    # New articles are numbered in the order of the file, as its user counts them.
    articles, fresh = found.articles.copy(), n_known + found.new_rows.argsort().argsort()
    articles[articles >= n_known] = fresh[articles[articles >= n_known] - n_known]
    keep_versions(db, file, found, articles)
    remember_digests(db, found.digests[found.is_news], articles[found.is_news])
    _learn_ids(db, file, articles, np.flatnonzero(found.is_news & (articles < n_known)))

    # An article of which an earlier release kept only the headline gets its text when seen again.
    query = "SELECT value FROM json_each(?) WHERE value NOT IN (SELECT article FROM texts)"
    bare = db.column(query, np.unique(articles[articles < n_known]).tolist())
    rows = np.flatnonzero(np.isin(articles, bare))
    changed = dict(zip(articles[rows].tolist(), rows.tolist(), strict=True)) | found.revised
    flashes = [
        row for article, row in found.revised.items() if _was_a_flash(db, article, file, row)
    ]
    stories = set(db.column("SELECT story FROM articles WHERE article IN (?)", list(changed)))
    make_unfindable(db, list(changed))
    for batch in file.batches(np.array(sorted(set(changed.values()) - set(flashes)), int)):
        _store(db, file, articles, batch)
        _read_again(db, store, articles[batch].tolist(), file.frame(batch))

    order = file.order(wild_last=True)
    judged = order[np.isin(order, [*found.new_rows.tolist(), *flashes])]
    if len(judged):
        _refuse_mixed_dating(db, file)
        batches = list(file.batches(judged))
        for batch in batches:
            _store(db, file, articles, batch)
        frames = frames_of(file, judged, progress)
        _judge(db, store, articles[judged].tolist(), frames, len(batches) == 1, n_jobs)
    make_findable(db, sorted([*changed, *fresh.tolist()]))
    stories |= replay(db) if len(judged) else set()

    query = "SELECT story, count(*) FROM articles WHERE article IN (?) GROUP BY 1"
    added = dict(db.rows(query, articles[judged].tolist()))
    before = dict(db.rows("SELECT story, stage FROM stories WHERE story IN (?)", list(added)))
    describe(db, store, stories | added.keys())
    return Additions(_rows(db, articles), _news(db, added, before), len(fresh), len(found.revised))


def split(db: Connection, article: int, version: int | None) -> int:
    """The work of `Archive.split`. Returns the new article."""
    store = DetectorStore(db)
    make_unfindable(db, [article])
    new = part_version(db, article, version)
    _read_again(db, store, [article], _stored_frame(db, article))
    _judge(db, store, [new], [_stored_frame(db, new)], True, None)
    make_findable(db, [article, new])
    stories = replay(db)
    query = "SELECT story FROM articles WHERE article IN (?)"
    describe(db, store, stories.union(db.column(query, [article, new])))
    return new


def _stored_frame(db: Connection, article: int) -> pd.DataFrame:
    stored = StoredArticles(db).edition(article)
    assert stored is not None
    dates = {"date": [as_date(stored.date)]} if has_dates(db) else {}
    return pd.DataFrame({"title": [stored.title], "text": [stored.text or ""]} | dates)


def _refuse_mixed_dating(db: Connection, file: ArticleFile) -> None:
    is_dated = has_dates(db)
    if is_dated == (file.dates is None):
        raise ValueError(
            f"The archive's articles have dates, but {file.name} has none. Name their column with "
            "--date-column."
            if is_dated
            else f"The archive's articles have no dates. Read {file.name} so too: --date-column=."
        )


def _judge(
    db: Connection,
    store: DetectorStore,
    articles: list[int],
    frames: Iterable[pd.DataFrame],
    is_one: bool,
    n_jobs: int | None,
) -> None:
    """Find the stories of stored articles."""
    first = len(store)
    for read in store.extend(frames, is_one, n_jobs):
        assert read.tokens is not None
        record_sightings(db, range(first, first + len(read)), read.tokens, True)
        first += len(read)
    place_articles(db, store, articles)


def _read_again(
    db: Connection, store: DetectorStore, articles: list[int], frame: pd.DataFrame
) -> None:
    """A revised article keeps its story, and is shown, found and tracked by its new words."""
    query = "SELECT place FROM json_each(?) CROSS JOIN articles ON article = value"
    places = db.column(query, articles)
    tokens = store.revise(places, frame).tokens
    assert tokens is not None
    record_sightings(db, places, tokens, learn=False)


def _store(db: Connection, file: ArticleFile, articles: np.ndarray, batch: np.ndarray) -> None:
    numbers, texts = articles[batch].tolist(), text_rows(db, file, batch)
    db.put("texts", ((number, *text) for number, text in zip(numbers, texts, strict=True)))
    dates = [None] * len(batch) if file.dates is None else file.dates[batch].view(np.int64).tolist()
    db.executemany(
        """INSERT INTO articles (article, key, date, is_moved) VALUES (?1, 0, ?2, 0)
        ON CONFLICT (article) DO UPDATE SET date = ?2 WHERE date IS NOT NULL AND ?2 IS NOT NULL""",
        zip(numbers, dates, strict=True),
    )
    _learn_ids(db, file, articles, batch)


def _learn_ids(db: Connection, file: ArticleFile, articles: np.ndarray, rows: np.ndarray) -> None:
    """An article goes by the first id that it came with."""
    if "id" in file.roles:
        parts = file.ids(rows), file.given_ids(rows), articles[rows].tolist()
        db.executemany(
            "UPDATE articles SET id = ?, key = ? WHERE article = ? AND id IS NULL",
            ((id_, id_digests(given)[0], n) for id_, given, n in zip(*parts, strict=True) if id_),
        )


def _was_a_flash(db: Connection, article: int, file: ArticleFile, row: int) -> bool:
    old = StoredArticles(db).edition(article)
    assert old is not None
    if old.text is None:
        # An earlier release kept no text. An article that is still alone has nothing to lose.
        query = "SELECT size = 1 FROM articles JOIN stories USING (story) WHERE article = ?"
        return bool(db.value(query, article))
    (title,), (text,) = file.prose(list(file.rows([row])))
    return was_a_flash(old, Edition(title, text, None, 0))


def _rows(db: Connection, articles: np.ndarray) -> pd.DataFrame:
    query = """
        SELECT story, is_first, round(probability, 3), stage_on_arrival, article + 1
        FROM json_each(?) CROSS JOIN articles ON article = value"""
    rows = pd.DataFrame(db.rows(query, articles.tolist()), columns=_ROW_COLUMNS, dtype=object)
    return rows.astype({"story_id": int, "new_story": bool, "probability": float, "article": int})


def _news(db: Connection, added: dict[int, int], before: dict[int, str]) -> pd.DataFrame:
    stories = sorted(added, key=lambda story: (story in before, -added[story], story))
    news = pd.DataFrame(story_rows(db, stories), columns=STORY_COLUMNS, dtype=object)
    return news.assign(
        added=np.array([added[story] for story in stories], int),
        is_new=np.array([story not in before for story in stories], bool),
        former_stage=pd.Series([before.get(story) for story in stories], dtype=object),
    )
