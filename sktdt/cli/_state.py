"""What the commands on an archive share: their options, opening it, and its page."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ._frame import Command, note
from ._language import chosen_language, language_option, pick

if TYPE_CHECKING:
    from .. import StoryDetector
    from ..archive import Additions, Archive


def _file_name(_: click.Context, __: click.Parameter, value: str | None) -> str | None:
    if value in ("", "-"):
        raise click.BadParameter(f"it takes the name of a file, not {value!r}.")
    return value


report_option = click.option(
    "--report",
    metavar="PAGE.html",
    callback=_file_name,
    help="Also write a self-contained web page.",
)
existing_state_option = click.option(
    "--state",
    metavar="PATH",
    required=True,
    type=click.Path(exists=True, dir_okay=False),
    help="The archive that `sktdt detect --state` keeps.",
)


def stream_options(command: Command) -> Command:
    """Add `report`, `state`, `user_dictionary` and the language."""
    options: list[Callable[[Command], Command]] = [
        report_option,
        click.option(
            "--state",
            metavar="PATH",
            callback=_file_name,
            help="Add to the archive here, or start one. No article is counted twice.",
        ),
        click.option(
            "--user-dictionary",
            type=click.Path(exists=True, dir_okay=False, resolve_path=True),
            help="A compiled MeCab dictionary of your own words.",
        ),
        language_option,
    ]
    for option in reversed(options):
        option(command)
    return command


def hold(state: str | None) -> None:
    """Be the archive's only writer until the command ends."""
    if state is not None:
        from ..persistence import lock

        click.get_current_context().with_resource(lock(state))


def is_large(state: str | None) -> bool:
    """Whether an archive has over a few hundred articles, so that compiling pays."""
    return state is not None and Path(state).exists() and Path(state).stat().st_size > 2**22


def new_detector(**params: Any) -> "StoryDetector":
    """A detector with those of the parameters that were given."""
    from .. import StoryDetector

    return StoryDetector().set_params(**{k: v for k, v in params.items() if v is not None})


@contextmanager
def changing(
    state: str | None, n_jobs: int, user_dictionary: str | None, threshold: float | None = None
) -> Iterator["Archive"]:
    """The archive, in a transaction. Write every output inside it, so that a failure undoes it."""
    from ..archive import Archive

    detector = new_detector(threshold=threshold, extractor__user_dictionary=user_dictionary)
    archive = Archive(state, detector=detector, n_jobs=n_jobs)
    is_new = state is not None and not Path(state).exists()
    with archive.transaction():
        if threshold is not None or user_dictionary is not None:
            _check_options(archive, user_dictionary, threshold)
        yield archive
    if is_new:
        note(pick(f"Started an archive in {state}.", f"{state} にアーカイブを作りました。"))


def is_former_threshold(archive: "Archive", given: float | None, used: float) -> bool:
    """Whether a script still gives the threshold of release 0.1.0, which had another scale."""
    if given in (None, used) or given != archive.settings()["former_threshold"]:
        return False
    note(
        f"Thresholds are now probabilities. {archive.path} was started at {given:g}, "
        f"and continues at the matching probability, {used:g}. You can leave the option out."
    )
    return True


def note_repeats(n_rows: int, n_new: int, n_revised: int = 0) -> None:
    """Say how many rows were not new articles."""
    if n_revised:
        english = f"{n_revised:,} of {n_rows:,} rows revise known articles, which have the new text"
        japanese = f"{n_rows:,}行のうち{n_revised:,}行は既存の記事の改稿で、内容を更新しました。"
        note(
            pick(
                f"{english}. `sktdt stories --versions` shows the old.",
                f"{japanese}以前の版は sktdt stories --versions で見られます。",
            )
        )
    if n_seen := n_rows - n_new - n_revised:
        english = f"{n_seen:,} of {n_rows:,} rows were seen before, in some version, and are not"
        japanese = (
            f"{n_rows:,}行のうち{n_seen:,}行は登録済みの記事かその別の版のため、重ねて数えません。"
        )
        note(pick(f"{english} counted again.", japanese))


def note_additions(added: "Additions") -> None:
    """`note_repeats` for an archive."""
    note_repeats(len(added.rows), added.n_new, added.n_revised)


def save_report(archive: "Archive", articles: Any, path: str, n_jobs: int | None = None) -> None:
    """Write the page of some of `archive.articles()`."""
    import pandas as pd

    from ..report import detection_report

    stories = archive.describe(articles["story_id"].unique().tolist())
    detection_report(
        articles[
            [name for name in ("id", "date", "title", "text", "new_story") if name in articles]
        ],
        articles["story_id"].to_numpy(int),
        stories=pd.DataFrame(stories, dtype=object) if stories else None,
        stages=articles["stage"].astype(object).where(articles["stage"].notna(), None),
        probabilities=articles["probability"].to_numpy(float),
        related=archive.related(articles["article"]),
        aliases=archive.aliases(),
        language=chosen_language(),
        n_jobs=n_jobs,
    ).save(path)


def _check_options(
    archive: "Archive", user_dictionary: str | None, threshold: float | None
) -> None:
    saved = archive.settings()
    used = saved.get("extractor__user_dictionary"), saved["threshold"]
    if is_former_threshold(archive, threshold, used[1]):
        threshold = None
    options = "--user-dictionary", "--threshold"
    for option, old, new in zip(options, used, (user_dictionary, threshold), strict=True):
        if new not in (None, old):
            began = f"no {option}" if old is None else f"{option} {old}"
            raise ValueError(
                f"{archive.path} was started with {began}, not {new}. Leave the option out to "
                "continue it, or use another state file."
            )
