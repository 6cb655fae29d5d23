"""A fitted classifier's context models and their weights as plain values, and back."""

from typing import Any

import numpy as np

from .._arrays import saved_array
from ._contexts import MODELS, ContextModels
from ._model import Blend
from ._stories import Corpus, NumberedStories
from ._weighing import Pool


def export_blend(blend: Blend) -> dict[str, Any]:
    """The keys are described in the classifier's `export_state`."""
    corpus, pools = blend.contexts.corpus, blend.pools
    return {
        "symbols": corpus.stories.symbols,
        "lengths": corpus.stories.lengths,
        "labels": corpus.labels,
        "weights": corpus.weights,
        "models": MODELS,
        "next_event_shares": blend.next_shares,
        "class_shares": blend.class_shares,
        "sharpness": blend.sharpness,
        "pool_weights": pools and np.stack([pool.weights for pool in pools]),
        "pool_offsets": pools and np.stack([pool.offsets for pool in pools]),
    }


def import_blend(state: dict[str, Any], n_classes: int, n_symbols: int) -> Blend:
    """The inverse of `export_blend`."""
    symbols = saved_array(state, "symbols", np.int64, low=0, high=n_symbols - 1)
    lengths = saved_array(state, "lengths", np.int64, low=1, high=len(symbols))
    labels = saved_array(state, "labels", np.int64, lengths.shape, 0, n_classes - 1)
    weights = saved_array(state, "weights", float, lengths.shape, low=0)
    require(0 < len(symbols) == lengths.sum(), "lengths")
    require(list(state["models"]) == MODELS, "models")
    sharpness = saved_array(state, "sharpness", float, low=0)
    require(len(sharpness) >= 2, "sharpness")
    pools = None
    if state["pool_weights"] is not None:
        pool_weights = saved_array(state, "pool_weights", float, (2, len(MODELS)))
        offsets = saved_array(state, "pool_offsets", float, (2, n_classes))
        pools = list(map(Pool, pool_weights, offsets))
    corpus = Corpus(NumberedStories(symbols, lengths), labels, weights, (n_classes, n_symbols))
    return Blend(
        ContextModels(corpus),
        saved_array(state, "next_event_shares", float, (len(MODELS),), 0, 1),
        saved_array(state, "class_shares", float, (n_classes, len(MODELS)), 0, 1),
        sharpness,
        pools,
    )


def require(condition: bool, key: str) -> None:
    """Refuse a state whose parts disagree."""
    if not condition:
        raise ValueError(f"The saved classifier is damaged: its {key} do not fit the rest.")
