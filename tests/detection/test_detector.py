import pickle
import re
from zipfile import ZipFile

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import FunctionTransformer

from sktdt import (
    FurnitureRemover,
    NounExtractor,
    OnlineTopicClusterer,
    ProbabilisticTfidf,
    StoryDetector,
)
from sktdt.baselines import paper_detector
from sktdt.datasets import load_sample, make_stream
from sktdt.metrics import bcubed_f1
from sktdt.persistence import load, save
from sktdt.text import normalize

SAMPLE = load_sample()
MODES = ["online", "retrospective"]


@pytest.fixture(scope="module")
def whole():
    return StoryDetector().fit(SAMPLE)


@pytest.mark.parametrize("mode", MODES)
def test_finds_the_stories_of_the_sample(mode):
    labels = StoryDetector(mode).fit_predict(SAMPLE)
    assert bcubed_f1(SAMPLE["story"], labels) > 0.95
    assert pd.unique(labels).tolist() == list(range(labels.max() + 1))


@settings(derandomize=True, deadline=None, max_examples=8)
@given(cuts=st.lists(st.integers(1, 149), max_size=5, unique=True).map(sorted))
def test_labels_depend_on_neither_batches_nor_later_articles(whole, cuts):
    detector = StoryDetector()
    for start, end in zip([0, *cuts], [*cuts, 150], strict=True):
        detector = pickle.loads(pickle.dumps(detector.partial_fit(SAMPLE[start:end])))
        assert detector.labels_.tolist() == whole.labels_[:end].tolist()
    assert detector.novelty_.tolist() == whole.novelty_.tolist()
    pd.testing.assert_frame_equal(detector.stories(), whole.stories())


def test_predict_foretells_partial_fit_across_a_save(whole, tmp_path):
    save(StoryDetector().fit(SAMPLE[:100]), tmp_path / "state")
    detector = load(tmp_path / "state")
    for row in range(100, 150):
        known = whole.labels_[row] <= detector.labels_.max()
        assert detector.predict(SAMPLE[row : row + 1]) == [whole.labels_[row] if known else -1]
        detector.partial_fit(SAMPLE[row : row + 1])
    pd.testing.assert_frame_equal(detector.stories(), whole.stories())


@pytest.mark.parametrize("mode", MODES)
def test_jobs_and_fit_batches_change_nothing(mode):
    stream = make_stream(500, random_state=0)
    expected = StoryDetector(mode).fit_predict(stream).tolist()
    assert StoryDetector(mode, n_jobs=2).fit_predict(stream).tolist() == expected
    batches = (stream[start : start + 120] for start in range(0, 500, 120))
    assert StoryDetector(mode).fit_batches(batches).labels_.tolist() == expected


@pytest.mark.parametrize("mode", MODES)
def test_batches_have_dates_throughout_or_not_at_all(mode):
    with pytest.raises(ValueError, match=r"began without dates|Some batches have dates"):
        StoryDetector(mode).fit_batches([["火災"], SAMPLE[:2]])


def test_it_is_the_composition_of_its_parts(whole):
    cleaned = FurnitureRemover().partial_fit_transform(SAMPLE)
    tokens = NounExtractor(repeat_names=True, opening=150).transform(cleaned)
    rows = ProbabilisticTfidf().partial_fit_transform(tokens)
    parts = OnlineTopicClusterer().fit(rows, timestamps=SAMPLE["date"])
    assert parts.labels_.tolist() == whole.labels_.tolist()
    assert parts.novelty_ == pytest.approx(whole.novelty_, abs=1e-6)


@pytest.mark.parametrize("mode", MODES)
def test_rows_may_come_in_any_order(mode):
    dated = SAMPLE.assign(date=SAMPLE["date"] + pd.to_timedelta(SAMPLE.index, "s"))
    shuffled = dated.sample(frac=1, random_state=0)
    expected = StoryDetector(mode).fit_predict(dated)[shuffled.index]
    assert StoryDetector(mode).fit_predict(shuffled).tolist() == expected.tolist()


def test_polars_and_records_equal_pandas(whole):
    for X in (pl.from_pandas(SAMPLE), SAMPLE.to_dict("records")):
        assert StoryDetector().fit_predict(X).tolist() == whole.labels_.tolist()


def test_a_retrospective_batch_continues_earlier_stories():
    detector = StoryDetector("retrospective").fit(SAMPLE[:75])
    before = detector.labels_.tolist()
    labels = detector.partial_fit(SAMPLE[75:]).labels_
    assert labels[:75].tolist() == before
    assert bcubed_f1(SAMPLE["story"], labels) > 0.95


def test_only_the_retrospective_mode_merges_what_later_articles_link():
    texts = ["harbour ferry captain", "bridge collision inquiry"]
    texts += ["harbour ferry captain bridge collision inquiry"] * 2 + ["budget vote"]
    assert StoryDetector().fit_predict(texts)[:2].tolist() == [0, 1]
    assert StoryDetector("retrospective").fit_predict(texts).tolist() == [0, 0, 0, 0, 1]


@pytest.mark.parametrize("mode", MODES)
def test_thousands_of_duplicates_are_one_story(mode):
    labels = StoryDetector(mode).fit_predict(["工場で火災が起きた。", "予算案が可決した。"] * 1500)
    assert adjusted_rand_score([0, 1] * 1500, labels) == 1


@pytest.mark.parametrize("mode", MODES)
def test_a_story_that_fills_the_stream_keeps_its_words(mode):
    texts = [f"harbour ferry collision captain inquiry rescue day{n % 40}" for n in range(500)]
    assert (StoryDetector(mode).fit_predict(texts) == 0).mean() >= 0.85
    for _, story in SAMPLE.groupby("story"):
        assert set(StoryDetector(mode).fit_predict(story)) == {0}


@pytest.mark.parametrize("detector", [*map(StoryDetector, MODES), paper_detector()])
def test_articles_without_nouns_are_alone(detector):
    texts = ["", "工場で火災", "。。", "", "工場で火災"]
    assert detector.fit_predict(texts).tolist() == [0, 1, 2, 3, 1]
    assert detector.predict(["", "工場で火災"]).tolist() == [-1, 1]
    assert detector.stories()["size"].tolist() == [1, 2, 1, 1]
    assert detector.fit([""]).stories()["keywords"].tolist() == [[]]


def test_table_of_stories(whole):
    table = whole.stories().set_index("story_id")
    for story, members in SAMPLE.groupby(whole.labels_):
        line = table.loc[story]
        assert line["size"] == len(members)
        assert (line["first_date"], line["last_date"]) == tuple(members["date"].agg(["min", "max"]))
        assert line["headline"] in members["title"].tolist()
        text = normalize("".join(members["title"] + members["text"])).lower()
        assert line["keywords"] and all(word.lower() in text for word in line["keywords"])
    large = whole.stories(min_size=5).set_index("story_id")
    pd.testing.assert_frame_equal(large, table[table["size"] >= 5])
    assert whole.stories(min_size=1000).empty


def test_keywords_are_spelled_as_in_the_headline():
    table = StoryDetector().fit(["ＪＲの台風\ud800上陸"]).stories()
    assert table.loc[0, "headline"] == "ＪＲの台風?上陸"
    assert set(table.loc[0, "keywords"]) == {"JR", "台風", "上陸"}


def test_first_articles_are_the_most_novel(whole):
    first = ~SAMPLE["story"].duplicated()
    assert whole.novelty_[first].min() > np.median(whole.novelty_[~first])


def failing_split(texts):
    if "fail" in texts:
        raise ValueError("the extractor failed")
    return [text.split() for text in texts]


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        (pd.DataFrame({"text": ["a", None], "date": "2020-01-02"}), "Row 1.*missing"),
        (pd.DataFrame({"text": "a", "date": ["2020-01-02", "someday"]}), "Row 1"),
        (pd.DataFrame({"text": "a", "date": ["2020-01-02", None]}), "Row 1"),
        (pd.DataFrame({"text": ["a", "fail"], "date": "2020-01-02"}), "extractor failed"),
        (pd.DataFrame({"words": ["a"]}), "no 'text' column"),
        (["a"], "began with dates"),
        ("a", "bare string"),
    ],
)
def test_a_failed_batch_changes_nothing(batch, message):
    detector = StoryDetector(extractor=FunctionTransformer(failing_split))
    detector.fit(pd.DataFrame({"text": ["a b"], "date": ["2020-01-01"]}))
    before = pickle.dumps(detector)
    with pytest.raises(ValueError, match=message):
        detector.partial_fit(batch)
    assert pickle.dumps(detector) == before


def test_nested_parameters_reach_default_and_fitted_parts():
    detector = StoryDetector().fit(["工場で火災"])
    assert detector.get_params()["clusterer__threshold"] == OnlineTopicClusterer().threshold
    assert detector.predict(["工場の火災の原因"]) == [0]
    assert detector.set_params(clusterer__threshold=0.99).predict(["工場の火災の原因"]) == [-1]
    assert StoryDetector().get_params()["clusterer"] is None


def test_a_stream_saved_without_an_opening_goes_on_reading_everything(tmp_path):
    save(StoryDetector().fit(SAMPLE[:20]), tmp_path / "new")
    with ZipFile(tmp_path / "new") as new, ZipFile(tmp_path / "old", "w") as old:
        for name in new.namelist():
            old.writestr(name, re.sub(rb'"opening": ?150, ?', b"", new.read(name)))
    text = ["倉庫で火災が起きた。" * 30 + "りんごが焼けた。"]
    assert "りんご" in load(tmp_path / "old").read(text).tokens[0]
    assert "りんご" not in load(tmp_path / "new").read(text).tokens[0]
