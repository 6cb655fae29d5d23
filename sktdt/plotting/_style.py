"""The look that the pictures share, set on each artist so that rcParams stay as they are."""

import unicodedata
from functools import cache
from importlib.metadata import distribution
from itertools import accumulate
from typing import Any

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, num2date
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.ticker import MaxNLocator

from .._charts import usual_span

# One for each stage of the pretrained tagger.
_COLORS = (
    *("#2a7fc1", "#e69500", "#009e73", "#cc6699", "#d55e00", "#56b4e9"),
    *("#8a6fd1", "#8c8c3a", "#a0623c", "#c2313f", "#2f6f73"),
)
MUTED = "#7a828c"


def color(index: int) -> str:
    """The colour of a phase, state or class; the report's page uses the same ones."""
    return _COLORS[index % len(_COLORS)]


@cache
def _japanese_family() -> str:
    # Importing matplotlib_fontja would change the font of every figure in the user's program.
    path = str(distribution("matplotlib-fontja").locate_file("matplotlib_fontja/fonts/ipaexg.ttf"))
    fontManager.addfont(path)
    return FontProperties(fname=path).get_name()


def literal() -> dict[str, Any]:
    """Text properties for users' words: Japanese glyphs as a fallback, and no `$` mathematics."""
    families = [*mpl.rcParams["font.family"], _japanese_family()]
    return {"fontfamily": families, "parse_math": False, "usetex": False}


def shorten(text: Any, width: int) -> str:
    """One line of at most `width` columns, of which a Japanese letter takes two."""
    line = " ".join("".join(c if c.isprintable() else " " for c in str(text)).split())
    ends = list(accumulate(1 + (unicodedata.east_asian_width(c) in "WF") for c in line))
    if not ends or ends[-1] <= width:
        return line
    return line[: sum(end <= width - 2 for end in ends)] + "…"


def prepare_axes(ax: Axes | None, width: float, height: float) -> Axes:
    """The given axes, or new ones of this size in inches; Japanese titles may be set on them."""
    if ax is None:
        _, ax = plt.subplots(figsize=(width, height), layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_axisbelow(True)
    for text in (ax.title, ax.xaxis.label, ax.yaxis.label):
        text.set_fontfamily(literal()["fontfamily"])
    return ax


def time_axis(ax: Axes, dated: bool) -> None:
    """Mark the x axis with dates or, where there are none, with article numbers."""
    if dated:
        locator = AutoDateLocator(minticks=3, maxticks=8)
        formats = ["%Y", "%b", "%b %d", "%H:%M", "%H:%M", "%H:%M:%S"]
        zero_formats = ["", "%b\n%Y", "%b %d", "%b %d", "%H:%M", "%H:%M"]
        offsets = ["", "%Y", "%Y", "%Y-%m-%d", "%Y-%m-%d", "%Y-%m-%d"]
        formatter = ConciseDateFormatter(
            locator, formats=formats, zero_formats=zero_formats, offset_formats=offsets
        )
        ax.xaxis.set(major_locator=locator, major_formatter=formatter)
    else:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        ax.set_xlabel("Article")
    ax.grid(axis="x", color=MUTED, alpha=0.2)


def rein_in(ax: Axes, days: np.ndarray, all_days: np.ndarray) -> np.ndarray:
    """Where to draw `days`: those that are wild among `all_days` go on a dated line at the side."""
    first, last = usual_span(all_days)
    usual = days[(days >= first) & (days <= last)]
    if not len(usual):
        return days
    margin = 0.06 * (np.ptp(usual) or 1)
    left, right = usual.min() - margin, usual.max() + margin
    for wild, x, side in ((days[days < first], left, "left"), (days[days > last], right, "right")):
        if dates := sorted({date.date().isoformat() for date in num2date(wild)}):
            label = " to ".join(dict.fromkeys([dates[0], dates[-1]]))
            ax.axvline(x, color=MUTED, linestyle=":", linewidth=1, zorder=1)
            ax.annotate(
                f"← {label}" if side == "left" else f"{label} →",
                (x, 1),
                (0, 3),
                xycoords=ax.get_xaxis_transform(),
                textcoords="offset points",
                ha=side,
                color=MUTED,
                fontsize="small",
                **literal(),
            )
    return np.where(days < first, left, np.where(days > last, right, days))


def add_legend(ax: Axes, handles: list[Any], labels: list[str], **options: Any) -> None:
    """A legend whose labels are shown as they are."""
    legend = ax.legend(handles, [" "] * len(labels), frameon=False, fontsize="small", **options)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **literal())
