import csv
import io
import json
import zipfile
from datetime import datetime

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sktdt.io import ArticleFile, _limits, read_articles

HEADER = ["id", "date", "title", "text"]
ROWS = [
    ["007", "2013-07-23", "橋が開通", '新しい橋が開通した。\n市長は"悲願", と述べた;式典は続く。'],
    ["008", "2013-07-22", "", "台風が上陸し、県内の鉄道は運転を見合わせた。"],
    ["NA", "2013-07-22", "", ""],
    ["null", "2013-07-22", "null", "None"],
]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def delimited(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(data := io.BytesIO())
    return data.getvalue()


def lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def read(data, **options):
    return read_articles(io.BytesIO(data.encode() if isinstance(data, str) else data), **options)


CLEAN = delimited([HEADER, *ROWS])
TITLED = [["記事一覧, 7月"], ["本文"], [], ["ＩＤ", "日付", "見出し", "本文"], *ROWS]
VARIANTS = {
    **{name: CLEAN.encode(name) for name in ["utf-8", "utf-8-sig", "cp932", "euc_jp"]},
    "utf-16": delimited([HEADER, *ROWS], delimiter="\t", lineterminator="\r\n").encode("utf-16"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "semicolons": "sep=;\n" + delimited([HEADER, *ROWS], delimiter=";"),
    "all quoted": delimited([HEADER, *ROWS], quoting=csv.QUOTE_ALL),
    "empty rows": delimited([[], HEADER, [""] * 4, ROWS[0], [], [" "], *ROWS[1:], [""] * 4]),
    "title": delimited(TITLED).encode("cp932"),
    "title like json": "[社外秘] 一覧\n" + CLEAN,
    "case": delimited([["Id", " DATE ", "タイトル", "Text"], *ROWS]),
    "joined exports": delimited([HEADER, ROWS[0]]) + "\ufeff" + delimited([HEADER, *ROWS[1:]]),
    "trailing commas": delimited([HEADER, *[[*row, "", ""] for row in ROWS]]),
    "json lines": lines(RECORDS),
    "json lines, cp932": lines(RECORDS).replace("\n", "\r\n\r\n").encode("cp932"),
    "json lines, keys left out": lines([RECORDS[0], RECORDS[1] | {"title": None}, *RECORDS[2:]]),
    "json": json.dumps(RECORDS, indent=1),
    "json, wrapped": json.dumps({"errors": [], "tags": ["a"], "articles": RECORDS}, indent=1),
    "json, by column": pd.DataFrame(RECORDS).to_json(),
    "parquet": pd.DataFrame(RECORDS).astype({"date": "datetime64[ns]"}).to_parquet(),
    "workbook": workbook(notes=[["メモ"]], news=TITLED),
    "workbook, real dates": workbook(
        news=[HEADER] + [[a, datetime.fromisoformat(b), c, d] for a, b, c, d in ROWS]
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", VARIANTS)
def test_every_variant_reads_as_the_clean_file(name):
    expected = [record | {"date": pd.Timestamp(record["date"])} for record in RECORDS]
    assert read(VARIANTS[name]).to_dict("records") == expected


@pytest.mark.parametrize("encoding", ["utf-8", "cp932", "euc_jp"])
def test_an_encoding_is_recognised_from_a_few_characters(encoding):
    assert read("text\n台風が上陸\n".encode(encoding)).text[0] == "台風が上陸"


def test_vendor_characters():
    assert read("本文\n①㈱髙島の決算が出た\n".encode("cp932")).text[0] == "①㈱髙島の決算が出た"


def test_columns_can_be_named_or_turned_off():
    data = "Key,date,when,text,記事\nk,soon,2013/7/22,a,b\n"
    frame = read(data, id_column="key", date_column="WHEN", text_column="記事")
    assert frame.iloc[0].to_dict() == {
        "id": "k", "date": pd.Timestamp("2013-07-22"), "text": "b",
        "date_input": "soon", "text_input": "a",
    }  # fmt: skip
    assert "date" not in read(data, date_column="")
    assert read("text,body\na,b\n").text[0] == "a"


def test_dates_under_an_unknown_name_are_pointed_out():
    with pytest.warns(UserWarning, match="If '放送日' holds them, name it with --date-column"):
        read("views,放送日,text\n41477,2013/7/22,a\n")


def test_an_empty_date_column_is_no_date():
    with pytest.warns(UserWarning, match="date column is empty"):
        assert "date" not in read("date,text\n,a\n,b\n")


@pytest.mark.parametrize("data", ["[]", "id,text\n", '{"articles": []}'])
def test_a_day_without_news(data):
    assert read(data).text.tolist() == []


def test_a_folder(tmp_path):
    (tmp_path / "more").mkdir()
    (tmp_path / "10.txt").write_bytes("台風が上陸した。\r\n続報".encode("cp932"))
    (tmp_path / "9.TXT").write_bytes("橋が開通した。".encode("utf-16"))
    (tmp_path / "more" / "a.txt").write_bytes(b"")
    (tmp_path / "._9.txt").write_bytes(b"\0\1")
    assert read_articles(tmp_path).to_dict("list") == {
        "id": ["9.TXT", "10.txt", "more/a.txt"],
        "text": ["橋が開通した。", "台風が上陸した。\n続報", ""],
    }


def test_file_names_give_dates(tmp_path):
    for name in ["20130723_1.txt", "2013-07-22 橋.txt"]:
        (tmp_path / name).write_text("a")
    assert sorted(read_articles(tmp_path).date.dt.day) == [22, 23]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("a,b\n1,2\n", "no text column, only 'a', 'b'. Name it with --text-column"),
        ("\n", "is empty"),
        (workbook(), "is empty"),
        ("種別,原稿\n記事," + "長い本文" * 9, "no text column, only '種別', '原稿'"),
        ("a;b\n1;2\n", "only 'a', 'b'"),
        ('{"a": 1}\n{"a": 2}\n', "no text column, only 'a'"),
        ("見出し,タイトル,本文\n", "title could be in column '見出し' or 'タイトル'"),
        ("text,text\n", "Rename one"),
        ('{"body": "a"}\n{"text": "b"}\n', "text could be in column 'body' or 'text'"),
        ("一覧\ndate,text\n\n2013/7/22,a\n先週,b\n", "row 5: cannot read the date '先週'"),
        ("date,text\n2013/7/22,a\n,b\n", "row 3: the date is missing"),
        ("date,text\n3/4/2013,a\n", "row 2: .* day first or month first"),
        ("id,text\n1,a\n2,b,c\n", "row 3: the header has 2 cells and this row 3"),
        ("id,text\n1,a\nb\n", "row 3: the header has 2 cells and this row 1"),
        ('id,text\n1,"a\nb"\n2,"c\n3,d\n', r"row 3 \(line 4\): a cell opens with a quotation"),
        ('{"text": "a"}\n\n{"text": "b\n', "line 3: not valid JSON"),
        ('{"text": "a"}\n{"text": null}\n', "line 2: the text is missing"),
        ('{"text": "a"}\n{"text": [{"p": "b"}]}\n', "line 2: the text must be a string"),
        ('{"text": "a"}\n[1]\n', "line 2: expected an object"),
        ('[{"text": "a"},\n{"text" "b"}]', "line 2: not valid JSON"),
        ('{"text": ' + "[" * 100_000, "nested too deeply"),
        (("text\n" + "記事です。\n" * 9).encode() + b"\xff\xfe\n", "line 11: not valid utf-8"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\0", "not text, Parquet or a workbook"),
        (VARIANTS["workbook"][:-50], "not a readable workbook"),
        (VARIANTS["parquet"][:-50], "not a readable Parquet file"),
        (workbook(a=TITLED, b=TITLED), "articles in sheets .* Choose with --sheet"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "binary",
)
def test_a_bad_file_gets_its_cause_and_row(data, message):
    with pytest.raises(ValueError, match=message):
        read(data)


def test_options_that_do_not_fit_the_file():
    with pytest.raises(ValueError, match="no 'day' column"):
        read(CLEAN, date_column="day")
    with pytest.raises(ValueError, match="Unknown encoding"):
        read(CLEAN, encoding="klingon")
    with pytest.raises(ValueError, match="no sheet 'x'"):
        read(VARIANTS["workbook"], sheet="x")
    assert len(read(workbook(a=TITLED, b=TITLED[:-1]), sheet="b")) == 3
    assert read("text\ncafé\n".encode("cp1252"), encoding="cp1252").text[0] == "café"


def test_limits(tmp_path, monkeypatch):
    longest = "あ" * _limits.MAX_ARTICLE_CHARACTERS
    assert read(f"text\n{longest}\n").text[0] == longest
    with pytest.raises(ValueError, match="row 3: the article is over the limit"):
        read(f"text\na\n{longest}あ\n")

    monkeypatch.setattr(_limits, "MAX_LINE_CHARACTERS", 100)
    with pytest.raises(ValueError, match="line 2: the article is over the limit"):
        read("text\n" + "a" * 500)
    assert len(read(json.dumps(RECORDS))) == 4

    monkeypatch.setattr(_limits, "MAX_DOCUMENT_BYTES", 10_000)
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", " " * 20_000)
    for data in [packed.getvalue(), json.dumps(RECORDS * 100)]:
        with pytest.raises(ValueError, match=r"over the limit .* Export it as CSV"):
            read(data)

    monkeypatch.setattr(_limits, "MAX_FILE_BYTES", 50)
    (tmp_path / "a.txt").write_text(CLEAN, "utf-8")
    for source in [tmp_path / "a.txt", tmp_path, io.BytesIO(CLEAN.encode())]:
        with pytest.raises(ValueError, match=r"over the limit .* Split it by date"):
            read_articles(source)


def test_batches_shrink_for_long_rows():
    with ArticleFile(io.BytesIO(b"text\n" + b"a\n" * 10 + (b"a" * 5_000 + b"\n") * 6)) as file:
        batches = [batch.tolist() for batch in file.batches(file.order(), size=5)]
    assert [row for batch in batches for row in batch] == list(range(16))
    assert [len(batch) for batch in batches[:2]] == [5, 5]
    assert max(map(len, batches[2:])) <= 2


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.text('あ亜a ,;\t"\n{[\\', max_size=8), min_size=1, max_size=6),
    st.sampled_from(",;\t"),
)
def test_any_cells_survive(texts, delimiter):
    rows = [["id", "text"], *enumerate(texts)]
    assert read(delimited(rows, delimiter=delimiter)).text.tolist() == texts


def test_an_empty_article_in_a_file_of_one_column_keeps_its_row():
    export = pd.DataFrame({"text": ["台風", "", "橋"]}).to_csv(index=False)
    assert read(export + "\n").text.tolist() == ["台風", "", "橋"]


def test_a_title_that_reads_like_a_column_name_is_not_the_header():
    assert read("記事,\nNo,本文\n1,台風\n").to_dict("list") == {"text": ["台風"], "No": ["1"]}


@pytest.mark.parametrize("name", ["content", "記事"])
def test_a_wrapped_list_may_be_named_like_a_text_column(name):
    assert read(json.dumps({name: RECORDS, "total": 3})).equals(read(CLEAN))
    assert read(json.dumps({"text": "台風", name: [{"title": "前回"}]})).text.tolist() == ["台風"]
