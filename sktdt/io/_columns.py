"""Which column holds the text, the title, the date and the id."""

import re
import unicodedata
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import TypeVar

from sktdt._validation import check_option

Name = TypeVar("Name", bound=Hashable)

# For each role: its usual names, and after each ">" looser ones that count only in their absence.
# Row counters (No, 番号) are not ids: they start again in every export.
_NAMES = {
    "id": "id > 記事id articleid 記事番号 > guid > identifier > @id",
    "date": """date 日付 > 日時 年月日 掲載日 掲載日時 掲載日付 掲載年月日 公開日 公開日時 配信日
        配信日時 発行日 投稿日 投稿日時 日付け datetime published publishedat publisheddate
        publishdate pubdate > datepublished > publicationdate publishedtime datepublish dc:date
        発行年月日 > timestamp createdat > datecreated > datemodified""",
    "title": """title 見出し タイトル > headline 見出 表題 題名 記事見出し 記事タイトル
        記事のタイトル""",
    "text": """text 本文 > body content 記事本文 テキスト > articlebody > article 記事 内容
        > fulltext bodytext maintext contenttext 全文 記事内容 記事の本文
        > contenthtml content:encoded""",
}
_DATE_PARTS = ["year|yyyy|西暦年?|年", "month|mm|月", "day|dd|日", "hour|time|時|時刻", "minute|分"]
_PART_PREFIX = "(pub|publish(ed)?|publication|掲載|発行|配信|公開)?"
# What stands in for a missing body, the best first.
_SUMMARIES = (
    "summary description abstract 要約 概要 要旨 抄録 リード リード文 前文 "
    "lead excerpt snippet desc"
)


def fold(name: object) -> str:
    """A column name without its case, width, spaces and separators."""
    return re.sub(
        r"[\s_\ufeff-]|:\s*$", "", unicodedata.normalize("NFKC", str(name)[:200]).casefold()
    )


def matching(columns: Sequence[str], name: str) -> list[str]:
    """The column called exactly `name`, or else those called so apart from case and width."""
    return [name] if name in columns else [c for c in columns if fold(c) == fold(name)]


def _usual(role: str, columns: Sequence[Name], taken: Collection[str] = ()) -> list[Name]:
    """The columns with the most usual of a role's names, apart from the names `taken`."""
    folded = [fold(column) for column in columns]
    for tier in _NAMES[role].split(">"):
        usual = set(tier.split()).difference(taken)
        if found := [c for c, name in zip(columns, folded, strict=True) if name in usual]:
            return found
    # Only among schema.org's names is `name` sure to be the article's, and not its author's.
    is_schema = role == "title" and not {"articlebody", "datepublished"}.isdisjoint(folded)
    return [column for column in columns if is_schema and column == "name" and "name" not in taken]


def find_column(columns: Iterable[Hashable], role: str) -> Hashable | None:
    """The column of a table that plays a role, by the names that the command line knows.

    Parameters
    ----------
    columns : iterable
        The names of the columns. One that is called exactly `role` wins.
    role : {"text", "title", "date", "id"}

    Returns
    -------
    str or None
        None if there is no such column. Several are an error.

    Examples
    --------
    >>> from sktdt.io import find_column
    >>> find_column(["日付", "本文"], "text")
    '本文'
    """
    check_option("role", role, _NAMES)
    return _find_column(tuple(columns), role)


@lru_cache(maxsize=64)  # a live feed asks again for every article
def _find_column(columns: tuple[Hashable, ...], role: str) -> Hashable | None:
    exact: list[Hashable] = [column for column in columns if column == role]
    found = exact or _usual(role, columns)
    if len(set(found)) > 1:
        names = " or ".join(map(repr, found))
        raise ValueError(f"The {role} could be in column {names}. Rename the right one {role!r}.")
    if len(found) > 1:
        raise ValueError(f"The articles have more than one {found[0]!r} column. Keep one.")
    return found[0] if found else None


def prose_columns(columns: Iterable[str], roles: Mapping[str, str]) -> list[str]:
    """The columns in which to look for an article's body, in turn."""
    others = [(fold(column), column) for column in columns if column not in roles.values()]
    summaries = [column for usual in _SUMMARIES.split() for name, column in others if name == usual]
    found = [roles.get("text"), *summaries, roles.get("title")]
    return [column for column in found if column is not None]


def date_parts(columns: Iterable[str]) -> list[str | None]:
    """The columns of the year, month, day, hour and minute, where a date is spread over them."""
    patterns = (re.compile(f"{_PART_PREFIX}({part})") for part in _DATE_PARTS)
    return [next((c for c in columns if p.fullmatch(fold(c))), None) for p in patterns]


def keyed(names: Iterable[str]) -> dict[str, str]:
    """Each name under a key of its own, though names may repeat."""
    header: dict[str, str] = {}
    for position, name in enumerate(names, 1):
        header[f"{name} (column {position})" if name in header else name] = name
    return header


def keep_apart(columns: Sequence[str], reserved: Iterable[str]) -> dict[str, str]:
    """New names for those of `columns` that are `reserved`.

    Parameters
    ----------
    columns : sequence of str
    reserved : iterable of str

    Returns
    -------
    dict
        From old name to new.
    """
    renamed = {}
    for name in set(columns).intersection(reserved):
        renamed[name] = f"{name}_input"
        while renamed[name] in columns:
            renamed[name] += "_input"
    return renamed


def no_such_column(file: str, name: str, columns: Iterable[object], option: str) -> ValueError:
    """The error for a column that is not there."""
    found = ", ".join(f"{str(column)[:30]!r}" for column in list(columns)[:20])
    return ValueError(f"{file} has no {name} column, only {found}. Name it with {option}.")


class Roles:
    """Finds each role's column, by the name that the user gave or else by its usual names.

    `given` maps a role to a column's name, to None for the usual names, or to "" for no column.
    A file `among_others` that lacks a given name is read by the usual ones.
    """

    def __init__(
        self, file: str, given: Mapping[str, str | None], among_others: bool = False
    ) -> None:
        self._file, self.given, self._among_others = file, given, among_others
        self._taken = {fold(name) for name in given.values() if name}
        # Every object of a JSON document is asked about, and most have the same keys.
        self._fullness = lru_cache(256)(self._count_parts)
        self._candidates = lru_cache(256)(self._find_candidates)

    def header_score(self, cells: Iterable[object]) -> int:
        """How many roles these cells name, the text counting twice; 0 unless they name prose."""
        names = tuple(map(str, cells))
        found = {role: c[0] for role in _NAMES if (c := self._candidates(role, names))}
        return (len(found) + ("text" in found) or 1) if prose_columns(names, found) else 0

    def fullness(self, names: Iterable[str]) -> int:
        """How many of a title, a date and a body these names have; a text counts twice."""
        return self._fullness(tuple(names))

    def _count_parts(self, names: tuple[str, ...]) -> int:
        body = 2 if self.has("text", names) else bool(prose_columns(names, {}))
        prose = body + self.has("title", names)
        return prose and prose + self.has("date", names)

    def has(self, role: str, cells: Iterable[str]) -> bool:
        """Whether one of these cells names a role."""
        return bool(self._candidates(role, tuple(cells)))

    def find(self, columns: Sequence[str]) -> dict[str, str]:
        """The column of each role that has one."""
        found = {}
        for role in _NAMES:
            candidates = self._candidates(role, tuple(columns))
            # Our own results add a date and a headline to the article's columns.
            if {"probability", "stage"} <= set(columns):
                candidates = [role] if role in candidates else candidates[:1]
            if len(candidates) > 1:
                raise self.ambiguous(role, candidates)
            if candidates:
                found[role] = candidates[0]
        if not prose_columns(columns, found):
            raise self.missing("text", columns)
        return found

    def check_given(self, columns: Sequence[str]) -> None:
        """Refuse a name that the user gave and the file lacks."""
        for role, name in self.given.items():
            if name and not matching(columns, name):
                raise self.missing(role, columns)

    def missing(self, role: str, columns: Iterable[object]) -> ValueError:
        """The error for a role with no column."""
        name = repr(self.given[role]) if self.given[role] else role
        return no_such_column(self._file, name, columns, f"--{role}-column")

    def ambiguous(self, role: str, candidates: Sequence[str]) -> ValueError:
        """The error for a role with several columns."""
        names = " or ".join(map(repr, candidates))
        advice = f"Choose with --{role}-column" if len(set(candidates)) > 1 else "Rename one"
        return ValueError(f"{self._file}: the {role} could be in column {names}. {advice}.")

    def _find_candidates(self, role: str, columns: Sequence[str]) -> list[str]:
        given = self.given[role]
        names = matching(columns, given) if given else []
        if names or given == "" or (given and not self._among_others):
            return [column for column in columns if column in names]
        return _usual(role, columns, self._taken)
