"""The stream's word statistics, and tokens weighted against them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._arrays import saved_array, spans
from .._jit import kernel
from .._undo import keep_attributes, on_failure
from ..text import Tokens, lead_weights

LEAD_WEIGHT, LEAD_LENGTH = 4.0, 30.0
REPETITION_POWER = 0.3
# A word's rate is (articles with it + PRIOR_COUNT) / (that count over all words + PRIOR_TOTAL).
PRIOR_COUNT, PRIOR_TOTAL = 0.5, 5000.0
# With no background at all, a word's rate may be this much too low. The doubt fades with the prior.
RATE_DOUBT = 3.0

ENTRY = np.dtype(
    [
        ("position", np.int64),  # of its first use among the article's tokens
        ("share", np.float64),  # of the article
        ("rate", np.float64),  # in the background, when the article arrived
        ("ceiling", np.float64),  # the most that its rate is likely to be
        ("tfidf", np.float64),  # share times IDF, at unit length
    ]
)


@dataclass(frozen=True, eq=False)
class WeightedTokens(Tokens):
    """Tokens that have met a background, so that many stories' trackers can share one.

    Row r has an entry for each distinct word, in order of first use, from `offsets[r]` up to
    `offsets[r + 1]`. `words` has the entries' hashes, apart because every story reads them all.
    """

    offsets: np.ndarray
    words: np.ndarray
    entries: np.ndarray
    # What each gate has looked up here, so that `scores` and `overlap` share one pass.
    matches: dict[object, tuple[np.ndarray, ...]] = field(default_factory=dict)

    @classmethod
    def join(cls, parts: Sequence["WeightedTokens"]) -> "WeightedTokens":
        """The rows of all the parts."""
        offsets = np.concatenate([[0], *(np.diff(part.offsets) for part in parts)]).cumsum()
        words = np.concatenate([part.words for part in parts])
        entries = np.concatenate([part.entries for part in parts])
        return cls(*_arrays_of(Tokens.concatenate(parts)), offsets, words, entries)

    def take(self, rows: ArrayLike) -> "WeightedTokens":
        """The rows at these positions."""
        chosen, offsets = spans(self.offsets, np.asarray(rows, np.int64))
        tokens = _arrays_of(super().take(rows))
        return WeightedTokens(*tokens, offsets, self.words[chosen], self.entries[chosen])

    def between(self, first: int, end: int) -> "WeightedTokens":
        """The rows from `first` up to `end`, without copying them."""
        rows, offsets = self.rows[first : end + 1], self.offsets[first : end + 1]
        kept, own = slice(rows[0], rows[-1]), slice(offsets[0], offsets[-1])
        tokens = self.starts[kept], self.ends[kept], self.hashes[kept], rows - rows[0]
        entries = offsets - offsets[0], self.words[own], self.entries[own]
        return WeightedTokens(self.characters, *tokens, *entries)

    def spell_entries(self, chosen: np.ndarray) -> list[str]:
        """The words of these entries."""
        rows = self.offsets.searchsorted(chosen, side="right") - 1
        return self.spell(self.rows[rows] + self.entries["position"][chosen])


def _arrays_of(tokens: Tokens) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    return tokens.characters, tokens.starts, tokens.ends, tokens.hashes, tokens.rows


class Background:
    """How many articles have used each word, by the word's hash."""

    def __init__(self) -> None:
        self.counts: dict[int, int] = {}
        self.total = 0
        self.borrows_counts = False

    def weigh(self, tokens: Tokens, *, learn: bool) -> WeightedTokens:
        """With `learn`, each article is counted before the next is weighed."""
        ids, hashes = pd.factorize(tokens.hashes)
        words = hashes.tolist()
        before = np.fromiter(map(self.counts.get, words, repeat(0)), np.int64, len(words))
        counts = before.copy()
        *distinct, found = _distinct_words(tokens.rows, ids, counts, learn)
        weighted = _weigh(tokens, distinct, found, self.total + learn * distinct[0])
        if learn:
            keep_attributes(self)
            if self.borrows_counts:
                self.counts, self.borrows_counts = self.counts.copy(), False
            on_failure(_put_back, self.counts, hashes, before)
            self.counts.update(zip(words, counts.tolist(), strict=True))
            self.total += len(found)
        return weighted

    def copies(self, n: int) -> list["Background"]:
        """Independent copies, which share their memory until they learn."""
        counts, copies = self.counts.copy(), [Background() for _ in range(n)]
        for other in copies:
            other.counts, other.total, other.borrows_counts = counts, self.total, n > 1
        return copies

    def __deepcopy__(self, memo: dict[int, object]) -> "Background":
        return self.copies(1)[0]

    def export(self) -> dict[str, np.ndarray]:
        return {
            "hashes": np.fromiter(self.counts, np.int64),
            "counts": np.fromiter(self.counts.values(), np.int64),
        }

    @classmethod
    def restore(cls, state: dict[str, Any]) -> "Background":
        self, hashes = cls(), saved_array(state, "hashes", np.int64)
        counts = saved_array(state, "counts", np.int64, hashes.shape, low=0)
        self.counts = dict(zip(hashes.tolist(), counts.tolist(), strict=True))
        self.total = int(counts.sum())
        return self


def count_earlier_uses(tokens: Tokens, counts: dict[int, int]) -> list[np.ndarray]:
    """Count articles into a stream's word statistics, for `Sightings`.

    Parameters
    ----------
    tokens : Tokens
        The articles, in order.
    counts : dict
        By a word's hash, how many articles have used it so far. It is updated.

    Returns
    -------
    list of ndarray of int32
        For each article's distinct words, in order of first use, their counts when it arrived.
    """
    ids, hashes = pd.factorize(tokens.hashes)
    words = hashes.tolist()
    running = np.fromiter(map(counts.get, words, repeat(0)), np.int64, len(words))
    offsets, *_, found = _distinct_words(tokens.rows, ids, running, True)
    counts.update(zip(words, running.tolist(), strict=True))
    return np.split(found.astype(np.int32), offsets[1:-1])


def weigh_as_counted(tokens: Tokens, found: np.ndarray, totals: np.ndarray) -> WeightedTokens:
    """What `Background.weigh` gave on arrival, from the counts and each article's total then."""
    ids, hashes = pd.factorize(tokens.hashes)
    *distinct, unknown = _distinct_words(tokens.rows, ids, np.zeros(len(hashes), np.int64), False)
    if found.shape != unknown.shape:
        raise ValueError("The counts do not match the tokens.")
    return _weigh(tokens, distinct, found, totals)


def _weigh(
    tokens: Tokens, distinct: list[np.ndarray], found: np.ndarray, totals: np.ndarray
) -> WeightedTokens:
    offsets, rows, firsts, uses = distinct
    entries, totals = np.empty(len(rows), ENTRY), totals + PRIOR_TOTAL
    entries["position"] = positions = firsts - tokens.rows[rows]
    weights = uses**REPETITION_POWER * lead_weights(positions, LEAD_WEIGHT, LEAD_LENGTH)
    entries["share"] = weights / np.bincount(rows, weights)[rows]
    entries["rate"] = rates = (found + PRIOR_COUNT) / totals[rows]
    entries["ceiling"] = rates * (1 + RATE_DOUBT * (PRIOR_TOTAL / totals) ** 2)[rows]
    weights *= np.log1p(1 / rates)
    entries["tfidf"] = weights / np.sqrt(np.bincount(rows, weights**2))[rows]
    return WeightedTokens(*_arrays_of(tokens), offsets, tokens.hashes[firsts], entries)


def _put_back(counts: dict[int, int], hashes: np.ndarray, before: np.ndarray) -> None:
    for word, count in zip(hashes.tolist(), before.tolist(), strict=True):
        if count:
            counts[word] = count
        else:
            counts.pop(word, None)


@kernel
def _distinct_words(
    bounds: np.ndarray, ids: np.ndarray, counts: np.ndarray, learn: bool
) -> tuple[np.ndarray, ...]:
    """Offsets, and each entry's row, first token, uses and count on arrival. Updates `counts`."""
    offsets, latest = np.zeros(len(bounds), np.int64), np.full(len(counts), -1)
    rows, firsts = np.empty(len(ids), np.int64), np.empty(len(ids), np.int64)
    uses, found = np.zeros(len(ids)), np.empty(len(ids))
    end = 0
    for row in range(len(bounds) - 1):
        for token in range(bounds[row], bounds[row + 1]):
            word = ids[token]
            if latest[word] < offsets[row]:
                latest[word], rows[end], firsts[end], found[end] = end, row, token, counts[word]
                counts[word] += learn
                end += 1
            uses[latest[word]] += 1
        offsets[row + 1] = end
    return offsets, rows[:end], firsts[:end], uses[:end], found[:end]
