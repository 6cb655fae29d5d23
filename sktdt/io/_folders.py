"""Plain text files: a folder with one article in each, or a list of headlines."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import TextIO

from . import _limits
from ._columns import Roles
from ._dates import parse_dates
from ._decoding import decoded
from ._odd_dates import stand_in_date
from ._spool import Spool
from ._table import Row, Table

_NOT_ARTICLES = re.compile(r"(?i:readme|licen[cs]e)([._-]\w\w)?|CHANGES|CHANGELOG|COPYING")
_LIVEDOOR = re.compile(r"(https?://\S+) *\r?\n([^\r\n]{0,40})\r?\n([^\r\n]*)\s*(.*)", re.DOTALL)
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
    # Every date is needed before the first row, and finding a file's encoding is slow.
    spool, dates = Spool(), []
    for path in paths:
        with path.open("rb") as file, decoded(file, str(path), encoding) as text:
            spool.append(article := _read_article(text, path))
        dates.append(article.get("date"))
    earliest = stand_in_date(dates, paths.__getitem__)

    def rows() -> Iterator[tuple[int, Row]]:
        with closing(spool):
            for position, path in enumerate(paths):
                # macOS stores the voicing marks of a name apart from their kana.
                name = unicodedata.normalize("NFC", path.relative_to(folder).as_posix())
                row = {"id": name, "date": earliest} | spool[position]
                if not earliest:
                    del row["date"]
                yield position + 1, row

    return Table(rows(), "file")


def read_text_file(text: TextIO, name: str, roles: Roles) -> Table | None:
    """A file in the livedoor layout, or with a headline on each line and no header; else None."""
    opening = text.read(10_000)
    text.seek(0)
    if _LIVEDOOR.match(opening):
        return Table([(1, {"id": name} | _read_article(text, Path(name)))], "file")
    is_table_or_prose = re.search(r"\A\s*[{<[]|\A.*[,;|]|\t|。\s*$", opening, re.MULTILINE)
    if is_table_or_prose or roles.header_score(re.split(r'[,;|"\r\n]', opening)):
        return None
    rows = ((number, {"title": line.strip()}) for number, line in enumerate(text, 1))
    return Table((row for row in rows if row[1]["title"]), "line")


def _read_article(text: TextIO, path: Path) -> Row:
    """The livedoor corpus opens each file with its URL, date and title; a name may give a date."""
    body = text.read(_limits.MAX_ARTICLE_CHARACTERS + 1)
    if len(body) > _limits.MAX_ARTICLE_CHARACTERS:
        raise _limits.too_long(str(path))
    with suppress(ValueError):
        if match := _LIVEDOOR.match(body):
            parse_dates([match[2].strip() or "1/1"], year=2000)
            cells = zip(["url", "date", "title", "text"], match.groups(), strict=True)
            return {column: cell for column, cell in cells if cell.strip() or column != "date"}
        if match := _DATED_NAME.match(path.name):
            parse_dates([match[0]])
            return {"date": match[0], "text": body}
    return {"text": body}
