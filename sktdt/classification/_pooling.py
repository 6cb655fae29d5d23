"""Weighing several models by how well they do on stories that they were not trained on."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

# Precisions of the Gaussian priors on the weights, in standard units, and on the class offsets.
_WEIGHT_PRECISION, _OFFSET_PRECISION = 3.0, 2.0
# With next to no data, the models count equally and their weights add up to this.
_PRIOR_TOTAL = 2.0
_LEAST_SPREAD = 0.02
# Offsets are searched above minus this, so that one solver of non-negative problems serves.
_OFFSET_RANGE = 50.0
_TEMPERATURES = np.array([0.0, 0.25, 0.5, 0.75, 1.1, 1.6, 2.4, 4.0, 8.0])


def log_normalize(scores: np.ndarray, axis: int = -1) -> np.ndarray:
    """scipy's log_softmax, without its overhead, which would be most of a small fit."""
    shifted = scores - scores.max(axis, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


class HeldOut(NamedTuple):
    """The truth about held-out stories."""

    labels: np.ndarray
    weights: np.ndarray
    lengths: np.ndarray
    log_prior: np.ndarray


class Pool(NamedTuple):
    """score(class) = sum of weight * log-likelihood / sqrt(length) + offset(class).

    The events of a story are not independent, so their evidence is let grow with the root of their
    number only.
    """

    weights: np.ndarray
    offsets: np.ndarray

    def scores(self, log_likelihoods: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Scores (stories, classes) from log-likelihoods (stories, models, classes)."""
        return self.weights @ log_likelihoods / np.sqrt(lengths)[:, None] + self.offsets

    @classmethod
    def fit(cls, log_likelihoods: np.ndarray, truth: HeldOut, signs: np.ndarray) -> "Pool":
        """Minimise the penalised log loss. Each weight has the sign in `signs`, or is 0."""
        used = np.flatnonzero(signs)
        evidence, spreads = _standardize(log_likelihoods[:, used], truth.lengths)
        evidence *= signs[used, None, None]
        found = _newton(evidence, truth)
        weights = np.zeros(len(signs))
        weights[used] = found[: len(used)] * signs[used] / spreads
        return cls(weights, found[len(used) :])


def _standardize(log_likelihoods: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Evidence (models, classes, stories) with unit spread, and each model's spread before that."""
    evidence = np.ascontiguousarray(log_likelihoods.transpose(1, 2, 0)) / np.sqrt(lengths)
    evidence -= evidence.mean(axis=1, keepdims=True)
    spreads = np.sqrt((evidence**2).mean(axis=(1, 2)) + _LEAST_SPREAD**2)
    return evidence / spreads[:, None, None], spreads


def _newton(evidence: np.ndarray, truth: HeldOut) -> np.ndarray:
    """The weights and then the offsets, by Newton's method with bounds."""
    n_models, n_classes, n_stories = evidence.shape
    flat, target = (
        evidence.reshape(n_models, -1),
        np.eye(n_classes)[:, truth.labels] * truth.weights,
    )
    sizes = [n_models, n_classes]
    precision = np.repeat([_WEIGHT_PRECISION, _OFFSET_PRECISION], sizes)
    centre = np.repeat([_PRIOR_TOTAL / n_models, 0.0], sizes)
    floor = np.repeat([0.0, -_OFFSET_RANGE], sizes)

    def evaluate(point: np.ndarray) -> tuple[float, np.ndarray]:
        scores = (point[:n_models] @ flat).reshape(n_classes, n_stories)
        logs = log_normalize(scores + (point[n_models:] + truth.log_prior)[:, None], axis=0)
        return precision @ (point - centre) ** 2 / 2 - np.vdot(logs, target), np.exp(logs)

    point = centre / 2
    loss, proba = evaluate(point)
    for _ in range(30):
        mass = proba * truth.weights
        error = mass - target
        gradient = np.concatenate([flat @ error.ravel(), error.sum(axis=1)])
        gradient += precision * (point - centre)
        centred = evidence - np.einsum("mcs,cs->ms", evidence, proba)[:, None]
        weighted = centred * mass
        hessian = np.diag(precision + np.concatenate([np.zeros(n_models), mass.sum(axis=1)]))
        hessian[:n_models, :n_models] += (
            weighted.reshape(flat.shape) @ centred.reshape(flat.shape).T
        )
        hessian[n_models:, :n_models] = weighted.sum(axis=2).T  # Cholesky reads the lower half
        hessian[n_models:, n_models:] -= mass @ proba.T
        root = np.linalg.cholesky(hessian)
        goal = root.T @ (point - floor) - np.linalg.solve(root, gradient)
        step = nnls(root.T, goal, maxiter=100 * len(goal))[0] + floor - point
        if -gradient @ step < 0.02:
            return point + step
        while (trial := evaluate(point + step))[0] > loss:
            step /= 2
        point, (loss, proba) = point + step, trial
    return point


def best_alone(log_likelihoods: np.ndarray, truth: HeldOut) -> int:
    """Which model of (stories, models, classes) has the least log loss at its best temperature."""
    evidence = _standardize(log_likelihoods, truth.lengths)[0].astype(np.float32)
    scores = np.multiply.outer(_TEMPERATURES.astype(np.float32), evidence)
    logs = log_normalize(scores + truth.log_prior[:, None].astype(np.float32), axis=2)
    gains = logs[:, :, truth.labels, np.arange(len(truth.labels))] @ truth.weights
    return int(gains.max(axis=0).argmax())


def mixture_weights(probabilities: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The shares of the models (columns) that make the steps (rows) most likely, by EM."""
    n_models = probabilities.shape[1]
    shares = np.full(n_models, 1 / n_models)
    for _ in range(40):
        shares = shares * ((weights / (probabilities @ shares)) @ probabilities) + 0.1
        shares /= shares.sum()
    return shares
