"""The fitted model: the class HMMs, and the refinement that is pooled with them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..hmm import KViterbiHMM
from ._contexts import SIGNS, ContextModels
from ._pooling import HeldOut, Pool, log_normalize, mixture_weights
from ._stories import END, Corpus, Stories

# The HMM comes first wherever the models are listed.
_SIGNS = np.concatenate([[1.0], SIGNS])
_MIXTURE_STEPS = 2000
_BATCH_CELLS = 300_000


@dataclass
class Refinement:
    """The context models, and the weights with which they join the HMMs."""

    contexts: ContextModels
    finished: Pool
    unfinished: Pool
    shares: np.ndarray  # in the mixture that predicts the next event

    @classmethod
    def untrained(cls, corpus: Corpus) -> "Refinement":
        """Equal weights, for when no story can be held out."""
        pool = Pool(np.where(_SIGNS > 0, 2 / len(_SIGNS), 0.0), np.zeros(corpus.n_classes))
        return cls(ContextModels(corpus), pool, pool, (_SIGNS >= 0) / np.sum(_SIGNS >= 0))

    @classmethod
    def fit(
        cls, corpus: Corpus, chosen: np.ndarray, prefixes: np.ndarray, truth: HeldOut, random: Any
    ) -> "Refinement":
        """Learn from the `chosen` stories, whose held-out HMM log-likelihoods are `prefixes`."""
        contexts, stories = ContextModels(corpus), corpus.stories.select(chosen)
        n_events = np.maximum(stories.lengths - stories.ended(), 1)
        cuts = stories.firsts + random.randint(n_events)
        sampled = np.flatnonzero(random.rand(len(prefixes)) * len(prefixes) < _MIXTURE_STEPS)
        steps = np.unique(np.concatenate([stories.lasts, cuts, sampled]))
        scores = contexts.score_left_out(np.flatnonzero(corpus.stories.per_step(chosen))[steps])

        def fit_pool(lasts: np.ndarray) -> Pool:
            evidence = _join(prefixes[lasts], scores.log_likelihoods[steps.searchsorted(lasts)])
            return Pool.fit(evidence, truth._replace(lengths=lasts - stories.firsts + 1), _SIGNS)

        labels = stories.per_step(truth.labels)[sampled]
        counted = scores.probabilities[steps.searchsorted(sampled), :, labels]
        hidden = _step_probabilities(stories, prefixes)[sampled, labels]
        seen = counted[:, 0] < 1
        weights = stories.per_step(truth.weights)[sampled]
        shares = mixture_weights(_join(hidden, counted)[seen], weights[seen])
        return cls(contexts, fit_pool(stories.lasts), fit_pool(cuts), shares)


@dataclass
class Model:
    """Everything that prediction needs."""

    hmms: list[KViterbiHMM]
    log_prior: np.ndarray
    refinement: Refinement | None

    def log_likelihoods(self, stories: Stories, paths: str) -> np.ndarray:
        """Each story's log-likelihood under each class's HMM."""
        scores = [hmm.score_sequences(stories.symbols, stories.lengths, paths) for hmm in self.hmms]
        return np.stack(scores, axis=1)

    def log_proba(self, stories: Stories, paths: str) -> np.ndarray:
        """Each story's class log-probabilities."""
        scores = self.log_likelihoods(stories, paths)
        if self.refinement:
            counted = [
                self.refinement.contexts.score(batch, batch.lasts).log_likelihoods
                for batch in self._batches(stories)
            ]
            evidence = _join(scores, np.concatenate(counted))
            scores = self._pool(self.refinement, evidence, stories.lengths, stories.ended())
        return log_normalize(scores + self.log_prior)

    def follow(self, stories: Stories) -> tuple[np.ndarray, np.ndarray]:
        """After each step, the class probabilities; and how likely the step was in each class."""
        filtered = [hmm.filter(stories.symbols, stories.lengths)[0] for hmm in self.hmms]
        scores = np.stack(filtered, axis=1)
        chances = _step_probabilities(stories, scores)
        if self.refinement:
            counted = self.refinement.contexts.score(stories, np.arange(len(scores)))
            evidence = _join(scores, counted.log_likelihoods)
            ended = stories.symbols == END
            scores = self._pool(self.refinement, evidence, stories.positions() + 1, ended)
            unseen = stories.symbols[:, None] == self.refinement.contexts.corpus.n_symbols
            mixed = self._mix(self.refinement, chances, counted.probabilities)
            chances = np.where(unseen, chances, mixed)
        return np.exp(log_normalize(scores + self.log_prior)), chances

    def forecasts(self, stories: Stories) -> np.ndarray:
        """The probability that each step had, given only the steps before it."""
        result = []
        for batch in self._batches(stories):
            proba, chances = self.follow(batch)
            before = np.roll(proba, 1, axis=0)
            before[batch.firsts] = np.exp(self.log_prior)
            result.append((before * chances).sum(axis=1))
        return np.concatenate(result)

    def next_symbol(self, events: np.ndarray) -> np.ndarray:
        """The probability of each symbol, and last of an unseen one, after one story's `events`."""
        story = Stories(np.append(events, END), np.array([len(events) + 1]))
        if len(events):
            proba = self.follow(story)[0][-2]
            states = [hmm.filter(events)[1][-1] @ hmm.transmat_ for hmm in self.hmms]
        else:
            proba, states = np.exp(self.log_prior), [hmm.startprob_ for hmm in self.hmms]
        emitted = [state @ hmm.emissionprob_ for state, hmm in zip(states, self.hmms, strict=True)]
        chances = np.stack(emitted, axis=1)
        if self.refinement:
            counted = self.refinement.contexts.alternatives(story)
            chances[:-1] = self._mix(self.refinement, chances[:-1], counted)
        return chances @ proba

    def _batches(self, stories: Stories) -> Any:
        return stories.batches(_BATCH_CELLS // (len(self.hmms) + 2))

    @staticmethod
    def _pool(
        refinement: Refinement, evidence: np.ndarray, lengths: np.ndarray, ended: np.ndarray
    ) -> np.ndarray:
        finished = refinement.finished.scores(evidence, lengths)
        return np.where(ended[:, None], finished, refinement.unfinished.scores(evidence, lengths))

    def _mix(self, refinement: Refinement, hidden: np.ndarray, counted: np.ndarray) -> np.ndarray:
        """Mix the models' probabilities of known symbols. Only the HMMs' allow for unseen ones."""
        known = 1 - self.hmms[0].emissionprob_[0, -1]
        return refinement.shares @ _join(hidden, counted * known)


def _join(hidden: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """The HMMs' values and the context models', along one axis of models."""
    return np.concatenate([hidden[:, None], counted], axis=1)


def _step_probabilities(stories: Stories, prefixes: np.ndarray) -> np.ndarray:
    """Each step's probability given the steps before it, from the prefixes' log-likelihoods."""
    logs = np.diff(prefixes, axis=0, prepend=0.0)
    logs[stories.firsts] = prefixes[stories.firsts]
    return np.exp(logs)
