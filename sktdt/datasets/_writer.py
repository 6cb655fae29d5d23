"""Writes generated articles: sentence patterns whose slots are filled by table look-ups."""

import re
import tomllib
from collections.abc import Iterable
from importlib.resources import files
from itertools import product
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

_SYLLABLES = (
    "カキクケコサシスセソタチテトナニネノハヒフホマミムメモラリルレロガグゴダドバビブパペポ"
)
_N_TOPIC_WORDS = 10
# A slot's distribution is a table of this many pieces, so that a draw is one look-up.
_TABLE_SIZE = 2**16
# The slots that an article or its story fixes; a coined name is two halves.
_OWN = ["P", "L", "O", "o", "D", *["E"] * 4, *["T"] * _N_TOPIC_WORDS]
_SLOTS = "NAXQZPLOoDET"
_SPELLED_OUT = str.maketrans({"X": "XX", "O": "Oo社", "L": "L市"})


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads((files(__package__) / f"{name}.toml").read_text(encoding="utf-8"))


def _zipf_table(values: NDArray, offset: float = 3.0) -> NDArray:
    """`values` repeated in proportion to 1 / (rank + offset)."""
    shares = np.cumsum(1 / (np.arange(len(values)) + offset))
    return values[np.searchsorted(shares, np.linspace(0, shares[-1], _TABLE_SIZE))]


class Writer:
    """Holds every piece of text once; an article is a run of piece numbers until the last step."""

    def __init__(self) -> None:
        grammar = _read("grammar")
        self._numbers: dict[str, int] = {}
        self._words = {name: self._number(text.split()) for name, text in _read("words").items()}
        self._halves = self._number(map("".join, product(_SYLLABLES, _SYLLABLES, ["", "ン", "ー"])))
        self._digits = self._number(map(str, range(1000)))
        self.kinds = list(grammar["kinds"])
        self.phases = [list(phases) for phases in grammar["kinds"].values()]
        self._events = np.array(
            [[self._number(e.split()) for e in kind.values()] for kind in grammar["kinds"].values()]
        )
        groups = [grammar["headlines"], grammar["leads"], grammar["sentences"], ["\n"]]
        bounds = np.cumsum([0, *map(len, groups)])
        self._headlines, self._leads, self._sentences, self._break = (
            np.arange(start, start + len(group))
            for start, group in zip(bounds, groups, strict=False)
        )
        patterns = [self._parse(pattern) for group in groups for pattern in group]
        self._sizes = np.array([len(pattern) for pattern in patterns])
        self._starts = np.cumsum(self._sizes) - self._sizes
        self._patterns = np.concatenate(patterns)
        self._pieces = pa.array(self._numbers.keys(), pa.large_string())
        self._tables = self._slot_tables()

    def cast(self, n_stories: int, rng: np.random.Generator) -> NDArray:
        """Draw each story's own names and nouns, as one row of `_OWN` slots per story."""
        pools = {
            "P": self._words["surnames"],
            "L": self._words["places"],
            "O": self._halves,
            "o": self._halves,
            "T": self._words["nouns"],
        }
        cast = np.zeros((n_stories, len(_OWN)), np.int32)
        for column, slot in enumerate(_OWN):
            if slot in pools:
                cast[:, column] = rng.choice(pools[slot], n_stories)
        return cast

    def write(
        self,
        cast: NDArray,
        kind: NDArray,
        phase: NDArray,
        day: NDArray,
        length: int,
        rng: np.random.Generator,
    ) -> tuple[pa.Array, pa.Array]:
        """The headlines and the texts, of about `length` characters, for one row of each array."""
        n = len(cast)
        own = cast.copy()
        own[:, _OWN.index("D")] = self._digits[day]
        own[:, np.equal(_OWN, "E")] = self._events[kind, phase]
        # A sentence has 33 characters on average.
        counts = np.maximum(np.rint(rng.gamma(8, length / 33 / 8, n)).astype(int), 3)
        place = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        patterns = rng.choice(self._sentences, len(place))
        patterns[place == 0] = rng.choice(self._leads, n)
        patterns = np.insert(patterns, np.flatnonzero(place % 3 == 2), self._break)
        return (
            self._fill(rng.choice(self._headlines, n), np.ones(n, int), own, rng),
            self._fill(patterns, counts + counts // 3, own, rng),
        )

    def _fill(
        self, patterns: NDArray, counts: NDArray, own: NDArray, rng: np.random.Generator
    ) -> pa.Array:
        """One string per article, from its `counts` consecutive `patterns`."""
        sizes = self._sizes[patterns]
        ends = np.cumsum(sizes)
        shifts = np.repeat(self._starts[patterns] - (ends - sizes), sizes)
        pieces = self._patterns[np.arange(ends[-1]) + shifts]
        bounds = np.append(0, ends[np.cumsum(counts) - 1])

        slots = np.flatnonzero(pieces < 0)
        draws = rng.integers(_TABLE_SIZE, size=len(slots), dtype=np.uint16)
        pieces[slots] = self._tables[~pieces[slots] * _TABLE_SIZE + draws]
        slots = np.flatnonzero(pieces < 0)
        rows = np.repeat(np.arange(len(own)), np.diff(np.searchsorted(slots, bounds)))
        pieces[slots] = own[rows, ~pieces[slots]]

        # Arrow lays the pieces end to end, so joining them only takes new offsets.
        _, offsets, data = self._pieces.take(pieces).buffers()
        offsets = np.frombuffer(offsets, np.int64)[bounds]
        return pa.LargeStringArray.from_buffers(len(own), pa.py_buffer(offsets), data)

    def _number(self, pieces: Iterable[str]) -> NDArray:
        return np.array([self._numbers.setdefault(p, len(self._numbers)) for p in pieces], np.int32)

    def _parse(self, pattern: str) -> NDArray:
        """Piece numbers, with ~i for the slot `_SLOTS[i]`."""
        parts = re.findall(f"[{_SLOTS}]|[^{_SLOTS}]+", pattern.translate(_SPELLED_OUT))
        codes = [~_SLOTS.index(p) if p in _SLOTS else self._number([p])[0] for p in parts]
        return np.array(codes, np.int32)

    def _slot_tables(self) -> NDArray:
        """Every slot's table, end to end: piece numbers, or ~i for the article's `_OWN[i]`."""
        tables = {slot: _zipf_table(~np.flatnonzero(np.equal(_OWN, slot))) for slot in _OWN}
        tables |= {
            "N": _zipf_table(self._words["nouns"], 10),
            "A": _zipf_table(self._words["actions"], 10),
            "X": _zipf_table(self._halves, 1),
            "Q": _zipf_table(self._digits[2:]),
            "Z": _zipf_table(np.append(self._words["places"], self._words["surnames"]), 10),
        }
        return np.concatenate([tables[slot] for slot in _SLOTS]).astype(np.int32)
