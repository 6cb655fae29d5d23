"""Saving an estimator to a file, and loading it."""

import zipfile
from typing import Any

import numpy as np

from ..io import atomic_write
from ._database import is_database, transaction
from ._digests import N_DIGESTS, from_seen
from ._errors import NewerFormat, PathLike, reporting_damage
from ._lock import lock
from ._zip import read_manifest, read_zip, write_zip


def save(estimator: Any, path: PathLike) -> None:
    """Save an estimator, so that this or any later release can continue it.

    The file is replaced all at once: a kill or a full disk leaves the old one whole.

    Parameters
    ----------
    estimator : estimator
        Any of sktdt's estimators, fitted or not, or a `Pipeline` of them.
    path : str or path

    Raises
    ------
    ValueError
        If the estimator holds anything else, or `path` holds an archive or a newer format.
    BlockingIOError
        If another writer holds the file's `lock`.

    Examples
    --------
    >>> import tempfile
    >>> from sktdt import StoryDetector
    >>> from sktdt.datasets import load_sample
    >>> from sktdt.persistence import load, save
    >>> news = load_sample()
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(StoryDetector().fit(news[:100]), f"{folder}/detector.sktdt")
    ...     detector = load(f"{folder}/detector.sktdt")
    >>> len(detector.partial_fit(news[100:]).labels_)
    150
    """
    if not hasattr(estimator, "get_params"):
        raise ValueError(f"save takes an estimator and then a path; got {estimator!r:.60} first.")
    write_file(path, {"estimator": estimator})


def load(path: PathLike) -> Any:
    """Load what `save` wrote, or the detector of an archive. No code in the file can run.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    estimator

    Raises
    ------
    ValueError
        If the file is damaged, of another kind, or from a later release. It is left untouched.

    Examples
    --------
    >>> import tempfile
    >>> from sktdt import NounExtractor
    >>> from sktdt.persistence import load, save
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(NounExtractor(compounds=False), f"{folder}/nouns.sktdt")
    ...     load(f"{folder}/nouns.sktdt")
    NounExtractor(compounds=False)
    """
    if not is_database(path):
        return read_file(path)["estimator"]
    from ._detector_store import DetectorStore

    with transaction(path) as connection:
        return DetectorStore(connection).whole()


def load_state(path: PathLike) -> tuple[Any, dict[str, Any]]:
    """Load what `save`, `DetectionStream` or an earlier release's `--state` wrote.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    estimator
    record : dict
        The `digests` of the articles seen and their `owners`, and what else docs/format.md lists.
    """
    if is_database(path):
        raise ValueError(f"{path} is an archive. Continue it with sktdt.archive.Archive.")
    contents = read_file(path)
    with reporting_damage(path):
        nothing = {"digests": np.empty((0, N_DIGESTS), np.int64), "owners": np.empty(0, np.int64)}
        record = nothing | contents.get("stream", {})
        if "seen" in record:
            record |= {
                "digests": from_seen(record["seen"]),
                "owners": np.arange(len(record["seen"])),
            }
        # The earliest records lack the last digests.
        missing = N_DIGESTS - record["digests"].shape[1]
        record["digests"] = np.pad(record["digests"], [(0, 0), (0, missing)])
    return contents["estimator"], record


def write_file(path: PathLike, contents: dict[str, Any]) -> None:
    """Write the estimator, and whatever else is kept with it."""
    with lock(path):
        _refuse_to_replace(path)
        with atomic_write(path) as file:
            write_zip(file, contents)


def read_file(path: PathLike) -> dict[str, Any]:
    """The inverse of `write_file`."""
    with open(path, "rb") as file, reporting_damage(path):
        contents = read_zip(file)
        if not hasattr(contents["estimator"], "get_params"):
            raise ValueError("it holds no estimator")
        return contents


def _refuse_to_replace(path: PathLike) -> None:
    if is_database(path):
        raise ValueError(
            f"{path} is an archive, whose articles would be lost. Save under another name, or add "
            "to it with sktdt.archive.Archive."
        )
    try:
        with zipfile.ZipFile(path) as zipped:
            read_manifest(zipped)
    except NewerFormat as error:
        raise ValueError(f"{path} {error}") from None
    except Exception:
        # Anything else under this name is the caller's to replace.
        return
