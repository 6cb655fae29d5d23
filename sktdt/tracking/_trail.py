"""A story followed outwards from its seeds, through articles that were read before."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from .._validation import check_number
from ..phases import TaggerPart
from ..text import Articles, Tokens
from ._background import weigh_as_counted
from ._decision import DEFAULT_PROBABILITY, ArrivalFacts, shipped_weights
from ._phase_tracker import PhaseTracker
from ._reader import Block
from ._story import Rules, Story
from ._timeline import PhaseCache, build_timeline

# Looking back, articles count up from this number less their own.
_END_OF_TIME = 2**40


class Sightings(NamedTuple):
    """What was known of some articles when they arrived, which is all that tracking needs.

    Attributes
    ----------
    places : ndarray of int
        Their numbers in the order of processing.
    tokens : Tokens
    counts, totals : ndarray of int
        Their results of `count_earlier_uses`, end to end, and the sum of all counts before each.
    days : ndarray of float
        Days since 1970, or NaN.
    clusters, candidates, chances : ndarray
        A detector's `labels_` and `candidates()`.
    """

    places: np.ndarray
    tokens: Tokens
    counts: np.ndarray
    totals: np.ndarray
    days: np.ndarray
    clusters: np.ndarray
    candidates: np.ndarray
    chances: np.ndarray


class Trail:
    """One story of a `StoryTracker`, apart from the reading. An `Archive` keeps one for each track.

    Parameters
    ----------
    story : object
        Use `start` or `restore`.
    """

    def __init__(self, story: Story) -> None:
        self._story = story

    @classmethod
    def start(cls, seeds: Sightings, earlier: Iterable[Sightings], threshold: float | None) -> Self:
        """Learn the story from its seeds, and look back from the first of them.

        Looking back is following forward with time reversed, by the same weights.

        Parameters
        ----------
        seeds : Sightings
            At least one has words.
        earlier : iterable of Sightings
            The articles before the first seed, latest batch first.
        threshold : float or None
            As for `StoryTracker`.

        Returns
        -------
        Trail
        """
        rules, block = _rules(threshold), _block(seeds)
        backward = Story.from_seeds(PhaseTracker(), [_reversed(block)])
        for batch in earlier:
            backward.go_through(_reversed(_block(batch)), rules)
        story = Story.from_seeds(PhaseTracker(), [block])
        return cls(replace(story, members=backward.members))

    def follow(self, later: Sightings, threshold: float | None) -> None:
        """Judge the next articles.

        Parameters
        ----------
        later : Sightings
            Without the seeds.
        threshold : float or None
        """
        self._story.go_through(_block(later), _rules(threshold))

    @property
    def places(self) -> list[int]:
        """The places of the seeds and the accepted articles, in increasing order."""
        return sorted(member.article for member in self._story.members)

    def timeline(self, name: str, places: list[int], saved: Mapping[str, Any]) -> pd.DataFrame:
        """As `StoryTracker.timeline`, with places for `article`.

        Parameters
        ----------
        name : str
        places : list of int
            Those of `places` to show.
        saved : mapping
            Their `headlines`, as strings; their `dates`, or None; a `tagger`, and their `evidence`
            as it is saved.

        Returns
        -------
        DataFrame
        """
        by_place = {member.article: member for member in self._story.members}
        members = [
            by_place[place]._replace(article=row, headline=headline)
            for row, (place, headline) in enumerate(zip(places, saved["headlines"], strict=True))
        ]
        tagger = TaggerPart(saved["tagger"])
        evidence = tagger.restore_evidence(dict(saved), len(places))
        story = replace(self._story, members=members, evidence=evidence)
        table = build_timeline([name], [story], tagger, [PhaseCache()], saved["dates"], None)
        return table.assign(article=np.array(places)[table["article"]])

    def export(self) -> dict[str, Any]:
        """The state to save.

        Returns
        -------
        dict
            As one of a saved `StoryTracker`'s `stories`.
        """
        return replace(self._story, evidence=np.empty((len(self.places), 0), np.float16)).export()

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        """The inverse of `export`.

        Parameters
        ----------
        state : dict

        Returns
        -------
        Trail
        """
        untagged = {"evidence": np.empty((len(state["members"]["article"]), 0))}
        return cls(Story.restore(state | untagged, TaggerPart("passthrough")))


def _rules(threshold: float | None) -> Rules:
    cutoff = DEFAULT_PROBABILITY if threshold is None else threshold
    check_number("threshold", cutoff, 0, 1)
    return Rules(float(cutoff), shipped_weights())


def _block(seen: Sightings) -> Block:
    tokens = weigh_as_counted(seen.tokens, seen.counts, seen.totals)
    arrivals = ArrivalFacts(
        np.array(seen.places, np.int64),
        np.array(seen.days, float),
        np.diff(tokens.offsets),
        np.array(seen.clusters, np.int64),
        np.array(seen.candidates, np.int64),
        np.array(seen.chances, float),
    )
    nameless = Articles([""] * len(tokens))
    return Block(nameless, nameless, arrivals.numbers, tokens, arrivals)


def _reversed(block: Block) -> Block:
    block = block.take(np.arange(len(block.tokens))[::-1])
    numbers, days = _END_OF_TIME - block.arrivals.numbers, -block.arrivals.days
    return block._replace(arrivals=block.arrivals._replace(numbers=numbers, days=days))
