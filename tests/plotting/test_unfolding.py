import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

from sktdt import EventExtractor, SequenceTopicClassifier
from sktdt.plotting import UnfoldingDisplay


def test_a_line_for_each_class_and_the_winner_first_in_the_legend():
    display = UnfoldingDisplay.from_predictions(
        [[0.6, 0.4], [0.1, 0.9]], events=["見つかる", "可決"], classes=["事件", "政治"]
    )
    assert [line.get_ydata().tolist() for line in display.lines_] == [[0.6, 0.1], [0.4, 0.9]]
    assert [text.get_text() for text in display.ax_.get_xticklabels()] == ["見つかる", "可決"]
    assert display.ax_.get_legend().get_texts()[0].get_text() == "政治  90%"


def test_a_long_story_keeps_every_point_but_not_every_label():
    display = UnfoldingDisplay.from_predictions(np.full((1000, 2), 0.5))
    assert len(display.lines_[0].get_xdata()) == 1000
    assert len(display.ax_.get_xticks()) <= 40


def test_a_pipeline_takes_text():
    texts = ["男が盗んだ。警察が逮捕した。", "市長が提案した。議会が可決した。"] * 3
    pipeline = make_pipeline(EventExtractor(), SequenceTopicClassifier()).fit(texts, [0, 1] * 3)
    display = UnfoldingDisplay.from_estimator(pipeline, texts[1])
    assert display.probabilities.idxmax(axis=1).tolist() == [1, 1]
    with pytest.raises(ValueError, match="no events"):
        UnfoldingDisplay.from_estimator(pipeline, "晴れ")
