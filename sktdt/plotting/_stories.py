"""Stories over time."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import date2num
from numpy.typing import ArrayLike

from .._validation import check_number
from ..io import parse_dates
from ..metrics import check_lengths, encode_stories
from ..text import as_articles
from ._models import last_step
from ._style import MUTED, color, literal, prepare_axes, rein_in, shorten, time_axis

_DOTS_PER_LANE = 120


class StoriesDisplay:
    """The largest stories over time: a lane for each story and a dot for each article.

    Articles that fall together share a larger dot, and a date far from all others is drawn at the
    side. Make one with :meth:`from_estimator` or :meth:`from_predictions`.

    Parameters
    ----------
    labels : array-like of shape (n_articles,)
        Each article's story. None and -1 are left out.
    dates : array-like of shape (n_articles,), optional
        Without dates, articles are placed by their position.
    names : mapping from story to str, optional
        What to call each story, if not by its label.

    Attributes
    ----------
    stories_ : list
        The stories drawn, from the top, in order of their first article.
    scatter_ : matplotlib.collections.PathCollection
    ax_ : matplotlib.axes.Axes
    figure_ : matplotlib.figure.Figure

    Examples
    --------
    >>> from sktdt.datasets import load_sample
    >>> from sktdt.plotting import StoriesDisplay
    >>> articles = load_sample()
    >>> display = StoriesDisplay.from_predictions(articles.story, articles.date, n_stories=3)
    >>> display.stories_
    ['北嶺県知事選', '宝石店強盗', '瀬戸原沖地震']
    """

    def __init__(
        self, labels: Any, dates: ArrayLike | None = None, names: Mapping[Any, str] | None = None
    ) -> None:
        self.labels = labels
        self.dates = dates
        self.names = names

    @classmethod
    def from_estimator(
        cls, detector: Any, X: Any, *, n_stories: int = 15, ax: Axes | None = None
    ) -> Self:
        """Draw a fitted :class:`~sktdt.StoryDetector`'s stories, named by their headlines.

        `X` holds the articles that it has been given, in the order of its `labels_`.

        Parameters
        ----------
        detector : StoryDetector
        X : list of str, or frame
        n_stories : int, default=15
            How many of the largest stories to draw.
        ax : matplotlib Axes, optional

        Returns
        -------
        StoriesDisplay
        """
        detector = last_step(detector)
        articles = as_articles(X)
        check_lengths(X=articles, labels_=detector.labels_)
        stories = detector.stories()
        names = dict(zip(stories["story_id"], stories["headline"], strict=True))
        return cls(detector.labels_, articles.dates, names).plot(ax, n_stories=n_stories)

    @classmethod
    def from_predictions(
        cls,
        labels: Any,
        dates: ArrayLike | None = None,
        *,
        names: Mapping[Any, str] | None = None,
        n_stories: int = 15,
        ax: Axes | None = None,
    ) -> Self:
        """Draw the stories that `labels` give.

        Parameters
        ----------
        labels : array-like of shape (n_articles,)
            Each article's story.
        dates : array-like of shape (n_articles,), optional
        names : mapping, optional
            From a label to the name that is shown.
        n_stories : int, default=15
            How many of the largest stories to draw.
        ax : matplotlib Axes, optional

        Returns
        -------
        StoriesDisplay
        """
        return cls(labels, dates, names).plot(ax, n_stories=n_stories)

    def plot(self, ax: Axes | None = None, *, n_stories: int = 15) -> Self:
        """Draw the `n_stories` largest stories on `ax`, or on a new figure.

        Parameters
        ----------
        ax : matplotlib Axes, optional
        n_stories : int, default=15
            How many of the largest stories to draw.

        Returns
        -------
        self
        """
        check_number("n_stories", n_stories, 1, whole=True)
        codes, labels = encode_stories(self.labels, "labels")
        if not len(labels):
            raise ValueError("There is no story to draw: no article has a label.")
        times = np.arange(len(codes)) if self.dates is None else date2num(parse_dates(self.dates))
        check_lengths(labels=codes, dates=times)
        articles = pd.DataFrame({"story": codes, "time": times})[codes >= 0]
        largest = articles.groupby("story").size().nlargest(n_stories).index
        articles = articles[articles["story"].isin(largest)].copy()
        ax = prepare_axes(ax, 10, 0.9 + 0.3 * len(largest))
        if self.dates is not None:
            articles["time"] = rein_in(ax, articles["time"].to_numpy(), times)
        lanes = articles.groupby("story")["time"].agg(["size", "min", "max"]).loc[largest]
        lanes = lanes.sort_values("min", kind="stable")
        articles["lane"] = lanes.index.get_indexer(articles["story"])
        step = (lanes["max"].max() - lanes["min"].min()) / _DOTS_PER_LANE or 1
        dots = articles.groupby(["lane", articles["time"] // step])["time"].agg(["mean", "size"])
        dot_lanes, rows = dots.index.get_level_values("lane"), np.arange(len(lanes))

        ax.hlines(rows, lanes["min"], lanes["max"], color=MUTED, alpha=0.5, linewidth=1, zorder=1)
        areas = 30 + 220 * (dots["size"] - 1) / max(dots["size"].max() - 1, 7)
        self.scatter_ = ax.scatter(
            dots["mean"], dot_lanes, areas, color(0), alpha=0.8, edgecolors="white", linewidths=0.5
        )
        self.stories_ = labels[lanes.index].tolist()
        names = {} if self.names is None else self.names
        captions = [shorten(names.get(story, story), 46) for story in self.stories_]
        ax.set_yticks(rows, captions, fontsize="small", **literal())
        sizes = ax.secondary_yaxis("right")
        sizes.set_ticks(rows, [f"{size:,}" for size in lanes["size"]], fontsize="small")
        sizes.set_ylabel("Articles", fontsize="small")
        for axes, side in ((ax, "left"), (sizes, "right")):
            axes.tick_params(axis="y", length=0)
            axes.spines[side].set_visible(False)
        ax.set_ylim(len(lanes) - 0.4, -0.6)
        time_axis(ax, self.dates is not None)
        self.ax_, self.figure_ = ax, ax.figure
        return self
