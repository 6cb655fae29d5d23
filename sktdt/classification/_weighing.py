"""Weighing several models by how well they do on stories that they were not trained on."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from ..hmm import KViterbiHMM

# Precisions of a pool's Gaussian priors: on the weights, in standard units, and on the offsets.
_WEIGHT_PRECISION, _OFFSET_PRECISION = 3.0, 2.0
# With next to no data, a pool's weights add up to this, and a mixture has this sharpness.
USUAL_SHARPNESS = 2.0
_SHARPNESSES = np.geomspace(0.125, 16, 15, dtype=np.float32)
# The same for unfinished stories of 1 event, 2 to 3, 4 to 7, and more.
USUAL_SHARPNESSES = (0.7, 1.0, 1.4, USUAL_SHARPNESS)
_UNFINISHED = np.geomspace(1 / 32, 16, 13, dtype=np.float32)
_MOST_CUTS = 200
_LEAST_SPREAD = 0.02
# More iterations take longer and classify no better.
_MIXTURE_ITERATIONS = 12


class HeldOut(NamedTuple):
    """The truth about held-out stories."""

    labels: np.ndarray
    weights: np.ndarray
    lengths: np.ndarray
    log_prior: np.ndarray

    def log_loss(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        """The total log loss of scores (classes, stories), and its gradient."""
        logs, true = log_softmax(scores, axis=0), (self.labels, np.arange(len(self.labels)))
        gradient = np.exp(logs)
        gradient[true] -= 1
        return -logs[true] @ self.weights, gradient * self.weights

    def log_losses(self, scores: np.ndarray) -> np.ndarray:
        """The total log loss of each table in scores (..., classes, stories)."""
        logs = log_softmax(scores.astype(np.float32), axis=-2)
        return -logs[..., self.labels, np.arange(len(self.labels))] @ self.weights


def fit_mixture(
    probabilities: np.ndarray, unfinished: np.ndarray, truth: HeldOut
) -> tuple[np.ndarray, np.ndarray]:
    """The shares (classes, models) with which tempered Bayes' rule has the least log loss.

    `probabilities` is (classes, models, steps). A class's logits are those that all classes share
    plus its own, each with a standard normal prior. Also returned is the best sharpness for each
    octave of length, up to the stories' `unfinished` lengths, and then for whole stories.
    """
    n_classes, n_models, _ = probabilities.shape
    firsts, roots = truth.lengths.cumsum() - truth.lengths, np.sqrt(truth.lengths)
    # The loss is far steeper in the sharpness than in a logit, which would slow the solver.
    stride = 0.15

    def unpack(point: np.ndarray) -> tuple[np.ndarray, float]:
        logits = point[1:].reshape(n_classes + 1, n_models)
        return softmax(logits[0] + logits[1:], axis=1), USUAL_SHARPNESS * np.exp(stride * point[0])

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        shares, sharpness = unpack(point)
        mixed = (shares.astype(np.float32)[:, None] @ probabilities)[:, 0]
        joint = np.add.reduceat(np.log(mixed), firsts, axis=1) + truth.log_prior[:, None]
        loss, slopes = truth.log_loss(joint * (sharpness / roots))
        slopes *= sharpness / roots
        by_step = np.repeat(slopes.astype(np.float32), truth.lengths, axis=1) / mixed
        by_share = (probabilities @ by_step[:, :, None])[:, :, 0]
        by_logit = shares * (by_share - (shares * by_share).sum(axis=1, keepdims=True))
        gradient = [[stride * np.vdot(slopes, joint)], by_logit.sum(axis=0), by_logit.ravel()]
        return loss, np.concatenate(gradient)

    precision = np.append(stride**2, np.ones((n_classes + 1) * n_models))
    shares, sharpness = unpack(
        _minimize(objective, 0 * precision, precision, 1e-3, _MIXTURE_ITERATIONS)
    )
    logs = np.log(shares.astype(np.float32)[:, None] @ probabilities)[:, 0]
    return shares, np.append(_sharpness_by_length(logs, unfinished, truth), sharpness)


def _sharpness_by_length(logs: np.ndarray, unfinished: np.ndarray, truth: HeldOut) -> list[float]:
    """For unfinished stories of 1 event, 2 to 3, 4 to 7 and so on; `logs` is (classes, steps).

    A story's first events may tell much less than its later ones, or much more.
    """
    sums = np.pad(logs.cumsum(axis=1, dtype=float), ((0, 0), (1, 0)))
    firsts, result = truth.lengths.cumsum() - truth.lengths, []
    for octave in range(int(unfinished.max()).bit_length()):
        rows = np.flatnonzero(unfinished >= 2**octave)
        rows = rows[:: -(-len(rows) // _MOST_CUTS)]
        lengths = np.minimum(2**octave + rows % 2**octave, unfinished[rows])
        cut = HeldOut(truth.labels[rows], truth.weights[rows], lengths, truth.log_prior)
        joint = sums[:, firsts[rows] + lengths] - sums[:, firsts[rows]] + cut.log_prior[:, None]
        losses = cut.log_losses(np.multiply.outer(_UNFINISHED, joint / np.sqrt(lengths)))
        usual = USUAL_SHARPNESSES[min(octave, len(USUAL_SHARPNESSES) - 1)]
        result.append(_UNFINISHED[(losses + np.log(_UNFINISHED / usual) ** 2 / 2).argmin()])
    return result


def best_alone(log_likelihoods: np.ndarray, truth: HeldOut) -> int:
    """Which model of (stories, models, classes) has the least log loss at its best sharpness."""
    if log_likelihoods.shape[1] == 1:
        return 0
    # At a sharpness of 0 all models tie, so the first wins when none is of use.
    scores = np.multiply.outer(
        np.append(0, _SHARPNESSES[2::2]), _standardize(log_likelihoods, truth)[0]
    )
    return int(truth.log_losses(scores + truth.log_prior[:, None]).min(axis=0).argmin())


def likeliest_shares(probabilities: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The shares of the models (columns) that make the steps (rows) most likely."""
    n_steps, n_models = probabilities.shape
    # A mixture is an HMM of one step. Each row is a symbol; one more takes the remaining mass.
    hmm = KViterbiHMM(n_models, 1.1, n_iter=20, params="s", init_params="", n_jobs=1)
    hmm.startprob_, hmm.transmat_ = np.full(n_models, 1 / n_models), np.eye(n_models)
    emissions = probabilities.T / (n_steps + 1)
    hmm.emissionprob_ = np.column_stack([emissions, 1 - emissions.sum(axis=1)])
    if n_steps:
        hmm.fit(np.arange(n_steps), np.ones(n_steps, int), weights)
    return hmm.startprob_


class Pool(NamedTuple):
    """score(class) = sum of weight * log-likelihood / sqrt(length) + offset(class)."""

    weights: np.ndarray
    offsets: np.ndarray

    def scores(self, log_likelihoods: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Scores (stories, classes) from log-likelihoods (stories, models, classes)."""
        return self.weights @ log_likelihoods / np.sqrt(lengths)[:, None] + self.offsets

    @classmethod
    def fit(cls, log_likelihoods: np.ndarray, truth: HeldOut, signs: np.ndarray) -> "Pool":
        """Minimise the penalised log loss. Each weight has the sign in `signs`, or is 0."""
        used = np.flatnonzero(signs)
        evidence, spreads = _standardize(log_likelihoods[:, used], truth)
        sizes, flat = evidence.shape[:2], evidence.reshape(len(used), -1) * signs[used, None]

        def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
            scores = (point[: len(used)] @ flat).reshape(evidence.shape[1:])
            loss, slopes = truth.log_loss(scores + (point[len(used) :] + truth.log_prior)[:, None])
            return loss, np.append(flat @ slopes.ravel(), slopes.sum(axis=1))

        centre = np.repeat([USUAL_SHARPNESS / len(used), 0.0], sizes)
        precision = np.repeat([_WEIGHT_PRECISION, _OFFSET_PRECISION], sizes)
        bounds = [(0, None)] * sizes[0] + [(None, None)] * sizes[1]
        found, weights = _minimize(objective, centre, precision, 1e-4, 50, bounds), 0 * signs
        weights[used] = found[: len(used)] * signs[used] / spreads
        return cls(weights, found[len(used) :])


def _standardize(log_likelihoods: np.ndarray, truth: HeldOut) -> tuple[np.ndarray, np.ndarray]:
    """Evidence (models, classes, stories) with unit spread, and each model's spread before that."""
    evidence = np.ascontiguousarray(log_likelihoods.transpose(1, 2, 0)) / np.sqrt(truth.lengths)
    evidence -= evidence.mean(axis=1, keepdims=True)
    spreads = np.sqrt((evidence**2).mean(axis=(1, 2)) + _LEAST_SPREAD**2)
    return evidence / spreads[:, None, None], spreads


def _minimize(
    objective: Callable[[np.ndarray], tuple[float, np.ndarray]],
    centre: np.ndarray,
    precision: np.ndarray,
    tolerance: float,
    n_iter: int,
    bounds: list | None = None,
) -> np.ndarray:
    """The least of `objective`, which also gives its gradient, under a Gaussian prior."""

    def penalised(point: np.ndarray) -> tuple[float, np.ndarray]:
        (loss, gradient), pull = objective(point), precision * (point - centre)
        return loss + pull @ (point - centre) / 2, gradient + pull

    options = {"ftol": tolerance, "maxiter": n_iter}
    return minimize(
        penalised, centre, method="L-BFGS-B", jac=True, bounds=bounds, options=options
    ).x
