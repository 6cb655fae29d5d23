"""`sktdt demo`."""

from typing import Any

import click

from . import _frame as frame
from ._language import chosen_language, count, language_option, pick
from ._summaries import largest_stories, timeline_by_date

PAGE = "sktdt-demo.html"
STORY = "宝石店強盗"


@click.command()
@language_option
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
    english = f"The sample: {len(news)} fictional, model-written articles."
    frame.show(pick(english, f"サンプル: モデルが書いた架空の記事{len(news)}本。"))

    _heading(pick("1. Detect the stories", "1. 話題を検出する"), "sktdt detect FILE -o stories.csv")
    articles = StoryDetector().prepare(news)
    detector = StoryDetector().fit(articles)
    stories = detector.stories()
    english = f"{count(len(stories), 'story', 'stories')}. The largest:\n"
    frame.show(pick(english, f"話題{len(stories)}件。記事の多い順:\n"))
    frame.show(largest_stories(stories, 5))

    title = pick("2. Follow one from its first two articles", "2. 最初の2本から続報を追う")
    _heading(title, "sktdt track FILE --seed ID ID")
    _track(news, articles)

    title = pick("3. Tell its kind, and what comes next", "3. 種類と次の段階を見込む")
    _heading(title, "sktdt classify stories.csv")
    _classify(news)

    detection_report(
        news,
        detector.labels_,
        stories=stories,
        stages=detector.stages(),
        probabilities=detector.probability_,
        related=detector.related(),
        title="sktdt demo",
        language=chosen_language(),
    ).save(PAGE)
    english = f"\nWrote {PAGE}. Open it in a browser to read every story."
    frame.show(pick(english, f"\n{PAGE} を書き出しました。ブラウザで全話題を読めます。"))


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
    english = "With no training. The likeliest kind and next stages, as the story grows:\n"
    frame.show(pick(english, "学習は不要です。記事が増えるにつれての、種類と次の段階の見込み:\n"))
    for size in (1, len(story) // 2, len(story)):
        so_far = story[:size]
        (kinds,), following = tagger.predict_kind_proba([so_far]), tagger.predict_next(so_far)
        kind = f"{tagger.kinds_[kinds.argmax()]} {kinds.max():4.0%}"
        stages = ", ".join(f"{stage} {chance:.0%}" for stage, chance in following[:3].items())
        english = f"  After {count(size, 'article') + ':':12} {kind}   next: {stages}"
        frame.show(pick(english, f"  {size:2}本目まで: {kind}   次: {stages}"))
    label = story["kind"].iloc[0]
    frame.show(pick(f"\nThe sample's label is {label}.", f"\nサンプルのラベルは {label} です。"))
