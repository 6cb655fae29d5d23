"""The digests by which a row is recognised. docs/format.md describes them."""

import re
import unicodedata
from hashlib import blake2b
from typing import TYPE_CHECKING

import numpy as np

from ..io import as_id
from ._revisions import DAY, MINUTE

if TYPE_CHECKING:
    from ..io import ArticleFile

KEY, WRITTEN_KEY, CONTENT, EXACT_CONTENT, CELLS, DATELINE, ADDRESS = range(7)
N_DIGESTS = 7
# What exports write for a missing id, and what Excel leaves of a long one: many rows share these.
_NO_ID = re.compile(r"|-|null|none|nan|#?n/?a|\\N|\d(\.\d+)?e\+\d+", re.IGNORECASE)
_ADDRESS_COLUMN = re.compile(r"(article|記事|perma)?[_ ]?(url|link|リンク)", re.IGNORECASE)
# Saving as CP932 turns each of these signs into a look-alike.
_CP932_SIGNS = dict(
    zip("\uff5e\uff0d\u2225\uffe0\uffe1\uffe2", "\u301c\u2212\u2016\xa2\xa3\xac", strict=True)
)


def id_digests(id_: object) -> tuple[int, int]:
    """The digests of an id.

    Parameters
    ----------
    id_ : object

    Returns
    -------
    key, written_key : int
        Without the leading zeros that Excel strips from a number, and as written. 0 for no id.
    """
    text = as_id(id_)
    if _NO_ID.fullmatch(text):
        return 0, 0
    written = _digest(f"id\0{text}")
    # In a workbook, Excel keeps fifteen digits of a number, and the rest become zeros.
    if re.fullmatch(r"\d{15}0+", text):
        return 0, written
    is_padded = text[0] == "0" and text.isdigit()
    return _digest(f"id\0{text.lstrip('0') or '0'}") if is_padded else written, written


def row_digests(file: "ArticleFile") -> np.ndarray:
    """The digests of a file's rows.

    Parameters
    ----------
    file : ArticleFile

    Returns
    -------
    ndarray of shape (n_rows, 7)
        The two `id_digests`; those of the text, the whole content, the cells, the title with its
        time, and the address.
    """
    result = np.empty((len(file), N_DIGESTS), np.int64)
    column = address_column(file)
    for batch in file.batches(np.arange(len(file)), size=2_000):
        rows, absent = list(file.rows(batch)), [""] * len(batch)
        ticks = absent if file.dates is None else file.dates[batch].astype(np.int64).tolist()
        parts = rows, file.given_ids(batch), ticks, *file.prose(rows)
        result[batch, :ADDRESS] = [_of_row(*row) for row in zip(*parts, strict=True)]
        result[batch, ADDRESS] = [id_digests(row.get(column))[0] for row in rows] if column else 0
    return result


def wording_digests(digests: np.ndarray) -> list[int]:
    """Those of a row's digests that no other version of its article has.

    Parameters
    ----------
    digests : ndarray of shape (7,)

    Returns
    -------
    list of int
    """
    return list(digests[[EXACT_CONTENT, CELLS]].tolist())


def address_column(file: "ArticleFile") -> str | None:
    """The column of the articles' web addresses, or else of their names in a folder."""
    names = (c for c in file.columns if _ADDRESS_COLUMN.fullmatch(unicodedata.normalize("NFKC", c)))
    return next(names, file.roles.get("id") if file.is_folder else None)


def _of_row(row: dict, id_: str | None, tick: int | str, title: str, text: str) -> tuple[int, ...]:
    cells = "\0".join([str(value).strip() for value in row.values()])
    title, text = in_any_encoding(title), in_any_encoding(text)
    # Articles with nothing in them can be told apart only by their other cells.
    body = text if title or text else cells
    # Excel drops the seconds when it saves a CSV file.
    minute = tick - tick % MINUTE if isinstance(tick, int) else tick
    content = _digest(f"text\0{minute}\0{body or title}")
    # The title may stand in for an empty body.
    exact = _digest(f"content\0{tick}\0{title}\0{'' if title and text == title else body}")
    is_timed = bool(title) and isinstance(minute, int) and minute % DAY > 0
    dateline = _digest(f"dateline\0{minute}\0{title}") if is_timed else 0
    return *id_digests(id_), content, exact, _digest(f"cells\0{cells}"), dateline


def from_seen(seen: np.ndarray) -> np.ndarray:
    """From the `seen` of earlier releases, which had the id as written and the content."""
    if seen.dtype != np.uint64 or seen.shape[1:] != (3,):
        raise ValueError("the record of articles has the wrong shape")
    keys, contents = seen.view(np.int64)[:, :2].T
    digests = np.zeros((len(seen), N_DIGESTS), np.int64)
    digests[:, KEY], digests[:, EXACT_CONTENT] = np.where(keys == contents, 0, keys), contents
    return digests


def in_any_encoding(text: str) -> str:
    """A text as it is after a trip through CP932."""
    # On Japanese text, a few searches are much quicker than one `translate`.
    for look_alike, sign in _CP932_SIGNS.items():
        text = text.replace(look_alike, sign)
    return text.strip()


def _digest(text: str) -> int:
    digest = blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)
