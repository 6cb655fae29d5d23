"""The stories so far, held so that a new row finds its own in bounded time."""

from functools import lru_cache
from typing import Any

import numpy as np

from sktdt._arrays import Growing, saved_array
from sktdt._undo import on_failure, whole_or_nothing
from sktdt.detection._inputs import N_INPUTS
from sktdt.detection._postings import Postings
from sktdt.detection._records import (
    ARTICLE,
    ENTRY,
    N_CANDIDATES,
    SKETCH_LENGTH,
    STORY,
    Past,
    Rule,
    blank_outcomes,
)
from sktdt.detection._rows import Rows
from sktdt.detection._single_pass import Arrivals, Log, Workspace, assign

# Dense rows are indexed by random hyperplanes: this many keys a row, of this many bits each.
_KEYS, _KEY_BITS = 32, 12
_DENSE_RECENT = 4096
_UNBOUNDED = 2**30
_NO_VECTORS = np.empty((0, 0), np.float32)
_NOT_LOGGED = np.empty((0, 0), np.int64), np.empty((0, 0, 0), np.float32)


@lru_cache(maxsize=4)
def _hyperplanes(n_features: int) -> np.ndarray:
    # RandomState's stream is frozen across NumPy versions, and saved keys depend on it.
    return np.random.RandomState(0).standard_normal((n_features, _KEYS * _KEY_BITS))


def _hash_keys(vectors: np.ndarray) -> Rows:
    signs = (vectors @ _hyperplanes(vectors.shape[1]) > 0).reshape(-1, _KEYS, _KEY_BITS)
    keys = signs @ (1 << np.arange(_KEY_BITS)) + (np.arange(_KEYS) << _KEY_BITS)
    indptr = np.arange(len(vectors) + 1, dtype=np.int64) * _KEYS
    return Rows(indptr, keys.astype(np.int32).ravel(), np.ones(keys.size, np.float32))


class StoryIndex:
    """The arrays that `_single_pass` works on, and their growth."""

    def __init__(self, n_features: int, dense: bool, by_article: bool, exhaustive: bool) -> None:
        self.n_features, self.dense = n_features, dense
        self._by_article, self._exhaustive = by_article, exhaustive
        # Narrow matrices have few rare columns to find an old story by, so they keep more.
        longest = min(max(2**26 // n_features, 1024 if by_article else 64), 4096)
        self._postings = (
            Postings(_KEYS << _KEY_BITS, 64)
            if dense
            else Postings(n_features, _UNBOUNDED if exhaustive else longest)
        )
        self._vectors = Growing.empty(np.float32, n_features * dense)
        self._stories = Growing.empty(STORY)
        self._articles = Growing.empty(ARTICLE)
        self._sketches = Growing.empty(ENTRY, SKETCH_LENGTH)
        # How far above chance an article comes right after its nearest.
        self.grouping = 0.0
        self._scratch = Growing.empty(np.float64, 2), Growing.empty(np.int32)
        self._pooled = Growing.empty(np.float64, 2)

    @property
    def n_stories(self) -> int:
        """The number of stories so far."""
        return self._stories.size

    @property
    def times(self) -> np.ndarray:
        """The time of each row so far, in the order of processing."""
        return self._articles.values["time"]

    def predict(self, rows: Rows, times: np.ndarray, rule: Rule) -> np.ndarray:
        """The outcome of each row if it came next."""
        log = Log(blank_outcomes(len(times)), np.empty(0, STORY), _NO_VECTORS, *_NOT_LOGGED)
        # Its own scratch space lets threads predict at once.
        size = self._n_owners() + 1
        scratch = np.zeros((size, 2)), np.empty(size, np.int32), np.zeros((size, 2))
        batch = self._arrivals(rows, times, np.empty(0, np.int64))
        assign(batch, self._past(), rule, self._workspace(*scratch), log)
        return log.outcomes

    @whole_or_nothing
    def add(
        self,
        rows: Rows,
        times: np.ndarray,
        positions: np.ndarray,
        rule: Rule,
        labels: np.ndarray | None = None,
        log_inputs: bool = False,
    ) -> Log:
        """Find the story of each unit row in turn, and add the row to it.

        `labels` overrides the choice; new stories in it must count up from `n_stories`.
        """
        n_rows, batch = len(times), self._arrivals(rows, times, positions)
        logged = _NOT_LOGGED
        if log_inputs:
            shape = n_rows, N_CANDIDATES
            logged = np.empty(shape, np.int64), np.empty((*shape, N_INPUTS), np.float32)
        vectors = np.zeros_like(batch.vectors) if self.dense else _NO_VECTORS
        log = Log(blank_outcomes(n_rows), np.zeros(n_rows, STORY), vectors, *logged)
        if labels is not None:
            log.outcomes["label"] = labels
        # The look-up writes one place past the owners that it has found.
        size = self._n_owners() + n_rows + 1
        scratch = [array.reserve(size) for array in self._scratch]
        work = self._workspace(*scratch, self._pooled.reserve(size * self._by_article))
        self._postings.prepare(batch.keys.columns)
        for array in (self._vectors, self._stories, self._articles, self._sketches):
            array.reserve(n_rows)
        past = self._past()
        on_failure(self._take_back, log, self._articles.size, self.n_stories)
        assign(batch, past, rule, work, log)
        n_articles, n_stories, n_postings, self.grouping = past.tallies.tolist()
        self._resize(int(n_articles), int(n_stories))
        self._postings.pool.size = int(n_postings)
        return log

    def _take_back(self, log: Log, n_articles: int, n_stories: int) -> None:
        labels, firsts = np.unique(log.outcomes["label"], return_index=True)
        # A story that was there before has a size, unless the pass never began.
        changed = (labels >= 0) & (log.stories["size"][firsts] > 0)
        self._stories.buffer[labels[changed]] = log.stories[firsts[changed]]
        if self.dense and not self._by_article:
            self._vectors.buffer[labels[changed]] = log.vectors[firsts[changed]]
        self._resize(n_articles, n_stories)
        for array in (self._vectors, self._stories, self._articles, self._sketches):
            array.buffer[array.size : array.size + len(log.outcomes)] = 0

    def _resize(self, n_articles: int, n_stories: int) -> None:
        self._articles.size = self._sketches.size = n_articles
        self._stories.size = n_stories
        self._vectors.size = self._n_owners()

    def _n_owners(self) -> int:
        return self._articles.size if self._by_article else self._stories.size

    def _arrivals(self, rows: Rows, times: np.ndarray, positions: np.ndarray) -> Arrivals:
        if not self.dense:
            return Arrivals(rows, rows, _NO_VECTORS, times, positions)
        vectors = rows.to_matrix(self.n_features).toarray()
        return Arrivals(rows, _hash_keys(vectors), vectors, times, positions)

    def _past(self) -> Past:
        heads, pool = self._postings.heads, self._postings.pool
        tallies = np.array([self._articles.size, self._stories.size, pool.size, self.grouping])
        records = self._stories.buffer, self._articles.buffer, self._sketches.buffer
        return Past(heads.buffer, pool.buffer, self._vectors.buffer, *records, tallies)

    def _workspace(self, *scratch: np.ndarray) -> Workspace:
        sums, touched, pooled = scratch
        n_recent = _UNBOUNDED if self._exhaustive else _DENSE_RECENT
        return Workspace(sums, touched, pooled, self._postings.longest, n_recent)

    def export(self) -> dict[str, Any]:
        """The state under the keys that docs/format.md describes."""
        articles, sketches = self._articles.values, self._sketches.values
        return self._postings.export() | {
            "dense": self.dense,
            "vectors": self._vectors.values,
            "squares": self._stories.values["squares"],
            "article_stories": articles["story"],
            "times": articles["time"],
            "positions": articles["position"],
            "fingerprints": articles["fingerprint"],
            "sketch_columns": sketches["key"],
            "sketch_weights": sketches["weight"],
            "grouping": self.grouping,
        }

    def restore(self, state: dict[str, Any]) -> None:
        """Load what `export` gave into an empty index."""
        times = saved_array(state, "times", np.float64)
        squares = saved_array(state, "squares", np.float64)
        n, n_stories = len(times), len(squares)
        labels = saved_array(state, "article_stories", np.int32, (n,), 0, n_stories - 1)
        sizes = np.bincount(labels, minlength=n_stories)
        if not sizes.all():
            raise ValueError("The saved index has a story with no article.")
        for array in (self._articles, self._sketches):
            # Spare rows cost nothing until they are used, and save the next batch a copy.
            array.reserve(2 * n)
            array.grow(n)
        self._stories.grow(n_stories)
        articles, sketches = self._articles.values, self._sketches.values
        articles["time"], articles["story"] = times, labels
        articles["position"] = saved_array(state, "positions", np.int32, (n,), 0, n - 1)
        articles["fingerprint"] = saved_array(state, "fingerprints", np.int32, (n,))
        shape = n, SKETCH_LENGTH
        sketches["key"] = saved_array(state, "sketch_columns", np.int32, shape, 0, self.n_features)
        sketches["weight"] = saved_array(state, "sketch_weights", np.float32, shape)

        by_story, starts = np.argsort(labels, kind="stable"), sizes.cumsum() - sizes
        articles["previous"][by_story] = np.roll(by_story, 1)
        articles["previous"][by_story[starts]] = -1
        stories = self._stories.values
        stories["size"], stories["squares"] = sizes, squares
        stories["first"], stories["latest"] = by_story[starts], by_story[starts + sizes - 1]
        stories["start"] = np.minimum.reduceat(times[by_story], starts)
        stories["end"] = np.maximum.reduceat(times[by_story], starts)

        width = self.n_features * self.dense
        self._vectors = Growing(
            saved_array(state, "vectors", np.float32, (self._n_owners(), width))
        )
        self.grouping = float(saved_array(state, "grouping", np.float64, (), -1, 1))
        self._postings.restore(state, self._n_owners())
