"""The 2019 paper's density, centrality and cohesion of clusters."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from sktdt.detection._rows import Rows

_PAIRS_AT_ONCE = 4_000_000


def cluster_cohesion(X: Any, labels: Any, stories: Any = None) -> pd.DataFrame:
    """Measure how well each cluster holds together.

    Density is the share of a cluster's words that are in two or more of its articles. Centrality
    is the mean, over the other clusters, of (shared words)^2 / (its words * their words).
    Cohesion is their mean. Centrality compares every pair of clusters, so name the `stories` of
    interest when there are more than about 20,000.

    Parameters
    ----------
    X : matrix of shape (n_articles, n_words)
        Only which entries are not zero matters.
    labels : array of shape (n_articles,)
        Each article's cluster.
    stories : array, default=None
        The clusters to measure; all by default.

    Returns
    -------
    DataFrame with `story_id`, `size`, `density`, `centrality` and `cohesion`

    Examples
    --------
    >>> from sktdt.detection import cluster_cohesion
    >>> cluster_cohesion([[1, 1, 0], [1, 0, 0], [0, 1, 1]], [0, 0, 1])
       story_id  size  density  centrality  cohesion
    0         0     2      0.5        0.25     0.375
    1         1     1      0.0        0.25     0.125
    """
    rows = Rows.from_matrix(X)
    ids, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if len(codes) != len(rows.indptr) - 1:
        raise ValueError(f"X has {len(rows.indptr) - 1} rows, but there are {len(codes)} labels.")
    chosen = np.arange(len(ids)) if stories is None else pd.Index(ids).get_indexer(stories)
    if (chosen < 0).any():
        raise ValueError(f"There is no story {list(stories)[chosen.argmin()]}.")
    words, columns = np.unique(rows.columns, return_inverse=True)
    entries = np.repeat(codes, np.diff(rows.indptr)), columns
    articles = sparse.csr_matrix((np.ones(len(columns)), entries), (len(ids), len(words)))
    present = articles.sign()
    n_words = np.maximum(present.getnnz(axis=1), 1)
    density = (articles[chosen] > 1).getnnz(axis=1) / n_words[chosen]
    by_word = present.T.tocsr()
    overlaps = [np.zeros(0)]
    step = _PAIRS_AT_ONCE // max(len(ids), 1) + 1
    for start in range(0, len(chosen), step):
        part = chosen[start : start + step]
        shared = present[part] @ by_word
        shared.data[shared.indices == np.repeat(part, np.diff(shared.indptr))] = 0
        overlaps.append(shared.power(2) @ (1 / n_words) / n_words[part])
    centrality = np.concatenate(overlaps) / max(len(ids) - 1, 1)
    return pd.DataFrame(
        {
            "story_id": ids[chosen],
            "size": sizes[chosen],
            "density": density,
            "centrality": centrality,
            "cohesion": (density + centrality) / 2,
        }
    )
