"""Upgrades of the estimators of detection."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit, logit

import sktdt

_OLD_THRESHOLD, _OLD_DECAY = 0.09, 1.5
# The learned decision's log odds rise by about this much with the root of the mean cosine.
_LOG_ODDS_A_ROOT = 10.0


def _clusterer(params: dict[str, Any], state: dict[str, Any] | None) -> None:
    # Unfitted, only a threshold like those advised for embeddings tells that rows will be dense.
    dense = state["index"]["dense"] if state else params["threshold"] >= 0.5
    linkage = params["linkage"]
    if linkage == "average" and not dense:
        stricter = _LOG_ODDS_A_ROOT * (params["threshold"] ** 0.5 - _OLD_THRESHOLD**0.5)
        default = sktdt.OnlineTopicClusterer().threshold
        params["threshold"] = round(float(expit(logit(default) + stricter)), 4)
        params["linkage"], linkage = "auto", "learned"
    params["decay"] /= _OLD_DECAY
    if state is None:
        return
    labels, index = state.pop("labels"), state["index"]
    n = len(labels)
    state["linkage"], state["in_days"] = linkage, None
    state["outcomes"] = {
        "label": labels,
        "probability": np.full(n, np.nan),
        "novelty": state.pop("novelty"),
        "candidates": np.full((n, 3), -1),
        "chances": np.zeros((n, 3)),
        "nearest": np.full(n, -1),
        "words": np.full((n, 8), -1),
    }
    if linkage != "paper":
        positions = np.empty(n, np.int64)
        positions[index["article_stories"].argsort(kind="stable")] = labels.argsort(kind="stable")
        index |= {"positions": positions, "squares": index.pop("stories")[:, 1], "grouping": 0.0}
        index |= {"sketch_columns": np.zeros((n, 16)), "sketch_weights": np.zeros((n, 16))}
        index["fingerprints"] = np.zeros(n)


def _tfidf(params: dict[str, Any], state: dict[str, Any] | None) -> None:
    params["idf_power"] = 1.0


def headline_evidence(headlines: list[str]) -> np.ndarray:
    """The pretrained tagger's evidence, as it is saved. Version 1 kept no more of the text."""
    from ...phases import TaggerPart
    from ...text import Articles

    return TaggerPart(None).evidence(Articles([""] * len(headlines), headlines)).view(np.uint16)


def _detector(params: dict[str, Any], state: dict[str, Any] | None) -> None:
    from ...text import WordList

    if state is None:
        return
    headlines = WordList.restore(state["headlines"])
    evidence = headline_evidence(headlines.tolist())
    state |= {"tagger": None, "evidence": evidence}
    clusterer, labels, novelty = state["clusterer"], state.pop("labels"), state.pop("novelty")
    if params["clusterer"] is not None:
        # Only the fitted one could tell that its rows are sparse.
        params["clusterer"].set_params(linkage=clusterer.linkage, threshold=clusterer.threshold)
    # The clusterer holds the same results in the order of processing.
    places = np.empty(len(labels), np.int64)
    places[np.lexsort((novelty, labels))] = np.lexsort((clusterer.novelty_, clusterer.labels_))
    saved = clusterer.export_state()
    state["days"] = saved["index"]["times"] if saved["dated"] else np.empty(0)
    state |= {"places": places, "cleaner": sktdt.FurnitureRemover()}
    state["started"] = ["extractor", "vectorizer"]
    state["extractor"].set_params(packed=True)


UPGRADES: dict[str, Callable[..., None]] = {
    "OnlineTopicClusterer": _clusterer,
    "ProbabilisticTfidf": _tfidf,
    "StoryDetector": _detector,
}
