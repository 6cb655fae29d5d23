"""From the same start and settings, KViterbiHMM gives hmmlearn's results."""

import numpy as np
import pytest
from hmmlearn.hmm import CategoricalHMM
from numpy.testing import assert_allclose, assert_array_equal

from sktdt import KViterbiHMM
from tests.hmm.reference import by_hand, random_arrays, random_sequences

KINDS = (KViterbiHMM, CategoricalHMM)


def assert_same_fit(ours, theirs):
    for name in ("startprob_", "transmat_", "emissionprob_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-10, rtol=0)
    assert_allclose(ours.monitor_.history, theirs.monitor_.history, atol=1e-8, rtol=0)


@pytest.mark.parametrize("n_states", [1, 2, 5, 8, 9, 17])
@pytest.mark.parametrize(("n_sequences", "longest"), [(1, 900), (39, 30)])
def test_a_seeded_fit_and_all_that_follows(n_states, n_sequences, longest):
    X, lengths = random_sequences(n_sequences, longest, 12)
    ours, theirs = (kind(n_states, random_state=3).fit(X, lengths) for kind in KINDS)
    assert_same_fit(ours, theirs)
    for method in ("score", "predict_proba", "aic", "bic"):
        found, expected = (getattr(model, method)(X, lengths) for model in (ours, theirs))
        assert_allclose(found, expected, atol=1e-8, rtol=0)
    assert_allclose(
        ours.get_stationary_distribution(), theirs.get_stationary_distribution(), atol=1e-8
    )


@pytest.mark.parametrize(
    "params",
    [
        {"tol": -np.inf, "n_iter": 40},
        {"tol": 0.5, "n_iter": 100},
        {"n_iter": 0},
        {"params": "e"},
        {"params": "st", "implementation": "scaling"},
        {"startprob_prior": 2.0, "transmat_prior": 0.9, "emissionprob_prior": 1.5},
        {"transmat_prior": 1 + 5 * np.eye(3), "emissionprob_prior": np.linspace(1, 3, 6)},
    ],
)
def test_settings_keep_their_meaning(params):
    X, lengths = random_sequences(20, 15, 6)
    start, _, emissions = random_arrays(3, 6)
    trans = [[0.5, 0.5, 0], [0, 0.5, 0.5], [0.2, 0, 0.8]]
    ours, theirs = (by_hand(start, trans, emissions, kind, **params) for kind in KINDS)
    for _ in range(2):
        assert_same_fit(ours.fit(X, lengths), theirs.fit(X, lengths))


@pytest.mark.parametrize("seed", [lambda: 5, lambda: np.random.RandomState(5)])
def test_only_the_named_arrays_are_initialised(seed):
    X, lengths = random_sequences(20, 15, 6)
    models = [kind(3, init_params="te", n_features=9, random_state=seed()) for kind in KINDS]
    for model in models:
        model.startprob_ = np.array([0.0, 0.3, 0.7])
        model.fit(X, lengths)
    assert_same_fit(*models)


@pytest.mark.parametrize("algorithm", ["viterbi", "map"])
@pytest.mark.parametrize(("n_states", "n_symbols"), [(3, 4), (11, 4), (5, 5000)])
def test_decoding(algorithm, n_states, n_symbols):
    X, lengths = random_sequences(37, 40, n_symbols)
    arrays = random_arrays(n_states, n_symbols)
    ours, theirs = (
        by_hand(*arrays, kind, algorithm=algorithm).decode(X, lengths) for kind in KINDS
    )
    assert ours[0] == pytest.approx(theirs[0], abs=1e-8)
    assert_array_equal(ours[1], theirs[1])


def test_ties_go_the_same_way():
    arrays = np.full(3, 1 / 3), np.full((3, 3), 1 / 3), np.full((3, 2), 0.5)
    assert_array_equal(*(by_hand(*arrays, kind).predict([[0], [1], [1]]) for kind in KINDS))


@pytest.mark.parametrize("currstate", [None, 2])
def test_sampling(currstate):
    ours, theirs = (by_hand(*random_arrays(3, 5), kind).sample(200, 7, currstate) for kind in KINDS)
    assert_array_equal(ours[0], theirs[0], strict=True)
    assert_array_equal(ours[1], theirs[1], strict=True)


def test_a_fitted_model_draws_a_new_sample_at_each_call():
    X, lengths = random_sequences(10, 30, 6)
    ours, theirs = (kind(3, random_state=1).fit(X, lengths) for kind in KINDS)
    expected = [theirs.sample(50)[0] for _ in range(3)]
    assert_array_equal([ours.sample(50)[0] for _ in range(3)], expected)
    assert_array_equal(ours.fit(X, lengths).sample(50)[0], expected[0])
    assert ours.random_state == 1


def test_a_long_left_to_right_sequence_matches_the_log_implementation():
    X = np.repeat([0, 1, 0], [50, 700, 1500])[:, None]
    arrays = [1, 0], [[0.9, 0.1], [0, 1]], [[0.9, 0.1], [0.1, 0.9]]
    ours, theirs = (by_hand(*arrays, kind, n_iter=2) for kind in KINDS)
    assert ours.score(X) == pytest.approx(theirs.score(X), abs=1e-8)
    assert_allclose(ours.fit(X).emissionprob_, theirs.fit(X).emissionprob_, atol=1e-8)


def test_long_sequences_through_a_chain_need_no_logarithms(monkeypatch):
    monkeypatch.delattr("sktdt.hmm._batch.exact_sweep")
    X, lengths = random_sequences(40, 400, 100)
    trans = [[0.9, 0.1, 0], [0, 0.9, 0.1], [0, 0, 1]]
    arrays = [1, 0, 0], trans, random_arrays(3, 100)[2]
    ours, theirs = (by_hand(*arrays, kind).score(X, lengths) for kind in KINDS)
    assert ours == pytest.approx(theirs, abs=1e-8)
