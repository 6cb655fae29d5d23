"""Lays out checked sequences and models for the kernels, and runs them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed

from .._validation import check_number, check_option
from ._k_best_kernel import N_LINKS, k_best_paths
from ._kernels import BLOCK, FILTER, SCORE, SMOOTH, best_paths, sweep
from ._log_kernels import exact_sweep
from ._vector import LANES

K_BEST_MEMORY_LIMIT = 2**30
# About 30 ms of multiplications: a call to joblib's threads can cost 10 ms.
_WORK_PER_SHARD = 6e8
_MAX_SHARDS = 16
_NO_FLOATS, _NO_ROWS, _NO_STATES = np.empty(0), np.empty((0, 0)), np.empty(0, np.int64)


class Model(NamedTuple):
    """A model's arrays, each row padded to whole vectors. `reverse` is `trans` transposed."""

    start: np.ndarray
    trans: np.ndarray
    reverse: np.ndarray
    table: np.ndarray

    @classmethod
    def pad(cls, start: np.ndarray, trans: np.ndarray, table: np.ndarray) -> "Model":
        """Copy arrays of shapes (states,), (states, states) and (symbols, states)."""
        n = len(start)
        model = cls._of_rows(n, len(table), -(-n // LANES) * LANES, 0.0)
        model.start[:n], model.table[:, :n] = start, table
        model.trans[:, :n], model.reverse[:, :n] = trans, trans.T
        # Padding is always reached and never emits, so it does not look like a vanishing state.
        model.trans[:, n:] = 1.0
        return model

    def logarithms(self) -> "Model":
        """The model in logarithms, padded with -inf."""
        n, width = self.trans.shape
        logs = Model._of_rows(n, len(self.table), width, -np.inf)
        with np.errstate(divide="ignore"):
            for source, target in zip(self, logs, strict=True):
                # NumPy vectorises the logarithm only over a contiguous array.
                target[..., :n] = np.log(source[..., :n].copy())
        return logs

    @classmethod
    def _of_rows(cls, n: int, n_symbols: int, width: int, value: float) -> "Model":
        rows = _aligned(1 + 2 * n + n_symbols, width)
        rows.fill(value)
        return cls(rows[0], rows[1 : n + 1], rows[n + 1 : 2 * n + 1], rows[2 * n + 1 :])


def _aligned(n_rows: int, width: int) -> np.ndarray:
    """An empty array in which no vector straddles two cache lines."""
    buffer = np.empty(n_rows * width + LANES)
    skip = -buffer.__array_interface__["data"][0] // 8 % LANES
    return buffer[skip : skip + n_rows * width].reshape(n_rows, width)


class Batch:
    """Checked sequences, sorted longest first. Results come back in the order given."""

    def __init__(
        self,
        symbols: np.ndarray,
        lengths: np.ndarray,
        weights: np.ndarray | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.symbols, self.lengths, self.n_jobs = symbols, lengths, n_jobs
        self.firsts = lengths.cumsum() - lengths
        self.weights = np.ones(len(lengths)) if weights is None else weights
        # NumPy sorts 16-bit keys by radix.
        keys = ~lengths.astype(np.uint16) if lengths.max() < 2**16 else -lengths
        self._order = keys.argsort(kind="stable")
        self._sorted = (symbols, self.firsts[self._order], lengths[self._order])
        self._sorted_weights = self.weights[self._order]
        self._blocks = np.arange(0, len(lengths), BLOCK)
        self._work: dict[tuple[int, ...], tuple[np.ndarray, ...]] = {}

    def log_likelihoods(self, model: Model) -> np.ndarray:
        """The log-likelihood of each sequence, over all paths."""
        return self._sweep(model, SCORE, self.symbols, _NO_ROWS)[0]

    def filter(self, model: Model) -> tuple[np.ndarray, np.ndarray]:
        """Each prefix's log-likelihood, and the probabilities of its last state."""
        steps = np.arange(len(self.symbols))
        states, prefixes = np.zeros((len(steps), len(model.start))), np.empty(len(steps))
        self._sweep(model, FILTER, steps, states, prefixes)
        return prefixes, np.ascontiguousarray(states[:, : len(model.trans)])

    def posteriors(self, model: Model) -> tuple[np.ndarray, np.ndarray]:
        """Each sequence's log-likelihood, and each step's state probabilities."""
        steps = np.arange(len(self.symbols))
        states = np.zeros((len(steps), len(model.start)))
        log_likelihoods = self._sweep(model, SMOOTH, steps, states)[0]
        return log_likelihoods, np.ascontiguousarray(states[:, : len(model.trans)])

    def count(self, model: Model, emissions: np.ndarray) -> tuple[np.ndarray, ...]:
        """Log-likelihoods and expected starts and transitions; adds to the padded `emissions`."""
        return self._sweep(model, SMOOTH, self.symbols, emissions)

    def viterbi(self, model: Model, *, trace: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """Each sequence's best log-probability and, with `trace`, the states of those paths."""
        logs = tuple(model.logarithms())
        found = np.empty(len(self.lengths))
        path = np.empty(len(self.symbols), np.int64) if trace else _NO_STATES

        def run(blocks: np.ndarray, work: tuple[np.ndarray, ...]) -> None:
            best_paths(logs, (*self._sorted, blocks), work[0], found, path)

        self._run(run, model, trace)
        log_probs = self._unsort(found)
        if trace and log_probs.min() == -np.inf:
            path[np.repeat(log_probs == -np.inf, self.lengths)] = -1
        return log_probs, path

    def k_best(self, model: Model, k: int, direction: str) -> tuple[np.ndarray, np.ndarray]:
        """The k best paths' log-probabilities (sequences, k) and states (k, steps)."""
        check_number("k", k, 1, whole=True)
        check_option("direction", direction, ("forward", "backward"))
        k, (n, width), longest = int(k), model.trans.shape, int(self.lengths.max())
        n_partial, n_heads = (longest + 2) * (width + k), (longest + 1) * min(n, k) * n
        size = 24 * n_partial + 4 * n_heads + 8 * k * (len(self.symbols) + len(self.lengths))
        if size > K_BEST_MEMORY_LIMIT:
            raise ValueError(
                f"k={k} needs {size / 2**30:.3g} GiB of memory here, over the limit of 1 GiB. "
                "Lower k, or decode fewer or shorter sequences at a time."
            )
        start, trans, reverse, table = model.logarithms()
        backward, free = direction == "backward", np.zeros(width)
        if backward:
            logs = (free, reverse, np.vstack([trans, start]), table)
        else:
            logs = (start, trans, np.vstack([reverse, free]), table)
        links, chain = (
            np.empty((n_partial, N_LINKS), np.int32),
            np.empty((longest + 1, 2), np.int64),
        )
        tables = (np.empty(n_partial), links, np.empty(n_heads, np.int32), chain)
        log_probs = np.full((len(self.lengths), k), -np.inf)
        paths = np.full((k, len(self.symbols)), -1, np.int64)
        batch = (self.symbols, self.firsts, self.lengths)
        k_best_paths(logs, batch, backward, tables, (log_probs, paths))
        return log_probs, paths

    def _sweep(
        self,
        model: Model,
        mode: int,
        targets: np.ndarray,
        states: np.ndarray,
        prefixes: np.ndarray = _NO_FLOATS,
    ) -> tuple[np.ndarray, ...]:
        """Log-likelihoods, starts and transitions. Step t's states add to `states[targets[t]]`."""
        n, found = len(model.trans), np.empty(len(self.lengths))
        batch = (*self._sorted, self._sorted_weights, targets)
        shared_rows = mode == SMOOTH and targets is self.symbols

        def run(blocks: np.ndarray, work: tuple[np.ndarray, ...]) -> tuple[np.ndarray, ...]:
            rows = np.zeros_like(states) if shared_rows and blocks[0] else states
            results = (found, prefixes, rows, np.zeros(n), np.zeros((n, n)))
            sweep(tuple(model), (*batch, blocks), work, mode, results)
            return results

        results, *others = self._run(run, model, mode != SCORE)
        for other in others:
            for total, part in zip(results[2:], other[2:], strict=True):
                if part is not total:
                    total += part
        if mode == SCORE and np.isnan(found.sum()):
            # A backward pass can usually vouch for what the forward pass alone cannot.
            blocks = np.unique(np.flatnonzero(np.isnan(found)) // BLOCK) * BLOCK
            spare = (found, prefixes, np.zeros_like(model.table), *results[3:])
            unweighted = (*self._sorted, np.ones(len(found)), targets, blocks)
            sweep(tuple(model), unweighted, self._new_work(model, True), SMOOTH, spare)
        if np.isnan(found.sum()):
            chosen = np.flatnonzero(np.isnan(found))
            exact_sweep(tuple(model.logarithms()), (*batch, chosen), mode == SMOOTH, results)
        return self._unsort(found), *results[3:]

    def _run(self, run: Callable[..., Any], model: Model, keep: bool) -> list[Any]:
        """Call `run(blocks, work arrays)` on shards. The data decide them, never n_jobs."""
        n, width = model.trans.shape
        n_shards = int(len(self.symbols) * (n + 8) * width * (3 if keep else 1) / _WORK_PER_SHARD)
        # Each shard has its own counts, which must stay small beside the data.
        room = len(self.symbols) // len(model.table) if keep else _MAX_SHARDS
        n_shards = min(n_shards, room, len(self._blocks), _MAX_SHARDS) // 2 * 2
        if not n_shards:
            if (key := (n, keep)) not in self._work:
                self._work[key] = self._new_work(model, keep)
            return [run(self._blocks, self._work[key])]
        shards = (self._blocks[shard::n_shards].copy() for shard in range(n_shards))
        task = delayed(lambda blocks: run(blocks, self._new_work(model, keep)))
        return list(Parallel(self.n_jobs, require="sharedmem")(map(task, shards)))

    def _new_work(self, model: Model, keep: bool) -> tuple[np.ndarray, ...]:
        """A lattice, its rows' scales and a scratch. With `keep`, it holds the longest block."""
        n, width = model.trans.shape
        n_rows = int(self._sorted[2][:BLOCK].sum()) if keep else 2 * BLOCK
        return _aligned(n_rows, width), np.empty(n_rows), _aligned(2 * BLOCK + n, width)

    def _unsort(self, values: np.ndarray) -> np.ndarray:
        result = np.empty_like(values)
        result[self._order] = values
        return result
