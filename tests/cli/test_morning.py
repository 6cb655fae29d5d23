"""`detect --state`, `stories`, `track` and `edit`, as an analyst uses them together."""

from pathlib import Path

import pandas as pd
import pytest

from sktdt.io import write_table
from tests.cli.test_streams import NEWS, records, refusal, run

ROBBERY = NEWS[NEWS.story == "宝石店強盗"]


@pytest.fixture(autouse=True)
def monday(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_table(NEWS[:30], "monday.csv")
    write_table(NEWS[30:], "tuesday.csv")
    run("detect monday.csv --state s")


def stories():
    return {row["id"]: row["story_id"] for row in records("stories --state s -o -")}


def test_the_summary_lists_every_new_story_and_then_the_changes_of_stage():
    summary = run("detect tuesday.csv --state s -o out.csv --report page.html").stdout
    new, moved = summary.split("New stories\n")[1].split("\nStories that moved\n")
    rows = pd.read_csv("out.csv")
    assert {int(line.split()[0]) for line in new.splitlines()} == set(rows.story_id[rows.new_story])
    line = next(x for x in moved.splitlines() if int(x.split()[0]) == stories()[ROBBERY.id.iloc[0]])
    assert f"+{len(ROBBERY.loc[30:])} ({len(ROBBERY)})" in line and "捜査・調査 → 判決" in line


@pytest.mark.parametrize(
    "options",
    [{"env": {"LC_ALL": "ja_JP.UTF-8", "SKTDT_LANGUAGE": None}}, {"env": {"SKTDT_LANGUAGE": "ja"}}],
)
def test_summaries_speak_japanese(options):
    assert "動きのあった話題" in run("detect tuesday.csv --state s -o o.csv", **options).stdout
    assert "起点" in run("track --state s --query 強盗", **options).stdout
    assert "判定しました" in run("classify monday.csv -o kinds.csv", **options).stdout
    assert "話題を検出する" in run("demo", **options).stdout
    assert "stories." in run("stories --state s --language en", **options).stdout


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "json"])
def test_the_archive_exports_and_reads_back(suffix):
    run("detect tuesday.csv --state s")
    run(f"stories --state s -o all.{suffix} --report all.html")
    run(f"stories --state s --by-story -o stories.{suffix}")
    rows = records(f"detect all.{suffix}")
    assert [row["id"] for row in rows] == NEWS.id.tolist()
    assert [row["story"] for row in rows] == NEWS.story.tolist()
    assert [row["story_id"] for row in rows] == [int(row["story_id_input"]) for row in rows]
    assert NEWS.title[0] in Path("all.html").read_text("utf-8")


def test_a_search_gives_whole_stories_and_may_find_none():
    found = records("stories --state s --search ワゴン車 河川敷 -o -")
    assert [row["id"] for row in found] == ROBBERY.id.loc[:29].tolist()
    assert (
        run("stories --state s --search 月面 -o none.csv --report p.html").stdout == "0 stories.\n"
    )
    listed = run(f"stories --state s --story {found[0]['story_id']}").stdout
    assert all(row["id"] in listed for row in found)


def test_edits_are_listed_and_undone():
    before, article = stories(), ROBBERY.id.iloc[1]
    run(f"edit --state s --merge 0 1 2 --detach {article} --name 1 火事")
    assert {stories()[id_] for id_ in before if before[id_] < 3} == {0}
    assert [row["story_id"] for row in records("detect monday.csv --state s")] == [
        *stories().values()
    ]
    assert len(run("edit --state s").stdout.splitlines()) == 4
    assert "[火事]" in run("stories --state s --story 2").stdout
    for undo in ["--undo 1", "--undo", "--undo", "--undo"]:
        run(f"edit --state s {undo}")
    assert stories() == before


def test_a_timeline_in_markdown_has_whole_headlines_as_text():
    title = "<b>宝石店強盗</b>&lt;x&gt; [続報](u) *銀嶺堂*" + "の事件で新たな動きがあった" * 8
    write_table(ROBBERY[-1:].assign(title=title), "last.csv")
    run(f"track last.csv tuesday.csv --state s --seed {ROBBERY.id.iloc[-1]} --name 強盗 -o t.md")
    write_table(ROBBERY[-1:].assign(title=title, id="x"), "copy.csv")
    lines = run("track copy.csv --state s --format md").stdout.splitlines()
    assert lines[0] == "# 強盗" and ROBBERY.title.iloc[0] in lines[2]
    assert r"\<x\> \[続報\](u) \*銀嶺堂\*" + "の事件で新たな動きがあった" * 8 in lines[-1]


def test_without_a_file_only_the_named_tracks_are_shown():
    run("track --state s --query 山林火災")
    assert {row["story_id"] for row in records("track --state s --story 1 -o -")} == {"story 1"}
    shown = {row["story_id"] for row in records("track tuesday.csv --state s -o - --report t.html")}
    assert shown == {"山林火災", "story 1"}


def test_a_seed_means_the_row_of_the_file_and_may_be_repeated():
    write_table(NEWS[30:60].assign(id=NEWS.id[:30].to_numpy()), "again.csv")
    first = records(f"track --seed {NEWS.id[4]} again.csv --state s -o -")
    assert [row["text"] for row in first if row["found_by"] == "seed"] == [NEWS.text[34]]
    assert records(f"track monday.csv --seed {NEWS.id[4]} --state s -o -") == first


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("stories --state absent", "does not exist"),
        ("stories --state monday.csv", "damaged or was not saved by sktdt"),
        ("stories --state s --search ''", "no words"),
        ("stories --state s --story 99", "no story '99'"),
        ("stories --state s -o s --format csv", "overwritten"),
        ("track --state s --query ' '", "no words"),
        ("track --state s", "No seed"),
        ("track --state s --name other", "no track 'other'"),
        ("track tuesday.csv --state s --seed nothing", "no article"),
        ("edit --state s --merge 0", "two or more"),
        ("edit --state s --merge 0 1 --detach nothing", "no article"),
    ],
)
def test_a_slip_gets_one_line_and_changes_nothing(command, message):
    before = Path("s").read_bytes()
    assert message in refusal(command)
    assert Path("s").read_bytes() == before


def test_each_merge_is_its_own():
    before = stories()
    run("edit --state s --merge 0 1 --merge 2 3")
    assert stories() == {id_: {1: 0, 3: 2}.get(story, story) for id_, story in before.items()}


def test_a_read_only_archive_shows_its_tracks(monkeypatch):
    expected, saved = records("track --state s --query 強盗 -o -"), Path("s").read_bytes()
    monkeypatch.setattr("os.access", lambda path, _: Path(path).name != "s")
    assert records("track --state s -o -") == expected and Path("s").read_bytes() == saved


def test_a_revision_lists_its_versions_and_can_be_split_off():
    revised = NEWS[19:20].assign(title="【訂正】" + NEWS.title[19])
    write_table(revised, "revised.csv")
    assert "--versions" in run("detect revised.csv --state s").stderr
    listed = run("stories --state s --versions -o versions.csv").stdout
    assert "1 revised article." in listed and "2*" in listed
    assert pd.read_csv("versions.csv").title.tolist() == [NEWS.title[19], revised.title[19]]
    assert "a version's number" in refusal(f"edit --state s --split {NEWS.id[19]} last")
    assert "article:31" in run(f"edit --state s --split {NEWS.id[19]} 2").stdout
    titles = [row["title"] for row in records("stories --state s -o -")]
    assert titles == [*NEWS.title[:30], revised.title[19]]
    assert run("stories --state s --versions").stdout == "0 revised articles.\n"
