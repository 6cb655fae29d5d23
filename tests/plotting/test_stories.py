import numpy as np
import pytest
from matplotlib.dates import date2num
from sklearn.exceptions import NotFittedError

from sktdt import StoryDetector
from sktdt.datasets import load_sample
from sktdt.plotting import StoriesDisplay


def test_the_largest_stories_get_lanes_in_order_of_their_start():
    labels = ["b", "a", "c", "a", "b", "b", None, None, None, None]
    dates = np.datetime64("2024-01-01") + np.array([5, 0, 1, 2, 6, 9, 0, 0, 0, 0])
    display = StoriesDisplay.from_predictions(labels, dates, names={"a": "火事"}, n_stories=2)
    assert display.stories_ == ["a", "b"]
    assert [text.get_text() for text in display.ax_.get_yticklabels()] == ["火事", "b"]
    dots = display.scatter_.get_offsets() - [date2num(dates[1]), 0]
    assert dots.tolist() == [[0, 0], [2, 0], [5, 1], [6, 1], [9, 1]]


def test_articles_at_one_time_share_a_larger_dot():
    dates = ["2024/1/1", "2024/1/1", "2024/1/1", "2024/2/1"]
    crowded, lone = StoriesDisplay.from_predictions([0] * 4, dates).scatter_.get_sizes()
    assert crowded > 2 * lone


def test_a_long_undated_story_takes_a_bounded_number_of_dots():
    assert len(StoriesDisplay.from_predictions(np.zeros(50_000)).scatter_.get_offsets()) < 130


def test_a_detector_names_its_stories_by_headline():
    articles = load_sample()
    with pytest.raises(NotFittedError):
        StoriesDisplay.from_estimator(StoryDetector(), articles)
    detector = StoryDetector().fit(articles)
    display = StoriesDisplay.from_estimator(detector, articles, n_stories=5)
    headlines = detector.stories().set_index("story_id").headline[display.stories_]
    captions = [text.get_text() for text in display.ax_.get_yticklabels()]
    assert [text[:3] for text in captions] == [text[:3] for text in headlines]
    with pytest.raises(ValueError, match="X has 10, labels_ has 150"):
        StoriesDisplay.from_estimator(detector, articles[:10])


@pytest.mark.parametrize(
    ("labels", "dates", "message"),
    [([], None, "no story"), ([0], ["2024-01-01"] * 2, "lengths"), ([0], ["soon"], "Row 0")],
)
def test_bad_input(labels, dates, message):
    with pytest.raises(ValueError, match=message):
        StoriesDisplay.from_predictions(labels, dates)


def test_wild_dates_are_drawn_at_the_sides():
    dates = [f"2024-05-{day:02}" for day in range(1, 31)] + ["1970-01-01", "2204-05-03"]
    display = StoriesDisplay.from_predictions([0, 1] * 16, dates)
    left, right = display.ax_.get_xlim()
    assert 29 < right - left < 40 and len(display.scatter_.get_offsets()) == 32
    assert [text.get_text() for text in display.ax_.texts] == ["← 1970-01-01", "2204-05-03 →"]
