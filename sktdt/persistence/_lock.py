"""One writer at a time."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from ..io import check_writable, remove_drafts
from ._errors import in_use


@contextmanager
def lock(path: str | os.PathLike[str]) -> Iterator[None]:
    """Be the only writer of `path`; any other process or thread that tries is refused.

    `save` takes this lock while it writes. Hold it from `load` to `save`, so that no other run's
    update is lost in between. The system releases it if the process is killed.

    Parameters
    ----------
    path : str or path

    Yields
    ------
    None
        The lock is held inside the `with` block.

    Raises
    ------
    BlockingIOError
        If another writer holds the lock.

    Examples
    --------
    >>> import tempfile
    >>> from sktdt import NounExtractor
    >>> from sktdt.persistence import lock, save
    >>> with tempfile.TemporaryDirectory() as folder, lock(f"{folder}/model.sktdt"):
    ...     save(NounExtractor(), f"{folder}/model.sktdt")
    """
    check_writable(path)
    target = Path(path).resolve()
    # The empty lock file stays, and whoever may write the state must be able to open it.
    guard = FileLock(target.with_name(f".{target.name}.lock"), mode=0o666, is_singleton=True)
    try:
        guard.acquire(blocking=False)
    except Timeout:
        raise in_use(path) from None
    try:
        remove_drafts(target)
        yield
    finally:
        guard.release()
