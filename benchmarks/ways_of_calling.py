"""Events, classification and stages: at once, in a Pipeline, a story at a time and as a command."""

import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd
from sklearn.pipeline import make_pipeline

from sktdt import EventExtractor, SequenceTopicClassifier, StageTagger
from sktdt.datasets import make_stream

from ._common import print_table

# One story at a time is timed on this many, and scaled.
SAMPLE = 200


def milliseconds(function: Callable[[], object]) -> float:
    function()
    start = time.process_time()
    function()
    return 1000 * (time.process_time() - start)


def command(*arguments: object) -> float:
    for _ in range(2):
        start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        words = [sys.executable, "-m", "sktdt", "classify", *map(str, arguments), "-j", "1"]
        subprocess.run(words, capture_output=True, check=True)
    return 1000 * (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start)


def rows(news: pd.DataFrame, folder: Path) -> Iterator[list]:
    frames = [story for _, story in news.groupby("story")]
    texts, kinds = [f["text"].tolist() for f in frames], [f["kind"].iloc[0] for f in frames]
    pipeline = make_pipeline(EventExtractor(), SequenceTopicClassifier()).fit(texts, kinds)
    (extractor, classifier), tagger = pipeline, StageTagger.pretrained()
    events = extractor.transform(texts)
    calls = {
        "EventExtractor.transform": (extractor.transform, texts),
        "SequenceTopicClassifier.predict": (classifier.predict, events),
        "Pipeline.predict": (pipeline.predict, texts),
        "StageTagger.predict": (tagger.predict, frames),
        "StageTagger.predict, on lists of texts": (tagger.predict, texts),
    }
    for name, (call, X) in calls.items():
        whole = milliseconds(lambda: call(X))  # noqa: B023
        single = milliseconds(lambda: [call([story]) for story in X[:SAMPLE]])  # noqa: B023
        yield [name, len(news), f"{whole:.1f}", f"{single * max(len(X) / SAMPLE, 1):.1f}"]
    file, model, out = folder / "news.csv", folder / "kinds.sktdt", folder / "out.csv"
    news.rename(columns={"story": "story_id", "kind": "label"}).to_csv(file, index=False)
    for name, milli in {
        "Pipeline.fit": milliseconds(lambda: pipeline.fit(texts, kinds)),
        "sktdt classify --train": command("--train", file, "--model", model),
        "sktdt classify --model": command(file, "--model", model, "-o", out),
        "sktdt classify": command(file, "-o", out),
    }.items():
        yield [name, len(news), f"{milli:.1f}", ""]


def main() -> None:
    header = ["Call", "Articles", "All stories at once, ms", "A story at a time, ms"]
    with tempfile.TemporaryDirectory() as folder:
        streams = (make_stream(size, random_state=0) for size in (100, 20_000))
        print_table(__doc__, header, (row for news in streams for row in rows(news, Path(folder))))


if __name__ == "__main__":
    main()
