"""Plain, slow twins of the detection kernels."""

import itertools
import math

import numpy as np


def unit(row):
    length = np.linalg.norm(row)
    return row / length if length else row


def single_pass(X, times, threshold, linkage, decay=0.0, time_scale="auto"):
    """Labels and novelty, from every cosine and the whole history."""
    X = np.array([unit(row) for row in X])
    stories, labels, novelty = [], [], []
    log_gap, evidence = math.log(20), 10
    for number, (row, time) in enumerate(zip(X, times, strict=True)):
        steps = np.abs(np.diff(times[: number + 1]))
        resolution = steps[steps > 0].min() if steps.any() else 0
        step = max(steps[-256:].sum(), resolution) / len(steps[-256:]) if number else 0
        scale = time_scale
        if time_scale == "auto":
            scale = max(1.5 * step * math.exp(log_gap), resolution)
        discount = min(decay / math.sqrt(max(np.count_nonzero(row), 1)), 0.55)
        crowd = min(scale / step, number) if step else number
        least = min(0.04 * math.log(max(crowd / 50, 1)), 0.12, discount)
        raw, gaps, adjusted = [], [], []
        for members in stories:
            cosines = X[members] @ row
            raw.append(
                {
                    "average": cosines.mean(),
                    "centroid": unit(X[members].sum(axis=0)) @ row,
                    "single": cosines.max(),
                    "complete": cosines.min(),
                }[linkage]
            )
            gaps.append(min(abs(time - times[members].min()), abs(time - times[members].max())))
            chance = max(discount * gaps[-1] / (gaps[-1] + scale) if gaps[-1] else 0, least)
            adjusted.append((raw[-1] - chance) / (1 - chance))
        if max(raw, default=0) > 0.3 and step:
            evidence = min(evidence + 1, 1000)
            log_gap += (math.log1p(gaps[np.argmax(raw)] / step) - log_gap) / evidence
        best = max([0, *adjusted])
        novelty.append(1 - best)
        if best > 0 and best >= threshold:
            labels.append(int(np.argmax(adjusted)))
            stories[labels[-1]].append(number)
        else:
            labels.append(len(stories))
            stories.append([number])
    return labels, novelty


def paper_similarity(members, newcomer):
    """Section 4.1 as printed, with dense vectors."""
    vocabulary = (members.sum(axis=0) + newcomer) > 0
    in_cluster = members.sum(axis=0)[vocabulary]
    idf = np.log(1 / ((in_cluster + 1) / (in_cluster.sum() + 1)))
    vectors = [
        (row[vocabulary] + 1) / (row.sum() + np.count_nonzero(row)) * idf
        for row in [*members, newcomer]
    ]
    return min(unit(a) @ unit(b) for a, b in itertools.combinations(vectors, 2))


def paper_pass(X, threshold):
    stories, labels, novelty = [], [], []
    for number, row in enumerate(X):
        similarities = [paper_similarity(X[members], row) for members in stories]
        best = max(similarities, default=0)
        novelty.append(1 - best)
        if best >= threshold:
            labels.append(int(np.argmax(np.round(similarities, 11))))
            stories[labels[-1]].append(number)
        else:
            labels.append(len(stories))
            stories.append([number])
    return labels, novelty
