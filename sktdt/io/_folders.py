"""A folder of text files, one article in each."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from . import _limits
from ._dates import parse_dates
from ._decoding import decoded
from ._odd_dates import stand_in_date
from ._table import Row, Table

_NOT_ARTICLES = re.compile(r"(?i:readme|licen[cs]e)([._-]\w\w)?|CHANGES|CHANGELOG|COPYING")
_LIVEDOOR = re.compile(r"(https?://\S+)\s+(\d{4}\D[^\r\n]{3,40})\r?\n([^\r\n]*)\s*(.*)", re.DOTALL)
_DATED_NAME = re.compile(r"(\d{4}-\d\d-\d\d|(19|20)\d{6})(?!\d)")


def read_folder(folder: Path, encoding: str | None) -> Table:
    """The articles, with dates if at least half of them have one."""
    paths = [
        path
        for path in folder.rglob("*.[tT][xX][tT]")
        if path.is_file()
        and not _NOT_ARTICLES.fullmatch(path.stem)
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
    if not paths:
        raise ValueError(f"The folder {folder} holds no .txt files of articles.")
    paths.sort(key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), path.as_posix()))
    _limits.check_file_size(str(folder), sum(path.stat().st_size for path in paths))
    dates = [_read_article(path, encoding).get("date") for path in paths]
    earliest = stand_in_date(dates, paths.__getitem__)

    def rows() -> Iterator[tuple[int, Row]]:
        for number, path in enumerate(paths, 1):
            # macOS stores the voicing marks of a name apart from their kana.
            name = unicodedata.normalize("NFC", path.relative_to(folder).as_posix())
            row = {"id": name, "date": earliest} | _read_article(path, encoding)
            if not earliest:
                del row["date"]
            yield number, row

    return Table(rows(), "file")


def _read_article(path: Path, encoding: str | None) -> Row:
    """The livedoor corpus opens each file with its URL, date and title; a name may give a date."""
    with path.open("rb") as file, decoded(file, str(path), encoding) as text:
        body = text.read(_limits.MAX_ARTICLE_CHARACTERS + 1)
    if len(body) > _limits.MAX_ARTICLE_CHARACTERS:
        raise _limits.too_long(str(path))
    with suppress(ValueError):
        if match := _LIVEDOOR.match(body):
            parse_dates([match[2]])
            return dict(zip(["url", "date", "title", "text"], match.groups(), strict=True))
        if match := _DATED_NAME.match(path.name):
            parse_dates([match[0]])
            return {"date": match[0], "text": body}
    return {"text": body}
