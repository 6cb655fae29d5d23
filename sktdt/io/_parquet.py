"""Reading Parquet."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from . import _limits
from ._columns import keyed
from ._table import Table

# A larger chunk has outgrown its dictionary, and so states nearly its whole size.
_LARGEST_DICTIONARY_CHUNK = 10**8


@contextmanager
def read_parquet(file: IO[bytes], name: str) -> Iterator[Table]:
    """The table, which can be read inside the `with` block."""
    try:
        parquet = pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False)
        size = 0
        for more in _unpacked_sizes(file, parquet.metadata):
            _limits.check_file_size(f"{name}, once unpacked,", size := size + more)
        batches = parquet.iter_batches(256, use_threads=False)
        rows = enumerate(chain.from_iterable(batch.to_pylist() for batch in batches), 1)
        types = {column.name: column.type for column in parquet.schema_arrow}
        yield Table(rows, header=keyed(parquet.schema_arrow.names), arrow_types=types)
    except (pa.ArrowException, OSError) as error:
        # A full temporary folder has an error number; pyarrow's own errors have none.
        if getattr(error, "errno", None):
            raise
        raise ValueError(f"{name} is not a readable Parquet file ({error}).") from None


def _unpacked_sizes(file: IO[bytes], metadata: pq.FileMetaData) -> Iterator[int]:
    """Sizes that add up to the table's. The stated ones count a repeated text only once."""
    for number in range(metadata.num_row_groups):
        for chunk in map(metadata.row_group(number).column, range(metadata.num_columns)):
            yield 4 * chunk.num_values
            size, path = chunk.total_uncompressed_size, [chunk.path_in_schema]
            is_coded = chunk.physical_type == "BYTE_ARRAY" and chunk.has_dictionary_page
            if not is_coded or size > _LARGEST_DICTIONARY_CHUNK:
                yield size
                continue
            coded = pq.ParquetFile(file, metadata=metadata, read_dictionary=path)
            for batch in coded.iter_batches(2**20, [number], path, use_threads=False):
                leaf = batch.column(0)
                while pa.types.is_nested(leaf.type):
                    leaf = leaf.field(0) if pa.types.is_struct(leaf.type) else leaf.values
                if pa.types.is_dictionary(leaf.type):
                    yield pc.sum(pc.binary_length(leaf.dictionary).take(leaf.indices)).as_py() or 0
                else:
                    yield leaf.nbytes
