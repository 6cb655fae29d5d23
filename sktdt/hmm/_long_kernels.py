"""Scoring and Viterbi of one long sequence, for a model whose states fit one vector.

Each step waits for the one before, so the states stay in registers and are combined in a tree.
They go in pairs: two states alternate over the lanes, first one way and then the other, which
processors do sooner than spreading each state over all lanes.
"""

import math
from typing import TypeAlias

import numpy as np

from ._layout import LEAST_PREDICTION, PaddedModel
from ._vector import (
    LANES,
    Pointer,
    Vector,
    alternate,
    as_bytes,
    at,
    greatest,
    inlined,
    least,
    load,
    maximum,
    minimum,
    spread,
    total,
    where_greater,
)

# A sequence of this many steps is scored alone, so that its bits do not depend on its batch.
LONG = 1024

# Scaling by a power of two is exact, and needs no logarithm until the end.
_SCALE = 2.0**300
_LANE_NUMBERS = np.arange(LANES, dtype=float)

# The first of two states, and their transitions as the two ways of alternating them need them.
Pair: TypeAlias = tuple[int, Vector, Vector]
# A score for each state, and eight times the state that it comes from.
Ways: TypeAlias = tuple[Vector, Vector]


@inlined
def _odd_lanes() -> Vector:
    return alternate(load(at(_LANE_NUMBERS, 0), 0), 0, 1)


@inlined
def _pair(matrix: np.ndarray, state: int) -> Pair:
    """The last row stands in for those of the padding, which holds no probability."""
    cells, last, odd, zero = at(matrix, 0), len(matrix) - 1, _odd_lanes(), spread(0.0)
    a, b = load(cells, min(state, last) * LANES), load(cells, min(state + 1, last) * LANES)
    return state, where_greater(odd, zero, b, a), where_greater(odd, zero, a, b)


@inlined
def _pairs(matrix: np.ndarray) -> tuple[Pair, Pair, Pair, Pair]:
    # numba compiles a function anew for each plain int constant that it is called with.
    a, b, c, d = np.int64(0), np.int64(2), np.int64(4), np.int64(6)
    return _pair(matrix, a), _pair(matrix, b), _pair(matrix, c), _pair(matrix, d)


@inlined
def _sum_of(states: Vector, pair: Pair) -> Vector:
    i, straight, crossed = pair
    return alternate(states, i, i + 1) * straight + alternate(states, i + 1, i) * crossed


@inlined
def _predict(states: Vector, pairs: tuple[Pair, Pair, Pair, Pair], n_states: int) -> Vector:
    predicted = _sum_of(states, pairs[0]) + _sum_of(states, pairs[1])
    if n_states > 6:
        return predicted + (_sum_of(states, pairs[2]) + _sum_of(states, pairs[3]))
    return predicted + _sum_of(states, pairs[2]) if n_states > 4 else predicted


@inlined
def long_log_likelihood(model: PaddedModel, symbols: Pointer, length: int) -> float:
    """Go forward from the start and backward from the end at once, and join in the middle.

    Gives NaN unless every state was always within reach, so that nothing lost can matter.
    """
    table, n_states = at(model.table, 0), len(model.trans)
    onward, back = _pairs(model.trans), _pairs(model.reverse)
    before, after = load(at(model.start, 0), 0), spread(1.0)
    least_prediction, n_scalings = spread(1.0), 0
    for t in range(length // 2):
        before = _predict(before * load(table, symbols[t] * LANES), onward, n_states)
        after = after * load(table, symbols[length - 1 - t] * LANES)
        # In a sequence of even length the two meet without a step between them.
        if 2 * t + 2 < length:
            after = _predict(after, back, n_states)
            least_prediction = minimum(least_prediction, after)
        least_prediction = minimum(least_prediction, before)
        if t % 8 == 0 and 2 * t + 2 < length:
            if not least(least_prediction) >= LEAST_PREDICTION:
                return math.nan
            while greatest(before) < 1 / _SCALE:
                before, n_scalings = before * spread(_SCALE), n_scalings + 1
            while greatest(after) < 1 / _SCALE:
                after, n_scalings = after * spread(_SCALE), n_scalings + 1
    if length % 2:
        after = after * load(table, symbols[length // 2] * LANES)
    joint = total(before * after)
    if not (least(least_prediction) >= LEAST_PREDICTION and joint > 1e-270):
        return math.nan
    return math.log(joint) - n_scalings * math.log(_SCALE)


@inlined
def _best_of(scores: Vector, pair: Pair) -> Ways:
    """The better way into each state from one of the pair; of equals, from the higher."""
    i, straight, crossed = pair
    a, b = alternate(scores, i, i + 1) + straight, alternate(scores, i + 1, i) + crossed
    odd, zero = _odd_lanes(), spread(0.0)
    lower, higher = where_greater(odd, zero, b, a), where_greater(odd, zero, a, b)
    return maximum(a, b), where_greater(lower, higher, spread(8.0 * i), spread(8.0 * i + 8.0))


@inlined
def _better(lower: Ways, higher: Ways) -> Ways:
    return maximum(lower[0], higher[0]), where_greater(lower[0], higher[0], lower[1], higher[1])


@inlined
def long_best_path(
    logs: PaddedModel, symbols: Pointer, length: int, path: Pointer, trace: bool
) -> float:
    """Viterbi, with the sums and ties of hmmlearn. With `trace` it fills in `path`.

    Until the way back, a step of `path` holds a byte for each state: where its best way came from.
    """
    table, n_states, pairs = at(logs.table, 0), len(logs.trans), _pairs(logs.trans)
    scores = load(at(logs.start, 0), 0) + load(table, symbols[0] * LANES)
    for t in range(1, length):
        best = _best_of(scores, pairs[0])
        if n_states > 2:
            best = _better(best, _best_of(scores, pairs[1]))
        if n_states > 6:
            best = _better(best, _better(_best_of(scores, pairs[2]), _best_of(scores, pairs[3])))
        elif n_states > 4:
            best = _better(best, _best_of(scores, pairs[2]))
        scores = best[0] + load(table, symbols[t] * LANES)
        if trace:
            path[t] = as_bytes(best[1])
    peak = greatest(scores)
    if trace:
        numbers = where_greater(spread(peak), scores, spread(LANES), load(at(_LANE_NUMBERS, 0), 0))
        shift = 8 * int(least(numbers))
        for t in range(length - 1, 0, -1):
            path[t], shift = shift >> 3, (path[t] >> shift) & 56
        path[0] = shift >> 3
    return peak
