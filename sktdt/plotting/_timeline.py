"""One tracked story's timeline."""

from collections.abc import Hashable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.dates import date2num
from matplotlib.lines import Line2D
from sklearn.base import BaseEstimator

from .._charts import DOUBTFUL_BELOW
from ..tracking import deciding_column
from ._models import choose, last_step
from ._style import MUTED, add_legend, color, prepare_axes, rein_in, shorten, time_axis

_COLUMNS = {"story", "article", "date", "headline", "score", "phase", "phase_name"}
# Seeds have no score, so they sit in a strip that takes this share of the height.
_SEED_STRIP = 0.1


class TimelineDisplay:
    """One story's articles over time, by stage, with their probabilities and the threshold.

    Doubtful articles, with a probability below 0.5, are hollow. A date far from all others is drawn
    at the side. A story with no stages is drawn by phase. The paper's gate gives no probability, so
    its scores are drawn. Make one with :meth:`from_estimator` or :meth:`from_predictions`.

    Parameters
    ----------
    timeline : pandas.DataFrame
        One story's rows of a :class:`~sktdt.StoryTracker`'s timeline.
    threshold : float, optional
    rejected : pandas.DataFrame, optional
        The ``article``, ``date``, ``score`` and ``probability`` of the others, drawn in grey.

    Attributes
    ----------
    phases_ : list of matplotlib.collections.PathCollection
        The scored articles of each phase.
    seeds_, rejected_ : matplotlib.collections.PathCollection or None
    threshold_line_ : matplotlib.lines.Line2D or None
    ax_ : matplotlib.axes.Axes
    figure_ : matplotlib.figure.Figure

    Examples
    --------
    >>> from sktdt import StoryTracker
    >>> from sktdt.datasets import load_sample
    >>> from sktdt.plotting import TimelineDisplay
    >>> articles = load_sample()
    >>> history, stream = articles[:21], articles[21:]
    >>> tracker = StoryTracker().fit(history, history.story == "宝石店強盗").update(stream)
    >>> display = TimelineDisplay.from_estimator(tracker)
    >>> len(display.seeds_.get_offsets())
    2
    """

    def __init__(
        self,
        timeline: pd.DataFrame,
        threshold: float | None = None,
        rejected: pd.DataFrame | None = None,
    ) -> None:
        self.timeline = timeline
        self.threshold = threshold
        self.rejected = rejected

    @classmethod
    def from_estimator(
        cls,
        tracker: BaseEstimator,
        *,
        story: Hashable = None,
        ax: Axes | None = None,
        show_doubtful: bool = True,
    ) -> Self:
        """Draw all that a :class:`~sktdt.StoryTracker` has tracked, and what it rejected.

        Parameters
        ----------
        tracker : StoryTracker, or Pipeline that ends in one
        story : optional
            The story's name, if the tracker follows several.
        ax : matplotlib.axes.Axes, optional
        show_doubtful : bool, default=True
            False leaves out the articles with a probability below 0.5.

        Returns
        -------
        TimelineDisplay
        """
        tracker = last_step(tracker)
        column = choose("story", story, tracker.stories_)
        timeline = tracker.timeline()
        timeline = timeline[timeline["story"] == tracker.stories_[column]]
        rejected = pd.DataFrame({"article": range(tracker.n_articles_), "date": tracker.dates_})
        for name, values in (("score", tracker.scores_), ("probability", tracker.probabilities_)):
            rejected[name] = np.reshape(values, (len(rejected), -1))[:, column]
        rejected = rejected.drop(timeline["article"]).dropna(subset="score")
        return cls(timeline, tracker.threshold_, rejected).plot(ax, show_doubtful=show_doubtful)

    @classmethod
    def from_predictions(
        cls,
        timeline: pd.DataFrame,
        *,
        threshold: float | Mapping[Any, float] | None = None,
        story: Hashable = None,
        ax: Axes | None = None,
        show_doubtful: bool = True,
    ) -> Self:
        """Draw the timeline that ``track`` returned.

        Parameters
        ----------
        timeline : pandas.DataFrame
        threshold : float, or mapping from story to float, optional
            The tracker's ``threshold_``, or each story's own.
        story : optional
            The story's name, if the timeline has several.
        ax : matplotlib.axes.Axes, optional
        show_doubtful : bool, default=True
            False leaves out the articles with a probability below 0.5.

        Returns
        -------
        TimelineDisplay
        """
        if not set(getattr(timeline, "columns", ())) >= _COLUMNS or not len(timeline):
            raise ValueError("timeline must be rows of what a StoryTracker's track() returned.")
        stories = timeline["story"].unique()
        chosen = stories[choose("story", story, stories)]
        own = threshold.get(chosen) if isinstance(threshold, Mapping) else threshold
        return cls(timeline[timeline["story"] == chosen], own).plot(ax, show_doubtful=show_doubtful)

    def plot(self, ax: Axes | None = None, *, show_doubtful: bool = True) -> Self:
        """Draw on `ax`, or on a new figure.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
        show_doubtful : bool, default=True
            False leaves out the articles with a probability below 0.5.

        Returns
        -------
        self
        """
        measure = deciding_column(self.timeline, self.threshold)
        dated = bool(self.timeline["date"].notna().all())

        story = self.timeline.copy()
        story["is_seed"] = story["score"].isna() & (story.get("found_by", "seed") == "seed")
        story["doubtful"] = (measure == "probability") & (story[measure] < DOUBTFUL_BELOW)
        if not show_doubtful:
            story = story[~story["doubtful"]]
        if not len(story):
            raise ValueError("There is nothing to draw: every article is doubtful.")
        others = story[:0] if self.rejected is None else self.rejected
        # The legend needs two lines for each phase.
        ax = prepare_axes(ax, 10, max(4.2, 1.2 + 0.42 * story["phase"].nunique()))
        times = pd.concat(
            [table["date" if dated else "article"] for table in (story, others)]
        ).to_numpy()
        if dated:
            days = date2num(times)
            times = rein_in(ax, days, days)
        others = others.assign(time=times[len(story) :])
        story = story.assign(time=times[: len(story)]).sort_values("time", kind="stable")

        entries: list[tuple[Any, str]] = []
        self.phases_ = []
        for phase, articles in story.groupby("phase"):
            scored = articles[~articles["is_seed"]]
            self.phases_.append(_draw_dots(ax, scored, measure, color(phase)))
            # A doubtful article may be about something else, so it should not stand for its phase.
            first = articles.iloc[articles["doubtful"].argmin()]
            name, headline = shorten(first["phase_name"], 30), shorten(first["headline"], 36)
            entries.append((_key(color(phase), color(phase)), f"{phase + 1}. {name}\n{headline}"))
        if story["doubtful"].any():
            entries.append((_key("none", MUTED), f"doubtful (below {DOUBTFUL_BELOW})"))
        _shade_phases(ax, story)

        self.seeds_ = self.rejected_ = self.threshold_line_ = None
        if len(seeds := story[story["is_seed"]]):
            self.seeds_ = ax.scatter(
                seeds["time"],
                np.full(len(seeds), 1 - _SEED_STRIP / 2),
                110,
                [color(phase) for phase in seeds["phase"]],
                marker="*",
                linewidths=0,
                transform=ax.get_xaxis_transform(),
            )
        if len(others):
            self.rejected_ = ax.scatter(
                others["time"], others[measure], 9, MUTED, alpha=0.4, linewidths=0, rasterized=True
            )
            entries.append((self.rejected_, "other articles"))
        if self.threshold is not None:
            self.threshold_line_ = ax.axhline(self.threshold, color=MUTED, linestyle="--", lw=1.2)
            entries.append((self.threshold_line_, f"threshold {self.threshold:.3g}"))

        low, high = (-0.04, 1.04) if measure == "probability" else ax.get_ylim()
        if self.threshold is not None:
            margin = 0.05 * (high - low)
            low, high = min(low, self.threshold - margin), max(high, self.threshold + margin)
        ax.set(ylim=(low, high), ylabel=measure.capitalize())
        if len(seeds):
            _add_seed_strip(ax)
        time_axis(ax, dated)
        handles, labels = map(list, zip(*entries, strict=True))
        add_legend(ax, handles, labels, loc="upper left", bbox_to_anchor=(1, 1), labelspacing=0.8)
        self.ax_, self.figure_ = ax, ax.figure
        return self


def _draw_dots(ax: Axes, articles: pd.DataFrame, measure: str, tint: str) -> PathCollection:
    """A dot for each article, hollow for a doubtful one."""
    doubtful = articles["doubtful"].tolist()
    dots = ax.scatter(articles["time"], articles[measure], 55, tint, zorder=3)
    dots.set_facecolor(["none" if each else tint for each in doubtful])
    dots.set_edgecolor([tint if each else "white" for each in doubtful])
    dots.set_linewidth([1.4 if each else 0.6 for each in doubtful] or 0)
    return dots


def _key(face: str, edge: str) -> Line2D:
    return Line2D([], [], linestyle="", marker="o", markerfacecolor=face, markeredgecolor=edge)


def _add_seed_strip(ax: Axes) -> None:
    """Make room for the seeds above the scale of scores."""
    low, high = ax.get_ylim()
    ax.set_yticks([tick for tick in ax.get_yticks() if low <= tick <= high])
    ax.set_ylim(low, low + (high - low) / (1 - _SEED_STRIP))
    ax.axhline(high, color=MUTED, linewidth=0.6)
    place: dict[str, Any] = {
        "xycoords": "axes fraction",
        "xytext": (-7, 0),
        "textcoords": "offset points",
    }
    ax.annotate("seeds", (0, 1 - _SEED_STRIP / 2), ha="right", va="center", **place)


def _shade_phases(ax: Axes, story: pd.DataFrame) -> None:
    """Tint each run of one phase, up to halfway to its neighbours' articles."""
    times, phases = story["time"].to_numpy(), story["phase"].to_numpy()
    changes = np.flatnonzero(np.diff(phases)) + 1
    edges = [times[0], *(times[changes - 1] + times[changes]) / 2, times[-1]]
    for start, end, phase in zip(edges, edges[1:], phases[[0, *changes]], strict=False):
        ax.axvspan(start, end, color=color(phase), alpha=0.1, linewidth=0)
