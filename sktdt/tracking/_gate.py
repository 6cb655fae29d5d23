"""What the two gates have in common, and the loop that takes one through a stream."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from .._validation import check_number
from ..hmm import KViterbiHMM
from ._background import Bags

N_STRONGEST_WORDS = 15


@dataclass(frozen=True)
class GateSettings:
    """A PhaseTracker's checked parameters. `k` is None for all paths."""

    n_states: int
    k: int | None
    direction: str
    n_iter: int
    story_weight: float
    seed: int


class Gate(ABC):
    """One story's model, which scores articles and learns from those that are accepted.

    A greater score is a better fit, and no score is below `lowest`.
    """

    lowest: float
    sign: ClassVar[int]  # -1 where the threshold is a distance

    def __init__(self, settings: GateSettings) -> None:
        self.settings = settings
        self.vocabulary: dict[str, int] = {}

    @classmethod
    def cutoff(cls, threshold: float) -> float:
        """The score that an article must exceed under the user's `threshold`."""
        check_number("threshold", threshold, 0, 100)
        return cls.sign * float(threshold)

    @abstractmethod
    def add_seeds(self, bags: Bags, rows: np.ndarray) -> None:
        """Learn articles that are known to belong to the story."""

    @abstractmethod
    def scores(self, bags: Bags) -> np.ndarray:
        """Each article's score, with the model frozen."""

    @abstractmethod
    def follow(
        self, bags: Bags, rows: np.ndarray, cutoff: float, scores: np.ndarray, context: "Context"
    ) -> Iterator[tuple[int, list[str]]]:
        """Go through `rows`, filling `scores`; yield each accepted row and its strongest words."""

    @abstractmethod
    def hmm(self) -> KViterbiHMM:
        """The story's HMM, with a symbol for each word of `vocabulary`."""

    @abstractmethod
    def export(self) -> dict[str, Any]:
        """Plain data for `restore`."""

    @classmethod
    @abstractmethod
    def restore(cls, settings: GateSettings, state: dict[str, Any]) -> Self:
        """The inverse of `export`."""

    def symbols(self, tokens: list[str]) -> np.ndarray:
        """The symbols of those tokens that the story has used."""
        known = self.vocabulary
        return np.array([known[token] for token in tokens if token in known], np.int64)


class Context:
    """What is known of articles besides their words. This one knows nothing."""

    def weights(self, rows: np.ndarray) -> np.ndarray:
        """Factors for the scores of these rows."""
        return np.ones(len(rows))

    def is_detected(self, row: int) -> bool:
        """Whether detection has put this row in the story's cluster."""
        return False

    def confirm(self, row: int, margin: float) -> None:
        """Hear that a row was learned at `margin` times the cutoff; later weights may change."""
