"""The forward, backward and Viterbi recursions, vectorised over states and sequences.

Nothing here checks an index; `_batch.py` is the only caller. Rows of states are padded to `width`,
a multiple of LANES. Sequences come longest first and advance in blocks of BLOCK, so that one time
step of a block is a small matrix product. A block's lattice holds its rows in order of time, and
within one time the sequences that have not ended yet.

Scaled probabilities lose a state that falls below 1e-308 of the others. That matters only if later
steps favour it as strongly, so each pass bounds the loss and reports NaN where it could show.
"""

import math

import numpy as np

from .._jit import kernel
from ._layout import LEAST_PREDICTION, Block, PaddedModel, SortedSequences, SweepResults, SweepSpace
from ._long_kernels import LONG, long_best_path, long_log_likelihood
from ._vector import (
    LANES,
    Pointer,
    Vector,
    at,
    greatest,
    inlined,
    last_equal,
    least,
    load,
    maximum,
    minimum,
    multiply_add,
    spread,
    store,
    total,
)

BLOCK = 16
SCORE, FILTER, SMOOTH = range(3)
# numba compiles a function anew for each plain int constant that it is called with.
_SUM, _UNFUSED_SUM, _ADD_TO, _MAX = np.arange(4)
_ONE, _NARROW = np.int64(1), np.int64(LANES)
_RESCALE_EVERY = 4

# What is lost lies below 1e-308. These bounds keep its effect below 1e-28 of the result.
_LEAST_STEP = 1e-50
_LEAST_LOG_LIKELIHOOD = -640.0
_GREATEST_BACKWARD = 1e230


@inlined
def _product(
    left: Pointer,
    steps: tuple[int, int],
    right: Pointer,
    out: Pointer,
    shape: tuple[int, int, int],
    how: int,
) -> None:
    """out[r] = sum over k of left[r * row_step + k * term_step] * right[k], or its max-plus twin.

    `steps` is (row_step, term_step), `shape` (rows, terms, width). Four rows share each load
    of `right`.
    """
    row_step, term_step = steps
    n_rows, n_terms, width = shape
    empty = spread(-math.inf if how == _MAX else 0.0)
    row = 0
    while row < n_rows:
        four = row + 4 <= n_rows
        lane = 0
        while lane < width:
            cell, term = row * width + lane, row * row_step
            a = load(out, cell) if how == _ADD_TO else empty
            if four:
                b = load(out, cell + width) if how == _ADD_TO else empty
                c = load(out, cell + 2 * width) if how == _ADD_TO else empty
                d = load(out, cell + 3 * width) if how == _ADD_TO else empty
                for k in range(n_terms):
                    column = load(right, k * width + lane)
                    a = _combine(a, left[term], column, how, width)
                    b = _combine(b, left[term + row_step], column, how, width)
                    c = _combine(c, left[term + 2 * row_step], column, how, width)
                    d = _combine(d, left[term + 3 * row_step], column, how, width)
                    term += term_step
                store(out, cell + width, b)
                store(out, cell + 2 * width, c)
                store(out, cell + 3 * width, d)
            else:
                for k in range(n_terms):
                    a = _combine(
                        a, left[term + k * term_step], load(right, k * width + lane), how, width
                    )
            store(out, cell, a)
            lane += LANES
        row += 4 if four else 1


@inlined
def _combine(so_far: Vector, factor: float, column: Vector, how: int, width: int) -> Vector:
    if how == _MAX:
        return maximum(so_far, spread(factor) + column)
    # The interpreter cannot round as a fused operation does. It runs small models, and filters.
    if width == LANES or how == _UNFUSED_SUM:
        return so_far + spread(factor) * column
    return multiply_add(spread(factor), column, so_far)


@inlined
def _forward(
    model: PaddedModel, block: Block, work: SweepSpace, width: int, mode: int, out: Pointer
) -> tuple[int, bool]:
    """Write the block's log-likelihoods to `out`.

    A row is stored unscaled, beside its scale: the inverse of its sum, or 1 between rescalings. In
    mode SCORE two times' rows take turns. Returns the number of rows, and whether every state was
    always within reach, so that nothing lost can matter.
    """
    start, trans, _, table = model
    symbols, firsts, lengths, size = block
    lattice, inverses, scratch = work
    n_states, products, keep = min(len(trans), width), at(scratch, 0), mode != SCORE
    least_prediction = spread(1.0)
    for b in range(size):
        products[b], out[b] = 1.0, 0.0
        for j in range(width):
            lattice[b, j] = start[j]
    row, before, active = 0, 0, size
    for t in range(lengths[0]):
        while lengths[active - 1] <= t:
            active -= 1
        inverse, inverse_before = at(inverses, row), at(inverses, before)
        rows = at(lattice, row * width)
        if t:
            shape = (active, n_states, width)
            earlier, steps = at(lattice, before * width), (width, _ONE)
            if width != LANES and mode == FILTER:
                _product(earlier, steps, at(trans, 0), rows, shape, _UNFUSED_SUM)
            else:
                _product(earlier, steps, at(trans, 0), rows, shape, _SUM)
        due = mode == FILTER or t % _RESCALE_EVERY == 0
        for b in range(active):
            emitted = at(table, symbols[firsts[b] + t] * width)
            scale, mass = spread(inverse_before[b] if t else 1.0), spread(0.0)
            for lane in range(0, width, LANES):
                predicted = load(rows, b * width + lane) * scale
                if t:
                    least_prediction = minimum(least_prediction, predicted)
                joint = predicted * load(emitted, lane)
                store(rows, b * width + lane, joint)
                mass = mass + joint
            if not due and lengths[b] > t + 1:
                inverse[b] = 1.0
                continue
            step = total(mass)
            inverse[b] = 1.0 / step
            products[b] *= step
            # One logarithm serves many steps.
            if step < _LEAST_STEP or products[b] < 1e-250:
                out[b] += math.log(products[b]) if step >= _LEAST_STEP else math.nan
                products[b] = 1.0
        before, row = row, (row + active if keep else BLOCK - row)
    for b in range(size):
        out[b] += math.log(products[b])
    return row, least(least_prediction) >= LEAST_PREDICTION


@inlined
def _backward(
    model: PaddedModel, block: Block, work: SweepSpace, width: int, row: int, weights: Pointer
) -> bool:
    """Turn the lattice into weighted posteriors, and return whether they can be trusted.

    The scratch's last rows get the expected transitions, short of the factor `trans`.
    """
    _, trans, reverse, table = model
    symbols, firsts, lengths, size = block
    lattice, inverses, scratch = work
    n_states = min(len(trans), width)
    future, message = at(scratch, 0), at(scratch, BLOCK * width)
    pairs = at(scratch, 2 * BLOCK * width)
    for cell in range(n_states * width):
        pairs[cell] = 0.0
    bound, active = spread(0.0), 0
    for t in range(lengths[0] - 1, -1, -1):
        going_on = active
        while active < size and lengths[active] > t:
            active += 1
        row -= active
        rows, inverse = at(lattice, row * width), at(inverses, row)
        if going_on:
            _product(rows, (_ONE, width), message, pairs, (n_states, going_on, width), _ADD_TO)
            _product(
                message, (width, _ONE), at(reverse, 0), future, (going_on, n_states, width), _SUM
            )
        for b in range(going_on, active):
            for lane in range(0, width, LANES):
                store(future, b * width + lane, spread(weights[b] * inverse[b]))
        active_before = active
        while active_before < size and lengths[active_before] >= t:
            active_before += 1
        for b in range(active):
            emitted = at(table, symbols[firsts[b] + t] * width)
            scale = spread(inverse[b - active_before] if t else 1.0)
            for lane in range(0, width, LANES):
                cell = b * width + lane
                backward = load(future, cell)
                bound = bound + backward
                store(rows, cell, load(rows, cell) * backward)
                store(message, cell, backward * scale * load(emitted, lane))
    return total(bound) < _GREATEST_BACKWARD


@inlined
def _collect(
    block: Block,
    work: SweepSpace,
    width: int,
    targets: Pointer,
    states: np.ndarray,
    steps: np.ndarray,
) -> None:
    """Add each row to `states[targets[position]]`. For filtering, scale it and fill `steps`."""
    _, firsts, lengths, size = block
    lattice, inverses, _ = work
    row, active, scaled = 0, size, len(steps) > 0
    for t in range(lengths[0]):
        while lengths[active - 1] <= t:
            active -= 1
        for b in range(active):
            position = firsts[b] + t
            source, target = at(lattice, row * width), at(states, targets[position] * width)
            scale = spread(inverses[row] if scaled else 1.0)
            for lane in range(0, width, LANES):
                store(target, lane, load(target, lane) + load(source, lane) * scale)
            if scaled:
                steps[position] = (steps[position - 1] if t else 0.0) - math.log(inverses[row])
            row += 1


@inlined
def _sweep(
    model: PaddedModel,
    batch: SortedSequences,
    blocks: np.ndarray,
    work: SweepSpace,
    width: int,
    mode: int,
    results: SweepResults,
) -> None:
    symbols, firsts, lengths, weights = batch
    log_likelihoods, prefixes, targets, states, start_counts, trans_counts = results
    trans = model.trans
    for first in blocks:
        end = min(first + BLOCK, len(lengths))
        while mode == SCORE and width == LANES and first < end and lengths[first] >= LONG:
            alone = long_log_likelihood(model, at(symbols, firsts[first]), lengths[first])
            if math.isnan(alone):
                break
            log_likelihoods[first], first = alone, first + 1
        size = end - first
        if not size:
            continue
        block = (at(symbols, 0), at(firsts, first), at(lengths, first), size)
        out = at(log_likelihoods, first)
        n_rows, mixed = _forward(model, block, work, width, mode, out)
        trusted = True
        for b in range(size):
            if mode != SMOOTH and not mixed and out[b] < _LEAST_LOG_LIKELIHOOD:
                out[b] = math.nan
            trusted &= not math.isnan(out[b])
        if mode == SCORE:
            continue
        if mode == SMOOTH and trusted:
            trusted = _backward(model, block, work, width, n_rows, at(weights, first))
        if not trusted:
            for b in range(size):
                out[b] = math.nan
            continue
        _collect(block, work, width, at(targets, 0), states, prefixes)
        if mode == SMOOTH:
            lattice, pairs = at(work.lattice, 0), at(work.scratch, 2 * BLOCK * width)
            for i in range(len(trans)):
                for b in range(size):
                    start_counts[i] += lattice[b * width + i]
                for j in range(len(trans)):
                    trans_counts[i, j] += pairs[i * width + j] * trans[i, j]


@kernel
def sweep(
    model: PaddedModel,
    batch: SortedSequences,
    blocks: np.ndarray,
    work: SweepSpace,
    mode: int,
    results: SweepResults,
) -> None:
    """Run the forward pass over some blocks of a batch, and in mode SMOOTH the backward pass."""
    width = len(model.start)
    # With a constant width, the loops over lanes are compiled away.
    if width == LANES:
        _sweep(model, batch, blocks, work, _NARROW, mode, results)
    else:
        _sweep(model, batch, blocks, work, width, mode, results)


@inlined
def _best_block(
    model: PaddedModel,
    block: Block,
    lattice: np.ndarray,
    width: int,
    out: Pointer,
    path: np.ndarray,
) -> None:
    start, trans, reverse, table = model
    symbols, firsts, lengths, size = block
    n_states, keep, states = min(len(trans), width), len(path) > 0, at(path, 0)
    row, before, active = 0, 0, size
    for t in range(lengths[0]):
        rows = at(lattice, row * width)
        if t:
            shape = (active, n_states, width)
            _product(at(lattice, before * width), (width, _ONE), at(trans, 0), rows, shape, _MAX)
        for b in range(active):
            emitted = at(table, symbols[firsts[b] + t] * width)
            for lane in range(0, width, LANES):
                reached = load(rows, b * width + lane) if t else load(at(start, 0), lane)
                store(rows, b * width + lane, reached + load(emitted, lane))
        before, row = row, (row + active if keep else BLOCK - row)
        # Ties go as in hmmlearn: to the lowest last state, then to the highest state before it.
        while active and lengths[active - 1] == t + 1:
            active -= 1
            best, state = -math.inf, 0
            for j in range(n_states):
                if rows[active * width + j] > best:
                    best, state = rows[active * width + j], j
            out[active] = best
            if keep:
                states[firsts[active] + t] = state
    if not keep:
        return
    for t in range(lengths[0] - 1, -1, -1):
        going_on = active
        while active < size and lengths[active] > t:
            active += 1
        row -= active
        for b in range(going_on):
            scores = at(lattice, (row + b) * width)
            into = at(reverse, states[firsts[b] + t + 1] * width)
            peaks = load(scores, 0) + load(into, 0)
            for lane in range(LANES, width, LANES):
                peaks = maximum(peaks, load(scores, lane) + load(into, lane))
            peak, state = spread(greatest(peaks)), 0
            for lane in range(0, width, LANES):
                found = last_equal(load(scores, lane) + load(into, lane), peak)
                state = lane + found if found >= 0 else state
            # Padding ties with the states only in an impossible sequence.
            states[firsts[b] + t] = min(state, n_states - 1)


@kernel
def best_paths(
    model: PaddedModel,
    batch: SortedSequences,
    blocks: np.ndarray,
    lattice: np.ndarray,
    log_probs: np.ndarray,
    path: np.ndarray,
) -> None:
    """Run Viterbi over some blocks, on a model of logarithms. An empty `path` is not traced."""
    symbols, firsts, lengths, _ = batch
    width = len(model.start)
    for first in blocks:
        end = min(first + BLOCK, len(lengths))
        # Both ways give the same bits, and a fuller block is the quicker.
        while width == LANES and 0 < end - first <= 4 and lengths[first] >= LONG:
            steps, states = at(symbols, firsts[first]), at(path, firsts[first])
            log_probs[first] = long_best_path(model, steps, lengths[first], states, len(path) > 0)
            first += 1
        size = end - first
        if not size:
            continue
        block = (at(symbols, 0), at(firsts, first), at(lengths, first), size)
        if width == LANES:
            _best_block(model, block, lattice, _NARROW, at(log_probs, first), path)
        else:
            _best_block(model, block, lattice, width, at(log_probs, first), path)
