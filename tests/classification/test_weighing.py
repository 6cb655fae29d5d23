import numpy as np
from numpy.testing import assert_allclose
from scipy.special import softmax

from sktdt.classification._weighing import HeldOut, Pool, best_alone, fit_mixture, likeliest_shares


def planted(weights, offsets, n=6000):
    random = np.random.default_rng(0)
    evidence, lengths = random.normal(size=(n, len(weights), 3)), random.integers(1, 5, n)
    proba = softmax(np.array(weights) @ evidence / np.sqrt(lengths)[:, None] + offsets, axis=1)
    labels = (proba.cumsum(axis=1) < random.random((n, 1))).sum(axis=1)
    return evidence, HeldOut(labels, np.ones(n), lengths, np.log(np.full(3, 1 / 3)))


def test_the_pool_recovers_planted_weights_and_offsets():
    pool = Pool.fit(*planted([1.5, 0.0, -0.7], [0.5, 0, -0.5]), signs=np.array([1.0, 1.0, -1.0]))
    assert_allclose(pool.weights, [1.5, 0, -0.7], atol=0.08)
    assert_allclose(pool.offsets, [0.5, 0, -0.5], atol=0.08)


def test_a_model_that_points_the_wrong_way_gets_no_weight():
    pool = Pool.fit(*planted([1.0, -1.0, 1.0], [0, 0, 0]), signs=np.array([1.0, 1.0, 0.0]))
    assert pool.weights[0] > 0.5
    assert_allclose(pool.weights[1:], 0, atol=1e-12)


def test_the_best_model_wins_whatever_its_scale():
    evidence, truth = planted([0.3, 1.5, 0.0], [0, 0, 0], n=500)
    assert best_alone(evidence * np.array([1, 100, 1])[:, None], truth) == 1


def test_each_class_gets_the_model_that_tells_it_apart():
    random, n = np.random.default_rng(0), 400
    labels = random.integers(2, size=n)
    probabilities = random.uniform(0.1, 0.9, (2, 3, n)).astype(np.float32)
    for label in (0, 1):
        probabilities[label, label] = np.where(labels == label, 0.6, 0.3)
    truth = HeldOut(labels, np.ones(n), np.ones(n, int), np.log([0.5, 0.5]))
    shares, sharpness = fit_mixture(probabilities, truth.lengths, truth)
    assert shares.diagonal().min() > 0.7
    assert sharpness.min() > 4


def test_the_likeliest_shares_recover_the_sources():
    sources = np.array([[0.9, 0.1], [0.1, 0.9]])
    steps = sources[np.repeat([0, 1], [740, 260])]
    assert_allclose(likeliest_shares(steps, np.ones(1000)), [0.8, 0.2], atol=0.005)
