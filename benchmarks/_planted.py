"""Stories with known phases, from generators that differ in every way we could think of."""

from dataclasses import dataclass

import numpy as np


@dataclass
class Planted:
    """Each token is a word of the step's phase, of its story alone, or of the common language."""

    n_stories: int = 40
    n_phases: int = 4
    durations: tuple[int, int] = (1, 4)
    tokens: tuple[int, int] = (10, 25)
    phase_share: float = 0.4
    story_share: float = 0.35
    phase_words: int = 25
    story_words: int = 8
    common_words: int = 200
    name_pool: int = 10**9
    """Stories draw their own words from this many, so a small pool makes them overlap."""
    overlap: float = 0.0
    """The share of a phase's words that the next phase uses too."""
    zipf: float = 0.0
    skip: float = 0.0
    order: str = "fixed"

    def draw(self, seed):
        """Stories, and the phase of each of their steps."""
        random = np.random.default_rng(seed)
        pairs = [self._story(random) for _ in range(self.n_stories)]
        return [story for story, _ in pairs], [phases for _, phases in pairs]

    def _story(self, random):
        visits = np.arange(self.n_phases)
        if self.order == "random":
            visits = random.permutation(visits)
        elif self.order == "cycle":
            visits = np.tile(visits, 3)
        kept = random.random(len(visits)) >= self.skip
        visits = visits[kept] if kept.any() else visits
        phases = np.repeat(visits, random.integers(*self.durations, len(visits), endpoint=True))
        names = random.integers(self.name_pool, size=self.story_words)
        return [self._step(random, phase, names) for phase in phases], phases

    def _step(self, random, phase, names):
        def ranks(n_words, size):
            weights = np.arange(1, n_words + 1) ** -float(self.zipf)
            return random.choice(n_words, size, p=weights / weights.sum())

        shares = [self.phase_share, self.story_share, 0]
        sizes = random.multinomial(random.integers(*self.tokens, endpoint=True), shares)
        first = phase * round(self.phase_words * (1 - self.overlap))
        tokens = [f"p{first + rank}" for rank in ranks(self.phase_words, sizes[0])]
        tokens += [f"s{names[rank]}" for rank in ranks(self.story_words, sizes[1])]
        tokens += [f"c{rank}" for rank in ranks(self.common_words, sizes[2])]
        return random.permutation(tokens).tolist()


SHARED = {
    "4 phases, 40 stories": Planted(),
    "2 phases": Planted(n_phases=2),
    "8 phases, some skipped": Planted(n_phases=8, skip=0.2),
    "15 phases": Planted(n_phases=15, n_stories=60),
    "10 stories": Planted(n_stories=10),
    "4 stories": Planted(n_stories=4, durations=(2, 5)),
    "400 stories": Planted(n_stories=400, n_phases=5),
    "70% story words": Planted(phase_share=0.25, story_share=0.7, tokens=(20, 40)),
    "story words from a pool of 60": Planted(name_pool=60, story_share=0.5),
    "story words from a pool of 300": Planted(name_pool=300, story_share=0.5, story_words=20),
    "steps of 4 to 8 tokens": Planted(tokens=(4, 8), phase_share=0.6, story_share=0.3),
    "steps of 100 to 300 tokens, Zipf": Planted(
        tokens=(100, 300),
        phase_share=0.15,
        phase_words=100,
        common_words=3000,
        zipf=1,
        story_words=40,
    ),
    "5 words a phase, fixed durations": Planted(phase_words=5, common_words=10, durations=(3, 3)),
    "200 words a phase": Planted(phase_words=200, tokens=(20, 30)),
    "half the words shared with the next phase": Planted(overlap=0.5, tokens=(25, 40)),
    "one step a phase": Planted(durations=(1, 1), n_phases=6),
    "long phases": Planted(durations=(5, 20), n_stories=15),
    "phases in any order": Planted(order="random", n_phases=5),
    "phases that return": Planted(order="cycle", n_phases=3, n_stories=20),
    "weak: 20% phase words": Planted(phase_share=0.2, story_share=0.4, durations=(2, 5)),
    "no phases": Planted(n_phases=1, durations=(5, 15)),
}


def _single(**settings):
    return Planted(**{"n_stories": 1, "durations": (4, 8), "tokens": (20, 40)} | settings)


SINGLE = {
    "4 phases of 4 to 8 steps": _single(),
    "2 phases": _single(n_phases=2),
    "3 phases of 2 to 4 steps": _single(n_phases=3, durations=(2, 4)),
    "10 phases": _single(n_phases=10),
    "steps of 6 to 12 tokens": _single(
        tokens=(6, 12), phase_words=10, phase_share=0.6, story_share=0.3
    ),
    "5 words a phase, no noise": _single(
        phase_words=5, phase_share=1, story_share=0, tokens=(5, 12)
    ),
    "steps of 100 to 300 tokens, Zipf": _single(
        tokens=(100, 300),
        phase_share=0.15,
        phase_words=100,
        common_words=3000,
        zipf=1,
        story_words=40,
    ),
    "70% story words": _single(phase_share=0.25, story_share=0.7, phase_words=15),
    "phases of 3 to 60 steps": _single(durations=(3, 60), n_phases=5),
    "about 3,000 steps": _single(durations=(200, 1000), n_phases=5),
    "phases that return": _single(order="cycle", n_phases=3),
    "no phases, 5 to 15 steps": _single(n_phases=1, durations=(5, 15)),
    "no phases, 300 steps": _single(n_phases=1, durations=(300, 300)),
}
