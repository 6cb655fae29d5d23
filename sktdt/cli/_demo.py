"""`sktdt demo`."""

from typing import Any

import click

from . import _frame as frame
from ._language import count
from ._summaries import largest_stories, timeline_by_date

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
    articles = StoryDetector().prepare(news)
    detector = StoryDetector().fit(articles)
    stories = detector.stories()
    frame.show(f"{count(len(stories), 'story', 'stories')}. The largest:\n")
    frame.show(largest_stories(stories, 5))

    _heading("2. Follow one from its first two articles", "sktdt track FILE --seed ID ID")
    _track(news, articles)

    _heading("3. Tell its kind, and what comes next", "sktdt classify stories.csv")
    _classify(news)

    detection_report(
        news, detector.labels_, stories=stories, stages=detector.stages(), title="sktdt demo"
    ).save(PAGE)
    frame.show(f"\nWrote {PAGE}. Open it in a browser to read every story.")


def _heading(title: str, command: str) -> None:
    frame.show(f"\n{title}\n   $ {command}\n")


def _track(news: Any, articles: Any) -> None:
    from .. import StoryTracker

    is_seed = news["story"] == STORY
    start = is_seed[is_seed].index[1] + 1
    history, stream = articles.take(news.index[:start]), articles.take(news.index[start:])
    timeline = StoryTracker().fit(history, is_seed[:start]).track(stream)
    frame.show(timeline_by_date(timeline, news["id"][timeline["article"]].tolist()))


def _classify(news: Any) -> None:
    from .. import StageTagger

    story, tagger = news[news["story"] == STORY], StageTagger.pretrained()
    frame.show("With no training. The likeliest kind and next stages, as the story grows:\n")
    for size in (1, len(story) // 2, len(story)):
        so_far = story[:size]
        (kinds,), following = tagger.predict_kind_proba([so_far]), tagger.predict_next(so_far)
        kind = f"{tagger.kinds_[kinds.argmax()]} {kinds.max():4.0%}"
        stages = ", ".join(f"{stage} {chance:.0%}" for stage, chance in following[:3].items())
        frame.show(f"  After {count(size, 'article') + ':':12} {kind}   next: {stages}")
    frame.show(f"\nThe sample's label is {story['kind'].iloc[0]}.")
