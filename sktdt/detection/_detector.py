"""Articles in, stories out."""

from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import ClusterMixin, TransformerMixin, clone
from sklearn.utils import Tags

from sktdt._arrays import Growing, saved_array
from sktdt._base import Composition
from sktdt._undo import whole_or_nothing
from sktdt._validation import check_number, check_option
from sktdt.detection._clusterer import MODES, OnlineTopicClusterer
from sktdt.detection._encoder import Encoder, default_extractor
from sktdt.detection._explanations import explanation_table, related_table
from sktdt.detection._results import Candidates, StreamResults, score_continuation
from sktdt.detection._stages import read_stages, stage_columns
from sktdt.detection._summaries import Summaries
from sktdt.phases import EvidenceLog, StageTagger
from sktdt.text import Articles, ArticlesLike, FurnitureRemover, ProbabilisticTfidf, as_articles

# `place` is an article's number in the order of processing, and so its row in the clusterer.
_RESULT = np.dtype(
    [("label", np.int64), ("probability", np.float64), ("novelty", np.float64), ("place", np.int64)]
)
_TRANSFORMERS = ("cleaner", "extractor", "vectorizer")
# Tokens take many times the memory of text, so a batch is read this many characters at a time.
_PIECE_CHARACTERS = 4_000_000


class StoryDetector(StreamResults, ClusterMixin, Composition):
    """Group articles into stories.

    An article is a string, or a row of a frame with `text` and optionally `title` and `date`.
    Each batch is processed by date, and results come back in input order.

    Parameters
    ----------
    mode : {"online", "retrospective"}, default="online"
        Online, an article's story depends only on the articles before it. Retrospectively, each
        call also merges the stories that its articles form, so a later article can unite two
        early ones. Neither mode changes the labels of earlier calls.
    threshold : float, optional
        The least probability at which an article joins a story; higher gives smaller, surer
        stories. It takes the place of the clusterer's threshold, which is 0.38 by default.
    cleaner : transformer or "passthrough", default=None
        From articles to articles. None is `FurnitureRemover()`.
    extractor : transformer or "passthrough", default=None
        From texts to token lists, or straight to rows such as sentence embeddings. None is
        `NounExtractor(repeat_names=True, opening=150, packed=True)`, which skims what follows
        an article's opening; `set_params(extractor__opening=None)` gives MeCab everything. One
        with no `partial_fit` is fitted on the first batch.
    vectorizer : transformer, default=None
        From the extractor's output to rows. None is `ProbabilisticTfidf()`.
    clusterer : OnlineTopicClusterer, default=None
        None is `OnlineTopicClusterer()`. Parameters such as `clusterer__decay` can be set even
        while a part is None.
    tagger : StageTagger or "passthrough", default=None
        A fitted tagger, which names stages and kinds and has no say in the stories. None is the
        pretrained one, and "passthrough" names none. A new one applies from the next `fit`.
    n_jobs : int, default=None
        Processes that run MeCab. The result does not depend on it.

    Attributes
    ----------
    labels_ : ndarray of shape (n_articles,)
        The story of every article since `fit`, in input order.
    probability_ : ndarray of shape (n_articles,)
        The probability that each article belongs with the story that it joined or, if it opened
        one, that it is new.
    novelty_ : ndarray of shape (n_articles,)
        Each article's first-story score, from 0 (a repeat) to 1 (nothing like it before).
    cleaner_, extractor_, vectorizer_, clusterer_ : estimators
        The fitted parts.

    Examples
    --------
    >>> from sktdt import StoryDetector
    >>> detector = StoryDetector().fit(
    ...     ["化学工場で火災が起きた。", "予算案が可決した。", "化学工場の火災が鎮火した。"]
    ... )
    >>> detector.labels_.tolist()
    [0, 1, 0]
    """

    _default_parts: ClassVar[dict[str, Callable[[], Any]]] = {
        "cleaner": FurnitureRemover,
        "extractor": default_extractor,
        "vectorizer": ProbabilisticTfidf,
        "clusterer": OnlineTopicClusterer,
    }
    _fitted_parts = ("tagger",)

    def __init__(
        self,
        mode: str = "online",
        *,
        threshold: float | None = None,
        cleaner: TransformerMixin | str | None = None,
        extractor: TransformerMixin | str | None = None,
        vectorizer: TransformerMixin | str | None = None,
        clusterer: OnlineTopicClusterer | None = None,
        tagger: StageTagger | str | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.mode = mode
        self.threshold = threshold
        self.cleaner = cleaner
        self.extractor = extractor
        self.vectorizer = vectorizer
        self.clusterer = clusterer
        self.tagger = tagger
        self.n_jobs = n_jobs

    @property
    def cleaner_(self) -> Any:
        """The fitted cleaner."""
        return self._encoder.parts["cleaner"]

    @property
    def extractor_(self) -> Any:
        """The fitted extractor."""
        return self._encoder.parts["extractor"]

    @property
    def vectorizer_(self) -> Any:
        """The fitted vectorizer."""
        return self._encoder.parts["vectorizer"]

    def set_params(self, **params: Any) -> Self:
        """Set parameters. On a fitted detector they apply at once, but a new part waits for `fit`.

        Parameters
        ----------
        **params
            The detector's own, or a part's such as `clusterer__threshold`.

        Returns
        -------
        self
        """
        super().set_params(**params)
        for key, value in params.items():
            part, _, name = key.partition("__")
            if name and self.__sklearn_is_fitted__() and part not in (*params, "tagger"):
                getattr(self, f"{part}_").set_params(**{name: value})
        if self.__sklearn_is_fitted__() and params.get("threshold", 0) is None:
            self.clusterer_.threshold = self.get_params()["clusterer__threshold"]
        return self

    def fit(self, X: ArticlesLike, y: object = None) -> Self:
        """Find the stories of a new stream.

        Parameters
        ----------
        X : list of str, frame or list of dict
        y : ignored

        Returns
        -------
        self
        """
        return self.fit_batches([X])

    def fit_batches(self, batches: Iterable[ArticlesLike]) -> Self:
        """`fit` on a stream too large to hold.

        Parameters
        ----------
        batches : iterable
            Consecutive batches of articles, in date order. Their texts are not kept.

        Returns
        -------
        self
        """
        # Working on another detector leaves nothing to undo, and so no journal to keep.
        fresh: StoryDetector = type(self)(**self.get_params(deep=False))
        fresh._start()
        fresh._learn(batches)
        if not fresh._results.size:
            raise ValueError("There are no articles to fit on.")
        self.__dict__.update(vars(fresh))
        return self

    @whole_or_nothing
    def partial_fit(self, X: ArticlesLike, y: object = None) -> Self:
        """Continue the stream. If this fails or is interrupted, the model stays as it was.

        Parameters
        ----------
        X : list of str, frame or list of dict
        y : ignored

        Returns
        -------
        self
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(X, y)
        self._learn([X])
        return self

    def fit_predict(self, X: ArticlesLike, y: object = None) -> np.ndarray:
        """Find the stories of a new stream, and return each article's.

        Parameters
        ----------
        X, y
            As in `fit`.

        Returns
        -------
        ndarray of shape (n_articles,)
        """
        return self.fit(X, y).labels_.copy()

    def predict(self, X: ArticlesLike) -> np.ndarray:
        """The story that each article would join if it came next. This changes nothing.

        Parameters
        ----------
        X : list of str, frame or list of dict
            Without dates, the articles are as recent as the last one.

        Returns
        -------
        ndarray of shape (n_articles,)
            -1 for a new story.
        """
        self._check_fitted()
        articles = as_articles(X)
        if not len(articles) or not self._results.size:
            return np.full(len(articles), -1)
        self._pass_down_parameters()
        return self.clusterer_.predict(self.vectorize(articles, learn=False), articles.dates)

    def score(
        self, X: ArticlesLike, y: ArrayLike | None = None, sample_weight: None = None
    ) -> float:
        """B-cubed F1 of X, clustered on a copy as the stream's continuation.

        Parameters
        ----------
        X : list of str, frame or list of dict
        y : array-like of shape (n_articles,)
            The true stories.
        sample_weight : None

        Returns
        -------
        float
        """
        self._check_fitted()
        return score_continuation(
            lambda: deepcopy(self).partial_fit(X).labels_, self._results.size, y, sample_weight
        )

    @whole_or_nothing
    def read(self, X: ArticlesLike, learn: bool = False) -> Articles:
        """Clean and tokenise articles, without clustering them.

        Parameters
        ----------
        X : list of str, frame or list of dict
            Read in the order given.
        learn : bool, default=False
            Whether the cleaner and the extractor learn from them, as they would in `partial_fit`.

        Returns
        -------
        Articles
            With their `tokens`. Every method takes these, and does not read them again.
        """
        detector: StoryDetector = self._ready(learn)
        return detector._encoder.read(as_articles(X), learn)

    @whole_or_nothing
    def vectorize(self, X: ArticlesLike, learn: bool = False) -> sparse.csr_matrix | np.ndarray:
        """The rows that the clusterer would be given, without clustering them.

        Parameters
        ----------
        X, learn
            As in `read`. The vectorizer learns too.

        Returns
        -------
        matrix of shape (n_articles, n_features)
        """
        detector: StoryDetector = self._ready(learn)
        articles = detector._encoder.read(as_articles(X), learn)
        return detector._encoder.vectorize(articles, learn, detector._wants_counts())[0]

    def prepare(self, X: ArticlesLike) -> Articles:
        """Tokenise a stream once, for many fits. This detector is left as it is.

        Parameters
        ----------
        X : list of str, frame or list of dict
            Read in date order, as a new stream.

        Returns
        -------
        Articles
            As from `read`, in input order.
        """
        articles = as_articles(X)
        order = articles.order()
        return clone(self).read(articles.take(order), learn=True).take(order.argsort())

    def stories(self, min_size: int = 1) -> pd.DataFrame:
        """A table of the stories, by id.

        Parameters
        ----------
        min_size : int, default=1
            The fewest articles that a story must have.

        Returns
        -------
        DataFrame
            `story_id`, `size`, `first_date`, `last_date`, `keywords` (a list), `headline` (that of
            an early article which is typical of the story), `kind`, the present `stage`, and the
            likeliest `next_stage`. The last three are None where the tagger can read no article.
        """
        check_number("min_size", min_size)
        labels = self._in_processing_order(self.labels_)
        table, days = self._summaries.table(labels, min_size), self._summaries.days
        _, reading = read_stages(self._evidence, labels, table["story_id"].to_numpy(), days)
        return table.join(stage_columns(reading))

    def stages(self, articles: ArrayLike | None = None, *, on_arrival: bool = False) -> np.ndarray:
        """The stage that each article reports, such as 発生 or 逮捕.

        Parameters
        ----------
        articles : int or array-like of int, default=all
            Positions in `labels_`.
        on_arrival : bool, default=False
            Judge from the article and those of its story that came before it, so that no later
            article changes the answer. By default the whole story so far is read, by date.

        Returns
        -------
        ndarray of objects
            None for an article that the tagger cannot read.
        """
        places, labels = self._places(articles), self._in_processing_order(self.labels_)
        days = None if on_arrival else self._summaries.days
        rows, reading = read_stages(self._evidence, labels, labels[places], days)
        stages = np.full(len(labels), None)
        stages[rows] = reading.stages_on_arrival if on_arrival else reading.stages
        return stages[places]

    def candidates(self, first: int = 0) -> Candidates:
        """The three likeliest stories of each article when it arrived.

        Parameters
        ----------
        first : int, default=0
            The position in `labels_` to start from.

        Returns
        -------
        stories, probabilities : ndarray of shape (n_articles - first, 3)
            -1 and 0 where there were fewer.
        """
        places = self._column("place")[first:]
        return self.clusterer_.candidates(places)

    def explain(self, articles: ArrayLike | None = None) -> pd.DataFrame:
        """Why each article is where it is.

        Parameters
        ----------
        articles : int or array-like of int, default=all
            Positions in `labels_`.

        Returns
        -------
        DataFrame
            Indexed by `article`, with its `headline`, `story_id`, `new_story` and `probability`.
            `nearest` is the most similar earlier article of its story or, for a new story, of the
            runner-up; it comes with its `nearest_headline`, and the shared `words` that weighed
            most. `runner_up` is the likeliest other story, with its `runner_up_probability`.
            -1 stands for no article or story.
        """
        places = self._places(articles)
        names = None if "namer" in self._encoder.parts else self.vectorizer_.get_feature_names_out()
        return explanation_table(
            self.clusterer_,
            self._summaries,
            names,
            places,
            self._in_processing_order(np.arange(self._results.size)),
        )

    def related(self, story: int | None = None, min_probability: float = 0.1) -> pd.DataFrame:
        """The stories that were near misses for one another's articles.

        Parameters
        ----------
        story : int, default=all
        min_probability : float, default=0.1

        Returns
        -------
        DataFrame
            `story_id` and `related_id`, each pair both ways round; the `probability` of the
            closest miss, by which they are sorted; and the related story's `size` and `headline`.
        """
        check_number("min_probability", min_probability, 0, 1)
        stories = self.stories()
        if story is not None:
            check_number("story", story, 0, len(stories) - 1, whole=True)
        return related_table(self.labels_, self.candidates(), stories, story, min_probability)

    def _places(self, articles: ArrayLike | None) -> np.ndarray:
        places, n = self._column("place"), self._results.size
        if not n:
            raise ValueError("No article has been clustered yet; call fit or partial_fit.")
        chosen = np.arange(n) if articles is None else np.atleast_1d(articles)
        if chosen.ndim != 1 or (
            len(chosen)
            and (chosen.dtype.kind not in "iu" or not -n <= chosen.min() <= chosen.max() < n)
        ):
            raise ValueError(f"articles must be positions in labels_, below {n}; got {articles!r}.")
        return places[chosen.astype(np.int64)]

    def _start(self) -> None:
        parts = {name: getattr(self, name) for name in _TRANSFORMERS}
        for name, part in parts.items():
            if isinstance(part, str):
                check_option(name, part, ("passthrough",))
            else:
                parts[name] = self._new_part(name)
        self.clusterer_ = self._new_part("clusterer")
        if not isinstance(self.clusterer_, OnlineTopicClusterer):
            raise ValueError(
                "clusterer must be an OnlineTopicClusterer; use a Pipeline for others."
            )
        self._encoder, self._summaries = Encoder(parts), Summaries()
        self._evidence = EvidenceLog(self.tagger)
        self._results = Growing.empty(_RESULT)

    def _ready(self, learn: bool) -> Self:
        """This detector with its parts started or, if it must not change, a copy that is."""
        detector: Self = self if learn or self.__sklearn_is_fitted__() else clone(self)
        if not detector.__sklearn_is_fitted__():
            detector._start()
        detector._pass_down_parameters()
        return detector

    def _pass_down_parameters(self) -> None:
        check_option("mode", self.mode, MODES)
        self.clusterer_.mode = self.mode
        if self.threshold is not None:
            self.clusterer_.threshold = self.threshold
        if self.n_jobs is not None and hasattr(self.extractor_, "n_jobs"):
            self.extractor_.n_jobs = self.n_jobs

    def _wants_counts(self) -> bool:
        return self.clusterer_.linkage == "paper"

    def _learn(self, batches: Iterable[ArticlesLike]) -> None:
        self._pass_down_parameters()
        n_before = self._results.size
        places: list[np.ndarray] = []
        pieces = self._rows(batches, places)
        if self.mode == "online":
            for rows, dates in pieces:
                self.clusterer_.partial_fit(rows, timestamps=dates)
        else:
            self.clusterer_.partial_fit_batches(
                (rows.astype(np.float32), dates) for rows, dates in pieces
            )
        if self._summaries.size > n_before:
            self._record(places[0] if len(places) == 1 else np.concatenate(places))

    def _rows(
        self, batches: Iterable[ArticlesLike], places: list[np.ndarray]
    ) -> Iterator[tuple[Any, np.ndarray | None]]:
        """Learn from each piece, and give its rows and dates. Each batch adds to `places`."""
        for X in batches:
            articles = as_articles(X)
            order = articles.order()
            places.append(self._summaries.size + order.argsort())
            for piece in self._pieces(articles if len(articles) == 1 else articles.take(order)):
                piece = self._encoder.read(piece, learn=True)
                rows, words = self._encoder.vectorize(piece, True, self._wants_counts())
                self._summaries.add(piece, words)
                self._evidence.add(piece)
                yield rows, piece.dates

    def _pieces(self, articles: Articles) -> Iterator[Articles]:
        n_pieces = sum(map(len, articles.texts)) // _PIECE_CHARACTERS + 1
        if n_pieces > 1 and self._encoder.can_work_in_pieces:
            yield from map(
                articles.take, filter(len, np.array_split(range(len(articles)), n_pieces))
            )
        elif len(articles):
            yield articles

    def _record(self, places: np.ndarray) -> None:
        results, clusterer = np.empty(len(places), _RESULT), self.clusterer_
        results["label"], results["place"] = clusterer.labels_[places], places
        results["probability"] = clusterer.probability_[places]
        results["novelty"] = clusterer.novelty_[places]
        self._results.extend(results)

    def _in_processing_order(self, values: np.ndarray) -> np.ndarray:
        ordered = np.empty_like(values)
        ordered[self._column("place")] = values
        return ordered

    def export_state(self) -> dict[str, Any]:
        """The stream so far, for `sktdt.persistence`.

        Returns
        -------
        dict
            Under the keys that docs/format.md describes.
        """
        parts = {name: self._encoder.parts[name] for name in _TRANSFORMERS}
        stream = {"started": sorted(self._encoder.started), "places": self._column("place")}
        kept = self._summaries.export() | self._evidence.export()
        return parts | {"clusterer": self.clusterer_} | stream | kept

    @whole_or_nothing
    def import_state(self, state: dict[str, Any]) -> None:
        """The inverse of `export_state`.

        Parameters
        ----------
        state : dict
        """
        parts = {name: state[name] for name in _TRANSFORMERS}
        self._encoder, self.clusterer_ = (
            Encoder(parts, frozenset(state["started"])),
            state["clusterer"],
        )
        self._summaries, self._results = Summaries.restore(state), Growing.empty(_RESULT)
        n = self._summaries.size
        self._evidence = EvidenceLog.restore(state, n)
        places = saved_array(state, "places", np.int64, (n,), 0, n - 1)
        if n != len(getattr(self.clusterer_, "labels_", ())) or len(np.unique(places)) != n:
            raise ValueError("The saved articles and clusterer do not match.")
        if n:
            if self.vectorizer_.n_features != self.clusterer_.n_features_in_:
                raise ValueError("The saved vectorizer and clusterer differ in width.")
            self._record(places)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags
