import json

import pandas as pd
import pytest
from click.testing import CliRunner

from sktdt import EventExtractor, SequenceTopicClassifier, StageTagger
from sktdt.cli import main
from sktdt.datasets import load_sample
from sktdt.persistence import load, save

CRIME = ["宝石が盗まれた。\n店は休業した。", "男を逮捕した。", "男を起訴した。"]
ACCIDENT = ["車が衝突した。", "運転手が死亡した。", "道路が復旧した。"]


def run(*arguments):
    return CliRunner().invoke(main, ["classify", *arguments])


def rows(result):
    assert result.exit_code == 0, result.stderr
    return pd.DataFrame(map(json.loads, result.stdout.splitlines()))


def write(name, **columns):
    pd.DataFrame(columns).to_csv(name, index=False)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    labels = ["事件", None, None, "事故", None, "事故"] * 4
    stories = [n // 3 for n in range(24)]
    write("train.csv", text=(CRIME + ACCIDENT) * 4, label=labels, story_id=stories)
    dates = ["2020-01-03", "2020-01-02", "2020-01-01", "2020-01-04"]
    texts = [CRIME[1], ACCIDENT[0], CRIME[0], "続報はない。"]
    write("new.csv", text=texts, date=dates, story_id=[7, 2, 7, 2])


def test_a_saved_model_labels_each_story_in_date_order():
    trained = run("--train", "train.csv", "--model", "m")
    assert "8 stories (事件 4, 事故 4)" in trained.stderr
    result = rows(run("new.csv", "--model", "m"))
    assert result["predicted_label"].tolist() == ["事件", "事故", "事件", "事故"]
    assert result["events"].tolist() == ["逮捕した", "衝突した", "盗まれた", ""]
    expected = load("m").predict_proba([CRIME[:2]]).max()
    assert result["probability"][0] == pytest.approx(expected, abs=1e-4)
    assert result.equals(rows(run("new.csv", "--train", "train.csv")))


def test_ungrouped_rows_and_whole_articles_are_read_whole():
    run("--train", "train.csv", "--model", "m", "--whole-articles")
    assert rows(run("new.csv", "--model", "m"))["events"][2] == "盗まれた 休業した"
    run("--train", "train.csv", "--model", "m")
    alone = run("new.csv", "--model", "m", "--story-column", "")
    assert rows(alone)["events"][2] == "盗まれた 休業した"
    assert "4 stories" in alone.stderr
    assert "No event was found in 1" in alone.stderr


def test_unfinished_stories_get_a_forecast():
    result = rows(run("new.csv", "--train", "train.csv", "--unfinished"))
    assert result["next_event"].tolist()[:2] == ["起訴した", "死亡した"]
    assert (result["end_probability"] < 0.3).all()


def test_the_output_of_detect_is_labelled_by_story():
    load_sample().to_csv("sample.csv", index=False)
    load_sample()[["date", "title", "text"]].to_csv("news.csv", index=False)
    CliRunner().invoke(main, ["detect", "news.csv", "-o", "found.jsonl", "-j", "1"])
    columns = ["--label-column", "kind", "--story-column", "story"]
    assert run("found.jsonl", "--train", "sample.csv", *columns, "-o", "kinds.csv").exit_code == 0
    result, truth = pd.read_csv("kinds.csv"), load_sample()["kind"]
    assert (result.groupby("story_id")["predicted_label"].nunique() == 1).all()
    assert (result["predicted_label"] == truth)[truth.notna()].mean() > 0.8


def test_a_classifier_saved_from_python_works():
    events = EventExtractor().transform([CRIME, ACCIDENT])
    save(SequenceTopicClassifier().fit(events, [1, 2]), "m")
    assert rows(run("new.csv", "--model", "m"))["predicted_label"].tolist() == [1, 2, 1, 2]


def test_an_empty_file_gives_no_rows():
    write("empty.csv", text=[])
    assert rows(run("empty.csv", "--train", "train.csv")).empty


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"text": CRIME}, "--label-column"),
        ({"text": CRIME, "label": ["a", "a", None]}, "at least two different labels"),
        ({"text": CRIME, "label": [*"aab"], "story_id": [1, 2, 2]}, "4: the label is 'b'"),
        ({"text": ["Rain fell.", "It froze."], "label": [*"ab"]}, "no labelled story has an event"),
    ],
)
def test_bad_training_files_leave_no_model(columns, message, tmp_path):
    write("bad.csv", **columns)
    result = run("--train", "bad.csv", "--model", "m")
    assert result.exit_code == 1
    assert message in result.stderr
    assert not (tmp_path / "m").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("new.csv --unfinished", "--train"),
        ("--train train.csv", "Give a FILE"),
        ("new.csv --model missing", "missing"),
        ("new.csv --train train.csv --story-column case", "case"),
        ("new.csv --train train.csv -o train.csv", "overwritten"),
        ("--train train.csv --model new.csv", "new.csv"),
    ],
)
def test_bad_arguments_change_no_file(arguments, message, tmp_path):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = run(*arguments.split())
    assert result.exit_code != 0
    assert message in result.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_repeated_row_adds_no_events_to_its_story():
    new = pd.read_csv("new.csv")
    pd.concat([new, new]).to_csv("twice.csv", index=False)
    run("--train", "train.csv", "--model", "m")
    once, twice = (rows(run(name, "--model", "m")) for name in ["new.csv", "twice.csv"])
    assert twice.equals(pd.concat([once, once], ignore_index=True))


def test_a_label_is_the_same_as_a_number_and_as_text():
    labelled = pd.DataFrame({"text": CRIME + ACCIDENT, "label": [1, "1", 1, "2", 2, None]})
    labelled.to_json("mixed.json", orient="records")
    assert "5 stories (1 3, 2 2)" in run("--train", "mixed.json", "--model", "m").stderr


def test_with_no_training_the_pretrained_tagger_names_kinds_and_stages():
    texts = ["強盗の疑いで男を逮捕", "Rain fell.", "宝石店に強盗 2人組が逃走", "強盗罪で男を起訴"]
    dates = ["2020-01-02", "2020-01-01", "2020-01-01", "2020-01-03"]
    write("raw.csv", text=texts, date=dates, story_id=[7, 2, 7, 7])
    result = run("raw.csv")
    found = rows(result).astype(object).fillna("")
    assert found["stage"].tolist() == ["逮捕", "", "発生", "起訴・提訴"]
    assert found["predicted_label"].tolist() == ["事件", "", "事件", "事件"]
    story = [texts[2], texts[0], texts[3]]
    assert found["next_stage"][0] == StageTagger.pretrained().predict_next(story).index[0]
    assert "1 story (事件 1)" in result.stderr and "no stage: 1" in result.stderr
    pd.concat([pd.read_csv("raw.csv")] * 2).to_csv("twice.csv", index=False)
    assert (
        rows(run("twice.csv"))
        .astype(object)
        .fillna("")
        .equals(pd.concat([found] * 2, ignore_index=True))
    )
    write("empty.csv", text=[])
    assert rows(run("empty.csv")).empty


def test_a_tagger_saved_from_python_works():
    save(StageTagger().fit([CRIME, ACCIDENT] * 4, [[*"abc"], [*"xyz"]] * 4, [1, 2] * 4), "m")
    found = rows(run("new.csv", "--model", "m"))
    assert found["stage"].tolist()[:3] == [*"bxa"]
    assert found["predicted_label"].tolist() == [1, 2, 1, 2]


def test_several_files_are_labelled_as_one():
    write("more.csv", 本文=[CRIME[2]], 日付=["2020/1/5"], story_id=[7])
    result = rows(run("new.csv", "more.csv", "--train", "train.csv"))
    assert result["text"].tolist()[-2:] == ["続報はない。", CRIME[2]]
    assert result.groupby("story_id")["probability"].nunique().tolist() == [1, 1]
