"""Long sequences have kernels of their own, which must agree with hmmlearn as the others do."""

import numpy as np
import pytest
from hmmlearn.hmm import CategoricalHMM
from numpy.testing import assert_allclose, assert_array_equal

from sktdt import KViterbiHMM
from sktdt.hmm._long_kernels import LONG
from tests.hmm.reference import by_hand, random_arrays

# Odd and even lengths, in more than one block, beside short ones.
LENGTHS = [7, LONG - 1, *range(LONG, LONG + 18), 3 * LONG, 1]


def assert_agreement(arrays):
    ours, theirs = (by_hand(*arrays, kind) for kind in (KViterbiHMM, CategoricalHMM))
    X = np.random.default_rng(0).integers(np.shape(arrays[2])[1], size=(sum(LENGTHS), 1))
    parts = np.split(X, np.cumsum(LENGTHS)[:-1])
    assert_allclose(ours.score_sequences(X, LENGTHS), list(map(theirs.score, parts)), rtol=1e-12)
    log_probs, paths = zip(*map(theirs.decode, parts), strict=True)
    assert_allclose(ours.score_sequences(X, LENGTHS, "best"), log_probs, rtol=1e-12)
    assert_array_equal(ours.predict(X, LENGTHS), np.concatenate(paths))
    assert_allclose([ours.decode(part)[0] for part in parts], log_probs, rtol=1e-12)
    assert_array_equal(np.concatenate(list(map(ours.predict, parts))), np.concatenate(paths))
    return ours, X, parts


@pytest.mark.parametrize("n_states", range(1, 10))
def test_every_number_of_states(n_states):
    ours, X, parts = assert_agreement(random_arrays(n_states, 5))
    assert ours.score_sequences(X, LENGTHS).tolist() == list(map(ours.score, parts))


@pytest.mark.parametrize("n", range(2, 9))
def test_ties(n):
    assert_agreement((np.full(n, 1 / n), np.full((n, n), 1 / n), np.full((n, 2), 0.5)))


@pytest.mark.parametrize("rare", [1e-8, 1e-15, 1e-25, 1e-100, 1e-300])
@pytest.mark.parametrize("trans", [[[0.9, 0.1], [0.4, 0.6]], [[0.9, 0.1], [0, 1]], np.eye(2)])
def test_rare_symbols_and_states_out_of_reach(rare, trans):
    assert_agreement(([0.3, 0.7], trans, [[rare, 0.2, 0.8 - rare], [rare, 1 - 2 * rare, rare]]))


@pytest.mark.parametrize("length", [LONG, LONG + 1])
@pytest.mark.parametrize("place", [0, LONG // 2 - 1, LONG // 2, -1])
def test_an_impossible_step(length, place):
    model = by_hand([0.5, 0.5], np.full((2, 2), 0.5), [[1, 0], [1, 0]])
    X = np.zeros(length, int)
    X[place] = 1
    assert model.score(X) == model.decode(X)[0] == -np.inf
    assert (model.predict(X) == -1).all()
