import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from sktdt import OnlineTopicClusterer, StoryDetector
from sktdt.datasets import make_stream
from sktdt.detection import _clusterer, _spool
from sktdt.detection._retrospective import MERGE_INPUTS, FirstPass, merge_rounds
from tests.detection.reference import unit


@settings(derandomize=True, deadline=None, max_examples=25)
@given(seed=st.integers(0, 2**31))
def test_every_round_sees_the_exact_cosines_of_the_stories_so_far(seed):
    rng = np.random.default_rng(seed)
    X = np.array([unit(row) for row in rng.random((40, 30)) * (rng.random((40, 30)) < 0.3) + 1e-3])
    labels = np.unique(rng.integers(25, size=40), return_inverse=True)[1]
    candidates = rng.integers(-1, labels.max() + 1, (40, 3))
    shards = [sparse.csr_matrix(part, dtype=np.float32) for part in np.hsplit(X, 2)]
    archive = FirstPass(shards, np.full(40, 30), np.arange(40) / 9, labels, candidates, 0, 0.0)
    columns = [MERGE_INPUTS.index(name) for name in ("mean", "centroid", "breadth", "age")]
    rounds = list(merge_rounds(archive, lambda pairs: pairs.inputs[:, columns[0]] ** 2, 0.25, 1))
    assert len(rounds) > 1
    for pairs in rounds:
        for smaller, larger, inputs in zip(pairs.smaller, pairs.larger, pairs.inputs, strict=True):
            first, second = pairs.labels == smaller, pairs.labels == larger
            a, b = X[first].sum(axis=0), X[second].sum(axis=0)
            expected = [
                np.sqrt((X[first] @ X[second].T).mean()),
                np.sqrt(unit(a) @ unit(b)),
                np.log((a @ b) ** 2 / ((a * b) @ (a * b))),
                np.log1p(abs(archive.times[first].mean() - archive.times[second].mean())),
            ]
            assert first.sum() <= second.sum()
            assert inputs[columns] == pytest.approx(expected, abs=1e-4)


def test_a_later_row_unites_two_embeddings_that_began_apart():
    X = np.array([[1, 0.3, -0.1], [0.3, 1, -0.1], *[[1, 1, -0.1]] * 3, [-1, 0.2, 1]])
    assert OnlineTopicClusterer(0.7).fit_predict(X).tolist() == [0, 1, 1, 1, 1, 2]
    assert OnlineTopicClusterer(0.7, mode="retrospective").fit_predict(X).tolist() == [0] * 5 + [1]


def test_stories_of_an_earlier_call_never_merge():
    X = np.array([[1, 0.3, -0.1], [0.3, 1, -0.1]])
    clusterer = OnlineTopicClusterer(0.7, mode="retrospective").fit(X)
    labels = clusterer.partial_fit([*X, *[[1, 1, -0.1]] * 3]).labels_
    assert labels[:4].tolist() == [0, 1, 0, 1]
    assert clusterer.n_stories_ == 2


NEWS = make_stream(400, random_state=0)


def in_batches(clusterer, rows, dates):
    parts = np.array_split(np.arange(rows.shape[0]), 5)
    return clusterer.partial_fit_batches(
        (rows[part], None if dates is None else dates[part]) for part in parts
    )


@pytest.mark.parametrize("order", ["dated", "undated", "reversed"])
@pytest.mark.parametrize("linkage", ["learned", "average", "single"])
def test_rows_on_disk_give_the_stories_of_rows_in_memory(order, linkage, monkeypatch):
    rows, dates = StoryDetector().vectorize(NEWS, learn=True), NEWS["date"].to_numpy()
    dates = {"dated": dates, "undated": None, "reversed": dates[::-1]}[order]
    first, later = (None if dates is None else dates[part] for part in np.s_[:100, 100:])
    held, spooled = (OnlineTopicClusterer(linkage=linkage, mode="retrospective") for _ in range(2))
    held.fit(rows[:100], timestamps=first).partial_fit(rows[100:], timestamps=later)
    monkeypatch.setattr(_spool, "MOST_BYTES", 50_000)
    if order != "reversed" and linkage != "single":
        monkeypatch.delattr(_clusterer, "stack")
    in_batches(in_batches(spooled, rows[:100], first), rows[100:], later)
    assert spooled.labels_.tolist() == held.labels_.tolist()
    assert spooled.probability_ == pytest.approx(held.probability_)
    assert spooled.predict(rows).tolist() == held.predict(rows).tolist()


def test_a_failure_in_the_last_pass_over_rows_on_disk_changes_nothing(monkeypatch):
    rows = StoryDetector().vectorize(NEWS, learn=True)
    clusterer, twin = (OnlineTopicClusterer(mode="retrospective").fit(rows[:100]) for _ in range(2))
    monkeypatch.setattr(_spool, "MOST_BYTES", 50_000)
    with monkeypatch.context() as patch, pytest.raises(AttributeError):
        patch.setattr("sktdt.detection._archive.has_joined", lambda *_: None.fail)
        in_batches(clusterer, rows[100:], None)
    assert in_batches(clusterer, rows[100:], None).labels_.tolist() == (
        twin.partial_fit(rows[100:]).labels_.tolist()
    )
