"""Every release must open the files in version1/, find what was stored, and continue them."""

import json
import re
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sktdt import OnlineTopicClusterer
from sktdt.persistence import DetectionStream, load, save
from sktdt.persistence._values import ESTIMATORS, _is_fitted
from tests.persistence.released import FOLDER, NEWS, ROWS, TOKENS, export, facts, write

STORED = json.loads((FOLDER / "facts.json").read_text("utf-8"))
# Every old article again, and a reprint of a seed under a new id.
NEXT_EXPORT = pd.concat([NEWS, NEWS[2:3].assign(id="n7", date="2024-04-07")])


def opened(name):
    return load(FOLDER / f"{name}.sktdt")


def assert_holds(found, stored):
    """A later release may add facts, such as a new parameter, but not lose or change one."""
    for key, value in stored.items():
        if isinstance(value, dict):
            assert_holds(found[key], value)
        elif np.asarray(value).dtype == float:
            np.testing.assert_allclose(found[key], value, rtol=1e-9, err_msg=key)
        else:
            assert found[key] == value, key


def upgraded(stored):
    """The stored facts, with the clusterer's parameters on today's scales."""
    stored = {key: upgraded(x) if isinstance(x, dict) else x for key, x in stored.items()}
    if "decay" in stored:
        stored["decay"] /= 1.5
        if stored["threshold"] == 0.09:
            stored |= {"threshold": OnlineTopicClusterer().threshold, "linkage": "auto"}
    return stored


@pytest.mark.parametrize("name", STORED)
def test_what_was_stored_is_there(name):
    assert_holds(facts(opened(name)), upgraded(STORED[name]))


def test_every_estimator_is_covered():
    manifests = [zipfile.ZipFile(path).read("manifest.json") for path in FOLDER.glob("*.sktdt")]
    saved = set(re.findall(r'"class": "(\w+)"', b"".join(manifests).decode()))
    newer_than_the_format = {
        "FurnitureRemover",
        "NearestSeedTracker",
        "StageTagger",
        "SupervisedStoryDetector",
    }
    assert saved == set(ESTIMATORS) - newer_than_the_format


def test_stored_words_keep_their_columns():
    tfidf = opened("tfidf").partial_fit([["工場", "再建"]])
    assert tfidf.n_documents_ == len(TOKENS) + 1
    names = tfidf.get_feature_names_out()
    assert set(names[tfidf.transform([["議会", "再建"]]).indices]) == {"議会", "再建"}


def test_a_repeat_joins_its_stored_story():
    clusterer, pipeline = opened("dense_clusterer"), opened("clustering_pipeline")
    labels = STORED["dense_clusterer"]["labels_"]
    assert clusterer.partial_fit(ROWS[1:2]).labels_.tolist() == [*labels, labels[1]]
    assert pipeline.predict(NEWS.text[3:4])[0] == pipeline[-1].labels_[3]
    detector, labels = opened("paper_detector"), STORED["paper_detector"]["labels_"]
    assert detector.partial_fit(NEXT_EXPORT[-1:]).labels_[:-1].tolist() == labels


def test_an_old_detector_continues_with_the_learned_decision(tmp_path):
    detector = opened("detection_stream").partial_fit(NEXT_EXPORT[-1:])
    assert detector.clusterer_.linkage_ == "learned"
    assert np.isnan(detector.probability_[:-1]).all() and detector.probability_[-1] > 0.5
    save(detector, tmp_path / "state")
    pd.testing.assert_frame_equal(load(tmp_path / "state").explain(), detector.explain())
    assert detector.stories()["last_date"].max() == pd.Timestamp("2024-04-07")


def test_the_sequence_models_work():
    stored = STORED["hmm"]
    first_symbol = np.dot(stored["startprob_"], stored["emissionprob_"])[1]
    assert opened("hmm").score([[1]]) == pytest.approx(np.log(first_symbol))
    assert len(opened("segmenter").predict([TOKENS[:3]])[0]) == 3
    assert opened("classifying_pipeline").predict(NEWS.text).tolist() == write.KINDS


@pytest.mark.parametrize("name", ["phase_tracker", "paper_tracker"])
def test_a_tracker_learns_on(name):
    tracker = opened(name).partial_fit([["工場", "再建"]], [1])
    assert {*STORED[name]["vocabulary_"], "再建"} == set(tracker.vocabulary_)
    assert np.isfinite(tracker.decision_function(TOKENS)).all()


@pytest.mark.parametrize("dropped", [[], ["id"]])
def test_a_detection_stream_knows_its_articles(dropped):
    stream = DetectionStream.load(FOLDER / "detection_stream.sktdt")
    labels = STORED["detection_stream"]["labels_"]
    with export(NEXT_EXPORT.drop(columns=dropped)) as file:
        added = stream.add(file)
    assert added.new_rows.tolist() == [len(NEWS)]
    assert stream.labels(added).tolist() == [*labels, labels[2]]
    assert set(stream.estimator.stories().headline) <= set(NEWS.title)


def test_every_key_written_today_is_documented():
    def keys(value):
        if hasattr(value, "steps"):
            value = [step for _, step in value.steps]
        elif hasattr(value, "export_state") and _is_fitted(value):
            value = value.export_state()
        if isinstance(value, dict):
            yield from value
            value = list(value.values())
        for item in value if isinstance(value, list | tuple) else []:
            yield from keys(item)

    page = (Path(__file__).parents[2] / "docs" / "format.md").read_text("utf-8")
    estimators = [
        *write.estimators().values(),
        opened("detection_stream"),
        opened("tracking_stream"),
    ]
    assert sorted({key for key in keys(estimators) if f"`{key}`" not in page}) == []
