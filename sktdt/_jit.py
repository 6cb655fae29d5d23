"""The one place that sets how kernels are compiled and cached."""

import hashlib
import pickle
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.serialize import dumps


@cache
def _source_tag(folder: Path) -> str:
    """numba watches only a kernel's own file, but compiles in what it takes from others."""
    digest = hashlib.sha256()
    # The pattern leaves out editors' hidden lock files.
    for path in [Path(__file__), *sorted(folder.rglob("[!.]*.py"))]:
        digest.update(path.name.encode() + b"\0" + path.read_bytes())
    return f"-{digest.hexdigest()[:12]}"


class _CheckedFiles(IndexDataCacheFile):
    """A kernel's index and data files. Whatever is damaged counts as missing, and is rebuilt."""

    def __init__(self, folder: str, name: str, tag: str, stamp: object) -> None:
        super().__init__(folder, name + tag, stamp)
        self._tag = tag

    def save(self, key: Hashable, data: object) -> None:
        payload = dumps((self._source_stamp, key, data))
        # A full disk only costs the next process a compilation.
        with suppress(OSError):
            super().save(key, (hashlib.sha256(payload).digest(), payload))
        # The folder serves one folder of the package, so other tags are from other source.
        for path in Path(self._cache_path).glob("*.nb[ic]*"):
            if self._tag not in path.name:
                with suppress(OSError):
                    path.unlink()

    def load(self, key: Hashable) -> object:
        # Damaged bytes can make unpickling raise any exception.
        with suppress(Exception):
            checksum, payload = super().load(key)
            # Damaged machine code would crash the process.
            if hashlib.sha256(payload).digest() == checksum:
                stamp, saved_key, data = pickle.loads(payload)
                # numba writes the index first, so it may name a file that holds other code.
                if (stamp, saved_key) == (self._source_stamp, key):
                    return data
        return None

    def _load_index(self) -> dict[Hashable, str]:
        try:
            return dict(super()._load_index())
        except Exception:
            return {}


class _KernelCache(FunctionCache):
    """numba's cache of one kernel, in checked files that are named after its folder's source."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        name, stamp = self._impl.filename_base, self._impl.locator.get_source_stamp()
        tag = _source_tag(Path(function.__code__.co_filename).parent)
        self._cache_file = _CheckedFiles(self.cache_path, name, tag, stamp)


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile `function` on first use, with the GIL released, and cache it on disk.

    A change to any source in its folder compiles it anew, so it must take no kernel or constant
    from another folder. `options` go to `numba.njit`.
    """
    if function is None:
        return partial(kernel, **options)
    compiled: Any = numba.njit(function, nogil=True, error_model="numpy", **options)
    # numba raises this if neither the package nor the user's cache folder is writable.
    with suppress(RuntimeError):
        # What `cache=True` does; numba has no public way to choose the class.
        compiled._cache = _KernelCache(function)  # noqa: SLF001, RUF100
    return compiled
