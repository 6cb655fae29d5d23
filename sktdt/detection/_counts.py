"""IDF for rows that come as plain counts, since the learned decision was fitted on TF-IDF."""

from typing import Any

import numpy as np

from sktdt._arrays import Growing, saved_array
from sktdt._jit import kernel
from sktdt._undo import whole_or_nothing
from sktdt.detection._rows import Rows

# A shorter row may have equal weights by chance, and has few common words to drown the rest.
FEWEST_WORDS = 30
# As in ProbabilisticTfidf: a stream's first rows keep the words that they share.
_PRIOR_ROWS = 40
_ROUNDING = 1e-4


class CountedWords:
    """How many rows of counts have had each column."""

    def __init__(self, n_features: int) -> None:
        self.n_rows, self._n_features = 0, n_features
        self._frequencies = Growing.empty(np.int32)

    def weigh(self, rows: Rows, learn: bool) -> Rows:
        """Each row of counts, at any scale, as of its arrival; other rows stay as they are."""
        chosen = _rows_of_counts(rows)
        if not len(chosen):
            return rows
        return self._learn(rows, chosen) if learn else self._weighed(rows, chosen, False)

    @whole_or_nothing
    def _learn(self, rows: Rows, chosen: np.ndarray) -> Rows:
        if self.n_rows:
            self._frequencies.keep(rows.columns)
        else:
            self._frequencies = Growing.zeros((self._n_features,), np.int32)
        weighed = self._weighed(rows, chosen, True)
        self.n_rows += len(chosen)
        return weighed

    def _weighed(self, rows: Rows, chosen: np.ndarray, learn: bool) -> Rows:
        seen = self._frequencies.buffer
        return rows._replace(weights=_with_idf(rows, chosen, seen, self.n_rows, learn))

    def export(self) -> dict[str, Any]:
        """The state under the keys that docs/format.md describes."""
        columns = np.flatnonzero(self._frequencies.values)
        frequencies = self._frequencies.values[columns]
        return {"n_rows": self.n_rows, "columns": columns, "frequencies": frequencies}

    def restore(self, state: dict[str, Any]) -> None:
        """Load what `export` gave."""
        self.n_rows = int(saved_array(state, "n_rows", np.int64, (), 0, 2**31 - 1))
        self._frequencies = Growing.zeros((self._n_features * bool(self.n_rows),), np.int32)
        columns = saved_array(state, "columns", np.int64, low=0, high=self._frequencies.size - 1)
        self._frequencies.values[columns] = saved_array(
            state, "frequencies", np.int32, columns.shape, 1, self.n_rows
        )


@kernel
def _rows_of_counts(rows: Rows) -> np.ndarray:
    """Those whose weights are all whole multiples of their least."""
    chosen, n_chosen = np.empty(len(rows.indptr) - 1, np.int64), 0
    for row in range(len(chosen)):
        start, end = rows.indptr[row], rows.indptr[row + 1]
        if end - start < FEWEST_WORDS:
            continue
        least, is_whole = np.inf, True
        for entry in range(start, end):
            least = min(least, abs(np.float64(rows.weights[entry])))
        for entry in range(start, end):
            fraction = abs(np.float64(rows.weights[entry])) / least % 1
            is_whole = bool(min(fraction, 1 - fraction) < _ROUNDING)
            if not is_whole:
                break
        chosen[n_chosen] = row
        n_chosen += is_whole
    return chosen[:n_chosen]


@kernel
def _with_idf(
    rows: Rows, chosen: np.ndarray, frequencies: np.ndarray, n_before: int, learn: bool
) -> np.ndarray:
    weights = rows.weights.astype(np.float64)
    for number in range(len(chosen)):
        n_rows = n_before + learn * number + 1 + _PRIOR_ROWS
        for entry in range(rows.indptr[chosen[number]], rows.indptr[chosen[number] + 1]):
            column = rows.columns[entry]
            frequency = frequencies[column] + 1 if len(frequencies) else 1
            weights[entry] *= np.log(max(n_rows / frequency, 2.0))
            if learn:
                frequencies[column] = frequency
    return weights
