"""The saved form of estimators: a ZIP file of one JSON manifest and NumPy arrays."""

import io
import json
import zipfile
from typing import IO, Any

import numpy as np

from ._errors import NewerFormat
from ._values import decode, encode
from ._version1.streams import former_threshold

FORMAT_VERSION = 2


def write_zip(file: IO[bytes], contents: dict[str, Any]) -> None:
    """Write named values."""
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zipped:

        def put_array(array: np.ndarray) -> str:
            name = f"arrays/{len(zipped.filelist)}.npy"
            with zipped.open(name, "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
            return name

        manifest = {"format": "sktdt", "version": FORMAT_VERSION}
        manifest |= {name: encode(value, put_array) for name, value in contents.items()}
        text = json.dumps(manifest, ensure_ascii=False, allow_nan=False)
        with zipped.open("manifest.json", "w", force_zip64=True) as member:
            # A lone surrogate becomes \udXXX, which JSON reads back as it was.
            member.write(text.encode(errors="backslashreplace"))


def read_zip(file: IO[bytes]) -> dict[str, Any]:
    """The inverse of `write_zip`."""
    with zipfile.ZipFile(file) as zipped:

        def get_array(name: str) -> np.ndarray:
            with zipped.open(name) as member:
                array = np.lib.format.read_array(member, allow_pickle=False)
                # The checksum is verified only on reaching the end.
                if member.read(1):
                    raise ValueError(f"{name} is longer than its header says")
            return array

        version, manifest = read_manifest(zipped)
        contents = {name: decode(node, get_array, version) for name, node in manifest.items()}
        if version == 1 and "stream" in contents:
            contents["stream"]["former_threshold"] = former_threshold(manifest)
        return contents


def read_manifest(zipped: zipfile.ZipFile) -> tuple[int, dict[str, Any]]:
    """The format's version, and the values as they were encoded."""
    if "manifest.json" not in zipped.namelist():
        raise KeyError("manifest.json")
    manifest: dict[str, Any] = json.loads(zipped.read("manifest.json"))
    if manifest.pop("format") != "sktdt" or (version := manifest.pop("version")) < 1:
        raise ValueError("its manifest names another format")
    if version > FORMAT_VERSION:
        raise NewerFormat(version, FORMAT_VERSION)
    return version, manifest


def to_bytes(contents: dict[str, Any]) -> bytes:
    """Named values in the saved format, for a cell of an archive.

    Parameters
    ----------
    contents : dict
        Estimators and plain data, by name.

    Returns
    -------
    bytes
    """
    file = io.BytesIO()
    write_zip(file, contents)
    return file.getvalue()


def from_bytes(data: bytes) -> dict[str, Any]:
    """The inverse of `to_bytes`.

    Parameters
    ----------
    data : bytes

    Returns
    -------
    dict
    """
    return read_zip(io.BytesIO(data))
