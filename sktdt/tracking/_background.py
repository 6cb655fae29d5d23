"""The stream's word statistics, and articles laid out against them for the kernels."""

from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd

from .._arrays import saved_array
from .._jit import kernel
from ..text._tokens import Tokens
from ._packing import spell

# The first words of an article weigh up to 1 + LEAD_WEIGHT; the extra halves by word LEAD_LENGTH.
LEAD_WEIGHT = 2.5
LEAD_LENGTH = 15.0
REPETITION_POWER = 0.6
# Two articles with Jaccard similarity J share a signature with probability 1 - (1 - J**6)**4.
_BANDS, _HASHES_PER_BAND = 4, 6
_MULTIPLIERS = np.array(
    [pow(0x9E3779B97F4A7C15, n + 1, 2**64) for n in range(_BANDS * _HASHES_PER_BAND)], np.uint64
)


@dataclass(frozen=True)
class Bags:
    """Articles as their distinct words in order of first use, end to end.

    Article i has the entries from `offsets[i]` to `offsets[i + 1]`.
    """

    words: np.ndarray  # the batch's vocabulary
    index: dict[str, int]  # its inverse
    hashes: np.ndarray
    token_offsets: np.ndarray
    token_ids: np.ndarray
    offsets: np.ndarray
    ids: np.ndarray  # per entry: the word
    weights: np.ndarray  # per entry: its share of the article
    counts: np.ndarray  # per entry: how many earlier articles had the word
    totals: np.ndarray  # per article: the sum of those counts over all words
    signatures: np.ndarray
    fresh: np.ndarray  # per article: whether it has words and is no near copy of an earlier one

    def __len__(self) -> int:
        return len(self.totals)

    def entries(self, row: int) -> slice:
        return slice(self.offsets[row], self.offsets[row + 1])

    def tokens(self, row: int) -> list[str]:
        """An article's tokens, as shared objects so that keeping them is cheap."""
        ids = self.token_ids[self.token_offsets[row] : self.token_offsets[row + 1]]
        return self.words[ids].tolist()


class Background:
    """How many articles have used each word. Near copies count once."""

    def __init__(self) -> None:
        self.counts: dict[str, int] = {}
        self.total = 0
        self.signatures: set[int] = set()

    def read(self, tokens: Tokens, *, learn: bool) -> Bags:
        """Lay out articles. With `learn`, each is counted before the next is read."""
        token_offsets, (token_ids, hashes) = tokens.rows, pd.factorize(tokens.hashes)
        examples = np.empty(len(hashes), np.int64)
        examples[token_ids] = np.arange(len(token_ids))
        names = spell(tokens, examples)
        words = np.array(names, dtype=object)
        offsets, ids, weights, signatures = _collect(
            token_offsets,
            token_ids,
            hashes.view(np.uint64),
            _MULTIPLIERS,
            LEAD_WEIGHT,
            REPETITION_POWER,
        )
        fresh = np.zeros(len(signatures), bool)
        if learn:
            fresh = first_copies(signatures, self.signatures) & (offsets[1:] > offsets[:-1])
        running = np.fromiter(map(self.counts.get, names, repeat(0)), np.int64, len(names))
        counts, totals = _count(offsets, ids, fresh, running, self.total)
        if learn:
            self.counts.update(zip(names, running.tolist(), strict=True))
            self.total = int(totals[-1])
        index = dict(zip(names, range(len(names)), strict=True))
        laid_out = (offsets, ids, weights, counts, totals[:-1], signatures, fresh)
        return Bags(words, index, hashes, token_offsets, token_ids, *laid_out)

    def copy(self) -> "Background":
        other = Background()
        other.counts, other.signatures = self.counts.copy(), self.signatures.copy()
        other.total = self.total
        return other

    def export(self) -> dict[str, Any]:
        return {
            "words": list(self.counts),
            "counts": np.fromiter(self.counts.values(), np.int64),
            "signatures": np.sort(np.fromiter(self.signatures, np.int64)),
        }

    @classmethod
    def restore(cls, state: dict[str, Any]) -> "Background":
        self = cls()
        counts = saved_array(state, "counts", np.int64, (len(state["words"]),), low=0)
        self.counts = dict(zip(state["words"], counts.tolist(), strict=True))
        self.total = int(counts.sum())
        self.signatures = set(saved_array(state, "signatures", np.int64).tolist())
        return self


def first_copies(signatures: np.ndarray, seen: set[int]) -> np.ndarray:
    """Which articles share no signature with an earlier one or with `seen`, which grows."""
    first = []
    for bands in signatures.tolist():
        first.append(seen.isdisjoint(bands))
        seen.update(bands)
    return np.array(first, dtype=bool)


@kernel
def _collect(
    token_offsets: Any, token_ids: Any, hashes: Any, multipliers: Any, lead: float, power: float
) -> tuple[np.ndarray, ...]:
    """Each article's distinct words, their weights and its MinHash signatures."""
    n = len(token_offsets) - 1
    offsets, ids = np.zeros(n + 1, np.int64), np.empty(len(token_ids), np.int64)
    weights, uses = np.empty(len(token_ids)), np.zeros(len(hashes), np.int64)
    signatures, least = np.empty((n, _BANDS), np.int64), np.empty(len(multipliers), np.uint64)
    end = 0
    for row in range(n):
        first = end
        place, previous = 0, -1
        for token in range(token_offsets[row], token_offsets[row + 1]):
            word = token_ids[token]
            # The detector's extractor gives each name twice, which here would count it double.
            if word == previous:
                continue
            if uses[word] == 0:
                ids[end], weights[end] = word, 1 + lead / (1 + place / LEAD_LENGTH)
                end += 1
            uses[word] += 1
            place, previous = place + 1, word
        offsets[row + 1] = end
        total = 0.0
        for h in range(len(least)):
            least[h] = ~np.uint64(0)
        for entry in range(first, end):
            word = ids[entry]
            if uses[word] > 1:
                weights[entry] *= uses[word] ** power
            total += weights[entry]
            uses[word] = 0
            for h in range(len(least)):
                least[h] = min(least[h], (hashes[word] + np.uint64(1)) * multipliers[h])
        for entry in range(first, end):
            weights[entry] /= total
        for band in range(_BANDS):
            signature = np.uint64(band)
            for h in range(band * _HASHES_PER_BAND, (band + 1) * _HASHES_PER_BAND):
                signature = signature * multipliers[0] + least[h]
            signatures[row, band] = np.int64(signature)
    return offsets, ids[:end], weights[:end], signatures


@kernel
def _count(offsets: Any, ids: Any, counted: Any, running: Any, total: int) -> tuple[Any, Any]:
    """The counts that each article finds on arrival; `running` ends as the final counts."""
    counts, totals = np.empty(len(ids)), np.empty(len(offsets))
    for row in range(len(counted)):
        totals[row] = total
        for entry in range(offsets[row], offsets[row + 1]):
            counts[entry] = running[ids[entry]]
            running[ids[entry]] += counted[row]
            total += counted[row]
    totals[-1] = total
    return counts, totals
