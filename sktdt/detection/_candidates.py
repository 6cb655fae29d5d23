"""From a row's dot products to the few stories that it may join, and the evidence for each."""

from typing import Any, NamedTuple

import numpy as np

from sktdt._jit import kernel
from sktdt.detection._inputs import Pair, describe
from sktdt.detection._postings import DOT, SQUARED_TERMS, find
from sktdt.detection._prefetch import ENTRIES_A_LINE, prefetch
from sktdt.detection._records import (
    ARTICLES,
    AVERAGE,
    CENTROID,
    GROUPING,
    LEARNED,
    N_CANDIDATES,
    SINGLE,
    SKETCH_LENGTH,
    Past,
    Rule,
)

# Weights are single precision, and a duplicate must still reach a threshold of 1.
TOLERANCE = 1e-6
# The nearest article is sought among a story's first and this many of its latest.
_LATEST_COMPARED = 32
_RANKED_AT_ONCE = 128
# A row with an article's columns, and at least this like it, is a copy.
_COPY = 0.8
# The log odds of a copy: far enough out to round to a probability of 1.
CERTAIN = 40.0


class Arrival(NamedTuple):
    """A row, and when it came."""

    columns: np.ndarray
    weights: np.ndarray
    fingerprint: int
    time: float
    time_scale: float


class Shortlist(NamedTuple):
    """Candidate stories, -1 where there are no more, with a score and a nearest article each."""

    stories: np.ndarray
    scores: np.ndarray
    nearest: np.ndarray


def faded(similarity: Any, age: Any, decay: float) -> Any:
    """A named linkage's similarity at this age. The closer the match, the less it fades."""
    return similarity - (1 - similarity) * decay * np.log1p(age) / 10


_faded = kernel(faded)


@kernel(inline="always")
def insert(keys: np.ndarray, values: np.ndarray, key: int, value: float) -> None:
    """Keep the greatest values in order, and of equal ones the lowest keys."""
    place = len(keys) - 1
    while place >= 0 and (value > values[place] or (value == values[place] and key < keys[place])):
        if place < len(keys) - 1:
            keys[place + 1], values[place + 1] = keys[place], values[place]
        keys[place], values[place] = key, value
        place -= 1


@kernel
def pool_by_story(
    linkage: int, past: Past, enough: int, sums: np.ndarray, touched: np.ndarray, pooled: np.ndarray
) -> int:
    """Replace articles in `sums` and `touched` by stories, with their best or worst article."""
    n_stories = 0
    for article in touched:
        story, dot = past.articles[article].story, sums[article, DOT]
        sums[article, DOT] = sums[article, SQUARED_TERMS] = 0
        if pooled[story, 1] == 0:
            touched[n_stories] = story
            n_stories += 1
            pooled[story, 0] = dot
        pooled[story, 0] = (
            max(dot, pooled[story, 0]) if linkage == SINGLE else min(dot, pooled[story, 0])
        )
        pooled[story, 1] += 1
    for story in touched[:n_stories]:
        # An article that was not found shares no word, unless the lists are too short to tell.
        whole = linkage == SINGLE or pooled[story, 1] >= min(past.stories[story].size, enough)
        sums[story, DOT] = pooled[story, 0] if whole else 0.0
        pooled[story, 1] = 0
    return n_stories


@kernel
def rank(
    row: Arrival, past: Past, rule: Rule, sums: np.ndarray, touched: np.ndarray, found: Shortlist
) -> None:
    """List the most similar stories after decay: by the linkage, or for LEARNED by centroid."""
    stories, keys, scores = past.stories, found.stories, found.scores
    linkage, articles, n_articles = rule.linkage, past.articles, past.tallies[ARTICLES]
    for place in range(N_CANDIDATES):
        keys[place], scores[place] = -1, 0.0
    # Unsigned positions spare numba's check for negative ones.
    n_touched, n_hopeful, n_fetched = len(touched), 0, 0
    hopeful = np.empty(n_touched + 1, np.uint32)
    # Each turn sifts a block of stories, and scores those that the turn before began to fetch.
    for start in range(0, n_touched + _RANKED_AT_ONCE, _RANKED_AT_ONCE):
        # Averaging and decay cannot raise a similarity, nor can a centroid of words.
        least = -np.inf if linkage == CENTROID else scores[-1] - TOLERANCE
        n_scored, n_fetched = n_fetched, n_hopeful
        for position in range(np.uint64(start), np.uint64(min(start + _RANKED_AT_ONCE, n_touched))):
            hopeful[np.uint64(n_hopeful)] = number = np.uint32(touched[position])
            n_hopeful += sums[number, DOT] >= least
        for position in range(np.uint64(n_fetched), np.uint64(n_hopeful)):
            prefetch(stories, hopeful[position])
        for position in range(np.uint64(n_scored), np.uint64(n_fetched)):
            number = hopeful[position]
            similarity = sums[number, DOT]
            story = stories[number]
            if linkage == LEARNED and least > 0 and similarity**2 < least**2 * story.squares:
                continue
            if linkage == AVERAGE:
                similarity /= story.size
            elif linkage in (CENTROID, LEARNED):
                similarity /= np.sqrt(max(story.squares, TOLERANCE))
            age = min(abs(row.time - story.start), abs(row.time - story.end)) / row.time_scale
            if linkage == LEARNED:
                gap = (n_articles - story.latest) / 20
                similarity *= (1 + 1 / (1 + rule.decay * gap) + 1 / (1 + rule.decay * age)) / 3
            else:
                similarity = _faded(min(similarity, 1.0), age, rule.decay)
            if similarity > TOLERANCE and similarity >= least:
                prefetch(articles, story.latest)
                insert(keys, scores, int(number), np.float64(np.float32(similarity)))


@kernel(inline="always")
def _slot(column: int, row: Arrival, table: np.ndarray) -> int:
    """Where `table` has the row's entry for this column, or else a free slot."""
    mask = len(table) - 1
    slot = (column * 2654435761 >> 12) & mask
    while table[slot] >= 0 and row.columns[table[slot]] != column:
        slot = (slot + 1) & mask
    return slot


@kernel
def _fetch_sketches(past: Past, found: Shortlist) -> None:
    """Walk back through all the candidates' articles in step, so that their waits overlap."""
    articles, sketches, reached = past.articles, past.sketches, found.nearest
    for place in range(N_CANDIDATES):
        story = found.stories[place]
        reached[place] = past.stories[story].latest if story >= 0 else -1
    for _ in range(_LATEST_COMPARED):
        for place in range(N_CANDIDATES):
            if reached[place] >= 0:
                for offset in (0, ENTRIES_A_LINE, SKETCH_LENGTH - 1):
                    prefetch(sketches, reached[place] * SKETCH_LENGTH + offset)
                reached[place] = articles[reached[place]].previous
                prefetch(articles, reached[place])


@kernel
def find_nearest(row: Arrival, past: Past, found: Shortlist, likeness: np.ndarray) -> None:
    """Find each candidate's nearest article: the one whose sketch the row matches best."""
    _fetch_sketches(past, found)
    size = 16
    while size < 4 * len(row.columns):
        size *= 2
    table = np.empty(size, np.int32)
    for slot in range(size):
        table[slot] = -1
    for entry in range(len(row.columns)):
        table[_slot(row.columns[entry], row, table)] = entry
    sketches, articles = past.sketches, past.articles
    for place in range(N_CANDIDATES):
        if found.stories[place] < 0:
            break
        story = past.stories[found.stories[place]]
        article = found.nearest[place] = story.latest
        likeness[place], n_compared = 0.0, 0
        while article >= 0:
            dot, squares = 0.0, TOLERANCE
            for part in sketches[article]:
                if part.weight == 0:
                    break
                entry = table[_slot(part.key, row, table)]
                dot += part.weight * row.weights[entry] if entry >= 0 else 0.0
                squares += part.weight * part.weight
            similarity = min(dot / squares, 1.0)
            if similarity >= _COPY and articles[article].fingerprint == row.fingerprint:
                similarity = np.inf
            if similarity > likeness[place]:
                found.nearest[place], likeness[place] = article, similarity
            n_compared += 1
            article = articles[article].previous
            if n_compared == _LATEST_COMPARED and article >= 0:
                article = story.first


@kernel
def weigh(
    row: Arrival,
    past: Past,
    rule: Rule,
    sums: np.ndarray,
    found: Shortlist,
    likeness: np.ndarray,
    inputs: np.ndarray,
) -> None:
    """Replace each candidate's score by the log odds that the row belongs to it."""
    n_articles, centroids = past.tallies[ARTICLES], 0.0
    for place in range(N_CANDIDATES):
        number = found.stories[place]
        if number >= 0:
            squares = max(past.stories[number].squares, TOLERANCE)
            found.scores[place] = max(sums[number, DOT], 0.0) / np.sqrt(squares)
            centroids += found.scores[place]
    for place in range(N_CANDIDATES):
        number = found.stories[place]
        if number < 0:
            break
        story, dot = past.stories[number], max(sums[number, DOT], 0.0)
        mean = min(dot / story.size, 1.0)
        pair = Pair(
            mean,
            min(max(likeness[place], mean), 1.0),
            max(dot * dot / (sums[number, SQUARED_TERMS] + 1e-300), 1.0),
            max(centroids - found.scores[place], 0.0) / (N_CANDIDATES - 1),
            float(len(row.columns)),
            story.size,
            abs(row.time - past.articles[found.nearest[place]].time) / row.time_scale,
            n_articles - story.latest,
            n_articles - story.first,
            past.tallies[GROUPING],
        )
        describe(pair, rule.decay, inputs[place])
        log_odds = 0.0
        for term in range(len(rule.weights)):
            log_odds += rule.weights[term] * inputs[place, term]
        found.scores[place] = CERTAIN if likeness[place] > 1 else log_odds


@kernel
def deciding_words(row: Arrival, past: Past, story: int, words: np.ndarray) -> None:
    """List the columns that add most to the row's dot product with the story."""
    heads, pool, terms = past.heads, past.pool, np.zeros(len(words))
    for entry in range(len(row.columns)):
        column = row.columns[entry]
        start = int(heads[column, 0])
        place = find(story, start, int(heads[column, 1]), pool)
        if place >= start:
            insert(words, terms, column, row.weights[entry] * pool[place].weight)
