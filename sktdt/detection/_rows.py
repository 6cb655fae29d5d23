"""Rows on their way into a clusterer."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from sktdt._jit import kernel


class Rows(NamedTuple):
    """The arrays of a CSR matrix, without the cost of building one for each article."""

    indptr: np.ndarray
    columns: np.ndarray
    weights: np.ndarray

    @classmethod
    def from_matrix(cls, X: Any) -> "Rows":
        """Rows with each column at most once and no stored zero. X is not changed."""
        matrix = sparse.csr_matrix(X, dtype=np.float64, copy=True)
        matrix.check_format(full_check=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return cls(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data)

    @classmethod
    def stack(cls, parts: list["Rows"]) -> "Rows":
        """The rows of all the parts. The list is emptied on the way, to free their memory."""
        lengths = np.concatenate([[0], *(np.diff(part.indptr) for part in parts)])
        indptr = lengths.cumsum(dtype=np.int64)
        end = indptr[-1]
        dtype = parts[0].weights.dtype if parts else np.float64
        columns, weights = np.empty(end, np.int32), np.empty(end, dtype)
        while parts:
            part = parts.pop()
            start = end - len(part.columns)
            columns[start:end], weights[start:end], end = part.columns, part.weights, start
        return cls(indptr, columns, weights)

    def row_of(self, entry: Any) -> int:
        """The row that holds this entry."""
        return int(np.searchsorted(self.indptr, entry, side="right")) - 1

    def to_matrix(self, n_features: int) -> sparse.csr_matrix:
        """A matrix that shares these arrays."""
        shape = (len(self.indptr) - 1, n_features)
        return sparse.csr_matrix((self.weights, self.columns, self.indptr), shape)

    def to_unit(self) -> "Rows":
        """Rows of length 1, in single precision."""
        return self._replace(weights=_unit_weights(self.indptr, self.weights))


@kernel
def _unit_weights(indptr: np.ndarray, weights: np.ndarray) -> np.ndarray:
    result = np.empty(len(weights), np.float32)
    for row in range(len(indptr) - 1):
        # Scaling by the largest first keeps the squares from overflowing or vanishing.
        largest = 1e-300
        for entry in range(indptr[row], indptr[row + 1]):
            largest = max(largest, abs(weights[entry]))
        squares, scale = 1e-300, 1 / largest
        for entry in range(indptr[row], indptr[row + 1]):
            squares += (weights[entry] * scale) ** 2
        length = np.sqrt(squares)
        for entry in range(indptr[row], indptr[row + 1]):
            result[entry] = weights[entry] * scale / length
    return result
