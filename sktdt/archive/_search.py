"""Finding words in Japanese, which has no spaces, by an index of pairs of characters."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice, product
from typing import NamedTuple

import numpy as np

from ..persistence import Connection
from ..text import normalize, plain_text

# The parts of a compound may lie this many characters apart: 耐震偽装 finds 耐震強度偽装.
_REACH = 12
_MOST_READINGS, _LONGEST_QUERY = 64, 1000
# People name a story by its subject and one of these, though no article need put them together.
_LABELLED = re.compile("(.{2,})(事件|事故|問題|騒動|疑惑)")
_KANJI, _KATAKANA = "[々一-鿿]", "[ァ-ヺー]"
_SCRIPT_RUN = re.compile(f"({_KANJI}{{2,}}|{_KATAKANA}{{2,}}|[a-z]{{2,}}|[0-9]+{_KANJI}?)")
_PARTICLES = frozenset("のでがをにとはへや第")
# What an article with a word is worth to its story. Only so many, the latest, are looked at.
_INSIDE_A_WORD, _IN_A_HEADLINE, _MOST_WEIGHED = 0.2, 4.0, 3000
# People type a foreign name with its dot or without.
_NAME_DOT = re.compile(f"・(?<={_KATAKANA}・)(?={_KATAKANA})")
_OTHER, _SPACED, _UNSPACED = range(3)
_CLASSES = np.full(0x10000, _OTHER, np.uint8)
for _first, _last in ("09", "az", "àö", "øʯ", "ά֏"):
    _CLASSES[ord(_first) : ord(_last) + 1] = _SPACED
for _first, _last in (
    "々〇",
    "ぁゖ",
    "ゝゞ",
    "ァヺ",
    "ーヾ",
    "㐀\ud7a3",
    "\uf900\ufaff",
    "\uffff\uffff",
):
    _CLASSES[ord(_first) : ord(_last) + 1] = _UNSPACED


def index_articles(db: Connection, documents: Iterable[tuple[int, str]]) -> None:
    """Make articles findable, from their numbers and their titles and texts."""
    rows = ((article, _pairs(_fold(plain_text(text)))) for article, text in documents)
    db.executemany("INSERT INTO search (rowid, pairs) VALUES (?, ?)", rows)


def unindex_articles(db: Connection, documents: Iterable[tuple[int, str]]) -> None:
    """The inverse of `index_articles`, which must be given the same texts."""
    rows = ((article, _pairs(_fold(plain_text(text)))) for article, text in documents)
    db.executemany("INSERT INTO search (search, rowid, pairs) VALUES ('delete', ?, ?)", rows)


class Hits(NamedTuple):
    """A story's articles that have the words, and how far it is about them."""

    articles: list[int]
    worth: float


def search_stories(db: Connection, query: str) -> dict[int, Hits]:
    """The stories that have every word."""
    if len(query) > _LONGEST_QUERY:
        raise ValueError(f"A query may have {_LONGEST_QUERY:,} characters, not {len(query):,}.")
    words = [word for word in dict.fromkeys(_fold(query).split()) if _parts(word)]
    if not words:
        raise ValueError("The query has no words. Give one or more, such as 台風.")
    found = [_stories_with(db, word) for word in words]
    stories = set(found[0]).intersection(*found[1:])
    worths = [
        _worths(db, word, [n for story in stories for n in hits[story]])
        for word, hits in zip(words, found, strict=True)
    ]
    result = {}
    for story in stories:
        each = [hits[story] for hits in found]
        sums = [sum(map(own.__getitem__, hits)) for own, hits in zip(worths, each, strict=True)]
        articles = sorted(set(each[0]).intersection(*each[1:])) or min(each, key=len)
        result[story] = Hits(articles, math.prod(sums) ** (1 / len(sums)))
    return result


def _stories_with(db: Connection, word: str) -> dict[int, list[int]]:
    found = _matches(db, word)
    if labelled := _LABELLED.fullmatch(word):
        subject, label = _matches(db, labelled[1]), _matches(db, labelled[2])
        both = {story: hits for story, hits in subject.items() if story in label}
        found = found | both or subject
    for story, name in db.rows("SELECT story, name FROM names").fetchall():
        if word in _fold(name):
            found[story] = db.column("SELECT article FROM articles WHERE story = ?", story)
    return {story: hits for story, hits in found.items() if hits}


def _matches(db: Connection, word: str) -> dict[int, list[int]]:
    """By story, the articles that have the word's parts close together, or else anywhere."""
    query = "SELECT story, article FROM search JOIN articles ON article = search.rowid"
    found: dict[int, list[int]] = defaultdict(list)
    for form, is_loose in ((f"NEAR({{}}, {_REACH})", False), ("({})", True)):
        readings = (form.format(" ".join(map(_phrase, p))) for p in _readings(word, is_loose))
        if not found and (expression := " OR ".join(readings)):
            for story, article in db.rows(f"{query} WHERE search MATCH ?", expression):
                found[story].append(article)
    return dict(found)


def _worths(db: Connection, word: str, articles: list[int]) -> dict[int, float]:
    """A word counts for more in a headline, and for little inside another: 京都 in 東京都."""
    word = labelled[1] if (labelled := _LABELLED.fullmatch(word)) else word
    readings, worths = list(_readings(word, True)), dict.fromkeys(articles, _INSIDE_A_WORD)
    is_simple = re.fullmatch(f"{_KATAKANA}+|{_KANJI}{{1,2}}", word) is not None
    query = """
        SELECT article, headline, tokens
        FROM articles JOIN readings USING (place) JOIN sightings USING (place)
        WHERE article IN (?)"""
    latest, token = sorted(articles)[-_MOST_WEIGHED:], f"\0{word}\0".encode()
    for article, headline, tokens in db.rows(query, latest):
        if not is_simple or token in b"\0%b\0" % tokens:
            folded = _fold(headline)
            is_headed = any(all(part in folded for part in parts) for parts in readings)
            worths[article] = _IN_A_HEADLINE if is_headed else 1.0
    return worths


def _parts(word: str) -> list[str]:
    """A word in runs of one script, and what lies between those but for particles."""
    pieces = re.split(r"[^\w々〆]+|_", word)
    parts = [part for piece in pieces for part in _SCRIPT_RUN.split(piece) if _pairs(part)]
    return [part for part in parts if part not in _PARTICLES] or parts


def _readings(word: str, is_loose: bool) -> Iterator[list[str]]:
    """The ways to cut a word. Wrong cuts do no harm, since they match nothing."""
    choices = [[[part], *_cuts(part, is_loose)] for part in _parts(word)]
    for chosen in islice(product(*choices), _MOST_READINGS * bool(choices)):
        yield [part for cut in chosen for part in cut]


def _cuts(part: str, is_loose: bool) -> list[list[str]]:
    """Kanji, into words of two or three. Loosely also off one at an end, and katakana in two."""
    if is_loose and re.fullmatch(f"{_KATAKANA}{{6,20}}", part):
        return [[part[:size], part[size:]] for size in range(3, len(part) - 1)]
    if not re.fullmatch(f"{_KANJI}{{2,10}}", part):
        return []
    if len(part) <= 3:
        return [[part]] + [[part[0], part[1:]], [part[:2], part[2:]]] * (
            is_loose and len(part) == 3
        )
    return [[part[:size], *rest] for size in (2, 3) for rest in _cuts(part[size:], is_loose)]


def _phrase(part: str) -> str:
    """A last unspaced character is the first of some pair, and needless after a pair of its own."""
    terms = _pairs(part).split()
    if _classes(np.array([ord(terms[-1][0])]))[0] != _UNSPACED:
        return f'"{" ".join(terms)}"'
    if len(terms) > 1 and terms[-2][1:] == terms[-1]:
        return f'"{" ".join(terms[:-1])}"'
    return f'"{" ".join(terms)}" *'


def _fold(text: str) -> str:
    return _NAME_DOT.sub("", normalize(text).lower())


def _classes(characters: np.ndarray) -> np.ndarray:
    # Past the basic plane are rare kanji, and emoji, which people may look for too.
    return _CLASSES.take(characters, mode="clip")


def _pairs(text: str) -> str:
    """Spaced words stay whole, and each other letter becomes a term with the letter after it."""
    characters = np.frombuffer(f"{text} ".encode("utf-32-le", "replace"), "<u4")
    classes = _classes(characters)
    own, following = classes[:-1], classes[1:]
    goes_on = own == following
    terms = np.empty((len(own), 3), "<u4")
    terms[:, 0] = characters[:-1] * (own != _OTHER)
    terms[:, 1] = characters[1:] * (goes_on & (own == _UNSPACED))
    terms[:, 2] = ord(" ") * ((own == _UNSPACED) | ((own == _SPACED) & ~goes_on))
    return terms[terms != 0].tobytes().decode("utf-32-le")
