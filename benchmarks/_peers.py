"""Detection as a user would build it from other tools."""

import shlex
from collections import Counter
from functools import cache

import fugashi
import numpy as np
import unidic_lite
from river.cluster import TextClust
from sklearn.cluster import HDBSCAN, AgglomerativeClustering
from sklearn.feature_extraction.text import TfidfVectorizer

_OPTIONS = shlex.join(["-d", unidic_lite.DICDIR, "-r", f"{unidic_lite.DICDIR}/mecabrc"])


@cache
def _tagger(options: str = "") -> fugashi.Tagger:
    return fugashi.Tagger(f"{_OPTIONS} {options}")


def bare_mecab(texts) -> None:
    """The floor: splitting into words, and nothing else."""
    parse = _tagger("-O wakati").parse
    for text in texts:
        parse(text)


def feature_loop(text: str) -> list[str]:
    """Nouns by the usual loop over `word.feature`."""
    return [word.surface.lower() for word in _tagger()(text) if word.feature.pos1 == "名詞"]


def tfidf(tokens):
    return TfidfVectorizer(analyzer=list, sublinear_tf=True).fit_transform(tokens)


def hdbscan(rows, min_samples: int = 1, method: str = "eom") -> np.ndarray:
    model = HDBSCAN(2, min_samples, metric="cosine", cluster_selection_method=method, copy=False)
    return model.fit_predict(rows)


def agglomerative(rows, threshold: float) -> np.ndarray:
    model = AgglomerativeClustering(
        None, metric="precomputed", linkage="average", distance_threshold=1 - threshold
    )
    return model.fit_predict(1 - (rows @ rows.T).toarray())


def textclust(tokens, radius: float = 0.8) -> list[int]:
    """The micro-cluster that each article joins on arrival."""
    model, labels = TextClust(radius, fading_factor=0.0005, auto_merge=False), []
    for words in tokens:
        weights = {key: cluster.weight for key, cluster in model.micro_clusters.items()}
        model.learn_one(Counter(words))
        # Asking predict_one would double its time, and would name a cluster however far it is.
        grown = [k for k, c in model.micro_clusters.items() if c.weight > weights.get(k, 0)]
        labels.append(grown[-1] if grown else -1)
    return labels


def textclust_stream(texts, label: bool = False) -> None:
    """TextClust fed raw text, one article at a time."""
    model = TextClust(0.8, auto_merge=False)
    for text in texts:
        words = Counter(feature_loop(text))
        if label:
            model.predict_one(words)
        model.learn_one(words)
