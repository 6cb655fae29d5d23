"""What each default of the detector is worth, and which reading of cohesion rises."""

import numpy as np
import pandas as pd

from benchmarks._common import blur_dates, load, parser, print_table
from sktdt import NounExtractor, ProbabilisticTfidf, StoryDetector
from sktdt.datasets import load_sample, make_stream
from sktdt.detection import cluster_cohesion
from sktdt.metrics import bcubed_f1
from sktdt.text import as_articles

THRESHOLDS = (0.06, 0.09, 0.12, 0.16, 0.2, 0.25)
CHANGES = {
    "None": {},
    "Plain nouns": {"extractor__compounds": False},
    "Names count once": {"extractor__repeat_names": False},
    "No weight on the lead": {"vectorizer__lead_weight": 0},
    "The paper's TF": {"vectorizer__tf": "paper"},
    "P(w) over tokens": {"vectorizer__idf": "tokens"},
    "Centroid linkage": {"clusterer__linkage": "centroid"},
    "Single linkage": {"clusterer__linkage": "single"},
    "Complete linkage": {"clusterer__linkage": "complete"},
    "No decay": {"clusterer__decay": 0},
}


def scores(news: pd.DataFrame, thresholds, **params) -> list[float]:
    detector = StoryDetector().set_params(**params)
    prepared = detector._prepare(news)
    return [
        bcubed_f1(news["story"], detector.set_params(clusterer__threshold=t).fit_predict(prepared))
        for t in thresholds
    ]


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
    folder = parser(__doc__).parse_args().data
    wikinews, uci = load(folder, "wikinews-ja"), load(folder, "uci-headlines-en")
    sets = {
        "Wikinews": wikinews,
        "Wikinews, text only": wikinews[["text", "story"]],
        "Wikinews, titles only": wikinews.assign(text=""),
        "UCI": uci,
        "UCI, dates blurred": blur_dates(uci),
    }
    rows = (
        [name, *(max(scores(news, THRESHOLDS, **params)) for news in sets.values())]
        for name, params in CHANGES.items()
    )
    print_table("One change at a time, at its best threshold", ["Change", *sets], rows)

    sets["Wikinews, all on one date"] = wikinews.assign(date="2006-01-01")
    sets["The bundled sample"] = load_sample()
    sets["Generated, 200 a day"] = make_stream(20_000, random_state=0)
    rows = ([name, *scores(news, THRESHOLDS)] for name, news in sets.items())
    print_table("Threshold", ["Stream", *map(str, THRESHOLDS)], rows)

    default = [StoryDetector().get_params()["clusterer__threshold"]]
    rows = (
        [name, *(scores(news, default, clusterer__exhaustive=flag)[0] for flag in (False, True))]
        for name, news in sets.items()
    )
    print_table("Bounded work", ["Stream", "Bounded", "Exhaustive"], rows)

    header = ["Articles", "Density", "Centrality", "(CD + CC)/2", "(1 − CD + CC)/2"]
    print_table("Cohesion as a Wikinews story fills out", header, cohesion_by_size(wikinews))


if __name__ == "__main__":
    main()
