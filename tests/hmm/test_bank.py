import pytest
from numpy.testing import assert_array_equal

from sktdt.hmm import ModelBank
from tests.hmm.reference import by_hand, random_arrays, random_sequences


def test_a_bank_gives_what_its_models_do():
    X, lengths = random_sequences(40, 30, 6)
    models = [by_hand(*random_arrays(n_states, 6)) for n_states in (1, 3, 3, 11)]
    expected = [model.filter(X, lengths)[0] for model in models]
    assert_array_equal(ModelBank(models).prefix_log_likelihoods(X, lengths), expected)


def test_symbols_must_fit_every_model():
    models = [by_hand(*random_arrays(2, n_symbols)) for n_symbols in (6, 5)]
    with pytest.raises(ValueError, match="shape"):
        ModelBank(models)
    with pytest.raises(ValueError, match="out of range"):
        ModelBank(models[:1]).prefix_log_likelihoods([6])
