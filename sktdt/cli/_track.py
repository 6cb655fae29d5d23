"""`sktdt track`."""

import os
import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

from . import _frame as frame
from ._arguments import SpreadingCommand, values_option
from ._language import chosen_language, pick
from ._state import changing, hold, is_former_threshold, is_large, note_additions, stream_options
from ._summaries import timeline_by_date

_MARKDOWN = "md"


@click.command(cls=SpreadingCommand)
@click.argument("files", type=frame.INPUT, nargs=-1, metavar="[FILE...]")
@values_option(
    "--seed",
    "seeds",
    metavar="ID...",
    help="The ids of articles that belong to the story; with no id column, their numbers from 1.",
)
@values_option("--query", metavar="WORDS...", help="Start from the story with these.")
@click.option(
    "--story",
    "stories",
    multiple=True,
    metavar="STORY",
    help="A detected story's id or name, or NAME=ID,ID for seeds. Repeat it to follow several.",
)
@click.option("--name", metavar="NAME", help="The track to start, add to or show.")
@partial(frame.output_options, also=[_MARKDOWN])
@stream_options
@click.option(
    "--threshold",
    type=click.FloatRange(0, 1),
    help="The probability needed to join: 0.4 by default, 0.04 to miss little, 0.5 for no doubt.",
)
@frame.jobs_option
@frame.reader_options
def track(
    files: tuple[str, ...],
    seeds: tuple[str, ...],
    query: tuple[str, ...],
    stories: tuple[str, ...],
    name: str | None,
    output: str | None,
    output_format: str | None,
    report: str | None,
    state: str | None,
    user_dictionary: str | None,
    threshold: float | None,
    n_jobs: int,
    reader: dict[str, Any],
) -> None:
    """Follow a story, back and forward in time, and show its stages.

    FILE is as for detect. The output is the story's rows with their probability and stage, or a
    Markdown timeline. With --state, FILE is added to the archive and all its tracks are shown;
    without FILE, those that you name.

    \b
    Examples:
      sktdt track news.csv --seed 12 15 -o timeline.csv
      sktdt track --state news.sktdt --query 宝石店 強盗 -o timeline.md
      sktdt track today.csv --state news.sktdt --report tracks.html
    """
    wanted = _wanted_tracks(name, seeds, query, stories)
    if not (state and Path(state).exists()):
        if not files:
            raise click.UsageError("No articles: give a FILE, or the --state of an archive.")
        if not (seeds or query or stories):
            raise click.UsageError(
                "No seed: name an article with --seed ID, or give --query WORDS."
            )
    if output is None and output_format:
        output = "-"
    only_shows = not (files or seeds or query or stories or threshold is not None)
    if only_shows and not os.access(str(state), os.W_OK):
        frame.check_paths([state], [output, report], also=[_MARKDOWN])
        from ..archive import Archive

        archive = Archive(state)
        timeline = archive.timeline(name)
        _write(archive, timeline, output, output_format, report)
        frame.show(timeline_by_date(timeline, timeline["id"].tolist()), err=output == "-")
        return
    frame.check_paths([*files, user_dictionary], [output, report, state], also=[_MARKDOWN])
    hold(state)
    articles = frame.open_articles(files, reader) if files else None
    n_jobs = 1 if articles is None else frame.jobs_for(articles, n_jobs)
    frame.announce_compiling(is_large(state))

    with changing(state, n_jobs, user_dictionary) as archive:
        in_file: dict[str, list[int]] = {}
        if articles is not None:
            with frame.progress("Detecting", len(articles)) as advance:
                added = archive.add(articles, advance)
            for id_, number in zip(articles.ids(), added.rows["article"].tolist(), strict=True):
                in_file.setdefault(id_, []).append(number)
        names = _follow(archive, wanted, in_file, threshold)
        with frame.progress("Tracking") as advance:
            timeline = archive.timeline(None if files else names, advance)
        _write(archive, timeline, output, output_format, report)
    if articles is not None:
        note_additions(added)
    frame.show(timeline_by_date(timeline, timeline["id"].tolist()), err=output == "-")


def _wanted_tracks(
    name: str | None, seeds: tuple[str, ...], query: tuple[str, ...], stories: tuple[str, ...]
) -> list[dict[str, Any]]:
    """The arguments of `Archive.follow` for each."""
    wanted: list[dict[str, Any]] = []
    for story in stories:
        own_name, is_seeded, ids = story.partition("=")
        if not own_name or (is_seeded and not ids):
            raise click.UsageError(f"--story takes a story's id or NAME=ID,ID, not {story!r}.")
        wanted.append(
            {"name": own_name, "seeds": ids.split(",")} if ids else {"name": name, "story": story}
        )
    if seeds or query or (name is not None and not stories):
        wanted.insert(
            0, {"name": name, "seeds": seeds, "query": " ".join(query) if query else None}
        )
    return wanted


def _follow(
    archive: Any,
    wanted: list[dict[str, Any]],
    in_file: dict[str, list[int]],
    threshold: float | None,
) -> list[str]:
    """Start or change the tracks, or all if none is named, and return their names."""
    from ..io import as_id

    running, names = archive.tracks(), []
    if running and is_former_threshold(archive, threshold, next(iter(running.values()))):
        threshold = None
    for options in wanted or [{"name": name} for name in running]:
        # An id means the row of the file, since another export may have used it too.
        found = {id_: set(in_file.get(as_id(id_), ())) for id_ in options.get("seeds", ())}
        seeds = {id_: f"article:{min(ns)}" if len(ns) == 1 else id_ for id_, ns in found.items()}
        names.append(archive.follow(**options | {"seeds": seeds}, threshold=threshold))
        if seeds and options["name"] is None and names[-1] in running:
            english = (
                f"{names[-1]!r} is running already, and takes the ids that it has not had before. "
                "--name starts another track."
            )
            japanese = (
                f"追跡中の「{names[-1]}」に未使用の id を加えます。別の話題なら --name を指定。"
            )
            frame.note(pick(english, japanese))
    return list(dict.fromkeys(names))


def _write(
    archive: Any, timeline: Any, output: str | None, output_format: str | None, report: str | None
) -> None:
    if output is not None:
        _write_timeline(archive, timeline, output, output_format)
    if report is not None:
        _save_report(timeline, archive.tracks(), report)


def _write_timeline(archive: Any, timeline: Any, output: str, output_format: str | None) -> None:
    from ..io import atomic_write, choose_format, write_table

    if choose_format(output, output_format, [_MARKDOWN]) != _MARKDOWN:
        write_table(archive.timeline_table(timeline), output, output_format)
        return
    from ..report import timeline_markdown

    data = timeline_markdown(timeline, pick("en", "ja")).encode()
    if output == "-":
        sys.stdout.buffer.write(data)
        return
    with atomic_write(output) as file:
        file.write(data)


def _save_report(timeline: Any, thresholds: dict[str, float], path: str) -> None:
    from ..report import tracking_report

    members = timeline.drop_duplicates("article")
    tracking_report(
        timeline,
        members[["id", "text"]],
        positions=members["article"],
        threshold=thresholds,
        language=chosen_language(),
    ).save(path)
