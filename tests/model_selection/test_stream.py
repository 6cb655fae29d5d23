import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import recall_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from sktdt import (
    EventExtractor,
    NounExtractor,
    OnlineTopicClusterer,
    PhaseTracker,
    ProbabilisticTfidf,
    SequenceTopicClassifier,
    StoryDetector,
    StoryTracker,
)
from sktdt.datasets import load_sample
from sktdt.metrics import bcubed_f1
from sktdt.model_selection import evaluate_stream

NEWS = load_sample()
IS_STORY = (NEWS.story == "宝石店強盗") * 1


@pytest.mark.parametrize("batch_size", [3, 40, 500])
def test_a_detector_gives_the_labels_of_one_long_run(batch_size):
    news = NEWS.sample(frac=1, random_state=0)
    stories = news.story.where(news.index > 20)
    labels = StoryDetector().fit_predict(news)
    result = evaluate_stream(StoryDetector(), news, stories, batch_size=batch_size)
    np.testing.assert_array_equal(result.predictions.sort_index(), labels)
    assert result.score == result.curve[150] == pytest.approx(bcubed_f1(stories, labels))
    assert len(result.curve) <= 20


def test_a_pipeline_weighs_each_article_as_of_its_arrival():
    pipeline = make_pipeline(NounExtractor(), ProbabilisticTfidf(), OnlineTopicClusterer())
    expected = StoryDetector(extractor=NounExtractor()).fit_predict(NEWS.text)
    result = evaluate_stream(pipeline, NEWS.text, NEWS.story, batch_size=7, warm_up=30)
    np.testing.assert_array_equal(result.predictions, expected[30:])
    assert result.score == pytest.approx(bcubed_f1(NEWS.story[30:], expected[30:]))


def test_a_sample_is_predicted_before_it_is_learned():
    # The nearest earlier sample always has the other class; the sample itself would be right.
    X, y = np.arange(20)[:, None], [0, 1] * 10
    result = evaluate_stream(KNeighborsClassifier(1), X, y, batch_size=1)
    assert result.predictions.index.tolist() == list(range(4, 20))
    assert result.score == 0


def test_a_tracker_is_told_the_truth_after_each_batch():
    tokens, first = NounExtractor().transform(NEWS.text), IS_STORY.argmax() + 1
    tracker, expected = PhaseTracker(0.05).fit(tokens[:first], IS_STORY[:first]), []
    for start in range(first, 150, 25):
        batch = slice(start, start + 25)
        expected += tracker.predict(tokens[batch]).tolist()
        tracker.partial_fit(tokens[batch], IS_STORY[batch])
    pipeline = make_pipeline(NounExtractor(), PhaseTracker(0.05))
    result = evaluate_stream(pipeline, NEWS.text, IS_STORY, batch_size=25, metric=recall_score)
    assert result.predictions.tolist() == expected
    assert result.score == recall_score(IS_STORY[first:], expected)


def test_partly_labelled_streams():
    hidden = NEWS.index % 4 == 0
    assert evaluate_stream(StoryTracker(), NEWS, IS_STORY.mask(hidden), batch_size=50).score < 0.5
    pipeline = make_pipeline(EventExtractor(), SequenceTopicClassifier(1))
    result = evaluate_stream(pipeline, NEWS.text, NEWS.kind.mask(hidden), batch_size=30)
    correct = (NEWS.kind == result.predictions.reindex(NEWS.index))[~hidden]
    assert result.score == pytest.approx(
        correct[result.predictions.index.min() <= correct.index].mean()
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"y": NEWS.story[1:]}, "X has 150, y has 149"),
        ({"y": [None] * 150}, "no labelled article"),
        ({"warm_up": 150}, "left to score"),
        ({"batch_size": 0}, "batch_size"),
        ({"estimator": StoryDetector("retrospective")}, "as it arrives"),
        ({"estimator": StoryTracker(), "y": pd.Series([0] * 150)}, "no seed"),
        ({"estimator": StoryTracker(), "y": (NEWS.index == 5) * 1}, "no target"),
    ],
)
def test_bad_input_is_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        evaluate_stream(**{"estimator": StoryDetector(), "X": NEWS, "y": NEWS.story} | changes)
