"""No article is lost, and none is counted twice."""

import io

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sktdt.archive import Archive
from sktdt.io import ArticleFile
from tests.archive.common import NEWS, ROBBERY, archive_of, stories_by_id

pytestmark = pytest.mark.filterwarnings("ignore:.*have no body")
MASTHEAD = (
    "【青葉日報デジタル】この記事は有料会員限定です。続きを読むには会員登録をしてください。" * 6
)
SHAPES = {
    "whole": lambda news: news,
    "days only": lambda news: news.assign(date=news.date.dt.normalize()),
    "one timestamp": lambda news: news.assign(date=NEWS.date[0]),
    "undated": lambda news: news.drop(columns="date"),
    "masthead": lambda news: news.assign(text=MASTHEAD + news.text).drop(columns="title"),
    "masthead, undated": lambda news: news.assign(text=MASTHEAD + news.text)[["id", "text"]],
    "one title": lambda news: news.assign(title="地域のニュースから").drop(columns="date"),
    "headlines": lambda news: news.assign(text=""),
}


def numbered(news):
    return news.assign(id=range(1, len(news) + 1))


def add(archive, text, **options):
    with ArticleFile(io.BytesIO(text.encode()), **options) as file:
        return archive.add(file).rows.article.tolist()


@pytest.mark.parametrize("size", [1, 9])
@pytest.mark.parametrize("shape", SHAPES)
def test_ids_that_start_again_are_new_articles(shape, size):
    days = [SHAPES[shape](numbered(part)) for part in (NEWS[:30], NEWS[30 : 30 + size])]
    expected = (
        [*days[0].text, *days[1].text] if shape != "headlines" else NEWS.title[: 30 + size].tolist()
    )
    for archive in (archive_of(*days, *days), archive_of(pd.concat(days * 2))):
        articles = archive.articles()
        assert (articles.title if shape == "headlines" else articles.text).tolist() == expected


def test_follow_ups_under_one_id_are_all_kept():
    assert len(archive_of(*(ROBBERY[n : n + 1].assign(id=0) for n in range(len(ROBBERY))))) == len(
        ROBBERY
    )


def test_a_daily_report_in_the_first_row_is_not_a_revision():
    archive = Archive()
    for day in range(1, 5):
        text = f"東京株式市場の日経平均株価は前の日より{day}7円高い水準で取引を終えた。"
        text += "主力株に買い注文が集まった。"
        report = pd.DataFrame(
            {"date": [pd.Timestamp(2024, 8, day, 15)], "title": "きょうの株価", "text": text}
        )
        archive.add(numbered(pd.concat([report, NEWS[3 * day : 3 * day + 3]])))
    assert len(archive) == 16


def test_overlapping_exports_whose_ids_number_the_rows():
    assert len(archive_of(numbered(NEWS[:30]), numbered(NEWS[20:50]))) == 50


@pytest.mark.parametrize(
    "revise",
    [
        lambda news: news.assign(text=news.text + "その後、詳しい状況が分かった。"),
        lambda news: news.assign(text=news.text.str[:-40]),
        lambda news: news.assign(text="＝訂正あり＝" + news.text.str.replace("。", "．", n=1)),
    ],
)
@pytest.mark.parametrize("shape", ["whole", "days only", "undated", "masthead"])
def test_any_number_of_revisions_keep_their_stories_and_replace_the_text(revise, shape):
    first, revised = SHAPES[shape](NEWS[:30]), SHAPES[shape](revise(NEWS[:30]))
    archive = archive_of(first)
    before, added = stories_by_id(archive), archive.add(revised)
    assert (added.n_new, added.n_revised) == (0, 30)
    assert archive.add(first).n_revised == 0
    assert archive.articles().text.tolist() == revised.text.tolist()
    assert stories_by_id(archive).equals(before)


def test_a_revision_may_have_a_new_headline_and_a_later_date():
    archive = archive_of(NEWS[:30])
    assert not archive.select(search="ヨット")
    later = NEWS[19:20].assign(title="【訂正】" + NEWS.title[19] + "ヨット", date=NEWS.date[29])
    assert archive.add(later.assign(text=later.text + "訂正した。")).n_revised == 1
    assert archive.articles(search="ヨット").title[0] == later.title[19]
    assert archive.track([NEWS.id[20]]).headline.tolist().count(later.title[19]) == 1


@pytest.mark.parametrize("title", ["速報", "ワゴン車を発見", None])
def test_a_flash_that_gets_its_body_is_judged_again(title):
    row, flash = ROBBERY.index[2], NEWS[:30].copy()
    flash.loc[row, ["title", "text"]] = title or "", ""
    archive = archive_of(flash)
    archive.track(ROBBERY.id[:2])
    assert archive.add(NEWS[:30]).n_new == 0
    assert stories_by_id(archive)[ROBBERY.id[:3]].nunique() == 1
    timeline = archive.timeline().set_index("id")
    assert timeline.index.is_unique and timeline.text[NEWS.id[row]] == NEWS.text[row]
    assert archive.stories()["size"].sum() == len(archive.articles()) == 30
    archive.add(flash.assign(note="again"))
    assert archive.articles().text[row] == NEWS.text[row]


def test_a_flash_that_stays_alone_keeps_its_story_id():
    archive = archive_of(NEWS[:20], NEWS[20:30].assign(title="速報", text="")[-1:])
    before = stories_by_id(archive)
    archive.add(
        NEWS[29:30].assign(
            title="ペンギン", text="南極で新種のペンギンが見つかり、調査隊が生態を記録した。"
        )
    )
    assert stories_by_id(archive).equals(before)


def test_what_excel_does_to_ids_and_seconds_doubles_nothing():
    news = NEWS[:20].assign(date=NEWS.date[:20] + pd.Timedelta(seconds=17))
    padded = news.assign(id=[f"{n:04}" for n in range(1, 21)])
    archive = archive_of(padded, numbered(NEWS[:20]), NEWS[:20].drop(columns="id"))
    assert archive.articles().id.tolist() == padded.id.tolist()
    assert archive.track([20]).id.tolist().count("0020") == 1


def test_column_options_that_change_double_nothing():
    archive, export = Archive(), NEWS[:20].assign(url="u" + NEWS.id[:20]).to_csv(index=False)
    expected = add(archive, export, id_column="")
    for options in [
        {"id_column": "", "title_column": ""},
        {"id_column": "url"},
        {"date_column": ""},
        {},
    ]:
        assert add(archive, export, **options) == expected


def test_a_reprint_under_another_id_is_another_article():
    archive = Archive()
    assert add(archive, "id,text\n1,a\n") == [1]
    assert add(archive, "text\nb\na\n") == [2, 1]
    assert add(archive, "id,text\n1,a\n2,b\n3,a\n") == [1, 2, 3]
    assert archive.articles().id.tolist() == ["1", "2", "3"]


@pytest.mark.parametrize("id_", ["NULL", "\\N", "#N/A", "1.23457E+17"])
def test_a_stand_in_for_an_id_does_not_make_articles_the_same(id_):
    assert add(Archive(), f"id,text\n{id_},a\n{id_},b\n{id_},a\n") == [1, 2, 1]


def test_empty_articles_are_told_apart_by_their_other_cells():
    assert add(Archive(), "page,text\nx,\ny,\nx,\n") == [1, 2, 1]


def test_an_article_is_the_same_after_a_trip_through_cp932():
    archive, export = Archive(), "title,text\n3〜5日,気温は−2度、‖¢£¬\n"
    assert add(archive, export) == add(archive, export.encode("cp932").decode("cp932"))


def test_file_names_may_be_used_again(tmp_path):
    archive = Archive()
    for text in ["today", "tomorrow"]:
        (tmp_path / "1.txt").write_text(text)
        archive.add(tmp_path)
    assert len(archive) == 2


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    st.lists(st.lists(st.integers(0, 11), min_size=1, max_size=6), min_size=1, max_size=3),
    st.sampled_from(["own", "none", "one", "rows"]),
)
def test_against_a_set(exports, ids):
    archive = Archive()
    for export in exports:
        news = NEWS.iloc[sorted(set(export)) if ids == "rows" else export]
        news = {
            "own": news,
            "none": news.drop(columns="id"),
            "one": news.assign(id=0),
            "rows": numbered(news),
        }[ids]
        numbers = archive.add(news).rows.article
        assert archive.articles(numbers).text.tolist() == news.text.tolist()
    assert len(archive) == len({row for export in exports for row in export})


@pytest.mark.parametrize("columns", [["title", "text"], ["title"], ["text"]])
def test_the_issues_of_a_series_under_one_row_number_are_all_kept(columns):
    text = "午前、県庁で会議に出席した。午後は来客と会い、夕方に公舎へ戻った。" * 3
    days = pd.date_range("2024-11-01 21:00", periods=5)
    series = pd.DataFrame({"id": 1, "date": days, "title": days.strftime("知事の動静 %m月%d日")})
    series = series.assign(text=days.strftime("%d日は") + text)[["id", "date", *columns]]
    assert len(archive_of(*(series[n : n + 1] for n in range(5)))) == len(archive_of(series)) == 5


@pytest.mark.parametrize(
    "revise",
    [
        lambda news: news.assign(text=news.text + "けが人は3人だった。"),
        lambda news: news.assign(text=news.text.str[:-30]),
        lambda news: news.assign(
            title="【訂正】" + news.title, text=news.text.str.replace("1", "7")
        ),
    ],
)
def test_a_revision_may_come_the_next_day(revise):
    later = revise(NEWS[:12]).assign(date=NEWS.date[:12] + pd.Timedelta(days=1))
    assert archive_of(numbered(NEWS[:30])).add(numbered(later)).n_revised == 12


@pytest.mark.parametrize(
    "worsen",
    [
        lambda news: news.assign(text=news.text.str[:90] + "… [+120 chars]"),
        lambda news: news.assign(text=news.text.str[:40]),
        lambda news: news.assign(text=news.text.str[5:], date=news.date - pd.Timedelta(hours=3)),
    ],
)
def test_an_opening_or_an_earlier_version_does_not_replace_the_article(worsen):
    archive = archive_of(NEWS[:9], worsen(NEWS[:9]))
    assert archive.articles().text.tolist() == NEWS.text[:9].tolist()


def test_another_export_of_the_same_articles_doubles_nothing():
    long_ids = NEWS[:9].assign(id=[str(1790000000000012345 + 10**6 * n) for n in range(9)])
    archive = archive_of(long_ids, long_ids[:1].assign(id="1790000000000010000"))
    archive.add(NEWS[:9][["date", "text"]])
    archive.add(NEWS[:9].assign(id="other" + NEWS.id[:9]))
    assert len(archive) == 9


FIRE, TAX = (NEWS[NEWS.story == story].iloc[0] for story in ("山林火災", "宿泊税条例"))
LEAD = "青葉日報は地域の出来事を毎日お届けします。記事の無断転載はお断りしています。" * 8


@pytest.mark.parametrize("id_", [1, 41200, "https://news.example/2024/today.html"])
@pytest.mark.parametrize(
    "dates", [None, ["2024-05-01"] * 2, ["2024-05-01 06:00", "2024-05-01 14:00"]]
)
@pytest.mark.parametrize(
    "dress",
    [
        lambda pair: pair.assign(title="社説"),
        lambda pair: pair.assign(text=LEAD + pair.text),
        lambda pair: pair.assign(text=LEAD + pair.text).drop(columns="title"),
        lambda pair: pair.assign(
            title=pair.title.str[:9] + "｜" + LEAD[:30], text=LEAD + pair.text
        ),
        lambda pair: pair.assign(title=["橋が開通", "寺で火災"], text=LEAD + pair.text.str[-12:]),
    ],
    ids=["heading", "lead", "lead, untitled", "lead and suffix", "little but the lead"],
)
def test_two_articles_alone_are_two_whatever_they_share_at_their_ends(dress, dates, id_):
    pair = dress(pd.DataFrame([FIRE, TAX])[["title", "text"]].assign(id=id_))
    pair = pair if dates is None else pair.assign(date=dates)
    assert len(archive_of(pair)) == len(archive_of(pair[:1], pair[1:])) == 2


def test_a_headline_without_a_body_is_not_filled_by_another_article():
    short = NEWS[:1].assign(id=1, title="宝石店に強盗", text="", date=TAX.date - pd.Timedelta("1D"))
    assert len(archive_of(short, pd.DataFrame([TAX]).assign(id=1))) == 2
    assert (
        len(archive_of(NEWS[:1].assign(text=""), NEWS[60:61].assign(id="a001", date=FIRE.date)))
        == 2
    )
    exported = numbered(NEWS[:9]).assign(text="", date=TAX.date)
    assert len(archive_of(exported, numbered(NEWS[60:69]).assign(date=TAX.date))) == 18


@pytest.mark.parametrize("body", ["", "詳細は後ほどお伝えします。", "（続報あり）"])
@pytest.mark.parametrize("title", ["速報", "【速報】笹倉山で山林火災"])
def test_a_flash_may_have_a_label_and_a_promise(title, body):
    flash = NEWS[:1].assign(title=title, text=body, date=FIRE.date - pd.Timedelta("40min"))
    assert archive_of(flash, NEWS[:1]).articles().text.tolist() == [FIRE.text]


@pytest.mark.parametrize(
    "correct",
    [
        lambda news: news.assign(title="【訂正】" + news.title, text=news.text.str[:30]),
        lambda news: news.assign(text=news.text.str[:30], date=news.date + pd.Timedelta("1h")),
        lambda news: news.assign(text=news.text + "（訂正）", date=news.date - pd.Timedelta("1h")),
    ],
)
def test_a_correction_may_be_shorter_or_earlier(correct):
    corrected = correct(NEWS[:9])
    assert archive_of(NEWS[:9], corrected).articles().text.tolist() == corrected.text.tolist()


def test_the_title_and_minute_find_an_article_that_no_id_does():
    days = [numbered(NEWS[start : start + 3]) for start in range(0, 18, 3)]
    for shape in (lambda day: day, lambda day: day.drop(columns="id")):
        corrected = shape(days[0].assign(text=days[0].text + "のちに分かった。"))
        archive = archive_of(*map(shape, days), corrected)
        assert archive.articles().text.tolist() == [*corrected.text, *NEWS.text[3:18]]
    editions = [NEWS[:1].assign(id="east"), NEWS[:1].assign(id="west", text=FIRE.text + "西版。")]
    assert len(archive_of(*editions)) == 2


def test_a_file_in_a_folder_may_be_corrected(tmp_path):
    archive = Archive()
    for text in [FIRE.text, FIRE.text + "のちに分かった。", TAX.text]:
        (tmp_path / "article_one.txt").write_text(text, "utf-8")
        archive.add(tmp_path)
    assert archive.articles().text.tolist() == [FIRE.text + "のちに分かった。", TAX.text]


def test_one_figure_may_be_corrected_the_next_day_but_not_the_day_itself():
    later = NEWS[:1].assign(date=FIRE.date + pd.Timedelta("1D"))
    assert len(archive_of(NEWS[:9], later.assign(text=FIRE.text.replace("40", "45")))) == 9
    assert len(archive_of(NEWS[:9], later.assign(text=FIRE.text.replace("10日", "11日")))) == 10
