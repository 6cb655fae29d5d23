"""The default gate: perplexity under the story's HMM, relative to the background."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np

from .._arrays import Growing, saved_array
from .._jit import kernel
from ..hmm import KViterbiHMM, expected_counts, k_viterbi, log_likelihoods
from ._background import Bags, first_copies
from ._gate import N_STRONGEST_WORDS, Context, Gate, GateSettings
from ._packing import spans

# The background gives a word (articles with it + PRIOR_COUNT) / (all counts + PRIOR_TOTAL).
PRIOR_COUNT = 1.5
PRIOR_TOTAL = 5000.0
# A long article is better evidence than a short one with the same gain per word.
USUAL_LENGTH = 100.0
LENGTH_POWER = 0.25
# The share of a state's own words in its emissions; the rest is the whole story's.
STATE_SHARE = 0.25
TRANSITION_PRIOR = 1.0
# An accepted article teaches nothing at LEARN_FROM times the threshold, and fully at LEARN_FULLY.
LEARN_FROM, LEARN_FULLY = 1.4, 3.5
LEARNED_WEIGHT = 0.7  # a seed weighs 1
# Articles that score OWN_FROM times the threshold are the story's own. In the background they check
# a drift towards a recurring theme, but too many would hide the story itself. So they make up at
# most OWN_SHARE of it, and add little to a word that other articles do not use.
OWN_FROM = 0.6
OWN_SHARE = 0.025
OWN_PER_OTHER, OWN_ALONE = 2.0, 0.25

_SEEDS, _LEARNED = 0, 1
_BY_WORD = ("emissions", "own_counts")
_TOTALS = ("state_totals", "starts", "transitions", "own_totals")
_WINDOW = 1024


class _Scan(NamedTuple):
    """Scores, and the entries from `offsets[i]` on that article i shares with the story."""

    scores: np.ndarray
    offsets: np.ndarray
    entries: np.ndarray
    gains: np.ndarray
    may_teach: bool  # the last article


class BackgroundGate(Gate):
    """Keeps the HMM as expected counts, so that learning an article is one E step.

    The seeds' counts are kept apart from the learned ones, and never fall below half of the model.
    """

    lowest = 0.0
    sign = 1

    def __init__(self, settings: GateSettings) -> None:
        n = settings.n_states
        super().__init__(settings)
        self.emissions = Growing.empty(float, 2, n)  # word, seeds or learned, state
        self.state_totals = np.zeros((2, n))
        self.starts, self.transitions = np.zeros(n), np.zeros((n, n))
        # What the story's own articles have added to the background.
        self.own_counts = Growing.empty(float, 2)
        self.own_totals = np.zeros(2)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # joblib may load arrays read-only.
        vars(self).update(state | {name: np.array(state[name]) for name in _TOTALS})

    def add_seeds(self, bags: Bags, rows: np.ndarray) -> None:
        rows = rows[bags.offsets[rows + 1] > bags.offsets[rows]]
        rows = rows[first_copies(bags.signatures[rows], set())]
        if not len(rows):
            return
        is_first = not self.vocabulary
        entries, bounds = spans(bags.offsets, rows)
        lengths = np.diff(bounds)
        symbols = self._symbols_of(bags.words[bags.ids[entries]].tolist())
        if is_first:
            model = self._first_model(symbols, lengths)
        else:
            model = (*self._chain(), self._emission_table(symbols))
        self._count(_SEEDS, model, symbols, bags.weights[entries], lengths, 1.0)
        counted = np.repeat(bags.fresh[rows], lengths)
        np.add.at(self.own_counts.values[:, _SEEDS], symbols, counted)
        self.own_totals[_SEEDS] += counted.sum()

    def scores(self, bags: Bags) -> np.ndarray:
        symbols, parts, rows = self._translate(bags), [np.empty(0)], np.arange(len(bags))
        for window in np.split(rows, rows[_WINDOW::_WINDOW]) if len(rows) else ():
            parts.append(self._scan(bags, symbols, window, np.full(len(window), np.inf)).scores)
        return np.concatenate(parts)

    def follow(
        self, bags: Bags, rows: np.ndarray, cutoff: float, scores: np.ndarray, context: Context
    ) -> Iterator[tuple[int, list[str]]]:
        symbols = self._translate(bags)
        while len(rows):
            window = rows[:_WINDOW]
            weights = context.weights(window)
            scan = self._scan(
                bags, symbols, window, np.where(bags.fresh[window], cutoff / weights, np.inf)
            )
            done = len(scan.scores)
            found = scores[window[:done]] = scan.scores * weights[:done]
            for i in np.flatnonzero(found > cutoff).tolist():
                shared = slice(scan.offsets[i], scan.offsets[i + 1])
                best = np.argsort(-scan.gains[shared], kind="stable")[:N_STRONGEST_WORDS]
                yield int(window[i]), bags.words[bags.ids[scan.entries[shared][best]]].tolist()
            if scan.may_teach and found[-1] > LEARN_FROM * cutoff:
                row = int(window[done - 1])
                self._learn(bags, row, symbols, _confidence(found[-1], cutoff))
                context.confirm(row, found[-1] / max(cutoff, 1e-9))
            rows = rows[done:]

    def hmm(self) -> KViterbiHMM:
        model = KViterbiHMM(self.settings.n_states, random_state=self.settings.seed)
        model.startprob_, model.transmat_ = self._chain()
        model.emissionprob_ = self._emission_table(np.arange(len(self.vocabulary))).T
        return model

    def export(self) -> dict[str, Any]:
        return {
            "seed": self.settings.seed,
            "words": list(self.vocabulary),
            **{name: getattr(self, name).values for name in _BY_WORD},
            **{name: getattr(self, name) for name in _TOTALS},
        }

    @classmethod
    def restore(cls, settings: GateSettings, state: dict[str, Any]) -> Self:
        self = cls(settings)
        self._symbols_of(state["words"])
        for name in _BY_WORD + _TOTALS:
            array = getattr(self, name).values if name in _BY_WORD else getattr(self, name)
            array[:] = saved_array(state, name, float, array.shape, low=0)
        if not self.state_totals[_SEEDS].sum():
            raise ValueError("The saved story has no seeds.")
        return self

    def _translate(self, bags: Bags) -> np.ndarray:
        """The symbol of each of the batch's words, or -1."""
        shared = self.vocabulary.keys() & bags.index.keys()
        symbols = np.full(len(bags.words), -1, np.int32)
        symbols[[bags.index[word] for word in shared]] = [self.vocabulary[word] for word in shared]
        return symbols

    def _symbols_of(self, words: list[str]) -> np.ndarray:
        """The symbols of words, of which the new ones join the vocabulary."""
        known = self.vocabulary
        symbols = np.array([known.setdefault(word, len(known)) for word in words], np.int64)
        for table in (self.emissions, self.own_counts):
            table.reserve(len(known) - table.size)
            table.size = len(known)
        return symbols

    def _first_model(self, symbols: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, ...]:
        model = KViterbiHMM(
            self.settings.n_states,
            1 + TRANSITION_PRIOR,
            1 + TRANSITION_PRIOR,
            emissionprob_prior=1.01,
            n_iter=self.settings.n_iter,
            topology="left-to-right",
            random_state=self.settings.seed,
        ).fit(symbols, lengths)
        return model.startprob_, model.transmat_, model.emissionprob_.T[symbols]

    def _learn(self, bags: Bags, row: int, translation: np.ndarray, confidence: float) -> None:
        entries = bags.entries(row)
        ids, n_known = bags.ids[entries], len(self.vocabulary)
        weight = LEARNED_WEIGHT * confidence
        symbols = translation[ids] = self._symbols_of(bags.words[ids].tolist())
        model = (*self._chain(), self._emission_table(symbols))
        self._count(_LEARNED, model, symbols, bags.weights[entries], None, weight)
        # The scan has counted the article's other words.
        self.own_counts.values[n_known:, _LEARNED] = 1

    def _count(
        self,
        part: int,
        model: tuple[np.ndarray, ...],
        symbols: np.ndarray,
        shares: np.ndarray,
        lengths: np.ndarray | None,
        weight: float,
    ) -> None:
        """Add the expected counts of articles whose words have these `shares`."""
        start, transitions, likelihood = model
        # A new word is as likely in one state as in another.
        counts = expected_counts(start, transitions, likelihood + 1e-100, lengths)
        emitted = counts.emissions * (weight * shares)[:, None]
        np.add.at(self.emissions.values[:, part], symbols, emitted)
        self.state_totals[part] += emitted.sum(axis=0)
        self.starts += weight * counts.start
        self.transitions += weight * counts.transitions

    def _chain(self) -> tuple[np.ndarray, np.ndarray]:
        starts, transitions = self.starts + TRANSITION_PRIOR, self.transitions + TRANSITION_PRIOR
        return starts / starts.sum(), transitions / transitions.sum(axis=1, keepdims=True)

    def _mixture(self) -> tuple[np.ndarray, np.ndarray, float]:
        """The weights of the two parts, one over each state's total, and over the whole."""
        seeds, learned = self.state_totals.sum(axis=1).tolist()
        parts = np.array([1.0, seeds / max(seeds, learned)])
        totals = parts @ self.state_totals
        return parts, 1 / np.maximum(totals, 1e-300), 1 / float(totals.sum())

    def _emission_table(self, symbols: np.ndarray) -> np.ndarray:
        parts, per_state, _ = self._mixture()
        return (parts @ self.emissions.values[symbols]) * per_state

    def _scan(
        self, bags: Bags, symbols: np.ndarray, rows: np.ndarray, cutoffs: np.ndarray
    ) -> _Scan:
        """Score `rows` up to the first that may teach, since scores hold only until then.

        An article with an infinite cutoff neither teaches nor counts as the story's own.
        """
        pooled, scales, offsets, entries, gains, ratios = _match(
            (bags.offsets, bags.ids, bags.weights, bags.counts, bags.totals),
            (
                symbols,
                self.emissions.values,
                *self._mixture(),
                self.own_counts.values,
                self.own_totals,
            ),
            self.settings.story_weight,
            rows,
            cutoffs,
        )
        may_teach = bool(pooled[-1] > LEARN_FROM * cutoffs[len(pooled) - 1])
        lengths = offsets[1:] - offsets[:-1]
        matched = np.flatnonzero(lengths)
        if len(matched):
            pooled[matched] += scales[matched] * self._path_gains(ratios, lengths[matched])
        return _Scan(np.maximum(pooled, 0.0), offsets, entries, gains, may_teach)

    def _path_gains(self, ratios: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """The log-likelihood that the states add to that of the story's pooled words."""
        chain, k, direction = self._chain(), self.settings.k, self.settings.direction
        if k is None:
            return log_likelihoods(*chain, ratios, lengths)
        # The background takes paths too, so that the price of choosing one cancels.
        story, background = (
            k_viterbi(*chain, likelihood, lengths, k=k, direction=direction)[0]
            for likelihood in (ratios, np.ones_like(ratios))
        )
        exists = np.isfinite(story)
        return (np.where(exists, story, 0) - np.where(exists, background, 0)).sum(1) / exists.sum(1)


def _confidence(score: float, cutoff: float) -> float:
    if score >= LEARN_FULLY * cutoff:
        return 1.0
    return float(np.log(score / (LEARN_FROM * cutoff)) / np.log(LEARN_FULLY / LEARN_FROM))


@kernel
def _match(
    bags: Any, story: Any, story_weight: float, rows: Any, cutoffs: Any
) -> tuple[np.ndarray, ...]:
    """Compare each shared word's probability under the story and under the background.

    Returns each article's score as if all states were alike, the scale of its per-word average,
    and for the words that it shares their entries, gains, and each state's ratio to the pooled one.
    """
    starts, ids, weights, counts, totals = bags
    symbols, emissions, parts, per_state, per_story, own, own_totals = story
    n_states, room = len(per_state), 0
    for row in rows:
        room += starts[row + 1] - starts[row]
    scores, scales = np.empty(len(rows)), np.empty(len(rows))
    offsets, entries = np.zeros(len(rows) + 1, np.int64), np.empty(room + 1, np.int64)
    gains, ratios = np.empty(room), np.empty((room, n_states))
    end = done = 0
    for row in rows:
        first = end
        for entry in range(starts[row], starts[row + 1]):
            entries[end] = entry
            end += symbols[ids[entry]] >= 0
        total = max(totals[row] - own_totals[_SEEDS] - own_totals[_LEARNED], 0.0) + PRIOR_TOTAL
        kept = min(1.0, OWN_SHARE * total / max(own_totals[_LEARNED], 1.0))
        odds = story_weight / (1 - story_weight) * (total + kept * own_totals[_LEARNED])
        gain = 0.0
        for step in range(first, end):
            entry = entries[step]
            word = symbols[ids[entry]]
            others = counts[entry] - own[word, _SEEDS] - own[word, _LEARNED]
            others = max(others, 0.0)
            others += min(kept * own[word, _LEARNED], OWN_PER_OTHER * others + OWN_ALONE)
            rarity = odds / (others + PRIOR_COUNT)
            pooled = 0.0
            for state in range(n_states):
                count = (
                    emissions[word, _SEEDS, state]
                    + parts[_LEARNED] * emissions[word, _LEARNED, state]
                )
                ratios[step, state] = count * per_state[state]
                pooled += count
            pooled *= per_story
            ratio = 1 + rarity * pooled
            gains[step] = weights[entry] * np.log(ratio)
            gain += gains[step]
            lift = STATE_SHARE * rarity / ratio
            for state in range(n_states):
                ratios[step, state] = 1 + lift * (ratios[step, state] - pooled)
        length = starts[row + 1] - starts[row]
        evidence = (length / USUAL_LENGTH) ** LENGTH_POWER
        scores[done], scales[done] = gain * evidence, evidence / max(length, 1)
        done += 1
        offsets[done] = end
        if scores[done - 1] > OWN_FROM * cutoffs[done - 1]:
            own_totals[_LEARNED] += length
            for step in range(first, end):
                own[symbols[ids[entries[step]]], _LEARNED] += 1
        if scores[done - 1] > LEARN_FROM * cutoffs[done - 1]:
            break
    return scores[:done], scales[:done], offsets[: done + 1], entries, gains, ratios[:end]
