"""Retrospective mode: a strict trial pass, merges, and a last pass that keeps the result."""

from collections.abc import Callable, Iterable
from copy import deepcopy
from typing import TypeAlias

import numpy as np
from scipy.special import expit, logit

from sktdt._undo import trial, unjournaled
from sktdt.detection._candidates import faded
from sktdt.detection._index import StoryIndex
from sktdt.detection._records import LEARNED, OUTCOME, Rule
from sktdt.detection._retrospective import MERGE_INPUTS, FirstPass, Neighbours, merge_stories
from sktdt.detection._rows import Rows
from sktdt.detection._single_pass import STEPS_A_TIME_SCALE
from sktdt.detection._spool import DiskList, column_shards
from sktdt.detection._weights import Decision

# The trial pass asks for this much more in log odds, and leaves doubtful links to the merges.
STRICTER = 0.5

# Consecutive unit rows: one block in memory, or many on disk.
Blocks: TypeAlias = list[Rows] | DiskList


def _add_blocks(
    index: StoryIndex,
    blocks: Iterable[Rows],
    times: np.ndarray,
    positions: np.ndarray,
    rule: Rule,
    labels: np.ndarray | None = None,
) -> np.ndarray:
    outcomes, start = np.empty(len(times), OUTCOME), 0
    for rows in blocks:
        part = slice(start, start := start + len(rows.indptr) - 1)
        given = None if labels is None else labels[part]
        outcomes[part] = index.add(rows, times[part], positions[part], rule, given).outcomes
    return outcomes


def strict_pass(index: StoryIndex, blocks: Blocks, times: np.ndarray, rule: Rule) -> FirstPass:
    """The stories that a stricter rule gives the rows. The index is left as it was."""
    n_earlier, scale = index.n_stories, rule.time_scale
    strict = rule._replace(threshold=float(expit(logit(rule.threshold) + STRICTER)))
    # A record of how to undo many blocks would outweigh a copy of the index.
    with trial() if len(blocks) == 1 else unjournaled():
        index = index if len(blocks) == 1 else deepcopy(index)
        outcomes = _add_blocks(index, blocks, times, np.arange(len(times)), strict)
        grouping = index.grouping
        if np.isnan(scale):
            scale = STEPS_A_TIME_SCALE * np.ptp(index.times) / len(index.times) or np.inf
    shards = [rows.to_matrix(index.n_features) for rows in blocks] if len(blocks) == 1 else []
    n_words = np.concatenate([np.diff(rows.indptr) for rows in blocks])
    found = outcomes["label"].copy(), outcomes["candidates"].copy()
    return FirstPass(shards, n_words, times / scale, *found, n_earlier, grouping)


def merge_chance(rule: Rule, weights: np.ndarray) -> Callable[[Neighbours], np.ndarray]:
    """What the threshold is compared with: a probability, or the average linkage after decay."""
    if rule.linkage == LEARNED:
        # A matrix product would first copy the inputs in double precision.
        return lambda pairs: expit(np.einsum("ij,j", pairs.inputs, weights))
    mean = MERGE_INPUTS.index("mean")
    return lambda pairs: faded(pairs.inputs[:, mean] ** 2, pairs.age, rule.decay)


def add_archive(
    index: StoryIndex,
    blocks: Blocks,
    times: np.ndarray,
    positions: np.ndarray,
    rule: Rule,
    decision: Decision,
) -> tuple[StoryIndex, np.ndarray]:
    """Add unit rows with all of them in view. Returns the index that has them, and outcomes."""
    n_earlier, chance = index.n_stories, merge_chance(rule, decision.merge)
    first = strict_pass(index, blocks, times, rule)
    if len(blocks) == 1:
        labels = merge_stories(first, chance, rule.threshold, rule.decay)
        outcomes = _add_blocks(index, blocks, times, positions, rule, labels)
    else:
        with DiskList() as shards:
            shards.extend(column_shards(blocks, index.n_features))
            first = first._replace(shards=shards)
            labels = merge_stories(first, chance, rule.threshold, rule.decay)
        with unjournaled():
            index = deepcopy(index)
            outcomes = _add_blocks(index, blocks, times, positions, rule, labels)
    if rule.linkage == LEARNED:
        # A link that later articles bore out is surer than it looked on arrival.
        joined, (bias, slope) = has_joined(labels, n_earlier), decision.hindsight
        log_odds = logit(outcomes["probability"][joined].clip(1e-9))
        outcomes["probability"][joined] = expit(bias + slope * log_odds)
    return index, outcomes


def has_joined(labels: np.ndarray, n_earlier: int = 0) -> np.ndarray:
    """Which rows, in the order of processing, did not open their story."""
    return labels <= np.maximum.accumulate(np.append(n_earlier - 1, labels))[:-1]
