"""What the clusterer and the detector both report of a stream."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from sktdt._arrays import Growing, saved_array
from sktdt.detection._index import Assignment


class StreamResults:
    """`labels_` and `novelty_` in input order, at a constant cost for each row."""

    @property
    def labels_(self) -> np.ndarray:
        """The story of every article since `fit`, in input order."""
        check_is_fitted(self)
        return _read_only(self._labels)

    @property
    def novelty_(self) -> np.ndarray:
        """The first-story score of every article since `fit`, in input order."""
        check_is_fitted(self)
        return _read_only(self._novelty)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_labels")

    def _start_results(self) -> None:
        self._labels = Growing.empty(np.int64)
        self._novelty = Growing.empty(np.float64)

    def _record(self, assignment: Assignment, order: np.ndarray | None = None) -> None:
        """Keep the results of a batch that was processed in `order`, or else as it came."""
        back = slice(None) if order is None or len(order) == 1 else order.argsort()
        self._labels.extend(assignment.labels[back])
        self._novelty.extend(assignment.novelty[back])

    def _export_results(self) -> dict[str, Any]:
        return {"labels": self._labels.values, "novelty": self._novelty.values}

    def _import_results(self, state: dict[str, Any], n_stories: int) -> None:
        self._labels = Growing(saved_array(state, "labels", np.int64, low=0, high=n_stories - 1))
        self._novelty = Growing(saved_array(state, "novelty", np.float64, (self._labels.size,)))


def _read_only(array: Growing) -> np.ndarray:
    view = array.values
    view.flags.writeable = False
    return view


def score_continuation(
    continued_labels: Callable[[], np.ndarray], n_before: int, y: Any, sample_weight: Any
) -> float:
    """B-cubed F1 of the labels that come after the first `n_before`."""
    # Detection alone should not wait for the metrics and their scorers to load.
    from sktdt.metrics import ScoringError, bcubed_f1

    if sample_weight is not None:
        raise ScoringError("B-cubed weighs all articles alike; leave sample_weight out.")
    try:
        labels = continued_labels()
    except ValueError as error:
        # A search would turn any other error into NaN, and let the first candidate win.
        raise ScoringError(str(error)) from error
    return bcubed_f1(y, labels[n_before:])
