import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.model_selection import TimeSeriesSplit

from sktdt.metrics import ScoringError
from sktdt.model_selection import SeedSplit, StreamSplit


def lists(splits):
    return [(train.tolist(), test.tolist()) for train, test in splits]


@pytest.mark.parametrize("X", [["text"] * 23, np.zeros((23, 2)), sparse.eye(23, format="csr")])
def test_without_dates_it_is_a_time_series_split(X):
    assert lists(StreamSplit(4).split(X)) == lists(TimeSeriesSplit(4).split(X))


@pytest.mark.parametrize(
    "container", [pd.DataFrame, pl.DataFrame, lambda d: pd.DataFrame(d).to_dict("records")]
)
def test_dates_decide_and_not_rows_or_spelling(container):
    dates = ["2013/10/1", "2013/9/30", "平成25年9月2日", "2013-09-30", "2013/12/1", "2013/1/5"]
    X = container({"text": ["x"] * 6, "date": dates})
    assert lists(StreamSplit(2).split(X)) == [([5, 2], [1, 3]), ([5, 2, 1, 3], [0, 4])]
    assert lists(SeedSplit(1).split(X, [1, 1, 0, 0, 0, 0])) == [([5, 2, 1], [3, 0, 4])]


def test_every_fold_of_a_partly_labelled_stream_has_labels():
    y = [None] * 30 + list("aabbcc") + [None] * 30
    tests = [test for _, test in StreamSplit(2).split(y, y)]
    assert [[y[row] for row in test if y[row]] for test in tests] == [["b", "b"], ["c", "c"]]


def test_continuing_stories_leave_the_training_side_and_unlabelled_articles_stay():
    stories = ["a", None, "b", "b", None, "c", "a", "d"]
    expected = [([0, 1], [3, 4, 5]), ([1, 2, 3, 4, 5], [6, 7])]
    assert lists(StreamSplit(2, drop_stories="y").split(stories, stories)) == expected
    by_groups = StreamSplit(1, drop_stories="groups").split(stories, [0, 1] * 4, stories)
    assert lists(by_groups) == [([1, 2, 3], [4, 5, 6, 7])]


@pytest.mark.parametrize(
    ("splitter", "y", "groups", "message"),
    [
        (StreamSplit(2), list("abc"), None, "X has 4, y has 3"),
        (StreamSplit(2), [None] * 4, None, "no labelled article"),
        (StreamSplit(2), ["a", "a", None, None], None, "at least 3 labelled"),
        (StreamSplit(0), None, None, "n_splits"),
        (StreamSplit(1, drop_stories="y"), list("abab"), None, "nothing left to train on"),
        (StreamSplit(1, drop_stories="groups"), list("abab"), None, "groups is None"),
        (StreamSplit(1, drop_stories="groups"), list("abab"), [1, 2], "groups has 2"),
        (StreamSplit(1, drop_stories=True), list("abab"), None, "drop_stories must be"),
        (StreamSplit(1), list("abab"), list("abcd"), "would ignore"),
        (SeedSplit(2), [1, 0, 1, 0], None, "no target"),
        (SeedSplit(2), [1, 0, 1, 1], None, "No background"),
        (SeedSplit(0), [1, 0, 1, 0], None, "n_seeds"),
        (SeedSplit([]), [1, 0, 1, 0], None, "n_seeds"),
        (SeedSplit(1), list("abab"), None, "Row 0: y must be 1"),
        (SeedSplit(1), [1, 1, 0], None, "X has 4, y has 3"),
    ],
)
def test_a_split_that_cannot_be_scored_is_refused(splitter, y, groups, message):
    with pytest.raises(ValueError, match=message):
        list(splitter.split(["text"] * 4, y, groups))


def test_unknown_articles_are_no_background():
    with pytest.raises(ScoringError, match="No background"):
        list(SeedSplit(1).split(["text"] * 4, [0, 1, None, 1]))
