"""Story detection: accuracy and speed beside the peers."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

from benchmarks import _peers
from benchmarks._common import best_time, blur_dates, load, parser, print_table
from sktdt import NounExtractor, OnlineTopicClusterer, ProbabilisticTfidf, StoryDetector
from sktdt.baselines import cmu_detector, paper_detector
from sktdt.metrics import bcubed_f1
from sktdt.text import as_articles


def accuracy(sets: list[pd.DataFrame]):
    nouns = [list(map(_peers.feature_loop, as_articles(news).documents())) for news in sets]
    rows = list(map(_peers.tfidf, nouns))

    def best(label, inputs, settings=(None,)):
        return [
            max(bcubed_f1(news["story"], label(X, setting)) for setting in settings)
            for news, X in zip(sets, inputs, strict=True)
        ]

    for mode in ("online", "retrospective"):
        yield f"sktdt, {mode}", *best(lambda X, _, m=mode: StoryDetector(m).fit_predict(X), sets)
    thresholds = (0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5)
    yield "Agglomerative, offline", *best(_peers.agglomerative, rows, thresholds)
    settings = [(1, "eom"), (2, "eom"), (2, "leaf")]
    yield "HDBSCAN, offline", *best(lambda X, s: _peers.hdbscan(X, *s), rows, settings)
    for name, flag in (("fixed", False), ("incremental", True)):
        cmu = partial(cmu_detector, incremental=flag)
        yield f"CMU, {name} IDF", *best(lambda X, t, f=cmu: f(t).fit_predict(X), sets, thresholds)
    yield "river TextClust", *best(_peers.textclust, nouns, (0.7, 0.8))
    # Wikinews only: on thousands of headlines the rule takes many minutes.
    labels = (paper_detector(t).fit_predict(sets[0]) for t in (0.85, 0.9))
    yield "The 2019 paper's rule", max(bcubed_f1(sets[0]["story"], x) for x in labels), "", ""
    yield "Every article alone", *best(lambda X, _: np.arange(len(X)), sets)


def distinct_articles(news: pd.DataFrame, n_articles: int) -> list[str]:
    """Real text that repeats no article: one article's opening, and the close of another."""
    rng, texts = np.random.default_rng(0), news["text"].tolist()
    pairs = rng.choice(len(texts) ** 2, n_articles, replace=False)
    halves = (
        [texts[pair // len(texts)] for pair in pairs],
        [texts[pair % len(texts)] for pair in pairs],
    )
    return [a[: len(a) // 2] + b[len(b) // 2 :] for a, b in zip(*halves, strict=True)]


def one_at_a_time(texts: list[str]) -> None:
    detector = StoryDetector()
    for text in texts:
        detector.partial_fit([text])


def speed(texts: list[str]):
    floor = best_time(partial(_peers.bare_mecab, texts))
    pipeline = make_pipeline(NounExtractor(), ProbabilisticTfidf(), OnlineTopicClusterer())
    runs = {
        "Bare MeCab": partial(_peers.bare_mecab, texts),
        "sktdt online, one core": partial(StoryDetector().fit, texts),
        "sktdt retrospective, one core": partial(StoryDetector("retrospective").fit, texts),
        "sktdt Pipeline of the parts, one core": partial(pipeline.fit, texts),
        "sktdt online, two cores": partial(StoryDetector(n_jobs=2).fit, texts),
    }
    peer = best_time(lambda: _peers.hdbscan(_peers.tfidf(map(_peers.feature_loop, texts))), 2)
    for name, run in runs.items():
        seconds = floor if name == "Bare MeCab" else best_time(run)
        yield name, seconds, f"{seconds / floor:.2f}", f"{peer / seconds:.1f}×"
    yield "`word.feature`, TF-IDF, HDBSCAN", peer, f"{peer / floor:.2f}", "1×"


def speed_one_at_a_time(texts: list[str]):
    ours = best_time(partial(one_at_a_time, texts))
    yield "sktdt `partial_fit`, which also labels", 1000 * ours / len(texts), ""
    for name, label in (("`learn_one`", False), ("`predict_one` and `learn_one`", True)):
        theirs = best_time(partial(_peers.textclust_stream, texts, label), 1)
        yield f"TextClust {name}", 1000 * theirs / len(texts), f"{theirs / ours:.1f}×"


def main() -> None:
    folder = parser(__doc__).parse_args().data
    wikinews, uci = load(folder, "wikinews-ja"), load(folder, "uci-headlines-en")
    texts = distinct_articles(wikinews, 7000)
    header = ["7,000 articles", "Seconds", "Times MeCab's", "Faster than the peer"]
    print_table("Text to labels", header, speed(texts))
    header = ["2,000 articles", "ms an article", "sktdt is faster by"]
    print_table("One at a time", header, speed_one_at_a_time(texts[:2000]))
    header = ["Method", "Wikinews", "UCI", "UCI, dates blurred"]
    print_table("B-cubed F1", header, accuracy([wikinews, uci, blur_dates(uci)]))


if __name__ == "__main__":
    main()
