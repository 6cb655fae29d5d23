"""Raw articles in, the timeline of a story out."""

from collections.abc import Hashable
from copy import copy, deepcopy
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._arrays import Growing
from .._base import Composition
from .._undo import whole_or_nothing
from .._validation import check_number, check_option
from ..detection import StoryDetector
from ..metrics import ScoringError
from ..phases import PhaseSegmenter, StageTagger, TaggerPart
from ..text import Articles, ArticlesLike, as_articles
from ._decision import DEFAULT_PROBABILITY, shipped_weights
from ._labels import check_has_seed, read_stories, tracking_score
from ._paper_gate import LOWEST_SCORE
from ._phase_tracker import PhaseTracker
from ._reader import Reader
from ._story import Rules
from ._stream import Stream
from ._timeline import PhaseCache, build_timeline, dates_at

_LOGGED = ("score", "probability")


class StoryTracker(ClassifierMixin, Composition):
    """Follow one story, or several, from seed articles through a stream.

    An article is a string, or a row of a frame with `text` and optionally `title` and `date`. Each
    is decided on as it arrives, from earlier articles alone. A learned rule gives the probability
    that it belongs to the story, from its score under the story's `PhaseTracker`, the time since
    the story's last article, and the clusters of a `StoryDetector`. A late article is judged at its
    distance in time, before or after. Only where several stories are followed, the articles dated
    before a story's first seed are its background.

    Parameters
    ----------
    threshold : float, optional
        The probability that an article must exceed. The default, 0.4, suits a reader; 0.04 misses
        little and has about the least NIST cost. With the paper's gate it is that gate's distance,
        and the default is the tracker's.
    tracker : PhaseTracker, optional
    detector : StoryDetector, optional
        Must be online. Its extractor tokenises for the tracker too.
    segmenter : PhaseSegmenter, optional
        Draws the timeline's phases in place of the stages. By default, one does so only for a
        story in which most articles have no stage.
    tagger : StageTagger or "passthrough", optional
        A fitted tagger, which names the timeline's stages. The default is the pretrained one, and
        "passthrough" names none. A new one applies from the next `fit`.
    detection : bool, default=True
        False leaves the tracker to work alone.
    block_size : int, optional
        Work in the paper's blocks of this many articles: those that detection finds in a block
        train the tracker before it tests the others. Results for an unfinished block may change
        as it fills.
    alpha : float, optional
        End detection once the cohesion of the story's cluster reaches this.
    beta : float, optional
        End tracking once M reaches this. M is the story's articles, plus the free parameters of
        the HMM's chain (24 for 5 states), plus the sum of the articles' log perplexities. Once
        both have ended, later articles are rejected without being read.
    n_jobs : int, optional
        Workers for tokenising, and for following several stories. Results do not depend on it.

    Attributes
    ----------
    stories_ : list
        The names of the stories: the columns of `y`, or ``[0]`` for a flat `y`.
    trackers_ : list of PhaseTracker
        A copy of each story's tracker as it now stands.
    probabilities_ : ndarray of shape (n_articles_,) or (n_articles_, n_stories)
        For each article since `fit`, in input order, the probability that it is the story's. NaN
        for the history and other background, after a stop, and with the paper's gate.
    scores_ : ndarray of the same shape
        Each article's score under the story's tracker, from its words alone.
    threshold_ : float
        An article is accepted if its probability is greater; with the paper's gate, its score.
    dates_ : ndarray of shape (n_articles_,), or None
    n_articles_ : int
    classes_ : ndarray
        Always ``[0, 1]``.

    Examples
    --------
    >>> history = ["港北区の倉庫で火災があり、放火の疑いがある。", "市長選挙が告示された。"]
    >>> stream = ["日銀は金利を据え置いた。", "港北区の倉庫火災で、放火の疑いで男を逮捕した。"]
    >>> tracker = StoryTracker().fit(history, [1, 0])
    >>> tracker.predict(stream)
    array([0, 1])
    >>> tracker.track(stream)[["article", "found_by"]]
       article   found_by
    0        0       seed
    1        3  detection
    """

    _default_parts: ClassVar = {
        "tracker": PhaseTracker,
        "detector": StoryDetector,
        "segmenter": PhaseSegmenter,
    }
    _fitted_parts = ("tagger",)

    def __init__(
        self,
        threshold: float | None = None,
        *,
        tracker: PhaseTracker | None = None,
        detector: StoryDetector | None = None,
        segmenter: PhaseSegmenter | None = None,
        tagger: StageTagger | str | None = None,
        detection: bool = True,
        block_size: int | None = None,
        alpha: float | None = None,
        beta: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.threshold = threshold
        self.tracker = tracker
        self.detector = detector
        self.segmenter = segmenter
        self.tagger = tagger
        self.detection = detection
        self.block_size = block_size
        self.alpha = alpha
        self.beta = beta
        self.n_jobs = n_jobs

    def set_params(self, **params: Any) -> Self:
        """Set parameters. Those of a part, such as `tracker__k`, apply to a stream from now on.

        Parameters
        ----------
        **params

        Returns
        -------
        self
        """
        super().set_params(**params)
        if not self.__sklearn_is_fitted__():
            return self
        parts, stream = {key.partition("__")[0] for key in params}, self._stream
        if "tracker" in parts:
            changed = self._new_part("tracker").get_params(deep=False)
            stream.stories = [
                replace(story, tracker=copy(story.tracker).set_params(**changed))
                for story in stream.stories
            ]
        if "segmenter" in parts:
            self._phases = [PhaseCache() for _ in stream.stories]
        for key, value in params.items():
            if key.startswith("detector__") or key == "n_jobs":
                stream.reader.detector.set_params(**{key.removeprefix("detector__"): value})
        return self

    @whole_or_nothing
    def fit(self, X: ArticlesLike, y: ArrayLike | None = None) -> Self:
        """Read the history, and learn the story from its seeds.

        Parameters
        ----------
        X : list of str, or frame
        y : array-like of shape (n_articles,) or (n_articles, n_stories), optional
            1 for a seed and 0 for the background; by default all are seeds. For several stories,
            give a column for each. A frame's column names name them.

        Returns
        -------
        self
        """
        history, tracker = as_articles(X), self._new_part("tracker")
        self._new_part("segmenter")  # so that a wrong one is refused now
        names, seeds = read_stories(y, len(history))
        titles = ["The story"] if names is None else [f"Story {name!r}" for name in names]
        by_title = dict(zip(titles, seeds.T, strict=True))
        for title, flags in by_title.items():
            check_has_seed(flags, title)
        stream = Stream(Reader(self._new_detector()), TaggerPart(self.tagger))
        stream.start(tracker, history, by_title, self._rules(tracker, stream))
        self._adopt(stream, names, np.full((*seeds.shape, len(_LOGGED)), np.nan), history.dates)
        return self

    def decision_function(self, X: ArticlesLike) -> np.ndarray:
        """By how much each article of a stream passes the threshold, adapting on a copy.

        Parameters
        ----------
        X : list of str, or frame
            The articles that follow those given so far.

        Returns
        -------
        ndarray of shape (n_articles,) or (n_articles, n_stories)
            The probability less `threshold_`.
        """
        articles, rules = self._continuation(X)
        stream, first = self._stream.copy(), self.n_articles_
        margins = np.empty((len(articles), len(stream.stories)))
        for positions, found in (stream.advance(articles, first, rules), stream.finish(rules)):
            margins[positions[positions >= first] - first] = found["margin"][positions >= first]
        margins[np.isnan(margins)] = (LOWEST_SCORE if rules.weights is None else 0) - rules.cutoff
        return self._shaped(margins)

    def predict(self, X: ArticlesLike) -> np.ndarray:
        """Find the story's articles in a stream, adapting on a copy.

        Parameters
        ----------
        X : list of str, or frame
            The articles that follow those given so far.

        Returns
        -------
        ndarray of shape (n_articles,) or (n_articles, n_stories)
            1 for the story, else 0.
        """
        return (self.decision_function(X) > 0).astype(int)

    def score(
        self, X: ArticlesLike, y: ArrayLike | None = None, sample_weight: None = None
    ) -> float:
        """One minus the normalised NIST tracking cost of `predict`.

        Parameters
        ----------
        X : list of str, or frame
            The articles that follow those given so far.
        y : array-like of shape (n_articles,) or (n_articles, n_stories)
        sample_weight : None

        Returns
        -------
        float
            1 is perfect, and rejecting everything gives 0.
        """
        return tracking_score(y, self.predict(X), sample_weight)

    @whole_or_nothing
    def track(self, X: ArticlesLike) -> pd.DataFrame:
        """Go through a stream, adapting for good.

        Parameters
        ----------
        X : list of str, or frame
            The articles that follow those given so far.

        Returns
        -------
        DataFrame
            The `timeline` of the story so far.
        """
        return self.update(X).timeline()

    @whole_or_nothing
    def update(self, X: ArticlesLike) -> Self:
        """As `track`, without building the timeline. Several calls equal one long call.

        Parameters
        ----------
        X : list of str, or frame
            The articles that follow those given so far.

        Returns
        -------
        self
        """
        articles, rules = self._continuation(X)
        positions, verdicts = self._stream.advance(articles, self.n_articles_, rules)
        self._log.extend(np.full((len(articles), len(self.stories_), len(_LOGGED)), np.nan))
        self._log.keep(positions)
        for column, name in enumerate(_LOGGED):
            self._log.values[positions, :, column] = verdicts[name]
        if self._dates is not None and articles.dates is not None:
            self._dates.extend(articles.dates)
        return self

    def timeline(self) -> pd.DataFrame:
        """The seeds and accepted articles, by story and then by date.

        Returns
        -------
        DataFrame
            `story`; `article`, the position among all articles since `fit`; `date`; `headline`;
            `score`, NaN for a seed; `probability`, 1 for a seed; `clear`, False below a probability
            of one half; `phase` and `phase_name`, which are the stages numbered as they first
            appear, or else the segmenter's phases; `found_by`, "seed", "detection" or "tracking";
            the `words` that decided it; and its `stage`, None if the tagger cannot read it. Stages
            and phases may be redrawn as the story grows.
        """
        stream = self._settled()[0]
        return build_timeline(
            self.stories_, stream.stories, stream.tagger, self._phases, self.dates_, self.segmenter
        )

    def stops(self) -> pd.DataFrame:
        """Where the stopping rules ended the work.

        Returns
        -------
        DataFrame
            `story`; `rule`, "detection" or "tracking"; the last `article` that it read, and its
            `date`; and the `value` that reached `alpha` or `beta`.
        """
        rows = [
            (name, rule, *stop)
            for story, name in zip(self._settled()[0].stories, self.stories_, strict=True)
            for rule, stop in story.stops.items()
        ]
        stops = pd.DataFrame(rows, columns=["story", "rule", "article", "value"])
        stops.insert(3, "date", dates_at(self.dates_, stops["article"].tolist()))
        return stops

    def prepare(self, X: ArticlesLike) -> Articles:
        """Clean and tokenise a stream once, for many fits. This tracker is left as it is.

        Parameters
        ----------
        X : list of str, or frame

        Returns
        -------
        Articles
            Every method takes them, or some of them, as X.
        """
        return self._new_detector().prepare(X)

    @property
    def trackers_(self) -> list[PhaseTracker]:
        stream = self._settled()[0]
        trackers = [deepcopy(story.tracker) for story in stream.stories]
        backgrounds = stream.reader.background.copies(len(trackers))
        for tracker, background in zip(trackers, backgrounds, strict=True):
            tracker.background_ = background
            if tracker.gate == "paper":
                tracker.set_params(threshold=-self.threshold_)
        return trackers

    @property
    def scores_(self) -> np.ndarray:
        return self._logged("score")

    @property
    def probabilities_(self) -> np.ndarray:
        return self._logged("probability")

    @property
    def threshold_(self) -> float:
        return self._fitted_rules().cutoff

    @property
    def dates_(self) -> np.ndarray | None:
        return None if self._dates is None else self._dates.values

    @property
    def n_articles_(self) -> int:
        return self._log.size

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.target_tags.required = False
        tags.classifier_tags.multi_class, tags.classifier_tags.multi_label = False, True
        return tags

    def _new_detector(self) -> StoryDetector:
        detector: StoryDetector = self._new_part("detector")
        if detector.mode != "online":
            raise ValueError(f"The detector's mode must be 'online'; got {detector.mode!r}.")
        if self.n_jobs is not None:
            detector.set_params(n_jobs=self.n_jobs)
        # The tracker tags its stories' articles itself, and the others need no stage.
        return detector.set_params(tagger="passthrough")

    def _rules(self, tracker: PhaseTracker, stream: Stream) -> Rules:
        check_option("detection", self.detection, (True, False))
        if self.block_size is not None:
            check_number("block_size", self.block_size, 1, whole=True)
        if self.alpha is not None:
            check_number("alpha", self.alpha, 0, 1)
            if not stream.reader.can_measure_cohesion():
                raise ValueError("alpha cannot be turned on in the middle of a stream; call fit.")
        if self.beta is not None:
            check_number("beta", self.beta, 0)
        paper = tracker.gate == "paper"
        default = tracker.threshold if paper else DEFAULT_PROBABILITY
        threshold = default if self.threshold is None else self.threshold
        check_number("threshold", threshold, 0, 100)
        return Rules(
            cutoff=-float(threshold) if paper else float(threshold),
            weights=None if paper else shipped_weights(),
            detection=bool(self.detection),
            block_size=self.block_size,
            alpha=self.alpha,
            beta=self.beta,
            n_jobs=self.n_jobs,
            several_stories=len(stream.stories) > 1,
        )

    def _fitted_rules(self) -> Rules:
        check_is_fitted(self)
        return self._rules(self._stream.stories[0].tracker, self._stream)

    def _continuation(self, X: ArticlesLike) -> tuple[Articles, Rules]:
        rules, articles = self._fitted_rules(), as_articles(X)
        if len(articles) and (articles.dates is None) != (self._dates is None):
            had, has = ("no dates", "dates") if self._dates is None else ("dates", "none")
            raise ScoringError(
                f"The history had {had}, but these articles have {has}. "
                "Give a 'date' column to both or to neither."
            )
        return articles, rules

    def _settled(self) -> tuple[Stream, np.ndarray, np.ndarray]:
        """The stream as if its unfinished block ended here, with that block's results."""
        rules = self._fitted_rules()
        stream = self._stream.copy() if len(self._stream.waiting) else self._stream
        return stream, *stream.finish(rules)

    def _logged(self, name: str) -> np.ndarray:
        _, positions, verdicts = self._settled()
        values = self._log.values[:, :, _LOGGED.index(name)].copy()
        values[positions] = verdicts[name]
        return self._shaped(values)

    def _shaped(self, values: np.ndarray) -> np.ndarray:
        return values[:, 0] if self._names is None else values

    def _adopt(
        self,
        stream: Stream,
        names: list[Hashable] | None,
        log: np.ndarray,
        dates: np.ndarray | None,
    ) -> None:
        self._stream, self._names = stream, names
        self._log, self._dates = Growing(log), None if dates is None else Growing(dates)
        self._phases = [PhaseCache() for _ in stream.stories]
        self.stories_, self.classes_ = list(names or [0]), np.array([0, 1])

    def export_state(self) -> dict[str, Any]:
        """The stream so far.

        Returns
        -------
        dict
            `names`, None for a flat y; each article's `scores`, `probabilities` and `dates`; the
            `detector`, `background` and `n_read`; the `words` and `word_offsets` for cohesion; the
            articles `waiting` in an unfinished block; the `tagger`; and the `stories`, each with
            its `tracker`, `progress`, `members`, their `evidence`, and `stops`.
        """
        log = {"scores": self._log.values[:, :, 0], "probabilities": self._log.values[:, :, 1]}
        return log | {"names": self._names, "dates": self.dates_} | self._stream.export()

    @whole_or_nothing
    def import_state(self, state: dict[str, Any]) -> None:
        """Continue from a saved state.

        Parameters
        ----------
        state : dict
            What `export_state` gave.
        """
        log = np.stack([state["scores"], state["probabilities"]], axis=-1).astype(float)
        dates = None if state["dates"] is None else np.array(state["dates"], "datetime64[us]")
        stream, n_stories = Stream.restore(state, len(log)), len(state["names"] or [0])
        if log.shape[1:-1] != (n_stories,) or len(stream.stories) != n_stories:
            raise ValueError("The saved names, scores and stories do not match.")
        if dates is not None and dates.shape != (len(log),):
            raise ValueError("The saved dates and scores do not match.")
        self._adopt(stream, state["names"], log, dates)
