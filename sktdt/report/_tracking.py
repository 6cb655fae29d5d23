"""The report of tracked stories."""

from collections import Counter
from typing import Any

import pandas as pd

from .._validation import as_samples, check_number
from ..text import as_articles
from ._report import Report
from ._tables import article_ids, plain

_COLUMNS = ["story", "article", "date", "headline", "score", "phase", "phase_name", "found_by"]
_N_KEYWORDS = 8


def tracking_report(
    timeline: pd.DataFrame,
    articles: Any = None,
    *,
    positions: Any = None,
    threshold: float | None = None,
    title: str | None = None,
) -> Report:
    """Gather tracked stories, with their phases, scores and deciding words, for one web page.

    Parameters
    ----------
    timeline : pandas.DataFrame
        What a :class:`~sktdt.StoryTracker`'s ``track`` or ``timeline`` returned.
    articles : list of str, or frame with `text` and optionally `id`, optional
        Every article that the tracker was given, history first. Without them the page shows
        headlines alone.
    positions : array-like of int, optional
        If `articles` are only some of those, each one's number in the timeline's ``article``.
    threshold : float, optional
        The tracker's threshold, to draw beside the scores.
    title : str, default="Tracked stories"
        The page's heading.

    Returns
    -------
    report : Report
        Call its ``save(path)``.

    Examples
    --------
    >>> from sktdt import StoryTracker
    >>> from sktdt.datasets import load_sample
    >>> from sktdt.report import tracking_report
    >>> articles = load_sample()
    >>> history, stream = articles[:20], articles[20:]
    >>> tracker = StoryTracker().fit(history, history.story == "宝石店強盗")
    >>> tracking_report(tracker.track(stream), articles, threshold=tracker.threshold)
    <Report 'Tracked stories': 1 stories, ... articles>
    """
    if not {*_COLUMNS, "words"} <= set(getattr(timeline, "columns", ())):
        raise ValueError("timeline must be what a StoryTracker's track() or timeline() returned.")
    if threshold is not None:
        check_number("threshold", threshold, -1e300, 1e300)
        threshold = float(threshold)
    timeline = timeline.assign(order=pd.factorize(timeline["story"])[0])
    timeline = timeline.sort_values(["order", "date", "article"], ignore_index=True)
    rows = timeline[["article", "headline", "phase", "score", "found_by"]]
    rows = rows.rename(columns={"article": "position"})
    rows["words"] = plain([list(words) for words in timeline["words"]])
    if timeline["date"].notna().all():
        rows["date"] = timeline["date"]
    rows = rows.assign(**_bodies(rows["position"].tolist(), articles, positions))
    stories = pd.DataFrame(
        [_summary(story) for _, story in timeline.groupby("order")],
        columns=["name", "headline", "keywords", "phases", "size", "elsewhere"],
        dtype=object,
    )
    return Report("Tracked stories" if title is None else title, stories, rows, threshold)


def _bodies(wanted: list[int], articles: Any, positions: Any) -> dict[str, pd.Series]:
    """The `text` and `id` columns for the articles at the `wanted` positions."""
    if articles is None:
        return {"text": plain([""] * len(wanted))}
    texts = as_articles(articles).texts
    if positions is None:
        if max(wanted, default=-1) >= len(texts):
            raise ValueError(
                f"The timeline has article {max(wanted)}, but there are only {len(texts)} "
                "articles. Pass the history followed by the stream, or give positions."
            )
        positions = range(len(texts))
    positions = as_samples(positions, "positions")
    if len(positions) != len(texts):
        raise ValueError(f"There are {len(texts)} articles but {len(positions)} positions.")
    row_at = {position: row for row, position in enumerate(positions)}
    return {
        name: plain([values[row_at[at]] if at in row_at else "" for at in wanted])
        for name, values in {"text": texts, "id": article_ids(articles)}.items()
        if values is not None
    }


def _summary(story: pd.DataFrame) -> tuple[Any, ...]:
    counts = Counter(word for words in story["words"] for word in words)
    names = dict(zip(story["phase"], story["phase_name"], strict=True))
    seeds_first = story.sort_values("found_by", key=lambda by: by != "seed", kind="stable")
    return (
        str(story["story"].iloc[0]),
        seeds_first["headline"].iloc[0],
        [word for word, _ in counts.most_common(_N_KEYWORDS)],
        [names.get(phase, "") for phase in range(max(names) + 1)],
        len(story),
        0,
    )
