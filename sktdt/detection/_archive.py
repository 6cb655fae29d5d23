"""Retrospective mode: a strict trial pass, merges, and a last pass that keeps the result."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit, logit

from sktdt._undo import trial
from sktdt.detection._candidates import faded
from sktdt.detection._index import StoryIndex
from sktdt.detection._records import LEARNED, Rule
from sktdt.detection._retrospective import MERGE_INPUTS, FirstPass, Neighbours, merge_stories
from sktdt.detection._rows import Rows
from sktdt.detection._single_pass import STEPS_A_TIME_SCALE
from sktdt.detection._weights import Decision

# The trial pass asks for this much more in log odds, and leaves doubtful links to the merges.
STRICTER = 0.5


def strict_pass(index: StoryIndex, rows: Rows, times: np.ndarray, rule: Rule) -> FirstPass:
    """The rows with the stories that a stricter rule gives them. The index is left as it was."""
    n_earlier, scale = index.n_stories, rule.time_scale
    strict = rule._replace(threshold=float(expit(logit(rule.threshold) + STRICTER)))
    with trial():
        outcomes = index.add(rows, times, np.arange(len(times)), strict).outcomes
        grouping = index.grouping
        if np.isnan(scale):
            scale = STEPS_A_TIME_SCALE * np.ptp(index.times) / len(index.times) or np.inf
    return FirstPass(rows.to_matrix(index.n_features), times / scale, outcomes, n_earlier, grouping)


def merge_chance(rule: Rule, weights: np.ndarray) -> Callable[[Neighbours], np.ndarray]:
    """What the threshold is compared with: a probability, or the average linkage after decay."""
    if rule.linkage == LEARNED:
        return lambda pairs: expit(pairs.inputs @ weights)
    mean = MERGE_INPUTS.index("mean")
    return lambda pairs: faded(pairs.inputs[:, mean] ** 2, pairs.age, rule.decay)


def add_archive(
    index: StoryIndex,
    rows: Rows,
    times: np.ndarray,
    positions: np.ndarray,
    rule: Rule,
    decision: Decision,
) -> np.ndarray:
    """Add unit rows to the index with all of them in view, and return their outcomes."""
    n_earlier, chance = index.n_stories, merge_chance(rule, decision.merge)
    labels = merge_stories(
        strict_pass(index, rows, times, rule), chance, rule.threshold, rule.decay
    )
    outcomes = index.add(rows, times, positions, rule, labels).outcomes
    if rule.linkage == LEARNED:
        # A link that later articles bore out is surer than it looked on arrival.
        joined, (bias, slope) = has_joined(labels, n_earlier), decision.hindsight
        log_odds = logit(outcomes["probability"][joined].clip(1e-9))
        outcomes["probability"][joined] = expit(bias + slope * log_odds)
    return outcomes


def has_joined(labels: np.ndarray, n_earlier: int = 0) -> np.ndarray:
    """Which rows, in the order of processing, did not open their story."""
    return labels <= np.maximum.accumulate(np.append(n_earlier - 1, labels))[:-1]
