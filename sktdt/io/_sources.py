"""What may be given as a source of articles, and which reader takes it."""

import codecs
import io
import os
import re
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, TypeAlias

from . import _limits
from ._columns import Roles, keyed
from ._decoding import decoded
from ._feeds import read_feed
from ._folders import read_folder, read_text_file
from ._grids import read_delimited, read_workbook
from ._json import read_json, read_json_lines
from ._table import Table

# A path, a binary file, a frame of any library, or a list of dicts or texts.
Source: TypeAlias = Any
_FILE_NAME = re.compile(r"-|.*\.([ct]sv|txt|jsonl?|ndjson|xml|rss|rdf|atom|parquet|xlsx?)", re.I)


def split_sources(source: Source | Sequence[Source]) -> list[Source]:
    """The sources in what is one source or a list of them."""
    if not isinstance(source, list | tuple) or not source or isinstance(source[0], Mapping):
        return [source]
    first = source[0]
    is_text = isinstance(first, str) and not (_FILE_NAME.fullmatch(first) or os.path.exists(first))
    return [source] if is_text else list(source)


def name_of(source: Source) -> str:
    """What messages call a source."""
    return str(source) if isinstance(source, str | os.PathLike) and source != "-" else "The input"


@contextmanager
def open_table(
    source: Source, roles: Roles, encoding: str | None, sheet: str | None
) -> Iterator[Table]:
    """The rows of a source, which can be read inside the `with` block."""
    name, is_path = name_of(source), isinstance(source, str | os.PathLike)
    if is_path and source != "-" and os.path.isdir(source):
        yield read_folder(Path(source), encoding)
    elif hasattr(source, "columns"):
        header = keyed(map(str, source.columns))
        is_polars = hasattr(source, "iter_rows")
        cells = source.iter_rows() if is_polars else source.itertuples(False, None)
        yield Table(enumerate(dict(zip(header, row, strict=True)) for row in cells), header=header)
    elif not is_path and not hasattr(source, "read"):
        yield Table(enumerate(dict(r) if isinstance(r, Mapping) else {"text": r} for r in source))
    else:
        with ExitStack() as files:
            file = _seekable(source, files)
            _limits.check_file_size(name, file.seek(0, io.SEEK_END))
            file.seek(0)
            signature = file.read(4)
            file.seek(0)
            if signature == b"PAR1":
                from ._parquet import read_parquet

                yield files.enter_context(read_parquet(file, name))
            elif signature in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
                yield read_workbook(file, name, roles, sheet)
            else:
                text = files.enter_context(decoded(file, name, encoding))
                yield _read_text(text, name, roles, signature.startswith(codecs.BOM_UTF8))


def _seekable(source: Source, files: ExitStack) -> IO[bytes]:
    name = name_of(source)
    if source == "-":
        source = sys.stdin.buffer
    elif isinstance(source, str | os.PathLike):
        source = files.enter_context(open(source, "rb"))  # noqa: SIM115
        if source.seekable():
            return source
    # The readers seek, and close what they wrap, so they get a copy of a stream.
    copy = files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    while block := source.read(2**20):
        copy.write(block.encode() if isinstance(block, str) else block)
        _limits.check_file_size(name, copy.tell())
    return copy


def _read_text(text: io.TextIOWrapper, name: str, roles: Roles, has_mark: bool) -> Table:
    opening = text.read(10_000)
    # Up to the end of that line, and a little beyond.
    opening = (opening + text.readline(_limits.MAX_LINE_CHARACTERS) + text.read(1_000)).lstrip()
    text.seek(0)
    if not opening:
        raise ValueError(f"{name} is empty. Did the export fail?")
    is_xml = re.match(r"<(\?xml|!--|!doctype|html|rss|(\w+:)?feed|rdf:)", opening, re.IGNORECASE)
    if name.lower().endswith(".txt") and (table := read_text_file(text, name, roles)):
        return table
    is_json = name.lower().endswith((".json", ".jsonl", ".ndjson"))
    if not is_xml and not is_json and not re.match(r'\{\s*["\'}]|\[\s*[{"\]]', opening):
        # Our own CSV files open with the byte order mark.
        return read_delimited(_lines(text, name), name, roles, guarded=has_mark)
    if re.match(r'(\{[^\r\n]*\}|"[^\r\n]*")[ \t]*[\r\n]\s*\S', opening):
        return Table(read_json_lines(_lines(text, name), name, roles), "line")
    _limits.check_document_size(name, os.fstat(text.fileno()).st_size)
    if is_xml:
        return read_feed(text.read(), name)
    return Table(read_json(text.read(), name, roles), "record")


def _lines(text: io.TextIOWrapper, name: str) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: text.readline(_limits.MAX_LINE_CHARACTERS), ""), 1):
        if len(line) == _limits.MAX_LINE_CHARACTERS:
            raise _limits.too_long(f"{name}, line {number}")
        yield line
