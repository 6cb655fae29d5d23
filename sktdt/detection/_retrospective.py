"""Merge the stories of a strict single pass, likeliest first, with all their rows in view."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from scipy import sparse

from sktdt._jit import kernel
from sktdt.detection._inputs import shortness

MERGE_INPUTS = (
    "bias",
    "mean",
    "centroid",
    "breadth",
    "smaller",
    "age",
    "gap",
    "lesser_rival",
    "greater_rival",
    "short",
    "grouped",
    "pair",
    "cohesion",
    "established",
)
_MOST_ROUNDS = 12
_PAIRS_AT_ONCE = 2**16


class FirstPass(NamedTuple):
    """Unit rows in date order, their times in time scales, and the outcomes of a first pass.

    Each of the `shards` has all the rows, and some of their columns.
    Labels below `n_earlier` are stories of earlier calls, which cannot merge with each other.
    """

    shards: Iterable[sparse.csr_matrix]
    n_words: np.ndarray
    times: np.ndarray
    labels: np.ndarray
    candidates: np.ndarray
    n_earlier: int
    grouping: float


class Neighbours(NamedTuple):
    """Pairs of stories under `labels`, the one that would be absorbed first, and their inputs."""

    labels: np.ndarray
    smaller: np.ndarray
    larger: np.ndarray
    inputs: np.ndarray
    age: np.ndarray


def merge_stories(
    archive: FirstPass, chance: Callable[[Neighbours], np.ndarray], threshold: float, decay: float
) -> np.ndarray:
    """Each row's story once no pair's `chance` reaches the threshold. New ids count up."""
    rounds = map(attrgetter("labels"), merge_rounds(archive, chance, threshold, decay))
    labels, n_earlier = deque(rounds, maxlen=1).pop(), archive.n_earlier
    _, firsts, new = np.unique(labels[labels >= n_earlier], return_index=True, return_inverse=True)
    labels[labels >= n_earlier] = n_earlier + np.argsort(np.argsort(firsts))[new]
    return labels


def merge_rounds(
    archive: FirstPass, chance: Callable[[Neighbours], np.ndarray], threshold: float, decay: float
) -> Iterator[Neighbours]:
    """The state before each round. In a round, a story may join the likeliest of its neighbours.

    Neighbours are the stories that were candidates for one another's rows.
    """
    labels, candidates = archive.labels.copy(), archive.candidates
    n_stories = max(labels.max(), candidates.max()) + 1
    rows, ranks = np.nonzero((candidates >= 0) & np.isin(candidates, labels))
    ends = np.stack([labels[rows], candidates[rows, ranks]])
    # The dot product of two stories' summed rows, and the sum of its squared terms; NaN if stale.
    products, squares = np.full((ends.shape[1], 2), np.nan), np.full(n_stories, np.nan)
    for _ in range(_MOST_ROUNDS):
        sizes = np.bincount(labels, minlength=n_stories)
        # An earlier call's story must keep its id, so it counts as the larger.
        standing = sizes + len(labels) * (np.arange(n_stories) < archive.n_earlier)
        ends = np.sort(ends, axis=0)[::-1]
        ends = np.where(standing[ends[0]] > standing[ends[1]], ends[::-1], ends)
        kept = np.unique(ends[0] * n_stories + ends[1], return_index=True)[1]
        kept = kept[(ends[0, kept] != ends[1, kept]) & (ends[0, kept] >= archive.n_earlier)]
        ends, products = ends[:, kept], products[kept]
        _refresh(archive.shards, labels, ends, products, squares)
        state = _neighbours(archive, labels, ends, products, squares, decay)
        yield state

        chances, best = chance(state), np.zeros(n_stories)
        del state
        np.maximum.at(best, ends.ravel(), np.tile(chances, 2))
        smaller, larger = ends[:, (chances >= threshold) & (chances == best[ends[0]])]
        # A story that is about to move takes in no other until the next round.
        stays = ~np.isin(larger, smaller)
        if not stays.any():
            return
        into = np.arange(n_stories)
        into[smaller[stays]] = larger[stays]
        labels, ends, squares[larger[stays]] = into[labels], into[ends], np.nan
        products[np.isnan(squares[ends]).any(axis=0)] = np.nan


def _refresh(
    shards: Iterable[sparse.csr_matrix],
    labels: np.ndarray,
    ends: np.ndarray,
    products: np.ndarray,
    squares: np.ndarray,
) -> None:
    """Fill in the stale products, and the squared lengths of the stories that have any."""
    stale = np.flatnonzero(np.isnan(products[:, 0]))
    stories = np.flatnonzero(np.isnan(squares))
    pairs = np.concatenate([ends[:, stale], [stories, stories]], axis=1)
    order = np.argsort(pairs[1], kind="stable")
    members = np.argsort(labels, kind="stable")
    bounds = np.searchsorted(labels[members], np.arange(len(squares) + 1))
    pairs, found = np.ascontiguousarray(pairs[:, order]), np.zeros((len(order), 2))
    for shard in shards:
        arrays = shard.indptr, shard.indices, shard.data
        found += _products(arrays, shard.shape[1], members, bounds, pairs)
    found[order] = found.copy()
    products[stale], squares[stories] = found[: len(stale)], found[len(stale) :, 0]


@kernel
def _products(
    matrix: tuple[np.ndarray, np.ndarray, np.ndarray],
    n_columns: int,
    members: np.ndarray,
    bounds: np.ndarray,
    pairs: np.ndarray,
) -> np.ndarray:
    """For pairs of stories, sorted by the second: the sum and squared sum of their products.

    Story `s` has the rows `members[bounds[s]:bounds[s + 1]]`. No sum of rows is kept.
    """
    indptr, columns, weights = matrix
    sums, result = np.zeros((n_columns, 2), np.float32), np.zeros((pairs.shape[1], 2))
    for pair in range(pairs.shape[1]):
        first = members[bounds[pairs[0, pair]] : bounds[pairs[0, pair] + 1]]
        second = members[bounds[pairs[1, pair]] : bounds[pairs[1, pair] + 1]]
        if pair == 0 or pairs[1, pair - 1] != pairs[1, pair]:
            for row in second:
                for entry in range(indptr[row], indptr[row + 1]):
                    sums[columns[entry], 1] += weights[entry]
        for row in first:
            for entry in range(indptr[row], indptr[row + 1]):
                sums[columns[entry], 0] += weights[entry]
        for row in first:
            for entry in range(indptr[row], indptr[row + 1]):
                term = np.float64(sums[columns[entry], 0]) * sums[columns[entry], 1]
                sums[columns[entry], 0] = 0
                result[pair, 0] += term
                result[pair, 1] += term * term
        if pair + 1 == pairs.shape[1] or pairs[1, pair + 1] != pairs[1, pair]:
            for row in second:
                for entry in range(indptr[row], indptr[row + 1]):
                    sums[columns[entry], 1] = 0
    return result


def _neighbours(
    archive: FirstPass,
    labels: np.ndarray,
    ends: np.ndarray,
    products: np.ndarray,
    squares: np.ndarray,
    decay: float,
) -> Neighbours:
    sizes = np.bincount(labels, minlength=len(squares))
    means = [
        np.bincount(labels, values, len(squares)) / np.maximum(sizes, 1)
        for values in (archive.times, np.arange(len(labels)), archive.n_words)
    ]
    cohesions = ((squares - sizes) / np.maximum(sizes * (sizes - 1), 1)).clip(0)
    dots = products[:, 0].clip(0)
    centroids = dots / np.sqrt(squares[ends].prod(axis=0).clip(1e-12))
    rivals = _rivals(ends, centroids, len(squares))
    ages = abs(np.subtract(*means[0][ends]))
    table = np.empty((len(dots), len(MERGE_INPUTS)), np.float32)
    for start in range(0, len(dots), _PAIRS_AT_ONCE):
        part = slice(start, start + _PAIRS_AT_ONCE)
        pairs = ends[:, part]
        both, short = sizes[pairs], shortness(means[2][pairs].mean(axis=0))
        inputs = {
            "bias": 1.0,
            "mean": np.sqrt(dots[part] / both.prod(axis=0)),
            "centroid": np.sqrt(centroids[part]),
            "breadth": np.log(np.maximum(dots[part] ** 2 / (products[part, 1] + 1e-300), 1)),
            "smaller": np.log(both.min(axis=0)),
            "age": decay * np.log1p(ages[part]),
            "gap": decay * np.log((abs(np.subtract(*means[1][pairs])) + 10) / 100),
            "lesser_rival": np.sqrt(rivals[:, part].min(axis=0)),
            "greater_rival": np.sqrt(rivals[:, part].max(axis=0)),
            "short": short,
            "grouped": min(decay, 1) * short * max(archive.grouping, 0) ** 2,
            "pair": both.sum(axis=0) == 2,
            "cohesion": np.sqrt(cohesions[pairs].max(axis=0)),
            "established": 1 - both.max(axis=0) ** -0.5,
        }
        for column, name in enumerate(MERGE_INPUTS):
            table[part, column] = inputs[name]
    return Neighbours(labels, ends[0], ends[1], table, ages)


def _rivals(ends: np.ndarray, similarities: np.ndarray, n_stories: int) -> np.ndarray:
    """For both stories of each pair, the greatest similarity to any other neighbour."""
    both, best, second = np.tile(similarities, (2, 1)), np.zeros(n_stories), np.zeros(n_stories)
    np.maximum.at(best, ends, both)
    is_best = both == best[ends]
    np.maximum.at(second, ends[~is_best], both[~is_best])
    return np.where(is_best, second[ends], best[ends])
