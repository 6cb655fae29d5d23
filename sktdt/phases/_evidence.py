"""What one article says by itself: a linear score for each kind and for each stage."""

import warnings
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from .._arrays import saved_array
from .._jit import kernel
from ._ngrams import HASH_BITS, Ngrams

N_BUCKETS = 1 << HASH_BITS
# Weights are whole multiples of this, which keeps a saved model small.
_STEP = 1 / 32
# An SVM's score for a class that the article is clearly not in.
_ABSENT = -1.0


class ArticleScorer:
    """A row of weights for each kept bucket of n-grams, with the kinds first and then the stages.

    `kept` has a bit for each bucket, and a bucket's row is the number of set bits before its own.
    """

    def __init__(self, kept: np.ndarray, weights: np.ndarray, intercepts: np.ndarray) -> None:
        self.kept, self.weights, self.intercepts = kept, weights, intercepts
        counts = np.bitwise_count(kept)
        self._rows_before = counts.cumsum(dtype=np.int32) - counts

    def scores(self, found: Ngrams) -> np.ndarray:
        """The scores of each article."""
        rows = (found.buckets, found.values, found.offsets)
        return _STEP * _add_weights(rows, self.kept, self._rows_before, self.weights) + (
            self.intercepts
        )

    def export_state(self) -> dict[str, Any]:
        """The arrays to save. The weights of one class compress better side by side."""
        weights = np.ascontiguousarray(self.weights.T)
        return {"kept": self.kept, "weights": weights, "intercepts": self.intercepts}

    @classmethod
    def from_state(cls, state: dict[str, Any], n_scores: int) -> Self:
        """The inverse of `export_state`."""
        kept = saved_array(state, "kept", np.uint32, (N_BUCKETS // 32,), 0, 2**32 - 1)
        shape = (n_scores, int(np.bitwise_count(kept).sum()))
        weights = saved_array(state, "weights", np.int8, shape, -127, 127)
        intercepts = saved_array(state, "intercepts", float, (n_scores,), -1e3, 1e3)
        return cls(kept, np.ascontiguousarray(weights.T), intercepts)


@kernel(fastmath=True)
def _add_weights(
    rows: tuple[np.ndarray, ...], kept: np.ndarray, rows_before: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    buckets, values, offsets = rows
    sums = np.zeros((len(offsets) - 1, weights.shape[1]), np.float32)
    found, found_values = (
        np.empty(len(buckets) + 1, np.uint32),
        np.empty(len(buckets) + 1, np.float32),
    )
    for article in range(len(sums)):
        # With no branch in it, this loop waits for many cache misses at once.
        n = 0
        for index in range(offsets[article], offsets[article + 1]):
            word, bit = np.int64(kept[buckets[index] >> 5]), buckets[index] & 31
            # Count the set bits below this one.
            below = word & ((1 << bit) - 1)
            below -= (below >> 1) & 0x55555555
            below = (below & 0x33333333) + ((below >> 2) & 0x33333333)
            below = ((((below + (below >> 4)) & 0x0F0F0F0F) * 0x01010101) >> 24) & 0xFF
            found[n], found_values[n] = rows_before[buckets[index] >> 5] + below, values[index]
            n += (word >> bit) & 1
        for index in range(n):
            row, value = found[index], found_values[index]
            for column in range(weights.shape[1]):
                sums[article, column] += value * np.float32(weights[row, column])
    return sums


class Target(NamedTuple):
    """Labels to learn, of which -1 is unknown."""

    labels: np.ndarray
    n_classes: int
    # What the HMMs will know of each article, as columns of category numbers. The SVM sees them
    # while it learns, so that its n-grams learn only the rest.
    context: tuple[np.ndarray, ...] = ()


class ScorerTraining:
    """Fits one-against-rest SVMs on n-grams."""

    def __init__(self, found: Ngrams, tasks: list[Target], C: float) -> None:
        self.tasks, self.C = tasks, C
        n = len(found.scripts)
        counts = np.bincount(found.buckets, minlength=N_BUCKETS)
        # Rare n-grams are mostly names. A small corpus cannot spare any.
        self.buckets = np.flatnonzero(counts >= min(4, 1 + n // 1000))
        rows = sparse.csr_matrix((found.values, found.buckets, found.offsets), (n, N_BUCKETS))
        self.rows = rows[:, self.buckets].astype(float)

    def held_out_scores(self, folds: np.ndarray) -> np.ndarray:
        """Each article's scores from SVMs that did not see its fold."""
        scores = np.empty((len(folds), sum(task.n_classes for task in self.tasks)))
        for fold in np.unique(folds):
            weights, intercepts = self._fit(folds != fold)
            scores[folds == fold] = self.rows[folds == fold] @ weights + intercepts
        return scores

    def scorer(self, max_features: int) -> ArticleScorer:
        """The scorer of all articles, with the buckets that move the scores most."""
        weights, intercepts = self._fit(np.ones(self.rows.shape[0], bool))
        effect = (weights**2).sum(axis=1) * np.asarray(self.rows.power(2).sum(axis=0)).ravel()
        best = np.sort(np.argsort(-effect, kind="stable")[:max_features])
        kept = np.zeros(N_BUCKETS, bool)
        kept[self.buckets[best]] = True
        steps = np.rint(weights[best] / _STEP).clip(-127, 127).astype(np.int8)
        return ArticleScorer(np.packbits(kept, bitorder="little").view("<u4"), steps, intercepts)

    def _fit(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        fitted = []
        for labels, n_classes, context in self.tasks:
            known = chosen & (labels >= 0)
            task = Target(labels[known], n_classes, tuple(column[known] for column in context))
            fitted.append(_fit_svm(self.rows[known], task, self.C))
        weights, intercepts = zip(*fitted, strict=True)
        return np.hstack(weights), np.concatenate(intercepts)


def _fit_svm(rows: sparse.csr_matrix, task: Target, C: float) -> tuple[np.ndarray, np.ndarray]:
    # Tagging with a fitted model should not wait for this import.
    from sklearn.svm import LinearSVC

    labels, n_classes, n_ngrams = task.labels, task.n_classes, rows.shape[1]
    weights, intercepts = np.zeros((n_ngrams, n_classes)), np.full(n_classes, _ABSENT)
    present = np.unique(labels)
    if len(present) < 2 or not rows.nnz:
        intercepts[present] = -_ABSENT
        return weights, intercepts
    scales = _column_scales(rows, labels, n_classes)
    rows.data *= scales[rows.indices]
    flags = [np.empty((len(labels), 0))]
    flags += [0.5 * (column[:, None] == np.unique(column)) for column in task.context]
    context = np.hstack(flags)
    rows = sparse.hstack([rows, sparse.csr_matrix(context)], format="csr")
    with warnings.catch_warnings():
        # A small corpus may well have few articles of each stage.
        warnings.filterwarnings("ignore", "The number of unique classes")
        svm = LinearSVC(C=C, dual=True, tol=0.1, random_state=0).fit(rows, labels)
    signs = np.array([-1, 1]) if len(present) == 2 else 1
    weights[:, present] = svm.coef_[:, :n_ngrams].T * scales[:, None] * signs
    intercepts[present] = (svm.intercept_ + svm.coef_[:, n_ngrams:] @ context.mean(axis=0)) * signs
    return weights, intercepts


def _column_scales(rows: sparse.csr_matrix, labels: np.ndarray, n_classes: int) -> np.ndarray:
    """Stress the n-grams that are rare, and those whose classes differ most from the usual."""
    cells = rows.indices.astype(np.int64) * n_classes + np.repeat(labels, np.diff(rows.indptr))
    counts = np.bincount(cells, minlength=rows.shape[1] * n_classes).reshape(-1, n_classes)
    totals = counts.sum(axis=1)
    usual = (counts.sum(axis=0) + 1) / (totals.sum() + n_classes)
    shares = (counts + 5 * usual) / (totals[:, None] + 5)
    divergence = (shares * np.log(shares / usual)).sum(axis=1)
    scales = (np.log(len(labels) / np.maximum(totals, 1)) + 1) * (divergence + 0.02) ** 0.3
    return np.asarray(scales / np.sqrt(totals @ scales**2 / totals.sum()))
