"""Fit the weights of the same-story decision on labelled streams."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, sparse
from scipy.special import expit, logit

from sktdt.detection._archive import has_joined, merge_chance, strict_pass
from sktdt.detection._index import StoryIndex
from sktdt.detection._records import LEARNED, Rule
from sktdt.detection._retrospective import Neighbours, merge_rounds, merge_stories
from sktdt.detection._rows import MatrixLike, Rows
from sktdt.detection._single_pass import Log
from sktdt.detection._timestamps import Timestamps, read_time_scale
from sktdt.detection._weights import KINDS, PARTS, Decision, Weights, read_decision

# Each round clusters with the weights so far, at this multiple of the threshold. A lenient round
# forms the mixed stories that the decision must learn not to feed.
_ROUNDS = (1.0, 0.55, 1.0)
# The least worth of a right link, against 1 for a link to the whole of the story so far.
_FRAGMENT_WORTH = 0.2
# A wrong link costs precision, which is below 1 already, so it costs less than a right one gains.
_MERGE_RISK = 0.35
# Calibration is for the links that a usual threshold might make.
_PLAUSIBLE = 0.5


class LabelledRows(NamedTuple):
    """One stream to learn from.

    Parameters
    ----------
    rows : sparse matrix of shape (n_articles, n_features)
        In date order, as `StoryDetector.vectorize` gives them.
    stories : array-like of int of shape (n_articles,)
        From 0, and -1 for an article that is known only to be in none of the labelled stories.
    timestamps : array-like, optional
    weight : float, default=1
        How much each of its links counts. In calibration none counts more than 1.
    """

    rows: MatrixLike
    stories: ArrayLike
    timestamps: ArrayLike | None = None
    weight: float = 1.0


class _Examples(NamedTuple):
    """Inputs, with the weight for and against each, and the share of its links that are right."""

    inputs: np.ndarray
    gain: np.ndarray
    loss: np.ndarray
    right: np.ndarray
    weight: np.ndarray


def learn_weights(
    streams: Sequence[LabelledRows],
    threshold: float,
    *,
    decay: float = 1.0,
    time_scale: float | str = "auto",
    prior: Weights | None = None,
    prior_strength: float = 1.0,
    without: Collection[str] = (),
) -> Weights:
    """Fit the same-story decision on the stories that it forms itself.

    Parameters
    ----------
    streams : list of LabelledRows
    threshold : float
        The threshold at which the weights will be used.
    decay, time_scale
        Likewise; see `OnlineTopicClusterer`.
    prior : dict, default=None
        The weights to start from and shrink towards; None is `default_weights()`. Those for a kind
        of stream, dated or undated, of which there is no example are returned as they are.
    prior_strength : float, default=1
        The penalty on the squared distance from them.
    without : collection of str, default=()
        Inputs to leave out, such as "join.age" or "merge.gap".

    Returns
    -------
    dict
        For the `weights` of an `OnlineTopicClusterer`.

    Examples
    --------
    >>> import numpy as np
    >>> from sktdt.detection import LabelledRows, learn_weights
    >>> stream = LabelledRows(np.array([[2, 1, 0], [2, 0, 1], [2, 1, 0.1]]), [0, 1, 0])
    >>> sorted(learn_weights([stream], 0.38))
    ['dated', 'undated']
    """
    weights = {}
    for kind in KINDS:
        decision = read_decision(prior, kind)
        chosen = [
            _Stream(s, decay, time_scale)
            for s in streams
            if (s.timestamps is None) == (kind == "undated")
        ]
        if chosen:
            decision = _Fitter(chosen, threshold, decision, prior_strength, without).fit()
        weights[kind] = decision.by_name()
    return weights


class _Stream:
    def __init__(self, given: LabelledRows, decay: float, time_scale: float | str) -> None:
        stories = np.asarray(given.stories)
        self.n_features = sparse.csr_matrix(given.rows).shape[1]
        self.rows, self.weight = Rows.from_matrix(given.rows).to_unit(), given.weight
        self.numbers, self.labelled = np.arange(len(stories)), stories >= 0
        if len(stories) != len(self.rows.indptr) - 1:
            raise ValueError(
                f"There are {len(self.rows.indptr) - 1} rows, but {len(stories)} labels."
            )
        self.stories = np.where(self.labelled, stories, stories.max() + 1 + self.numbers)
        times, in_days = Timestamps.read(given.timestamps, len(stories))
        self.times = self.numbers.astype(float) if times is None else times
        self.time_scale = read_time_scale(time_scale, in_days)
        self.decay = float(decay)

    def rule(self, threshold: float, decision: Decision) -> Rule:
        return Rule(
            LEARNED, float(threshold), self.decay, self.time_scale, decision.join, decision.novelty
        )

    def index(self) -> StoryIndex:
        return StoryIndex(self.n_features, dense=False, by_article=False, exhaustive=False)

    def cluster(self, rule: Rule, labels: np.ndarray | None = None) -> Log:
        return self.index().add(self.rows, self.times, self.numbers, rule, labels, log_inputs=True)

    def n_before(self, groups: np.ndarray, rows: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """How many of the articles before each of `rows` are in its `wanted` group."""
        n = len(groups)
        keys = np.sort(groups * n + self.numbers)
        return keys.searchsorted(wanted * n + rows) - keys.searchsorted(wanted * n)

    def links(
        self, labels: np.ndarray, rows: np.ndarray, joined: np.ndarray, inputs: np.ndarray
    ) -> _Examples:
        """What it would be worth to put each of `rows` in a story, as the story then stood."""
        width, own = self.stories.max() + 1, self.stories[rows]
        same = self.n_before(labels * width + self.stories, rows, joined * width + own)
        right = same / self.n_before(labels, rows, joined)
        reach = same / np.maximum(self.n_before(self.stories, rows, own), 1)
        gain = right * (_FRAGMENT_WORTH + (1 - _FRAGMENT_WORTH) * reach)
        # Nothing is known of a link between two unlabelled articles.
        is_known = self.labelled[rows] | (np.bincount(labels, self.labelled)[joined] > 0)
        return _Examples(inputs, gain, 1 - right, right, self.weight * is_known)

    def merges(self, pairs: Neighbours) -> _Examples:
        """What each merge would add to link recall and precision, and take from precision."""
        table = sparse.csr_matrix((np.ones(len(pairs.labels)), (pairs.labels, self.stories)))
        both = table[pairs.smaller].multiply(table[pairs.larger]).tocsr()
        ends = np.stack([pairs.smaller, pairs.larger])
        sizes = np.bincount(pairs.labels)[ends]
        right = both @ np.ones(both.shape[1]) / sizes.prod(axis=0)
        recall = both @ (2 / np.maximum(np.bincount(self.stories) - 1, 1))
        gain = (1 - _FRAGMENT_WORTH) * recall / 2 + _FRAGMENT_WORTH * right
        loss = _MERGE_RISK * (1 - right) * 2 / (1 / sizes).sum(axis=0)
        is_known = np.bincount(pairs.labels, self.labelled)[ends].any(axis=0)
        return _Examples(pairs.inputs, gain, loss, right, self.weight * is_known)


@dataclass
class _Fitter:
    streams: list[_Stream]
    threshold: float
    prior: Decision
    strength: float
    without: Collection[str]

    def fit(self) -> Decision:
        decision = self._fit_merges(self._fit_joins(self.prior))
        novelty, hindsight = [], []
        for stream in self.streams:
            rule = stream.rule(self.threshold, decision)
            best = stream.cluster(rule).outcomes["chances"][:, 0]
            rows = np.flatnonzero((best > 0) & (best < 1) & stream.labelled)
            is_first = 1.0 * (stream.n_before(stream.stories, rows, stream.stories[rows]) == 0)
            weight = np.full(len(rows), stream.weight)
            novelty.append(_Examples(_line(best[rows]), is_first, 1 - is_first, is_first, weight))

            archive = strict_pass(stream.index(), [stream.rows], stream.times, rule)
            labels = merge_stories(
                archive, merge_chance(rule, decision.merge), self.threshold, rule.decay
            )
            chances = stream.cluster(rule, labels).outcomes["probability"]
            rows = np.flatnonzero(has_joined(labels) & (chances < 1))
            links = stream.links(labels, rows, labels[rows], _line(chances[rows]))
            hindsight.append(links._replace(gain=links.right, weight=np.minimum(links.weight, 1)))
        return decision._replace(
            novelty=self._regress(_join(novelty), self.prior.novelty),
            hindsight=self._regress(_join(hindsight), self.prior.hindsight),
        )

    def _fit_joins(self, decision: Decision) -> Decision:
        examples: list[_Examples] = []
        for lenience in _ROUNDS:
            made = []
            for stream in self.streams:
                log = stream.cluster(stream.rule(lenience * self.threshold, decision))
                labels, is_copy = log.outcomes["label"], log.outcomes["chances"][:, :1] == 1
                rows, places = np.nonzero((log.candidates >= 0) & ~is_copy)
                found = log.candidates[rows, places]
                links = stream.links(labels, rows, found, log.inputs[rows, places])
                examples.append(_thinned(links, decision.join))
                is_best = found == log.outcomes["candidates"][rows, 0]
                links = links._replace(weight=np.minimum(links.weight, 1))
                made.append(_Examples(*(column[is_best] for column in links)))
            weights = self._refit("join", _join(examples), decision)
            decision = decision._replace(join=self._calibrated(weights, _join(made)))
        return decision

    def _fit_merges(self, decision: Decision) -> Decision:
        examples: list[_Examples] = []
        rules = [stream.rule(self.threshold, decision) for stream in self.streams]
        archives = [
            strict_pass(stream.index(), [stream.rows], stream.times, rule)
            for stream, rule in zip(self.streams, rules, strict=True)
        ]
        for lenience in _ROUNDS:
            for stream, rule, archive in zip(self.streams, rules, archives, strict=True):
                chance = merge_chance(rule, decision.merge)
                first, *later = merge_rounds(archive, chance, lenience * self.threshold, rule.decay)
                for pairs in (first, *later[1::3], *later[-1:]):
                    examples.append(_thinned(stream.merges(pairs), decision.merge))
            decision = decision._replace(merge=self._refit("merge", _join(examples), decision))
        return decision

    def _refit(self, part: str, examples: _Examples, decision: Decision) -> np.ndarray:
        is_free = np.array([f"{part}.{name}" not in self.without for name in PARTS[part]])
        examples = examples._replace(inputs=examples.inputs * is_free)
        prior, start = getattr(self.prior, part), getattr(decision, part)
        return self._regress(examples, prior, start) * is_free

    def _calibrated(self, weights: np.ndarray, links: _Examples) -> np.ndarray:
        """Rescale a ranking by worth, so that it gives the share of the links that are right."""
        log_odds = links.inputs @ weights
        weight = links.weight * (expit(log_odds) > _PLAUSIBLE * self.threshold)
        line = np.column_stack([np.ones(len(log_odds)), log_odds])
        plain = _Examples(line, links.right, 1 - links.right, links.right, weight)
        bias, slope = self._regress(plain, np.array([0.0, 1.0]))
        return slope * weights + bias * (np.arange(len(weights)) == 0)

    def _regress(
        self, examples: _Examples, prior: np.ndarray, start: np.ndarray | None = None
    ) -> np.ndarray:
        """Logistic regression with soft labels, and a ridge penalty centred on the prior."""
        inputs = examples.inputs.astype(np.float64)
        gain, loss = examples.gain * examples.weight, examples.loss * examples.weight

        def cost(weights: np.ndarray) -> tuple[float, np.ndarray]:
            log_odds, moved = inputs @ weights, weights - prior
            value = (gain + loss) @ np.logaddexp(0, log_odds) - gain @ log_odds
            slope = ((gain + loss) * expit(log_odds) - gain) @ inputs
            return value + self.strength * (moved @ moved) / 2, slope + self.strength * moved

        def curvature(weights: np.ndarray) -> np.ndarray:
            chances = expit(inputs @ weights)
            spread = (gain + loss) * chances * (1 - chances)
            return (inputs.T * spread) @ inputs + self.strength * np.eye(len(weights))

        start = prior if start is None else start
        options = {"gtol": 1e-2, "initial_trust_radius": 5.0}
        return optimize.minimize(
            cost, start, jac=True, hess=curvature, method="trust-exact", options=options
        ).x


def _line(chances: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(chances)), logit(chances.astype(float).clip(1e-9))])


def _thinned(examples: _Examples, weights: np.ndarray) -> _Examples:
    """Most candidates are plainly wrong, so a sample of those stands for them all."""
    rate = np.where(examples.gain > 0, 1, np.clip(10 * expit(examples.inputs @ weights), 0.05, 1))
    kept = np.random.default_rng(0).random(len(rate)) < rate
    return _Examples(*(c[kept] for c in examples._replace(weight=examples.weight / rate)))


def _join(parts: Iterable[_Examples]) -> _Examples:
    return _Examples(*map(np.concatenate, zip(*parts, strict=True)))
