"""Stories described from what a detector saved of their articles, however those are grouped."""

from typing import Any

import numpy as np
import pandas as pd

from sktdt.detection._stages import read_stages, stage_columns
from sktdt.detection._summaries import Summaries
from sktdt.phases import EvidenceLog


def describe_stories(
    saved: dict[str, Any], labels: np.ndarray
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """What `StoryDetector.stories` and `stages` would say if the articles had these labels.

    Parameters
    ----------
    saved : dict
        A detector's `tagger`, and the `headlines`, `days`, keywords and `evidence` of some of its
        articles, as in its `export_state`.
    labels : ndarray of int
        Each of those articles' story, in the order of processing.

    Returns
    -------
    stories : DataFrame
    stages, stages_on_arrival : ndarray of shape (n_articles,)
    """
    ids, codes = np.unique(labels, return_inverse=True)
    summaries, log = Summaries.restore(saved), EvidenceLog.restore(saved, len(labels))
    rows, reading = read_stages(log, codes, codes, summaries.days)
    stages, on_arrival = reading.stages[rows.argsort()], reading.stages_on_arrival
    if (np.diff(rows) < 0).any():
        on_arrival = read_stages(log, codes, codes, None)[1].stages_on_arrival
    table = summaries.table(codes, 1).join(stage_columns(reading))
    return table.assign(story_id=ids), stages, on_arrival
