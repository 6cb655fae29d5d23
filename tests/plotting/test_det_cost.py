import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from sktdt.metrics import error_rates, min_tracking_cost
from sktdt.plotting import DetCostDisplay


@pytest.fixture
def trials():
    rng = np.random.default_rng(0)
    y = (rng.random(500) < 0.2).astype(int)
    return y, rng.normal(2 * y), rng.integers(3, size=500)


@pytest.mark.parametrize("costs", ["nist", "paper"])
def test_the_marked_point_is_the_least_cost(trials, costs):
    y, scores, stories = trials
    display = DetCostDisplay.from_predictions(y, scores, stories=stories, costs=costs)
    best = min_tracking_cost(y, scores, stories=stories, costs=costs)
    assert (display.min_cost_, display.threshold_) == pytest.approx(best)
    miss, false_alarm = error_rates(y, scores >= display.threshold_, stories=stories)
    assert display.minimum_.get_xydata()[0] == pytest.approx([false_alarm, miss])


def test_the_axes_are_normal_deviates(trials):
    ax = DetCostDisplay.from_predictions(*trials[:2]).ax_
    x = ax.transData.transform([[rate, 0.5] for rate in (0.02275, 0.15866, 0.5)])[:, 0]
    assert x[1] - x[0] == pytest.approx(x[2] - x[1], rel=1e-3)


def test_a_perfect_tracker_is_still_in_view():
    display = DetCostDisplay.from_predictions([0, 0, 1], [0, 1, 2])
    point = display.ax_.transData.transform(display.minimum_.get_xydata()[0])
    assert display.min_cost_ == 0 and display.ax_.bbox.contains(*point)


def test_curves_share_axes_in_different_colours(trials):
    y, scores, _ = trials
    model = LogisticRegression().fit(scores[:, None], y)
    first = DetCostDisplay.from_estimator(model, scores[:, None], y)
    second = DetCostDisplay.from_predictions(y, -scores, name="逆", ax=first.ax_)
    assert first.line_.get_color() != second.line_.get_color()
    assert [text.get_text() for text in first.ax_.get_legend().get_texts()] == [
        f"LogisticRegression: minimum cost {first.min_cost_:.3f}",
        "逆: minimum cost 1.000",
    ]
