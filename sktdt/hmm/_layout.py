"""The groups of arrays that the kernels take."""

from typing import NamedTuple, TypeAlias

import numpy as np

from ._vector import LANES, Pointer

# What scaling loses lies below 1e-308, and cannot show while every state is predicted above this.
LEAST_PREDICTION = 1e-180


class PaddedModel(NamedTuple):
    """A model's arrays, each row padded to whole vectors. `reverse` is `trans` transposed."""

    start: np.ndarray
    trans: np.ndarray
    reverse: np.ndarray
    table: np.ndarray

    @classmethod
    def pad(cls, start: np.ndarray, trans: np.ndarray, table: np.ndarray) -> "PaddedModel":
        """Copy arrays of shapes (states,), (states, states) and (symbols, states)."""
        n = len(start)
        model = _filled_model(n, len(table), 0.0)
        model.start[:n], model.table[:, :n] = start, table
        model.trans[:, :n], model.reverse[:, :n] = trans, trans.T
        # Padding is always reached and never emits, so it does not look like a vanishing state.
        model.trans[:, n:] = model.reverse[:, n:] = 1.0
        return model

    def logarithms(self) -> "PaddedModel":
        """The model in logarithms, padded with -inf."""
        n = len(self.trans)
        logs = _filled_model(n, len(self.table), -np.inf)
        with np.errstate(divide="ignore"):
            for source, target in zip(self, logs, strict=True):
                # NumPy vectorises the logarithm only over a contiguous array.
                target[..., :n] = np.log(source[..., :n].copy())
        return logs


class SortedSequences(NamedTuple):
    """Sequences, longest first: where each begins in `symbols`, its length and its weight."""

    symbols: np.ndarray
    firsts: np.ndarray
    lengths: np.ndarray
    weights: np.ndarray


class SweepSpace(NamedTuple):
    """Working memory: a block's lattice, the scale of each of its rows, and spare rows."""

    lattice: np.ndarray
    inverses: np.ndarray
    scratch: np.ndarray


class SweepResults(NamedTuple):
    """What a sweep fills in. Step t's state probabilities are added to `states[targets[t]]`."""

    log_likelihoods: np.ndarray
    prefixes: np.ndarray
    targets: np.ndarray
    states: np.ndarray
    start_counts: np.ndarray
    trans_counts: np.ndarray


# The symbols, firsts and lengths of one block of sequences, and how many it has.
Block: TypeAlias = tuple[Pointer, Pointer, Pointer, int]


def aligned_rows(n_rows: int, width: int) -> np.ndarray:
    """An empty array in which no vector straddles two cache lines."""
    buffer = np.empty(n_rows * width + LANES)
    skip = -buffer.__array_interface__["data"][0] // 8 % LANES
    return buffer[skip : skip + n_rows * width].reshape(n_rows, width)


def _filled_model(n: int, n_symbols: int, value: float) -> PaddedModel:
    rows = aligned_rows(1 + 2 * n + n_symbols, -(-n // LANES) * LANES)
    rows.fill(value)
    return PaddedModel(rows[0], rows[1 : n + 1], rows[n + 1 : 2 * n + 1], rows[2 * n + 1 :])
