"""The archive as users call it. Heavy libraries load only in the methods that need them."""

from __future__ import annotations

import errno
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..io import write_rows
from ..persistence import Connection, is_database, lock, transaction
from . import _corrections as corrections
from . import _selection as selection
from ._names import find_article
from ._schema import add_missing_tables
from ._selection import STORY_COLUMNS, Selection

if TYPE_CHECKING:
    import pandas as pd

    from ..detection import StoryDetector
    from ._intake import Additions

Progress = Callable[[int], object]


class Archive:
    """A stream's articles, with their stories, tracks and corrections, in one SQLite file.

    Each call is whole or nothing, and costs what its own articles cost. An article is named by its
    id, or as `article:N` after its number; a story by its id or its name.

    Parameters
    ----------
    path : str or path, optional
        The first `add` creates it. A file that `save` or an earlier release wrote becomes an
        archive when it is first changed. By default the archive is temporary.
    detector : StoryDetector, optional
        The settings of a new archive. An existing one keeps its own.
    n_jobs : int, optional
        Processes that run MeCab.

    Examples
    --------
    >>> from sktdt.archive import Archive
    >>> from sktdt.datasets import load_sample
    >>> archive = Archive()
    >>> archive.add(load_sample()).n_new
    150
    >>> archive.stories(search="宝石強盗")["kind"][0]
    '事件'
    >>> archive.track(query="宝石強盗")["stage"][0]
    '発生'
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        detector: StoryDetector | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self._folder = tempfile.TemporaryDirectory() if path is None else None
        self.path = Path(self._folder.name, "archive") if self._folder else Path(path or "")
        self.n_jobs, self._detector = n_jobs, detector
        self._open: tuple[Connection, bool] | None = None

    def __len__(self) -> int:
        with self._reading() as db:
            return int(db.value("SELECT ifnull(sum(size), 0) FROM stories"))

    @contextmanager
    def transaction(self, write: bool = True) -> Iterator[None]:
        """Make the calls in a `with` block one change, or let them read one state.

        Parameters
        ----------
        write : bool, default=True
            There is one writer at a time, and a second is refused. Readers never are.

        Yields
        ------
        None
        """
        with self._connect(write, create=write):
            yield

    def add(self, X: Any, progress: Progress = lambda _: None) -> Additions:
        """Find the stories of the articles that are new, and take in revisions of the others.

        Parameters
        ----------
        X : frame, list, path or ArticleFile
        progress : callable, optional
            Called with the number of rows done since its last call.

        Returns
        -------
        Additions
        """
        from ..io import ArticleFile
        from ._intake import add_file

        with self._connect(write=True, create=True) as db, ExitStack() as stack:
            file = X if isinstance(X, ArticleFile) else stack.enter_context(ArticleFile(X))
            return add_file(db, file, progress, self.n_jobs)

    def settings(self) -> dict[str, Any]:
        """What the archive was started with.

        Returns
        -------
        dict
            The detector's parameters, with the `threshold` in use. `former_threshold` is the one
            that a state of release 0.1.0 had there, or None.
        """
        from ..persistence import DetectorStore

        with self._reading() as db:
            store, former = DetectorStore(db), db.value("SELECT former_threshold FROM tallies")
            return store.settings.get_params() | {
                "threshold": store.threshold,
                "former_threshold": former,
            }

    def select(self, **conditions: Any) -> list[int]:
        """Choose stories.

        Parameters
        ----------
        conditions
            Those of a `Selection`, such as `search="台風"` or `since="2024-05"`.

        Returns
        -------
        list of int
            Their ids: the latest first or, for a search, the best.
        """
        with self._reading() as db:
            self._prepare_search(db, conditions.get("search"))
            return list(selection.select_stories(db, Selection(**conditions)))

    def describe(self, stories: list[int]) -> list[dict[str, Any]]:
        """The rows of `stories` for some ids.

        Parameters
        ----------
        stories : list of int

        Returns
        -------
        list of dict
        """
        with self._reading() as db:
            return list(selection.story_rows(db, list(map(int, stories))))

    def members(self, stories: list[int]) -> list[int]:
        """The numbers of some stories' articles, for `articles`.

        Parameters
        ----------
        stories : list of int

        Returns
        -------
        list of int
        """
        with self._reading() as db:
            return [article + 1 for article in selection.articles_of(db, list(map(int, stories)))]

    def stories(self, **conditions: Any) -> pd.DataFrame:
        """A table of the stories.

        Parameters
        ----------
        conditions
            As in `select`.

        Returns
        -------
        DataFrame
            As a detector's `stories()`, with the `name` that each was given.
        """
        import pandas as pd

        with self._reading():
            return pd.DataFrame(self.describe(self.select(**conditions)), columns=STORY_COLUMNS)

    def articles(self, numbers: Iterable[int] | None = None, **conditions: Any) -> pd.DataFrame:
        """The articles of the stories that meet the conditions, in the order they were added.

        Parameters
        ----------
        numbers : iterable of int, optional
            These articles instead.
        conditions
            As in `select`.

        Returns
        -------
        DataFrame
            `id`, `date` if they are dated, `title`, `text`, `story_id`, `story_name`, `new_story`,
            `probability`, `stage`, `kind`, the `article`'s number, and their files' other columns.
        """
        import pandas as pd

        with self._reading() as db:
            numbers = self.members(self.select(**conditions)) if numbers is None else numbers
            chosen = [int(number) - 1 for number in numbers]
            return pd.DataFrame(selection.article_rows(db, chosen), columns=selection.columns(db))

    def export(
        self,
        target: str | os.PathLike[str],
        stories: list[int] | None = None,
        *,
        by_story: bool = False,
        format: str | None = None,
    ) -> None:
        """Write the rows of `articles` to a file, without holding them in memory.

        Parameters
        ----------
        target, format
            As for `sktdt.io.write_table`.
        stories : list of int, default=all
            From `select`.
        by_story : bool, default=False
            Write the rows of `stories` instead.
        """
        with self._reading() as db:
            ids = self.select() if stories is None else list(map(int, stories))
            if by_story:
                write_rows(lambda: selection.story_rows(db, ids), STORY_COLUMNS, target, format)
                return
            chosen, columns = selection.articles_of(db, ids), selection.columns(db)
            write_rows(lambda: selection.article_rows(db, chosen), columns, target, format)

    def versions(self, stories: list[int] | None = None) -> pd.DataFrame:
        """Every version of the articles that were revised.

        Parameters
        ----------
        stories : list of int, default=all
            From `select`.

        Returns
        -------
        DataFrame
            `id`, `article` and `story_id`; the `version`, from 1 in the order of arrival, and
            whether it `is_current`; its `date`, `title` and `text`.
        """
        import pandas as pd

        from ._versions import VERSION_COLUMNS, version_rows

        with self._reading() as db:
            chosen = None if stories is None else selection.articles_of(db, list(map(int, stories)))
            return pd.DataFrame(version_rows(db, chosen), columns=VERSION_COLUMNS)

    def related(self, articles: Iterable[int]) -> pd.DataFrame:
        """The stories that some articles nearly joined.

        Parameters
        ----------
        articles : iterable of int
            Their numbers.

        Returns
        -------
        DataFrame
            `story_id`, `related_id`, and the `probability` of the closest miss.
        """
        from ._stories import related_stories

        with self._reading() as db:
            return related_stories(db, [int(number) - 1 for number in articles])

    def aliases(self) -> dict[int, int]:
        """Where the old ids of merged stories lead.

        Returns
        -------
        dict
        """
        with self._reading() as db:
            return dict(db.rows("SELECT * FROM aliases"))

    def follow(
        self,
        seeds: Iterable[object] | Mapping[str, object] = (),
        *,
        query: str | None = None,
        story: int | str | None = None,
        name: str | None = None,
        threshold: float | None = None,
    ) -> str:
        """Start a track, or give a running one more seeds or a new threshold.

        Parameters
        ----------
        seeds : iterable, optional
            Ids of its articles, or a mapping from labels to ids. Those that it has are ignored.
        query : str, optional
            Seed it with the articles that have these words, in the story that `select` puts first.
        story : int or str, optional
            Seed it with a detected story's articles, less the doubtful ones.
        name : str, optional
            By default the query, the detected story's name, or "story".
        threshold : float, optional
            As for `StoryTracker`.

        Returns
        -------
        str
            The track's name.
        """
        from .._validation import check_number
        from ._following import follow

        if threshold is not None:
            check_number("threshold", threshold, 0, 1)
        with self._connect(write=True) as db:
            self._prepare_search(db, query)
            ids = [seeds] if isinstance(seeds, str | int) else seeds
            return follow(db, name, ids, query, story, threshold)

    def track(self, seeds: Iterable[object] = (), **options: Any) -> pd.DataFrame:
        """`follow` a story, and return its `timeline`.

        Parameters
        ----------
        seeds, options
            As in `follow`.

        Returns
        -------
        DataFrame
        """
        with self._connect(write=True):
            return self.timeline([self.follow(seeds, **options)])

    def tracks(self) -> dict[str, float]:
        """The tracks' names, with their thresholds.

        Returns
        -------
        dict
        """
        from ._following import thresholds

        with self._reading() as db:
            return thresholds(db)

    def timeline(
        self, names: Iterable[str] | None = None, progress: Progress = lambda _: None
    ) -> pd.DataFrame:
        """Bring tracks up to date. A new or changed one goes through the archive, both ways.

        Parameters
        ----------
        names : iterable of str, default=all
        progress : callable, optional

        Returns
        -------
        DataFrame
            As `StoryTracker.timeline`, with each article's `id`, `title` and `text`.
        """
        from ._following import timelines

        is_writing = os.access(self.path, os.W_OK) if self._open is None else self._open[1]
        with self._connect(write=is_writing) as db:
            return timelines(db, [names] if isinstance(names, str) else names, progress)

    def timeline_table(self, timeline: pd.DataFrame) -> pd.DataFrame:
        """A timeline as `sktdt track` writes it.

        Parameters
        ----------
        timeline : DataFrame

        Returns
        -------
        DataFrame
            Each article's row as it was in its file, and then the timeline's columns.
        """
        from ._following import with_original_rows

        with self._reading() as db:
            return with_original_rows(db, timeline)

    def merge(self, story: int | str, *others: int | str) -> int:
        """Make one story of several. The others' ids lead to it.

        Parameters
        ----------
        story, others : int or str

        Returns
        -------
        int
            Its id, the lowest of theirs.
        """
        with self._editing() as (db, editing):
            return int(editing.merge(db, [story, *others]))

    def move(self, article: object, story: int | str | None) -> int:
        """Put an article in another story. Later articles that are most like it go there too.

        Parameters
        ----------
        article : str or int
        story : int, str or None
            None is a new story.

        Returns
        -------
        int
            The story's id.
        """
        with self._editing() as (db, editing):
            return int(editing.move(db, article, story))

    def detach(self, article: object) -> int:
        """`move` an article to a new story of its own.

        Parameters
        ----------
        article : str or int

        Returns
        -------
        int
        """
        return self.move(article, None)

    def split(self, article: object, version: int | None = None) -> int:
        """Make a new article of a row that was wrongly taken for a revision. It cannot be undone.

        Parameters
        ----------
        article : str or int
        version : int, default=the last
            As `versions` numbers them. If it was the current one, the one before comes back.

        Returns
        -------
        int
            The new article's number.
        """
        from ._intake import split

        with self._connect(write=True) as db:
            return split(db, find_article(db, article), version) + 1

    def name(self, story: int | str, name: str) -> int:
        """Name a story.

        Parameters
        ----------
        story : int or str
        name : str
            An empty one takes the name off.

        Returns
        -------
        int
            The story's id.
        """
        with self._editing() as (db, editing):
            return int(editing.give_name(db, story, name))

    def reject(self, article: object, track: str | None = None) -> list[str]:
        """Take an article off a timeline, which is then found again without it.

        Parameters
        ----------
        article : str or int
        track : str, default=all that have it

        Returns
        -------
        list of str
            The tracks that it was taken from.
        """
        with self._editing() as (db, editing):
            return list(editing.reject(db, article, track))

    def corrections(self) -> list[dict[str, Any]]:
        """The corrections in force, oldest first.

        Returns
        -------
        list of dict
            Each one's number as `correction`, and its `action`, `subject` and `target`.
        """
        with self._reading() as db:
            return [corrections.as_row(db, one) for one in corrections.in_force(db)]

    def undo(self, correction: int | None = None) -> dict[str, Any]:
        """Take back a correction. The articles that followed it go back too.

        Parameters
        ----------
        correction : int, default=the latest

        Returns
        -------
        dict
            As in `corrections`.
        """
        with self._editing() as (db, editing):
            return corrections.as_row(db, editing.undo(db, correction))

    def untrack(self, name: str) -> None:
        """Stop following a track.

        Parameters
        ----------
        name : str
        """
        with self._editing() as (db, editing):
            editing.untrack(db, name)

    def delete(self, articles: Iterable[object] = (), before: str | date | None = None) -> int:
        """Erase articles for good. Only their part in the counts of single words remains.

        Parameters
        ----------
        articles : iterable of str or int, optional
        before : str or date, optional
            Also all that are dated before this.

        Returns
        -------
        int
            How many there were.
        """
        with self._editing() as (db, editing):
            names = [articles] if isinstance(articles, str | int) else articles
            doomed = {find_article(db, name) for name in names}
            if before is not None:
                query = "SELECT article FROM articles WHERE date < ?"
                doomed.update(db.column(query, selection.parse_day(before)))
            if doomed:
                editing.delete(db, sorted(doomed))
            return len(doomed)

    def _prepare_search(self, db: Connection, words: str | None) -> None:
        if words is not None and self._folder is not None:
            from ._texts import start_index

            start_index(db)

    def _reading(self) -> AbstractContextManager[Connection]:
        return self._connect(write=False)

    @contextmanager
    def _editing(self) -> Iterator[tuple[Connection, Any]]:
        from . import _editing

        with self._connect(write=True) as db:
            yield db, _editing

    @contextmanager
    def _connect(self, write: bool, create: bool = False) -> Iterator[Connection]:
        if self._open is not None:
            db, is_writing = self._open
            if write and not is_writing:
                raise ValueError("This transaction only reads; start it with write=True.")
            with db.savepoint():
                yield db
            return
        if not create and not self.path.exists():
            raise FileNotFoundError(errno.ENOENT, "There is no such archive", str(self.path))
        with ExitStack() as stack:
            if write:
                stack.enter_context(lock(self.path))
            if is_database(self.path):
                db = stack.enter_context(transaction(self.path, write=write))
                add_missing_tables(db)
            else:
                db = self._start(stack, write)
            self._open = db, write
            stack.callback(setattr, self, "_open", None)
            yield db

    def _start(self, stack: ExitStack, write: bool) -> Connection:
        from ..detection import StoryDetector
        from ._texts import start_index
        from ._upgrade import start_archive, upgrade_file

        # A reader leaves an older file as it is.
        path = self.path if write else Path(stack.enter_context(tempfile.TemporaryDirectory()), "a")
        db = stack.enter_context(transaction(path, write=True, new=True))
        if self.path.exists():
            upgrade_file(db, self.path)
        else:
            start_archive(db, self._detector or StoryDetector())
        if self._folder is None:
            start_index(db)
        return db
