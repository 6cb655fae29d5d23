"""The speed of detection, beside MeCab and the peers."""

from functools import partial
from pathlib import Path
from time import process_time
from timeit import timeit

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

from benchmarks import _peers
from benchmarks._common import best_time, load, print_table, streams_parser
from benchmarks._sources import SOURCES
from sktdt import NounExtractor, OnlineTopicClusterer, ProbabilisticTfidf, StoryDetector


def distinct_articles(news: pd.DataFrame, n_articles: int) -> list[str]:
    """Real text that repeats no article: one article's opening, and the close of another."""
    rng, texts = np.random.default_rng(0), news["text"].tolist()
    pairs = rng.choice(len(texts) ** 2, n_articles, replace=False)
    halves = (
        [texts[pair // len(texts)] for pair in pairs],
        [texts[pair % len(texts)] for pair in pairs],
    )
    return [a[: len(a) // 2] + b[len(b) // 2 :] for a, b in zip(*halves, strict=True)]


def web_articles(clones: Path) -> list[str]:
    """The livedoor corpus in date order, less the period that is kept back for later labelling."""
    repository, read = SOURCES["livedoor"]
    articles = sorted(read(clones / repository.replace("/", "+")), key=lambda article: article[1])
    return [
        f"{title}\n{text}"
        for name, date, title, text in articles
        if date < "2012" or not name.startswith(("sports", "topic"))
    ]


def reading(texts: list[str]):
    """Processor time on one core. The runs take turns, so that a busy machine slows all alike."""
    runs = {
        "Bare MeCab": partial(_peers.bare_mecab, texts),
        "sktdt online": partial(StoryDetector().fit, texts),
        "sktdt retrospective": partial(StoryDetector("retrospective").fit, texts),
        "sktdt online, `extractor__opening=None`": partial(
            StoryDetector().set_params(extractor__opening=None).fit, texts
        ),
    }
    turns = [[timeit(run, timer=process_time, number=1) for run in runs.values()] for _ in range(3)]
    seconds = np.min(turns, axis=0)
    return zip(runs, seconds, (f"{ratio:.2f}" for ratio in seconds / seconds[0]), strict=True)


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
    options = streams_parser(__doc__)
    options.add_argument("--web", type=Path, metavar="CLONES", help="time only long web articles")
    arguments = options.parse_args()
    folder = arguments.streams
    if arguments.web:
        texts = web_articles(arguments.web)
        size = f"{len(texts):,} articles of {np.mean([*map(len, texts)]):,.0f} characters"
        print_table("Web articles to labels", [size, "Seconds", "Times MeCab's"], reading(texts))
        return
    texts = distinct_articles(load(folder, "wikinews"), 7000)
    header = ["7,000 articles", "Seconds", "Times MeCab's", "Faster than the peer"]
    print_table("Text to labels", header, speed(texts))
    header = ["2,000 articles", "ms an article", "sktdt is faster by"]
    print_table("One at a time", header, speed_one_at_a_time(texts[:2000]))


if __name__ == "__main__":
    main()
