"""A report's two tables, and writing them as a page."""

import json
import os
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from .._charts import usual_span
from .._validation import check_number
from ..io import atomic_write

TEXT_BUDGET = 10_000_000
LANGUAGES = (None, "en", "ja")
_SHORTEST_EXCERPT = 60
_DAY = 86_400


@dataclass(frozen=True, repr=False)
class Report:
    """What a page shows, made by :func:`detection_report` or :func:`tracking_report`.

    Attributes
    ----------
    title : str
        The page's heading.
    stories : pandas.DataFrame
        One row per story: ``name`` (its id), ``headline``, ``keywords``, ``phases`` (their names),
        ``size`` (its rows in `articles`) and ``elsewhere`` (its articles that are not there);
        where known, ``given_name``, ``kind``, ``next_stage`` and ``threshold``.
    articles : pandas.DataFrame
        Each story's articles in turn, by date: ``position``, ``headline``, ``text``, ``phase``
        and, where known, ``stage``, ``date``, ``id``, ``new_story``, ``score``, ``probability``,
        ``doubtful``, ``found_by`` and ``words``.
    threshold : float or None
        The tracker's threshold, if one was given for all stories.
    related : pandas.DataFrame or None
        The stories that link to each other, closest first: ``name``, ``related``, and the
        ``probability`` of the nearest miss or the number of ``shared`` articles.
    aliases : dict
        From a merged story's old id to its present one.
    language : {"en", "ja"} or None
        The language that the page opens in; None is the browser's.

    Examples
    --------
    >>> from sktdt.report import detection_report
    >>> report = detection_report(["駅前で火事があった。", "火事は鎮火した。"], [0, 0])
    >>> report
    <Report 'Stories': 1 stories, 2 articles>
    >>> report.to_html()[:15]
    '<!doctype html>'
    """

    title: str
    stories: pd.DataFrame
    articles: pd.DataFrame
    threshold: float | None = None
    related: pd.DataFrame | None = None
    aliases: dict[str, str] = field(default_factory=dict)
    language: str | None = None

    def __repr__(self) -> str:
        return (
            f"<Report {self.title!r}: {len(self.stories)} stories, {len(self.articles)} articles>"
        )

    def to_html(self, *, text_budget: int = TEXT_BUDGET) -> str:
        """The page, with its data, styles and script inside.

        Parameters
        ----------
        text_budget : int, default=10_000_000
            About how many characters of article text the page holds. Past it, the longest texts
            are cut to one length, of at least 60, and the page says so.

        Returns
        -------
        str
        """
        check_number("text_budget", text_budget, 0, whole=True)
        texts = self.articles["text"].tolist()
        limit = _excerpt_length(np.fromiter(map(len, texts), int), text_budget)
        if limit is not None:
            texts = [text if len(text) <= limit else text[:limit] + "…" for text in texts]
        articles = _columns(self.articles.drop(columns="text"))
        span = None
        if articles.get("date"):
            span = [round(day * _DAY) for day in usual_span(np.divide(articles["date"], _DAY))]
        related = pd.DataFrame() if self.related is None else self.related
        data = {
            "title": self.title,
            "language": self.language,
            "limit": limit,
            "span": span,
            "stories": _columns(self.stories),
            "articles": articles,
            "related": _columns(related.filter(["name", "related", "shared"])),
            "aliases": list(self.aliases.items()),
        }
        environment = jinja2.Environment(
            loader=jinja2.FunctionLoader(_source), autoescape=True, undefined=jinja2.StrictUndefined
        )
        return environment.get_template("page.html").render(
            title=self.title,
            language=self.language,
            dated="date" in articles,
            limit=limit,
            source=_source,
            data=_json(data),
            texts=_json(texts),
        )

    def save(self, path: str | os.PathLike[str], *, text_budget: int = TEXT_BUDGET) -> None:
        """Write :meth:`to_html` to `path`; a failure leaves any older page whole.

        Parameters
        ----------
        path : str or path
        text_budget : int, default=10_000_000
            As in :meth:`to_html`.
        """
        with atomic_write(path) as file:
            # A lone surrogate, which UTF-8 cannot hold, becomes its JSON escape.
            file.write(self.to_html(text_budget=text_budget).encode("utf-8", "backslashreplace"))


def _source(name: str) -> str:
    return (files(__package__) / "page" / name).read_text(encoding="utf-8")


def _excerpt_length(lengths: np.ndarray, budget: int) -> int | None:
    """The greatest length at which cutting every text meets the budget; None if none is cut."""
    if lengths.sum() <= budget or lengths.max() <= _SHORTEST_EXCERPT:
        return None
    lengths = np.sort(lengths)
    # Entry i keeps the i shortest texts whole and shares the rest of the budget among the others.
    shares = (budget - (lengths.cumsum() - lengths)) // np.arange(len(lengths), 0, -1)
    return max(int(shares[np.argmax(shares < lengths)]), _SHORTEST_EXCERPT)


def _columns(table: pd.DataFrame) -> dict[str, list[Any]]:
    columns = {}
    for name, values in table.items():
        if name == "date":
            values = values.astype("datetime64[s]").astype(np.int64)
        elif name in ("stage", "kind", "next_stage", "given_name"):
            values = values.astype(object).where(values.notna(), None)
        elif name in ("score", "probability"):
            values = values.round(4).astype(object).where(np.isfinite(values), None)
        elif name in ("new_story", "doubtful"):
            values = values.astype(int)
        columns[name] = values.tolist()
    return columns


def _json(value: Any) -> str:
    """JSON that is safe in a script element, which only a `<` can end or upset."""
    text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return text.replace("<", "\\u003c")
