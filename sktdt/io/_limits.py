"""The sizes past which input is refused."""

MAX_ARTICLE_CHARACTERS = 1_000_000
MAX_LINE_CHARACTERS = 20_000_000
MAX_FILE_BYTES = 16 * 10**9
# JSON, feeds and workbooks are parsed whole, into several times their size in memory.
MAX_DOCUMENT_BYTES = 500 * 10**6


def check_file_size(name: str, size: int) -> None:
    """Refuse a file, or what it unpacks to, of more than `MAX_FILE_BYTES`."""
    if size > MAX_FILE_BYTES:
        raise ValueError(
            f"{name} is over the limit of {MAX_FILE_BYTES / 1e9:g} GB. "
            "Split it by date and run the parts in turn with --state."
        )


def check_document_size(name: str, size: int) -> None:
    """Refuse a JSON document or an unpacked workbook of more than `MAX_DOCUMENT_BYTES`."""
    if size > MAX_DOCUMENT_BYTES:
        raise ValueError(
            f"{name} is over the limit of {MAX_DOCUMENT_BYTES / 1e6:g} MB for JSON, feeds and "
            "unpacked workbooks. Export it as CSV, JSON Lines or Parquet."
        )


def too_long(where: str) -> ValueError:
    """The error for an article of more than `MAX_ARTICLE_CHARACTERS`."""
    return ValueError(
        f"{where}: the article is over the limit of {MAX_ARTICLE_CHARACTERS:,} characters. "
        "Split it or drop it."
    )
