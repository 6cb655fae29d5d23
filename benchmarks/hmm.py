"""KViterbiHMM beside hmmlearn's CategoricalHMM with implementation="scaling", on one thread.

python -m benchmarks.hmm
"""

from functools import partial

import numpy as np
from hmmlearn.hmm import CategoricalHMM

from sktdt import KViterbiHMM

from ._common import best_time, print_table

HEADER = ["Task", "States", "Sequences", "Mean length", "hmmlearn (ms)", "sktdt (ms)", "Ratio"]
# States, sequences, mean length and symbols.
SHORT, LONG, STORY = (5, 3000, 10, 50), (5, 300, 200, 1000), (5, 13, 200, 800)
WIDE = [(16, 100, 100, 200), (32, 60, 100, 200), (64, 40, 100, 200)]
SINGLE = (5, 1, 200_000, 50)


def sequences(n_sequences, mean_length, n_symbols):
    """Zipf-distributed symbols, in sequences of a fifth to nine fifths of the mean length."""
    random = np.random.default_rng(0)
    lengths = random.integers(mean_length // 5, mean_length * 9 // 5 + 1, n_sequences)
    if n_sequences == 1:
        lengths[:] = mean_length
    frequencies = 1 / np.arange(1, n_symbols + 1)
    X = random.choice(n_symbols, (lengths.sum(), 1), p=frequencies / frequencies.sum())
    return X, lengths


def compare(task, method, n_states, n_sequences, mean_length, n_symbols):
    """One row: whole calls of `method`, checked to agree."""
    X, lengths = sequences(n_sequences, mean_length, n_symbols)
    settings = {"n_features": n_symbols, "n_iter": 10, "tol": -np.inf, "random_state": 0}
    builders = (
        partial(CategoricalHMM, n_states, implementation="scaling", **settings),
        partial(KViterbiHMM, n_states, n_jobs=1, **settings),
    )
    models = [build().fit(X, lengths) for build in builders]
    np.testing.assert_allclose(models[0].emissionprob_, models[1].emissionprob_, atol=1e-8)
    times = []
    for build, model, repeats in zip(builders, models, (3, 15), strict=True):
        call = partial(getattr(model, method), X, lengths)
        if method == "fit":
            call = partial(lambda build: build().fit(X, lengths), build)
        times.append(1000 * best_time(call, repeats))
    return task, n_states, n_sequences, mean_length, *times, f"{times[0] / times[1]:.0f}×"


def against_hmmlearn():
    for size in (SHORT, LONG, *WIDE, SINGLE):
        yield compare("Baum-Welch, 10 iterations", "fit", *size)
    yield compare("One story, whole fit", "fit", *STORY)
    for task, method in (("Scoring", "score"), ("Viterbi", "decode")):
        for size in (SHORT, LONG, WIDE[0], WIDE[2], SINGLE):
            yield compare(task, method, *size)
    yield compare("Posteriors", "predict_proba", *LONG)


def k_best():
    X, lengths = sequences(30, 200, 1000)
    model = KViterbiHMM(5, random_state=0).fit(X, lengths)
    first = None
    for k in (1, 2, 5, 10, 20, 50, 100):
        forward, backward = (
            1000 * best_time(partial(model.decode_k_best_batch, X, lengths, k, direction), 7)
            for direction in ("forward", "backward")
        )
        first = first or forward
        yield k, forward, backward, f"{forward / first:.1f}×"


def threads():
    X, lengths = sequences(2000, 200, 1000)
    for n_states in (5, 32, 64):
        one, every = (
            1000 * best_time(partial(KViterbiHMM(n_states, n_iter=3, n_jobs=n).fit, X, lengths))
            for n in (1, -1)
        )
        yield n_states, one, every


def main():
    print_table("KViterbiHMM against hmmlearn", HEADER, against_hmmlearn())
    header = ["k", "Forward (ms)", "Backward (ms)", "Forward, relative to k = 1"]
    print_table("K best paths of 30 sequences of about 200, 5 states", header, k_best())
    header = ["States", "One thread (ms)", "All threads (ms)"]
    print_table("Three iterations on 2,000 sequences of about 200", header, threads())


if __name__ == "__main__":
    main()
