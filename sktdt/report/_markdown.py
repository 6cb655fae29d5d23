"""A timeline as Markdown, to paste into a briefing."""

import math
import re
from typing import Any

import pandas as pd

from .._validation import check_option

_WORDS = {
    "en": ("Timeline", "seed", "doubtful"),
    "ja": ("時系列", "起点", "要確認"),
}


def timeline_markdown(timeline: pd.DataFrame, language: str = "en") -> str:
    """A heading for each story, and a line for each article, with its whole headline.

    Parameters
    ----------
    timeline : pandas.DataFrame
        What the ``timeline`` of a tracker or an archive returned.
    language : {"en", "ja"}, default="en"

    Returns
    -------
    str

    Examples
    --------
    >>> from sktdt import StoryTracker
    >>> from sktdt.report import timeline_markdown
    >>> print(timeline_markdown(StoryTracker().fit(["駅前の倉庫で火災があった。"]).timeline()))
    # Timeline
    <BLANKLINE>
    - **発生** 駅前の倉庫で火災があった (seed)
    <BLANKLINE>
    """
    check_option("language", language, _WORDS)
    untitled, seed, doubtful = _WORDS[language]
    sections = []
    for name, story in timeline.groupby("story", sort=False):
        lines = [f"# {untitled if name in (0, 'story') else _escape(name)}", ""]
        for article in story.to_dict("records"):
            notes = [_escape(article["id"])] if article.get("id") else []
            if article["found_by"] == "seed":
                notes.append(seed)
            elif not math.isnan(article["probability"]):
                notes.append(f"{min(int(100 * article['probability']), 99)}%")
            notes += [doubtful] * (not article["clear"])
            parts = [
                "" if pd.isna(article["date"]) else f"{article['date']:%Y-%m-%d}",
                article["phase_name"] and f"**{_escape(article['phase_name'])}**",
                _escape(_whole_headline(article)),
                f"({', '.join(notes)})" * bool(notes),
            ]
            lines.append(" ".join(["-", *filter(None, parts)]))
        sections.append("\n".join(lines) + "\n")
    return "\n".join(sections)


def _whole_headline(article: dict[str, Any]) -> str:
    """An untitled article's headline is its first sentence, which was cut if long."""
    headline: str = article["headline"]
    if headline.endswith("…") and not article.get("title"):
        whole = re.search(re.escape(headline[:-1]) + "[^。\n]*", article.get("text", ""))
        return whole[0] if whole else headline
    return headline


def _escape(text: object) -> str:
    """Users' text stays text, on one line."""
    line = re.sub(r"\s*[\r\n]\s*", " ", str(text))
    return re.sub(r"[\\`*_\[\]<>|~&$]|^[#+-]", r"\\\g<0>", line)
