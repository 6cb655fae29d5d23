"""The single pass: look each row up, choose its story, and add it."""

from typing import NamedTuple

import numpy as np

from sktdt._jit import kernel
from sktdt.detection._candidates import (
    TOLERANCE,
    Arrival,
    Shortlist,
    deciding_words,
    find_nearest,
    insert,
    pool_by_story,
    rank,
    weigh,
)
from sktdt.detection._inputs import ADJACENT, N_INPUTS
from sktdt.detection._postings import DOT, SQUARED_TERMS, look_up, post
from sktdt.detection._prefetch import prefetch
from sktdt.detection._records import (
    ARTICLES,
    GROUPING,
    LEARNED,
    N_CANDIDATES,
    N_REMEMBERED,
    POOL,
    SINGLE,
    SKETCH_LENGTH,
    STORIES,
    Past,
    Rule,
)
from sktdt.detection._rows import Rows

# A label on the way in that leaves the choice to the rule.
DECIDE = -1
# With no unit of time, the time scale is this many mean steps between articles.
STEPS_A_TIME_SCALE = 300.0
_GROUPING_MEMORY = 300.0
_DUPLICATE = 0.9999


class Arrivals(NamedTuple):
    """Unit rows in the order of processing. Dense ones have `vectors`, and hashed `keys`."""

    rows: Rows
    keys: Rows
    vectors: np.ndarray
    times: np.ndarray
    positions: np.ndarray


class Workspace(NamedTuple):
    """Scratch arrays, which are all zero between rows, and the bounds on the search."""

    sums: np.ndarray
    touched: np.ndarray
    pooled: np.ndarray
    longest_list: int
    n_recent: int


class Log(NamedTuple):
    """What the pass writes down. An array with no rows is not wanted.

    `stories` and `vectors` are those that each row changed, as they were; without `stories`
    nothing is learnt. `candidates` and their `inputs` are for fitting the weights.
    """

    outcomes: np.ndarray
    stories: np.ndarray
    vectors: np.ndarray
    candidates: np.ndarray
    inputs: np.ndarray


@kernel(fastmath={"reassoc", "contract"})
def _rescore(vector: np.ndarray, by_article: bool, past: Past, work: Workspace, n: int) -> int:
    """For a dense row, add the recent owners to the `n` found, and take exact dot products."""
    sums, touched, n_articles = work.sums, work.touched, int(past.tallies[ARTICLES])
    n_owners = n_articles if by_article else int(past.tallies[STORIES])
    for back in range(1, min(n_owners, work.n_recent) + 1):
        owner = n_owners - back
        if not by_article and n_owners > work.n_recent:
            owner = past.articles[n_articles - back].story
        if sums[owner, SQUARED_TERMS] == 0:
            sums[owner, SQUARED_TERMS] = 1.0
            touched[n] = owner
            n += 1
    for owner in touched[:n]:
        dot = np.float32(0)
        for axis in range(len(vector)):
            dot += vector[axis] * past.vectors[owner, axis]
        sums[owner, DOT] = dot
    return n


@kernel
def _arrival(batch: Arrivals, number: int, past: Past, time_scale: float) -> Arrival:
    start, end = batch.rows.indptr[number], batch.rows.indptr[number + 1]
    columns, mixed = batch.rows.columns[start:end], np.uint64(0)
    for column in columns:
        bits = np.uint64(column + 1) * np.uint64(0x9E3779B97F4A7C15)
        mixed += (bits ^ (bits >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    if np.isnan(time_scale):
        steps = int(past.tallies[ARTICLES]) - 1
        span = abs(past.articles[steps].time - past.articles[0].time) if steps > 0 else 0.0
        time_scale = STEPS_A_TIME_SCALE * span / steps if span else np.inf
    fingerprint = int(np.int64(mixed >> np.uint64(33)))
    return Arrival(
        columns, batch.rows.weights[start:end], fingerprint, batch.times[number], time_scale
    )


@kernel
def _choose(row: Arrival, past: Past, rule: Rule, found: Shortlist, outcome: np.void) -> int:
    """Fill in the outcome, and return the place of the best candidate, or -1."""
    places, scores = np.full(N_REMEMBERED, -1), np.full(N_REMEMBERED, -np.inf)
    for place in range(N_CANDIDATES):
        if found.stories[place] >= 0:
            insert(places, scores, place, found.scores[place])
    if places[0] < 0:
        return -1
    learned, given = rule.linkage == LEARNED, outcome["label"]
    chances = 1 / (1 + np.exp(-found.scores)) if learned else found.scores
    for number in range(N_REMEMBERED):
        if places[number] >= 0:
            outcome["candidates"][number] = found.stories[places[number]]
            outcome["chances"][number] = chances[places[number]]
    best = places[0]
    outcome["novelty"] = 1 - chances[best]
    if learned:
        outcome["novelty"] = 1 / (1 + np.exp(-rule.novelty[0] - rule.novelty[1] * scores[0]))
    outcome["probability"] = outcome["novelty"]
    least = rule.threshold if learned else min(rule.threshold - TOLERANCE, _DUPLICATE)
    for place in range(N_CANDIDATES):
        if given == DECIDE:
            is_chosen = place == places[0] and chances[place] >= least
        else:
            is_chosen = found.stories[place] == given
        if is_chosen:
            best = place
            outcome["label"], outcome["probability"] = found.stories[place], chances[place]
    outcome["nearest"] = past.articles[found.nearest[best]].position
    if rule.linkage < SINGLE and not past.vectors.shape[1]:
        deciding_words(row, past, found.stories[best], outcome["words"])
    return best


@kernel
def _remember(row: Arrival, past: Past, label: int, dot: float, position: int) -> None:
    """Add the row to its story's record, and keep its own."""
    number, story = int(past.tallies[ARTICLES]), past.stories[label]
    if label == past.tallies[STORIES]:
        past.tallies[STORIES] += 1
        story.start = story.end = row.time
        story.first, story.latest = number, -1
    article = past.articles[number]
    article.time, article.fingerprint = row.time, row.fingerprint
    article.story, article.previous, article.position = label, story.latest, position
    story.size += 1
    story.squares += 2 * dot + 1
    story.start, story.end = min(story.start, row.time), max(story.end, row.time)
    story.latest = number
    past.tallies[ARTICLES] += 1
    entries, sizes = np.full(SKETCH_LENGTH, -1), np.zeros(SKETCH_LENGTH)
    for entry in range(len(row.columns)):
        insert(entries, sizes, entry, abs(np.float64(row.weights[entry])))
    for place in range(min(len(row.columns), SKETCH_LENGTH)):
        if entries[place] >= 0:
            part = past.sketches[number, place]
            part.key, part.weight = row.columns[entries[place]], row.weights[entries[place]]


@kernel
def assign(batch: Arrivals, past: Past, rule: Rule, work: Workspace, log: Log) -> None:
    """Fill in each row's outcome. A label that is there already is the story that it must join."""
    by_article, dense, learn = rule.linkage >= SINGLE, past.vectors.shape[1] > 0, len(log.stories)
    sums, touched, tallies = work.sums, work.touched, past.tallies
    found = Shortlist(
        np.empty(N_CANDIDATES, np.int64), np.empty(N_CANDIDATES), np.empty(N_CANDIDATES, np.int64)
    )
    likeness, inputs = np.zeros(N_CANDIDATES), np.zeros((N_CANDIDATES, N_INPUTS))
    for number in range(len(log.outcomes)):
        row, outcome = _arrival(batch, number, past, rule.time_scale), log.outcomes[number]
        start, end = batch.keys.indptr[number], batch.keys.indptr[number + 1]
        keys, weights = batch.keys.columns[start:end], batch.keys.weights[start:end]
        for column in batch.keys.columns[end : end + len(keys)]:
            prefetch(past.heads, 3 * column)
        n_touched = look_up(keys, weights, past.heads, past.pool, sums, touched)
        if dense:
            n_touched = _rescore(batch.vectors[number], by_article, past, work, n_touched)
        if by_article:
            enough = 0 if dense else work.longest_list
            n_touched = pool_by_story(
                rule.linkage, past, enough, sums, touched[:n_touched], work.pooled
            )
        rank(row, past, rule, sums, touched[:n_touched], found)
        if 0 <= outcome["label"] < tallies[STORIES]:
            place = 0
            while place < N_CANDIDATES - 1 and 0 <= found.stories[place] != outcome["label"]:
                place += 1
            if found.stories[place] != outcome["label"]:
                found.stories[place], found.scores[place] = outcome["label"], 0.0
        find_nearest(row, past, found, likeness)
        if rule.linkage == LEARNED:
            weigh(row, past, rule, sums, found, likeness, inputs)
        for place in range(N_CANDIDATES * (len(log.inputs) > 0)):
            log.candidates[number, place] = found.stories[place]
            for term in range(N_INPUTS):
                log.inputs[number, place, term] = inputs[place, term]
        best = _choose(row, past, rule, found, outcome)

        n_articles, label = int(tallies[ARTICLES]), outcome["label"]
        is_new = label < 0 or label == tallies[STORIES]
        dot = 0.0 if is_new else sums[label, DOT]
        for owner in touched[:n_touched]:
            sums[np.uint32(owner), DOT] = sums[np.uint32(owner), SQUARED_TERMS] = 0
        if not learn:
            continue
        if best >= 0 and n_articles > 2 * ADJACENT:
            is_adjacent = n_articles - found.nearest[0] <= ADJACENT
            surprise = is_adjacent - ADJACENT / n_articles - tallies[GROUPING]
            tallies[GROUPING] += surprise / min(n_articles, _GROUPING_MEMORY)
        label = outcome["label"] = int(tallies[STORIES]) if is_new else label
        log.stories[number] = past.stories[label]
        _remember(row, past, label, dot, batch.positions[number])
        owner, used = n_articles if by_article else label, int(tallies[POOL])
        is_new |= by_article
        tallies[POOL] = post(
            owner, is_new, keys, weights, past.heads, past.pool, used, work.longest_list
        )
        for axis in range(past.vectors.shape[1]):
            log.vectors[number, axis] = past.vectors[owner, axis]
            past.vectors[owner, axis] += batch.vectors[number, axis]
