"""Parallel work gives the same results on a Dask cluster as in one process."""

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster, get_task_stream
from sklearn.model_selection import GridSearchCV

from sktdt import (
    EventExtractor,
    NounExtractor,
    SequenceTopicClassifier,
    StoryDetector,
    StoryTracker,
)
from sktdt.datasets import load_sample, make_stream
from sktdt.model_selection import StreamSplit, evaluate_tracking, sweep_thresholds
from sktdt.text._events import _WORTH_PROCESSES

NEWS = load_sample()


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    # Without a dashboard the scheduler still opens a status port, by default a fixed one.
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def stream():
    """Enough text that extraction is worth handing to workers."""
    return make_stream(1000, random_state=0)


def nouns(stream, n_jobs):
    return NounExtractor(n_jobs=n_jobs).transform(stream.text)


def events(stream, n_jobs):
    # Events are so quick to find that only much more text goes to workers.
    copies = _WORTH_PROCESSES // stream.text.str.len().sum() + 1
    return EventExtractor(n_jobs=n_jobs).transform(stream.text.tolist() * copies)


def detection(stream, n_jobs):
    return StoryDetector(n_jobs=n_jobs).fit_predict(stream)


def class_training(stream, n_jobs):
    symbols = EventExtractor().transform(NEWS.text)
    return SequenceTopicClassifier(3, n_jobs=n_jobs).fit(symbols, NEWS.kind).predict_proba(symbols)


def many_stories(stream, n_jobs):
    history = NEWS[:40]
    seeds = np.column_stack([history.story == story for story in history.story.unique()[:4]])
    return StoryTracker(n_jobs=n_jobs).fit(history, seeds).decision_function(NEWS[40:])


def tracking_protocol(stream, n_jobs):
    result = evaluate_tracking(StoryTracker(), NEWS, NEWS.story, min_size=7, n_jobs=n_jobs)
    return result.trials.score.to_numpy()


def grid_search(stream, n_jobs):
    grid = {"clusterer__threshold": [0.02, 0.1, 0.5]}
    search = GridSearchCV(StoryDetector(), grid, cv=StreamSplit(2), n_jobs=n_jobs)
    return search.fit(NEWS, NEWS.story).cv_results_["mean_test_score"]


def sweep(stream, n_jobs):
    table = sweep_thresholds(StoryDetector(), NEWS, NEWS.story, [0.02, 0.1], cv=2, n_jobs=n_jobs)
    return table.to_numpy()


@pytest.mark.parametrize(
    "work",
    [nouns, events, detection, class_training, many_stories, tracking_protocol, grid_search, sweep],
)
def test_a_cluster_gives_what_one_process_gives(client, stream, work):
    alone = work(stream, 1)
    with get_task_stream(client) as tasks, joblib.parallel_config(backend="dask"):
        spread = work(stream, -1)
    assert tasks.data, "No work reached the cluster."
    if isinstance(alone, list):
        assert spread == alone
    else:
        np.testing.assert_array_equal(spread, alone)
