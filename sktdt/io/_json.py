"""The articles in JSON and JSON Lines."""

import json
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from ._columns import Roles
from ._table import Row

_DEEPEST_WRAPPING = 6
_MAIN_LISTS = re.compile("articles|items?|entry|entries|results|data|news|posts|docs|records|記事")
_ASIDES = re.compile(r"(?i)(menu|tag|image|author|breadcrumb)s?|nav(igation)?|categories")
_OTHER_TYPES = re.compile("Organization|Person|Object|WebSite|Page|List")
# WordPress, MongoDB, JSON-LD and converted XML each put a plain value inside an object.
_WRAPPERS = ("rendered", "$date", "$oid", "$numberLong", "@value", "#text")


def read_json_lines(lines: Iterable[str], name: str, roles: Roles) -> Iterator[tuple[int, Row]]:
    """The article on each line, or the page of them."""
    finder = _ArticleFinder(roles)
    for number, line in enumerate(lines, 1):
        # Files joined end to end keep their byte order marks.
        if line := line.lstrip("\ufeff").strip():
            value = _parse(line, name, number)
            is_nested = isinstance(value, dict) and any(map(_is_container, value.values()))
            page = finder.articles_in(value, is_listed=True) if is_nested else None
            for record in [value] if page is None else page:
                yield number, _as_row(record, f"{name}, line {number}", roles)
    finder.warn(name)


def read_json(text: str, name: str, roles: Roles) -> Iterator[tuple[int, Row]]:
    """The articles in a document, however it wraps them."""
    document, finder = _parse(text, name, 1), _ArticleFinder(roles)
    records = _by_columns(document, roles) or finder.articles_in(document)
    finder.warn(name)
    if records is None:
        records = document if isinstance(document, list) else [document]
    for number, record in enumerate(records, 1):
        yield number, _as_row(record, f"{name}, record {number}", roles)


class _ArticleFinder:
    """Finds the articles among feeds, sections, menus and captions, which all have titles too.

    They are told by being the fullest: by having the most of a title, a date and a body.
    """

    def __init__(self, roles: Roles) -> None:
        self._roles = roles
        self._left_out: Counter[str] = Counter()

    def articles_in(self, node: Any, is_listed: bool = False, depth: int = 0) -> list[Any] | None:
        """An article, or all the articles that a value holds. None if it has no place for any."""
        if not _is_container(node) or depth > _DEEPEST_WRAPPING:
            return None
        if isinstance(node, list):
            return self._in_list(node, depth)
        has_text = self._roles.has("text", _plain_names(node))
        if has_text and is_listed:
            return [node]
        own = self._fullness(node)
        found = {key: self.articles_in(child, False, depth + 1) for key, child in node.items()}
        groups = {key: held for key, held in found.items() if held is not None}
        if is_listed:
            # A record whose text has an unknown name is not an empty page, nor its photograph.
            groups = {
                key: held
                for key, held in groups.items()
                if (not _ASIDES.fullmatch(key) if held else _MAIN_LISTS.fullmatch(key))
            }
        if not own:
            return self._choose(node, groups) if groups else None

        def is_content(key: str, held: list[Any]) -> bool:
            fullest = max(map(self._fullness, held), default=0)
            if is_listed:
                # A section, which may be empty, has no more than a title and a date.
                return fullest > own or (key == "articles" and own < 3 and fullest in (0, own))
            is_main = bool(_MAIN_LISTS.fullmatch(key)) and held != [node[key]]
            return fullest > own or (is_main and (fullest == own or not has_text))

        groups = {key: held for key, held in groups.items() if is_content(key, held)}
        return self._choose(node, groups) if groups else [node]

    def warn(self, name: str) -> None:
        if self._left_out:
            n, key = self._left_out.total(), next(iter(self._left_out))
            more = " and elsewhere" * (len(self._left_out) > 1)
            message = f"{name}: not read as articles: {n:,} under {key!r}{more}."
            warnings.warn(message, stacklevel=2)

    def _in_list(self, node: list[Any], depth: int) -> list[Any] | None:
        pairs = [(self.articles_in(child, True, depth + 1), child) for child in node]
        # What stands among articles is one too, to be read or refused by its number.
        has_articles = any(held and held[0] is child for held, child in pairs)
        groups = [
            [child] if held is None else held
            for held, child in pairs
            if held is not None or (has_articles and not _is_other_type(child))
        ]
        return list(chain.from_iterable(groups)) if groups or not node else None

    def _choose(self, node: Row, groups: dict[str, list[Any]]) -> list[Any]:
        """Pages, days and sections are joined, but not with what only describes them."""
        best = {key: max(map(self._fullness, held)) for key, held in groups.items() if held}
        lists = [key for key in best if groups[key] != [node[key]]]
        lists = [key for key in lists if best[key] > 1 or not _ASIDES.fullmatch(key)] or lists
        least = max((best[key] for key in lists if _MAIN_LISTS.fullmatch(key)), default=0)
        chosen = []
        for key, fullness in best.items():
            if not lists or fullness >= (least if key in lists else max(least, 4)):
                chosen += groups[key]
            elif key in lists or fullness > 2:
                self._left_out[key] += len(groups[key])
        return chosen

    def _fullness(self, node: Any) -> int:
        names = _plain_names(node) if isinstance(node, dict) else []
        fullness = self._roles.fullness(names)
        return 0 if _is_other_type(node) and not self._roles.has("text", names) else fullness


def _is_other_type(node: Any) -> bool:
    """Whether schema.org calls it something else than an article, such as its publisher."""
    return isinstance(node, dict) and bool(_OTHER_TYPES.search(str(node.get("@type"))))


def _by_columns(document: Any, roles: Roles) -> list[Row]:
    """The rows of pandas' layouts `columns` and `split`, or of a dict of lists."""
    if not isinstance(document, dict) or not all(map(_is_container, document.values())):
        return []
    if isinstance(document.get("columns"), list) and "data" in document:
        rows = (row for row in document["data"] if isinstance(row, list))
        return [dict(zip(map(str, document["columns"]), row, strict=False)) for row in rows]
    records: dict[Any, Row] = {}
    for name, column in document.items():
        for key, value in column.items() if isinstance(column, dict) else enumerate(column):
            records.setdefault(key, {})[name] = value
    cells = next(iter(records.values()), {})
    return list(records.values()) if roles.fullness(_plain_names(cells)) else []


def _is_container(value: Any) -> bool:
    return isinstance(value, list | dict)


def _plain_names(node: Row) -> list[str]:
    """The keys of an object's own values, and not of what it holds."""
    return [
        key for key, value in node.items() if value != [] and not _is_container(_unwrapped(value))
    ]


def _parse(source: str, name: str, first_line: int) -> Any:
    try:
        return json.loads(source, strict=False)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        problem = f"{error.msg.removesuffix(' at')} at column {error.colno}"
    except (RecursionError, ValueError):
        line, problem = first_line, "a value is nested too deeply or has too many digits"
    raise ValueError(f"{name}, line {line}: not valid JSON ({problem}).")


def _as_row(value: Any, where: str, roles: Roles) -> Row:
    if isinstance(value, str):
        return {"text": value}
    if not isinstance(value, dict):
        raise ValueError(f'{where}: expected an object such as {{"text": "…"}}.')
    wrapped = [key for key, cell in value.items() if _is_container(cell)]
    if wrapped and any(roles.has(role, wrapped) for role in ("text", "title", "date")):
        return {key: _unwrapped(cell) for key, cell in value.items()}
    return value


def _unwrapped(value: Any) -> Any:
    """The value that an export has put in an object, or cut into a list of paragraphs."""
    if isinstance(value, dict):
        return next((_unwrapped(value[key]) for key in _WRAPPERS if key in value), value)
    is_lines = isinstance(value, list) and all(isinstance(line, str) for line in value)
    return "\n".join(value) if is_lines else value
