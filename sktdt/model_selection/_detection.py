"""A detector's stories at many thresholds, from articles that are vectorised once."""

from collections.abc import Callable, Sequence
from itertools import count

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.parallel import Parallel, delayed

from ..detection import OnlineTopicClusterer, StoryDetector
from ..text import Articles, ProbabilisticTfidf, Tokens
from ._steps import can_prepare, with_threshold


def is_stock_detector(estimator: BaseEstimator) -> bool:
    """Whether it is known to do no more than pass `vectorize`'s rows to its clusterer."""
    return (
        type(estimator) is StoryDetector
        and can_prepare(estimator, in_order=True)
        and type(estimator.vectorizer) in (type(None), ProbabilisticTfidf)
        and type(estimator.clusterer) in (type(None), OnlineTopicClusterer)
    )


def remembering_tokens(detector: StoryDetector, n_jobs: int | None) -> StoryDetector:
    """A copy of a stock detector that tokenises no text twice, nor do its clones.

    What the cleaner leaves of an article depends on the stream, but is mostly the same.
    """
    tokenizer = clone(detector).set_params(cleaner="passthrough", n_jobs=n_jobs or detector.n_jobs)
    parts: list[Tokens] = []
    row_of: dict[str, int] = {}

    def tokenize(texts: list[str]) -> Tokens:
        new = [text for text in dict.fromkeys(texts) if text not in row_of]
        parts[:] = [Tokens.concatenate([*parts, tokenizer.prepare(new).tokens])]
        row_of.update(zip(new, count(len(row_of))))
        return parts[0].take([row_of[text] for text in texts])

    return clone(detector).set_params(extractor=FunctionTransformer(tokenize))


def labeller(
    detector: StoryDetector, batches: list[Articles], n_jobs: int | None
) -> Callable[[Sequence[float]], list[np.ndarray]]:
    """A function from thresholds to a stock detector's `labels_` after these batches."""
    reader = clone(detector)
    ordered = [batch.take(batch.order()) for batch in batches]
    rows = [(reader.vectorize(batch, learn=True), batch.dates) for batch in ordered]
    starts = np.cumsum([0, *map(len, batches[:-1])])
    places = np.concatenate(
        [start + batch.order().argsort() for start, batch in zip(starts, batches, strict=True)]
    )

    def labels_at(thresholds: Sequence[float]) -> list[np.ndarray]:
        runs = Parallel(n_jobs if len(thresholds) > 1 else 1, prefer="threads")(
            delayed(_cluster)(with_threshold(reader.clusterer_, threshold), rows)
            for threshold in thresholds
        )
        return [labels[places] for labels in runs]

    return labels_at


def _cluster(
    clusterer: OnlineTopicClusterer, batches: list[tuple[sparse.csr_matrix, np.ndarray | None]]
) -> np.ndarray:
    for rows, dates in batches:
        # A retrospective detector holds its rows in single precision.
        rows = rows if clusterer.mode == "online" else rows.astype(np.float32)
        clusterer.partial_fit(rows, timestamps=dates)
    return clusterer.labels_
