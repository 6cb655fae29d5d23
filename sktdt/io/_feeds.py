"""The articles in RSS and Atom."""

import io
import re

from ._odd_dates import stand_in_date
from ._table import Row, Table

_ENTRY = re.compile("<(?:item|entry)[ >]")


def read_feed(text: str, name: str) -> Table:
    """The entries of RSS or Atom."""
    import feedparser

    # Given a name or even bare bytes, feedparser would try to fetch or open them.
    feed = feedparser.parse(
        # It would also take a photograph's caption for the body.
        io.BytesIO(text.lstrip().replace("media:description", "media:caption").encode()),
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
