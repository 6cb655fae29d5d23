"""Single-pass clustering of rows into stories."""

from collections.abc import Iterable
from copy import deepcopy
from typing import Any, ClassVar, Self, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from sktdt._arrays import Growing, saved_array
from sktdt._undo import whole_or_nothing
from sktdt._validation import check_number, check_option
from sktdt.detection import _records as records
from sktdt.detection._archive import add_archive
from sktdt.detection._cohesion import cluster_cohesion
from sktdt.detection._counts import CountedWords
from sktdt.detection._index import StoryIndex
from sktdt.detection._paper_rule import MOST_ARTICLES, PaperIndex, check_counts
from sktdt.detection._parts import stack
from sktdt.detection._results import (
    Candidates,
    StreamResults,
    export_records,
    import_records,
    score_continuation,
)
from sktdt.detection._rows import MatrixLike, Rows
from sktdt.detection._spool import DiskList
from sktdt.detection._timestamps import Timestamps, read_time_scale
from sktdt.detection._weights import Decision, Weights, read_decision
from sktdt.io import parse_dates

DEFAULT_THRESHOLD = 0.38
MODES = ("online", "retrospective")
_LINKAGES = {
    "learned": records.LEARNED,
    "average": records.AVERAGE,
    "centroid": records.CENTROID,
    "single": records.SINGLE,
    "complete": records.COMPLETE,
    "paper": -1,
}
# A wider array is a bag of words that was made dense, and the index of words serves it better.
_WIDEST_EMBEDDING = 8192


class OnlineTopicClusterer(StreamResults, ClusterMixin, BaseEstimator):
    """Put each arriving row in its likeliest story, or start a new story with it.

    An inverted index finds a row's six nearest stories, with bounded work. A logistic regression
    on their cosines, sizes and ages then gives the probability that it belongs to each.

    Parameters
    ----------
    threshold : float, default=0.38
        The least probability at which a row joins a story or, under a named linkage, the least
        similarity. Sentence embeddings, whose cosines are all high, need about 0.5 to 0.8.
    linkage : {"auto", "learned", "average", "centroid", "single", "complete", "paper"}, \
default="auto"
        "learned" is the regression, which was fitted on TF-IDF rows; it gives a row of 30 or more
        plain counts, at any scale, its IDF. The next four take the mean
        cosine with a story's articles, that with their centroid, the greatest or the least.
        "paper" is the 2019 paper's rule: it needs raw counts, ignores time, and takes at most
        10,000 rows. "auto" is "learned", but "average" for embeddings: that is, if the first row
        has a negative value and few zeros, or is a dense row of zeros.
    mode : {"online", "retrospective"}, default="online"
        Online, a row's label depends only on the rows before it. Retrospectively, under learned
        or average linkage, each call sees all its rows and also merges the stories that they form.
    decay : float, default=1
        How much time counts; 0 ignores it. A named linkage's similarity s loses
        (1 - s) * decay * log(1 + age) / 10, at an age in time scales since the story's nearer end.
    time_scale : "auto" or float, default="auto"
        The unit of a story's age: in days for dates, in the unit of numeric timestamps, and in
        rows without timestamps. "auto" is 30 days, or else the time that 300 rows have taken.
    weights : dict, default=None
        The regression's weights, such as the `weights_` of a `SupervisedStoryDetector`. None is
        `sktdt.detection.default_weights()`.
    exhaustive : bool, default=False
        Compare each row with every story, so that work grows with the stream.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        The story of every row since `fit`, in input order. Ids count up in processing order.
    probability_ : ndarray of shape (n_rows,)
        The probability that each row belongs with the story that it joined or, if it opened one,
        that it is new. Under a named linkage it is the similarity, which is not calibrated.
    novelty_ : ndarray of shape (n_rows,)
        The probability, on arrival, that no earlier row was of each row's story. Under a named
        linkage it is 1 minus the greatest similarity.
    linkage_ : str
        The linkage in use.
    n_stories_ : int
        The number of stories.

    Examples
    --------
    >>> from sktdt import OnlineTopicClusterer
    >>> clusterer = OnlineTopicClusterer(threshold=0.5).fit([[1, 1, 0], [0, 0, 1], [1, 2, 0]])
    >>> clusterer.labels_.tolist()
    [0, 1, 0]
    >>> clusterer.predict([[0, 0, 3], [-1, 0, 0]]).tolist()
    [1, -1]
    """

    _in_days: bool | None

    # With metadata routing on, timestamps arrive without a set_*_request call.
    __metadata_request__fit: ClassVar = {"timestamps": True}
    __metadata_request__partial_fit: ClassVar = {"timestamps": True}
    __metadata_request__predict: ClassVar = {"timestamps": True}
    __metadata_request__score: ClassVar = {"timestamps": True}

    def __init__(
        self,
        threshold: float = DEFAULT_THRESHOLD,
        *,
        linkage: str = "auto",
        mode: str = "online",
        decay: float = 1.0,
        time_scale: float | str = "auto",
        weights: Weights | None = None,
        exhaustive: bool = False,
    ) -> None:
        self.threshold = threshold
        self.linkage = linkage
        self.mode = mode
        self.decay = decay
        self.time_scale = time_scale
        self.weights = weights
        self.exhaustive = exhaustive

    @property
    def n_stories_(self) -> int:
        """The number of stories."""
        self._check_fitted()
        return self._index.n_stories

    @whole_or_nothing
    def fit(self, X: MatrixLike, y: object = None, timestamps: ArrayLike | None = None) -> Self:
        """Cluster a new stream.

        Parameters
        ----------
        X : sparse or dense matrix of shape (n_rows, n_features)
        y : ignored
        timestamps : array-like of dates or numbers, optional
            Rows are taken in this order, with ties in input order.

        Returns
        -------
        self
        """
        self.__dict__.pop("_results", None)
        return self.partial_fit(X, timestamps=timestamps)

    @whole_or_nothing
    def partial_fit(
        self, X: MatrixLike, y: object = None, timestamps: ArrayLike | None = None
    ) -> Self:
        """Continue the stream. If this fails, the model stays as it was.

        Parameters
        ----------
        X, y, timestamps
            As in `fit`. A stream has timestamps throughout, or not at all.

        Returns
        -------
        self
        """
        rows, dense = self._read(X, reset=not self.__sklearn_is_fitted__())
        n_rows = len(rows.indptr) - 1
        times, n_before = self._admit(rows, dense, n_rows, timestamps), len(self._index.times)
        positions, is_sorted = np.arange(n_before, n_before + n_rows), True
        if times is None:
            times = positions.astype(np.float64)
        elif not (is_sorted := n_rows == 1 or bool((times[1:] >= times[:-1]).all())):
            order = times.argsort(kind="stable")
            rows, times, positions = rows.take(order), times[order], positions[order]
        outcomes = self._add(rows, times, positions)
        self._results.extend(outcomes if is_sorted else outcomes[positions.argsort()])
        return self

    def partial_fit_batches(self, batches: Iterable[tuple[MatrixLike, ArrayLike | None]]) -> Self:
        """One `partial_fit` on the rows of all the batches, which wait in a temporary file.

        Retrospectively, batches in date order are never all in memory, though all are in view.

        Parameters
        ----------
        batches : iterable of (X, timestamps)
            Each as in `fit`.

        Returns
        -------
        self
        """
        with DiskList() as matrices:
            stamps, n_rows = [], 0
            for X, given in batches:
                matrices.extend([X if sparse.issparse(X) else np.asarray(X)])
                n_rows += (size := np.shape(X)[0])
                if given is not None:
                    times, in_days = Timestamps.read(given, size)
                    stamps.append(parse_dates(given) if in_days else np.asarray(times))
            if not len(matrices):
                return self
            if 0 < len(stamps) < len(matrices):
                raise ValueError("Some batches have dates and some have none; give them to all.")
            timestamps = np.concatenate(stamps) if stamps else None
            is_sorted = timestamps is None or (timestamps[1:] >= timestamps[:-1]).all()
            linkage = getattr(self, "linkage_", self.linkage)
            merges = self.mode == "retrospective" and linkage in ("auto", "learned", "average")
            if matrices.is_large and is_sorted and merges:
                return self._add_spooled(matrices, n_rows, timestamps)
            whole = stack(list(matrices))
        return self.partial_fit(whole, timestamps=timestamps)

    def fit_predict(
        self, X: MatrixLike, y: object = None, timestamps: ArrayLike | None = None
    ) -> np.ndarray:
        """Cluster a new stream, and return its labels.

        Parameters
        ----------
        X, y, timestamps
            As in `fit`.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        return self.fit(X, timestamps=timestamps).labels_.copy()

    def predict(self, X: MatrixLike, timestamps: ArrayLike | None = None) -> np.ndarray:
        """The story that each row would join if it came next. This changes nothing.

        Parameters
        ----------
        X : sparse or dense matrix of shape (n_rows, n_features)
        timestamps : array-like of dates or numbers, optional
            Without them, the rows are as recent as the last one.

        Returns
        -------
        ndarray of shape (n_rows,)
            -1 for a new story.
        """
        self._check_fitted()
        rows, _ = self._read(X, reset=False)
        n_rows = len(rows.indptr) - 1
        times, in_days = Timestamps.read(timestamps, n_rows)
        self._check_stream(rows, 0, self._dated or times is not None)
        rule, _ = self._rule(self._unit(times, in_days))
        if times is None:
            times = np.full(n_rows, self._index.times[-1] + (not self._dated))
        rows = rows if self.linkage_ == "paper" else self._unit_rows(rows, learn=False)
        return self._index.predict(rows, times, rule)["label"].copy()

    def score(
        self,
        X: MatrixLike,
        y: ArrayLike | None = None,
        timestamps: ArrayLike | None = None,
        sample_weight: None = None,
    ) -> float:
        """B-cubed F1 of X, clustered on a copy as the stream's continuation.

        Parameters
        ----------
        X, timestamps
            As in `fit`.
        y : array-like of shape (n_rows,)
            The true stories.
        sample_weight : None

        Returns
        -------
        float
        """
        self._check_fitted()
        return score_continuation(
            lambda: deepcopy(self).partial_fit(X, timestamps=timestamps).labels_,
            self._results.size,
            y,
            sample_weight,
        )

    def candidates(self, rows: ArrayLike | slice = slice(None)) -> Candidates:
        """The three likeliest stories of each row when it arrived.

        Parameters
        ----------
        rows : array-like of int or slice, default=all
            Positions in `labels_`.

        Returns
        -------
        stories, probabilities : ndarray of shape (n_rows, 3)
            -1 and 0 where there were fewer.
        """
        chosen: Any = rows
        return Candidates(self._column("candidates")[chosen], self._column("chances")[chosen])

    def evidence(self, rows: ArrayLike | slice = slice(None)) -> tuple[np.ndarray, np.ndarray]:
        """What tied each row to the story that it joined, or else to its likeliest candidate.

        Parameters
        ----------
        rows : array-like of int or slice, default=all
            Positions in `labels_`.

        Returns
        -------
        nearest : ndarray of shape (n_rows,)
            The position of that story's most similar earlier row, or -1.
        columns : ndarray of shape (n_rows, 8)
            The shared columns that weighed most, padded with -1. Dense rows have none.
        """
        chosen: Any = rows
        return self._column("nearest")[chosen], self._column("words")[chosen]

    def cohesion(self, X: MatrixLike, stories: ArrayLike | None = None) -> pd.DataFrame:
        """Each story's density, centrality and cohesion; see `cluster_cohesion`.

        Parameters
        ----------
        X : sparse or dense matrix
            Every row since `fit`, in input order: the clusterer does not keep them.
        stories : array-like of int, default=all

        Returns
        -------
        DataFrame
        """
        return cluster_cohesion(X, self.labels_, stories)

    def _read(self, X: Any, reset: bool) -> tuple[Rows, bool]:
        """The checked rows, and whether they are to be indexed as dense."""
        is_csr = isinstance(X, sparse.csr_matrix) and X.dtype.char in "fd" and X.shape[0] > 0
        # scikit-learn's validation would take longer than one row's clustering.
        if reset or not is_csr or X.shape[1] != self.n_features_in_:
            if isinstance(X, list | pd.Series) and any(isinstance(row, str) for row in X[:1]):
                raise ValueError(
                    "Row 0 is raw text, but OnlineTopicClusterer takes rows of numbers. Use "
                    "StoryDetector, or put NounExtractor and ProbabilisticTfidf before it."
                )
            X = validate_data(self, X, reset=reset, accept_sparse="csr", ensure_all_finite=False)
        return Rows.from_matrix(X), not sparse.issparse(X) and X.shape[1] <= _WIDEST_EMBEDDING

    def _admit(
        self, rows: Rows, dense: bool, n_rows: int, timestamps: ArrayLike | None
    ) -> np.ndarray | None:
        """Start or check the stream for `n_rows` that begin with `rows`, and give their times."""
        times, in_days = Timestamps.read(timestamps, n_rows)
        if not self.__sklearn_is_fitted__():
            self._check_parameters()
            self._start(self._resolve_linkage(rows, dense), dense, times is not None)
        self._check_stream(rows, n_rows, times is not None)
        self._in_days = self._unit(times, in_days)
        return times

    def _check_parameters(self) -> None:
        check_number("threshold", self.threshold, 0, 1)
        check_option("linkage", self.linkage, ("auto", *_LINKAGES))
        check_option("mode", self.mode, MODES)
        check_number("decay", self.decay, 0, 1000)
        check_option("exhaustive", self.exhaustive, (True, False))
        if self.time_scale != "auto":
            check_number("time_scale, unless 'auto',", self.time_scale, 0)

    def _check_stream(self, rows: Rows, n_new: int, dated: bool) -> None:
        """Refuse bad parameters, or a batch that cannot continue the stream."""
        self._check_parameters()
        if self.linkage not in ("auto", self.linkage_) or self.exhaustive != self._exhaustive:
            raise ValueError("linkage and exhaustive cannot change in a stream; call fit.")
        if dated and not self._dated:
            raise ValueError("The stream began without dates, so leave them out, or call fit.")
        if self._dated and not dated:
            raise ValueError(
                "The stream began with dates or timestamps, but these rows have none. Give "
                "articles a date column. A Pipeline or search passes timestamps to score only "
                "with metadata routing on."
            )
        if self.linkage_ == "paper":
            check_counts(rows)
            if (n_rows := len(self._index.times) + n_new) > MOST_ARTICLES:
                raise ValueError(
                    f"linkage='paper' takes at most {MOST_ARTICLES:,} rows; got {n_rows:,}."
                )

    def _resolve_linkage(self, rows: Rows, dense: bool) -> str:
        if self.linkage != "auto":
            return self.linkage
        # Only the first row is asked, so that batch sizes cannot matter.
        first = rows.weights[: rows.indptr[1]]
        is_embedding = 2 * len(first) > self.n_features_in_ and first.min() < 0
        is_embedding |= dense and not len(first)
        return "average" if is_embedding else "learned"

    def _start(self, linkage: str, dense: bool, dated: bool) -> None:
        self.linkage_, self._dated, self._exhaustive = linkage, dated, bool(self.exhaustive)
        by_article = _LINKAGES[linkage] >= records.SINGLE
        self._index: PaperIndex | StoryIndex = (
            PaperIndex(self.n_features_in_)
            if linkage == "paper"
            # The learned decision weighs shared words, which the index of embeddings loses.
            else StoryIndex(
                self.n_features_in_, dense and linkage != "learned", by_article, self._exhaustive
            )
        )
        self._results = Growing.empty(records.OUTCOME)
        self._counted, self._in_days = CountedWords(self.n_features_in_), None

    def _unit(self, times: np.ndarray | None, in_days: bool) -> bool | None:
        """Whether the stream's times are days, or None while that is not known."""
        if times is None:
            return self._in_days
        if self._in_days not in (None, in_days):
            raise ValueError("A stream's timestamps must be dates throughout, or else numbers.")
        return in_days

    def _rule(self, in_days: bool | None) -> tuple[records.Rule, Decision]:
        decision = read_decision(self.weights, "dated" if self._dated else "undated")
        scale = read_time_scale(self.time_scale, in_days)
        settings = _LINKAGES[self.linkage_], float(self.threshold), float(self.decay), scale
        return records.Rule(*settings, decision.join, decision.novelty), decision

    def _unit_rows(self, rows: Rows, learn: bool) -> Rows:
        return (self._counted.weigh(rows, learn) if self.linkage_ == "learned" else rows).to_unit()

    def _add(self, rows: Rows, times: np.ndarray, positions: np.ndarray) -> np.ndarray:
        rule, decision = self._rule(self._in_days)
        if isinstance(self._index, PaperIndex):
            return self._index.assign(rows, times, rule, learn=True)
        unit = self._unit_rows(rows, learn=True)
        if self.mode == "retrospective" and rule.linkage <= records.AVERAGE:
            return add_archive(self._index, [unit], times, positions, rule, decision)[1]
        return self._index.add(unit, times, positions, rule).outcomes

    @whole_or_nothing
    def _add_spooled(self, matrices: DiskList, n_rows: int, timestamps: ArrayLike | None) -> Self:
        first = self._read(next(iter(matrices)), reset=not self.__sklearn_is_fitted__())
        times = self._admit(*first, n_rows, timestamps)
        positions = len(self._index.times) + np.arange(n_rows)
        times = positions.astype(np.float64) if times is None else times
        with DiskList() as blocks:
            blocks.extend(self._unit_rows(self._read(X, reset=False)[0], True) for X in matrices)
            matrices.close()
            index = cast(StoryIndex, self._index)
            rule, decision = self._rule(self._in_days)
            self._index, outcomes = add_archive(index, blocks, times, positions, rule, decision)
        self._results.extend(outcomes)
        return self

    def export_state(self) -> dict[str, Any]:
        """The stream so far, for `sktdt.persistence`.

        Returns
        -------
        dict
            Under the keys that docs/format.md describes.
        """
        self._check_stream(Rows.from_matrix([[0]]), 0, self._dated)
        names = getattr(self, "feature_names_in_", None)
        return {
            "outcomes": export_records(self._results),
            "n_features": self.n_features_in_,
            "feature_names": None if names is None else names.tolist(),
            "linkage": self.linkage_,
            "dated": self._dated,
            "in_days": self._in_days,
            "index": self._index.export(),
            "counted": self._counted.export(),
        }

    @whole_or_nothing
    def import_state(self, state: dict[str, Any]) -> None:
        """The inverse of `export_state`.

        Parameters
        ----------
        state : dict
            With the key `n_left_out`, its `outcomes` lack that many first rows. The stream goes
            on as it would have, and `labels_` and the other results begin after those rows.
        """
        self._check_parameters()
        check_option("The saved linkage", state["linkage"], _LINKAGES)
        self.n_features_in_ = int(saved_array(state, "n_features", np.int64, (), 1, 2**31 - 1))
        self._start(state["linkage"], bool(state["index"].get("dense")), bool(state["dated"]))
        self._in_days = None if state["in_days"] is None else bool(state["in_days"])
        self._index.restore(state["index"])
        if "counted" in state:
            self._counted.restore(state["counted"])
        n, last_story = len(self._index.times), self._index.n_stories - 1
        ranges = {"label": (0, last_story), "candidates": (-1, last_story), "nearest": (-1, n - 1)}
        ranges |= dict.fromkeys(["probability", "novelty", "chances"], (0, 1))
        ranges["words"] = -1, self.n_features_in_ - 1
        n_kept = n - state.get("n_left_out", 0)
        self._results = import_records(state["outcomes"], records.OUTCOME, n_kept, ranges)
        if state["feature_names"] is not None:
            self.feature_names_in_ = np.array(state["feature_names"], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
