"""`sktdt edit`."""

from typing import Any

import click

from . import _frame as frame
from ._arguments import SpreadingCommand, values_option
from ._language import count, language_option, pick
from ._state import existing_state_option, is_large


@click.command(cls=SpreadingCommand)
@existing_state_option
@values_option("--merge", apart=True, metavar="STORY STORY...", help="Make one story of these.")
@values_option("--detach", metavar="ID...", help="Give each a story of its own.")
@click.option("--move", nargs=2, multiple=True, metavar="ID STORY", help="Put it in that story.")
@click.option("--name", nargs=2, multiple=True, metavar="STORY NAME", help="Name a story.")
@values_option("--reject", metavar="ID...", help="Take these off their timelines.")
@click.option("--track", metavar="NAME", help="With --reject: only off this one.")
@click.option(
    "--undo",
    type=click.IntRange(0),
    is_flag=False,
    flag_value=0,
    metavar="[NUMBER]",
    help="Take back a correction; by default the latest.",
)
@values_option(
    "--split",
    apart=True,
    metavar="ID [VERSION]",
    help="Its last revision, or that version, is really another article.",
)
@click.option("--untrack", metavar="NAME", help="Stop following a track.")
@values_option("--delete", metavar="ID...", help="Erase these articles for good.")
@click.option("--delete-before", metavar="DATE", help="Erase all earlier articles for good.")
@language_option
def edit(state: str, **options: Any) -> None:
    """Correct an archive's stories and timelines, or with no change list the corrections.

    A correction lasts, later articles follow it, and it can be undone. ID is an article's id, and
    STORY a story's id or name.

    \b
    Examples:
      sktdt edit --state news.sktdt --merge 12 40 --name 12 宝石店強盗
      sktdt edit --state news.sktdt --detach a023
      sktdt edit --state news.sktdt --undo
    """
    if any(len(stories) < 2 for stories in options["merge"]):
        raise click.UsageError("--merge takes two or more stories.")
    if options["track"] is not None and not options["reject"]:
        raise click.UsageError("--track goes with --reject.")
    if any(len(use) > 2 or not all(map(str.isdecimal, use[1:])) for use in options["split"]):
        raise click.UsageError("--split takes an id and, if you like, a version's number.")
    from ..archive import Archive

    archive = Archive(state)
    if all(value in (None, ()) for value in options.values()):
        listed = [f"{one['correction']:>4}  {_said(one)}" for one in archive.corrections()]
        frame.show("\n".join(listed) or pick("No corrections.", "修正はありません。"))
        return
    frame.announce_compiling(is_large(state))
    with archive.transaction():
        lines = _undo_and_drop(archive, options)
        lines += [_split(archive, *use) for use in options["split"]]
        n_before = len(archive.corrections())
        _correct(archive, options)
        lines += map(_said, archive.corrections()[n_before:])
    frame.show("\n".join(lines))


def _undo_and_drop(archive: Any, options: dict[str, Any]) -> list[str]:
    lines = []
    if options["undo"] is not None:
        lines.append(pick("Undone: ", "取り消し: ") + _said(archive.undo(options["undo"] or None)))
    tracks = archive.tracks()
    if options["untrack"] is not None:
        archive.untrack(options["untrack"])
    if options["delete"] or options["delete_before"] is not None:
        n = archive.delete(options["delete"], options["delete_before"])
        lines.append(pick(f"Erased {count(n, 'article')}.", f"記事{n:,}本を消去しました。"))
    for name in sorted(tracks.keys() - archive.tracks().keys()):
        lines.append(pick(f"No longer following {name}.", f"「{name}」の追跡をやめました。"))
    return lines


def _split(archive: Any, article: str, version: str | None = None) -> str:
    number = archive.split(article, None if version is None else int(version))
    (story,) = archive.articles([number])["story_id"]
    return pick(
        f"A version of {article} is now article:{number}, in story {story}.",
        f"記事{article}の版を article:{number} として分割（話題{story}）。",
    )


def _correct(archive: Any, options: dict[str, Any]) -> None:
    for stories in options["merge"]:
        archive.merge(*stories)
    for article in options["detach"]:
        archive.detach(article)
    for article, story in options["move"]:
        archive.move(article, story)
    for story, name in options["name"]:
        archive.name(story, name)
    for article in options["reject"]:
        archive.reject(article, options["track"])


def _said(correction: dict[str, Any]) -> str:
    wordings = {
        "merge": ("Story {} is merged into story {}.", "話題{}を話題{}に統合。"),
        "detach": ("Article {} is detached as story {}.", "記事{}を話題{}として分離。"),
        "move": ("Article {} is moved to story {}.", "記事{}を話題{}へ移動。"),
        "name": ('Story {} is named "{}".', "話題{}を「{}」と命名。"),
        "reject": ('Article {} is rejected from the track "{}".', "記事{}を追跡「{}」から除外。"),
    }
    return pick(*wordings[correction["action"]]).format(correction["subject"], correction["target"])
