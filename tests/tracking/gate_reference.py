"""Slow, literal transcriptions of the two gates."""

import math
from collections import Counter
from itertools import groupby

import numpy as np
from hmmlearn.hmm import CategoricalHMM

from sktdt.tracking import _background as layout
from sktdt.tracking import _background_gate as gate


def word_shares(tokens):
    tokens = [word for word, _ in groupby(tokens)]
    weights = {
        word: count**layout.REPETITION_POWER
        * (1 + layout.LEAD_WEIGHT / (1 + tokens.index(word) / layout.LEAD_LENGTH))
        for word, count in Counter(tokens).items()
    }
    return {word: weight / sum(weights.values()) for word, weight in weights.items()}


def background_score(tracker, seeds, background, tokens):
    """The default gate's score, for distinct `seeds` and `background` articles."""
    model, weight = tracker.hmm_, tracker.story_weight
    counts = Counter(word for article in background for word in set(article))
    story = Counter()
    for seed in seeds:
        story.update({word: share / len(seeds) for word, share in word_shares(seed).items()})
    shares, gain, belief = word_shares(tokens), 0.0, model.startprob_
    for word, share in shares.items():
        if word not in story:
            continue
        usual = (counts[word] + gate.PRIOR_COUNT) / (counts.total() + gate.PRIOR_TOTAL)
        own = model.emissionprob_[:, tracker.vocabulary_.index(word)]
        by_state = gate.STATE_SHARE * own + (1 - gate.STATE_SHARE) * story[word]
        pooled = weight * story[word] + (1 - weight) * usual
        belief = belief * (weight * by_state + (1 - weight) * usual) / pooled
        gain += share * math.log(pooled / ((1 - weight) * usual))
        gain += math.log(belief.sum()) / len(shares)
        belief = belief / belief.sum() @ model.transmat_
    return max(0.0, gain * (len(shares) / gate.USUAL_LENGTH) ** gate.LENGTH_POWER)


def best_log_probs(model, symbols, k):
    """K-Viterbi with a plain list for each state."""
    with np.errstate(divide="ignore"):
        start, trans, emit = map(np.log, (model.startprob_, model.transmat_, model.emissionprob_))
    states = range(len(start))
    best = [[start[i] + emit[i, symbols[0]]] for i in states]
    for symbol in symbols[1:]:
        best = [
            sorted(p + trans[j, i] + emit[i, symbol] for j in states for p in best[j])[-k:]
            for i in states
        ]
    return sorted((p for paths in best for p in paths), reverse=True)[:k]


def paper_distance(members, candidate, k, n_states=5):
    """Steps B' and C' of the paper's section 4.2.2, on hmmlearn."""
    vocabulary = {}
    articles = [
        [vocabulary.setdefault(word, len(vocabulary)) for word in article]
        for article in [*members, candidate]
    ]
    model = CategoricalHMM(n_states, random_state=0)
    model.fit(np.concatenate(articles)[:, None], list(map(len, articles)))
    logs = np.array([-np.array(best_log_probs(model, a, k)) / len(a) for a in articles])
    return np.abs(logs[-1] - logs[:-1].mean(axis=0)).mean()
