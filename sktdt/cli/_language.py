"""The language of the summaries."""

import locale
import os

import click

from ._frame import Command


def language_option(command: Command) -> Command:
    """Add `--language`, which `chosen_language` and `pick` go by."""

    def remember(context: click.Context, _: click.Parameter, value: str | None) -> None:
        context.meta["language"] = value

    return click.option(
        "--language",
        type=click.Choice(["en", "ja"]),
        envvar="SKTDT_LANGUAGE",
        expose_value=False,
        callback=remember,
        help="The language of the summary and the page; by default the system's.",
    )(command)


def chosen_language() -> str | None:
    """The language that was asked for, if any."""
    context = click.get_current_context(silent=True)
    return (context and context.meta.get("language")) or os.environ.get("SKTDT_LANGUAGE")


def is_japanese() -> bool:
    """Whether summaries are in Japanese."""
    # The variables count even where their locale is not installed. Windows has none.
    settings = (os.environ.get(name) for name in ("LC_ALL", "LC_MESSAGES", "LANG"))
    name = chosen_language() or next(filter(None, settings), locale.getlocale()[0]) or ""
    return name.lower().startswith("ja")


def pick(english: str, japanese: str) -> str:
    """One of two wordings."""
    return japanese if is_japanese() else english


def count(number: int, one: str, many: str | None = None) -> str:
    """A number with its English noun."""
    return f"{number:,} {one if number == 1 else many or one + 's'}"
