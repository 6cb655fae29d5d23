"""Time and peak memory of every feature, on generated streams of growing size."""

import argparse
import multiprocessing
import resource
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks._common import best_time, print_table
from benchmarks._features import FEATURES
from sktdt import StoryDetector
from sktdt.datasets import iter_stream, make_stream

SIZES = (100, 1000, 10_000)
AWKWARD_FEATURES = ("Detect: estimator", "Detect: retrospective", "Track: estimator")


def usual(n_articles: int, seed: int = 1):
    return make_stream(n_articles, random_state=seed)


def giant_story(n_articles: int):
    """Every article mixes the sentences of one story."""
    news, random = usual(n_articles), np.random.default_rng(0)
    sentences = "".join(news["text"][news["story"] == news["story"].mode()[0]]).split("。")
    picks = random.integers(len(sentences), size=(n_articles, 14))
    texts = ["。".join(sentences[pick] for pick in row) for row in picks]
    return news.assign(text=texts, title="", story=0)


def new_words(n_articles: int):
    """No two articles share a word, so all are singletons and the vocabulary never stops."""
    kana = np.random.default_rng(0).integers(ord("ア"), ord("ン"), (n_articles, 75, 7), np.uint32)
    texts = ["の".join(words) for words in kana.view("U7")[..., 0].tolist()]
    return usual(n_articles).assign(text=texts, title="")


def duplicates(n_articles: int):
    news = usual(n_articles)
    return news.assign(text=news["text"][0], title="", story=0)


def long_articles(n_articles: int):
    """The usual amount of text, in a hundredth as many articles."""
    news = usual(n_articles)
    return news[::100].assign(text=news["text"].groupby(news.index // 100).agg("".join).to_numpy())


STREAMS = {
    "One giant story": giant_story,
    "Singletons with ever new words": new_words,
    "Duplicates": duplicates,
    "Articles 100 times as long, 1/100 as many": long_articles,
}


def peak_megabytes(who: int) -> float:
    return resource.getrusage(who).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def run_case(name: str, stream, n_articles: int) -> str:
    """Warm up on other articles, then time one call."""
    for news in (usual(100, seed=2), stream(n_articles)):
        with tempfile.TemporaryDirectory() as folder:
            seconds = best_time(FEATURES[name][0](news, Path(folder)), 1)
    who = resource.RUSAGE_CHILDREN if "command" in name else resource.RUSAGE_SELF
    return f"{seconds:.3g} s, {peak_megabytes(who):.0f} MB"


def run_long_stream(mode: str, n_articles: int) -> tuple[float, float]:
    StoryDetector(mode).fit(usual(100, seed=2))
    batches = iter_stream(n_articles, random_state=1)
    seconds = best_time(partial(StoryDetector(mode, n_jobs=2).fit_batches, batches), 1)
    return seconds, peak_megabytes(resource.RUSAGE_SELF)


def in_new_process(function, *arguments):
    """Peak memory is a process's for life, so each measurement needs its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        result = pool.submit(function, *arguments).result()
        # Or the process would wait minutes for joblib's idle workers before it exits.
        pool.submit(stop_workers).result()
    return result


def stop_workers() -> None:
    for worker in multiprocessing.active_children():
        worker.terminate()


def feature_rows(names):
    for name in names:
        most = FEATURES[name][1] or SIZES[-1]
        cells = [in_new_process(run_case, name, usual, n) if n <= most else "" for n in SIZES]
        yield name, *cells


def awkward_rows():
    for title, stream in STREAMS.items():
        for name in AWKWARD_FEATURES:
            yield title, name, *(in_new_process(run_case, name, stream, n) for n in SIZES[1:])


def late_article_row():
    news = usual(101_000)
    rows, times = news[["date", "title", "text"]].to_dict("records"), []
    for n_before in (1000, 100_000):
        detector = StoryDetector(n_jobs=2).fit(news[:n_before])
        later = rows[n_before : n_before + 1000]
        times.append(best_time(lambda d=detector, x=later: [d.partial_fit([r]) for r in x], 1))
    return *times, f"{times[1] / times[0]:.2f}×"


def long_stream_rows():
    for mode in ("online", "retrospective"):
        before = None
        for n_articles in (10_000, 100_000, 1_000_000):
            seconds, peak = in_new_process(run_long_stream, mode, n_articles)
            growth = f"{seconds / before:.1f}×" if before else ""
            yield mode, f"{n_articles:,}", f"{seconds:.1f}", growth, f"{peak:.0f}"
            before = seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", help="time only the features whose name holds this")
    parser.add_argument("--million", action="store_true", help="time only the long streams")
    options = parser.parse_args()
    if options.million:
        header = ["Mode", "Articles", "Seconds", "Growth", "Peak MB"]
        print_table("Long streams, two cores", header, long_stream_rows())
        return
    sizes = [f"{size:,} articles" for size in SIZES]
    names = [name for name in FEATURES if (options.only or "") in name]
    print_table("Every feature", ["Feature (peer)", *sizes], feature_rows(names))
    if not options.only:
        print_table("Awkward streams", ["Stream", "Feature", *sizes[1:]], awkward_rows())
        header = ["After 1,000, ms", "After 100,000, ms", "Ratio"]
        print_table("`partial_fit` of one article", header, [late_article_row()])


if __name__ == "__main__":
    main()
