"""Bytes as text."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

import chardet

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp932", "euc_jis_2004", "iso2022_jp_2"]


def _windows_euc(error: UnicodeError) -> tuple[str, int]:
    """Windows and browsers add CP932's rows of signs and names (①, 髙) to EUC-JP. No codec does."""
    if isinstance(error, UnicodeDecodeError):
        row, cell = (byte - 0xA1 for byte in error.object[error.start :][:2].ljust(2))
        if row in (12, 88, 89, 90, 91) and 0 <= cell < 94:
            lead, trail = divmod(row * 94 + cell, 188)
            pair = [lead + (0x81 if lead < 31 else 0xC1), trail + (0x40 if trail < 63 else 0x41)]
            return bytes(pair).decode("cp932"), error.start + 2
    raise error


codecs.register_error("sktdt.windows_euc", _windows_euc)


@contextmanager
def decoded(file: IO[bytes], name: str, encoding: str | None) -> Iterator[io.TextIOWrapper]:
    """A seekable file as text. A decoding error inside the block is restated with its line."""
    if encoding is None:
        sample = file.read(200_000)
        encoding = chardet.detect(
            sample, include_encodings=_ENCODINGS, no_match_encoding="utf-8", compat_names=False
        )["encoding"]
        if encoding is None:
            raise ValueError(f"{name} is not text, Parquet or a workbook. If text, set --encoding.")
        # chardet knows EUC-JP only by this superset, which has other kanji in Windows' rows.
        encoding = encoding.replace("euc_jis_2004", "euc_jp")
    try:
        encoding = codecs.lookup(encoding).name
        errors = "sktdt.windows_euc" if encoding == "euc_jp" else "strict"
        file.seek(0)
        text = io.TextIOWrapper(file, "utf-8-sig" if encoding == "utf-8" else encoding, errors, "")
    except LookupError:
        raise ValueError(f"Unknown encoding {encoding!r}. Try utf-8 or cp932.") from None
    try:
        yield text
    except UnicodeError:
        file.seek(0)
        line = 1
        with suppress(UnicodeError):
            for piece in codecs.iterdecode(file, encoding, errors):
                line += piece.count("\n")
        raise ValueError(
            f"{name}, line {line}: not valid {encoding.removesuffix('-sig')}. The file is damaged "
            "or in another encoding; save it as UTF-8 or set --encoding, such as cp932."
        ) from None
