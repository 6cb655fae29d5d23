"""The rows of an archive, kept on disk until they are needed."""

import pickle
from collections.abc import Iterable, Iterator
from itertools import pairwise
from tempfile import SpooledTemporaryFile
from typing import Any, Self

import numpy as np
from scipy import sparse

from sktdt.detection._rows import Rows

# No more than about this much of an archive's rows is in memory at once.
MOST_BYTES = 2**27


class DiskList:
    """A list that can only be appended to and read through, in a nameless temporary file."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(MOST_BYTES // 8)  # noqa: SIM115
        self._bounds = [0]

    @property
    def is_large(self) -> bool:
        """Whether the items should not all be held at once."""
        return self._bounds[-1] > MOST_BYTES

    def extend(self, items: Iterable[Any]) -> None:
        """Append items."""
        for item in items:
            self._file.seek(self._bounds[-1])
            pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)
            self._bounds.append(self._file.tell())

    def close(self) -> None:
        """Give the space back."""
        self._file.close()

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def __iter__(self) -> Iterator[Any]:
        for start in self._bounds[:-1]:
            self._file.seek(start)
            yield pickle.load(self._file)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def column_shards(blocks: Iterable[Rows], n_features: int) -> Iterator[sparse.csr_matrix]:
    """All the rows, a range of columns at a time. A dot product is the sum of those in each."""
    counts = np.zeros(n_features, np.int64)
    for rows in blocks:
        counts += np.bincount(rows.columns, minlength=n_features)
    # An entry takes eight bytes.
    starts = np.unique(8 * (counts.cumsum() - counts) // MOST_BYTES, return_index=True)[1]
    for start, end in pairwise([*starts, n_features]):
        yield sparse.vstack([rows.to_matrix(n_features)[:, start:end] for rows in blocks], "csr")
