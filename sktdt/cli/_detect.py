"""`sktdt detect`."""

import sys
from collections.abc import Callable
from typing import Any

import click

from . import _frame as frame
from ._language import chosen_language, count, pick
from ._state import (
    changing,
    hold,
    is_large,
    new_detector,
    note_additions,
    note_repeats,
    save_report,
    stream_options,
)
from ._summaries import largest_stories, whats_new

# By default a summary lists so many of a file's largest stories, or of an archive's news.
_LARGEST, _NEWS = 10, 500


@click.command()
@click.argument("files", type=frame.INPUT, nargs=-1, required=True, metavar="FILE...")
@frame.output_options
@stream_options
@click.option(
    "--mode",
    type=click.Choice(["online", "retrospective"]),
    help="online, the default, never looks ahead; retrospective uses the whole file.",
)
@click.option(
    "--threshold",
    type=click.FloatRange(0, 1),
    help="The probability needed to join a story; 0.38 by default. Higher is stricter.",
)
@click.option(
    "--top", type=click.IntRange(0), help="How many stories to list: 10, or with --state 500."
)
@frame.jobs_option
@frame.reader_options
def detect(
    files: tuple[str, ...],
    output: str | None,
    output_format: str | None,
    report: str | None,
    state: str | None,
    user_dictionary: str | None,
    mode: str | None,
    threshold: float | None,
    top: int | None,
    n_jobs: int,
    reader: dict[str, Any],
) -> None:
    """Group articles into stories.

    Each FILE is CSV, TSV, JSON Lines, JSON, Parquet, xlsx, an RSS or Atom feed, a folder of .txt
    files, or - for standard input. The output is their rows, in their order, with story_id,
    new_story (true for a story's first article), the probability that the row is in the right
    story, and the stage that it reports, such as 発生 or 逮捕. With --state the summary lists
    the new stories, and then those that moved.

    \b
    Examples:
      sktdt detect news.csv -o stories.csv
      sktdt detect today.xlsx --state news.sktdt --report today.html
    """
    if state is not None and mode == "retrospective":
        raise click.UsageError(
            "--mode retrospective needs the whole archive in one run, so it cannot use --state."
        )
    frame.check_paths(reads=[*files, user_dictionary], writes=[output, report, state])
    hold(state)
    articles = frame.open_articles(files, reader)
    n_jobs = frame.jobs_for(articles, n_jobs)
    frame.announce_compiling(is_large(state))
    if output is None and (output_format or not sys.stdout.isatty()):
        output = "-"

    def write(results: Any) -> None:
        if output is not None:
            articles.write(output, results, output_format)

    if state is None:
        params = {"threshold": threshold, "extractor__user_dictionary": user_dictionary}
        detector = new_detector(mode=mode, n_jobs=n_jobs, **params)
        summary = _detect_alone(detector, articles, write, report, _LARGEST if top is None else top)
    else:
        with changing(state, n_jobs, user_dictionary, threshold) as archive:
            with frame.progress("Detecting", len(articles)) as advance:
                added = archive.add(articles, advance)
            write({name: added.rows[name] for name in added.rows.columns.drop("article")})
            if report is not None:
                save_report(
                    archive, archive.articles(added.rows["article"].unique()), report, n_jobs
                )
            summary = whats_new(added, len(archive), _NEWS if top is None else top)
        note_additions(added)

    frame.show(
        summary if len(articles) else pick("No articles.", "記事はありません。"), err=output == "-"
    )
    if output is None and report is None:
        english = "Add -o stories.csv for every row's story, or --report page.html to browse."
        japanese = (
            "各行の話題は -o stories.csv で、閲覧用のページは --report page.html で出力できます。"
        )
        frame.note("\n" + pick(english, japanese))


def _detect_alone(
    detector: Any, articles: Any, write: Callable[[Any], None], report: str | None, top: int
) -> str:
    """Without an archive no text need be kept. Returns the summary."""
    from ..persistence import DetectionStream

    stream = DetectionStream(detector)
    with frame.progress("Detecting", len(articles)) as advance:
        added = stream.add(articles, advance)
    results = stream.results(added)
    write(results)
    if report is not None:
        from ..report import detection_report

        rows, has_any = sorted(added.new_rows.tolist()), len(articles) > 0
        detection_report(
            articles.frame(rows),
            stream.labels(added)[rows],
            stories=detector.stories() if has_any else None,
            stages=stream.stages(added)[rows],
            probabilities=results["probability"][rows],
            related=detector.related() if has_any else None,
            language=chosen_language(),
            n_jobs=detector.n_jobs,
        ).save(report)
    note_repeats(len(articles), n_articles := len(added.new_rows))

    n_stories = len(set(stream.labels(added).tolist()))
    text = pick(
        f"{count(n_articles, 'article')} in {count(n_stories, 'story', 'stories')}.",
        f"記事{n_articles:,}本、話題{n_stories:,}件。",
    )
    if not top or not n_articles:
        return text
    largest = largest_stories(stream.largest(added, top), top)
    return f"{text}{pick(' The largest:', '記事の多い順:')}\n\n{largest}"
