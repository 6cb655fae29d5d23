import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from sktdt import OnlineTopicClusterer
from sktdt.detection._records import blank_outcomes
from sktdt.detection._retrospective import MERGE_INPUTS, FirstPass, merge_rounds
from tests.detection.reference import unit


@settings(derandomize=True, deadline=None, max_examples=25)
@given(seed=st.integers(0, 2**31))
def test_every_round_sees_the_exact_cosines_of_the_stories_so_far(seed):
    rng = np.random.default_rng(seed)
    X = np.array([unit(row) for row in rng.random((40, 30)) * (rng.random((40, 30)) < 0.3) + 1e-3])
    outcomes = blank_outcomes(40)
    outcomes["label"] = np.unique(rng.integers(25, size=40), return_inverse=True)[1]
    outcomes["candidates"] = rng.integers(-1, outcomes["label"].max() + 1, (40, 3))
    archive = FirstPass(
        sparse.csr_matrix(X.astype(np.float32)), np.arange(40) / 9, outcomes, 0, 0.0
    )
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
