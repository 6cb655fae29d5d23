"""The articles in JSON, JSON Lines and feeds."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from ._columns import Roles
from ._odd_dates import stand_in_date
from ._table import Row, Table

_DEEPEST_WRAPPING = 4
_ENTRY = re.compile("<(?:item|entry)[ >]")


def read_feed(text: str, name: str) -> Table:
    """The entries of RSS or Atom."""
    import feedparser

    # Given a name or even bare bytes, feedparser would try to fetch or open them.
    feed = feedparser.parse(
        io.BytesIO(text.lstrip().encode()),
        response_headers={"content-type": "application/xml; charset=utf-8"},
        sanitize_html=False,
        resolve_relative_uris=False,
    )
    if not feed.get("version") and not feed.entries:
        raise ValueError(f"{name} is HTML or XML, but not an RSS or Atom feed.")
    # It reads past a stray &, but also passes over what is cut off.
    is_closed = re.search(r"</(\w+:)?(rss|feed|RDF)>", text[-2_000:])
    if feed.bozo and not (is_closed and len(_ENTRY.findall(text)) <= len(feed.entries)):
        raise ValueError(f"{name} is cut short or damaged ({feed.bozo_exception}). Save it again.")
    # feedparser's own `get` would warn as it answered for "updated" with "published".
    dates = [entry.get("published") or dict.get(entry, "updated") for entry in feed.entries]
    earliest = stand_in_date(dates, lambda position: f"{name}, item {position + 1}")

    def row(entry: Row, date: str | None) -> Row:
        body = max((content["value"] for content in entry.get("content", [])), key=len, default="")
        summary = entry.get("summary", "")
        return {
            "id": entry.get("id") or entry.get("link", ""),
            **({"date": date or earliest} if earliest else {}),
            "title": entry.get("title", ""),
            "summary": "" if summary == body else summary,
            "text": body,
            "url": entry.get("link", ""),
        }

    return Table(enumerate(map(row, feed.entries, dates), 1), "item")


def read_json_lines(lines: Iterable[str], name: str) -> Iterator[tuple[int, Row]]:
    """The object on each line."""
    for number, line in enumerate(lines, 1):
        # Files joined end to end keep their byte order marks.
        if line := line.lstrip("\ufeff").strip():
            yield number, _as_row(_parse(line, name, number), f"{name}, line {number}")


def read_json(text: str, name: str, roles: Roles) -> Iterator[tuple[int, Row]]:
    """The articles in a document, however it wraps them."""
    document = _parse(text, name, 1)
    records = _articles_in(document, roles, _DEEPEST_WRAPPING)
    if records is None:
        records = document if isinstance(document, list) else [document]
    for number, record in enumerate(records, 1):
        yield number, _as_row(record, f"{name}, record {number}")


def _articles_in(node: Any, roles: Roles, depth: int) -> list[Any] | None:
    """A value is an article, a list of them or a table by columns, or else it may hold such."""
    if isinstance(node, list):
        if not node or (isinstance(node[0], dict) and roles.header_score(node[0])):
            return node
        return _articles_among(node, roles, depth)
    if not isinstance(node, dict):
        return None
    # A list of articles may itself be called "content" or 記事.
    if roles.names_text(key for key, value in node.items() if not isinstance(value, list | dict)):
        return [node]
    inner = _articles_among(node.values(), roles, depth)
    if inner or not roles.header_score(node):
        return inner
    if not all(isinstance(column, list | dict) for column in node.values()):
        # A feed with no items has a title too.
        return [] if [] in map(node.get, ["items", "item", "articles", "entries"]) else [node]
    records: dict[Any, Row] = {}
    for name, column in node.items():
        for key, value in column.items() if isinstance(column, dict) else enumerate(column):
            records.setdefault(key, {})[name] = value
    return list(records.values())


def _articles_among(nodes: Iterable[Any], roles: Roles, depth: int) -> list[Any] | None:
    """Pages, days or sections are joined. Bare titles beside fuller records are menus."""
    found = (_articles_in(node, roles, depth - 1) for node in nodes if depth)
    groups = [group for group in found if group is not None]
    fuller = [group for group in groups if group and roles.header_score(group[0]) > 1]
    return [record for group in fuller or groups for record in group] if groups else None


def _parse(source: str, name: str, first_line: int) -> Any:
    try:
        return json.loads(source, strict=False)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        problem = f"{error.msg.removesuffix(' at')} at column {error.colno}"
    except (RecursionError, ValueError):
        line, problem = first_line, "a value is nested too deeply or has too many digits"
    raise ValueError(f"{name}, line {line}: not valid JSON ({problem}).")


def _as_row(value: Any, where: str) -> Row:
    if isinstance(value, str):
        return {"text": value}
    if not isinstance(value, dict):
        raise ValueError(f'{where}: expected an object such as {{"text": "…"}}.')
    return value
