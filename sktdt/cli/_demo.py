"""`sktdt demo`."""

from typing import Any

import click

from . import _frame as frame
from ._summaries import count, largest_stories, timeline_by_phase

PAGE = "sktdt-demo.html"
STORY = "宝石店強盗"


@click.command()
def demo() -> None:
    """Detect, track and classify the bundled sample of fictional news.

    Writes sktdt-demo.html into the current folder.
    """
    frame.check_paths(reads=[], writes=[PAGE])
    frame.announce_compiling()
    from .. import StoryDetector
    from ..datasets import load_sample
    from ..report import detection_report

    news = load_sample()
    frame.show(f"The sample: {len(news)} fictional, model-written articles.")

    _heading("1. Detect the stories", "sktdt detect FILE -o stories.csv")
    detector = StoryDetector().fit(news)
    stories = detector.stories()
    frame.show(f"{count(len(stories), 'story', 'stories')}. The largest:\n")
    frame.show(largest_stories(stories, 5))

    _heading("2. Follow one from its first two articles", "sktdt track FILE --seed ID ID")
    _track(news)

    _heading("3. Classify it by its events", "sktdt classify FILE --train LABELLED")
    _classify(news)

    detection_report(news, detector.labels_, stories=stories, title="sktdt demo").save(PAGE)
    frame.show(f"\nWrote {PAGE}. Open it in a browser to read every story.")


def _heading(title: str, command: str) -> None:
    frame.show(f"\n{title}\n   $ {command}\n")


def _track(news: Any) -> None:
    from .. import StoryTracker

    is_seed = news["story"] == STORY
    start = is_seed[is_seed].index[1] + 1
    timeline = StoryTracker().fit(news[:start], is_seed[:start]).track(news[start:])
    frame.show(timeline_by_phase(timeline, news["id"][timeline["article"]].tolist()))


def _classify(news: Any) -> None:
    from .. import EventExtractor, SequenceTopicClassifier

    stories = news.groupby("story").agg(texts=("text", list), kind=("kind", "first"))
    others = stories.drop(STORY)
    extractor = EventExtractor()
    classifier = SequenceTopicClassifier().fit(extractor.transform(others["texts"]), others["kind"])
    (events,) = extractor.transform([stories["texts"][STORY]])
    unfolding = classifier.unfold(events)
    frame.show(
        f"Trained on the other {len(others)} stories. The likeliest kind after each event:\n"
    )
    for event, probabilities in unfolding.head(6).iterrows():
        frame.show(f"  {probabilities.idxmax()} {probabilities.max():4.0%}  {event}")
    predicted, true = classifier.predict([events])[0], stories["kind"][STORY]
    frame.show(f"\nAfter all {len(unfolding)} events: {predicted}. The sample's label is {true}.")
