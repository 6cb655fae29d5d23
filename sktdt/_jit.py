"""The one place that sets how kernels are compiled and cached."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile `function` on first use, with the GIL released, and cache it on disk.

    numba checks only a kernel's own file for changes, so a kernel and the kernels that it calls
    belong in one file. `options` go to `numba.njit`.
    """
    if function is None:
        return partial(kernel, **options)
    compile_ = partial(numba.njit, function, nogil=True, error_model="numpy", **options)
    try:
        return compile_(cache=True)
    except RuntimeError:
        # Neither the package nor the user's cache folder is writable.
        return compile_(cache=False)
