"""The report of tracked stories."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import pandas as pd

from .._charts import DOUBTFUL_BELOW
from .._validation import as_samples, check_number, check_option
from ..text import as_articles, plain_text
from ..tracking import deciding_column
from ._report import LANGUAGES, Report
from ._tables import article_ids, plain, story_key

_COLUMNS = ["story", "article", "date", "headline", "score", "phase", "phase_name", "found_by"]
_N_KEYWORDS = 8
_ADVICE = "Pass the history followed by the stream, or give positions."


def tracking_report(
    timeline: pd.DataFrame,
    articles: Any = None,
    *,
    positions: Any = None,
    threshold: float | Mapping[Any, float] | None = None,
    title: str | None = None,
    language: str | None = None,
) -> Report:
    """Gather tracked stories, with their phases, probabilities and deciding words, for a page.

    Parameters
    ----------
    timeline : pandas.DataFrame
        What a :class:`~sktdt.StoryTracker`'s ``track`` or ``timeline`` returned.
    articles : list of str, or frame with `text` and optionally `id`, optional
        Every article that the tracker was given, history first. Without them the page shows
        headlines alone.
    positions : array-like of int, optional
        If `articles` are only some of those, each one's number in the timeline's ``article``.
    threshold : float, or mapping from story to float, optional
        The tracker's ``threshold_``, or each story's own, to draw beside the probabilities.
    title : str, default="Tracked stories"
        The page's heading.
    language : {"en", "ja"}, optional
        The language that the page opens in; by default the browser's. The page has a switch.

    Returns
    -------
    report : Report
        Call its ``save(path)``. Articles with a probability below 0.5 are marked as doubtful, and
        stories that share articles link to each other.

    Examples
    --------
    >>> from sktdt import StoryTracker
    >>> from sktdt.datasets import load_sample
    >>> from sktdt.report import tracking_report
    >>> articles = load_sample()
    >>> history, stream = articles[:21], articles[21:]
    >>> tracker = StoryTracker().fit(history, history.story == "宝石店強盗")
    >>> tracking_report(tracker.track(stream), articles, threshold=tracker.threshold_)
    <Report 'Tracked stories': 1 stories, ... articles>
    """
    if not {*_COLUMNS, "words"} <= set(getattr(timeline, "columns", ())):
        raise ValueError("timeline must be what a StoryTracker's track() or timeline() returned.")
    check_option("language", language, LANGUAGES)
    if isinstance(threshold, Mapping):
        common, own = None, {story_key(name): _checked(each) for name, each in threshold.items()}
    else:
        common, own = _checked(threshold), {}
    lowest = min((each for each in (common, *own.values()) if each is not None), default=None)
    timeline = timeline.assign(order=pd.factorize(timeline["story"])[0])
    timeline = timeline.sort_values(["order", "date", "article"], ignore_index=True)
    rows = timeline[["article", "headline", "phase", "found_by"]]
    rows = rows.rename(columns={"article": "position"})
    measure = deciding_column(timeline, lowest)
    rows["score"] = timeline[measure].mask(rows["found_by"] == "seed")
    if measure == "probability":
        rows["probability"] = rows["score"]
        rows["doubtful"] = rows["score"] < DOUBTFUL_BELOW
    rows["words"] = plain([list(words) for words in timeline["words"]])
    if "stage" in timeline:
        rows["stage"] = timeline["stage"]
    if timeline["date"].notna().all():
        rows["date"] = timeline["date"]
    rows = rows.assign(**_bodies(timeline, articles, positions))
    stories = pd.DataFrame(
        [_summary(story) for _, story in timeline.groupby("order")],
        columns=["name", "headline", "keywords", "phases", "size", "elsewhere"],
        dtype=object,
    )
    labels = timeline.drop_duplicates("order")["story"]
    stories["given_name"] = plain([_given_name(label) for label in labels])
    stories["threshold"] = plain([own.get(name, common) for name in stories["name"]])
    return Report(
        "Tracked stories" if title is None else title,
        stories,
        rows,
        common,
        related=_sharing(timeline, stories["name"]),
        language=language,
    )


def _given_name(label: Any) -> str | None:
    """A story that the user did not name is a number or, on the command line, "story"."""
    return label if isinstance(label, str) and label != "story" else None


def _checked(threshold: Any) -> float | None:
    if threshold is None:
        return None
    check_number("threshold", threshold, -1e300, 1e300)
    return float(threshold)


def _sharing(timeline: pd.DataFrame, names: pd.Series) -> pd.DataFrame:
    """The pairs of stories that share articles, each way round, those that share most first."""
    members = timeline[["order", "article"]]
    pairs = members.merge(members, on="article")[["order_x", "order_y"]]
    shared = pairs[pairs["order_x"] != pairs["order_y"]].value_counts()
    one, other = (plain(names[shared.index.get_level_values(side)].tolist()) for side in (0, 1))
    return pd.DataFrame({"name": one, "related": other, "shared": shared.to_numpy()})


def _bodies(timeline: pd.DataFrame, articles: Any, positions: Any) -> dict[str, pd.Series]:
    """The `text` and `id` columns for the rows of `timeline`."""
    wanted = timeline["article"].tolist()
    if articles is None:
        return {"text": plain([""] * len(wanted))}
    checked = as_articles(articles)
    texts = checked.texts
    if positions is None:
        if max(wanted, default=-1) >= len(texts):
            raise ValueError(
                f"The timeline has article {max(wanted)}, but there are only {len(texts)} "
                f"articles. {_ADVICE}"
            )
        positions = range(len(texts))
    positions = as_samples(positions, "positions")
    if len(positions) != len(texts):
        raise ValueError(f"There are {len(texts)} articles but {len(positions)} positions.")
    row_at = {position: row for row, position in enumerate(positions)}
    # A text under another article's headline would go unnoticed on the page.
    for at, headline in zip(wanted, timeline["headline"], strict=True):
        title = checked.titles[row_at[at]].strip() if checked.titles and at in row_at else ""
        if title and not _is_shortened(headline, title):
            raise ValueError(
                f"Row {row_at[at]}: the title is {title!r}, but the timeline's article {at} is "
                f"{headline!r}. {_ADVICE}"
            )
    return {
        name: plain([values[row_at[at]] if at in row_at else "" for at in wanted])
        for name, values in {"text": texts, "id": article_ids(articles)}.items()
        if values is not None
    }


def _summary(story: pd.DataFrame) -> tuple[Any, ...]:
    counts = Counter(word for words in story["words"] for word in words)
    common = [word for word, _ in counts.most_common(3 * _N_KEYWORDS)]
    whole = [
        word for word in common if not any(word != other and word in other for other in common)
    ]
    names = dict(zip(story["phase"], story["phase_name"], strict=True))
    seeds_first = story.sort_values("found_by", key=lambda by: by != "seed", kind="stable")
    return (
        story_key(story["story"].iloc[0]),
        seeds_first["headline"].iloc[0],
        whole[:_N_KEYWORDS],
        [names.get(phase, "") for phase in range(max(names) + 1)],
        len(story),
        0,
    )


def _is_shortened(headline: str, title: str) -> bool:
    """Whether the headline is the title, less any markup and furniture."""
    letters = iter(plain_text(title))
    return headline == title or all(letter in letters for letter in headline)
