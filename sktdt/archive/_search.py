"""Finding words in Japanese, which has no spaces, by an index of pairs of characters."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product

import numpy as np

from ..persistence import Connection
from ..text import normalize, plain_text

# The parts of a compound may lie this many characters apart: 耐震偽装 finds 耐震強度偽装.
_REACH = 12
_LONGEST_SPLIT, _MOST_READINGS, _LONGEST_QUERY = 10, 64, 1000
# People name a story by its subject and one of these, though no article need put them together.
_LABELLED = re.compile("(.{2,})(事件|事故|問題|騒動|疑惑)")
_KANJI, _KATAKANA = "[々一-鿿]", "[ァ-ヺー]"
_SCRIPT_RUN = re.compile(f"{_KANJI}{{2,}}|{_KATAKANA}{{2,}}|[a-z]{{2,}}")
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


def search_stories(db: Connection, query: str) -> dict[int, list[int]]:
    """The stories that have every word, with the articles that have the most of the words."""
    if len(query) > _LONGEST_QUERY:
        raise ValueError(f"A query may have {_LONGEST_QUERY:,} characters, not {len(query):,}.")
    words = [word for word in _fold(query).split() if _pairs(word)]
    if not words:
        raise ValueError("The query has no words. Give one or more, such as 台風.")
    found = [_stories_with(db, word) for word in dict.fromkeys(words)]
    result = {}
    for story in set(found[0]).intersection(*found[1:]):
        each = [hits[story] for hits in found]
        result[story] = sorted(set(each[0]).intersection(*each[1:])) or min(each, key=len)
    return result


def _stories_with(db: Connection, word: str) -> dict[int, list[int]]:
    found = _matches(db, word)
    if labelled := _LABELLED.fullmatch(word):
        subject, label = _matches(db, labelled[1]), _matches(db, labelled[2])
        found = {
            story: hits for story, hits in subject.items() if story in label
        } | found or subject
    names = db.rows("SELECT story, name FROM names").fetchall()
    for story in (story for story, name in names if word in _fold(name)):
        found[story] = db.column("SELECT article FROM articles WHERE story = ?", story)
    return {story: hits for story, hits in found.items() if hits}


def _matches(db: Connection, word: str) -> dict[int, list[int]]:
    """The articles that have the word, or all its parts close together, by story."""
    readings = (f"NEAR({' '.join(map(_phrase, parts))}, {_REACH})" for parts in _readings(word))
    query = "SELECT story, article FROM search JOIN articles ON article = search.rowid"
    found = defaultdict(list)
    if expression := " OR ".join(readings):
        for story, article in db.rows(f"{query} WHERE search MATCH ?", expression):
            found[story].append(article)
    return dict(found)


def _readings(word: str) -> Iterator[list[str]]:
    """The ways to cut a word into parts. Wrong cuts do no harm, since they match nothing."""
    parts: list[str] = []
    for piece in re.split(r"[^\w々〆]+|_", word):
        runs = _SCRIPT_RUN.findall(piece)
        parts += runs if "".join(runs) == piece else [piece] * bool(_pairs(piece))
    choices = [
        [[part], *_cuts(part)]
        if re.fullmatch(f"{_KANJI}{{4,{_LONGEST_SPLIT}}}", part)
        else [[part]]
        for part in parts
    ]
    for chosen, _ in zip(product(*choices), range(_MOST_READINGS * bool(parts)), strict=False):
        yield [part for cut in chosen for part in cut]


def _cuts(kanji: str) -> list[list[str]]:
    """Into words of two or three characters, as most of a compound's are."""
    if len(kanji) <= 3:
        return [[kanji]] * (len(kanji) >= 2)
    return [[kanji[:size], *rest] for size in (2, 3) for rest in _cuts(kanji[size:])]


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
