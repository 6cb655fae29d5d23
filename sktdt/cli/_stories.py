"""`sktdt stories`."""

from typing import Any

import click

from . import _frame as frame
from ._arguments import SpreadingCommand, values_option
from ._language import count, language_option, pick
from ._state import existing_state_option, report_option, save_report
from ._summaries import and_more, article_list, story_list, version_list


@click.command(cls=SpreadingCommand)
@existing_state_option
@values_option("--search", metavar="WORDS...", help="Stories with all these words.")
@click.option(
    "--since", metavar="DATE", help="With an article on or after this day, month or year."
)
@click.option("--until", metavar="DATE", help="With an article on or before it.")
@click.option("--kind", metavar="KIND", help="Of this kind, such as 事件 or 災害.")
@click.option("--stage", metavar="STAGE", help="Now at this stage, such as 逮捕 or 判決.")
@click.option(
    "--min-size", type=click.IntRange(1), default=1, help="With at least so many articles."
)
@values_option("--story", "named", metavar="STORY...", help="These, with their articles listed.")
@click.option("--corrected", is_flag=True, help="Those that you corrected, as labels for fitting.")
@frame.output_options
@click.option("--by-story", is_flag=True, help="Write a row for each story, not each article.")
@click.option("--versions", is_flag=True, help="List or write the versions of revised articles.")
@report_option
@click.option("--top", type=click.IntRange(0), default=20, help="How many to list; 20 by default.")
@language_option
def stories(
    state: str,
    search: tuple[str, ...],
    named: tuple[str, ...],
    output: str | None,
    output_format: str | None,
    by_story: bool,
    versions: bool,
    report: str | None,
    top: int,
    **conditions: Any,
) -> None:
    """List, search and export the stories of an archive.

    The latest come first or, for a search, the best. The output has a row for every article of
    the stories that meet all the conditions.

    \b
    Examples:
      sktdt stories --state news.sktdt --since 2024-05 --min-size 3
      sktdt stories --state news.sktdt --search 台風 -o typhoons.csv --report typhoons.html
    """
    if versions and by_story:
        raise click.UsageError("--versions and --by-story write different tables. Choose one.")
    frame.check_paths(reads=[state], writes=[output, report])
    from ..archive import Archive

    if output is None and output_format:
        output = "-"
    archive, words = Archive(state), " ".join(search) if search else None
    with archive.transaction(write=False):
        found = archive.select(search=words, stories=named or None, **conditions)
        if output is not None and not versions:
            archive.export(output, found, by_story=by_story, format=output_format)
        if report is not None:
            save_report(archive, archive.articles(archive.members(found)), report)
        if versions:
            _show_versions(archive.versions(found), output, output_format, top)
            return
        lines = [pick(f"{count(len(found), 'story', 'stories')}.", f"話題{len(found):,}件。")]
        if found[:top]:
            lines += ["", story_list(archive.describe(found[:top]))]
            lines += [and_more(len(found) - top)] * (len(found) > top)
        if named and found:
            lines += ["", article_list(archive.articles(archive.members(found)))]
    frame.show("\n".join(lines), err=output == "-")


def _show_versions(versions: Any, output: str | None, format: str | None, top: int) -> None:
    from ..io import write_table

    if output is not None:
        write_table(versions, output, format)
    frame.show(version_list(versions, top), err=output == "-")
