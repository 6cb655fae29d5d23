"""`sktdt evaluate`."""

from typing import TYPE_CHECKING, Any

import click

from ._frame import (
    INPUT,
    announce_compiling,
    check_paths,
    jobs_for,
    jobs_option,
    note,
    open_articles,
    output_options,
    reader_options,
    show,
)
from ._language import language_option, pick

if TYPE_CHECKING:
    import pandas as pd

_HEADINGS = {
    "detection": ("Detection: link F1, higher is better", "検出: リンク F1（高いほど良い）"),
    "tracking": (
        "Tracking from two seeds: F1 of each story, higher is better",
        "起点2本からの追跡: 話題ごとの F1（高いほど良い）",
    ),
}
_COMMANDS = {"detection": "detect", "tracking": "track"}


@click.command()
@click.argument("files", type=INPUT, nargs=-1, required=True, metavar="FILE...")
@click.option(
    "--story-column",
    metavar="NAME",
    default="story",
    help="The column of the true stories, if not story. A blank means unknown.",
)
@output_options
@jobs_option
@language_option
@reader_options
def evaluate(
    files: tuple[str, ...],
    story_column: str,
    output: str | None,
    output_format: str | None,
    n_jobs: int,
    reader: dict[str, Any],
) -> None:
    """Compare methods on labelled stories, and recommend thresholds.

    Thresholds are chosen on the earlier half of FILE's stories and scored on the later half.
    """
    check_paths(reads=files, writes=[output])
    articles = open_articles(files, reader)
    stories = articles.column(story_column, "--story-column")
    announce_compiling(is_large=True)
    from ..io import write_table
    from ..model_selection import compare_methods

    # One story may be written 7 in one row and "7" in another.
    labels: list[Any] = [None if story is None else str(story) for story in stories]
    table = compare_methods(
        articles.frame(), labels, n_jobs=jobs_for(articles, n_jobs), progress=note
    )
    if output is not None:
        write_table(table, output, output_format)
    lines = _preamble(len(labels), len(labels) - labels.count(None))
    for task, heading in _HEADINGS.items():
        rows = table[table["task"] == task]
        if len(rows):
            lines += ["", pick(*heading), *_describe(rows), _advice(rows, _COMMANDS[task])]
        else:
            english = "Tracking is not scored: it needs four stories of four articles or more."
            lines += ["", pick(english, "追跡の評価には、記事4本以上の話題が4件必要です。")]
    show("\n".join(lines), err=output == "-")


def _preamble(n_articles: int, n_labelled: int) -> list[str]:
    method = pick(
        f"{n_articles:,} articles, of which {n_labelled:,} are labelled.\n"
        "Thresholds are chosen on the earlier half of the stories. Every score is from the later\n"
        "half, with a 95% interval over stories.",
        f"記事{n_articles:,}本、うちラベル付き{n_labelled:,}本。\n"
        "しきい値は前半の話題で選び、後半の話題で採点します。括弧内は95%区間です。",
    )
    caution = pick(
        "Wrong merges with unlabelled articles go unseen, so the scores may be too high.\n"
        "A lower detection threshold is tried only if nine articles in ten are labelled.",
        "ラベルのない記事との誤った統合は数えられないため、点は高めに出ます。\n"
        "検出で低いしきい値を試すのは、記事の9割にラベルがあるときだけです。",
    )
    return [method] + [caution] * (n_labelled < n_articles)


def _describe(rows: "pd.DataFrame") -> list[str]:
    columns = f"{'F1':21}precision"
    lines = [f"  {'':22}{'stories':>7}  {'default':8}{columns}  {'recommended':12}{columns}"]
    notes = []
    for method, pair in rows.groupby("method", sort=False):
        first = pair.iloc[0]
        cells = [
            f"{row.threshold:<{width}g}{row.value:.3f} ({row.low:.3f}-{row.high:.3f})  "
            f"{row.precision:.3f}"
            for row, width in zip(pair.itertuples(), (8, 12), strict=True)
        ]
        name = f"{method}{'*' * bool(first['note'])}"
        lines.append(f"  {name:22}{first['n_stories']:7}  {cells[0]:40}{cells[1]}")
        notes += [f"  * {first['note']}"] * bool(first["note"])
    return lines + notes


def _advice(rows: "pd.DataFrame", command: str) -> str:
    default, recommended = rows[rows["method"] == "sktdt"].itertuples()
    if recommended.threshold == default.threshold:
        return pick(
            f"Recommended: keep the default threshold, {default.threshold:g}. "
            "No other was clearly better.",
            f"推奨: 既定のしきい値 {default.threshold:g} のまま。明らかに良い値はありません。",
        )
    option = f"sktdt {command} --threshold {recommended.threshold:g}"
    return pick(
        f"Recommended: {option}, which scores "
        f"{recommended.value:.3f} where the default scores {default.value:.3f}.",
        f"推奨: {option}。既定の {default.value:.3f} に対し {recommended.value:.3f} です。",
    )
