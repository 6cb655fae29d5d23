"""Writes the files beside this one: `python -m tests.persistence.version1.write`.

They stand for what users have saved. Once format version 1 is released, never write them again.
"""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

import sktdt
from sktdt.io import ArticleFile
from sktdt.persistence import DetectionStream, TrackingStream, save

FOLDER = Path(__file__).parent
# Fictional and model-written.
NEWS = pd.DataFrame(
    [
        (
            "n1",
            "2024-04-01",
            "予算案が可決",
            "青葉市議会は新年度の予算案を審議した。予算案を可決した。",
        ),
        (
            "n2",
            "2024-04-02",
            "化学工場で火災",
            "楓町の化学工場でタンクが爆発した。作業員が避難した。",
        ),
        ("n3", "2024-04-03", "工場火災が鎮火", "楓町の化学工場の火災が鎮火した。タンクが焼けた。"),
        ("n4", "2024-04-04", "市長が辞職", "柊市の市長が辞職を表明した。議会は辞職を可決した。"),
        ("n5", "2024-04-05", "工場を捜索", "楓町の化学工場で爆発したタンクを警察が調べた。"),
        ("n6", "2024-04-06", "バスが横転", "峠の国道でバスが横転した。乗客が避難した。"),
    ],
    columns=["id", "date", "title", "text"],
)
KINDS = ["政治", "事故", "事故", "政治", "事故", "事故"]
SEEDS = [0, 1, 1, 0, 0, 0]
TOKENS = [
    ["議会", "予算", "可決"], ["工場", "タンク", "爆発"], ["工場", "タンク", "鎮火"],
    ["市長", "辞職", "議会"], ["工場", "タンク", "捜索"], ["国道", "バス", "横転"],
]  # fmt: skip
ROWS = np.array([[1.0, 0, 0], [0, 1, 0], [0, 1, 0.1], [0, 0, 1]])


def export(news):
    return ArticleFile(io.BytesIO(news.to_csv(index=False).encode()))


def estimators():
    steps = sktdt.NounExtractor(), sktdt.ProbabilisticTfidf(), sktdt.OnlineTopicClusterer()
    events = make_pipeline(sktdt.EventExtractor(), sktdt.SequenceTopicClassifier())
    return {
        "nouns": sktdt.NounExtractor(compounds=False),
        "tfidf": sktdt.ProbabilisticTfidf().fit(TOKENS),
        "dense_clusterer": sktdt.OnlineTopicClusterer(threshold=0.5).fit(ROWS),
        "clustering_pipeline": make_pipeline(*steps).fit(NEWS.text),
        "paper_detector": sktdt.baselines.paper_detector().fit(NEWS),
        "hmm": sktdt.KViterbiHMM(2, random_state=0).fit([[0], [1], [2], [1], [0], [2]]),
        "phase_tracker": sktdt.PhaseTracker().fit(TOKENS, SEEDS),
        "paper_tracker": sktdt.PhaseTracker(gate="paper").fit(TOKENS, SEEDS),
        "segmenter": sktdt.PhaseSegmenter(n_phases=2).fit([TOKENS]),
        "classifying_pipeline": events.fit([*NEWS.text] * 4, KINDS * 4),
    }


def streams():
    detection, tracking = (
        DetectionStream(sktdt.StoryDetector()),
        TrackingStream(sktdt.StoryTracker()),
    )
    with export(NEWS) as file:
        detection.add(file)
        tracking.add(file, {"fire": ["n2", "n3"]})
    return {"detection_stream": detection, "tracking_stream": tracking}


def facts(estimator):
    """What an estimator had learnt and was set to, as its public interface shows it."""
    if hasattr(estimator, "steps"):
        return {name: facts(step) for name, step in estimator.steps}
    params = estimator.get_params(deep=False).items()
    result = {name: value for name, value in params if isinstance(value, str | int | float)}
    for name in [
        "labels_", "novelty_", "n_documents_", "startprob_", "transmat_", "emissionprob_",
        "vocabulary_", "classes_", "symbols_", "scores_", "n_articles_", "stories_",
    ]:  # fmt: skip
        if hasattr(estimator, name):
            value = getattr(estimator, name)
            result[name] = list(value) if isinstance(value, dict) else np.asarray(value).tolist()
    for name in ["extractor_", "vectorizer_", "clusterer_"]:
        if hasattr(estimator, name):
            result[name] = facts(getattr(estimator, name))
    if hasattr(estimator, "hmms_"):
        result["hmms_"] = {str(number): facts(hmm) for number, hmm in enumerate(estimator.hmms_)}
    if hasattr(estimator, "timeline"):
        result |= estimator.timeline()[["article", "headline", "found_by"]].to_dict("list")
    return result


def main():
    expected = {}
    for name, estimator in estimators().items():
        save(estimator, FOLDER / f"{name}.sktdt")
        expected[name] = facts(estimator)
    for name, stream in streams().items():
        stream.save(FOLDER / f"{name}.sktdt")
        expected[name] = facts(stream.estimator)
    lines = [f'"{name}": {json.dumps(x, ensure_ascii=False)}' for name, x in expected.items()]
    (FOLDER / "facts.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
    for lock in FOLDER.glob(".*.lock"):
        lock.unlink()


if __name__ == "__main__":
    main()
