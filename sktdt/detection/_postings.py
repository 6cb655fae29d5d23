"""An inverted index whose lists keep only their most recently used entries.

A *posting* is an owner and its weight for one column. The owner is a story, whose postings hold
the sum of its rows, or under single and complete linkage an article. `heads[column]` is the start
and length of a column's postings in `pool`, least recently used first, and then a scratch count.
A list's room is its length rounded up to a power of two.
"""

from typing import Any

import numpy as np

from sktdt._arrays import Growing, saved_array, spans
from sktdt._jit import kernel
from sktdt._undo import keep_attributes, on_failure
from sktdt.detection._prefetch import ENTRIES_A_LINE, prefetch
from sktdt.detection._records import ENTRY

# Columns of `sums`: a row's dot product with an owner, and the sum of the squares of its terms.
DOT, SQUARED_TERMS = range(2)
# A list is fetched this many columns before its turn.
_AHEAD = 6


class Postings:
    """The lists of all columns. The size of `pool` is the part that has been handed out."""

    def __init__(self, n_columns: int, longest: int) -> None:
        self.longest = longest
        self.heads = Growing.zeros((n_columns, 3), np.int32)
        self.pool = Growing.empty(ENTRY)

    def prepare(self, columns: np.ndarray) -> None:
        """Make room for postings in these columns, and arrange to undo them on failure."""
        distinct, heads, postings, needed = _survey(
            columns, self.heads.buffer, self.pool.buffer, self.longest
        )
        if self.pool.size + needed > len(self.pool.buffer):
            self._repack(needed)
        else:
            on_failure(self._put_back, distinct, heads, postings, self.pool.size)

    def _put_back(
        self, columns: np.ndarray, heads: np.ndarray, postings: np.ndarray, used: int
    ) -> None:
        self.heads.buffer[columns] = heads
        bounds = np.column_stack([heads[:, 0], heads[:, 0] + heads[:, 1]]).ravel()
        self.pool.buffer[spans(bounds, np.arange(0, len(bounds), 2))[0]] = postings
        self.pool.size = used

    def _repack(self, needed: int) -> None:
        # No list has room for twice its length, and pages that are never used cost nothing.
        room = 3 * int(self.heads.buffer[:, 1].sum()) + needed + self.heads.size
        if room >= 2**31:
            raise MemoryError("The index has outgrown 16 GB; leave exhaustive=False.")
        heads, pool = Growing.zeros((self.heads.size, 3), np.int32), Growing.zeros((room,), ENTRY)
        pool.size = _repack(self.heads.buffer, self.pool.buffer, heads.buffer, pool.buffer)
        keep_attributes(self)
        self.heads, self.pool = heads, pool

    def export(self) -> dict[str, np.ndarray]:
        """The `columns` in use, the `lengths` of their lists, and all `owners` and `weights`."""
        columns = np.flatnonzero(self.heads.buffer[:, 1])
        starts, lengths, _ = self.heads.buffer[columns].T
        positions = np.repeat(starts - (lengths.cumsum(dtype=np.int32) - lengths), lengths)
        positions += np.arange(len(positions), dtype=np.int32)
        return {
            "columns": columns,
            "lengths": lengths,
            "owners": self.pool.buffer["key"][positions],
            "weights": self.pool.buffer["weight"][positions],
        }

    def restore(self, state: dict[str, Any], n_owners: int) -> None:
        """Load what `export` gave."""
        heads = self.heads.buffer
        columns = saved_array(state, "columns", np.int64, low=0, high=len(heads) - 1)
        longest = min(n_owners, self.longest)
        lengths = saved_array(state, "lengths", np.int64, columns.shape, 1, longest)
        shape = (int(lengths.sum()),)
        owners = saved_array(state, "owners", np.int32, shape, 0, n_owners - 1)
        pool = np.empty(shape, ENTRY)
        pool["key"], pool["weight"] = owners, saved_array(state, "weights", np.float32, shape)
        heads[columns, 0], heads[columns, 1] = lengths.cumsum() - lengths, lengths
        self.pool.buffer = pool
        self._repack(0)


@kernel(inline="always")
def _room(length: int) -> int:
    room = min(length, 1)
    while room < length:
        room *= 2
    return room


@kernel
def _survey(
    columns: np.ndarray, heads: np.ndarray, pool: np.ndarray, longest: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """The distinct columns, copies of their heads and postings, and the most room they can need."""
    distinct = np.empty(min(len(columns), len(heads)), np.int32)
    n_distinct = n_postings = needed = 0
    for column in columns:
        if not heads[column, 2]:
            distinct[n_distinct] = column
            n_distinct += 1
            n_postings += heads[column, 1]
        heads[column, 2] += 1
    old_heads = np.zeros((n_distinct, 3), np.int32)
    postings = np.empty(n_postings, pool.dtype)
    n_postings = 0
    for number in range(n_distinct):
        column = distinct[number]
        start, length = int(heads[column, 0]), int(heads[column, 1])
        needed += 2 * (_room(min(length + heads[column, 2], longest)) - _room(length))
        old_heads[number, 0], old_heads[number, 1], heads[column, 2] = start, length, 0
        for offset in range(np.uint64(length)):
            postings[np.uint64(n_postings) + offset] = pool[np.uint64(start) + offset]
        n_postings += length
    return distinct[:n_distinct], old_heads, postings, needed


@kernel
def _repack(heads: np.ndarray, pool: np.ndarray, new_heads: np.ndarray, target: np.ndarray) -> int:
    """Copy every list into `target`, without the gaps left by growth. Returns the space used."""
    used = 0
    for column in range(len(heads)):
        start, length = heads[column, 0], heads[column, 1]
        if length:
            for offset in range(length):
                target[used + offset] = pool[start + offset]
            new_heads[column, 0], new_heads[column, 1] = used, length
            used += _room(length)
    return used


@kernel
def look_up(
    columns: np.ndarray,
    weights: np.ndarray,
    heads: np.ndarray,
    pool: np.ndarray,
    sums: np.ndarray,
    touched: np.ndarray,
) -> int:
    """Add the row's terms with each owner to `sums`, and list those owners in `touched`."""
    n_touched = 0
    for entry in range(-_AHEAD, len(columns)):
        if entry + _AHEAD < len(columns):
            start, length = heads[columns[entry + _AHEAD], 0], heads[columns[entry + _AHEAD], 1]
            for line in range(start, start + length + ENTRIES_A_LINE - 1, ENTRIES_A_LINE):
                prefetch(pool, line)
        if entry < 0:
            continue
        start, length = heads[columns[entry], 0], heads[columns[entry], 1]
        weight = np.float64(weights[entry])
        for position in range(np.uint64(start), np.uint64(start + length)):
            owner, term = np.uint64(pool[position].key), weight * pool[position].weight
            touched[np.uint64(n_touched)] = owner
            n_touched += sums[owner, SQUARED_TERMS] == 0
            sums[owner, DOT] += term
            # Zero means "not listed", even where a term is too small to square.
            sums[owner, SQUARED_TERMS] += term * term + 1e-300
    return n_touched


@kernel(inline="always")
def find(owner: int, start: int, length: int, pool: np.ndarray) -> int:
    """The owner's place in a list, or `start - 1`."""
    # Without an early exit this is vectorised.
    found = 0
    for offset in range(np.uint64(length)):
        is_owner = pool[np.uint64(start) + offset].key == owner
        found = max(found, is_owner * (np.int64(offset) + 1))
    return start + found - 1


@kernel
def post(
    owner: int,
    is_new: bool,
    columns: np.ndarray,
    weights: np.ndarray,
    heads: np.ndarray,
    pool: np.ndarray,
    used: int,
    longest: int,
) -> int:
    """Add the row to the owner's postings, which become the newest. Returns the space used."""
    for entry in range(len(columns)):
        column, weight = columns[entry], np.float64(weights[entry])
        start, length = int(heads[column, 0]), int(heads[column, 1])
        leaving = start - 1 if is_new else find(owner, start, length, pool)
        if leaving >= start:
            weight += pool[leaving].weight
        elif length >= longest:
            leaving = start
        else:
            if length & (length - 1) == 0:
                for offset in range(length):
                    pool[used + offset] = pool[start + offset]
                heads[column, 0] = start = used
                used += max(2 * length, 1)
            leaving = start + length
            heads[column, 1] = length = length + 1
        last = start + length - 1
        for position in range(np.uint64(leaving), np.uint64(last)):
            pool[position] = pool[position + np.uint64(1)]
        pool[last].key, pool[last].weight = owner, weight
    return used
