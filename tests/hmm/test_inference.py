from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal

from sktdt import hmm
from tests.hmm.reference import all_paths, joined, random_arrays, seeded, small_problems


def check_against_enumeration(start, trans, table, sequences):
    symbols, lengths = joined(sequences)
    n, weights = len(start), np.arange(len(sequences)) / 2
    totals, bests, prefixes, filtered, smoothed = [], [], [], [], []
    starts, moves, emitted = np.zeros(n), np.zeros((n, n)), np.zeros(table.shape)
    for sequence, weight in zip(sequences, weights, strict=True):
        for t in range(len(sequence)):
            paths = all_paths(start, trans, table[sequence[: t + 1]])
            total = sum(paths.values())
            prefixes.append(total)
            filtered.append(
                [sum(p / total for z, p in paths.items() if z[t] == s) for s in range(n)]
            )
        totals.append(total)
        bests.append(max(paths.values(), default=0))
        states = np.zeros((len(sequence), n))
        for path, probability in paths.items():
            states[range(len(path)), path] += probability / total
            for a, b in pairwise(path):
                moves[a, b] += weight * probability / total
        smoothed.extend(states)
        starts += weight * states[0]
        np.add.at(emitted, sequence, weight * states)

    arguments = (start, trans, table[symbols], lengths)
    assert_allclose(np.exp(hmm.log_likelihoods(*arguments)), totals)
    assert_allclose(np.exp(hmm.viterbi(*arguments)[0]), bests)
    assert_allclose(np.exp(hmm.k_viterbi(*arguments, k=2)[0][:, 0]), bests)
    assert_allclose(np.exp(hmm.forward_filter(*arguments)[0]), prefixes)
    assert_allclose(hmm.forward_filter(*arguments)[1], filtered, atol=1e-12)
    assert_allclose(hmm.posteriors(*arguments)[1], smoothed, atol=1e-12)
    counts = hmm.expected_counts(
        start, trans, table, lengths, symbols=symbols, sample_weight=weights
    )
    assert_allclose(np.exp(counts.log_likelihoods), totals)
    for found, expected in zip(counts[1:], (starts, moves, emitted), strict=True):
        assert_allclose(found, expected, atol=1e-12)


@seeded
@given(small_problems())
def test_every_function_agrees_with_enumeration(problem):
    (start, trans, emissions), sequences = problem
    check_against_enumeration(start, trans, 7 * emissions.T, sequences)


def test_steps_too_unlikely_for_scaling_agree_with_enumeration():
    trans = np.array([[1, 1e-70, 0], [0, 1, 1e-70], [1e-70, 0, 1]])
    table = np.array([[1, 1e-70, 0], [1e-70, 1, 3e-70], [0, 1e-70, 1]])
    check_against_enumeration(np.eye(3)[0], trans, table, [[0], [0, 1, 2], [1, 1, 0, 2], [0, 2]])


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_the_scale_of_the_likelihoods_only_shifts_the_score(scale):
    start, trans, emissions = random_arrays(4, 50)
    plain, scaled = (hmm.posteriors(start, trans, emissions.T * s) for s in (1, scale))
    assert_allclose(scaled[0], plain[0] + 50 * np.log(scale))
    assert_allclose(scaled[1], plain[1])


def test_a_state_that_fades_beyond_floats_can_still_win():
    symbols = np.repeat([0, 1], [1000, 1500])
    arguments = ([0.5, 0.5], np.eye(2), [[0.9, 0.1], [0.1, 0.9]])
    expected = np.log(0.5) + 1000 * np.log(0.1) + 1500 * np.log(0.9)
    assert_allclose(hmm.log_likelihoods(*arguments, symbols=symbols), expected)
    assert_allclose(hmm.forward_filter(*arguments, symbols=symbols)[0][-1], expected)
    assert_allclose(hmm.posteriors(*arguments, symbols=symbols)[1][:, 1], 1)
    counts = hmm.expected_counts(*arguments, symbols=symbols, sample_weight=[0])
    assert_allclose(counts.log_likelihoods, expected)


def test_an_impossible_sequence_has_no_path_and_spoils_no_other():
    log_probs, states = hmm.viterbi([1, 0], np.eye(2), np.eye(2), [2, 1], symbols=[0, 1, 0])
    assert_array_equal(log_probs, [-np.inf, 0])
    assert_array_equal(states, [-1, -1, 0])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"startprob": [1.0]}, r"startprob must have shape \(2,\)"),
        ({"transmat": [[1, 0], [0.5, 0.4]]}, "Row 1 of transmat must sum to 1"),
        ({"transmat": [[2, -1], [0, 1]]}, r"transmat\[0, 1\] is -1"),
        ({"likelihood": [[1, np.nan]]}, r"likelihood\[0, 1\] is nan"),
        ({"likelihood": [1, 1]}, "a column per state"),
        ({"likelihood": np.empty((0, 2))}, "likelihood is empty"),
        ({"symbols": [0, 3]}, "Row 1: symbol 3 is out of range"),
        ({"lengths": [2, 2]}, "lengths add up to 4"),
    ],
)
def test_bad_arrays_are_refused(change, message):
    good = {"startprob": [1, 0], "transmat": np.eye(2), "likelihood": np.ones((3, 2))}
    with pytest.raises(ValueError, match=message):
        hmm.log_likelihoods(**good | change)
