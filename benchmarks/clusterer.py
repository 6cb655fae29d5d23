"""The clusterer alone, on generated rows: how its time grows, and whether its accuracy holds."""

import argparse
import time

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from benchmarks._common import print_table
from sktdt import OnlineTopicClusterer
from sktdt.metrics import bcubed_f1

STORY_SIZE, AT_ONCE = 5, 200
OWN_WORDS, COMMON_WORDS, N_COMMON, N_FEATURES = 25, 70, 20_000, 2**20


def planted_rows(n_rows: int, idf: bool) -> tuple[sparse.csr_matrix, np.ndarray]:
    """Each row draws 25 words from its story's 25, and 70 common ones by Zipf's law."""
    random = np.random.default_rng(0)
    stories = np.arange(n_rows) // STORY_SIZE
    stories = stories[np.lexsort((random.random(n_rows), stories // AT_ONCE))]
    vocabularies = random.integers(N_COMMON, N_FEATURES, (stories.max() + 1, OWN_WORDS))
    own = vocabularies[stories[:, None], random.integers(OWN_WORDS, size=(n_rows, OWN_WORDS))]
    shares = 1 / np.arange(1, N_COMMON + 1)
    common = random.choice(N_COMMON, (n_rows, COMMON_WORDS), p=shares / shares.sum())
    words = np.hstack([own, common])
    bounds = np.arange(0, words.size + 1, words.shape[1])
    rows = sparse.csr_matrix((np.ones(words.size), words.ravel(), bounds), (n_rows, N_FEATURES))
    rows.sum_duplicates()
    if idf:
        rows.data *= np.log(n_rows / np.bincount(rows.indices)[rows.indices]) + 1
    return normalize(rows), stories


def growth(sizes: list[int], repeats: int):
    for weights, idf in (("TF-IDF", True), ("Counts", False)):
        before = None
        for n_rows in sizes:
            rows, stories = planted_rows(n_rows, idf)
            times = []
            for _ in range(repeats):
                start = time.process_time()
                labels = OnlineTopicClusterer().fit_predict(rows)
                times.append(time.process_time() - start)
            ratio, before = f"{min(times) / before:.1f}×" if before else "", min(times)
            yield weights, f"{n_rows:,}", before, ratio, bcubed_f1(stories, labels)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[30_000, 300_000])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    OnlineTopicClusterer().fit(planted_rows(1000, idf=True)[0])
    header = ["Weights", "Rows", "CPU seconds", "Growth", "B-cubed F1"]
    print_table("Stories of five, 200 at once", header, growth(options.sizes, options.repeats))


if __name__ == "__main__":
    main()
