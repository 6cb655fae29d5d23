"""Rows that wait in a temporary file."""

import pickle
import tempfile
from array import array
from typing import Any

_IN_MEMORY_BYTES = 2**24


class Spool:
    """A list of rows that costs eight bytes of memory for each."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        self.offsets = array("q", [0])

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, position: int) -> dict[str, Any]:
        start = self._file.seek(self.offsets[position])
        # Only this object writes the temporary file, so these pickles are our own.
        return pickle.loads(self._file.read(self.offsets[position + 1] - start))

    def append(self, row: dict[str, Any]) -> None:
        """Add a row at the end. All are added before any is read."""
        size = self._file.write(pickle.dumps(row, pickle.HIGHEST_PROTOCOL))
        self.offsets.append(self.offsets[-1] + size)

    def close(self) -> None:
        """Delete the temporary file."""
        self._file.close()
