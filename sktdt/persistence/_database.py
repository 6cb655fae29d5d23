"""An archive's SQLite file: transactions that are whole or nothing, and plain errors."""

import errno
import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from ..io import atomic_write
from ._errors import NewerFormat, PathLike, in_use, reporting_damage

ARCHIVE_VERSION = 4
_APPLICATION = int.from_bytes(b"sTDT")
_HEADER = b"SQLite format 3\0"
# A reader waits so long for a commit, and a commit for the readers.
_PATIENCE_SECONDS = 600
# Changes stay in memory up to this size, and until then readers need not wait.
_CACHE_KIB = 2**18
# A larger file is checked only where it is read, so that a morning's cost does not grow with it.
_MOST_BYTES_CHECKED = 2**26

# Closing any handle of a file drops this process's locks on it, so these must not be peeked at.
_in_use: list[Path] = []


def is_database(path: PathLike) -> bool:
    """Whether a file is an SQLite database, as an archive is.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    bool
    """
    if Path(path).resolve() in _in_use:
        return True
    with suppress(FileNotFoundError, IsADirectoryError), open(path, "rb") as file:
        return file.read(len(_HEADER)) == _HEADER
    return False


class Connection(sqlite3.Connection):
    """An open archive, from `transaction`. In a query, ``IN (?)`` takes a list.

    Parameters
    ----------
    file : Path
    path : str or path
        What messages call it.
    """

    def __init__(self, file: Path, path: PathLike) -> None:
        # Not as a URI, which cannot name a Windows share. A reader too must be able to undo a kill.
        super().__init__(file, timeout=_PATIENCE_SECONDS, isolation_level=None)
        self.path, self.is_writing = path, False

    def rows(self, query: str, *values: Any) -> sqlite3.Cursor:
        """Run a statement.

        Parameters
        ----------
        query : str
        values
            One for each ``?``.

        Returns
        -------
        iterator of tuples
        """
        query = query.replace("IN (?)", "IN (SELECT value FROM json_each(?))")
        return self.execute(query, [json.dumps(v) if isinstance(v, list) else v for v in values])

    def column(self, query: str, *values: Any) -> list[Any]:
        """Run a query of one column.

        Parameters
        ----------
        query, values
            As in `rows`.

        Returns
        -------
        list
        """
        return [value for (value,) in self.rows(query, *values)]

    def value(self, query: str, *values: Any) -> Any:
        """Run a query of one cell.

        Parameters
        ----------
        query, values
            As in `rows`.

        Returns
        -------
        object
            None if there is no row.
        """
        return (self.rows(query, *values).fetchone() or [None])[0]

    def put(self, table: str, rows: Iterable[tuple[Any, ...]]) -> None:
        """Insert whole rows, in place of any with the same key.

        Parameters
        ----------
        table : str
        rows : iterable of tuples
        """
        width = self.value("SELECT count(*) FROM pragma_table_info(?)", table)
        self.executemany(f"REPLACE INTO {table} VALUES ({','.join('?' * width)})", rows)

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """Undo the changes of a `with` block that fails, and go on with the transaction.

        Yields
        ------
        None
        """
        self.execute("SAVEPOINT call")
        try:
            yield
        except BaseException:
            # SQLite ends the transaction itself if the disk is full.
            if self.in_transaction:
                self.execute("ROLLBACK TO call")
            raise
        finally:
            if self.in_transaction:
                self.execute("RELEASE call")

    def create(self, schema: str) -> None:
        """Create tables inside the transaction, which `executescript` would commit.

        Parameters
        ----------
        schema : str
        """
        for statement in schema.split(";"):
            self.execute(statement)


@contextmanager
def transaction(path: PathLike, *, write: bool = False, new: bool = False) -> Iterator[Connection]:
    """Open an archive for one transaction, which commits if the block ends well.

    Parameters
    ----------
    path : str or path
    write : bool, default=False
        The caller must hold the file's `lock`.
    new : bool, default=False
        Start an empty archive, which takes the place of `path` when it is whole.

    Yields
    ------
    Connection
    """
    with ExitStack() as stack:
        file = Path(stack.enter_context(atomic_write(path)).name if new else path).resolve()
        _in_use.append(file)
        stack.callback(_in_use.remove, file)
        stack.enter_context(_plain_errors(path))
        connection = stack.enter_context(closing(Connection(file, path)))
        # Deleted articles must not linger in free pages.
        connection.create(f"PRAGMA cache_size = -{_CACHE_KIB}; PRAGMA secure_delete = 1")
        if new:
            connection.create(
                f"PRAGMA journal_mode = MEMORY; PRAGMA application_id = {_APPLICATION};"
                f"PRAGMA user_version = {ARCHIVE_VERSION}"
            )
        connection.is_writing = write
        connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        if not new:
            _check(connection, file)
        yield connection
        connection.execute("COMMIT")


def _check(connection: Connection, file: Path) -> None:
    names = "application_id", "user_version", "page_count", "page_size"
    application, version, n_pages, page_size = (connection.value(f"PRAGMA {n}") for n in names)
    size = file.stat().st_size
    finding = connection.value("PRAGMA quick_check(1)") if size <= _MOST_BYTES_CHECKED else "ok"
    with reporting_damage(connection.path):
        if application != _APPLICATION:
            raise ValueError("it is another program's database")
        if version > ARCHIVE_VERSION:
            raise NewerFormat(version, ARCHIVE_VERSION)
        if size < n_pages * page_size:
            raise ValueError("it is cut short")
        if finding != "ok":
            raise ValueError("its pages do not add up")


@contextmanager
def _plain_errors(path: PathLike) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, json.JSONDecodeError) as error:
        kind = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if kind == sqlite3.SQLITE_BUSY:
            raise in_use(path) from None
        system = sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY
        if kind in (*system, sqlite3.SQLITE_CANTOPEN):
            raise OSError(errno.EIO, str(error).capitalize(), os.fspath(path)) from error
        with reporting_damage(path):
            raise
