"""How much two texts have in common, whatever their widths and spaces."""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from os.path import commonprefix

# Texts are compared by this many short pieces, spread evenly over the shorter one.
_N_PIECES = 48
TEXT_PIECE, TITLE_PIECE = 6, 3
# The shares of pieces that mean: touched up; much the same; to do with each other; not strangers.
NEARLY_ALL, MOST, SOME, A_FEW = 0.85, 0.6, 0.35, 0.15


def numbers(text: str) -> set[str]:
    """The runs of digits in a text."""
    return set(re.findall(r"\d+", fold(text)))


def part_ways(first: str, second: str, least: int) -> bool:
    """Whether, between a common start and end, each has at least so much that the other lacks."""
    texts = [fold(first), fold(second)]
    for _ in range(2):
        n_common = len(commonprefix(texts))  # noqa: RUF071
        texts = [text[n_common:][::-1] for text in texts]
    first, second = texts
    return min(map(len, texts)) >= least and (share(first, second, TITLE_PIECE) or 0) < A_FEW


def share(
    first: str, second: str, size: int, boilerplate: Callable[[str], bool] = lambda _: False
) -> float | None:
    """The share of the shorter text that the other has; None if it has no words of its own."""
    shorter, longer = sorted((fold(first), fold(second)), key=len)
    starts = range(max(len(shorter) - size, 0) + 1 if shorter else 0)
    pieces = [shorter[start : start + size] for start in starts[:: len(starts) // _N_PIECES + 1]]
    # Reading the neighbours is most of the work, and a stray match or two is not worth it.
    if 10 * sum(piece in longer for piece in pieces) > len(pieces):
        own = [piece for piece in pieces if not boilerplate(piece)]
        pieces = own if len(own) > len(pieces) // _N_PIECES else []
    return sum(piece in longer for piece in pieces) / len(pieces) if pieces else None


@lru_cache(64)
def fold(text: str) -> str:
    """A text in one width, without white space."""
    return "".join(unicodedata.normalize("NFKC", text).split())
