"""The record of the articles that a stream has already been given."""

import re
import warnings
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any

import numpy as np
import pandas as pd

from ..io import ArticleFile

_KEY, _CONTENT, _HEADLINE = range(3)
# What exports write for a missing id, and what Excel leaves of a long one: many rows share these.
_NO_ID = re.compile(r"|-|null|none|nan|#?n/?a|\\N|\d(\.\d+)?e\+\d+", re.IGNORECASE)
# Saving as CP932 turns each of these signs into a look-alike.
_CP932_SIGNS = dict(
    zip("\uff5e\uff0d\u2225\uffe0\uffe1\uffe2", "\u301c\u2212\u2016\xa2\xa3\xac", strict=True)
)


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
        keys = digests[:, _KEY]
        _link_by_content(keys, digests[:, _CONTENT], len(self))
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


def _link_by_content(keys: np.ndarray, contents: np.ndarray, n_known: int) -> None:
    """Give one key to an article that comes with an id in one export and without in another."""
    twins, positions = _first_alike(contents), np.arange(len(keys))
    is_new, is_unnamed = positions >= n_known, keys == contents
    # It takes the first id that it is given, and so is known by that after a correction.
    has_new_id = is_new & ~is_unnamed & (_first_alike(keys) == positions)
    naming = np.flatnonzero(has_new_id & is_unnamed[twins])
    named, first = np.unique(twins[naming], return_index=True)
    keys[named] = keys[naming[first]]
    keys[is_new & is_unnamed] = keys[twins[is_new & is_unnamed]]


def _check_ids_identify(
    file: ArticleFile, order: np.ndarray, headlines: np.ndarray, firsts: np.ndarray
) -> None:
    """Refuse ids that only number each export's rows, as new articles would pass for old ones.

    A correction changes a few headlines; counting again from 1 changes nearly all.
    """
    start = len(firsts) - len(order)
    repeated = (firsts != np.arange(len(firsts)))[start:]
    changed = (headlines != headlines[firsts])[start:]
    if not changed.any():
        return
    where, n_others = file.where(order[changed].min()), changed.sum() - 1
    others = f", as were {n_others:,} others" if n_others else ""
    advice = "If the ids only number the rows, ignore them with --id-column ''."
    if changed.sum() >= max(10, 0.9 * repeated.sum()):
        raise ValueError(
            f"{where}: its id was seen before on a different article{others}. {advice}"
        )
    warnings.warn(
        f"{where}: its id was seen before with another headline{others}. It is taken for a "
        f"correction, and keeps the earlier article's story. {advice}",
        stacklevel=5,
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
            title, text = _in_any_encoding(title), _in_any_encoding(text)
            # Articles with nothing in them can be told apart only by their other cells.
            body = text if title or text else _cells(*file.rows([row]))
            content = _digest(f"content\0{tick}\0{title}\0{body}")
            result += _id_digest(id_) or content
            result += content + _digest(title or text[:20])
    return np.frombuffer(result, "<u8").astype(np.uint64).reshape(-1, 3)


def _in_any_encoding(text: str) -> str:
    # On Japanese text, a few searches are much quicker than one `translate`.
    for look_alike, sign in _CP932_SIGNS.items():
        text = text.replace(look_alike, sign)
    return text.strip()


def _id_digest(id_: object) -> bytes | None:
    # One blank id makes pandas write all the others as 7.0.
    text = re.sub(r"^(\d+)\.0$", r"\1", str(id_))
    return None if id_ is None or _NO_ID.fullmatch(text) else _digest(f"id\0{text}")


def _cells(row: dict[str, Any]) -> str:
    return "\0".join(str(value).strip() for value in row.values())


def _digest(text: str) -> bytes:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()
