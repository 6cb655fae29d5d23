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


def tracked_scores(seeds, stream, threshold, weight=0.02):
    """The scores of distinct articles as a one-state default gate follows them."""
    parts, own, others, own_total, scores = [Counter(), Counter()], Counter(), Counter(), 0, []
    for seed in seeds:
        parts[0].update(word_shares(seed))
    for tokens in stream:
        shares, known = word_shares(tokens), parts[0].keys() | parts[1].keys()
        learned = min(1, len(seeds) / max(parts[1].total(), 1e-9))
        total = others.total() - own_total + gate.PRIOR_TOTAL
        kept, score = min(1, gate.OWN_SHARE * total / max(own_total, 1)), 0.0
        for word in shares.keys() & known:
            story = parts[0][word] + learned * parts[1][word]
            story /= len(seeds) + learned * parts[1].total()
            count = others[word] - own[word]
            count += min(kept * own[word], gate.OWN_PER_OTHER * count + gate.OWN_ALONE)
            usual = (count + gate.PRIOR_COUNT) / (total + kept * own_total)
            score += shares[word] * math.log(1 + weight / (1 - weight) * story / usual)
        score *= (len(shares) / gate.USUAL_LENGTH) ** gate.LENGTH_POWER
        scores.append(score)
        others.update(shares.keys())
        if score > gate.OWN_FROM * threshold:
            own_total += len(shares)
            own.update(shares.keys() & known)
        if score > gate.LEARN_FROM * threshold:
            levels = np.log([gate.LEARN_FROM, gate.LEARN_FULLY])
            sure = gate.LEARNED_WEIGHT * np.interp(math.log(score / threshold), levels, [0, 1])
            parts[1].update({word: sure * share for word, share in shares.items()})
            own.update(shares.keys() - known)
    return scores
