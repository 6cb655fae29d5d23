"""A story's members as a table, divided into phases."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from ._story import Member

# Past this many articles, phases are redrawn only when the story has grown by one part in as many.
_REDRAW_SIZE = 100


class Phases:
    """A story's phases, kept until it has grown enough for them to be redrawn."""

    def __init__(self, segmenter: Any) -> None:
        self.segmenter = segmenter
        self._drawn: list[int] = []
        self._labels = np.empty(0, np.int64)
        self._names: list[str] = []

    def of(self, members: list[Member], cutoff: float) -> tuple[np.ndarray, list[str]]:
        """The phase of each of `members`, which are in date order, and the phases' names."""
        # Only clear members draw and name the phases; the others continue the phase before them.
        clear = [n for n, member in enumerate(members) if member.is_clear(cutoff)]
        clear = clear[: _size_at_last_redraw(len(clear))]
        drawn = [members[number] for number in clear]
        if (articles := [member.article for member in drawn]) != self._drawn:
            fitted = clone(self.segmenter).fit([[member.tokens for member in drawn]])
            self._drawn, self._labels, self._names = (
                articles,
                fitted.labels_[0],
                fitted.phase_names_,
            )
        before = np.searchsorted(clear, np.arange(len(members)), side="right") - 1
        return self._labels[np.maximum(before, 0)], self._names


def _size_at_last_redraw(size: int) -> int:
    """Depends on the size alone, so that it does not matter how the stream was cut."""
    step = 1 << (size // _REDRAW_SIZE).bit_length() >> 1 or 1
    return size - size % step


def build_timeline(
    names: list[Any],
    stories: list[list[Member]],
    phases: list[Phases],
    dates: np.ndarray | None,
    cutoff: float,
) -> pd.DataFrame:
    """The members of each story in date order; `dates` has one for every article."""
    members: list[Member] = []
    labels, phase_names = [], []
    for story, story_phases in zip(stories, phases, strict=True):
        articles = np.array([member.article for member in story])
        order = np.lexsort([articles] if dates is None else [articles, dates[articles]])
        ordered = [story[i] for i in order.tolist()]
        found, found_names = story_phases.of(ordered, cutoff)
        members += ordered
        labels.append(found)
        phase_names += [found_names[phase] for phase in found.tolist()]
    article, headline, score, found_by, words, _ = zip(*members, strict=True)
    return pd.DataFrame(
        {
            "story": [name for name, story in zip(names, stories, strict=True) for _ in story],
            "article": np.array(article),
            "date": dates_at(dates, list(article)),
            "headline": headline,
            "score": np.array(score),
            "clear": [member.is_clear(cutoff) for member in members],
            "phase": np.concatenate(labels),
            "phase_name": phase_names,
            "found_by": found_by,
            "words": list(map(list, words)),
        }
    )


def dates_at(dates: np.ndarray | None, articles: list[int]) -> np.ndarray:
    """These articles' dates, or NaT for a stream without dates."""
    return np.full(len(articles), "NaT", "datetime64[us]") if dates is None else dates[articles]
