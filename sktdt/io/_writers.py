"""Writing rows in any of the supported formats."""

import csv
import io
import json
import math
import os
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date, datetime, time
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

from .._validation import is_missing
from ._atomic import atomic_write
from ._cells import guarded
from ._columns import keyed

Target = str | os.PathLike[str]
_SHEET_ROWS, _SHEET_CELL_CHARACTERS = 1_048_576, 32_767


@dataclass
class OutputRows:
    """Rows to write, which can be gone through more than once."""

    iterate: Callable[[], Iterable[Mapping[str, Any]]]
    # The name to write for each key of the rows.
    header: dict[str, str]
    arrow_types: dict[str, Any] = field(default_factory=dict)


def write_table(frame: Any, target: Target, format: str | None = None) -> None:
    """Write a frame all at once or not at all, in a form that is safe to open in Excel.

    CSV and TSV are UTF-8 with a byte order mark, and text that starts like a formula gets a
    leading apostrophe. The other formats hold every text as it is.

    Parameters
    ----------
    frame : pandas.DataFrame
        Its index is not written.
    target : str or path
        A file, or "-" for standard output.
    format : {"jsonl", "json", "csv", "tsv", "parquet", "xlsx"}, optional
        By default the file's extension, and JSON Lines for standard output.

    Examples
    --------
    >>> import tempfile
    >>> from sktdt.datasets import load_sample
    >>> from sktdt.io import read_articles, write_table
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_table(load_sample().head(3), f"{folder}/news.xlsx")
    ...     len(read_articles(f"{folder}/news.xlsx"))
    3
    """
    header = keyed(map(str, frame.columns))
    records = frame.set_axis(list(header), axis="columns").to_dict("records")
    write_output(OutputRows(lambda: records, header), target, format)


def write_rows(
    rows: Callable[[], Iterable[Mapping[str, Any]]],
    columns: Sequence[str],
    target: Target,
    format: str | None = None,
) -> None:
    """Write rows as `write_table` does, without holding them in memory or loading pandas.

    Parameters
    ----------
    rows : callable
        Returns the rows, as dicts. It may be called more than once.
    columns : sequence of str
        The keys of the rows, in the order of the columns.
    target, format
        As for `write_table`.
    """
    write_output(OutputRows(rows, {column: column for column in columns}), target, format)


def write_output(rows: OutputRows, target: Target, format: str | None = None) -> None:
    """Write rows as `write_table` does."""
    write = _WRITERS[choose_format(target, format)]
    if target == "-":
        write(rows, sys.stdout.buffer)
        sys.stdout.buffer.flush()
    else:
        with atomic_write(target) as file:
            write(rows, file)


def choose_format(target: Target, format: str | None, also: Sequence[str] = ()) -> str:
    """The format asked for, or else the one that the target's name implies.

    Parameters
    ----------
    target : str or path
        "-" is standard output.
    format : str or None
    also : sequence of str, optional
        Further formats, which the caller writes itself.

    Returns
    -------
    str
    """
    name = format or ("jsonl" if target == "-" else Path(target).suffix.lower().lstrip("."))
    name = {"ndjson": "jsonl"}.get(name, name)
    if name not in (known := [*_WRITERS, *also]):
        raise ValueError(
            f"Cannot tell how to write {target}. End its name in .{', .'.join(known)}, "
            "or give one of those as --format."
        )
    return name


def plain(value: Any) -> Any:
    """`value` in the types that JSON has; a time is written as ISO 8601.

    Parameters
    ----------
    value : object

    Returns
    -------
    None, bool, number, str, list or dict
    """
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if is_missing(value):
        return None
    if isinstance(value, date | time):
        return value.isoformat()
    return plain(value.tolist()) if hasattr(value, "tolist") else str(value)


def _as_text(value: Any) -> str:
    if isinstance(value, datetime) and not is_missing(value):
        # Excel reads a date and time only with a space between them.
        return value.isoformat(" ")
    value = plain(value)
    if value is None or isinstance(value, str):
        return value or ""
    return _to_json(value)


_to_json = json.JSONEncoder(ensure_ascii=False).encode


@contextmanager
def _text_layer(file: IO[bytes]) -> Iterator[io.TextIOWrapper]:
    # A lone surrogate becomes \udXXX, which JSON reads back as it was.
    text = io.TextIOWrapper(file, "utf-8", errors="backslashreplace", newline="")
    try:
        yield text
    finally:
        text.detach()


def _write_json_lines(rows: OutputRows, file: IO[bytes]) -> None:
    with _text_layer(file) as text:
        text.writelines(_to_json(plain(row)) + "\n" for row in rows.iterate())


def _write_json(rows: OutputRows, file: IO[bytes]) -> None:
    with _text_layer(file) as text:
        text.write("[")
        for position, row in enumerate(rows.iterate()):
            text.write(f"{',' * bool(position)}\n{_to_json(plain(row))}")
        text.write("\n]\n")


def _write_delimited(rows: OutputRows, file: IO[bytes], delimiter: str) -> None:
    with _text_layer(file) as text:
        # Without the mark, Japanese Excel reads the file as CP932.
        text.write("\ufeff")
        writer = csv.writer(text, delimiter=delimiter)
        writer.writerow(map(guarded, rows.header.values()))
        writer.writerows(
            [guarded(_as_text(row.get(key))) for key in rows.header] for row in rows.iterate()
        )


def _write_workbook(rows: OutputRows, file: IO[bytes]) -> None:
    import xlsxwriter
    from xlsxwriter.exceptions import FileCreateError

    scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    options = {"constant_memory": True, "use_zip64": True, "tmpdir": scratch.name}
    book = xlsxwriter.Workbook(file, options)
    sheet = book.add_worksheet()
    sheet.freeze_panes(1, 0)
    sheet.set_column(0, len(rows.header), 18)
    day, moment = (book.add_format({"num_format": f"yyyy-mm-dd{t}"}) for t in ("", " hh:mm:ss"))

    def write(number: int, row: Mapping[str, Any]) -> None:
        for column, key in enumerate(rows.header):
            value = row.get(key)
            simple = plain(value)
            if simple is None or simple == "":
                continue
            # Excel's dates have no offset, and begin in 1900.
            if isinstance(value, date) and value.year > 1900 and not getattr(value, "tzinfo", None):
                style = moment if isinstance(value, datetime) else day
                sheet.write_datetime(number, column, value, style)
            # Excel keeps 15 digits of a number, which would corrupt a long id.
            elif isinstance(simple, int | float) and abs(simple) < 1e15:
                sheet.write(number, column, simple)
            else:
                text = _as_text(value).encode(errors="backslashreplace").decode()
                if len(text) > _SHEET_CELL_CHARACTERS:
                    raise ValueError(
                        f"Row {number + 1} has a cell over Excel's limit of "
                        f"{_SHEET_CELL_CHARACTERS:,} characters. Write CSV or JSON Lines instead."
                    )
                sheet.write_string(number, column, text)

    try:
        with scratch, book:
            write(0, rows.header)
            for number, row in enumerate(rows.iterate(), 1):
                if number == _SHEET_ROWS:
                    raise ValueError(f"A sheet holds only {_SHEET_ROWS:,} rows. Write CSV instead.")
                write(number, row)
    except FileCreateError as error:
        raise error.args[0] from None


def _write_parquet(rows: OutputRows, file: IO[bytes]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    # A workbook gives midnight as a bare date, and pyarrow would then drop the others' times.
    zones: dict[str, set[bool]] = {}
    for row in rows.iterate():
        for key, value in row.items():
            if isinstance(value, datetime) and not is_missing(value):
                zones.setdefault(key, set()).add(value.tzinfo is None)

    def batches() -> Iterator[dict[str, list[Any]]]:
        remaining = iter(rows.iterate())
        while batch := list(islice(remaining, 10_000)):
            cells = {key: [row.get(key) for row in batch] for key in rows.header}
            for key in zones.keys() & cells.keys():
                cells[key] = [
                    datetime.combine(v, time()) if type(v) is date else v for v in cells[key]
                ]
            yield cells

    # A column has one type, so one that mixes several is written as text.
    types = {key: rows.arrow_types.get(key, pa.null()) for key in rows.header}
    mixed = {key for key in types if len(zones.get(key, ())) > 1}
    types |= dict.fromkeys(mixed, pa.string())
    for batch in batches():
        for key in types.keys() - rows.arrow_types.keys() - mixed:
            try:
                both = [types[key], pa.array(batch[key], from_pandas=True).type]
                schemas = [pa.schema({key: type_}) for type_ in both]
                types[key] = pa.unify_schemas(schemas, promote_options="permissive").types[0]
            except (pa.ArrowException, OverflowError, TypeError, UnicodeError):
                mixed.add(key)
                types[key] = pa.string()
    for key in types.keys() - mixed:
        # Nor has Parquet a type for every value, such as an object that is always empty.
        try:
            pq.write_metadata(pa.schema({key: types[key]}), io.BytesIO())
        except pa.ArrowNotImplementedError:
            mixed.add(key)
            types[key] = pa.string()

    with pq.ParquetWriter(file, pa.schema(types)) as writer:
        for batch in batches():
            for key in mixed:
                batch[key] = [
                    None if value is None else _as_text(value).encode(errors="backslashreplace")
                    for value in batch[key]
                ]
            columns = {key: pa.array(batch[key], types[key], from_pandas=True) for key in types}
            writer.write_table(pa.table(columns))


_WRITERS: dict[str, Callable[[OutputRows, IO[bytes]], None]] = {
    "jsonl": _write_json_lines,
    "json": _write_json,
    "csv": partial(_write_delimited, delimiter=","),
    "tsv": partial(_write_delimited, delimiter="\t"),
    "parquet": _write_parquet,
    "xlsx": _write_workbook,
}
