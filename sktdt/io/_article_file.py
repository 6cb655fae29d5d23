"""A checked file of articles that can be read in any order without holding it in memory."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import chain
from typing import Any, Self

import numpy as np
import pandas as pd

from ._cells import as_id, as_label, as_prose, first_filled
from ._columns import Roles, keep_apart, matching, no_such_column, prose_columns
from ._dates import parse_dates
from ._errors import RowError
from ._odd_dates import check_wild_dates
from ._part import Part
from ._sources import Source, name_of, open_table, split_sources
from ._spool import Spool
from ._table import Row
from ._writers import OutputRows, Target, plain, write_output


class ArticleFile:
    """One or more files of articles, checked once and then read back in any order or batch.

    The rows wait in a temporary file, so memory grows by only a few dozen bytes an article.
    Use it as a context manager, or call `close`.

    Parameters
    ----------
    source, text_column, title_column, date_column, id_column, encoding, sheet, year
        As for `read_articles`.
    mend_dates : bool, default=True
        Give a row whose date must be wrong, such as a lone 1970-01-01, another row's in `dates`.
    progress : callable, optional
        Called now and then with the number of rows read since the last call.

    Attributes
    ----------
    name : str
        What messages call the file.
    roles : dict
        The column that holds each of "text", "title", "date" and "id", as far as there is one.
        Where the sources name it differently, all rows get the name that comes first.
    dates : ndarray of datetime64[us], or None
    n_characters : int
        The length of all the texts and titles.
    is_folder : bool
        Whether the ids are only file names.

    Examples
    --------
    >>> import io
    >>> from sktdt.io import ArticleFile
    >>> data = "日付,本文\\n2013/7/23,続報\\n2013/7/22,一報\\n".encode("cp932")
    >>> with ArticleFile(io.BytesIO(data)) as articles:
    ...     articles.frame(articles.order())
            date text
    0 2013-07-22   一報
    1 2013-07-23   続報
    """

    def __init__(
        self,
        source: Source | Sequence[Source],
        *,
        text_column: str | None = None,
        title_column: str | None = None,
        date_column: str | None = None,
        id_column: str | None = None,
        encoding: str | None = None,
        sheet: str | None = None,
        year: int | None = None,
        mend_dates: bool = True,
        progress: Callable[[int], object] | None = None,
    ) -> None:
        sources = split_sources(source)
        given = {"text": text_column, "title": title_column, "date": date_column, "id": id_column}
        self.name = " + ".join(map(name_of, sources))
        self.roles: dict[str, str] = {}
        self._header: dict[str, str] = {}
        self._parts: list[Part] = []
        self._starts: list[int] = []
        self._spool = Spool()
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            for one in sources:
                finder = Roles(name_of(one), given, among_others=len(sources) > 1)
                with open_table(one, finder, encoding, sheet) as table:
                    self._parts.append(Part(name_of(one), table, finder))
                    self._starts.append(len(self))
                    for row in self._parts[-1].check(table):
                        self._spool.append(row)
                        if progress and len(self) % 1_000 == 0:
                            progress(1_000)
            if columns := [column for part in self._parts for column in part.header]:
                Roles(self.name, given).check_given(columns)
            for part in self._parts:
                part.warn_of_fallbacks()
            self._join_columns()
            self.dates = self._join_dates(year)
            on_failure.pop_all()
        self._mend_dates = mend_dates
        self.check_dates([])
        self.n_characters = sum(part.n_characters for part in self._parts)
        self.is_folder = all(part.is_folder for part in self._parts)

    def __len__(self) -> int:
        return len(self._spool)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Delete the temporary file."""
        self._spool.close()

    @property
    def columns(self) -> list[str]:
        """The names of all the columns."""
        return list(self._header)

    def where(self, position: int) -> str:
        """The file's name and a row's number as its user would count it, for a message.

        Parameters
        ----------
        position : int
            From 0.

        Returns
        -------
        str
        """
        part, row = self._locate(position)
        return part.where(row)

    def check_dates(self, earlier: Sequence[int]) -> None:
        """Point out wild dates, as opening the file did. One or two rows need others to go by.

        Parameters
        ----------
        earlier : list of int
            The dates of the articles before, in microseconds since 1970.
        """
        dates = np.empty(0, "M8[us]") if self.dates is None else self.dates
        others = np.array(earlier, np.int64).view("M8[us]")
        self._unplaced = check_wild_dates(dates, self.where, self._mend_dates, others)

    def order(self, wild_last: bool = False) -> np.ndarray:
        """The positions of the rows by date, with ties in input order.

        Parameters
        ----------
        wild_last : bool, default=False
            A row with a wild date and no place in the file's order comes last, to sway no other.

        Returns
        -------
        ndarray of int
        """
        rows = np.arange(len(self))
        is_last = np.isin(rows, self._unplaced) & wild_last
        return rows if self.dates is None else np.lexsort([self.dates, is_last])

    def rows(self, positions: Iterable[int] | None = None) -> Iterator[Row]:
        """The rows at these positions, or all rows, as they were in the file.

        Parameters
        ----------
        positions : iterable of int, default=all

        Yields
        ------
        dict
        """
        for position in range(len(self)) if positions is None else positions:
            row, renamed = self._spool[position], self._locate(position)[0].renamed
            yield {renamed.get(key, key): cell for key, cell in row.items()} if renamed else row

    def batches(self, positions: np.ndarray, size: int = 5_000) -> Iterator[np.ndarray]:
        """Cut `positions` into runs of at most `size` rows, and fewer where the rows are long.

        Parameters
        ----------
        positions : array-like of int
            Positions of rows, from 0.
        size : int, default=5000

        Yields
        ------
        ndarray of int
        """
        lengths = np.diff(self._spool.offsets)[positions]
        numbers = np.cumsum(np.maximum(lengths, 2_000)) // (size * 2_000 + 1)
        # A detector sorts each batch by date, which would undo `wild_last`.
        cuts = np.flatnonzero(np.diff(numbers) | np.diff(np.isin(positions, self._unplaced)))
        return (batch for batch in np.split(positions, cuts + 1) if len(batch))

    def frame(self, positions: Sequence[int] | np.ndarray | None = None) -> pd.DataFrame:
        """The `id`, `date`, `title` and `text` of these rows, or of all, for an estimator.

        Where a row has no body, its `text` is its summary, or else its title.

        Parameters
        ----------
        positions : array-like of int, default=all

        Returns
        -------
        DataFrame
        """
        rows = list(self.rows(positions))
        titles, texts = self.prose(rows)
        columns: dict[str, Any] = {}
        if "id" in self.roles:
            columns["id"] = [as_label(row.get(self.roles["id"])) for row in rows]
        if "title" in self.roles:
            columns["title"] = titles
        columns["text"] = texts
        # Python's own strings: Arrow's would be a copy.
        frame = pd.DataFrame(columns, dtype=object)
        if self.dates is not None:
            dates = self.dates if positions is None else self.dates[positions]
            frame.insert(int("id" in columns), "date", dates)
        return frame

    def prose(self, rows: Sequence[Row]) -> tuple[list[str], list[str]]:
        """The titles and texts of some of the `rows`, as in `frame`.

        Parameters
        ----------
        rows : list of dict

        Returns
        -------
        titles, texts : list of str
        """
        columns, title = prose_columns(self._header, self.roles), self.roles.get("title")
        titles = [as_prose(row.get(title)) if title else "" for row in rows]
        return titles, [as_prose(row.get(first_filled(row, columns))) for row in rows]

    def ids(self, positions: Iterable[int] | None = None) -> list[str]:
        """The ids of these rows, or of all, as text; with no id column, their numbers from 1.

        Parameters
        ----------
        positions : iterable of int, default=all

        Returns
        -------
        list of str
        """
        return [
            str(position + 1) if id_ is None else id_ for position, _, id_ in self._ids(positions)
        ]

    def given_ids(self, positions: Iterable[int] | None = None) -> list[str | None]:
        """The ids that the sources themselves gave these rows, or all rows.

        Parameters
        ----------
        positions : iterable of int, default=all

        Returns
        -------
        list of str or None
            None for a row with no id, and for a file in a folder, whose name may be used again.
        """
        return [None if part.is_folder else id_ or None for _, part, id_ in self._ids(positions)]

    def has_column(self, name: str) -> bool:
        """Whether a column has this name, apart from case and width.

        Parameters
        ----------
        name : str

        Returns
        -------
        bool
        """
        return bool(matching(self.columns, name))

    def column(self, name: str, option: str = "its option") -> list[Any]:
        """One column's values, with None for blanks. `option` is how a user names the column.

        Parameters
        ----------
        name : str
        option : str, optional
            Named in the error if there is no such column.

        Returns
        -------
        list
        """
        found = matching(self.columns, name)
        if len(found) != 1:
            raise no_such_column(
                self.name, "single " * bool(found) + repr(name), self.columns, option
            )
        return [as_label(row.get(found[0])) for row in self.rows()]

    def write(self, target: Target, added: Mapping[str, Any], format: str | None = None) -> None:
        """Write every row as it was, in input order, with the `added` columns after its own.

        An input column with the name of an added one is kept under that name plus "_input".
        `target` and `format` are as for `write_table`.

        Parameters
        ----------
        target : str or path
            "-" is standard output.
        added : mapping
            Each new column's name, and its value for every row.
        format : str, optional
        """
        columns = {name: list(plain(values)) for name, values in added.items()}
        renamed = keep_apart(self.columns, columns)

        def iterate() -> Iterator[Row]:
            for row, *values in zip(self.rows(), *columns.values(), strict=True):
                if renamed:
                    row = {renamed.get(key, key): value for key, value in row.items()}
                row.update(zip(columns, values, strict=True))
                yield row

        header = {renamed.get(key, key): renamed.get(key, n) for key, n in self._header.items()}
        own_types = self._parts[0].arrow_types if len(self._parts) == 1 else {}
        types = {renamed.get(key, key): type_ for key, type_ in own_types.items()}
        write_output(
            OutputRows(iterate, header | {name: name for name in columns}, types), target, format
        )

    def _ids(self, positions: Iterable[int] | None) -> Iterator[tuple[int, Part, str | None]]:
        for position in range(len(self)) if positions is None else positions:
            part = self._locate(position)[0]
            column = part.roles.get("id")
            yield position, part, column and as_id(self._spool[position].get(column))

    def _locate(self, position: int) -> tuple[Part, int]:
        number = bisect_right(self._starts, position) - 1
        return self._parts[number], position - self._starts[number]

    def _join_columns(self) -> None:
        """Each role's column takes the name that it has in the first source that has one."""
        for part in self._parts:
            self.roles |= {role: self.roles.get(role, name) for role, name in part.roles.items()}
        for part in self._parts:
            others = [column for column in part.header if column not in part.roles.values()]
            part.renamed = keep_apart(others, self.roles.values()) | {
                name: self.roles[role]
                for role, name in part.roles.items()
                if name != self.roles[role]
            }
            for key, name in part.header.items():
                self._header.setdefault(part.renamed.get(key, key), part.renamed.get(key, name))
        if not self._header:
            self._header, self.roles = {"text": "text"}, {"text": "text"}

    def _join_dates(self, year: int | None) -> np.ndarray | None:
        dated = [part for part in self._parts if part.date_cells]
        for part in self._parts:
            if dated and len(part) and not part.date_cells:
                raise ValueError(
                    f"{part.name} has no dates, but the other input has. Name its column with "
                    "--date-column, or read them all undated with --date-column=."
                )
        # Each source has its own order of day and month, but New Year may fall between two.
        columns, dates = [part.take_date_cells() for part in dated], []
        try:
            for cells in [list(chain(*columns))] if year and dated else columns:
                dates.append(parse_dates(cells, year))
        except RowError as error:
            row = sum(map(len, dates)) + error.row
            raise ValueError(f"{self.where(row)}: {error.problem}") from None
        return np.concatenate(dates) if dates else None
