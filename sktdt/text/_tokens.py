"""Token lists as flat arrays, so that kernels can read them without Python strings."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from sktdt._arrays import Growing, saved_array, spans
from sktdt._jit import kernel
from sktdt._validation import check_token_lists

TokensLike: TypeAlias = Iterable[Iterable[str]]


def to_code_points(text: str) -> np.ndarray:
    """A read-only array of the characters of `text`."""
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def _slices(characters: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> list[str]:
    text = str(characters.data, "utf-32-le", "surrogatepass")
    return [text[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]


@dataclass(frozen=True, eq=False)
class Tokens(Sequence[list[str]]):
    """A batch of token lists as flat arrays. It reads as a sequence of lists of strings.

    Every estimator that takes token lists takes this too, and skips the cost of packing them.
    Token `i` is `characters[starts[i]:ends[i]]`, with a stable hash in `hashes[i]`. Row `r` has
    the tokens from `rows[r]` up to `rows[r + 1]`.

    Examples
    --------
    >>> from sktdt.text import as_tokens
    >>> tokens = as_tokens([["火災", "工場"], ["選挙"]])
    >>> len(tokens), tokens[1], list(tokens.take([1, 0]))
    (2, ['選挙'], [['選挙'], ['火災', '工場']])
    """

    characters: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    hashes: np.ndarray
    rows: np.ndarray

    @classmethod
    def from_spans(
        cls,
        characters: np.ndarray,
        starts: np.ndarray,
        ends: np.ndarray,
        rows: np.ndarray,
        excluded: np.ndarray | None = None,
    ) -> "Tokens":
        """Hash the spans, and leave out those in `excluded`, which comes from `exclusion_table`.

        Parameters
        ----------
        characters, starts, ends, rows : ndarray
        excluded : ndarray, optional

        Returns
        -------
        Tokens
        """
        table = _NOTHING if excluded is None else excluded
        return cls(characters, *_hash_spans(characters, starts, ends, rows, table))

    @classmethod
    def from_lists(cls, samples: Sequence[Sequence[str]]) -> "Tokens":
        """Pack lists of strings.

        Parameters
        ----------
        samples : list of list of str

        Returns
        -------
        Tokens
        """
        flat = list(chain.from_iterable(samples))
        try:
            characters = to_code_points("".join(flat)).copy()
        except TypeError:
            row, token = next(
                (row, token)
                for row, tokens in enumerate(samples)
                for token in tokens
                if not isinstance(token, str)
            )
            raise ValueError(f"Row {row}: tokens must be strings, but one is {token!r}.") from None
        bounds = _offsets(flat)
        return cls.from_spans(characters, bounds[:-1], bounds[1:], _offsets(samples))

    @classmethod
    def concatenate(cls, parts: Sequence["Tokens"]) -> "Tokens":
        """The rows of all the parts.

        Parameters
        ----------
        parts : list of Tokens

        Returns
        -------
        Tokens
        """
        if len(parts) <= 1:
            return parts[0] if parts else cls.from_lists([])
        shifts = np.cumsum([0, *(len(part.characters) for part in parts[:-1])])
        shifted = list(zip(parts, shifts, strict=True))
        return cls(
            np.concatenate([part.characters for part in parts]),
            np.concatenate([part.starts + shift for part, shift in shifted]),
            np.concatenate([part.ends + shift for part, shift in shifted]),
            np.concatenate([part.hashes for part in parts]),
            np.concatenate([[0], *(np.diff(part.rows) for part in parts)]).cumsum(),
        )

    def take(self, rows: ArrayLike) -> "Tokens":
        """The rows at these positions.

        Parameters
        ----------
        rows : array-like of int

        Returns
        -------
        Tokens
        """
        chosen, bounds = spans(self.rows, np.asarray(rows, np.int64))
        kept = self.starts[chosen], self.ends[chosen], self.hashes[chosen]
        return Tokens(self.characters, *kept, bounds)

    def spell(self, chosen: np.ndarray) -> list[str]:
        """The tokens with these numbers, as strings.

        Parameters
        ----------
        chosen : ndarray of int

        Returns
        -------
        list of str
        """
        return _spell(self.characters, self.starts, self.ends, chosen)

    def __len__(self) -> int:
        return len(self.rows) - 1

    def __getitem__(self, row: Any) -> Any:
        rows = range(len(self))[row]
        if isinstance(rows, range):
            return self.take(np.array(rows))
        return self.spell(np.arange(self.rows[rows], self.rows[rows + 1]))

    def __iter__(self) -> Iterator[list[str]]:
        flat = _slices(self.characters, self.starts, self.ends)
        return (flat[start:end] for start, end in pairwise(self.rows.tolist()))


def as_tokens(X: TokensLike) -> Tokens:
    """Check token lists, and pack them.

    Parameters
    ----------
    X : Tokens, or list, array or series of lists of str

    Returns
    -------
    Tokens
    """
    return X if isinstance(X, Tokens) else Tokens.from_lists(check_token_lists(X))


def lead_weights(positions: np.ndarray, weight: float, length: float) -> np.ndarray:
    """The factor for words first used at these token positions: news leads with the news.

    Parameters
    ----------
    positions : ndarray
    weight : float
        The extra weight of the first token.
    length : float
        The number of tokens over which the extra falls by a factor of e.

    Returns
    -------
    ndarray
    """
    return 1 + weight * np.exp(-positions / length)


def _spell(
    characters: np.ndarray, starts: np.ndarray, ends: np.ndarray, chosen: np.ndarray
) -> list[str]:
    joined, bounds = _gather(characters, starts, ends, chosen, 0)
    return _slices(joined, np.concatenate([[0], bounds])[:-1], bounds)


def _offsets(items: Sequence[Any]) -> np.ndarray:
    return np.fromiter(chain([0], map(len, items)), np.int64, len(items) + 1).cumsum()


def exclusion_table(words: Sequence[str]) -> np.ndarray:
    """The hashes of `words` in an open-addressed table, where 0 marks a free slot."""
    table = np.zeros(1 << (8 * len(words)).bit_length(), np.int64)
    for value in Tokens.from_lists([words]).hashes.tolist():
        slot = value % len(table)
        while table[slot] not in (0, value):
            slot = (slot + 1) % len(table)
        table[slot] = value
    return table


_NOTHING = np.zeros(1, np.int64)


@kernel
def _hash_spans(
    characters: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    rows: np.ndarray,
    excluded: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """FNV-1a over code points, then one mixing step. Saved models depend on these values."""
    kept_starts = np.empty(len(starts), np.int64)
    kept_ends = np.empty(len(starts), np.int64)
    hashes = np.empty(len(starts), np.int64)
    kept_rows = np.empty(len(rows), np.int64)
    kept_rows[0] = n_kept = 0
    mask = len(excluded) - 1
    for row in range(len(rows) - 1):
        for token in range(rows[row], rows[row + 1]):
            state = np.uint64(0xCBF29CE484222325)
            for position in range(starts[token], ends[token]):
                state = (state ^ np.uint64(characters[position])) * np.uint64(0x100000001B3)
            state = (state ^ (state >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
            value = np.int64((state ^ (state >> np.uint64(32))) >> np.uint64(1))
            slot = value & mask
            while excluded[slot] != 0 and excluded[slot] != value:
                slot = (slot + 1) & mask
            if excluded[slot] == 0:
                kept_starts[n_kept], kept_ends[n_kept] = starts[token], ends[token]
                hashes[n_kept] = value
                n_kept += 1
        kept_rows[row + 1] = n_kept
    return kept_starts[:n_kept], kept_ends[:n_kept], hashes[:n_kept], kept_rows


class WordList:
    """A long list of words, at a fraction of the memory and copying time of Python strings."""

    def __init__(self) -> None:
        self._characters = Growing.empty(np.uint32)
        self._bounds = Growing(np.zeros(1, np.int64))

    def __len__(self) -> int:
        return self._bounds.size - 1

    def extend(self, tokens: Tokens, chosen: np.ndarray) -> None:
        """Append the tokens with these numbers.

        Parameters
        ----------
        tokens : Tokens
        chosen : ndarray of int
        """
        characters, ends = _gather(
            tokens.characters, tokens.starts, tokens.ends, chosen, self._characters.size
        )
        self._characters.extend(characters)
        self._bounds.extend(ends)

    def extend_strings(self, words: Sequence[str]) -> None:
        """Append strings.

        Parameters
        ----------
        words : list of str
        """
        self._bounds.extend(self._characters.size + _offsets(words)[1:])
        self._characters.extend(to_code_points("".join(words)))

    def take(self, positions: np.ndarray) -> list[str]:
        """The words at these positions.

        Parameters
        ----------
        positions : ndarray of int

        Returns
        -------
        list of str
        """
        bounds = self._bounds.values
        return _spell(self._characters.values, bounds[:-1], bounds[1:], positions)

    def tolist(self) -> list[str]:
        """All the words.

        Returns
        -------
        list of str
        """
        return self.take(np.arange(len(self)))

    def export(self) -> dict[str, np.ndarray]:
        """`characters`: the code points of all the words. `lengths`: each word's length.

        Returns
        -------
        dict
        """
        return {"characters": self._characters.values, "lengths": np.diff(self._bounds.values)}

    @classmethod
    def restore(cls, state: dict[str, Any]) -> "WordList":
        """The inverse of `export`.

        Parameters
        ----------
        state : dict

        Returns
        -------
        WordList
        """
        words = cls()
        characters = saved_array(state, "characters", np.uint32, low=0, high=0x10FFFF)
        lengths = saved_array(state, "lengths", np.int64, low=0, high=len(characters))
        if lengths.sum() != len(characters):
            raise ValueError("The lengths of the saved words do not add up.")
        words._characters.extend(characters)
        words._bounds.extend(lengths.cumsum())
        return words


@kernel
def _gather(
    characters: np.ndarray, starts: np.ndarray, ends: np.ndarray, chosen: np.ndarray, offset: int
) -> tuple[np.ndarray, np.ndarray]:
    """The chosen spans end to end, and where each ends when the first starts at `offset`."""
    new_ends = np.empty(len(chosen), np.int64)
    total = 0
    for number in range(len(chosen)):
        total += ends[chosen[number]] - starts[chosen[number]]
        new_ends[number] = offset + total
    joined = np.empty(total, np.uint32)
    total = 0
    for token in chosen:
        for position in range(starts[token], ends[token]):
            joined[total] = characters[position]
            total += 1
    return joined, new_ends
