"""One source among those of an `ArticleFile`: its columns, its dates and the checks of its rows."""

import re
import warnings
from array import array
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from .._validation import is_missing
from . import _limits
from ._cells import as_id, as_label, first_filled
from ._columns import Roles, date_parts, prose_columns
from ._dates import parse_dates
from ._errors import RowError
from ._table import Row, Table


class Part:
    """What is known of a source once `check` has gone through it."""

    def __init__(self, name: str, table: Table, finder: Roles) -> None:
        self.name, self.is_folder, self._unit = name, table.unit == "file", table.unit
        self.header, self.arrow_types = dict(table.header), table.arrow_types
        self.roles: dict[str, str] = {}
        # The columns that go by another name among the rows of all the sources.
        self.renamed: dict[str, str] = {}
        self.date_cells: list[Any] = []
        self.n_characters = 0
        self._finder, self._numbers = finder, array("q")
        self._date_parts: list[Any] = []
        self._prose: list[str] = []

    def __len__(self) -> int:
        return len(self._numbers)

    def where(self, position: int) -> str:
        """The source's name and a row's number as its user would count it."""
        return f"{self.name}, {self._unit} {self._numbers[position]}"

    def check(self, table: Table) -> Iterator[Row]:
        """Pass on the table's rows, each once it is checked, and keep their `date_cells`."""
        if self.header:
            self._find_roles()
        dates: list[Any] = []
        shared: dict[str, str] = {}
        bodies: Counter[str] = Counter()
        opening: list[Row] = []
        for number, row in table.rows:
            if not row:
                continue
            self._numbers.append(number)
            if not row.keys() <= self.header.keys():
                self.header |= {key: key for key in row}
                self._find_roles()
            bodies[self._check_prose(row)] += 1
            date = self._date_cell(row)
            dates.append(shared.setdefault(date, date) if isinstance(date, str) else date)
            if len(opening) < 20:
                opening.append(row)
            yield row
        if "text" not in self.roles and self._finder.given["text"] is None:
            self._refuse_unnamed_body(opening)
        self._keep_dates(dates, opening[0] if opening else {})
        del bodies[self.roles.get("text", "")]
        self._fallbacks = bodies

    def take_date_cells(self) -> list[Any]:
        """Hand over the `date_cells`, which need not stay in memory once they are parsed."""
        cells, self.date_cells = self.date_cells, []
        return cells

    def warn_of_fallbacks(self) -> None:
        """Say how many rows had no body. It waits until a misnamed column has been ruled out."""
        if bodies := self._fallbacks:
            used = " and ".join(f"{column!r} for {n:,}" for column, n in bodies.items())
            self._warn(f"{bodies.total():,} of {len(self):,} articles have no body; using {used}.")

    def _find_roles(self) -> None:
        found = self._finder.find(list(self.header.values()))
        for role, column in self.roles.items():
            if found[role] != column:
                raise self._finder.ambiguous(role, [column, found[role]])
        self.roles, self._prose = found, prose_columns(self.header, found)
        if self._finder.given["date"] != "" and any((parts := date_parts(self.header))[:2]):
            self._date_parts = parts

    def _date_cell(self, row: Row) -> Any:
        """The row's date, put together if its parts stand in several columns."""
        date = row.get(self.roles.get("date"))  # type: ignore[arg-type]
        if not self._date_parts:
            return date
        cells = (as_id(row.get(part)).rstrip("年月日時分") for part in self._date_parts)
        year, month, day, hour, minute = cells
        rest, year = as_id(date) or day, year and f"{year}/"
        if month and re.fullmatch(r"\d\d?日?\W?\D{0,3}", rest):
            time = re.match(r"\d\d?:\d\d?", f"{hour}:{minute or 0}")
            return f"{year}{month}/{rest} {time[0] if time else ''}".strip()
        is_yearless = re.match(r"\d\d?[月/]\d\d?(?![\d/])", rest)
        return year + rest if year and is_yearless else date

    def _refuse_unnamed_body(self, rows: list[Row]) -> None:
        """Headlines must not stand in for a body that is there under a name we do not know."""
        for column in self.header:
            cells = [(row.get(column), row.get(first_filled(row, self._prose))) for row in rows]
            fuller = [isinstance(c, str) and "。" in c and len(c) > len(str(b)) for c, b in cells]
            if column not in self._prose and 2 * sum(fuller) > len(rows):
                missing = self._finder.missing("text", self.header)
                raise ValueError(f"{missing} It may be {column!r}; --text-column= reads none.")

    def _check_prose(self, row: Row) -> str:
        """The column that serves as the row's body."""
        body = first_filled(row, self._prose)
        columns = {self.roles.get("title"): "title", self.roles.get("text"): "text", body: "text"}
        for column, role in columns.items():
            value = row.get(column)  # type: ignore[arg-type]
            if isinstance(value, str):
                self.n_characters += len(value)
                if len(value) > _limits.MAX_ARTICLE_CHARACTERS:
                    raise _limits.too_long(self.where(-1))
            elif isinstance(value, list | dict | bytes):
                kind = type(value).__name__
                raise ValueError(f"{self.where(-1)}: the {role} must be a string, but is {kind}.")
        if all(is_missing(row.get(column)) for column in self._prose):
            raise ValueError(
                f'{self.where(-1)}: the text is missing. Drop the row or fill it with "".'
            )
        return body

    def _keep_dates(self, dates: list[Any], first: Row) -> None:
        if any(as_label(date) is not None for date in dates):
            self.date_cells = dates
        elif dates and self.roles.pop("date", None) is not None:
            self._warn("the date column is empty, so it is ignored.")
        elif self._finder.given["date"] is None:
            self._point_out_unread_dates(first)

    def _point_out_unread_dates(self, row: Row) -> None:
        for column, value in row.items():
            # Any number of five digits would pass for an Excel date.
            if column in self.roles.values() or str(value).replace(".", "", 1).isdigit():
                continue
            with suppress(RowError):
                parse_dates([value], 2000 if "月" in str(value) else None)
                self._warn(
                    f"no dates were read. If {column!r} holds them, name it with --date-column."
                )
                return

    def _warn(self, message: str) -> None:
        warnings.warn(f"{self.name}: {message}", stacklevel=2)
