import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sktdt.metrics import (
    Costs,
    ScoringError,
    detection_scores,
    error_rates,
    min_tracking_cost,
    tracking_cost,
    tracking_curve,
    tracking_scores,
)

# The 2019 paper's tables 2 and 3: misses, targets, false alarms, other articles, printed cost.
PRINTED = {
    "detection Toyama CMU incremental": (12, 17, 0, 23, 0.3),
    "detection Toyama CMU": (5, 17, 0, 23, 0.125),
    "detection Toyama proposed": (4, 17, 0, 23, 0.1),
    "detection Yamaguchi CMU incremental": (9, 12, 0, 28, 0.225),
    "detection Yamaguchi CMU": (7, 12, 0, 28, 0.175),
    "detection Yamaguchi proposed": (1, 12, 1, 28, 0.1083),
    "detection Chiba CMU incremental": (5, 11, 0, 29, 0.125),
    "detection Chiba CMU": (5, 11, 0, 29, 0.125),
    "detection Chiba proposed": (7, 11, 0, 29, 0.175),
    "tracking Toyama kNN": (0, 15, 8, 19, 0.5333),
    "tracking Toyama proposed": (3, 4, 0, 23, 0.1111),
    "tracking Yamaguchi kNN": (1, 10, 0, 24, 0.0294),
    "tracking Yamaguchi proposed": (0, 1, 0, 28, 0.0),
    "tracking Chiba kNN": (6, 9, 0, 25, 0.1765),
    "tracking Chiba proposed": (6, 7, 0, 29, 0.1667),
}
SLIPS = {"detection Yamaguchi proposed": 0.05, "tracking Toyama kNN": 0.2353}


def decisions(misses, targets, alarms, others):
    counts = [misses, targets - misses, alarms, others - alarms]
    return np.repeat([1, 1, 0, 0], counts), np.repeat([0, 1, 1, 0], counts)


@pytest.mark.parametrize("cell", PRINTED)
def test_the_papers_costs_follow_from_its_counts(cell):
    *counts, printed = PRINTED[cell]
    y_true, y_pred = decisions(*counts)
    assert error_rates(y_true, y_pred) == (counts[0] / counts[1], counts[2] / counts[3])
    if cell.startswith("tracking"):
        cost = tracking_cost(y_true, y_pred, costs="paper", normalize=False)
    else:
        clusters = np.where(y_pred, 0, -1)
        cost = detection_scores(y_true, clusters, costs="paper", normalize=False).cost[1]
    assert round(cost, 4) == SLIPS.get(cell, printed)
    assert (round(cost, 4) != printed) == (cell in SLIPS)


def test_one_slip_of_the_paper_is_the_normalised_cost():
    *counts, printed = PRINTED["tracking Toyama kNN"]
    assert round(tracking_cost(*decisions(*counts), costs="paper"), 4) == printed


def test_nist_cost():
    y_true, y_pred = decisions(1, 4, 3, 100)
    assert tracking_cost(y_true, y_pred) == pytest.approx(0.25 + 4.9 * 0.03)
    assert tracking_cost(y_true, y_pred, normalize=False) == pytest.approx(0.02 * 0.397)
    assert tracking_cost([*y_true, None, np.nan], [*y_pred, 1, 0]) == pytest.approx(0.397)
    assert tracking_cost(y_true == 1, y_pred == 1) == pytest.approx(0.397)


def test_a_small_story_counts_as_much_as_a_large_one():
    y_true, y_pred = np.hstack([decisions(0, 9, 0, 10), decisions(1, 1, 0, 10)])
    stories = ["large"] * 19 + ["small"] * 11
    assert tracking_cost(y_true, y_pred, stories=stories) == pytest.approx(0.5)
    assert tracking_cost(y_true, y_pred, stories=stories, average="article") == pytest.approx(0.1)


def test_a_column_for_each_story():
    y_true = pd.DataFrame({"fire": [1, 1, 0, None], "vote": [0, 0, 1, 0]})
    y_pred = [[1, 0], [0, 0], [0, 1], [1, 1]]
    costs = tracking_scores(y_true, y_pred).cost.to_dict()
    assert costs == pytest.approx({"fire": 0.5, "vote": 4.9 / 3})
    with pytest.raises(ScoringError, match="shapes differ"):
        tracking_cost(y_true, [1, 0, 0, 0])


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.lists(st.tuples(st.integers(0, 1), st.integers(0, 1), st.floats(-1e9, 1e9)), max_size=12),
    st.sampled_from(["nist", "paper", Costs(5, 1, 0.5)]),
)
def test_minimum_cost_equals_trying_every_threshold(rows, costs):
    rows += [(0, 0, 1.0), (0, 1, np.nextafter(1, 2)), (1, 0, 0.0), (1, 1, 0.0)]
    stories, y_true, scores = map(np.array, zip(*rows, strict=True))

    def cost_at(threshold):
        return tracking_cost(y_true, scores >= threshold, stories=stories, costs=costs)

    cost, threshold = min_tracking_cost(y_true, scores, stories=stories, costs=costs)
    assert cost == pytest.approx(min(map(cost_at, [*scores, np.inf])))
    assert cost_at(threshold) == pytest.approx(cost)
    for point in tracking_curve(y_true, scores, stories=stories, costs=costs).itertuples():
        rates = error_rates(y_true, scores >= point.threshold, stories=stories)
        assert point[2:] == pytest.approx((*rates, cost_at(point.threshold)))


@pytest.mark.parametrize(
    ("y_true", "y_pred", "options", "message"),
    [
        ([0, 0], [0, 1], {}, "no target"),
        ([], [], {}, "no target"),
        ([1, 1], [0, 1], {}, "no background"),
        ([1, 0, 0], [0, 1, 0], {"stories": ["a", "a", "b"]}, "no target .* for story 'b'"),
        ([1, 0], [0], {}, "lengths differ"),
        ([1, 0], [0, 1], {"stories": ["a"]}, "lengths differ"),
        ([1, 0, "fire"], [0, 1, 1], {}, "Row 2: y_true .* 'fire'"),
        ([1, 0], [0.7, 0.1], {}, "Row 0: y_pred .* 0.7"),
        ([1, 0], [1, None], {}, "Row 1: y_pred"),
        ([1, 0], [1, 0], {"costs": "NIST"}, "costs must be one of"),
        ([1, 0], [1, 0], {"average": "macro"}, "average must be one of"),
    ],
)
def test_bad_input_is_refused(y_true, y_pred, options, message):
    with pytest.raises(ValueError, match=message):
        tracking_cost(y_true, y_pred, **options)


@pytest.mark.parametrize("score", [np.nan, -np.inf, None, "high"])
def test_scores_must_be_finite(score):
    with pytest.raises(ScoringError, match="Row 1"):
        min_tracking_cost([1, 0], [0.5, score])


@pytest.mark.parametrize("values", [(0, 1, 0.5), (1, -1, 0.5), (1, 1, 1), (1, 1, 0)])
def test_costs_that_cannot_be_normalised_are_refused(values):
    with pytest.raises(ValueError, match="must be a number"):
        Costs(*values)
