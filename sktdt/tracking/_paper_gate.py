"""The 2019 paper's gate: refit with the candidate, and compare it with the members."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from ..hmm import KViterbiHMM
from ._background import Bags
from ._gate import N_STRONGEST_WORDS, Context, Gate, GateSettings


class PaperGate(Gate):
    """Scores are minus the distance from the members' mean log perplexity."""

    # No article comes near this distance: a log perplexity is below that of the vocabulary's size.
    lowest = -100.0
    sign = -1

    def __init__(self, settings: GateSettings) -> None:
        super().__init__(settings)
        self.members = np.empty(0, np.int64)
        self.lengths: list[int] = []
        self._model = self._new_hmm()

    def add_seeds(self, bags: Bags, rows: np.ndarray) -> None:
        for row in rows:
            self._add(bags.tokens(row))

    def scores(self, bags: Bags) -> np.ndarray:
        model = self._new_hmm()
        return np.array([self._score(bags.tokens(row), model) for row in range(len(bags))])

    def follow(
        self, bags: Bags, rows: np.ndarray, cutoff: float, scores: np.ndarray, context: Context
    ) -> Iterator[tuple[int, list[str]]]:
        for row in rows.tolist():
            tokens = bags.tokens(row)
            scores[row] = 0.0 if context.is_detected(row) else self._score(tokens, self._model)
            if scores[row] > cutoff:
                shared = Counter(token for token in tokens if token in self.vocabulary)
                self._add(tokens)
                yield row, [word for word, _ in shared.most_common(N_STRONGEST_WORDS)]

    def hmm(self) -> KViterbiHMM:
        return self._new_hmm().fit(self.members, self.lengths)

    def export(self) -> dict[str, Any]:
        words = np.fromiter(self.vocabulary, object)[self.members]
        members = np.split(words, np.cumsum(self.lengths)[:-1])
        return {"seed": self.settings.seed, "members": [member.tolist() for member in members]}

    @classmethod
    def restore(cls, settings: GateSettings, state: dict[str, Any]) -> Self:
        self = cls(settings)
        for tokens in state["members"]:
            self._add(tokens)
        if not self.lengths:
            raise ValueError("The saved story has no members.")
        return self

    def _new_hmm(self) -> KViterbiHMM:
        settings = self.settings
        return KViterbiHMM(settings.n_states, n_iter=settings.n_iter, random_state=settings.seed)

    def _add(self, tokens: list[str]) -> None:
        if tokens:
            known = self.vocabulary
            symbols = [known.setdefault(token, len(known)) for token in tokens]
            self.members = np.append(self.members, symbols)
            self.lengths.append(len(tokens))

    def _score(self, tokens: list[str], model: KViterbiHMM) -> float:
        known = self.vocabulary
        if known.keys().isdisjoint(tokens):
            return self.lowest
        new: dict[str, int] = {}
        candidate = [
            known[token] if token in known else new.setdefault(token, len(known) + len(new))
            for token in tokens
        ]
        symbols, lengths = (
            np.append(self.members, candidate),
            np.array([*self.lengths, len(tokens)]),
        )
        model.fit(symbols, lengths)
        logs = np.log(model.perplexity(symbols, lengths, self.settings.k, self.settings.direction))
        logs = logs.reshape(len(lengths), -1)
        # A short article may have fewer than K paths; every article has the best one.
        logs = logs[:, np.isfinite(logs).all(axis=0)]
        return -float(np.abs(logs[-1] - logs[:-1].mean(axis=0)).mean())
