"""The fitted model of every class: its HMM, and the context models that are mixed with it."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import log_softmax, softmax

from ..hmm import KViterbiHMM, ModelBank
from ._contexts import MODELS, SIGNS, ContextModels, log_products
from ._stories import END, Corpus, NumberedStories
from ._weighing import (
    USUAL_SHARPNESS,
    USUAL_SHARPNESSES,
    HeldOut,
    Pool,
    fit_mixture,
    likeliest_shares,
)

# A class's mixture leaves out the model of the other classes.
_MIXED = SIGNS >= 0
_FORECAST_STEPS = 2000
_BATCH_CELLS = 1_000_000
# In a long story a left-to-right HMM's first states underflow, and filtering takes ten times as
# long. A mixture's HMMs may move back with this chance, which prevents that.
_LEAST_TRANSITION = 1e-60
# Long stories are cut short while the shares are fitted, to keep this many probabilities at most.
_MOST_PROBABILITIES = 2e7


@dataclass
class Blend:
    """The context models, and how they join the HMMs. A pair is for (unfinished, finished)."""

    contexts: ContextModels
    next_shares: np.ndarray  # (models,) in the mixture that forecasts the next event
    class_shares: np.ndarray  # (classes, models) in each class's model of a story
    sharpness: np.ndarray  # for each octave of an unfinished story's length, then for finished
    pools: list[Pool] | None  # a pair, which decides in place of Bayes' rule

    @classmethod
    def even(cls, corpus: Corpus, refine: bool) -> "Blend":
        """Equal weights, as when no story can be held out."""
        shares = np.tile(_MIXED / _MIXED.sum(), (corpus.n_classes, 1))
        pool = Pool((SIGNS > 0) * USUAL_SHARPNESS / len(MODELS), np.zeros(corpus.n_classes))
        pools = [pool, pool] if refine else None
        # Models of one story each are surer than they have reason to be.
        sharpness = np.append(USUAL_SHARPNESSES, USUAL_SHARPNESS) / 2
        return cls(ContextModels(corpus), shares[0], shares, sharpness, pools)

    def fit(
        self,
        chosen: np.ndarray,
        stories: NumberedStories,
        prefixes: np.ndarray,
        truth: HeldOut,
        random: np.random.RandomState,
    ) -> None:
        """Learn from the `chosen` training `stories`, with their held-out HMM log-likelihoods."""
        room = _MOST_PROBABILITIES / self.class_shares.size / len(stories)
        whole = np.minimum(stories.lengths, np.inf if self.pools else max(room, 1)).astype(int)
        sampled = random.rand(len(stories.symbols)) * len(stories.symbols) < _FORECAST_STEPS
        unfinished = np.clip(stories.lengths - stories.ended(), 1, whole)
        cut = 1 + random.randint(unfinished)
        truths = [truth._replace(lengths=cut), truth._replace(lengths=whole)]
        # Pools read a story at its cut and at its end; a mixture reads every step.
        wanted = stories.positions() < stories.per_step(0 * whole if self.pools else whole)
        wanted[stories.firsts + cut - 1] = wanted[stories.firsts + whole - 1] = True
        labels, parts, forecasts = stories.per_step(truth.labels), [], []
        hidden, bounds = _step_probabilities(stories, prefixes), np.append(0, wanted.cumsum())
        mixable = np.empty((len(hidden), _MIXED.sum(), 0 if self.pools else bounds[-1]), np.float32)
        for batch, steps, table in self.contexts.tables(stories, hidden, np.flatnonzero(chosen)):
            forecasts.append(table[labels[steps][sampled[steps]], :, sampled[steps]])
            if self.pools:
                parts.append(log_products(table, batch.lengths, wanted[steps]))
                continue
            kept = table if wanted[steps].all() else table[..., wanted[steps]]
            for place, model in enumerate(np.flatnonzero(_MIXED)):
                mixable[:, place, bounds[steps.start] : bounds[steps.stop]] = kept[:, model]
        own = np.concatenate(forecasts)
        seen, weights = own[:, 1] < 1, stories.per_step(truth.weights)[sampled]
        self.next_shares = likeliest_shares(own[seen], weights[seen])
        if not self.pools:
            self.class_shares[:, _MIXED], self.sharpness = fit_mixture(
                mixable, unfinished, truths[1]
            )
            return
        self.class_shares[:] = self.next_shares
        evidence = np.concatenate(parts)
        for ended, part in enumerate(truths):
            lasts = bounds[stories.firsts + part.lengths - 1]
            self.pools[ended] = Pool.fit(evidence[lasts], part, SIGNS)


@dataclass
class ClassModels:
    """Everything that prediction needs."""

    hmms: list[KViterbiHMM]
    log_prior: np.ndarray
    blend: Blend | None

    @cached_property
    def _bank(self) -> ModelBank:
        filters = self.hmms
        if self.blend and not self.blend.pools:
            filters = [copy(hmm) for hmm in self.hmms]
            for hmm in filters:
                hmm.transmat_ = np.maximum(hmm.transmat_, _LEAST_TRANSITION)
        return ModelBank(filters)

    def hmm_log_likelihoods(self, stories: NumberedStories, paths: str) -> np.ndarray:
        """Each story's log-likelihood under each class's HMM."""
        scores = [hmm.score_sequences(stories.symbols, stories.lengths, paths) for hmm in self.hmms]
        return np.stack(scores, axis=1)

    def joint_log_proba(self, stories: NumberedStories, paths: str) -> np.ndarray:
        """log P(story, class) for each story and class."""
        if not (blend := self.blend):
            return self.hmm_log_likelihoods(stories, paths) + self.log_prior
        result = [
            np.add.reduceat(np.log(self._mix(blend.class_shares, table, batch)), batch.firsts)
            for batch, table in self._tables(blend, stories)
        ]
        return np.concatenate(result) + self.log_prior

    def log_proba(self, stories: NumberedStories, paths: str) -> np.ndarray:
        """Each story's class log-probabilities."""
        if (blend := self.blend) and blend.pools:
            # The HMMs' part is filled in afterwards, because it may be that of the best path.
            blank = np.broadcast_to(1.0, (len(self.hmms), len(stories.symbols)))
            parts = [
                log_products(
                    table, batch.lengths, batch.positions() == batch.per_step(batch.lengths - 1)
                )
                for batch, _, table in blend.contexts.tables(stories, blank)
            ]
            scores = np.concatenate(parts)
            scores[:, 0] = self.hmm_log_likelihoods(stories, paths)
        else:
            scores = self.joint_log_proba(stories, paths)
        return log_softmax(self._decide(scores, stories.lengths, stories.ended()), axis=1)

    def follow(
        self, stories: NumberedStories
    ) -> Iterator[tuple[NumberedStories, np.ndarray, np.ndarray]]:
        """Batches; their class probabilities after each step; and its forecast in each class."""
        if not (blend := self.blend):
            for batch, prefixes in self._prefixes(stories):
                proba = softmax(prefixes + self.log_prior, axis=1)
                yield batch, proba, _step_probabilities(batch, prefixes).T
            return
        for batch, table in self._tables(blend, stories):
            every = np.ones(len(batch.symbols), bool)
            if blend.pools:
                scores = log_products(table, batch.lengths, every)
            else:
                mixed = blend.class_shares[:, None] @ table
                scores = log_products(mixed, batch.lengths, every)[:, 0] + self.log_prior
            scores = self._decide(scores, batch.positions() + 1, batch.symbols == END)
            yield batch, softmax(scores, axis=1), self._mix(blend.next_shares, table, batch)

    def forecasts(self, stories: NumberedStories) -> np.ndarray:
        """The probability that each step had, given only the steps before it."""
        result = []
        for batch, proba, chances in self.follow(stories):
            before = np.roll(proba, 1, axis=0)
            before[batch.firsts] = np.exp(self.log_prior)
            result.append((before * chances).sum(axis=1))
        return np.concatenate(result)

    def next_symbol(self, events: np.ndarray) -> np.ndarray:
        """The probability of each known symbol after one story's `events`."""
        story = NumberedStories(np.append(events, END), np.array([len(events) + 1]))
        if len(events):
            proba = next(self.follow(story))[1][-2]
            states = [hmm.filter(events)[1][-1] @ hmm.transmat_ for hmm in self.hmms]
        else:
            proba, states = np.exp(self.log_prior), [hmm.startprob_ for hmm in self.hmms]
        emitted = [state @ hmm.emissionprob_ for state, hmm in zip(states, self.hmms, strict=True)]
        chances = np.stack(emitted)[:, :-1]
        if blend := self.blend:
            known = 1 - self._novelty
            chances = (
                known * blend.next_shares @ blend.contexts.alternatives(story, chances / known)
            )
        return proba @ chances

    @property
    def _novelty(self) -> float:
        """The chance of an unseen symbol, which is the same in every state and class."""
        return self.hmms[0].emissionprob_[0, -1]

    def _prefixes(self, stories: NumberedStories) -> Iterator[tuple[NumberedStories, np.ndarray]]:
        for batch, _, _ in stories.batches(_BATCH_CELLS // (len(self.hmms) + 16)):
            yield batch, self._bank.prefix_log_likelihoods(batch.symbols, batch.lengths).T

    def _tables(
        self, blend: Blend, stories: NumberedStories
    ) -> Iterator[tuple[NumberedStories, np.ndarray]]:
        """Batches, with each model's probability of each step given that its symbol is known."""
        for part, prefixes in self._prefixes(stories):
            hidden = _step_probabilities(part, prefixes) / (1 - self._novelty)
            for batch, _, table in blend.contexts.tables(part, hidden):
                yield batch, table

    def _mix(self, shares: np.ndarray, table: np.ndarray, batch: NumberedStories) -> np.ndarray:
        """Each step's probability in each class, with room for unseen symbols."""
        unseen = batch.symbols == self.hmms[0].n_features_ - 1
        mixed = (shares[..., None, :] @ table)[:, 0]
        return (mixed * np.where(unseen, self._novelty, 1 - self._novelty)).T

    def _decide(self, scores: np.ndarray, lengths: np.ndarray, ended: np.ndarray) -> np.ndarray:
        """Class logits from joint log-probabilities or, for pools, each model's log-likelihoods."""
        if not self.blend:
            return scores
        if not self.blend.pools:
            # Events repeat each other's evidence, so it grows only with the root of their number.
            sharpness = self.blend.sharpness
            octaves = np.minimum(np.log2(lengths).astype(int), len(sharpness) - 2)
            return scores * (sharpness[np.where(ended, -1, octaves)] / np.sqrt(lengths))[:, None]
        unfinished, finished = (pool.scores(scores, lengths) for pool in self.blend.pools)
        return np.where(ended[:, None], finished, unfinished) + self.log_prior


def _step_probabilities(stories: NumberedStories, prefixes: np.ndarray) -> np.ndarray:
    """Each step's probability (classes, steps), from log-likelihoods (steps, classes) so far."""
    logs = prefixes.T.copy()
    logs[:, 1:] -= prefixes.T[:, :-1]
    logs[:, stories.firsts] = prefixes[stories.firsts].T
    return np.exp(logs, out=logs)
