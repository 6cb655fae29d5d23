"""The table in a grid of cells: delimited text or a workbook."""

import csv
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import IO, Any

from . import _limits
from ._cells import unguarded
from ._columns import Roles, keyed
from ._table import Row, Table

_DELIMITERS = ",\t;|"
_HEADER_WITHIN_ROWS = 50


def read_delimited(lines: Iterator[str], name: str, roles: Roles, guarded: bool) -> Table:
    """The delimiter is the one under which an early row names the columns.

    A file that is `guarded` has apostrophes before what a spreadsheet would run.
    """
    csv.field_size_limit(max(csv.field_size_limit(), _limits.MAX_LINE_CHARACTERS))
    head = list(islice(lines, 500))

    def merit(delimiter: str) -> tuple[int, int]:
        rows = csv.reader(head, delimiter=delimiter)
        return _best_header(list(islice(rows, _HEADER_WITHIN_ROWS)), roles)[0]

    def cells() -> Iterator[list[str]]:
        reader = csv.reader(chain(head, lines), delimiter=max(_DELIMITERS, key=merit), strict=True)
        n_rows = n_lines = 0
        try:
            for row in reader:
                yield [unguarded(c) if c[:1] == "'" else c for c in row] if guarded else row
                n_rows, n_lines = n_rows + 1, reader.line_num
        except csv.Error:
            raise ValueError(
                f"{name}, row {n_rows + 1} (line {n_lines + 1}): a cell opens with a "
                "quotation mark that does not close at its end. Quote the whole cell and write "
                'each " in it as "".'
            ) from None

    return _table(cells(), name, roles, quotes_empty_text=True)


def read_workbook(file: IO[bytes], name: str, roles: Roles, sheet: str | None) -> Table:
    """The table on the sheet that is named, or else on the one that holds articles."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        is_sparse = zipfile.is_zipfile(file) and _is_sparse(zipfile.ZipFile(file), name)
        _limits.check_document_size(name, file.seek(0, 2))
        file.seek(0)
        book = CalamineWorkbook.from_filelike(file)
        if sheet is not None and sheet not in book.sheet_names:
            raise ValueError(f"{name} has no sheet {sheet!r}, only {book.sheet_names}.")
        titles = book.sheet_names if sheet is None else [sheet]
        if is_sparse:
            sheets = dict(_sparse_sheets(file, titles))
        else:
            dense = (book.get_sheet_by_name(title, load_merged_cells=False) for title in titles)
            sheets = {one.name: one.to_python(skip_empty_area=False) for one in dense}
    except (CalamineError, zipfile.BadZipFile) as error:
        raise ValueError(f"{name} is not a readable workbook ({error}).") from None
    scores = {title: _best_header(rows, roles)[0][0] for title, rows in sheets.items()}
    # A cover sheet may have a cell that reads タイトル or 概要.
    usable = [t for t in scores if scores[t] > 1] or [t for t in scores if scores[t]]
    if len(usable) > 1:
        raise ValueError(f"{name} has articles in sheets {usable}. Choose with --sheet.")
    rows = sheets[usable[0]] if usable else max(sheets.values(), key=len, default=[])
    # A workbook stores every number as a float.
    whole = (
        [int(c) if isinstance(c, float) and c.is_integer() else c for c in row] for row in rows
    )
    return _table(whole, name, roles)


def _is_sparse(book: zipfile.ZipFile, name: str) -> bool:
    """Whether a stray cell makes a sheet vast. calamine allocates the whole rectangle."""
    _limits.check_document_size(name, sum(member.file_size for member in book.infolist()))
    for member in book.namelist():
        if re.fullmatch(r"xl/worksheets/[^/]*\.xml", member):
            xml = book.read(member)
            columns, rows = re.findall(rb' r="([A-Z]+)\d', xml), re.findall(rb' r="(\d+)"', xml)
            # Base 36 overstates a column's number, by less than double.
            width = max((int(column, 36) - 9 for column in set(columns)), default=0)
            if rows and width * int(rows[-1]) > 100_000 + 10 * len(columns):
                return True
    return False


def _sparse_sheets(file: IO[bytes], titles: list[str]) -> Iterator[tuple[str, list[list[Any]]]]:
    """Sheets without their empty columns. openpyxl is slow, but reads cell by cell."""
    from openpyxl import load_workbook

    for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
        if sheet.title in titles:
            sheet.reset_dimensions()
            rows = [r and {n: c for n, c in enumerate(r) if c is not None} for r in sheet.values]
            used = sorted(set(chain.from_iterable(rows)))
            yield sheet.title, [[row.get(n, "") for n in used] if row else [] for row in rows]


def _best_header(rows: Sequence[Sequence[Any]], roles: Roles) -> tuple[tuple[int, int], int]:
    """The merit and position of the early row that names the most roles, or else is widest."""
    scores = [roles.header_score(row) for row in rows[:_HEADER_WITHIN_ROWS]]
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


def _table(
    cells: Iterator[list[Any]], name: str, roles: Roles, quotes_empty_text: bool = False
) -> Table:
    """The table under the header, without empty rows and repeats of the header.

    A CSV file of one column tells an empty article, `""`, from an empty line.
    """
    head = list(islice(cells, _HEADER_WITHIN_ROWS))
    if not head:
        raise ValueError(f"{name} is empty. Did the export fail?")
    _, position = _best_header(head, roles)
    names = [str(cell) for cell in head[position]]
    header = keyed(names)
    needed = 1 + max(map(names.index, roles.find(names).values()), default=0)
    n_named = max(number for number, column in enumerate(names, 1) if column)

    def rows() -> Iterator[tuple[int, Row]]:
        for number, row in enumerate(chain(head[position + 1 :], cells), position + 2):
            is_empty_article = quotes_empty_text and len(names) == 1 and row == [""]
            if not row or _repeats(row, names):
                continue
            if _is_blank(row[:n_named]) and not is_empty_article:
                if not _is_blank(row):
                    stray = f"{name}, row {number}: a stray cell outside the table is left out."
                    warnings.warn(stray, stacklevel=2)
                continue
            if len(row) != len(names):
                if len(row) < needed or not _is_blank(row[len(names) :]):
                    raise ValueError(
                        f"{name}, row {number}: the header has {len(names)} cells and "
                        f"this row {len(row)}. Put quotation marks around a cell that holds a "
                        "delimiter or a line break, and delete any notes or totals."
                    )
                row += [""] * (len(names) - len(row))
            yield number, dict(zip(header, row, strict=False))

    return Table(rows(), header=header)


def _is_blank(cells: Iterable[Any]) -> bool:
    return all(isinstance(cell, str) and not cell.strip() for cell in cells)


def _repeats(row: list[Any], header: list[str]) -> bool:
    """Exports joined end to end repeat their header, and its byte order mark."""
    return len(row) > 1 and row[1:] == header[1:] and str(row[0]).strip('\ufeff"') == header[0]
