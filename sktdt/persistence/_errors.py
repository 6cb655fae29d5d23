"""What can be wrong with a saved file, in one plain line."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager

PathLike = str | os.PathLike[str]


class UnknownToThisRelease(ValueError):
    """An estimator or parameter that a later release may have added."""


class NewerFormat(ValueError):
    """A file that a later release wrote."""

    def __init__(self, found: int, known: int) -> None:
        super().__init__(
            f"was saved by a newer sktdt, in format version {found}; this release reads up to "
            f"version {known}. Upgrade sktdt. The file was left as it is."
        )


def in_use(path: PathLike) -> BlockingIOError:
    """The error for a file that another run holds."""
    problem = "In use by another run; try again when that one has finished"
    return BlockingIOError(errno.EAGAIN, problem, os.fspath(path))


@contextmanager
def reporting_damage(path: PathLike) -> Iterator[None]:
    """Whatever goes wrong in making sense of a file is reported as a fault of that file.

    Parameters
    ----------
    path : str or path

    Yields
    ------
    None
    """
    try:
        yield
    except NewerFormat as error:
        raise ValueError(f"{path} {error}") from None
    except UnknownToThisRelease as error:
        raise ValueError(
            f"{path} holds {error}, which this release does not know. If a newer sktdt wrote it, "
            "upgrade. The file was left as it is."
        ) from None
    except MemoryError:
        raise
    except Exception as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise ValueError(
            f"{path} is damaged or was not saved by sktdt ({cause}). It was left as it is; restore "
            "a backup, or start again under another name."
        ) from error
