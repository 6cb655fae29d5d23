import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from tests.hmm.reference import all_paths, by_hand, joined, random_arrays, seeded, small_problems

DIRECTIONS = ["forward", "backward"]


@seeded
@given(small_problems(), st.integers(1, 40), st.sampled_from(DIRECTIONS))
def test_paths_are_the_best_of_all_paths(problem, k, direction):
    (start, trans, emissions), sequences = problem
    model = by_hand(start, trans, emissions)
    X, lengths = joined(sequences)
    batch_log_probs, batch_paths = model.decode_k_best_batch(X, lengths, k, direction)
    parts = np.split(batch_paths, np.cumsum(lengths)[:-1], axis=1)
    for sequence, row, part in zip(sequences, batch_log_probs, parts, strict=True):
        truth = all_paths(start, trans, emissions.T[sequence])
        log_probs, paths = model.decode_k_best(sequence, k, direction)
        n = min(k, len(truth))
        assert paths.shape == (n, len(sequence))
        assert len(set(map(tuple, paths))) == n
        assert_allclose(np.exp(log_probs), sorted(truth.values(), reverse=True)[:k])
        assert_allclose(np.exp(log_probs), [truth[tuple(path)] for path in paths])
        assert (np.diff(log_probs) <= 0).all()
        assert_array_equal(row, [*log_probs, *[-np.inf] * (k - n)])
        assert_array_equal(part[:n], paths)
        assert (part[n:] == -1).all()


@seeded
@given(small_problems(), st.sampled_from(DIRECTIONS))
def test_ties_do_not_depend_on_k(problem, direction):
    model, sequence = by_hand(*problem[0]), problem[1][0]
    few, many = (model.decode_k_best(sequence, k, direction)[1] for k in (3, 20))
    assert_array_equal(few, many[:3])
    if direction == "forward" and len(few):
        assert_array_equal(few[0], model.predict(sequence))


def test_directions_agree_on_a_long_sequence_with_many_states():
    model = by_hand(*random_arrays(13, 500))
    X = np.random.default_rng(0).integers(500, size=300)
    forward, backward = (model.decode_k_best(X, 25, direction) for direction in DIRECTIONS)
    assert_allclose(forward[0], backward[0], rtol=1e-13)
    assert_array_equal(forward[1], backward[1])


def test_perplexity_is_per_symbol():
    model = by_hand([1, 0], [[0.5, 0.5], [0, 1]], [[0.5, 0.5, 0], [0.25, 0.75, 0]])
    X, lengths = [0, 1, 0, 2], [2, 1, 1]
    assert_allclose(model.perplexity(X, lengths), [(5 / 16) ** -0.5, 2, np.inf])
    expected = [[(3 / 16) ** -0.5, (2 / 16) ** -0.5], [2, np.inf], [np.inf, np.inf]]
    for direction in DIRECTIONS:
        assert_allclose(model.perplexity(X, lengths, k=2, direction=direction), expected)


@pytest.mark.parametrize(
    ("k", "direction", "message"),
    [
        (0, "forward", "k must be a whole number of at least 1"),
        (2.5, "forward", "k must be a whole number"),
        (10**9, "forward", "limit of 1 GiB"),
        (np.int64(2**62), "backward", "limit of 1 GiB"),
        (2, "sideways", "direction must be one of"),
    ],
)
def test_bad_requests_are_refused(k, direction, message):
    with pytest.raises(ValueError, match=message):
        by_hand(*random_arrays(2, 2)).decode_k_best([0, 1, 1], k, direction)


@pytest.mark.parametrize("direction", DIRECTIONS)
@pytest.mark.parametrize("n_states", [4, 10])
def test_scores_match_the_full_table_of_the_paper(n_states, direction):
    start, trans, emissions = random_arrays(n_states, 3)
    X, k = np.random.default_rng(1).integers(3, size=60), 70
    table = np.full((n_states, k), -np.inf)
    table[:, 0] = np.log(start * emissions[:, X[0]])
    for symbol in X[1:]:
        extended = (table + np.log(trans).T[:, :, None]).reshape(n_states, -1)
        table = np.sort(extended)[:, : -k - 1 : -1] + np.log(emissions[:, [symbol]])
    log_probs, paths = by_hand(start, trans, emissions).decode_k_best(X, k, direction)
    assert_allclose(log_probs, np.sort(table, None)[: -k - 1 : -1], rtol=1e-13)
    own = np.log(trans[paths[:, :-1], paths[:, 1:]]).sum(1) + np.log(emissions[paths, X]).sum(1)
    assert_allclose(own + np.log(start[paths[:, 0]]), log_probs, rtol=1e-13)
    assert len(np.unique(paths, axis=0)) == k
