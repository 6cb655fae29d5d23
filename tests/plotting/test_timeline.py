import numpy as np
import pandas as pd
import pytest

from sktdt import StoryTracker
from sktdt.datasets import load_sample
from sktdt.plotting import TimelineDisplay


@pytest.fixture
def timeline():
    return pd.DataFrame(
        {
            "story": 0,
            "article": [3, 8, 9, 20],
            "date": pd.NaT,
            "headline": [r"$\bad{$の火事", "続報", "逮捕", "起訴"],
            "score": [np.nan, 2.0, 3.0, 1.5],
            "phase": [0, 0, 1, 1],
            "phase_name": ["火事", "火事", "逮捕・起訴", "逮捕・起訴"],
        }
    )


def test_scores_phases_seeds_and_threshold(timeline):
    display = TimelineDisplay.from_predictions(timeline, threshold=-4)
    assert [dots.get_offsets().tolist() for dots in display.phases_] == [
        [[8, 2]],
        [[9, 3], [20, 1.5]],
    ]
    assert display.seeds_.get_offsets()[:, 0].tolist() == [3]
    assert list(display.threshold_line_.get_ydata()) == [-4, -4]
    assert display.ax_.get_ylim()[0] < -4
    legend = [text.get_text() for text in display.ax_.get_legend().get_texts()]
    assert legend[:2] == ["1. 火事\n$\\bad{$の火事", "2. 逮捕・起訴\n逮捕"]


def test_a_story_of_one_seed(timeline):
    display = TimelineDisplay.from_predictions(timeline[:1].assign(date=pd.Timestamp("2024-05-01")))
    assert len(display.seeds_.get_offsets()) == 1 and display.threshold_line_ is None


def test_what_is_no_timeline_is_refused(timeline):
    for wrong in ([1, 0], timeline[:0], timeline.drop(columns="score")):
        with pytest.raises(ValueError, match="track"):
            TimelineDisplay.from_predictions(wrong)


@pytest.mark.parametrize("columns", [["title", "text", "date"], ["text"]])
def test_a_tracker_shows_the_chosen_story_and_what_it_rejected(columns):
    articles = load_sample()
    seeds = pd.get_dummies(articles.story[:21])[["宝石店強盗", "倉庫連続放火"]]
    tracker = StoryTracker().fit(articles[columns][:21], seeds).update(articles[columns][21:])
    with pytest.raises(ValueError, match=r"story= must be one of .*倉庫連続放火"):
        TimelineDisplay.from_estimator(tracker)
    display = TimelineDisplay.from_estimator(tracker, story="倉庫連続放火")
    accepted = np.concatenate([dots.get_offsets()[:, 1] for dots in display.phases_])
    rejected = display.rejected_.get_offsets()[:, 1]
    assert rejected.max() <= tracker.threshold_ < accepted.min()
    assert sorted([*accepted, *rejected]) == sorted(tracker.probabilities_[21:, 1])


def test_doubtful_articles_are_hollow_or_left_out(timeline):
    timeline["probability"] = [1, 0.5, 0.49, 0.9]
    display = TimelineDisplay.from_predictions(timeline, threshold={0: 0.3, 1: 0.8})
    assert [dots.get_facecolors()[:, 3].tolist() for dots in display.phases_] == [[1], [0, 1]]
    legend = [text.get_text() for text in display.ax_.get_legend().get_texts()]
    assert legend[1:] == ["2. 逮捕・起訴\n起訴", "doubtful (below 0.5)", "threshold 0.3"]
    display = TimelineDisplay.from_predictions(timeline, show_doubtful=False)
    assert [dots.get_offsets()[:, 0].tolist() for dots in display.phases_] == [[8], [20]]
    assert len(display.ax_.get_legend().get_texts()) == 2
    with pytest.raises(ValueError, match="every article is doubtful"):
        TimelineDisplay.from_predictions(timeline[2:3], show_doubtful=False)


@pytest.mark.parametrize("wild", ["1970-01-01", "2204-05-03"])
def test_a_wild_date_is_drawn_at_the_side(timeline, wild):
    timeline["date"] = pd.to_datetime(["2024-05-01", "2024-05-09", "2024-05-30", wild])
    rejected = timeline[1:3].assign(date=pd.to_datetime(["2024-05-20", wild]))
    for display in (
        TimelineDisplay(timeline).plot(),
        TimelineDisplay(timeline, 1, rejected).plot(),
    ):
        left, right = display.ax_.get_xlim()
        assert 29 < right - left < 40
        assert all(left < x < right for x in display.phases_[1].get_offsets()[:, 0])
        assert any(wild in text.get_text() for text in display.ax_.texts)
