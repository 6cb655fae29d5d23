"""`sktdt detect`, `track` and `demo`."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from sktdt import StoryDetector, StoryTracker
from sktdt.cli import main
from sktdt.datasets import load_sample
from sktdt.io import ArticleFile, write_table
from sktdt.persistence import load, lock, save

NEWS = load_sample()
SEEDS = " ".join(NEWS.id[NEWS.story == "宝石店強盗"][:2])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_table(NEWS, "news.csv")


def run(command, **options):
    result = CliRunner().invoke(main, command, **options)
    assert result.exit_code == 0, result.stderr
    return result


def records(command):
    return [json.loads(line) for line in run(command).stdout.splitlines()]


def story_ids(command):
    return [record["story_id"] for record in records(command)]


def refusal(command):
    result = CliRunner().invoke(main, command)
    assert result.exit_code in (1, 2) and not result.stdout
    (line,) = [line for line in result.stderr.splitlines() if not line.startswith("Compiling")]
    return line


@pytest.mark.parametrize("mode", ["online", "retrospective"])
def test_detect_equals_the_estimator_in_any_order_and_batching(mode, monkeypatch):
    shuffled = NEWS.sample(frac=1, random_state=0)
    write_table(shuffled, "shuffled.csv")
    monkeypatch.setattr(ArticleFile.batches, "__defaults__", (40,))
    rows = records(f"detect shuffled.csv --mode {mode}")
    assert [row["id"] for row in rows] == shuffled.id.tolist()
    assert [row["story_id"] for row in rows] == list(StoryDetector(mode=mode).fit_predict(shuffled))


def test_data_goes_to_standard_output_and_the_rest_elsewhere():
    piped = run("detect - --format csv", input=Path("news.csv").read_bytes())
    to_file = run("detect news.csv -o out.csv --report page.html")
    assert piped.stdout_bytes == Path("out.csv").read_bytes()
    assert to_file.stdout.startswith("150 articles in") and to_file.stdout in piped.stderr
    assert "<html" in Path("page.html").read_text("utf-8")


def test_the_threshold_reaches_the_clusterer():
    assert max(story_ids("detect news.csv --threshold 0.9")) > max(story_ids("detect news.csv"))


@pytest.mark.parametrize("dropped", [[], ["id"], ["id", "date"]])
def test_overlapping_exports_equal_one_long_run(dropped):
    news = NEWS.drop(columns=dropped)
    write_table(pd.concat([news, news[:5]]), "all.jsonl")
    expected = story_ids("detect all.jsonl")
    assert expected[150:] == expected[:5]
    for name, start, stop in [("a.csv", 0, 70), ("b.xlsx", 50, 120), ("c.parquet", 10, 150)]:
        write_table(news[start:stop], name)
        assert story_ids(f"detect {name} --state s") == expected[start:stop]
    saved = Path("s").read_bytes()
    assert story_ids("detect a.csv --state s") == expected[:70]
    assert Path("s").read_bytes() == saved
    assert load("s").labels_.tolist() == expected[:150]


def test_a_detector_saved_from_python_is_continued():
    save(StoryDetector().fit(NEWS[:100]), "s")
    write_table(NEWS[100:], "rest.csv")
    for _ in range(2):
        assert story_ids("detect rest.csv --state s") == story_ids("detect news.csv")[100:]


def test_a_day_without_news():
    write_table(NEWS[:0], "none.csv")
    assert "No articles" in run("detect none.csv -o out.csv --state s --report p.html").stdout
    assert (
        Path("out.csv").read_text("utf-8").strip().endswith("story_id,new_story,probability,stage")
    )


def test_track_equals_the_estimator():
    seeds = NEWS.id.isin(SEEDS.split())
    history = seeds | (NEWS.index < seeds.idxmax())
    accepted = StoryTracker().fit(NEWS[history], seeds[history]).predict(NEWS[~history])
    result = run(f"track news.csv --seed {SEEDS} -o out.csv --report page.html")
    table = pd.read_csv("out.csv", dtype=str)
    assert set(table.id) == {*SEEDS.split(), *NEWS.id[~history][accepted == 1]}
    assert table.text.tolist() == NEWS.set_index("id").text[table.id].tolist()
    assert all(word in result.stdout for word in [*table.id, *table.phase_name])
    assert "<html" in Path("page.html").read_text("utf-8")


def test_tracking_overlapping_exports_equals_one_long_run():
    expected = records(f"track news.csv --seed {SEEDS} -o -")
    write_table(NEWS[:70], "a.csv")
    write_table(NEWS[60:], "b.csv")
    assert len(records(f"track a.csv --seed {SEEDS} --state s -o -")) < len(expected)
    assert records("track b.csv --state s -o -") == expected
    assert records(f"track b.csv --seed {SEEDS} --state s -o -") == expected


def test_several_stories_in_a_file_without_ids():
    write_table(NEWS[["title", "text"]], "plain.csv")
    rows = records("track plain.csv --story fire=1 --story other=6,7 -o -")
    seeds = [(row["story_id"], row["title"]) for row in rows if row["found_by"] == "seed"]
    assert seeds == [("fire", NEWS.title[0]), ("other", NEWS.title[5]), ("other", NEWS.title[6])]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("detect absent.csv", "does not exist"),
        ("detect news.csv --text-column 記事", "no '記事' column"),
        ("detect news.csv -o news.csv", "would be overwritten"),
        ("detect news.csv -o a.csv --report a.csv", "would be overwritten"),
        ("detect news.csv -o out.doc", "Cannot tell how to write"),
        ("detect news.csv -o absent/out.csv", "folder does not exist"),
        ("detect news.csv --state .", "Not an ordinary file"),
        ("detect news.csv --state s --mode retrospective", "cannot use --state"),
        ("detect news.csv --threshold 2", "--threshold"),
        ("track news.csv", "No seed"),
        ("track news.csv --seed nothing", "no article with the id 'nothing'"),
        ("track news.csv --story a=", "NAME=ID"),
    ],
)
def test_an_error_is_one_line(command, message):
    assert message in refusal(command)


def test_a_refused_run_leaves_the_state_as_it_was():
    write_table(NEWS[:20], "a.csv")
    write_table(NEWS[20:].drop(columns="date"), "undated.csv")
    run("detect a.csv --state s --threshold 0.3")
    saved = Path("s").read_bytes()
    assert "--threshold 0.3, not 0.5" in refusal("detect news.csv --state s --threshold 0.5")
    assert "no article with the id" in refusal("track news.csv --seed nothing --state s")
    assert "date" in refusal("detect undated.csv --state s")
    with lock("s"), ThreadPoolExecutor(1) as other:
        assert "In use" in other.submit(refusal, "detect news.csv --state s").result()
    assert Path("s").read_bytes() == saved

    Path("s").write_bytes(saved[:-100])
    assert "damaged" in refusal("detect news.csv --state s")
    assert Path("s").read_bytes() == saved[:-100]


def test_control_characters_do_not_reach_the_terminal():
    Path("odd.jsonl").write_text('{"text": "台風\\u001b[2J\\ud800上陸"}')
    output = run("detect odd.jsonl -o out.jsonl", color=True).stdout
    assert "台風" in output and "\x1b" not in output


def test_demo():
    output = run("demo").stdout
    assert all(word in output for word in ["The largest", "逮捕 → 起訴・提訴", "likeliest kind"])
    assert "<html" in Path("sktdt-demo.html").read_text("utf-8")


def test_ids_learnt_from_a_file_with_nothing_new_are_saved(tmp_path):
    command = ["detect", "-", "--state", str(tmp_path / "learnt.sktdt")]
    for export in [
        "title,text\nA,台風\n",
        "id,title,text\n1,A,台風\n",
        "id,title,text\n1,A,大雨\n",
    ]:
        result = CliRunner().invoke(main, command, input=export)
    assert "1 of 1 rows revise" in result.stderr
