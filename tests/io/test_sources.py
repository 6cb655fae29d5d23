import json

import pandas as pd
import polars as pl
import pytest

from sktdt.io import ArticleFile, read_articles


@pytest.fixture
def exports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_text("ID,日付,本文\n1.0,2013/7/23,台風\n,2013/7/24,橋\n", "cp932")
    record = {"headline": "雪", "body": "大雪", "date": "2013-07-22", "page": 3}
    (tmp_path / "b.json").write_text(json.dumps([record]))
    (tmp_path / "c").mkdir()
    (tmp_path / "c" / "20130725.txt").write_text("火事", "utf-8")
    return ["a.csv", "b.json", "c"]


def test_several_sources_are_one_run_of_rows(exports):
    with ArticleFile(exports) as file:
        assert file.frame().text.tolist() == ["台風", "橋", "大雪", "火事"]
        assert file.order().tolist() == [2, 0, 1, 3]
        assert file.ids() == ["1", "", "3", "20130725.txt"]
        assert file.given_ids() == ["1", None, None, None]
        assert [file.where(row) for row in (1, 2)] == ["a.csv, row 3", "b.json, record 1"]
        assert file.columns == ["ID", "日付", "本文", "headline", "page"]
        file.write("all.csv", {"story_id": [0, 1, 2, 3]})
        assert read_articles("all.csv")[["id", "date", "title", "text"]].equals(
            read_articles(exports)[["id", "date", "title", "text"]]
        )


def test_a_named_column_need_be_in_only_one_source(exports):
    assert read_articles(exports, id_column="page").id.tolist()[2:] == [3, "20130725.txt"]
    with pytest.raises(ValueError, match="no 'pgae' column"):
        read_articles(exports, id_column="pgae")


def test_dated_and_undated_sources_do_not_mix(exports):
    with pytest.raises(ValueError, match="The input has no dates"):
        read_articles([*exports, ["地震"]])
    assert len(read_articles([*exports, ["地震"], []], date_column="")) == 5


@pytest.mark.parametrize("container", [list, pd.DataFrame, pl.DataFrame])
def test_articles_in_memory(container):
    rows = [{"id": 7, "日付": "2013/7/22", "本文": "台風"}]
    assert read_articles(container(rows)).to_dict("records") == [
        {"id": 7, "date": pd.Timestamp("2013-07-22"), "text": "台風"}
    ]


def test_strings_in_a_list_are_texts_unless_they_name_files(exports):
    assert read_articles(["台風", "橋"]).text.tolist() == ["台風", "橋"]
    assert read_articles([["a.csv"]]).text.tolist() == ["a.csv"]
    for names in (["typo.csv"], ["a.csv", "typo"]):
        with pytest.raises(FileNotFoundError):
            read_articles(names)


def test_a_missing_body_falls_back_on_the_summary_and_then_the_title():
    rows = [
        {"title": "題1", "description": "要約1", "content": "本文1"},
        {"title": "題2", "description": "要約2", "content": None},
        {"title": "題3", "description": " ", "content": ""},
    ]
    with pytest.warns(UserWarning, match="2 of 3 articles have no body"):
        assert read_articles(rows).text.tolist() == ["本文1", "要約2", "題3"]
