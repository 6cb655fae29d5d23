"""The record of the articles that a stream has already been given."""

from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any

import numpy as np
import pandas as pd

from ..io import ArticleFile

_KEY, _CONTENT, _HEADLINE = range(3)


@dataclass
class SeenArticles:
    """Three digests per distinct article, in the order in which the estimator got them.

    They are of the id (or, with no id, of the content), of the content, and of the headline.
    """

    digests: np.ndarray = field(default_factory=lambda: np.empty((0, 3), np.uint64))

    def __post_init__(self) -> None:
        if self.digests.dtype != np.uint64 or self.digests.shape[1:] != (3,):
            raise ValueError("the record of articles has the wrong shape")
        if not pd.Index(self.digests[:, _KEY]).is_unique:
            raise ValueError("the record of articles repeats itself")

    def __len__(self) -> int:
        return len(self.digests)

    def admit(self, file: ArticleFile) -> tuple[np.ndarray, np.ndarray]:
        """Record a file's articles.

        Returns each row's place in the record, and the rows that are new to it, in date order.
        """
        order = file.order()
        digests = np.concatenate([self.digests, _digests(file)[order]])
        keys, contents = digests[:, _KEY], digests[:, _CONTENT]

        # One export may have ids and another none: the content then links the two.
        twins = _first_alike(contents)
        unnamed = keys == contents
        relinked = unnamed | (unnamed[twins] & (_first_alike(keys) == np.arange(len(keys))))
        relinked[: len(self)] = False
        keys[relinked] = keys[twins[relinked]]

        firsts = _first_alike(keys)
        is_first = firsts == np.arange(len(keys))
        if "id" in file.roles:
            _check_ids_identify(file, order, digests[:, _HEADLINE], firsts)
        places = np.empty(len(file), np.int64)
        places[order] = (np.cumsum(is_first) - 1)[firsts[len(self) :]]
        new_rows = order[is_first[len(self) :]]
        self.digests = digests[is_first]
        return places, new_rows


def _first_alike(values: np.ndarray) -> np.ndarray:
    """For each value, the position of its first occurrence."""
    _, firsts, inverse = np.unique(values, return_index=True, return_inverse=True)
    return firsts[inverse]


def _check_ids_identify(
    file: ArticleFile, order: np.ndarray, headlines: np.ndarray, firsts: np.ndarray
) -> None:
    """Refuse ids that only number each export's rows, as new articles would pass for old ones.

    A correction changes a few headlines; counting again from 1 changes nearly all.
    """
    start = len(firsts) - len(order)
    repeated = (firsts != np.arange(len(firsts)))[start:]
    changed = (headlines != headlines[firsts])[start:]
    if changed.sum() >= max(10, 0.9 * repeated.sum()):
        raise ValueError(
            f"{file.where(order[changed].min())}: its id was seen before on a different article, "
            f"as were {changed.sum() - 1:,} others. If the ids only number the rows, ignore them "
            "with --id-column ''."
        )


def _digests(file: ArticleFile) -> np.ndarray:
    result = bytearray()
    for batch in file.batches(np.arange(len(file)), size=2_000):
        frame = file.frame(batch)
        absent = [""] * len(batch)
        # A file's name says where an article is, not which it is: names get used again.
        ids = frame["id"].tolist() if "id" in frame and not file.is_folder else absent
        titles = frame["title"].tolist() if "title" in frame else absent
        ticks = absent if file.dates is None else file.dates[batch].astype(np.int64).tolist()
        for row, id_, tick, title, text in zip(
            batch, ids, ticks, titles, frame["text"].tolist(), strict=True
        ):
            title, text = title.strip(), text.strip()
            # Articles with nothing in them can be told apart only by their other cells.
            body = text if title or text else _cells(*file.rows([row]))
            content = _digest(f"content\0{tick}\0{title}\0{body}")
            result += content if id_ in ("", None) else _digest(f"id\0{id_}")
            result += content + _digest(title or text[:20])
    return np.frombuffer(result, "<u8").astype(np.uint64).reshape(-1, 3)


def _cells(row: dict[str, Any]) -> str:
    return "\0".join(str(value).strip() for value in row.values())


def _digest(text: str) -> bytes:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()
