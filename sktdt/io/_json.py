"""The articles in JSON and JSON Lines."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from ._columns import Roles
from ._table import Row

_DEEPEST_WRAPPING = 6
_COLLECTION = re.compile(r"(?i).*(items?|articles|entries|posts|results|news|list|記事|ニュース)")
_ASIDE = re.compile(r"(?i)(menu|tag|link|image|author|comment)s?|publisher|(nav|related|関連)\w*")
_FEED_LISTS = ("items", "item", "articles", "entries")
_OTHER_TYPES = re.compile("Organization|Person|Object|WebSite|Page|List")
# WordPress, MongoDB, JSON-LD and converted XML each put a plain value inside an object.
_WRAPPERS = ("rendered", "$date", "$oid", "$numberLong", "@value", "#text")


def read_json_lines(lines: Iterable[str], name: str, roles: Roles) -> Iterator[tuple[int, Row]]:
    """The article on each line, or the page of them."""
    for number, line in enumerate(lines, 1):
        # Files joined end to end keep their byte order marks.
        if line := line.lstrip("\ufeff").strip():
            row = _as_row(_parse(line, name, number), f"{name}, line {number}", roles)
            is_page = not roles.header_score(_plain_names(row))
            if not is_page or (page := _articles_in(row, roles)) is None:
                yield number, row
            else:
                yield from ((number, _as_row(one, f"{name}, line {number}", roles)) for one in page)


def read_json(text: str, name: str, roles: Roles) -> Iterator[tuple[int, Row]]:
    """The articles in a document, however it wraps them."""
    document = _parse(text, name, 1)
    records = _by_columns(document, roles) or _articles_in(document, roles)
    if records is None:
        records = document if isinstance(document, list) else [document]
    for number, record in enumerate(records, 1):
        yield number, _as_row(record, f"{name}, record {number}", roles)


def _articles_in(node: Any, roles: Roles, depth: int = 0) -> list[Any] | None:
    """An article, or all the articles that a value holds. None if it has no place for any."""
    if not _is_container(node) or depth > _DEEPEST_WRAPPING:
        return None
    if isinstance(node, list):
        groups = [_articles_in(child, roles, depth + 1) for child in node]
        pairs = list(zip(groups, node, strict=True))
        if any(group and group[0] is child for group, child in pairs):
            # What stands among articles is one too, to be read or refused by its number.
            groups = [[c] if g is None and not _is_other_type(c) else g for g, c in pairs]
        return _joined(groups) if node else []
    names = _plain_names(node)
    if roles.has("text", names):
        return _articles_in(node.get("articles"), roles, depth + 1) or [node]
    children = {key: child for key, child in node.items() if not _ASIDE.fullmatch(key)}
    if not roles.header_score(names) or _is_other_type(node):
        held = _held(children.values(), roles, depth)
        asides = (child for key, child in node.items() if key not in children)
        return _held(asides, roles, depth) if held is None else held
    # A feed or section has a title too, and an article has lists too, such as of its categories.
    own = _fullness(node, roles)
    lists = [
        child
        for key, child in children.items()
        if isinstance(child, list) and (held := _articles_in(child, roles, depth + 1))
        if _COLLECTION.fullmatch(key) or any(_fullness(one, roles) > own for one in held)
    ]
    is_empty_feed = not roles.has("date", names) and [] in map(node.get, _FEED_LISTS)
    return _held(lists, roles, depth) or ([] if is_empty_feed else [node])


def _fullness(node: Any, roles: Roles) -> tuple[int, int]:
    names = _plain_names(node) if isinstance(node, dict) else []
    return roles.header_score(names), len(names)


def _held(children: Iterable[Any], roles: Roles, depth: int) -> list[Any] | None:
    return _joined([_articles_in(child, roles, depth + 1) for child in children])


def _joined(groups: list[list[Any] | None]) -> list[Any] | None:
    found = [group for group in groups if group is not None]
    return list(chain.from_iterable(found)) if found else None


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
    return list(records.values()) if roles.header_score(_plain_names(cells)) else []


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
