"""Replacing a file all at once or not at all."""

import errno
import glob
import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

if sys.platform != "win32":
    import fcntl

_IN_USE = "It is in use or read-only. If it is open in Excel, close the file and run again"


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """Open a binary file that takes the place of `path` only once it is whole and on the disk.

    An existing file keeps its permissions, and a symbolic link is followed. What a killed
    writer left beside it is deleted.

    Parameters
    ----------
    path : str or path

    Yields
    ------
    binary file

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from sktdt.io import atomic_write
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     with atomic_write(f"{folder}/note.txt") as file:
    ...         _ = file.write(b"whole")
    ...     pathlib.Path(folder, "note.txt").read_text()
    'whole'
    """
    check_writable(path)
    target = Path(path).resolve()
    remove_drafts(target)
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}.part")
    try:
        with draft.open("xb") as file:
            with suppress(OSError):
                _claim(file)
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            # A file that a team shares stays in its group. Windows has no groups.
            with suppress(OSError, AttributeError):
                os.chown(draft, -1, target.stat().st_gid)
            yield file
            file.flush()
            os.fsync(file.fileno())
        try:
            draft.replace(target)
        except PermissionError:
            raise PermissionError(errno.EACCES, _IN_USE) from None
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from error
        raise
    finally:
        draft.unlink(missing_ok=True)


def check_writable(path: str | os.PathLike[str]) -> None:
    """Refuse a path that `atomic_write` could not, or must not, replace.

    Parameters
    ----------
    path : str or path
    """
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "Its folder does not exist", os.fspath(path))
    if target.exists() and not target.is_file():
        raise OSError(
            errno.EINVAL, "Not an ordinary file, so it cannot be written", os.fspath(path)
        )
    if not all(os.access(part, os.W_OK) for part in (target, target.parent) if part.exists()):
        raise PermissionError(errno.EACCES, "Permission denied", os.fspath(path))


def check_closed(path: str | os.PathLike[str]) -> None:
    """Refuse a file that Excel has open. Call this before the process itself locks the file.

    Parameters
    ----------
    path : str or path
    """
    target = Path(path).resolve()
    try:
        with suppress(FileNotFoundError), open(target, "r+b"):
            pass
    except PermissionError:
        raise PermissionError(errno.EACCES, _IN_USE, os.fspath(path)) from None
    # Only Windows keeps others out. Elsewhere the sign is Excel's hidden owner file.
    owner = target.with_name(f"~${target.name}")
    if sys.platform != "win32" and target.exists() and owner.exists():
        raise PermissionError(errno.EACCES, f"{_IN_USE}; or delete {owner.name}", os.fspath(path))


def remove_drafts(path: Path) -> None:
    """Delete what killed writers left beside `path`.

    Parameters
    ----------
    path : Path
    """
    for draft in path.parent.glob(f".{glob.escape(path.name)}.{'[0-9a-f]' * 8}.part"):
        with suppress(OSError):
            with draft.open("rb") as file:
                _claim(file)
            draft.unlink()


def _claim(draft: IO[bytes]) -> None:
    """Fail if the draft's writer is alive. Windows itself refuses to delete an open file."""
    if sys.platform != "win32":
        fcntl.flock(draft, fcntl.LOCK_EX | fcntl.LOCK_NB)
