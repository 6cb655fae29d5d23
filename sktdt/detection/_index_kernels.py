"""The single pass: look a row up in the inverted index, choose its story, and add it.

A *posting* is an owner and its weight for one column. The owner is a story under average and
centroid linkage, whose postings hold the sum of its rows, and an article under single and complete
linkage. `heads[column]` is the start and length of a column's postings in `pool`, least recently
used first. A list's room is its length rounded up to a power of two.
"""

import numpy as np

from sktdt._jit import kernel

AVERAGE, CENTROID, SINGLE, COMPLETE = range(4)
POSTING = np.dtype([("owner", np.int32), ("weight", np.float32)])

# Columns of `stories`.
SIZE, SQUARES, FIRST, LAST = range(4)
# Columns of `facts`, which has one line for each incoming row. A row that is the mean of
# MASS articles lasts from TIME to END.
TIME, END, MASS, WORDS, SCALE = range(5)
# Entries of `clock`.
RESOLUTION, LOG_GAP, EVIDENCE = range(3)
# Entries of `counts`.
ARTICLES, STORIES, POOL = range(3)
# Values of `labels` on the way in; any other is the story that the row must join.
DECIDE = -1

# Weights are single precision, and a duplicate must still reach a threshold of 1.
TOLERANCE = 1e-6
DUPLICATE = 0.9999
RATE_WINDOW = 256
CLEAR_MATCH = 0.3
MOST_EVIDENCE = 1000.0
MOST_DISCOUNT = 0.55
# With more articles than this within the time scale, being recent no longer singles a story out.
CROWD = 50.0
DISCOUNT_PER_LOG_CROWD = 0.04
MOST_CROWD_DISCOUNT = 0.12
# Before any evidence, a story's articles are taken to be about 20 articles apart.
INITIAL_CLOCK = (0.0, float(np.log(20.0)), 10.0)


@kernel(inline="always")
def _room(length: int) -> int:
    room = 1
    while room < length:
        room *= 2
    return room


@kernel
def repack(heads: np.ndarray, pool: np.ndarray, target: np.ndarray) -> int:
    """Move every list into `target`, without the gaps left by growth. Returns the space used."""
    used = 0
    for column in range(len(heads)):
        start, length = heads[column, 0], heads[column, 1]
        if length:
            for offset in range(length):
                target[used + offset] = pool[start + offset]
            heads[column, 0] = used
            used += _room(length)
    return used


@kernel
def _look_up(
    columns: np.ndarray,
    weights: np.ndarray,
    heads: np.ndarray,
    pool: np.ndarray,
    dots: np.ndarray,
    touched: np.ndarray,
) -> int:
    """Add the row's dot product with each owner to `dots`, and list those owners in `touched`."""
    n_touched = 0
    for entry in range(len(columns)):
        start, length = heads[columns[entry], 0], heads[columns[entry], 1]
        weight = np.float64(weights[entry])
        for position in range(np.uint64(start), np.uint64(start + length)):
            owner = np.uint64(pool[position].owner)
            dot = dots[owner]
            touched[np.uint64(n_touched)] = owner
            n_touched += dot == 0
            dot += weight * pool[position].weight
            # Zero means "not listed", even where signed weights cancel.
            dots[owner] = dot if dot != 0 else 1e-300
    return n_touched


@kernel(fastmath={"reassoc", "contract"})
def _rescore(
    vector: np.ndarray,
    owner_vectors: np.ndarray,
    recent: np.ndarray,
    dots: np.ndarray,
    touched: np.ndarray,
    n_touched: int,
) -> int:
    """For a dense row, add the `recent` owners to those found, and take exact dot products."""
    for owner in recent:
        if dots[owner] == 0:
            dots[owner] = 1.0
            touched[n_touched] = owner
            n_touched += 1
    for owner in touched[:n_touched]:
        dot = np.float32(0)
        for axis in range(len(vector)):
            dot += vector[axis] * owner_vectors[owner, axis]
        dots[owner] = dot
    return n_touched


@kernel
def _pool_by_story(
    linkage: int,
    article_stories: np.ndarray,
    stories: np.ndarray,
    enough: int,
    dots: np.ndarray,
    touched: np.ndarray,
    n_touched: int,
    pooled: np.ndarray,
) -> int:
    """Replace articles in `dots` and `touched` by stories, with their best or worst article."""
    n_stories = 0
    for number in range(n_touched):
        article = touched[number]
        story, dot = article_stories[article], dots[article]
        dots[article] = 0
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
        whole = linkage == SINGLE or pooled[story, 1] >= min(stories[story, SIZE], enough)
        dots[story] = pooled[story, 0] if whole else 0.0
        pooled[story, 1] = 0
    return n_stories


@kernel
def _pace(time: float, times: np.ndarray, resolution: float) -> tuple[float, float]:
    """The mean time between recent articles, and the least step of the clock so far."""
    if not len(times):
        return 0.0, resolution
    total = abs(time - times[-1])
    if total > 0 and (resolution == 0 or total < resolution):
        resolution = total
    first = max(len(times) - RATE_WINDOW, 0)
    for article in range(first + 1, len(times)):
        total += abs(times[article] - times[article - 1])
    return max(total, resolution) / (len(times) - first), resolution


@kernel
def _rank(
    linkage: int,
    stories: np.ndarray,
    dots: np.ndarray,
    touched: np.ndarray,
    time: float,
    scale: float,
    discount: float,
    least_discount: float,
    nearest: np.ndarray,
    similarities: np.ndarray,
) -> float:
    """List the most similar stories after decay, best first and then oldest first.

    Returns the time to the clearest match before decay, or -1 if none is clear.
    """
    last = len(nearest) - 1
    clearest, clearest_gap = CLEAR_MATCH, -1.0
    for story in touched:
        similarity = dots[story]
        # Neither averaging nor decay can raise a similarity.
        if linkage != CENTROID and similarity < min(similarities[last] - TOLERANCE, clearest):
            continue
        if linkage == AVERAGE:
            similarity /= stories[story, SIZE]
        elif linkage == CENTROID:
            similarity /= np.sqrt(max(stories[story, SQUARES], TOLERANCE))
        similarity = min(similarity, 1.0)
        gap = min(abs(time - stories[story, FIRST]), abs(time - stories[story, LAST]))
        if similarity > clearest or (similarity == clearest and gap < clearest_gap):
            clearest, clearest_gap = similarity, gap
        chance = max(discount * gap / (gap + scale), least_discount) if gap else least_discount
        similarity = (similarity - chance) / (1 - chance)
        if similarity <= TOLERANCE:
            continue
        rounded = np.float32(similarity)
        place = last
        while place >= 0 and (
            rounded > similarities[place]
            or (rounded == similarities[place] and story < nearest[place])
        ):
            if place < last:
                nearest[place + 1], similarities[place + 1] = nearest[place], similarities[place]
            nearest[place], similarities[place] = story, rounded
            place -= 1
    return clearest_gap


@kernel
def _post(
    owner: int,
    is_new: bool,
    columns: np.ndarray,
    weights: np.ndarray,
    mass: float,
    heads: np.ndarray,
    pool: np.ndarray,
    used: int,
    most_postings: int,
) -> int:
    """Add the row to the owner's postings, which become the newest. Returns the space used."""
    for entry in range(len(columns)):
        column = columns[entry]
        start, length = int(heads[column, 0]), int(heads[column, 1])
        weight = mass * weights[entry]
        leaving = start - 1 if is_new else start + length - 1
        while leaving >= start and pool[leaving].owner != owner:
            leaving -= 1
        if leaving >= start:
            weight += pool[leaving].weight
        elif length >= most_postings:
            leaving = start
        else:
            if length & (length - 1) == 0:
                for offset in range(length):
                    pool[used + offset] = pool[start + offset]
                heads[column, 0] = start = used
                used += max(2 * length, 1)
            leaving = start + length
            heads[column, 1] = length = length + 1
        last = start + length - 1
        for position in range(np.uint64(leaving), np.uint64(last)):
            pool[position] = pool[position + np.uint64(1)]
        pool[last].owner, pool[last].weight = owner, weight
    return used


@kernel
def assign(
    first_row: int,
    indptr: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    vectors: np.ndarray,
    facts: np.ndarray,
    labels: np.ndarray,
    nearest: np.ndarray,
    similarities: np.ndarray,
    heads: np.ndarray,
    pool: np.ndarray,
    owner_vectors: np.ndarray,
    stories: np.ndarray,
    article_stories: np.ndarray,
    times: np.ndarray,
    clock: np.ndarray,
    counts: np.ndarray,
    dots: np.ndarray,
    touched: np.ndarray,
    pooled: np.ndarray,
    linkage: int,
    threshold: float,
    decay: float,
    patience: float,
    most_postings: int,
    n_recent: int,
    learn: bool,
) -> tuple[int, int]:
    """Fill `labels`, `nearest`, `similarities` and the scale in `facts`, from `first_row` on.

    Dense rows come in `vectors`, and their CSR arrays hold hash keys. Without `learn` no state is
    written. Returns the first row not done, and the room in `pool` that it lacks.
    """
    by_article = linkage >= SINGLE
    dense = vectors.shape[1] > 0
    for row in range(first_row, len(labels)):
        row_columns = columns[indptr[row] : indptr[row + 1]]
        row_weights = weights[indptr[row] : indptr[row + 1]]
        n_articles, time = counts[ARTICLES], facts[row, TIME]
        if learn:
            needed = 0
            for column in row_columns:
                needed += 2 * int(heads[column, 1]) + 1
            if counts[POOL] + needed > len(pool):
                return row, needed

        n_touched = _look_up(row_columns, row_weights, heads, pool, dots, touched)
        if dense:
            n_owners = n_articles if by_article else counts[STORIES]
            recent = article_stories[max(n_articles - n_recent, 0) : n_articles]
            if by_article or n_owners <= n_recent:
                recent = np.empty(min(n_owners, n_recent), np.int32)
                for back in range(len(recent)):
                    recent[back] = n_owners - 1 - back
            n_touched = _rescore(vectors[row], owner_vectors, recent, dots, touched, n_touched)
        if by_article:
            enough = 0 if dense else most_postings
            n_touched = _pool_by_story(
                linkage, article_stories, stories, enough, dots, touched, n_touched, pooled
            )

        step, resolution = _pace(time, times[:n_articles], clock[RESOLUTION])
        if np.isnan(facts[row, SCALE]):
            facts[row, SCALE] = max(patience * step * np.exp(clock[LOG_GAP]), resolution)
        discount = min(decay / np.sqrt(max(facts[row, WORDS], 1.0)), MOST_DISCOUNT)
        crowd = min(facts[row, SCALE] / step, n_articles) if step else n_articles
        crowding = DISCOUNT_PER_LOG_CROWD * np.log(max(crowd / CROWD, 1.0))
        crowding = min(crowding, MOST_CROWD_DISCOUNT)
        clearest_gap = _rank(
            linkage,
            stories,
            dots,
            touched[:n_touched],
            time,
            facts[row, SCALE],
            discount,
            min(discount, crowding),
            nearest[row],
            similarities[row],
        )
        story = labels[row]
        if story == DECIDE and similarities[row, 0] >= min(threshold - TOLERANCE, DUPLICATE):
            story = nearest[row, 0]
        is_new = story < 0 or story == counts[STORIES]
        dot = 0.0 if is_new else dots[story]
        for owner in touched[:n_touched]:
            dots[owner] = 0
        if not learn:
            labels[row] = story
            continue

        if is_new:
            story = counts[STORIES]
            counts[STORIES] += 1
            stories[story, FIRST] = stories[story, LAST] = time
        stories[story, SIZE] += facts[row, MASS]
        stories[story, SQUARES] += 2 * dot + 1
        stories[story, FIRST] = min(stories[story, FIRST], time)
        stories[story, LAST] = max(stories[story, LAST], facts[row, END])
        labels[row] = article_stories[n_articles] = story
        times[n_articles] = time
        counts[ARTICLES] += 1
        owner = n_articles if by_article else story
        counts[POOL] = _post(
            owner,
            is_new or by_article,
            row_columns,
            row_weights,
            facts[row, MASS],
            heads,
            pool,
            counts[POOL],
            most_postings,
        )
        for axis in range(vectors.shape[1]):
            owner_vectors[owner, axis] += vectors[row, axis]
        clock[RESOLUTION] = resolution
        if clearest_gap >= 0 and step > 0:
            clock[EVIDENCE] = min(clock[EVIDENCE] + 1, MOST_EVIDENCE)
            clock[LOG_GAP] += (np.log1p(clearest_gap / step) - clock[LOG_GAP]) / clock[EVIDENCE]
    return len(labels), 0
