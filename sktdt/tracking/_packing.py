"""Joining and slicing articles and their packed tokens."""

from collections.abc import Iterable

import numpy as np

from ..text._articles import Articles
from ..text._tokens import Tokens, WordList


def spans(offsets: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positions from `offsets[row]` to `offsets[row + 1]` for each row, and their offsets."""
    lengths = offsets[rows + 1] - offsets[rows]
    bounds = np.append(0, lengths.cumsum())
    return np.arange(bounds[-1]) + np.repeat(offsets[rows] - bounds[:-1], lengths), bounds


def spell(tokens: Tokens, chosen: np.ndarray) -> list[str]:
    """The tokens with these numbers, as strings."""
    words = WordList()
    words.extend(tokens, chosen)
    return words.take(np.arange(len(chosen)))


def join_tokens(batches: Iterable[Tokens]) -> Tokens:
    """The rows of all the batches."""
    parts = list(batches) or [Tokens.from_lists([])]
    if len(parts) == 1:
        return parts[0]
    shifts = np.cumsum([0, *(len(part.characters) for part in parts[:-1])])
    return Tokens(
        np.concatenate([part.characters for part in parts]),
        np.concatenate([part.starts + shift for part, shift in zip(parts, shifts, strict=True)]),
        np.concatenate([part.ends + shift for part, shift in zip(parts, shifts, strict=True)]),
        np.concatenate([part.hashes for part in parts]),
        np.concatenate([[0], *(np.diff(part.rows) for part in parts)]).cumsum(),
    )


def join_articles(first: Articles, second: Articles) -> Articles:
    """One after the other. Unless one is empty, both have dates or neither has."""
    if not len(first):
        return second
    titles = [title for part in (first, second) for title in part.titles or [""] * len(part)]
    dates = first.dates
    if dates is not None and second.dates is not None:
        dates = np.append(dates, second.dates)
    return Articles(first.texts + second.texts, titles, dates)
