"""Detection does not depend on the story that is tracked, so one run can serve many trackers."""

from copy import copy
from typing import Any, Self

import numpy as np

from ..detection import StoryDetector
from ..text import Articles


class ReplayedDetector(StoryDetector):
    """Tells a `StoryTracker` what a fitted detector found, for prepared articles in its order."""

    _found: tuple[np.ndarray, ...]
    _first: int
    _end: int

    @classmethod
    def of(cls, detector: StoryDetector) -> Self:
        """A replay of this detector's stream, from its start."""
        self = cls()
        self._found, self._first, self._end = (detector.labels_, *detector.candidates()), 0, 0
        return self

    def starting_at(self, row: int) -> Self:
        """A replay whose first article is this one."""
        other = copy(self)
        other._first = other._end = row  # noqa: SLF001
        return other

    def __sklearn_clone__(self) -> Self:
        return self.starting_at(self._first)

    def read(self, X: Any, learn: bool = False) -> Articles:
        return X  # type: ignore[no-any-return]

    def partial_fit(self, X: Any, y: object = None) -> Self:
        self._end += len(X)
        return self

    @property
    def labels_(self) -> np.ndarray:
        return self._found[0][self._first : self._end]

    def candidates(self, first: int = 0) -> Any:
        return tuple(column[self._first + first : self._end] for column in self._found[1:])
