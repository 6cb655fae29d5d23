"""A detector that is fed one export after another, counts each article once, and keeps no text."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from .._arrays import saved_array
from .._undo import whole_or_nothing
from ..detection import StoryDetector
from ..io import ArticleFile
from ..text import WordList, to_dates
from ._digests import KEY, N_DIGESTS
from ._errors import PathLike, reporting_damage
from ._files import load_state, write_file
from ._matching import match_articles
from ._revisions import Edition

Progress = Callable[[int], object]


class Added(NamedTuple):
    """What a file added to a stream."""

    #: For each row, which of the stream's distinct articles it is.
    places: np.ndarray
    #: The rows not seen before, in date order.
    new_rows: np.ndarray
    #: Whether there is anything to save.
    changed: bool


class DetectionStream:
    """A detector with a record of the articles that it has seen, but not their texts.

    Having only headlines and dates to go by, it takes a revised article for the earlier one less
    surely than an `Archive` does, and never judges it again.

    Parameters
    ----------
    estimator : StoryDetector

    Examples
    --------
    >>> import io
    >>> from sktdt import StoryDetector
    >>> from sktdt.io import ArticleFile
    >>> from sktdt.persistence import DetectionStream
    >>> stream = DetectionStream(StoryDetector())
    >>> for export in ["id,text\\n1,台風が上陸\\n", "id,text\\n2,橋が開通\\n1,台風が上陸\\n"]:
    ...     with ArticleFile(io.BytesIO(export.encode())) as file:
    ...         print(stream.labels(stream.add(file)), len(stream))
    [0] 1
    [1 0] 2
    """

    def __init__(self, estimator: StoryDetector) -> None:
        self.estimator = estimator
        # A row for each version of an article, and the articles that they are of.
        self._digests, self._owners = np.empty((0, N_DIGESTS), np.int64), np.empty(0, np.int64)

    def __len__(self) -> int:
        return int(self._owners.max(initial=-1)) + 1

    def save(self, path: PathLike) -> None:
        """Save the estimator and the record of its articles, as `save` does.

        Parameters
        ----------
        path : str or path
        """
        record = {"digests": self._digests, "owners": self._owners}
        write_file(path, {"estimator": self.estimator, "stream": record})

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Continue what this class's `save`, or `save` of a detector, wrote.

        Parameters
        ----------
        path : str or path

        Returns
        -------
        stream
        """
        detector, record = load_state(path)
        if not isinstance(detector, StoryDetector):
            raise ValueError(f"{path} holds a {type(detector).__name__}, not a StoryDetector.")
        stream = cls(detector)
        with reporting_damage(path):
            stream._import(record)
        return stream

    def add(self, file: ArticleFile, progress: Progress = lambda _: None) -> Added:
        """Detect the stories of a file's new articles, in date order and in batches.

        If this fails or is interrupted, the stream stays as it was.

        Parameters
        ----------
        file : ArticleFile
        progress : callable, optional
            Called with the number of rows done since its last call.

        Returns
        -------
        Added
            Each row's place in the stream, and which rows were new.
        """
        if len(self._all_labels()):
            return self._continue(file, progress)
        # A first file may be a whole archive, and `fit_batches` needs no journal of its changes.
        before = dict(vars(self)), dict(vars(self.estimator))
        try:
            added = self._admit(file)
            if len(added.new_rows):
                self.estimator.fit_batches(frames_of(file, added.new_rows, progress))
            return added
        except BaseException:
            self.__dict__, self.estimator.__dict__ = before
            raise

    @whole_or_nothing
    def _continue(self, file: ArticleFile, progress: Progress) -> Added:
        added = self._admit(file)
        for frame in frames_of(file, added.new_rows, progress):
            self.estimator.partial_fit(frame)
        return added

    def labels(self, added: Added) -> np.ndarray:
        """The story of each row of a file that was added.

        Parameters
        ----------
        added : Added
            What `add` returned for the file.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        return self._all_labels()[self._positions(added)]

    def results(self, added: Added) -> dict[str, np.ndarray]:
        """The columns that `sktdt detect` adds to a file's rows.

        Parameters
        ----------
        added : Added
            What `add` returned for the file.

        Returns
        -------
        dict
            `story_id`; `new_story`, true for a story's first article; its `probability`, which is
            None for an article that release 0.1.0 placed; and its `stage` on arrival, or None.
        """
        labels = self._all_labels()
        articles = self._positions(added)
        is_first = np.zeros(len(labels), bool)
        is_first[np.unique(labels, return_index=True)[1]] = True
        chances = getattr(self.estimator, "probability_", np.empty(0))[articles].round(3)
        return {
            "story_id": labels[articles],
            "new_story": is_first[articles],
            "probability": np.where(np.isnan(chances), None, chances),  # type: ignore[call-overload]
            "stage": self.stages(added, on_arrival=True),
        }

    def stages(self, added: Added, on_arrival: bool = False) -> np.ndarray:
        """The stage of each row of a file that was added.

        Parameters
        ----------
        added : Added
            What `add` returned for the file.
        on_arrival : bool, default=False
            As in `StoryDetector.stages`.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        if not len(added.places):
            return np.empty(0, object)
        return self.estimator.stages(self._positions(added), on_arrival=on_arrival)

    def largest(self, added: Added, n: int) -> pd.DataFrame:
        """The rows of `stories()` for the `n` largest stories that a file has articles in.

        Parameters
        ----------
        added : Added
            What `add` returned for the file.
        n : int

        Returns
        -------
        DataFrame
        """
        present = np.unique(self.labels(added))
        sizes = np.bincount(self._all_labels())[present]
        best = np.argsort(-sizes, kind="stable")[:n]
        # Describing every small story of a long stream would take far longer.
        stories = self.estimator.stories(min_size=sizes[best[-1]])
        return stories.set_index("story_id").loc[present[best]].reset_index()

    def _admit(self, file: ArticleFile) -> Added:
        found = match_articles(file, _SeenArticles(self._digests, self._owners, self.estimator))
        self._digests = np.concatenate([self._digests, found.digests[found.is_news]])
        self._owners = np.append(self._owners, found.articles[found.is_news])
        return Added(found.articles, found.new_rows, bool(found.is_news.any()))

    def _positions(self, added: Added) -> np.ndarray:
        # The detector may have been fitted before the record began.
        return len(self._all_labels()) - len(self) + added.places

    def _all_labels(self) -> np.ndarray:
        return getattr(self.estimator, "labels_", np.empty(0, np.int64))

    def _import(self, record: dict[str, Any]) -> None:
        last = len(self._all_labels()) - 1
        self._owners = saved_array(record, "owners", np.int64, low=0, high=last)
        self._digests = saved_array(record, "digests", np.int64, (len(self._owners), N_DIGESTS))


def frames_of(file: ArticleFile, rows: np.ndarray, progress: Progress) -> Iterator[pd.DataFrame]:
    """Some rows of a file, in batches for a detector.

    Parameters
    ----------
    file : ArticleFile
    rows : ndarray of int
    progress : callable
        Called with the number of the file's rows that are done since its last call.

    Yields
    ------
    DataFrame
    """
    progress(len(file) - len(rows))
    for batch in file.batches(rows):
        yield file.frame(batch)
        progress(len(batch))


class _SeenArticles:
    """A stream's articles, as `match_articles` asks for them."""

    def __init__(self, digests: np.ndarray, owners: np.ndarray, detector: StoryDetector) -> None:
        self._digests, self._owners, self._detector = digests, owners, detector
        self._keys = np.zeros(owners.max(initial=-1) + 1, np.int64)
        named = digests[:, KEY] != 0
        self._keys[owners[named]] = digests[named, KEY]

    def __len__(self) -> int:
        return len(self._keys)

    def holders(self, digests: np.ndarray) -> dict[int, list[int]]:
        found: dict[int, set[int]] = {}
        rows, columns = np.nonzero(np.isin(self._digests, digests))
        for digest, owner in zip(self._digests[rows, columns], self._owners[rows], strict=True):
            found.setdefault(int(digest), set()).add(int(owner))
        return {digest: sorted(owners) for digest, owners in found.items()}

    def edition(self, article: int) -> Edition:
        headlines, state = self._kept
        place = state["places"][[article - len(self)]]
        date = int(to_dates(state["days"][place]).view(np.int64)[0]) if len(state["days"]) else None
        return Edition(headlines.take(place)[0], None, date, int(self._keys[article]))

    @cached_property
    def _kept(self) -> tuple[WordList, dict[str, Any]]:
        state = self._detector.export_state()
        return WordList.restore(state["headlines"]), state
