"""What each default of the detector is worth, and which reading of cohesion rises."""

import numpy as np
import pandas as pd

from benchmarks._common import print_table, streams_parser
from benchmarks.streams import MAIN, load_streams
from sktdt import NounExtractor, ProbabilisticTfidf, StoryDetector
from sktdt.detection import cluster_cohesion
from sktdt.metrics import link_f1
from sktdt.text import as_articles

PROBABILITIES, COSINES = (0.3, 0.38, 0.46, 0.55), (0.08, 0.12, 0.16, 0.2, 0.25, 0.3)
CHANGES = {
    "None": {},
    "No cleaner": {"cleaner": "passthrough"},
    "MeCab reads everything": {"extractor__opening": None},
    "MeCab reads 50 characters": {"extractor__opening": 50},
    "Plain nouns": {"extractor__compounds": False},
    "Names count once": {"extractor__repeat_names": False},
    "No weight on the lead": {"vectorizer__lead_weight": 0},
    "The usual IDF": {"vectorizer__idf_power": 1},
    "No time": {"clusterer__decay": 0},
    "Exhaustive search": {"clusterer__exhaustive": True},
    "Average linkage": {"clusterer__linkage": "average"},
    "Centroid linkage": {"clusterer__linkage": "centroid"},
    "Single linkage": {"clusterer__linkage": "single"},
}


def best_scores(streams: dict[str, pd.DataFrame], params: dict) -> tuple[float, float]:
    """Mean link F1 on the main streams and on the others, each at its best threshold."""
    thresholds, scores = COSINES if "clusterer__linkage" in params else PROBABILITIES, {}
    for name, news in streams.items():
        detector = StoryDetector().set_params(**params)
        rows = detector.vectorize(news, learn=True)
        runs = (detector.clusterer_.set_params(threshold=t) for t in thresholds)
        scores[name] = [
            link_f1(news["story"], run.fit_predict(rows, timestamps=news["date"])) for run in runs
        ]
    table = pd.DataFrame(scores)
    return table[list(MAIN)].mean(axis=1).max(), table.drop(columns=list(MAIN)).mean(axis=1).max()


def cohesion_by_size(news: pd.DataFrame):
    """Stories of five or more, cut off after their first few articles, among all the others."""
    nouns = NounExtractor(compounds=False).transform(as_articles(news).documents())
    rows = ProbabilisticTfidf().fit_transform(nouns)
    stories = news.groupby("story")
    labels, rank = stories.ngroup().fillna(-1).to_numpy(), stories.cumcount().to_numpy()
    large = np.flatnonzero(np.bincount(labels[labels >= 0].astype(int)) >= 5)
    for size in range(1, 6):
        kept = (labels >= 0) & (rank < size)
        mean = cluster_cohesion(rows[kept], labels[kept], large).mean()
        printed = (1 - mean["density"] + mean["centrality"]) / 2
        yield size, mean["density"], mean["centrality"], mean["cohesion"], printed


def main() -> None:
    streams = load_streams(streams_parser(__doc__).parse_args().streams)
    rows = ([name, *best_scores(streams, params)] for name, params in CHANGES.items())
    print_table("One change at a time", ["Change", "Main four", "The other eleven"], rows)
    header = ["Articles", "Density", "Centrality", "(CD + CC)/2", "(1 − CD + CC)/2"]
    print_table(
        "Cohesion as a Wikinews story fills out", header, cohesion_by_size(streams["wikinews"])
    )


if __name__ == "__main__":
    main()
