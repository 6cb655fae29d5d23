"""Average-linkage merging of a whole archive, best pair first, without an n x n matrix."""

import numpy as np
from scipy import sparse

from sktdt._jit import kernel
from sktdt.detection._index import Rule, StoryIndex, describe
from sktdt.detection._index_kernels import END, MASS, TIME, TOLERANCE
from sktdt.detection._rows import Rows

_NEIGHBOURS = 24
_GROUPS_AT_ONCE = 2000


def label_archive(index: StoryIndex, rows: Rows, times: np.ndarray, rule: Rule) -> np.ndarray:
    """Story ids for unit rows in date order: those of `index`, or new ones counting on from it."""
    facts = describe(rows, times, rule)
    groups = _merge_neighbours(index, rows, facts, rule)
    stories = index.n_stories + np.arange(groups.max() + 1)
    means = _GroupMeans(rows.to_matrix(index.n_features), facts, groups)

    # The graph has too few edges to hold a very large story together, but the means of its
    # parts still give their exact average linkage.
    large = np.flatnonzero(means.facts[:, MASS] >= _NEIGHBOURS)
    if len(large):
        merged = means.assign(large, index.empty_copy(), rule, learn=True)
        stories[large] = index.n_stories + len(stories) + merged
    if index.n_stories:
        known = means.assign(np.arange(len(stories)), index, rule, learn=False)
        stories = np.where(known >= 0, known, stories)

    labels = stories[groups]
    new = labels >= index.n_stories
    labels[new] = index.n_stories + _number_in_order(labels[new])
    return labels


class _GroupMeans:
    """Groups of articles as single rows, whose dot products are average linkages."""

    def __init__(self, matrix: sparse.csr_matrix, facts: np.ndarray, groups: np.ndarray) -> None:
        sizes = np.bincount(groups)
        shares = sparse.csr_matrix((1 / sizes[groups], (groups, np.arange(len(groups)))))
        self._matrix, self._shares = matrix, shares.astype(np.float32)
        self.facts = shares @ facts
        self.facts[:, MASS] = sizes
        np.minimum.at(self.facts[:, TIME], groups, facts[:, TIME])
        np.maximum.at(self.facts[:, END], groups, facts[:, TIME])

    def assign(self, groups: np.ndarray, index: StoryIndex, rule: Rule, learn: bool) -> np.ndarray:
        """The story in `index` of each of these groups."""
        labels = []
        for part in np.array_split(groups, len(groups) // _GROUPS_AT_ONCE + 1):
            means = self._shares[part] @ self._matrix
            rows = Rows(means.indptr.astype(np.int64), means.indices.astype(np.int32), means.data)
            labels.append(index.assign(rows, self.facts[part], rule, learn=learn).labels)
        return np.concatenate(labels)


def _merge_neighbours(index: StoryIndex, rows: Rows, facts: np.ndarray, rule: Rule) -> np.ndarray:
    alone = np.arange(len(facts))
    # Two articles of a story lie further apart than an article and the story's latest.
    rule = rule._replace(patience=2 * rule.patience)
    _, nearest, similarities = index.empty_copy().assign(
        rows, facts, rule, labels=alone, n_nearest=_NEIGHBOURS
    )
    return _number_in_order(average_linkage(nearest, similarities, rule.threshold - TOLERANCE))


def _number_in_order(labels: np.ndarray) -> np.ndarray:
    _, firsts, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[inverse]


@kernel(inline="always")
def _root(parents: np.ndarray, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@kernel
def average_linkage(nearest: np.ndarray, similarities: np.ndarray, threshold: float) -> np.ndarray:
    """Each node's group, by the nearest-neighbour chain algorithm. A missing edge counts as 0.

    Node `i` has an edge to each `nearest[i, k]` that is not -1, listed from one end only.
    """
    n_nodes = len(nearest)
    bounds = np.zeros(n_nodes + 1, np.int64)
    for node in range(n_nodes):
        for other in nearest[node]:
            if other >= 0:
                bounds[node + 1] += 1
                bounds[other + 1] += 1
    ends = np.empty(n_nodes, np.int64)
    parents = np.empty(n_nodes, np.int64)
    sizes = np.empty(n_nodes, np.int64)
    # The members of a group form a ring, and the group's edges are those of its members.
    ring = np.empty(n_nodes, np.int64)
    for node in range(n_nodes):
        bounds[node + 1] += bounds[node]
        ends[node], parents[node], ring[node], sizes[node] = bounds[node], node, node, 1
    targets = np.empty(bounds[-1], np.int32)
    weights = np.empty(bounds[-1], np.float32)
    for node in range(n_nodes):
        for rank in range(nearest.shape[1]):
            other = np.int64(nearest[node, rank])
            if other >= 0:
                for source, target in ((node, other), (other, node)):
                    targets[ends[source]] = target
                    weights[ends[source]] = similarities[node, rank]
                    ends[source] += 1

    # Where each neighbouring group's summed edge is, if `visits` says that it is of this scan.
    slots = np.empty(n_nodes, np.int64)
    visits = np.zeros(n_nodes, np.int64)
    chain = np.empty(n_nodes + 1, np.int64)
    links = np.empty(n_nodes + 1, np.float64)
    scan = 0
    for start in range(n_nodes):
        chain[0], links[0], depth = start, 0.0, 0
        while parents[start] == start or depth > 0:
            group = chain[depth]
            scan += 1
            best, best_link = -1, 0.0
            member = group
            while True:
                kept = bounds[member]
                for edge in range(bounds[member], ends[member]):
                    other = _root(parents, targets[edge])
                    if other == group:
                        continue
                    if visits[other] == scan:
                        weights[slots[other]] += weights[edge]
                    else:
                        visits[other], slots[other] = scan, kept
                        targets[kept], weights[kept] = other, weights[edge]
                        kept += 1
                    link = weights[slots[other]] / (sizes[group] * sizes[other])
                    if link > best_link:
                        best, best_link = other, link
                ends[member] = kept
                member = ring[member]
                if member == group:
                    break
            # Rounding must not lead back to a group that is already on the chain.
            if best_link >= threshold and best_link > links[depth] * (1 + 1e-4):
                depth += 1
                chain[depth], links[depth] = best, best_link
            elif depth == 0:
                break
            else:
                depth -= 1
                other = chain[depth]
                parents[group] = other
                sizes[other] += sizes[group]
                ring[group], ring[other] = ring[other], ring[group]
                if depth > 0:
                    depth -= 1
    for node in range(n_nodes):
        parents[node] = _root(parents, node)
    return parents
