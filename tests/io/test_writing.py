import csv
import io
import json
import stat
import subprocess
import sys
from datetime import date
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sktdt.io import ArticleFile, atomic_write, read_articles, write_table


def rewrite(data, target):
    with ArticleFile(io.BytesIO(data.encode() if isinstance(data, str) else data)) as file:
        file.write(target, {"story_id": np.arange(len(file))})
    return target


def cells(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_csv_keeps_every_cell_and_opens_in_excel(tmp_path):
    data = ',ID,日付,本文,x,x\n0,007,平成25年7月22日,"あ\r\nい",1.50,NA\n'
    path = rewrite(data, tmp_path / "out.csv")
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    assert cells(path) == [
        ["", "ID", "日付", "本文", "x", "x", "story_id"],
        ["0", "007", "平成25年7月22日", "あ\r\nい", "1.50", "NA", "0"],
    ]


def test_json_lines_keep_types_and_absent_keys(tmp_path):
    records = [
        {"id": 2**70, "text": "あ\ud800\u2028", "tags": [{"a": None}], "n": 1.0},
        {"text": "=1+1", "id": "007", "ok": True},
    ]
    path = rewrite("\n".join(map(json.dumps, records)), tmp_path / "out.jsonl")
    expected = [record | {"story_id": row} for row, record in enumerate(records)]
    assert repr([json.loads(line) for line in path.read_bytes().splitlines()]) == repr(expected)


def test_an_earlier_result_is_kept(tmp_path):
    path = rewrite("text,story_id\na,old\n", tmp_path / "out.csv")
    assert cells(path) == [["text", "story_id_input", "story_id"], ["a", "old", "0"]]


FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "＝1", "{=1}"]


def test_formulas_stay_text_in_csv(tmp_path):
    numbers = ["-5", "+1.5e3", "-", "a=b"]
    write_table(pd.DataFrame({"=h": FORMULAS[:-1] + numbers}), tmp_path / "out.csv")
    expected = ["'" + text for text in ["=h", *FORMULAS[:-1]]] + numbers
    assert [cell for (cell,) in cells(tmp_path / "out.csv")] == expected


def test_formulas_and_ids_stay_text_in_a_workbook(tmp_path):
    values = [*FORMULAS, "007", "https://example.com", 10**18]
    write_table(pd.DataFrame({"text": values}), tmp_path / "out.xlsx")
    column = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"][1:]
    assert [(cell.value, cell.data_type) for cell in column] == [(str(v), "s") for v in values]


def test_a_cell_too_long_for_a_workbook_is_not_cut(tmp_path):
    with pytest.raises(ValueError, match="Row 3 has a cell over Excel's limit"):
        write_table(pd.DataFrame({"text": ["a", "a" * 40_000]}), tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())


def test_parquet_keeps_its_types(tmp_path):
    table = pa.table(
        {
            "text": ["a", "b"],
            "n": pa.array([1, None], pa.int16()),
            "date": [date(2013, 7, 22), date(2013, 7, 23)],
            "price": [Decimal("1.50"), None],
        }
    )
    pq.write_table(table, data := io.BytesIO())
    result = pq.read_table(rewrite(data.getvalue(), tmp_path / "out.parquet"))
    assert result.drop(["story_id"]).equals(table)


def test_a_mixed_column_becomes_text_in_parquet(tmp_path):
    path = rewrite('{"text": "a", "id": 1}\n{"text": "b", "id": "007"}', tmp_path / "out.parquet")
    assert pq.read_table(path)["id"].to_pylist() == ["1", "007"]


@pytest.mark.parametrize("extension", ["csv", "tsv", "jsonl", "json", "parquet", "xlsx"])
def test_what_is_written_reads_back(tmp_path, extension):
    frame = pd.DataFrame(
        {
            "id": ["007", "8"],
            "date": pd.to_datetime(["2013-07-22 09:30", "2013-07-23 00:00"]),
            "text": ['あ,"い"\nう', "え\tお"],
        }
    )
    write_table(frame.assign(score=[np.nan, 0.5], words=[["a"], []]), tmp_path / f"x.{extension}")
    result = read_articles(tmp_path / f"x.{extension}")
    assert result[frame.columns].to_dict("list") == frame.to_dict("list")


def test_an_unknown_extension(tmp_path):
    with pytest.raises(ValueError, match="Cannot tell how to write"):
        write_table(pd.DataFrame({"a": [1]}), tmp_path / "out.doc")


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "file").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert [(entry, entry.read_text()) for entry in tmp_path.iterdir()] == [(path, "old")]


def test_links_and_permissions_survive(tmp_path):
    (path := tmp_path / "file").touch(0o600)
    (link := tmp_path / "link").symlink_to(path)
    with atomic_write(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("new", 0o600)


def test_parquet_holds_an_empty_object_as_text(tmp_path):
    write_table(pd.DataFrame({"text": ["台風"], "meta": [{"tags": {}}]}), tmp_path / "out.parquet")
    assert pd.read_parquet(tmp_path / "out.parquet")["meta"].tolist() == ['{"tags": {}}']


def test_columns_of_one_name_are_all_written(tmp_path):
    write_table(pd.DataFrame([[1, 2, "a"]], columns=["n", "n", "text"]), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text("utf-8-sig") == "n,n,text\n1,2,a\n"


def test_a_date_too_early_for_excel_is_kept_as_text(tmp_path):
    frame = pd.DataFrame({"date": pd.to_datetime(["1896-06-15", "2011-03-11"]), "text": ["a", "b"]})
    write_table(frame, tmp_path / "out.xlsx")
    assert read_articles(tmp_path / "out.xlsx")["date"].tolist() == frame["date"].tolist()


@pytest.mark.parametrize("extension", ["csv", "tsv", "jsonl", "json"])
def test_rows_are_written_without_the_heavy_libraries(tmp_path, extension):
    code = (
        "import datetime, sys; from sktdt.io import keep_apart, write_rows\n"
        "row = {'date': datetime.datetime(2013, 7, 22, 9), 'text': 'a', 'n': None}\n"
        "write_rows(lambda: iter([row]), list(row), sys.argv[1])\n"
        "assert not {'numpy', 'pandas', 'pyarrow', 'sklearn'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path / f"x.{extension}"], check=True)
    assert read_articles(tmp_path / f"x.{extension}").date[0] == pd.Timestamp("2013-07-22 9:00")
