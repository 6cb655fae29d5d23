"""K-Viterbi, in either direction. Nothing here checks an index.

Each step and state has a ranked list of partial paths, the merge of the lists one step before. The
first of every list is Viterbi's. The others are made only when a whole path needs them, which is at
most one per step and path.
"""

import math
from typing import NamedTuple

import numpy as np

from .._jit import kernel
from ._vector import LANES, Pointer, at, inlined, load, maximum, spread, store

# A partial path is a score and these links: the path that it extends, that path's last state, the
# next path of its own list, and where its list keeps the unused head of each list before it.
N_LINKS = 4
_PARENT, _VIA, _NEXT, _HEADS = range(N_LINKS)
_UNKNOWN, _NO_PATH = -1, 0


class DirectedModel(NamedTuple):
    """Padded log weights, in the direction of reading.

    They are those of the state read first, of the moves out of and into each state, and of the
    symbols. The last row of `into` weighs the state read last.
    """

    opening: np.ndarray
    onward: np.ndarray
    into: np.ndarray
    table: np.ndarray
    backward: bool


class PathTables(NamedTuple):
    """Working memory: partial paths, their lists' heads, and the steps of the last whole path."""

    scores: np.ndarray
    links: np.ndarray
    heads: np.ndarray
    chain: np.ndarray


@inlined
def _best_head(
    scores: Pointer, heads: Pointer, gains: Pointer, n: int, last: bool
) -> tuple[float, int]:
    """The best way on. As in Viterbi, ties go to the highest state, or the lowest if `last`."""
    best, via = -math.inf, 0
    for turn in range(n):
        state = n - 1 - turn if last else turn
        score = scores[heads[state]] + gains[state]
        via = state if score >= best else via
        best = score if score > best else best
    return best, via


@kernel
def k_best_paths(
    model: DirectedModel,
    symbols: np.ndarray,
    lengths: np.ndarray,
    tables: PathTables,
    log_probs: np.ndarray,
    paths: np.ndarray,
) -> None:
    """Write each sequence's best paths. Ranks beyond the last path are left as they are."""
    opening, onward, into, table, backward = model
    scores, links, heads, chain = tables
    n, width = onward.shape
    pool, end = at(scores, 0), 0
    for s in range(len(lengths)):
        length = lengths[s]
        end += length
        origin, step = (end - 1, -1) if backward else (end - length, 1)
        # The best path to state j at step t is number (t + 1) * width + j.
        for t in range(length):
            emitted = at(table, symbols[origin + t * step] * width)
            for lane in range(0, width, LANES):
                reached = spread(-math.inf) if t else load(at(opening, 0), lane)
                for i in range(n if t else 0):
                    move = load(at(onward, i * width), lane)
                    reached = maximum(reached, spread(pool[t * width + i]) + move)
                store(pool, (t + 1) * width + lane, reached + load(emitted, lane))
        whole = (length + 1) * width
        n_paths, n_heads = whole + 1, 0
        scores[_NO_PATH] = -math.inf
        for path in range(n_paths):
            links[path, _PARENT] = links[path, _NEXT] = _UNKNOWN

        for rank in range(len(paths)):
            path, state, known = whole, n, 0
            for t in range(length, 0, -1):
                if links[path, _PARENT] == _UNKNOWN:
                    for i in range(n):
                        heads[n_heads + i] = t * width + i
                    gains = at(into, state * width)
                    best, via = _best_head(pool, at(heads, n_heads), gains, n, t == length)
                    links[path, _PARENT], links[path, _VIA] = t * width + via, via
                    links[path, _HEADS] = n_heads
                    n_heads += n
                    if t == length:
                        scores[whole] = best
                if scores[whole] == -math.inf:
                    break
                if not known and links[path, _NEXT] != _UNKNOWN:
                    known = t
                chain[t, 0], chain[t, 1] = path, state
                path, state = links[path, _PARENT], links[path, _VIA]
                paths[rank, origin + (t - 1) * step] = state
            log_probs[s, rank] = scores[whole]
            if scores[whole] == -math.inf or rank == len(paths) - 1:
                break

            # Every list along this path that has no runner-up yet now needs one.
            following = links[chain[known, 0], _NEXT] if known else _NO_PATH
            for t in range(known + 1, length + 1):
                path, state = chain[t, 0], chain[t, 1]
                own = at(heads, np.int64(links[path, _HEADS]))
                own[links[path, _VIA]] = following
                best, via = _best_head(pool, own, at(into, state * width), n, t == length)
                if t < length:
                    best += table[symbols[origin + t * step], state]
                following = links[path, _NEXT] = n_paths
                scores[following] = best
                links[following, _PARENT], links[following, _VIA] = own[via], via
                links[following, _NEXT], links[following, _HEADS] = _UNKNOWN, links[path, _HEADS]
                n_paths += 1
            whole = following
