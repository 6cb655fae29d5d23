"""Work that is shared between runs, or sampled, gives what the runs would."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sktdt import NounExtractor, StoryDetector, StoryTracker
from sktdt.baselines import knn_tracker
from sktdt.datasets import load_sample
from sktdt.model_selection import _compare, sweep_thresholds
from sktdt.model_selection._replay import ReplayedDetector
from sktdt.model_selection._tracking import Task, predict_by_threshold, sweep_tasks, tracking_tasks

NEWS = load_sample()


def test_a_replayed_detector_changes_no_decision():
    X = StoryDetector().prepare(NEWS)
    tasks = tracking_tasks(X, NEWS.story, n_seeds=2, min_size=6)
    replay, thresholds = ReplayedDetector.of(StoryDetector().fit(X)), np.linspace(0, 1, 200)

    def counts(tracker):
        return sweep_tasks([tracker], X, tasks, thresholds.tolist(), lambda _, taken: taken.sum())

    assert_array_equal(counts(StoryTracker(detector=replay)), counts(StoryTracker()))


def test_a_replay_can_start_anywhere():
    detector = StoryDetector().fit(NEWS)
    replay = ReplayedDetector.of(detector).starting_at(30).partial_fit(NEWS[30:50])
    assert_array_equal(replay.labels_, detector.labels_[30:50])
    assert_array_equal(replay.candidates(5)[1], detector.candidates()[1][35:50])


def test_one_run_of_the_nearest_seed_serves_every_threshold():
    history, seeds, thresholds = NEWS[:21], np.arange(21) >= 19, [0, 0.05, 0.2, 1]
    runs = predict_by_threshold(knn_tracker(), history, seeds, NEWS[21:], thresholds)
    for threshold, run in zip(thresholds, runs, strict=True):
        assert_array_equal(run, knn_tracker(threshold).fit(history, seeds).predict(NEWS[21:]))


def test_folds_share_their_tokens(monkeypatch):
    transform, texts = NounExtractor.transform, []
    monkeypatch.setattr(
        NounExtractor, "transform", lambda self, X: texts.extend(X) or transform(self, X)
    )
    sweep_thresholds(StoryDetector(), NEWS, NEWS.story, [0.4], cv=5)
    assert len(NEWS) <= len(texts) < 1.2 * len(NEWS)


def test_a_sample_of_the_stream_stands_for_the_whole():
    truth = (np.arange(500) % 25 == 0).astype(float)
    whole = Task(0, np.arange(2), np.ones(2, bool), np.arange(500), truth)
    sample = _compare._thinned(whole)
    assert len(sample.stream) < 30
    scores = (_compare._reader_scores(task, np.ones_like(task.stream)) for task in (whole, sample))
    assert next(scores) == pytest.approx(next(scores))


@pytest.mark.parametrize(
    ("peak", "tried"), [(3, [3, 4, 2]), (5, [3, 4, 5, 6]), (1, [3, 4, 2, 1, 0])]
)
def test_thresholds_are_tried_until_the_score_falls(peak, tried):
    grid = [3, 2, 4, 1, 5, 0, 6, 7]
    assert _compare._climb(grid, list, lambda value: -abs(value - peak))[0] == tried
