"""Lays out checked sequences and models for the kernels, and runs them."""

import math
from collections.abc import Callable
from typing import TypeVar

import numpy as np
from joblib import Parallel, delayed

from .._validation import check_number, check_option
from ._k_best_kernel import N_LINKS, DirectedModel, PathTables, k_best_paths
from ._kernels import BLOCK, FILTER, SCORE, SMOOTH, best_paths, sweep
from ._layout import PaddedModel, SortedSequences, SweepResults, SweepSpace, aligned_rows
from ._log_kernels import exact_sweep

Result = TypeVar("Result")

K_BEST_MEMORY_LIMIT = 2**30
# About 30 ms of multiplications: a call to joblib's threads can cost 10 ms.
_WORK_PER_SHARD = 6e8
_MAX_SHARDS = 16
_NO_FLOATS, _NO_ROWS, _NO_STATES = np.empty(0), np.empty((0, 0)), np.empty(0, np.int64)


def _has_nan(values: np.ndarray) -> bool:
    # argmax stops at a NaN, and costs a short array far less than a sum does.
    return math.isnan(values[values.argmax()])


class SequenceBatch:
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
        order = self._order
        self._sorted = SortedSequences(
            symbols, self.firsts[order], lengths[order], self.weights[order]
        )
        self._blocks = np.arange(0, len(lengths), BLOCK)
        self._work: dict[tuple[int, bool], SweepSpace] = {}

    def log_likelihoods(self, model: PaddedModel) -> np.ndarray:
        """The log-likelihood of each sequence, over all paths."""
        return self._sweep(model, SCORE, self.symbols, _NO_ROWS)[0]

    def filter(self, model: PaddedModel) -> tuple[np.ndarray, np.ndarray]:
        """Each prefix's log-likelihood, and the probabilities of its last state."""
        steps = np.arange(len(self.symbols))
        states, prefixes = np.zeros((len(steps), len(model.start))), np.empty(len(steps))
        self._sweep(model, FILTER, steps, states, prefixes)
        return prefixes, np.ascontiguousarray(states[:, : len(model.trans)])

    def prefixes(self, model: PaddedModel) -> np.ndarray:
        """Each prefix's log-likelihood alone. The states all go to one row, which is dropped."""
        prefixes, rows = np.empty(len(self.symbols)), np.zeros(len(self.symbols), np.int64)
        self._sweep(model, FILTER, rows, np.zeros((1, len(model.start))), prefixes)
        return prefixes

    def posteriors(self, model: PaddedModel) -> tuple[np.ndarray, np.ndarray]:
        """Each sequence's log-likelihood, and each step's state probabilities."""
        steps = np.arange(len(self.symbols))
        states = np.zeros((len(steps), len(model.start)))
        log_likelihoods = self._sweep(model, SMOOTH, steps, states)[0]
        return log_likelihoods, np.ascontiguousarray(states[:, : len(model.trans)])

    def count(self, model: PaddedModel, emissions: np.ndarray) -> tuple[np.ndarray, ...]:
        """Log-likelihoods and expected starts and transitions; adds to the padded `emissions`."""
        return self._sweep(model, SMOOTH, self.symbols, emissions)

    def viterbi(self, model: PaddedModel, *, trace: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """Each sequence's best log-probability and, with `trace`, the states of those paths."""
        logs = self._logarithms(model)
        found = np.empty(len(self.lengths))
        path = np.empty(len(self.symbols), np.int64) if trace else _NO_STATES

        def run(blocks: np.ndarray, work: SweepSpace) -> None:
            best_paths(logs, self._sorted, blocks, work.lattice, found, path)

        self._run(run, model, trace)
        log_probs = self._unsort(found)
        if trace and log_probs.min() == -np.inf:
            path[np.repeat(log_probs == -np.inf, self.lengths)] = -1
        return log_probs, path

    def k_best(self, model: PaddedModel, k: int, direction: str) -> tuple[np.ndarray, np.ndarray]:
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
        start, trans, reverse, table = self._logarithms(model)
        free = np.zeros(width)
        if direction == "backward":
            logs = DirectedModel(free, reverse, np.vstack([trans, start]), table, True)
        else:
            logs = DirectedModel(start, trans, np.vstack([reverse, free]), table, False)
        tables = PathTables(
            scores=np.empty(n_partial),
            links=np.empty((n_partial, N_LINKS), np.int32),
            heads=np.empty(n_heads, np.int32),
            chain=np.empty((longest + 1, 2), np.int64),
        )
        log_probs = np.full((len(self.lengths), k), -np.inf)
        paths = np.full((k, len(self.symbols)), -1, np.int64)
        k_best_paths(logs, self.symbols, self.lengths, tables, log_probs, paths)
        return log_probs, paths

    def _sweep(
        self,
        model: PaddedModel,
        mode: int,
        targets: np.ndarray,
        states: np.ndarray,
        prefixes: np.ndarray = _NO_FLOATS,
    ) -> tuple[np.ndarray, ...]:
        """Log-likelihoods, starts and transitions. Step t's states add to `states[targets[t]]`."""
        n, found = len(model.trans), np.empty(len(self.lengths))
        results = SweepResults(found, prefixes, targets, states, np.zeros(n), np.zeros((n, n)))
        self._sweep_scaled(model, mode, results)
        if _has_nan(found):
            chosen = np.flatnonzero(np.isnan(found))
            exact_sweep(self._logarithms(model), self._sorted, chosen, mode == SMOOTH, results)
        return self._unsort(found), results.start_counts, results.trans_counts

    def _sweep_scaled(self, model: PaddedModel, mode: int, results: SweepResults) -> None:
        """Fill in `results`, leaving NaN for the sequences that need logarithms."""
        shared_rows = mode == SMOOTH and results.targets is self.symbols

        def run(blocks: np.ndarray, work: SweepSpace) -> SweepResults:
            own = results
            # Every shard but the first counts into arrays of its own.
            if blocks[0]:
                own = results._replace(
                    states=np.zeros_like(results.states) if shared_rows else results.states,
                    start_counts=np.zeros_like(results.start_counts),
                    trans_counts=np.zeros_like(results.trans_counts),
                )
            sweep(model, self._sorted, blocks, work, mode, own)
            return own

        for other in self._run(run, model, mode != SCORE)[1:]:
            for total, part in zip(results, other, strict=True):
                if part is not total:
                    total += part
        found = results.log_likelihoods
        if mode == SCORE and _has_nan(found):
            # The backward pass can usually show that the forward pass lost nothing that matters.
            blocks = np.unique(np.flatnonzero(np.isnan(found)) // BLOCK) * BLOCK
            spare = results._replace(states=np.zeros_like(model.table))
            unweighted = self._sorted._replace(weights=np.ones(len(found)))
            sweep(model, unweighted, blocks, self._new_work(model, True), SMOOTH, spare)

    def _logarithms(self, model: PaddedModel) -> PaddedModel:
        return model.logarithms()

    def _run(
        self, run: Callable[[np.ndarray, SweepSpace], Result], model: PaddedModel, keep: bool
    ) -> list[Result]:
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

    def _new_work(self, model: PaddedModel, keep: bool) -> SweepSpace:
        """With `keep` the lattice holds the longest block, and otherwise two time steps."""
        n, width = model.trans.shape
        n_rows = int(self._sorted.lengths[:BLOCK].sum()) if keep else 2 * BLOCK
        return SweepSpace(
            aligned_rows(n_rows, width), np.empty(n_rows), aligned_rows(2 * BLOCK + n, width)
        )

    def _unsort(self, values: np.ndarray) -> np.ndarray:
        result = np.empty_like(values)
        result[self._order] = values
        return result


class LogSequenceBatch(SequenceBatch):
    """Sequences whose model is given in logarithms, so that its likelihoods may have any range."""

    def _sweep_scaled(self, model: PaddedModel, mode: int, results: SweepResults) -> None:
        """Leave every sequence to the exact sweep."""
        results.log_likelihoods.fill(np.nan)

    def _logarithms(self, model: PaddedModel) -> PaddedModel:
        return model
