"""A detector in an archive's tables, so that a run reads and writes only what its articles touch.

The tables hold the keys of `export_state`, apart by what they grow with: the words in `terms`,
the index's arrays in `pages`, and what is only reported of each article in `readings`.
"""

import zlib
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from sklearn.base import clone

from ..detection import StoryDetector
from ..text import Articles, ProbabilisticTfidf, WordList
from ._database import Connection
from ._errors import reporting_damage
from ._zip import from_bytes, to_bytes

_SCHEMA = """
CREATE TABLE detector (head BLOB NOT NULL);
CREATE TABLE terms (term INTEGER PRIMARY KEY, word BLOB, frequency INTEGER, postings BLOB);
CREATE TABLE pages (name TEXT, page INTEGER, crc INTEGER, data BLOB, PRIMARY KEY (name, page));
CREATE TABLE readings (
    place INTEGER PRIMARY KEY, outcome BLOB, headline TEXT, keywords TEXT, keyword_weights BLOB,
    evidence BLOB
)
"""
_BY_ARTICLE = (
    *("times", "article_stories", "positions", "fingerprints"),
    *("sketch_columns", "sketch_weights"),
)
_PAGE_ROWS = 4096
_ENTRY = np.dtype([("key", "<i4"), ("weight", "<f4")])
_OUTCOME = np.dtype(
    [
        *[("label", "<i8"), ("probability", "<f8"), ("novelty", "<f8"), ("nearest", "<i8")],
        *[("candidates", "<i4", 3), ("chances", "<f4", 3), ("words", "<i4", 8)],
        *[("position", "<i8"), ("day", "<f8")],
    ]
)
_ROWS_AT_ONCE = 20_000


class DetectorStore:
    """The detector of an open archive. An article's *place* is its number in processing order.

    Parameters
    ----------
    connection : Connection

    Attributes
    ----------
    settings : StoryDetector
        An unfitted detector with the parameters in use.
    """

    def __init__(self, connection: Connection) -> None:
        self._db = connection
        data = connection.value("SELECT head FROM detector")
        with reporting_damage(connection.path):
            self._head = from_bytes(data)
            self.settings: StoryDetector = self._head["settings"]

    def __len__(self) -> int:
        return int(self._head["n_articles"])

    @classmethod
    def create(cls, connection: Connection, detector: StoryDetector) -> "DetectorStore":
        """Put a detector, fitted or not, into a new archive.

        Parameters
        ----------
        connection : Connection
        detector : StoryDetector

        Returns
        -------
        DetectorStore
        """
        if not isinstance(detector.vectorizer, ProbabilisticTfidf | None):
            raise ValueError("An archive's detector needs a ProbabilisticTfidf as its vectorizer.")
        connection.create(_SCHEMA)
        settings = type(detector)(**detector.get_params(deep=False))
        head = to_bytes({"settings": settings, "n_articles": 0, "stream": None})
        connection.put("detector", [(head,)])
        store = cls(connection)
        if len(getattr(detector, "labels_", ())):
            store._save(detector)
        return store

    @property
    def tagger(self) -> Any:
        """The tagger that made the evidence, as a detector's parameter."""
        return (self._head["stream"] or vars(self.settings))["tagger"]

    @property
    def threshold(self) -> float:
        """The probability that an article needs to join a story."""
        if self.settings.threshold is not None:
            return float(self.settings.threshold)
        if self._head["stream"]:
            return float(self._head["stream"]["clusterer"].threshold)
        return float(self.settings.get_params()["clusterer__threshold"])

    def extend(
        self, batches: Iterable[Any], is_one: bool, n_jobs: int | None
    ) -> Iterator[Articles]:
        """Detect the stories of more articles, and save the detector after the last.

        Parameters
        ----------
        batches : iterable of frames
            In date order.
        is_one : bool
            Whether there is only one, for which only its own words are loaded.
        n_jobs : int or None

        Yields
        ------
        Articles
            Each batch, with its tokens.
        """
        detector = self.reader().set_params(mode="online", n_jobs=n_jobs)
        if self._head["stream"] and not is_one:
            self._load(detector, None)
        for batch in batches:
            articles = detector.read(batch, learn=True)
            if self._head["stream"] and is_one:
                self._load(detector, _terms_of(detector, articles))
            detector.partial_fit(articles)
            yield articles
        self._save(detector)

    def reader(self) -> StoryDetector:
        """A detector that can `read` as this one does, but knows no word and no story.

        Returns
        -------
        StoryDetector
        """
        head = from_bytes(self._db.value("SELECT head FROM detector"))
        detector: StoryDetector = head["settings"]
        if head["stream"]:
            detector.import_state(head["stream"] | self.summaries([]) | {"places": []})
        return detector

    def whole(self) -> StoryDetector:
        """The detector, as if it had been given all the articles in one process.

        Returns
        -------
        StoryDetector
        """
        detector = self.reader()
        if self._head["stream"]:
            outcomes = self.outcomes(None)
            self._load(detector, None, outcomes)
            kept = self.summaries(None) | {"places": outcomes["position"].argsort()}
            with reporting_damage(self._db.path):
                detector.import_state(detector.export_state() | kept)
        return detector

    def outcomes(self, places: list[int] | None) -> np.ndarray:
        """What the clusterer decided.

        Parameters
        ----------
        places : list of int, or None for all
            In increasing order.

        Returns
        -------
        structured ndarray
            With the clusterer's saved `outcomes`, and each article's input `position` and `day`.
        """
        return np.frombuffer(b"".join(o for (o,) in self._readings("outcome", places)), _OUTCOME)

    def summaries(self, places: list[int] | None) -> dict[str, Any]:
        """What the detector keeps of some articles, as `describe_stories` takes it.

        Parameters
        ----------
        places : list of int, or None for all
            In increasing order.

        Returns
        -------
        dict
        """
        rows = self._readings("outcome, headline, keywords, keyword_weights, evidence", places)
        outcomes, headlines, keywords, weights, scores = list(zip(*rows, strict=True)) or [()] * 5
        days = np.frombuffer(b"".join(outcomes), _OUTCOME)["day"]
        entries = np.frombuffer(b"".join(weights), _ENTRY)
        evidence = np.frombuffer(b"".join(scores), "<u2")
        return {
            "headlines": _word_list(headlines),
            "days": days[~np.isnan(days)],
            "n_keywords": np.array([len(row) // _ENTRY.itemsize for row in weights], np.int8),
            "keywords": _word_list([word for row in keywords if row for word in row.split("\0")]),
            "keyword_columns": entries["key"],
            "keyword_weights": entries["weight"],
            "tagger": self.tagger,
            "evidence": evidence.reshape(len(scores), len(evidence) // max(len(scores), 1)),
        }

    def revise(self, places: list[int], X: Any) -> Articles:
        """Take the headlines, keywords and stages of some articles from their new texts.

        Parameters
        ----------
        places : list of int
        X : frame
            Their titles and texts.

        Returns
        -------
        Articles
            With their tokens.
        """
        # This detector has the words' weights but no stories, and is not saved.
        detector = self.reader().set_params(mode="online")
        articles = detector.read(X[X.columns.intersection(["title", "text"])])
        self._load_words(detector, _terms_of(detector, articles))
        state = detector.partial_fit(articles).export_state()
        self._db.executemany(
            """UPDATE readings SET (headline, keywords, keyword_weights, evidence) = (?, ?, ?, ?)
            WHERE place = ?""",
            (
                (*summary, place)
                for summary, place in zip(_summary_rows(state), places, strict=True)
            ),
        )
        return articles

    def erase(self, places: list[int]) -> None:
        """Erase headlines and keywords.

        Parameters
        ----------
        places : list of int
        """
        blank = "headline = '', keywords = '', keyword_weights = x''"
        self._db.rows(f"UPDATE readings SET {blank} WHERE place IN (?)", places)

    def forget(self, words: set[str]) -> None:
        """Erase the spelling of words. Their counts stay, under their hashes.

        Parameters
        ----------
        words : set of str
        """
        spellings = {word.encode(errors="surrogatepass") for word in words}
        terms = [
            term
            for term, word in self._db.rows("SELECT term, word FROM terms")
            if word in spellings
        ]
        self._db.rows("UPDATE terms SET word = x'' WHERE term IN (?)", terms)

    def _readings(self, columns: str, places: list[int] | None) -> Iterable[tuple[Any, ...]]:
        query = f"SELECT {columns} FROM readings {{}} ORDER BY place"
        if places is None:
            return self._db.rows(query.format(""))
        return self._db.rows(query.format("WHERE place IN (?)"), places)

    def _load(
        self, detector: StoryDetector, terms: list[int] | None, outcomes: np.ndarray | None = None
    ) -> None:
        """Give a `reader` these terms and the index. Its results begin now, or with `outcomes`."""
        posted, head = self._load_words(detector, terms), self._head
        outcomes = np.empty(0, _OUTCOME) if outcomes is None else outcomes
        with reporting_damage(self._db.path):
            index = head["clusterer"]["index"].copy()
            if head["paged"]:
                postings = np.frombuffer(b"".join(posted.values()), _ENTRY)
                index |= {
                    name: self._read_pages(name, like) for name, like in head["paged"].items()
                }
                index |= {
                    "columns": list(posted),
                    "lengths": [len(own) // _ENTRY.itemsize for own in posted.values()],
                    "owners": postings["key"],
                    "weights": postings["weight"],
                }
            results = {"outcomes": outcomes, "n_left_out": len(self) - len(outcomes)}
            detector.clusterer_.import_state(head["clusterer"] | results | {"index": index})

    def _load_words(self, detector: StoryDetector, terms: list[int] | None) -> dict[int, bytes]:
        """Give a `reader`'s vectorizer these terms, or all. Returns their postings."""
        query = "SELECT term, word, frequency, postings FROM terms"
        chosen = (
            self._db.rows(query)
            if terms is None
            else self._db.rows(f"{query} WHERE term IN (?)", terms)
        )
        rows = chosen.fetchall()
        named = [row for row in rows if row[2]]
        with reporting_damage(self._db.path):
            words = {
                "columns": [row[0] for row in named],
                "words": _word_list([row[1].decode(errors="surrogatepass") for row in named]),
                "frequencies": [row[2] for row in named],
            }
            detector.vectorizer_.import_state(self._head["vectorizer"] | words)
        return {row[0]: row[3] for row in rows if row[3]}

    def _save(self, detector: StoryDetector) -> None:
        first, state = len(self), detector.export_state()
        vectorizer, clusterer = (state[name].export_state() for name in ("vectorizer", "clusterer"))
        self._save_readings(first, state, clusterer.pop("outcomes"))
        terms: dict[int, list[Any]] = {}
        words = WordList.restore(vectorizer.pop("words")).tolist()
        columns, frequencies = (vectorizer.pop(key).tolist() for key in ("columns", "frequencies"))
        for term, word, frequency in zip(columns, words, frequencies, strict=True):
            terms[term] = [word.encode(errors="surrogatepass"), frequency, None]
        index, paged = clusterer["index"], {}
        # The paper's rule has another index, which is small and stays in the head.
        if "owners" in index:
            postings = _entries(index.pop("owners"), index.pop("weights"), index.pop("lengths"))
            for term, own in zip(index.pop("columns").tolist(), postings, strict=True):
                terms.setdefault(term, [None] * 3)[2] = own
            for name in (*_BY_ARTICLE, "squares"):
                array = index.pop(name)
                paged[name] = array[:0]
                self._write_pages(name, array, first if name in _BY_ARTICLE else 0)
        self._db.put("terms", ((term, *terms[term]) for term in sorted(terms)))
        stream = {key: state[key] for key in ("cleaner", "extractor", "started", "tagger")}
        stream |= {name: clone(state[name]) for name in ("vectorizer", "clusterer")}
        self._head |= {"stream": stream, "vectorizer": vectorizer, "clusterer": clusterer}
        self._head |= {"paged": paged, "n_articles": first + len(state["places"])}
        self._db.rows("UPDATE detector SET head = ?", to_bytes(self._head))

    def _save_readings(self, first: int, state: dict[str, Any], results: dict[str, Any]) -> None:
        outcomes = np.empty(len(state["places"]), _OUTCOME)
        for name, values in results.items():
            outcomes[name] = values
        outcomes["position"] = first + state["places"].argsort()
        outcomes["day"] = state["days"] if len(state["days"]) else np.nan
        parts = zip(map(np.void.tobytes, outcomes), _summary_rows(state), strict=True)
        rows = ((place, outcome, *rest) for place, (outcome, rest) in enumerate(parts, first))
        self._db.put("readings", rows)

    def _write_pages(self, name: str, array: np.ndarray, first_changed: int) -> None:
        pages = range(first_changed // _PAGE_ROWS, -(-len(array) // _PAGE_ROWS))
        cut = ((page, array[page * _PAGE_ROWS :][:_PAGE_ROWS].tobytes()) for page in pages)
        self._db.put("pages", ((name, page, zlib.crc32(data), data) for page, data in cut))

    def _read_pages(self, name: str, like: np.ndarray) -> np.ndarray:
        joined = bytearray()
        for crc, data in self._db.rows(
            "SELECT crc, data FROM pages WHERE name = ? ORDER BY page", name
        ):
            if zlib.crc32(data) != crc:
                raise ValueError(f"the checksum of its {name} is wrong")
            joined += data
        return np.frombuffer(joined, like.dtype).reshape(-1, *like.shape[1:])


def _terms_of(detector: StoryDetector, articles: Articles) -> list[int]:
    return list(np.unique(detector.vectorizer_.count(articles.tokens).indices).tolist())


def _summary_rows(state: dict[str, Any]) -> Iterator[tuple[str, str, bytes, bytes]]:
    """Each article's headline, keywords, their weights and its evidence, as in `readings`."""
    headlines, keywords = (WordList.restore(state[key]) for key in ("headlines", "keywords"))
    n_articles, bounds = len(state["places"]), np.append(0, state["n_keywords"].cumsum(dtype=int))
    for start in range(0, n_articles, _ROWS_AT_ONCE):
        rows = np.arange(start, min(start + _ROWS_AT_ONCE, n_articles))
        own = np.arange(bounds[start], bounds[rows[-1] + 1])
        words, sizes = keywords.take(own), state["n_keywords"][rows]
        cuts = pairwise((bounds[start : rows[-1] + 2] - bounds[start]).tolist())
        yield from zip(
            headlines.take(rows),
            ["\0".join(words[begin:end]) for begin, end in cuts],
            _entries(state["keyword_columns"][own], state["keyword_weights"][own], sizes),
            map(np.ndarray.tobytes, state["evidence"][rows]),
            strict=True,
        )


def _word_list(words: Iterable[str]) -> dict[str, np.ndarray]:
    packed = WordList()
    packed.extend_strings(list(words))
    return packed.export()


def _entries(keys: np.ndarray, weights: np.ndarray, lengths: np.ndarray) -> Iterator[bytes]:
    """The bytes of each run of entries."""
    entries = np.empty(len(keys), _ENTRY)
    entries["key"], entries["weight"] = keys, weights
    bounds = np.append(0, lengths.cumsum(dtype=np.int64)).tolist()
    return (entries[start:end].tobytes() for start, end in pairwise(bounds))
