import io
import json
import unicodedata
from datetime import UTC, date, datetime

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from sktdt.io import ArticleFile, _limits, read_articles, write_table

pytestmark = pytest.mark.filterwarnings("ignore:.*have no body")

RSS = """<?xml version="1.0" encoding="{}"?>
<rss version="2.0" xmlns:content="http://purl.org/rss/1.0/modules/content/"><channel>
<title>北嶺日報</title>
<item><guid>a</guid><title>髙橋市長が辞任</title><description>要約</description>
<content:encoded><![CDATA[<p>市長は辞任した。</p>]]></content:encoded>
<pubDate>Tue, 30 Apr 2024 20:00:00 EDT</pubDate></item>
<item><link>https://example.jp/b</link><title>橋が開通</title><description>式典があった。</description>
<pubDate>Wed, 01 May 2024 10:00:00 +0900</pubDate></item>
</channel></rss>"""
ATOM = """<feed xmlns="http://www.w3.org/2005/Atom"><title>北嶺日報</title>
<entry><id>a</id><title>髙橋市長が辞任</title><published>2024-05-01T00:00:00Z</published>
<updated>2024-06-01T00:00:00Z</updated><content type="html">&lt;p>市長は辞任した。&lt;/p></content>
</entry><entry><link href="https://example.jp/b"/><title>橋が開通</title>
<updated>2024-05-01T10:00:00+09:00</updated><summary>式典があった。</summary></entry></feed>"""
RDF = """<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"
xmlns="http://purl.org/rss/1.0/" xmlns:dc="http://purl.org/dc/elements/1.1/"><channel/>
<item rdf:about="a"><title>髙橋市長が辞任</title><dc:date>2024-05-01T09:00+09:00</dc:date>
<description>&lt;p>市長は辞任した。&lt;/p></description></item>
<item rdf:about="https://example.jp/b"><title>橋が開通</title><dc:date>2024-05-01T01:00Z</dc:date>
<description>式典があった。</description></item></rdf:RDF>"""
EXPECTED = {
    "id": ["a", "https://example.jp/b"],
    "date": [datetime(2024, 5, 1, 9), datetime(2024, 5, 1, 10)],
    "title": ["髙橋市長が辞任", "橋が開通"],
    "text": ["<p>市長は辞任した。</p>", "式典があった。"],
}


def read(data, **options):
    return read_articles(io.BytesIO(data.encode() if isinstance(data, str) else data), **options)


def named(*names):
    return [dict(zip(names, row, strict=True)) for row in zip(*EXPECTED.values(), strict=True)]


PLAIN = named("id", "date", "title", "text")
SOURCES = {
    "rss": RSS.format("UTF-8"),
    "rss, cp932": RSS.format("Shift_JIS").encode("cp932"),
    "rss, bare ampersand": "\n" + RSS.format("UTF-8").replace("北嶺", "R & D"),
    "atom": ATOM,
    "rss 1.0": RDF,
    "schema.org": {"@graph": named("@id", "datePublished", "headline", "articleBody")},
    "json feed": {"title": "北嶺", "items": named("id", "date_published", "title", "content_html")},
    "nested": {"channel": {"title": "北嶺", "item": named("guid", "pubDate", "title", "summary")}},
    "pages": [{"articles": [row], "menu": [{"title": "社会"}]} for row in PLAIN],
    "by id": {row["id"]: row for row in PLAIN},
    "captions": RSS.format("UTF-8").replace(
        "<pubDate>",
        '<media:description xmlns:media="http://search.yahoo.com/mrss/">写真</media:description>'
        "<pubDate>",
    ),
    "a graph of other things too": {
        "@graph": [
            {"@type": "Organization", "name": "北嶺日報", "description": "地方紙"},
            *(
                row | {"@type": "NewsArticle", "publisher": {"description": "地方紙"}}
                for row in named("@id", "datePublished", "name", "description")
            ),
            {"@type": "WebPage", "name": "一面", "description": "きょうの記事"},
        ]
    },
    "a wrapper with words of its own": {"title": "北嶺", "content": "一覧", "articles": PLAIN},
    "beside a status": {"meta": {"title": "検索結果"}, "status": {"text": "OK"}, "found": PLAIN},
    "beside categories": {"categories": [{"id": 1, "title": "社会"}], "found": PLAIN},
    "under a title": {"title": "北嶺", "description": "紙面", "data": {"items": PLAIN}},
    "with links of their own": [row | {"articles": [{"title": "前回"}]} for row in PLAIN],
    "with photographs": [
        row | {"photos": [{"title": "写真", "description": "式典"}], "items": []}
        for row in named("id", "date", "title", "summary")
    ],
    "sections": [{"title": "社会", "list": PLAIN[:1]}, {"title": "地域", "list": PLAIN[1:]}],
    "related articles": [row | {"related_news": [{"title": "前回"}]} for row in PLAIN],
    "pandas' split": {"columns": list(EXPECTED), "data": [list(row.values()) for row in PLAIN]},
    "pages as lines": "".join(json.dumps({"articles": [r]}, default=str) + "\n" for r in PLAIN),
    "wordpress": [row | {"title": {"rendered": row["title"]}} for row in PLAIN],
    "scrapy": [{key: [str(value)] for key, value in row.items()} for row in PLAIN],
    "mongodb": [row | {"date": {"$date": row["date"]}} for row in PLAIN],
    "newsapi": {"articles": [row | {"text": row["text"] + " [+812 chars]"} for row in PLAIN]},
}


@pytest.mark.parametrize("name", SOURCES)
def test_feeds_and_their_json(name, tmp_path):
    data = SOURCES[name]
    data = data if isinstance(data, str | bytes) else json.dumps(data, default=str)
    assert read(data)[list(EXPECTED)].to_dict("list") == EXPECTED
    for extension in ["csv", "xlsx", "jsonl", "parquet"]:
        with ArticleFile(io.BytesIO(data.encode() if isinstance(data, str) else data)) as file:
            file.write(tmp_path / f"out.{extension}", {"story_id": [0, 1]})
        assert (
            read_articles(tmp_path / f"out.{extension}")[list(EXPECTED)].to_dict("list") == EXPECTED
        )


@pytest.mark.parametrize(
    "wrap",
    [
        lambda rows: dict(zip("xyz", rows, strict=True)),
        lambda rows: {"月曜": rows[:1], "火曜": rows[1:]},
        lambda rows: {"月曜": rows[:2], "速報": rows[2:]},
        lambda rows: {"links": rows},
        lambda rows: {"title": "北嶺", "categories": [{"name": "社会", "latest": rows}]},
        lambda rows: [row | {"categories": [{"title": "社会"}], "news": []} for row in rows],
    ],
)
def test_no_article_is_left_out_for_lacking_a_body(wrap):
    rows = [{"title": "橋", "body": "開通した。"}, {"title": "雪", "summary": "積もった。"}]
    rows.append({"title": "台風"})
    for order in (rows, rows[::-1]):
        assert read(json.dumps(wrap(order))).title.tolist() == [row["title"] for row in order]


def test_a_poorer_list_beside_the_main_one_is_counted():
    document = {"articles": [{"title": "橋", "body": "開通した。"}], "ranking": [{"title": "雪"}]}
    with pytest.warns(UserWarning, match="not read as articles: 1 under 'ranking'"):
        assert read(json.dumps(document)).title.tolist() == ["橋"]


@pytest.mark.parametrize("nothing", ["<img src=a.jpg>", "<p>&nbsp;</p>", "NULL", "\\N", "nan"])
def test_a_body_with_no_words_falls_back(nothing):
    with pytest.warns(UserWarning, match="1 of 2 articles have no body; using 'summary'"):
        frame = read(f"summary,text\n要約,{nothing}\n要約,<p>本文</p>\n")
    assert frame.text.tolist() == ["要約", "<p>本文</p>"]


def test_sources_may_spell_their_summaries_differently():
    sources = [[{"title": "橋", "summary": "開通"}], [{"title": "雪", "Summary": "積雪"}]]
    assert read_articles(sources).text.tolist() == ["開通", "積雪"]


def test_text_files_given_by_name(tmp_path):
    files = {
        "livedoor": "http://example.jp/1/\n平成24年3月1日\n橋\n開通した。\n",
        "headlines": "橋が開通\r\n\r\n雪、3,000戸が停電\r\n",
        "table": "日時,原稿\n2024/5/1,橋\n",
        "prose": "橋が開通\n新しい橋が開通した。\n",
    }
    for name, text in files.items():
        (tmp_path / f"{name}.txt").write_bytes(text.encode())
    (row,) = read_articles(tmp_path / "livedoor.txt").itertuples()
    assert (row.date, row.title, row.text) == (datetime(2012, 3, 1), "橋", "開通した。\n")
    assert read_articles(tmp_path / "headlines.txt").text.tolist() == [
        "橋が開通",
        "雪、3,000戸が停電",
    ]
    for name in ("table", "prose"):
        with pytest.raises(ValueError, match="no text column"):
            read_articles(tmp_path / f"{name}.txt")


@pytest.mark.parametrize("extension", ["csv", "tsv", "xlsx", "json", "parquet"])
def test_a_day_without_news_reads_back(extension, tmp_path):
    write_table(pd.DataFrame(columns=["date", "text"]), tmp_path / f"out.{extension}")
    assert read_articles(tmp_path / f"out.{extension}").empty


@pytest.mark.parametrize("coding", ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY", "PLAIN"])
def test_parquet_without_a_dictionary(coding):
    table = pa.table({"text": ["橋", "雪"]})
    pq.write_table(table, data := io.BytesIO(), use_dictionary=False, column_encoding=coding)
    assert read(data.getvalue()).text.tolist() == ["橋", "雪"]


def test_a_feed_reads_no_other_file(tmp_path):
    (tmp_path / "secret").write_text("秘密", "utf-8")
    doctype = f'<!DOCTYPE rss [<!ENTITY x SYSTEM "{(tmp_path / "secret").as_uri()}">]>\n<rss'
    feed = RSS.format("UTF-8").replace("<rss", doctype).replace("式典", "&x;")
    assert "秘密" not in read(feed).text[1]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (RSS.format("UTF-8")[:-60], "cut short"),
        ("<!DOCTYPE html><html><p>404</p></html>", "not an RSS or Atom feed"),
        ("title,原稿\n橋,新しい橋が開通した。\n", "no text column.* It may be '原稿'"),
        ('[{"原稿": "橋", "tags": [], "image": {"description": "写真"}}]', "no text column"),
        ('{"text": "橋"}\n{"id": 2, "tags": []}\n', "line 2: the text is missing"),
        ('{"status": "error", "message": "no key"}', "no text column"),
    ],
    ids=range(6),
)
def test_what_would_lose_articles_is_refused(data, message):
    with pytest.raises(ValueError, match=message):
        read(data)


def test_headlines_alone():
    with pytest.warns(UserWarning, match="2 of 2 articles have no body; using '見出し' for 2"):
        assert read("一覧\n日付,見出し\n2024/5/1,橋\n2024/5/2,雪\n").text.tolist() == ["橋", "雪"]
    assert read("title,原稿\n橋,新しい橋が開通した。\n", text_column="").text[0] == "橋"
    assert read('{"title": {"0": "橋", "1": "雪"}}').text.tolist() == ["橋", "雪"]
    assert read('{"title": "北嶺日報", "items": []}').empty


@pytest.mark.parametrize(
    "data",
    [
        "year,month,date,text\n2024,5,15,a",
        "Year,Month,Day,text\n2024.0,May,15.0,a",
        "年,月,日,本文\n令和6年,5月,15日,a",
        "pub_year,pub_month,pub_day,text\n2024,5,15(水),a",
        "yyyy,mm,dd,time,text\n2024,05,15,,a",
        "年,日付,本文\n2024,5月15日(水),a",
        "year,month,date,text\n2023,4,2024/5/15,a",
    ],
)
def test_a_date_in_several_columns(data):
    assert read(data).date[0] == datetime(2024, 5, 15)
    assert "date" not in read(data, date_column="")


def test_a_time_in_columns_of_its_own():
    for data in ["年,月,日,時,分,本文\n2024,5,15,9,5,a", "月,日,時刻,本文\n5,15,9:05,a"]:
        assert read(data, year=2024).date[0] == datetime(2024, 5, 15, 9, 5)


def test_new_year_may_fall_between_two_files():
    files = [[{"date": date, "text": "a"}] for date in ("12/31", "1/1", "2/30")]
    with pytest.warns(UserWarning, match="next year"):
        assert read_articles(files[:2], year=2023).date.dt.year.tolist() == [2023, 2024]
        with pytest.raises(ValueError, match="row 0: cannot read the date '2/30'"):
            read_articles(files, year=2023)


@pytest.mark.parametrize("wild", ["1970-01-01", "2023-05-04", "2204-05-04"])
def test_a_wild_date_is_pointed_out(wild):
    rows = [{"date": f"2024-05-{day:02}", "text": "a"} for day in range(1, 31)]
    rows[3]["date"] = wild
    with pytest.warns(UserWarning, match=f"row 3: the date {wild} is far from all the others"):
        assert read_articles(rows).date[3] == pd.Timestamp(wild)
        with ArticleFile(rows) as file:
            assert file.dates[3] == file.dates[2]
            assert next(file.rows([3]))["date"] == wild


@pytest.mark.parametrize(("wild", "is_kept"), [("2011-03-11", True), ("1970-01-01", False)])
def test_a_far_date_that_may_be_true_is_kept(wild, is_kept):
    rows = [{"date": f"2024-05-{day:02}", "text": "a"} for day in range(1, 31)]
    with pytest.warns(UserWarning, match="far from"):
        file = ArticleFile([*rows, {"date": wild, "text": "a"}])
    with file:
        assert (file.dates[-1] == pd.Timestamp(wild)) == is_kept


def test_an_undated_item_stays_in_its_feed():
    feed = RSS.format("UTF-8").replace("</channel>", "<item><title>特集</title></item></channel>")
    with pytest.warns(UserWarning, match="1 of 3 articles have no date, such as .*item 3"):
        assert read(feed).date.dt.hour.tolist() == [9, 10, 9]


@pytest.mark.filterwarnings("error")
def test_a_sparse_archive_has_no_wild_date():
    read_articles([{"date": f"{year}-05-01", "text": "a"} for year in range(2000, 2024, 4)])


def test_the_livedoor_layout_with_a_stray_file(tmp_path):
    (tmp_path / "local").mkdir()
    for name in ["README.txt", "CHANGES.txt", "local/LICENSE.txt", "local/memo.txt"]:
        (tmp_path / name).write_text("覚え書き", "utf-8")
    for day, name in [(2, "1"), (1, unicodedata.normalize("NFD", "ガス"))]:
        lines = (
            f"http://example.jp/{day}/\r\n2012-03-0{day}T10:00:00+0900\r\n題{day}\r\n本文\r\n続き"
        )
        (tmp_path / "local" / f"{name}.txt").write_bytes(lines.encode())
    with pytest.warns(UserWarning, match="1 of 3 articles have no date, such as .*memo.txt"):
        frame = read_articles(tmp_path)
    assert frame.id.tolist() == ["local/1.txt", "local/memo.txt", "local/ガス.txt"]
    assert frame.date.dt.day.tolist() == [2, 1, 1]
    assert frame.title.tolist() == ["題2", "", "題1"]
    assert frame.text.tolist() == ["本文\n続き", "覚え書き", "本文\n続き"]


@pytest.mark.parametrize("encoding", [None, "EUC-JP"])
def test_windows_euc_jp(encoding):
    data = "本文\n市長の会見が開かれ、".encode("euc_jp") + bytes.fromhex("fce2 b6b6 f9f5 ada1 adea")
    assert read(data, encoding=encoding).text[0].endswith("髙橋﨑①㈱")
    with pytest.raises(ValueError, match="line 3: not valid euc_jp"):
        read(data + "\n﨑".encode("euc_jis_2004"), encoding=encoding)


@pytest.mark.parametrize("wrap", [str, lambda text: [text], lambda text: {"html": text}])
def test_the_parquet_limit_counts_each_repeat(wrap, monkeypatch):
    table = pa.table({"text": ["a"] * 1_000, "page": [wrap("x" * 1_000)] * 1_000})
    pq.write_table(table, data := io.BytesIO())
    monkeypatch.setattr(_limits, "MAX_FILE_BYTES", 1_100_000)
    assert len(read(data.getvalue())) == 1_000
    monkeypatch.setattr(_limits, "MAX_FILE_BYTES", 900_000)
    with pytest.raises(ValueError, match="once unpacked, is over the limit"):
        read(data.getvalue())


@pytest.mark.parametrize(("sheet", "cell"), [(0, "F9"), (0, "XFD1048576"), (1, "XFD1048576")])
def test_a_stray_cell_is_no_article(sheet, cell, recwarn):
    with xlsxwriter.Workbook(data := io.BytesIO()) as book:
        sheets = book.add_worksheet(), book.add_worksheet()
        sheets[0].write_row(0, 0, ["id", "date", "text"])
        sheets[0].write_row(1, 0, [7, None, "橋"])
        sheets[0].write(
            1, 1, datetime(2024, 5, 1, 9), book.add_format({"num_format": "yyyy-mm-dd"})
        )
        sheets[1].write("A1", "タイトル")
        sheets[sheet].write(cell, "メモ")
    assert read(data.getvalue())[["id", "date", "text"]].to_numpy().tolist() == [
        [7, datetime(2024, 5, 1, 9), "橋"]
    ]
    assert any("stray cell" in str(warning.message) for warning in recwarn) == (sheet == 0)


@pytest.mark.parametrize("first", [date(2024, 5, 1), datetime(2024, 4, 30, 15, tzinfo=UTC)])
def test_parquet_keeps_the_times_of_a_mixed_column(first, tmp_path):
    frame = pd.DataFrame({"date": [first, datetime(2024, 5, 1, 9, 30)], "text": ["a", "b"]})
    write_table(frame, tmp_path / "out.parquet")
    dates = read_articles(tmp_path / "out.parquet").date
    assert dates.tolist() == [datetime(2024, 5, 1), datetime(2024, 5, 1, 9, 30)]


@pytest.mark.parametrize("extension", ["csv", "tsv", "xlsx"])
def test_text_like_a_formula_or_markup_reads_back(extension, tmp_path):
    frame = pd.DataFrame({"id": ["-a", "@b", "'c"], "text": ["＝訂正＝", "<r>a&b</r>", "'引用'"]})
    write_table(frame, tmp_path / f"out.{extension}")
    assert read_articles(tmp_path / f"out.{extension}").to_dict("list") == frame.to_dict("list")


def test_a_result_that_repeats_a_column_reads_back():
    header = "日付,題名,本文,date,headline,probability,stage\n"
    row = read(header + "5月1日,橋,橋が開通した。,2024-05-01,橋が…,0.9,発生\n").iloc[0]
    assert (row["date"], row["title"]) == (datetime(2024, 5, 1), "橋")
