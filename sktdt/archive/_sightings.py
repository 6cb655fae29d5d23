"""Each article's words as they stood on arrival, so that any story can be followed later."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ..persistence import Connection, DetectorStore, reporting_damage
from ..text import Tokens, as_tokens
from ..tracking import Sightings, count_earlier_uses


def record_sightings(db: Connection, places: Sequence[int], tokens: Tokens, learn: bool) -> None:
    """Keep these articles' tokens. With `learn` they are new, and count in the vocabulary."""
    words = np.unique(tokens.hashes).tolist()
    counts = dict(db.rows("SELECT * FROM vocabulary WHERE hash IN (?)", words))
    found, total = count_earlier_uses(tokens, counts), db.value("SELECT n_words FROM tallies")
    totals = np.cumsum([total, *map(len, found)]).tolist()
    spelled = (text.encode(errors="surrogatepass") for text in _join(tokens))
    packed = (row.astype("<i4").tobytes() for row in found)
    db.put("sightings", zip(places, spelled, packed, totals[:-1], strict=True))
    if learn:
        db.put("vocabulary", ((word, counts[word]) for word in words))
        db.rows("UPDATE tallies SET n_words = ?", totals[-1])


def read_sightings(db: Connection, store: DetectorStore, places: list[int]) -> Sightings:
    """Those of some places, which are in increasing order."""
    query = "SELECT tokens, counts, total FROM sightings WHERE place IN (?) ORDER BY place"
    rows, outcomes = db.rows(query, places).fetchall(), store.outcomes(places)
    with reporting_damage(db.path):
        spelled, counts, totals = zip(*rows, strict=True)
        texts = [row.decode(errors="surrogatepass") for row in spelled]
        return Sightings(
            np.array(places),
            _split(texts),
            np.frombuffer(b"".join(counts), "<i4"),
            np.array(totals),
            *(outcomes[name] for name in ("day", "label", "candidates", "chances")),
        )


def erase_sightings(db: Connection, places: list[int]) -> set[str]:
    """Returns the words that no other article has used."""
    uses: Counter[str] = Counter()
    for (spelled,) in db.rows("SELECT tokens FROM sightings WHERE place IN (?)", places):
        uses.update(set(spelled.decode(errors="surrogatepass").split("\0")))
    db.rows("DELETE FROM sightings WHERE place IN (?)", places)
    hashes = as_tokens([list(uses)]).hashes.tolist()
    counts = dict(db.rows("SELECT * FROM vocabulary WHERE hash IN (?)", hashes))
    pairs = zip(uses.items(), hashes, strict=True)
    return {word for (word, n), hash_ in pairs if counts.get(hash_, 0) <= n}


def _join(tokens: Tokens) -> list[str]:
    """Each row's tokens with NUL between them, without a string for each."""
    bounds = np.append(0, (tokens.ends - tokens.starts + 1).cumsum())
    sources = np.arange(bounds[-1]) + np.repeat(tokens.starts - bounds[:-1], np.diff(bounds))
    characters = tokens.characters.take(sources, mode="clip")
    characters[bounds[1:] - 1] = 0
    text = characters.tobytes().decode("utf-32-le", "surrogatepass")
    return [text[start:end][:-1] for start, end in pairwise(bounds[tokens.rows].tolist())]


def _split(texts: list[str]) -> Tokens:
    """The inverse of `_join`."""
    joined = "".join(f"{text}\0" for text in texts if text).encode("utf-32-le", "surrogatepass")
    characters = np.frombuffer(joined, np.uint32).copy()
    ends = np.flatnonzero(characters == 0)
    rows = np.cumsum([0, *(text.count("\0") + bool(text) for text in texts)])
    return Tokens.from_spans(characters, np.append(0, ends + 1)[:-1], ends, rows)
