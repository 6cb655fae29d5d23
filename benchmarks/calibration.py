"""Whether the classifier's probabilities and the bootstrap's intervals are as sure as they say."""

from collections.abc import Iterator

import numpy as np
from sklearn.metrics import log_loss

from sktdt import SequenceTopicClassifier
from sktdt.metrics import bootstrap_interval

from ._common import parser, print_table
from .classification import load_sets

N_DRAWS = 8


def draw(X: list, y: np.ndarray, size: int, seed: int, refine: bool) -> list[float]:
    """Confidence less accuracy after one event, two and all, and the log loss of whole stories."""
    order = np.random.default_rng(seed).permutation(len(y))
    test, rest = order[: min(len(y) // 4, 300)], order[len(y) // 4 :]
    train = np.concatenate([rest[y[rest] == label][:size] for label in np.unique(y)])
    prior = dict(zip(*np.unique(y, return_counts=True), strict=True))
    model = SequenceTopicClassifier(refine=refine, class_prior=prior)
    model.fit([X[row] for row in train], y[train])
    steps = [model.unfold(X[row][:2]).to_numpy() for row in test]
    whole = model.predict_proba([X[row] for row in test])
    tables = [np.array([step[place] for step in steps if len(step)]) for place in (0, -1)]
    truth = y[test][[len(step) > 0 for step in steps]]
    gaps = [
        table.max(axis=1).mean() - np.mean(model.classes_[table.argmax(axis=1)] == labels)
        for table, labels in zip([*tables, whole], [truth, truth, y[test]], strict=True)
    ]
    return [*gaps, log_loss(y[test], whole, labels=model.classes_)]


def classifier_rows(sets: dict, refine: bool) -> Iterator[list]:
    for size in (1, 2, 3, 5, 10, 30, 1000):
        results = [
            np.mean([draw(X, y, size, seed, refine) for seed in range(N_DRAWS)], axis=0)
            for X, y in sets.values()
        ]
        yield [size, *np.mean(results, axis=0), np.max(np.array(results)[:, :3])]


def interval_rows() -> Iterator[list]:
    random = np.random.default_rng(0)
    for size in (3, 5, 10, 20, 100):
        intervals = [bootstrap_interval(random.beta(3, 1, size)) for _ in range(1000)]
        yield [size, np.mean([low <= 0.75 <= high for _, low, high in intervals])]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--refine", action="store_true")
    options = arguments.parse_args()
    print_table("How often a 95% interval holds the mean", ["Stories", "Share"], interval_rows())
    header = ["Stories a class, at most", "After one event", "After two", "Whole", "Log loss"]
    rows = classifier_rows(load_sets(options.data), options.refine)
    print_table("Confidence less accuracy, over five sets", [*header, "Worst set"], rows)


if __name__ == "__main__":
    main()
