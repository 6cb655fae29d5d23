"""The one place that sets how kernels are compiled and cached."""

import hashlib
import pickle
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.serialize import dumps
from numba.extending import is_jitted

from ._interpreter import arrays_in, globals_of, interpret

# Compiling takes about this long for each byte of a kernel's bytecode, and its callees'.
_SECONDS_A_BYTE = 3e-4
# The interpreter copies the arguments, so that it can give up halfway.
_MOST_INTERPRETED_BYTES = 2**26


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
        self.ledger = Path(self.cache_path, f"{name}{tag}.nbi.spent")


class _Debt:
    """The time that one kernel has spent in the interpreter, in this run and earlier ones."""

    def __init__(self, compiled: Any) -> None:
        self._ledger: Path | None = getattr(compiled._cache, "ledger", None)  # noqa: SLF001
        self.price = _SECONDS_A_BYTE * sum(len(k.py_func.__code__.co_code) for k in _used(compiled))
        self.spent = 0.0
        if self._ledger:
            with suppress(OSError, ValueError):
                self.spent = float(self._ledger.read_bytes())
            # Loading compiled code is always the quickest.
            if self._ledger.with_suffix("").exists():
                self.spent = self.price

    def save(self) -> None:
        if self._ledger and not self._ledger.with_suffix("").exists():
            with suppress(OSError):
                self._ledger.write_text(f"{self.spent:.4f}")


def _used(compiled: Any) -> set[Any]:
    """This kernel and all that it calls."""
    return {compiled}.union(*map(_used, filter(is_jitted, globals_of(compiled).values())))


_debts: ContextVar[dict[Any, _Debt] | None] = ContextVar("debts", default=None)


@contextmanager
def compiling_only_what_pays() -> Iterator[None]:
    """In this block and thread, run kernels that are not in the cache as Python.

    A kernel is compiled once that has taken, over all runs, as long as compiling it will.
    """
    debts: dict[Any, _Debt] = {}
    token = _debts.set(debts)
    try:
        yield
    finally:
        _debts.reset(token)
        for debt in debts.values():
            debt.save()


def _choose(compiled: Any, compile_for: Callable[..., Any], *arguments: Any) -> Callable[..., Any]:
    """The function to call on arguments for which the kernel has no code in memory."""
    debts = _debts.get()
    if debts is None or sum(a.nbytes for a in arrays_in(arguments)) > _MOST_INTERPRETED_BYTES:
        return compile_for(*arguments)
    debt = debts.get(compiled) or debts.setdefault(compiled, _Debt(compiled))

    def run(*arguments: Any) -> Any:
        start = time.thread_time()
        try:
            result = interpret(compiled, arguments, debt.price - debt.spent)
        except Exception:
            # Out of time, or the source does what only compiled code can. Its own errors recur.
            debt.spent = debt.price
        else:
            debt.spent += time.thread_time() - start
            return result
        return compiled(*arguments)

    return run if debt.spent < debt.price else compile_for(*arguments)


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
    # With NUMBA_DISABLE_JIT there is only the plain function.
    if compiled is not function:
        # numba calls this only when it lacks the code, so compiled calls cost nothing more.
        compiled._compile_for_args = partial(_choose, compiled, compiled._compile_for_args)  # noqa: SLF001
    return compiled
