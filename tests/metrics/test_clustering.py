from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sktdt.metrics import (
    ScoringError,
    bcubed,
    bcubed_f1,
    detection_cost,
    detection_scores,
    first_stories,
    first_story_cost,
    pairwise_f1,
)

seeded = settings(derandomize=True, deadline=None, max_examples=60)
clusterings = st.lists(
    st.tuples(st.sampled_from(["a", "b", "c", "d", None]), st.integers(0, 5)), max_size=25
).map(lambda rows: [("a", 0), ("b", 1), *rows, ("a", len(rows) % 3)])
METRICS = [bcubed_f1, pairwise_f1, detection_cost, first_story_cost]


def labelled(rows):
    return [row for row in rows if row[0] is not None]


@seeded
@given(clusterings, st.sampled_from(["article", "story"]))
def test_bcubed_equals_its_definition(rows, average):
    known = labelled(rows)
    precision = [np.mean([s == story for s, c in known if c == mine]) for story, mine in known]
    recall = [np.mean([c == mine for s, c in known if s == story]) for story, mine in known]
    sizes = np.array([sum(s == story for s, _ in known) for story, _ in known])
    weights = 1 / sizes if average == "story" else None
    p, r = np.average(precision, weights=weights), np.average(recall, weights=weights)
    result = bcubed(*zip(*rows, strict=True), average=average)
    assert result == pytest.approx((p, r, 2 * p * r / (p + r)))


@seeded
@given(clusterings)
def test_pairwise_f1_equals_a_count_of_pairs(rows):
    pairs = [(a[0] == b[0], a[1] == b[1]) for a, b in combinations(labelled(rows), 2)]
    expected = 2 * pairs.count((True, True)) / np.sum(pairs)
    assert pairwise_f1(*zip(*rows, strict=True)) == pytest.approx(expected)


@seeded
@given(clusterings, st.sampled_from(["nist", "paper"]))
def test_detection_cost_tries_every_cluster(rows, costs):
    known = labelled(rows)
    expected = {}
    for story in {s for s, _ in known}:
        inside = np.array([c for s, c in known if s == story])
        outside = np.array([c for s, c in known if s != story])
        share = len(inside) / len(known)
        miss, alarm = (0.02, 0.098) if costs == "nist" else (share, 1 - share)
        expected[story] = min(
            miss * np.mean(inside != c) + alarm * np.mean(outside == c) for _, c in known
        ) / min(miss, alarm)
    y_true, y_pred = zip(*rows, strict=True)
    assert detection_scores(y_true, y_pred, costs=costs).cost.to_dict() == pytest.approx(expected)
    assert detection_cost(y_true, y_pred, costs=costs) == pytest.approx(
        np.mean(list(expected.values()))
    )
    assert detection_cost(y_true, y_pred, costs=costs, average="article") == pytest.approx(
        np.mean([expected[s] for s, _ in known])
    )


@seeded
@given(clusterings)
def test_first_story_cost_equals_a_walk_through_the_stream(rows):
    misses, alarms, clusters = [], {}, set()
    for story, cluster in labelled(rows):
        if story in alarms:
            alarms[story].append(cluster not in clusters)
        else:
            alarms[story] = []
            misses.append(cluster in clusters)
        clusters.add(cluster)
    by_story = np.mean([np.mean(flags) for flags in alarms.values() if flags])
    pooled = np.mean([flag for flags in alarms.values() for flag in flags])
    y_true, y_pred = zip(*rows, strict=True)
    assert first_story_cost(y_true, y_pred) == pytest.approx(np.mean(misses) + 4.9 * by_story)
    dates = pd.date_range("2020-01-01", periods=len(rows)).astype(str)[::-1]
    assert first_story_cost(
        y_true[::-1], y_pred[::-1], dates=dates, average="article"
    ) == pytest.approx(np.mean(misses) + 4.9 * pooled)


def test_first_stories_follow_dates_and_break_ties_by_row():
    first = first_stories(["a", "a", None, "b", "b"], dates=[2.5, 1, 0, 3, 3])
    np.testing.assert_array_equal(first, [0, 1, np.nan, 1, 0])


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(
    "y_true",
    [
        ["a", None, "a", "b", None, "b"],
        ["a", np.nan, "a", "b", np.nan, "b"],
        ["a", "", "a", "b", " ", "b"],
        np.array(["a", "", "a", "b", "", "b"]),
        np.array([0, -1, 0, 1, -1, 1]),
        np.array([[0], [np.nan], [0], [1], [np.nan], [1]]),
        pd.Series([0, None, 0, 1, None, 1], dtype="Int64", index=[5, 4, 3, 2, 1, 0]),
        pd.Series(["a", None, "a", "b", None, "b"], dtype="category"),
        pl.Series(["a", None, "a", "b", None, "b"]),
    ],
)
def test_unlabelled_articles_are_left_out(metric, y_true):
    assert metric(y_true, [0, 0, 0, 0, 1, 1]) == metric(list("aabb"), [0, 0, 0, 1])


@pytest.mark.parametrize("metric", METRICS)
def test_articles_in_no_cluster_are_not_one_cluster(metric):
    assert metric(list("aabb"), [0, 0, -1, -1]) == metric(list("aabb"), [0, 0, 1, 2])


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(
    ("y_true", "y_pred", "message"),
    [
        (["a", "b", "a"], [0, 1], "y_true has 3, y_pred has 2"),
        ([None, np.nan], [0, 1], "no labelled article"),
        ([], [], "no labelled article"),
        (None, [0], "y_true is None"),
        (np.eye(2), [0, 1], "one value per article"),
    ],
)
def test_bad_labels_are_refused(metric, y_true, y_pred, message):
    with pytest.raises(ScoringError, match=message):
        metric(y_true, y_pred)


def test_undefined_costs_are_refused():
    with pytest.raises(ScoringError, match="two stories"):
        detection_cost(["a", "a"], [0, 0])
    with pytest.raises(ScoringError, match="two articles"):
        first_story_cost(["a", "b"], [0, 0])


def test_many_small_stories_need_no_square_table():
    stories = np.arange(200_000) // 2
    assert bcubed_f1(stories, np.arange(200_000)) == pytest.approx(2 / 3)
    assert detection_cost(stories, np.arange(200_000)) == pytest.approx(0.5)
