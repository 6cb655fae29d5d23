"""What a cell means as an id, a label or prose."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

from .._validation import is_missing

_FORMULA_OPENINGS = frozenset("=+-@＝＋－＠")
_NUMBER = re.compile(r"[+-]?(\d[\d,]*\.?\d*|\.\d+)([eE][+-]?\d+)?%?|-")
# NewsAPI cuts a body short, and says by how much.
_CUT_NOTICE = re.compile(r" ?\[\+?\d+ chars\]$")
# What databases, feeds and news services leave where there is no body.
_NO_WORDS = re.compile(
    r"(?:<[^<>]*>|&nbsp;|\s)*+|NULL|null|\\N|None|nan|NaN|#?N/A|ONLY AVAILABLE IN [A-Z ]+ PLANS"
)


def as_label(value: Any) -> Any:
    """An id or label without what exports add: padding, and the `.0` of a whole number."""
    if isinstance(value, str):
        return value.strip() or None
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return None if is_missing(value) else value


def as_id(value: Any) -> str:
    """An id in the one spelling by which cells, file names and typed ids are compared.

    Parameters
    ----------
    value : object

    Returns
    -------
    str
        Unpadded and composed (NFC), without the `.0` of a whole number. Empty for a blank.

    Examples
    --------
    >>> from sktdt.io import as_id
    >>> as_id(" 20.0"), as_id(20), as_id("007")
    ('20', '20', '007')
    """
    text = as_prose(as_label(value))
    return text[:-2] if re.fullmatch(r"\d+\.0", text) else unicodedata.normalize("NFC", text)


def as_prose(value: Any) -> str:
    """A cell as text with plain line ends."""
    if not isinstance(value, str):
        return "" if is_missing(value) else str(value)
    if value.endswith(" chars]"):
        value = _CUT_NOTICE.sub("", value)
    try:
        value.encode()
    except UnicodeEncodeError:
        # JSON can hold half of an emoji, which pandas' strings cannot.
        value = value.encode(errors="replace").decode()
    return value.replace("\r\n", "\n").replace("\r", "\n") if "\r" in value else value


def first_filled(row: Mapping[str, Any], columns: Sequence[str]) -> str:
    """The first of these columns in which the row has words, or else the first of all."""
    for column in columns:
        value = row.get(column)
        is_empty = _NO_WORDS.fullmatch(value) if isinstance(value, str) else is_missing(value)
        if not is_empty and not isinstance(value, list | dict):
            return column
    return columns[0]


def guarded(text: str) -> str:
    """`text`, such that a spreadsheet will not run it as a formula."""
    opening = text.lstrip()[:1]
    return f"'{text}" if opening in _FORMULA_OPENINGS and not _NUMBER.fullmatch(text) else text


def unguarded(text: str) -> str:
    """The inverse of `guarded`."""
    return text[1:] if guarded(text[1:]) == text else text
