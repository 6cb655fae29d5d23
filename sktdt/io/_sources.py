"""What may be given as a source of articles, and how each kind is opened."""

import os
import re
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeAlias

from . import _limits
from ._columns import keyed
from ._readers import Table, TableReader

# A path, a binary file, a frame of any library, or a list of dicts or texts.
Source: TypeAlias = Any
_FILE_NAME = re.compile(r"-|.*\.([ct]sv|txt|jsonl?|ndjson|xml|rss|rdf|atom|parquet|xlsx?)", re.I)


def split_sources(source: Source | Sequence[Source]) -> list[Source]:
    """The sources in what is one source or a list of them."""
    if not isinstance(source, list | tuple) or not source or isinstance(source[0], Mapping):
        return [source]
    first = source[0]
    if isinstance(first, str) and not (_FILE_NAME.fullmatch(first) or os.path.exists(first)):
        return [source]
    return list(source)


def name_of(source: Source) -> str:
    """What messages call a source."""
    return str(source) if isinstance(source, str | os.PathLike) and source != "-" else "The input"


@contextmanager
def open_table(source: Source, reader: TableReader) -> Iterator[Table]:
    """The rows of a source, which can be read inside the `with` block."""
    with ExitStack() as files:
        if isinstance(source, str | os.PathLike):
            if source != "-" and Path(source).is_dir():
                yield reader.read_folder(Path(source))
                return
            file = sys.stdin.buffer if source == "-" else files.enter_context(open(source, "rb"))
            if source != "-" and file.seekable():
                yield reader.read(file)
                return
            source = file
        if hasattr(source, "columns"):
            header = keyed(map(str, source.columns))
            is_polars = hasattr(source, "iter_rows")
            cells = source.iter_rows() if is_polars else source.itertuples(False, None)
            rows = (dict(zip(header, row, strict=True)) for row in cells)
            yield Table(enumerate(rows), header=header)
        elif hasattr(source, "read"):
            # The readers seek, and close what they wrap, so they get a copy of a stream.
            copy = files.enter_context(tempfile.TemporaryFile())
            while block := source.read(2**20):
                copy.write(block.encode() if isinstance(block, str) else block)
                _limits.check_file_size(reader.name, copy.tell())
            yield reader.read(copy)
        else:
            rows = (dict(row) if isinstance(row, Mapping) else {"text": row} for row in source)
            yield Table(enumerate(rows))
