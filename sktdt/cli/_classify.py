"""`sktdt classify`: name the kinds and stages of stories, or learn labels from their events."""

from collections import Counter
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ._frame import (
    INPUT,
    announce_compiling,
    check_paths,
    jobs_option,
    note,
    open_articles,
    output_options,
    progress,
    reader_options,
    show,
)
from ._language import count, language_option, pick

if TYPE_CHECKING:
    from sklearn.pipeline import Pipeline

    from .. import EventExtractor, SequenceTopicClassifier, StageTagger
    from ..io import ArticleFile

_STORY_COLUMN = "story_id"


@click.command()
@click.argument("inputs", type=INPUT, nargs=-1, metavar="[FILE]...")
@click.option("--train", type=INPUT, metavar="FILE", help="Learn from this labelled file.")
@click.option(
    "--model",
    type=click.Path(dir_okay=False),
    metavar="PATH",
    help="Where to save the model with --train, or else the model to use.",
)
@click.option("--label-column", default="label", metavar="NAME", help="If not label.")
@click.option(
    "--story-column",
    metavar="NAME",
    help="The column that groups rows into stories, if not story_id; --story-column= for none.",
)
@click.option(
    "--whole-articles",
    is_flag=True,
    help="Read all of each article in a story, not just its first paragraph. A model keeps this.",
)
@click.option(
    "--unfinished",
    is_flag=True,
    help="Do not assume that the stories have ended; add next_event and end_probability.",
)
@output_options
@jobs_option
@language_option
@reader_options
def classify(
    inputs: tuple[str, ...],
    train: str | None,
    model: str | None,
    label_column: str,
    story_column: str | None,
    whole_articles: bool,
    unfinished: bool,
    output: str | None,
    output_format: str | None,
    n_jobs: int,
    reader: dict[str, Any],
) -> None:
    """Name the kind of each story in the files, and the stage of each article.

    Rows that share a story_id, as in the output of `sktdt detect`, are one story. Otherwise each
    row is. Every row is written back with its story's predicted_label and probability, its own
    stage, and the story's next_stage. With --train, your own labels are learned from each story's
    events instead, and rows get their events in place of stages.

    \b
    sktdt classify stories.jsonl -o kinds.csv
    sktdt classify --train labelled.csv --model kinds.sktdt
    sktdt classify stories.jsonl --model kinds.sktdt -o kinds.csv
    """
    if not inputs and (train is None or model is None or output is not None):
        raise click.UsageError("Give a FILE to label, or only --train and --model to save a model.")
    if train == "-" and "-" in inputs:
        raise click.UsageError("FILE and --train cannot both be standard input.")
    check_paths([*inputs, train, None if train else model], [output, model if train else None])
    labelled, new = (open_articles(paths, reader) if paths else None for paths in (train, inputs))
    files = [articles for articles in (labelled, new) if articles is not None]
    if story_column and not any(articles.has_column(story_column) for articles in files):
        files[0].column(story_column, "--story-column")  # raises the reader's usual error
    announce_compiling()

    from .. import StageTagger
    from ..persistence import load, save

    if labelled is None:
        loaded = StageTagger.pretrained() if model is None else load(model)
        if isinstance(loaded, StageTagger):
            if whole_articles or unfinished:
                raise click.UsageError(
                    "--whole-articles and --unfinished are for a model made with --train. "
                    "Without them, every story gets a next_stage."
                )
            _write_stages(loaded, files[0], story_column, output, output_format)
            return
        pipeline = _as_pipeline(loaded, str(model))
        if whole_articles:
            pipeline[0].set_params(first_paragraph=False)
    else:
        if model is not None and Path(model).exists():
            _as_pipeline(load(model), model)  # only a classifier may be replaced
        pipeline = _train(labelled, label_column, story_column, whole_articles, n_jobs)
        if model is not None:
            save(pipeline, model)
            note(f"Saved the model as {model}.")
    if new is not None:
        stories = _GroupedRows(new, story_column, pipeline[0], n_jobs)
        columns = _predict(pipeline[-1], stories.events, unfinished)
        added = {name: [values[n] for n in stories.of_row] for name, values in columns.items()}
        added["events"] = [" ".join(events) for events in stories.row_events]
        new.write(output or "-", added, output_format)
        summary = _labelled(columns["predicted_label"])
        if n_silent := sum(len(events) == 1 for events in stories.events):
            english = f" No event was found in {n_silent:,}, so their labels say little."
            summary += pick(english, f"うち{n_silent:,}件は出来事が見つからず、判定は不確かです。")
        show(summary, err=output in (None, "-"))


def _group_rows(file: "ArticleFile", column: str | None) -> tuple[list[int], bool]:
    """The number of each row's story, and whether any column groups the rows."""
    names = [] if column == "" else [column, _STORY_COLUMN]
    column = next((name for name in names if name and file.has_column(name)), None)
    ids = file.column(column, "--story-column") if column else [None] * len(file)
    numbers: dict[int | str, int] = {}
    keys = (row if id_ is None else str(id_) for row, id_ in enumerate(ids))
    return [numbers.setdefault(key, len(numbers)) for key in keys], column is not None


def _write_stages(
    tagger: "StageTagger",
    file: "ArticleFile",
    column: str | None,
    output: str | None,
    output_format: str | None,
) -> None:
    import numpy as np

    story = np.array(_group_rows(file, column)[0], np.int64)
    evidence = [tagger.evidence([])]
    # Overlapping exports repeat an article, which is one step of its story.
    steps: dict[tuple[int, int], int] = {}
    step_of_row, order = np.empty_like(story), file.order()
    with progress("Reading stages", total=len(file)) as advance:
        for rows in file.batches(order):
            articles = file.frame(rows)
            evidence.append(tagger.evidence(articles))
            for row, cells in zip(rows, articles.itertuples(False, None), strict=True):
                step_of_row[row] = steps.setdefault((story[row], hash(repr(cells))), len(steps))
            advance(len(rows))
    firsts = np.unique(step_of_row[order], return_index=True)[1]
    reading = tagger.read(np.concatenate(evidence)[firsts], story[order[firsts]])
    place = np.argsort(reading.stories)[story]
    proba = reading.kind_proba.max(axis=1).round(4)
    added = {
        "predicted_label": reading.kinds[place].tolist(),
        "probability": np.where(np.isnan(proba), np.array(None), proba)[place].tolist(),
        "stage": reading.stages[step_of_row].tolist(),
        "next_stage": reading.next_stages[place].tolist(),
    }
    file.write(output or "-", added, output_format)
    read = reading.kinds[~np.isnan(proba)].tolist()
    summary = _labelled(read)
    if n_unread := added["stage"].count(None):
        scripts = " or ".join(tagger.scripts_).title()
        english = f" Rows with no {scripts} text have no stage: {n_unread:,}."
        summary += pick(english, f"読めない文字の{n_unread:,}行には段階がありません。")
    show(summary, err=output in (None, "-"))


class _GroupedRows:
    """A file's rows grouped into stories, and the events of each row and each story."""

    def __init__(
        self, file: "ArticleFile", column: str | None, extractor: "EventExtractor", n_jobs: int
    ) -> None:
        from sklearn.base import clone

        self.of_row, is_grouped = _group_rows(file, column)
        extractor, order = clone(extractor).set_params(n_jobs=n_jobs), file.order()
        self.row_events: list[list[str]] = [[] for _ in self.of_row]
        self.events: list[list[str]] = [[] for _ in set(self.of_row)]
        seen: set[int] = set()
        with progress("Finding events", total=len(file)) as advance:
            for rows in file.batches(order):
                articles = file.frame(rows)
                texts, cells = articles["text"], map(repr, articles.itertuples(False, None))
                found = extractor.transform([[text] for text in texts] if is_grouped else texts)
                for row, article, events in zip(rows.tolist(), cells, found, strict=True):
                    self.row_events[row] = events[:-1]
                    # Overlapping exports repeat an article, whose events happened only once.
                    if (key := hash((self.of_row[row], article))) not in seen:
                        seen.add(key)
                        self.events[self.of_row[row]] += events[:-1]
                advance(len(rows))
        for events in self.events:
            events.append("EOS")


def _train(
    file: "ArticleFile", label_column: str, story_column: str | None, whole: bool, n_jobs: int
) -> "Pipeline":
    row_labels = file.column(label_column, "--label-column")
    if any(isinstance(label, str) for label in row_labels):
        # In a workbook or JSON, the label 1 may be a number in one row and text in the next.
        row_labels = [str(label) if isinstance(label, Real) else label for label in row_labels]

    from sklearn.pipeline import make_pipeline

    from .. import EventExtractor, SequenceTopicClassifier

    extractor = EventExtractor(first_paragraph=not whole)
    stories = _GroupedRows(file, story_column, extractor, n_jobs)
    labels: dict[int, Any] = {}
    for row, (story, label) in enumerate(zip(stories.of_row, row_labels, strict=True)):
        if isinstance(label, list | dict):
            raise ValueError(f"{file.where(row)}: a story takes one label, but this is {label!r}.")
        if label is not None and labels.setdefault(story, label) != label:
            raise ValueError(
                f"{file.where(row)}: the label is {label!r}, but an earlier row of the same story "
                f"has {labels[story]!r}. Correct one, or treat each row as a story of its own "
                "with --story-column=."
            )
    if len(set(labels.values())) < 2:
        raise ValueError(
            f"{file.name}: training needs at least two different labels in the column "
            f"{label_column!r}, but found {len(set(labels.values()))}."
        )
    events = [stories.events[story] for story in labels]
    if all(len(symbols) == 1 for symbols in events):
        raise ValueError(
            f"{file.name}: no labelled story has an event. Events are the verbs that end "
            "Japanese sentences in the past tense, such as 逮捕した。"
        )
    classifier = SequenceTopicClassifier().fit(events, list(labels.values()))
    tally = _tally(list(labels.values()))
    summary = pick(f"Learned from {tally}.", f"{tally}から学習しました。")
    if n_unlabelled := len(stories.events) - len(labels):
        english = f" Left out {n_unlabelled:,} with no label."
        summary += pick(english, f"ラベルのない{n_unlabelled:,}件は除きました。")
    note(summary)
    return make_pipeline(extractor, classifier)


def _as_pipeline(loaded: Any, path: str) -> "Pipeline":
    """A saved pipeline of an extractor and a classifier; a bare classifier gets the default one."""
    from sklearn.pipeline import make_pipeline

    from .. import EventExtractor, SequenceTopicClassifier

    if isinstance(loaded, SequenceTopicClassifier):
        return make_pipeline(EventExtractor(), loaded)
    kinds = [type(step) for _, step in getattr(loaded, "steps", [])]
    if kinds != [EventExtractor, SequenceTopicClassifier]:
        raise ValueError(f"{path} holds a {type(loaded).__name__}, not a model of sktdt classify.")
    return loaded


def _predict(
    classifier: "SequenceTopicClassifier", stories: list[list[str]], unfinished: bool
) -> dict[str, list[Any]]:
    proba = classifier.predict_proba([events[:-1] for events in stories] if unfinished else stories)
    columns = {
        "predicted_label": classifier.classes_[proba.argmax(axis=1)].tolist(),
        "probability": proba.max(axis=1).round(4).tolist(),
    }
    if unfinished:
        likeliest = (classifier.predict_next(events, 2).index.tolist() for events in stories)
        columns["next_event"] = [next((e for e in two if e != "EOS"), None) for two in likeliest]
        columns["end_probability"] = classifier.end_probability(stories).round(4).tolist()
    return columns


def _tally(labels: list[Any]) -> str:
    counts = ", ".join(f"{label} {n:,}" for label, n in Counter(labels).most_common(20))
    total = pick(count(len(labels), "story", "stories"), f"話題{len(labels):,}件")
    return total + (counts and f" ({counts})")


def _labelled(labels: list[Any]) -> str:
    return pick(f"Labelled {_tally(labels)}.", f"{_tally(labels)}を判定しました。")
