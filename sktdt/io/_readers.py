"""The rows of a file in any of the supported formats."""

import codecs
import csv
import io
import json
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import chardet

from . import _limits
from ._columns import Roles, keyed
from ._dates import parse_dates

Row = dict[str, Any]
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp932", "euc_jis_2004"]
_DELIMITERS = ",\t;|"
_HEADER_WITHIN_ROWS = 50


@dataclass
class Table:
    """A file's rows, each with the number by which its user would find it."""

    rows: Iterable[tuple[int, Row]]
    unit: str = "row"
    # The header as written, by column: repeated or blank names get distinct keys in the rows.
    header: dict[str, str] = field(default_factory=dict)
    arrow_types: dict[str, Any] = field(default_factory=dict)


@dataclass
class TableReader:
    """Reads one file or folder, telling the format from the content."""

    name: str
    roles: Roles
    encoding: str | None = None
    sheet: str | None = None

    def read(self, file: IO[bytes]) -> Table:
        """The table in a seekable file."""
        size = file.seek(0, io.SEEK_END)
        _limits.check_file_size(self.name, size)
        file.seek(0)
        signature = file.read(4)
        file.seek(0)
        if signature == b"PAR1":
            return self._parquet(file)
        if signature in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            return self._workbook(file, size)
        text = self._decoded(file, self.name)
        head = list(islice(self._lines(text, whole=False), 500))
        opening = "".join(line[:100] for line in head).lstrip()
        if not opening:
            raise ValueError(f"{self.name} is empty. Did the export fail?")
        is_named_json = self.name.lower().endswith((".json", ".jsonl", ".ndjson"))
        if not is_named_json and not re.match(r'\{\s*["\'}]|\[\s*[{"\]]', opening):
            return self._delimited(text, head)
        filled = [line for line in head if line.strip()]
        if len(filled) > 1 and re.fullmatch(r'\s*(\{.*\}|".*")\s*', filled[0]):
            return Table(self._json_lines(text), "line")
        _limits.check_document_size(self.name, size)
        return Table(self._json(text), "record")

    def read_folder(self, folder: Path) -> Table:
        """One article per text file, with dates if every file's name starts with one."""
        names = [
            path.relative_to(folder)
            for path in folder.rglob("*")
            if path.suffix.lower() == ".txt" and path.is_file()
        ]
        names = [name for name in names if not any(part.startswith(".") for part in name.parts)]
        if not names:
            raise ValueError(f"The folder {self.name} holds no .txt files.")
        names.sort(key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(20), name.as_posix()))
        _limits.check_file_size(self.name, sum((folder / name).stat().st_size for name in names))
        dates = _dates_in_names(names)

        def rows() -> Iterator[tuple[int, Row]]:
            for position, name in enumerate(names):
                path = folder / name
                with path.open("rb") as file:
                    text = self._decoded(file, str(path))
                    with _decoding(text, str(path)):
                        body = text.read(_limits.MAX_ARTICLE_CHARACTERS + 1)
                if len(body) > _limits.MAX_ARTICLE_CHARACTERS:
                    raise _limits.too_long(str(path))
                date = {"date": dates[position]} if dates else {}
                yield position + 1, {"id": name.as_posix(), **date, "text": body}

        return Table(rows(), "file")

    def _decoded(self, file: IO[bytes], name: str) -> io.TextIOWrapper:
        encoding = self.encoding or chardet.detect(
            file.read(200_000),
            include_encodings=_ENCODINGS,
            no_match_encoding="utf-8",
            compat_names=False,
        ).get("encoding")
        if encoding is None:
            raise ValueError(f"{name} is not text, Parquet or a workbook. If text, set --encoding.")
        file.seek(0)
        try:
            is_utf8 = codecs.lookup(encoding).name == "utf-8"
            return io.TextIOWrapper(file, "utf-8-sig" if is_utf8 else encoding, newline="")
        except LookupError:
            raise ValueError(f"Unknown encoding {encoding!r}. Try utf-8 or cp932.") from None

    def _lines(self, text: io.TextIOWrapper, whole: bool = True) -> Iterator[str]:
        """The lines from the start. An overlong one is refused if `whole`, or else is the last."""
        text.seek(0)
        with _decoding(text, self.name):
            lines = iter(lambda: text.readline(_limits.MAX_LINE_CHARACTERS), "")
            for number, line in enumerate(lines, 1):
                overlong = len(line) == _limits.MAX_LINE_CHARACTERS
                if overlong and whole:
                    raise _limits.too_long(f"{self.name}, line {number}")
                yield line
                if overlong:
                    return

    def _json_lines(self, text: io.TextIOWrapper) -> Iterator[tuple[int, Row]]:
        for number, line in enumerate(self._lines(text), 1):
            # Files joined end to end keep their byte order marks.
            if line := line.lstrip("\ufeff").strip():
                yield number, self._record(self._parse_json(line, number), f"line {number}")

    def _json(self, text: io.TextIOWrapper) -> Iterator[tuple[int, Row]]:
        text.seek(0)
        with _decoding(text, self.name):
            document = self._parse_json(text.read(), 1)
        records = document if isinstance(document, list) else self._records_in(document)
        for number, record in enumerate(records, 1):
            yield number, self._record(record, f"record {number}")

    def _records_in(self, document: Any) -> list[Any]:
        """An object is one article, or a table by columns, or wraps the list of articles."""
        if not isinstance(document, dict):
            return [document]
        wrapped = {
            name: value
            for name, value in document.items()
            if isinstance(value, list)
            and all(isinstance(row, dict) and self.roles.header_score(row) for row in value[:1])
        }
        # The list itself may be called "content" or 記事.
        if wrapped and not self.roles.names_text(document.keys() - wrapped.keys()):
            lists = list(wrapped.values())
            filled = [value for value in lists if value] or lists[:1]
            return filled[0] if len(filled) == 1 else [document]
        if not all(isinstance(column, list | dict) for column in document.values()):
            return [document]
        records: dict[Any, Row] = {}
        for name, column in document.items():
            for key, value in column.items() if isinstance(column, dict) else enumerate(column):
                records.setdefault(key, {})[name] = value
        return list(records.values())

    def _parse_json(self, source: str, first_line: int) -> Any:
        try:
            return json.loads(source, strict=False)
        except json.JSONDecodeError as error:
            line = first_line + error.lineno - 1
            problem = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        except (RecursionError, ValueError):
            line, problem = first_line, "a value is nested too deeply or has too many digits"
        raise ValueError(f"{self.name}, line {line}: not valid JSON ({problem}).")

    def _record(self, value: Any, place: str) -> Row:
        if isinstance(value, str):
            return {"text": value}
        if not isinstance(value, dict):
            raise ValueError(f'{self.name}, {place}: expected an object such as {{"text": "…"}}.')
        return value

    def _delimited(self, text: io.TextIOWrapper, head: list[str]) -> Table:
        """The delimiter is the one under which an early row names the columns."""
        csv.field_size_limit(max(csv.field_size_limit(), _limits.MAX_LINE_CHARACTERS))

        def first_rows(delimiter: str) -> list[list[str]]:
            return list(islice(csv.reader(head, delimiter=delimiter), _HEADER_WITHIN_ROWS))

        tries = {delimiter: first_rows(delimiter) for delimiter in _DELIMITERS}
        delimiter = max(tries, key=lambda d: self._best_header(tries[d])[0])
        return self._grid(self._cells(text, delimiter), quotes_empty_text=True)

    def _cells(self, text: io.TextIOWrapper, delimiter: str) -> Iterator[list[str]]:
        reader = csv.reader(self._lines(text), delimiter=delimiter, strict=True)
        n_rows = n_lines = 0
        try:
            for cells in reader:
                yield cells
                n_rows, n_lines = n_rows + 1, reader.line_num
        except csv.Error:
            raise ValueError(
                f"{self.name}, row {n_rows + 1} (line {n_lines + 1}): a cell opens with a "
                "quotation mark that does not close at its end. Quote the whole cell and write "
                'each " in it as "".'
            ) from None

    def _workbook(self, file: IO[bytes], size: int) -> Table:
        from python_calamine import CalamineError, CalamineWorkbook

        try:
            if zipfile.is_zipfile(file):
                size = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
            _limits.check_document_size(self.name, size)
            file.seek(0)
            book = CalamineWorkbook.from_filelike(file)
            names = book.sheet_names
            if self.sheet is not None and self.sheet not in names:
                raise ValueError(f"{self.name} has no sheet {self.sheet!r}, only {names}.")
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                    skip_empty_area=False
                )
                for name in (names if self.sheet is None else [self.sheet])
            }
        except (CalamineError, zipfile.BadZipFile) as error:
            raise ValueError(f"{self.name} is not a readable workbook ({error}).") from None
        usable = [name for name, rows in sheets.items() if self._best_header(rows)[0][0]]
        if len(usable) > 1:
            raise ValueError(f"{self.name} has articles in sheets {usable}. Choose with --sheet.")
        rows = sheets[usable[0]] if usable else max(sheets.values(), key=len, default=[])
        # A workbook stores every number as a float.
        return self._grid(
            [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row]
            for row in rows
        )

    def _parquet(self, file: IO[bytes]) -> Table:
        import pyarrow as pa
        import pyarrow.parquet as pq

        def rows() -> Iterator[tuple[int, Row]]:
            with readable():
                batches = parquet.iter_batches(256, use_threads=False)
                yield from enumerate(chain.from_iterable(b.to_pylist() for b in batches), 1)

        @contextmanager
        def readable() -> Iterator[None]:
            try:
                yield
            except (pa.ArrowException, OSError) as error:
                raise ValueError(f"{self.name} is not a readable Parquet file ({error}).") from None

        with readable():
            parquet = pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False)
        groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
        _limits.check_file_size(self.name, sum(group.total_byte_size for group in groups))
        types = {column.name: column.type for column in parquet.schema_arrow}
        return Table(rows(), header=keyed(parquet.schema_arrow.names), arrow_types=types)

    def _best_header(self, rows: Sequence[Sequence[Any]]) -> tuple[tuple[int, int], int]:
        """The merit and position of the early row that names the most roles, or else is widest."""
        scores = [self.roles.header_score(row) for row in rows[:_HEADER_WITHIN_ROWS]]
        widths = [sum(cell != "" for cell in row) for row in rows[:_HEADER_WITHIN_ROWS]] or [0]
        for position, score in enumerate(scores):
            # An article's own row may have a cell that reads "article" or 記事.
            is_under_header = max(widths[:position], default=0) >= widths[position]
            if 0 < score <= 2 and is_under_header and max(len(str(c)) for c in rows[position]) > 20:
                scores[position] = 0
        if any(scores):
            # A lone cell that reads 記事 is a title, if a wider row names as much.
            position = max(range(len(scores)), key=lambda row: (scores[row], widths[row] > 1))
            return (scores[position], len(rows[position])), position
        return (0, widths[0]), widths.index(max(widths[:5]))

    def _grid(self, cells: Iterator[list[Any]], quotes_empty_text: bool = False) -> Table:
        """The table under the header, without empty rows and repeats of the header.

        A CSV file of one column tells an empty article, `""`, from an empty line.
        """
        head = list(islice(cells, _HEADER_WITHIN_ROWS))
        if not head:
            raise ValueError(f"{self.name} is empty. Did the export fail?")
        _, position = self._best_header(head)
        names = [str(cell) for cell in head[position]]
        header = keyed(names)
        needed = 1 + max(map(names.index, self.roles.find(names).values()))

        def rows() -> Iterator[tuple[int, Row]]:
            for number, row in enumerate(chain(head[position + 1 :], cells), position + 2):
                is_empty_article = quotes_empty_text and len(names) == 1 and row == [""]
                if (_is_blank(row) and not is_empty_article) or _repeats(row, names):
                    continue
                if len(row) != len(names):
                    if len(row) < needed or not _is_blank(row[len(names) :]):
                        raise ValueError(
                            f"{self.name}, row {number}: the header has {len(names)} cells and "
                            f"this row {len(row)}. Put quotation marks around a cell that holds a "
                            "delimiter or a line break, and delete any notes or totals."
                        )
                    row += [""] * (len(names) - len(row))
                yield number, dict(zip(header, row, strict=False))

        return Table(rows(), header=header)


@contextmanager
def _decoding(text: io.TextIOWrapper, name: str) -> Iterator[None]:
    """Restate a decoding error with its line."""
    try:
        yield
    except UnicodeError as error:
        where = name
        if isinstance(error, UnicodeDecodeError):
            text.seek(0)
            text.reconfigure(errors="replace")
            line = next((n for n, line in enumerate(text, 1) if "\ufffd" in line), 1)
            where = f"{name}, line {line}"
        raise ValueError(
            f"{where}: not valid {text.encoding.removesuffix('-sig')}. The file is damaged or in "
            "another encoding; save it as UTF-8 or set --encoding."
        ) from None


def _is_blank(cells: Iterable[Any]) -> bool:
    return all(isinstance(cell, str) and not cell.strip() for cell in cells)


def _repeats(row: list[Any], header: list[str]) -> bool:
    """Exports joined end to end repeat their header, and its byte order mark."""
    return len(row) > 1 and row[1:] == header[1:] and str(row[0]).strip('\ufeff"') == header[0]


def _dates_in_names(names: Sequence[Path]) -> list[str] | None:
    matches = [re.match(r"(\d{4}-\d\d-\d\d|(19|20)\d{6})(?!\d)", name.name) for name in names]
    dates = [match[0] if match else "" for match in matches]
    with suppress(ValueError):
        parse_dates(dates)
        return dates
    return None
