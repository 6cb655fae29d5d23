"""Recursions over logarithms, one sequence at a time. Nothing here checks an index."""

import math
from typing import Any

import numpy as np

from .._jit import kernel


@kernel
def _log_dot(a: Any, b: Any) -> float:
    """log(sum(exp(a + b)))."""
    peak = -math.inf
    for i in range(len(a)):
        peak = max(peak, a[i] + b[i])
    if peak == -math.inf:
        return peak
    mass = 0.0
    for i in range(len(a)):
        if a[i] + b[i] > peak - 40:
            mass += math.exp(a[i] + b[i] - peak)
    return peak + math.log(mass)


@kernel
def exact_sweep(model: Any, batch: Any, smooth: bool, results: Any) -> None:
    """What `_kernels.sweep` does, for the sequences whose range is beyond scaled probabilities.

    An impossible sequence gets -inf and adds to no count.
    """
    start, trans, reverse, table = model
    symbols, firsts, lengths, weights, targets, chosen = batch
    log_likelihoods, prefixes, states, start_counts, trans_counts = results
    n = len(start)
    certain, future, message = np.zeros(n), np.empty(n), np.empty(n)
    for s in chosen:
        first, length = firsts[s], lengths[s]
        lattice, steps = np.empty((length, n)), np.empty(length)
        so_far = 0.0
        for t in range(length):
            if so_far > -math.inf:
                for j in range(n):
                    reached = _log_dot(lattice[t - 1], reverse[j]) if t else start[j]
                    lattice[t, j] = reached + table[symbols[first + t], j]
                steps[t] = _log_dot(lattice[t], certain)
                so_far += steps[t]
            if len(prefixes):
                prefixes[first + t] = so_far
            for j in range(n if so_far > -math.inf else 0):
                lattice[t, j] -= steps[t]
                if len(prefixes):
                    states[targets[first + t], j] = math.exp(lattice[t, j])
        log_likelihoods[s] = so_far
        if not smooth or so_far == -math.inf:
            continue
        for t in range(length - 1, -1, -1):
            last = t == length - 1
            for i in range(n):
                future[i] = 0.0 if last else _log_dot(trans[i], message)
                posterior = weights[s] * math.exp(lattice[t, i] + future[i])
                states[targets[first + t], i] += posterior
                if t == 0:
                    start_counts[i] += posterior
                for j in range(0 if last or posterior == 0 else n):
                    pair = lattice[t, i] + trans[i, j] + message[j]
                    trans_counts[i, j] += weights[s] * math.exp(pair)
            for j in range(n):
                message[j] = future[j] + table[symbols[first + t], j] - steps[t]


@kernel(forceinline=True)
def _merge(scores: Any, gains: Any, gain: float, heads: Any, merged: Any, origins: Any) -> None:
    """Merge the sorted rows `scores[i] + gains[i]` into the best few, and add `gain` to each.

    Rows end at their first -inf, and so does `merged`. An origin is row * k + rank. Ties go to the
    highest row.
    """
    n, k = scores.shape
    for i in range(n):
        heads[i] = 0
    for rank in range(k):
        best, row = -math.inf, 0
        for i in range(n):
            score = scores[i, heads[i]] + gains[i]
            row = i if score >= best else row
            best = max(best, score)
        merged[rank] = best + gain
        if best + gain == -math.inf:
            return
        origins[rank] = row * k + heads[row]
        heads[row] += 1


@kernel
def k_best_paths(model: Any, batch: Any, backward: bool, log_probs: Any, paths: Any) -> None:
    """K-Viterbi: keep the k best partial paths for each state and step.

    `model` holds the log weights of the state read first, of the moves into each state, of the
    state read last, and of the symbols. Ranks beyond the last path are left as they are.
    """
    opening, into, closing, table = model
    symbols, firsts, lengths = batch
    n, k = len(opening), len(paths)
    scores, merged = np.empty((n, k)), np.empty((n, k))
    origins = np.empty((lengths.max(), n, k), np.int32)
    heads, ends = np.empty(n, np.uint32), np.empty(k, np.int32)
    highest_last = closing[::-1].copy()
    for s in range(len(lengths)):
        length = lengths[s]
        origin, step = (firsts[s] + length - 1, -1) if backward else (firsts[s], 1)
        for j in range(n):
            scores[j, 0] = opening[j] + table[symbols[origin], j]
            if k > 1:
                scores[j, 1] = -math.inf
        for t in range(1, length):
            symbol = symbols[origin + t * step]
            for j in range(n):
                _merge(scores, into[j], table[symbol, j], heads, merged[j], origins[t, j])
            scores, merged = merged, scores
        # Reversed, so that ties go to the lowest last state, as in Viterbi.
        _merge(scores[::-1], highest_last, 0.0, heads, log_probs[s], ends)
        for rank in range(k):
            if log_probs[s, rank] == -math.inf:
                break
            state, place = n - 1 - ends[rank] // k, ends[rank] % k
            for t in range(length - 1, -1, -1):
                paths[rank, origin + t * step] = state
                if t:
                    state, place = divmod(origins[t, state, place], k)
