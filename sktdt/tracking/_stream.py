"""Detection and tracking of several stories over one stream: the 2019 paper's section 4.3."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from scipy import sparse

from .._arrays import Growing, saved_array
from ..detection import cluster_cohesion
from ..text._articles import Articles
from ._background import Background, Bags
from ._gate import Gate
from ._packing import join_articles, join_tokens
from ._story import Block, Story

# Articles are tokenised so many at a time, which bounds memory.
CHUNK = 4096
_FEWEST_FOR_WORKERS = 16
_COHESION_COLUMNS = 2**30


class Rules(NamedTuple):
    """A StoryTracker's checked parameters."""

    cutoff: float
    detection: bool
    block_size: int | None
    alpha: float | None
    beta: float | None
    n_jobs: int | None


@dataclass
class Stream:
    """All that a StoryTracker has learned.

    `waiting` holds the articles of an unfinished block. `words` and `word_offsets` hold those that
    the detector has read, as hashed words, and only if cohesion is wanted.
    """

    detector: Any
    stories: list[Story]
    background: Background = field(default_factory=Background)
    clock: int = 0
    n_clusters: int = 0
    words: Growing = field(default_factory=lambda: Growing.empty(np.int32))
    word_offsets: Growing = field(default_factory=lambda: Growing(np.zeros(1, np.int64)))
    waiting: Articles = field(default_factory=lambda: Articles([]))
    waiting_positions: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))

    def start(self, history: Articles, seeds: np.ndarray, rules: Rules) -> None:
        """Read the history; `seeds` has a column of flags for each story."""
        order = history.order()
        for first in range(0, len(order), CHUNK):
            rows = order[first : first + CHUNK]
            block = self._read(history.take(rows), rows, rules)
            for story, flags in zip(self.stories, seeds[rows].T, strict=True):
                story.add_seeds(block, np.flatnonzero(flags))

    def advance(
        self, articles: Articles, first_position: int, rules: Rules
    ) -> tuple[np.ndarray, np.ndarray]:
        """Decide on each whole block; return those articles' positions, and their scores."""
        order = articles.order()
        articles = join_articles(self.waiting, articles.take(order))
        positions = np.append(self.waiting_positions, first_position + order)
        first, end = 0, len(positions) - len(positions) % (rules.block_size or 1)
        scores = np.full((end, len(self.stories)), np.nan)
        while first < end and self._working(rules):
            size = rules.block_size or (1 if self._may_stop(rules) else CHUNK)
            rows = np.arange(first, min(first + size, end))
            scores[rows] = self._decide(articles.take(rows), positions[rows], rules)
            first += size
        self.waiting = replace(articles.take(range(end, len(positions))), tokens=None)
        self.waiting_positions = positions[end:]
        return positions[:end], scores

    def can_measure_cohesion(self) -> bool:
        """Whether the words of every article that the detector has read were kept."""
        return self.word_offsets.size - 1 == len(self.detector.labels_)

    def finish(self, rules: Rules) -> tuple[np.ndarray, np.ndarray]:
        """As `advance`, for the unfinished block."""
        size = max(len(self.waiting), 1)
        return self.advance(self.waiting.take([]), 0, rules._replace(block_size=size))

    def copy(self) -> "Stream":
        """A stream that can go on without changing this one."""
        return replace(
            self,
            detector=deepcopy(self.detector),
            stories=[story.copy() for story in self.stories],
            background=self.background.copy(),
            words=deepcopy(self.words),
            word_offsets=deepcopy(self.word_offsets),
        )

    def export(self) -> dict[str, Any]:
        """The `detector` (None if it has read nothing), `background` and `stories`.

        Also the `clock`, `n_clusters`, `words`, `word_offsets`, and the `waiting` articles'
        `texts`, `titles`, `dates` and `positions`.
        """
        waiting = {name: getattr(self.waiting, name) for name in ("texts", "titles", "dates")}
        return {
            "detector": self.detector if self.n_clusters else None,
            "background": self.background.export(),
            "stories": [story.export() for story in self.stories],
            "clock": self.clock,
            "n_clusters": self.n_clusters,
            "words": self.words.values,
            "word_offsets": self.word_offsets.values,
            "waiting": waiting | {"positions": self.waiting_positions},
        }

    @classmethod
    def restore(
        cls,
        state: dict[str, Any],
        new_detector: Any,
        restore_gate: Callable[[Any], Gate],
        n_articles: int,
    ) -> "Stream":
        saved = state["waiting"]
        waiting = Articles(saved["texts"], saved["titles"], saved["dates"])
        stories = [Story.restore(restore_gate(story["gate"]), story) for story in state["stories"]]
        for story in stories:
            if not story.members or not all(0 <= m.article < n_articles for m in story.members):
                raise ValueError("A saved story's articles are out of range.")
        words = saved_array(state, "words", np.int32, low=0, high=_COHESION_COLUMNS - 1)
        offsets = saved_array(state, "word_offsets", np.int64, low=0, high=len(words))
        if not len(offsets) or (np.diff(offsets) < 0).any():
            raise ValueError("The saved word offsets are out of order.")
        return cls(
            new_detector if state["detector"] is None else state["detector"],
            stories,
            Background.restore(state["background"]),
            int(state["clock"]),
            int(state["n_clusters"]),
            Growing(words),
            Growing(offsets),
            waiting,
            saved_array(saved, "positions", np.int64, (len(waiting),), 0, n_articles - 1),
        )

    def _detecting(self, rules: Rules) -> bool:
        return rules.detection and any("detection" not in story.stops for story in self.stories)

    def _working(self, rules: Rules) -> bool:
        return self._detecting(rules) or any("tracking" not in s.stops for s in self.stories)

    def _may_stop(self, rules: Rules) -> bool:
        limits = {"detection": rules.alpha if rules.detection else None, "tracking": rules.beta}
        in_force = [rule for rule, limit in limits.items() if limit is not None]
        return any(rule not in story.stops for story in self.stories for rule in in_force)

    def _read(self, articles: Articles, positions: np.ndarray, rules: Rules) -> Block:
        """Tokenise articles that are in date order, once for the detector and all the stories."""
        if rules.n_jobs is not None:
            self.detector.n_jobs = rules.n_jobs
        batch = self.detector._batch(articles)
        parts = list(batch.tokens)
        bags = self.background.read(join_tokens(parts), learn=True)
        clusters = joined = None
        if self._detecting(rules):
            self.detector._learn([batch._replace(tokens=parts)])
            clusters = self.detector.labels_[-len(articles) :]
            # Ids count up, so an article that opens a cluster has the greatest so far.
            known = np.maximum.accumulate(np.append(self.n_clusters, clusters + 1))
            joined, self.n_clusters = clusters < known[:-1], int(known[-1])
            if rules.alpha is not None:
                self._keep_words(bags)
        clock = self.clock + bags.fresh.cumsum()
        self.clock = int(clock[-1])
        return Block(bags, positions, articles.headlines(), clock, articles.days, clusters, joined)

    def _decide(self, articles: Articles, positions: np.ndarray, rules: Rules) -> np.ndarray:
        block, sizes = (
            self._read(articles, positions, rules),
            [len(s.members) for s in self.stories],
        )
        n_workers = min(len(self.stories), effective_n_jobs(rules.n_jobs))
        if n_workers == 1 or len(articles) < _FEWEST_FOR_WORKERS:
            results = _follow(self.stories, block, rules)
        else:
            groups = np.array_split(np.array(self.stories, dtype=object), n_workers)
            tasks = (delayed(_follow)(list(group), block, rules) for group in groups)
            results = [
                pair for done in Parallel(n_workers, prefer="threads")(tasks) for pair in done
            ]
        self.stories = [story for story, _ in results]
        for story, size in zip(self.stories, sizes, strict=True):
            self._apply_stopping_rules(story, size, int(positions[-1]), rules)
        return np.column_stack([scores for _, scores in results])

    def _apply_stopping_rules(self, story: Story, size: int, position: int, rules: Rules) -> None:
        """Each rule looks again only if its side has found something since there were `size`."""
        finders = {member.found_by for member in story.members[size:]}
        if rules.alpha is not None and "detection" in finders:
            cohesion = self._cohesion(story.clusters)
            if cohesion >= rules.alpha:
                story.stops["detection"] = (position, cohesion)
        if rules.beta is not None and "tracking" in finders:
            measure = story.model_measure()
            if measure >= rules.beta:
                story.stops["tracking"] = (position, measure)

    def _keep_words(self, bags: Bags) -> None:
        self.word_offsets.extend(self.words.size + bags.offsets[1:])
        self.words.extend(bags.hashes[bags.ids] % _COHESION_COLUMNS)

    def _cohesion(self, clusters: list[int]) -> float:
        """The greatest cohesion among `clusters`."""
        words, labels = self.words.values, self.detector.labels_
        rows = sparse.csr_matrix(
            (np.ones(len(words)), words.copy(), self.word_offsets.values.copy()),
            shape=(len(labels), _COHESION_COLUMNS),
        )
        return float(cluster_cohesion(rows, labels, clusters)["cohesion"].max())


def _follow(stories: list[Story], block: Block, rules: Rules) -> list[tuple[Story, np.ndarray]]:
    """The stories are returned because a worker in another process changes its own copies."""
    in_blocks = rules.block_size is not None
    return [(story, story.follow(block, rules.cutoff, in_blocks)) for story in stories]
