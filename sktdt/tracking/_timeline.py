"""A story's members as a table, divided into phases."""

from collections.abc import Hashable
from functools import partial

import numpy as np
import pandas as pd
from sklearn.base import clone

from ..phases import PhaseSegmenter, TaggerPart, divide_story
from ._schedule import last_milestone
from ._story import Member, Story

_REDRAWS_PER_DOUBLING = 100


class PhaseCache:
    """A story's phases, kept until it has grown enough for them to be redrawn."""

    def __init__(self) -> None:
        self._drawn: tuple[list[list[str]], np.ndarray, list[str]] = [], np.empty(0, np.int64), []

    def of(self, members: list[Member], segmenter: PhaseSegmenter) -> tuple[np.ndarray, list[str]]:
        """The phase of each of `members`, which are in date order, and the phases' names."""
        # Only clear members draw and name the phases; the others continue the phase before them.
        clear = [n for n, member in enumerate(members) if member.is_clear]
        clear = clear[: last_milestone(len(clear), _REDRAWS_PER_DOUBLING)]
        if (steps := [members[number].tokens for number in clear]) != self._drawn[0]:
            fitted = clone(segmenter).fit([steps])
            self._drawn = steps, fitted.labels_[0], fitted.phase_names_
        before = np.searchsorted(clear, np.arange(len(members)), side="right") - 1
        return self._drawn[1][np.maximum(before, 0)], self._drawn[2]


def build_timeline(
    names: list[Hashable],
    stories: list[Story],
    tagger: TaggerPart,
    phases: list[PhaseCache],
    dates: np.ndarray | None,
    segmenter: PhaseSegmenter | None,
) -> pd.DataFrame:
    """The members of each story in date order; `dates` has one for every article.

    A `segmenter` draws the phases in place of the stages.
    """
    members: list[Member] = []
    labels, phase_names, stages = [], [], []
    for story, cache in zip(stories, phases, strict=True):
        articles = np.array([member.article for member in story.members])
        order = np.lexsort([articles] if dates is None else [articles, dates[articles]])
        ordered = [story.members[i] for i in order.tolist()]
        stages.append(tagger.read(story.evidence[order], np.zeros_like(order)).stages)
        found, found_names = divide_story(
            stages[-1] if segmenter is None else np.full(len(order), None),
            partial(cache.of, ordered, segmenter or PhaseSegmenter()),
        )
        members += ordered
        labels.append(found)
        phase_names += [found_names[phase] for phase in found.tolist()]
    article, headline, score, probability, found_by, words, _ = zip(*members, strict=True)
    return pd.DataFrame(
        {
            "story": [name for name, story in zip(names, labels, strict=True) for _ in story],
            "article": np.array(article),
            "date": dates_at(dates, list(article)),
            "headline": headline,
            "score": np.array(score),
            "probability": np.array(probability),
            "clear": [member.is_clear for member in members],
            "phase": np.concatenate(labels),
            "phase_name": phase_names,
            "found_by": found_by,
            "words": list(map(list, words)),
            "stage": pd.Series(np.concatenate(stages), dtype=object),
        }
    )


def dates_at(dates: np.ndarray | None, articles: list[int]) -> np.ndarray:
    """These articles' dates, or NaT for a stream without dates."""
    return np.full(len(articles), "NaT", "datetime64[us]") if dates is None else dates[articles]


def deciding_column(timeline: pd.DataFrame, threshold: float | None = None) -> str:
    """The column of a timeline that the threshold applies to.

    Parameters
    ----------
    timeline : DataFrame
    threshold : float, optional
        The tracker's `threshold_`, which is negative with the paper's gate.

    Returns
    -------
    str
        "probability", or "score" for the paper's gate, which gives no probability.
    """
    if "probability" not in timeline or (threshold is not None and threshold < 0):
        return "score"
    return (
        "score"
        if (timeline["probability"].isna() & timeline["score"].notna()).any()
        else "probability"
    )
