"""The context models, written out slowly, and stories from known sources."""

import math

import numpy as np

from sktdt.classification._contexts import _RECIPES


def context(kind, story, step):
    def back(n):
        return story[step - n] if step >= n else "start"

    return {
        "nothing": None,
        "previous": back(1),
        "previous two": (back(1), back(2)),
        "two back": back(2),
        "three back": back(3),
        "position": min(step, 200),
        "stage": int(math.log2(step + 1)),
    }[kind]


def step_probability(name, corpus, training, story, step, label):
    """`training` is a list of (story, label, weight)."""
    if name is None:
        return 1 / corpus.n_symbols
    kind, counted_in, fallback, strength, unit = _RECIPES[name]
    strength *= {"one": 1, "symbols": corpus.n_symbols, "class size": corpus.steps_per_class}[unit]
    events = chances = 0.0
    for other, other_label, weight in training:
        if [other_label == label, True, other_label != label][counted_in]:
            for place, symbol in enumerate(other):
                if context(kind, other, place) == context(kind, story, step):
                    chances += weight * corpus.kept[symbol]
                    events += weight * corpus.kept[symbol] * (symbol == story[step])
    below = step_probability(fallback, corpus, training, story, step, label)
    return (events + strength * below) / (chances + strength)


def story_probabilities(corpus, training, story):
    """An array (steps, models, classes), with 1 for the symbols that `training` lacks."""
    known = {symbol for other, _, _ in training for symbol in other}
    result = np.ones((len(story), len(_RECIPES), corpus.n_classes))
    for step, model, label in np.ndindex(result.shape):
        if story[step] in known:
            name = list(_RECIPES)[model]
            result[step, model, label] = step_probability(
                name, corpus, training, story, step, label
            )
    return result


def staged_stories(n_each, seed, noise=0.15):
    """Three classes that pass through the same three stages, each in another order."""
    random, X, y = np.random.default_rng(seed), [], []
    for label in ["abc", "bac", "cba"] * n_each:
        stages = [stage for stage in label for _ in range(random.integers(1, 4))]
        stages = [random.choice(list("abc")) if random.random() < noise else s for s in stages]
        X.append([f"{stage}{random.integers(4)}" for stage in stages] + ["EOS"])
        y.append(label)
    return X, np.array(y)
