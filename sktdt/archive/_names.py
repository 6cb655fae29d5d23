"""From what a user calls an article or a story to its number."""

import re

from ..io import as_id
from ..persistence import Connection, id_digests
from ._schema import SHOWN_ID, as_date

_NUMBER = r"(\d{1,18})"


def find_article(db: Connection, name: object) -> int:
    """The article with this id, or the one called `article:N` after its number."""
    id_, (key, written) = as_id(name), id_digests(name)
    found = db.column("SELECT article FROM articles WHERE id = ?", id_)
    # Earlier releases kept only an id's digest, and Excel strips zeros.
    found = found or db.column(
        "SELECT DISTINCT article FROM digests WHERE digest IN (?)", [key, written]
    )
    if not found and (number := re.fullmatch(f"(article:)?{_NUMBER}", id_)):
        query = f"SELECT article FROM articles WHERE article = ? AND (? OR {SHOWN_ID} = ?)"
        found = db.column(query, int(number[2]) - 1, bool(number[1]), id_)
    if not found:
        example = db.value(f"SELECT {SHOWN_ID} FROM articles ORDER BY article DESC")
        advice = "" if example is None else f" The ids look like {example!r}."
        raise ValueError(f"There is no article with the id {id_!r}.{advice}")
    if len(found) > 1:
        latest = db.rows(
            "SELECT article, date FROM articles WHERE article IN (?)", sorted(found)[-3:]
        )
        choices = (f"article:{n + 1} ({as_date(date) or 'undated'})" for n, date in latest)
        raise ValueError(
            f"{len(found):,} articles have the id {id_!r}. Name one by its number in the `article` "
            f"column of `sktdt stories -o`, such as {' or '.join(choices)}."
        )
    return int(found[0])


def find_story(db: Connection, name: object) -> int:
    """The story with this id or name, or the one that a merged story's id now leads to."""
    text = as_id(name)
    if re.fullmatch(_NUMBER, text):
        query = "SELECT story FROM stories WHERE story = ?1 UNION "
        query += "SELECT story FROM aliases JOIN stories USING (story) WHERE former = ?1"
        found = db.column(query, int(text))
    else:
        found = db.column("SELECT story FROM names JOIN stories USING (story) WHERE name = ?", text)
    if not found:
        raise ValueError(f"There is no story {text!r}. `sktdt stories` lists their ids.")
    return int(found[0])


def shown_id(db: Connection, article: int) -> str:
    """What a message calls an article."""
    id_ = db.value(f"SELECT {SHOWN_ID} FROM articles WHERE article = ?", article)
    return id_ or f"article:{article + 1}"
