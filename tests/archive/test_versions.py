"""A revision hides no wording for good, and one that is another article can be split off."""

import sqlite3
from contextlib import closing

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sktdt.archive import Archive
from tests.archive.common import NEWS, archive_of, stories_by_id

pytestmark = pytest.mark.filterwarnings("ignore:.*have no body")
# One report as an outlet rewrote it through a day.
DAY = pd.DataFrame(
    {
        "date": pd.to_datetime(["2024-06-03 06:10", "2024-06-03 11:40", "2024-06-03 19:05"]),
        "title": [
            "鷹見市の製材所で火災　消火活動続く",
            "鷹見市の製材所火災　2棟が全焼、けが人なし",
            "鷹見市の製材所火災　放火の疑いで元従業員を逮捕",
        ],
        "text": [
            "3日朝、鷹見市の製材所で倉庫などが燃えていると通報があった。消防が消火にあたっている。",
            "3日朝、鷹見市の製材所で倉庫など2棟が焼けた火災は、消し止められた。けが人はいない。",
            "鷹見市の製材所で倉庫など2棟が焼けた火災で、県警は元従業員の男を放火の疑いで逮捕した。",
        ],
    }
)
ADDRESS = "https://news.example/2024/k7730118.html"
NAMED = DAY.assign(id=ADDRESS)


def polls(day):
    return [day[n : n + 1] for n in range(len(day))]


@pytest.mark.parametrize("in_one_file", [False, True])
@pytest.mark.parametrize(
    "naming",
    [
        {"id": ADDRESS},
        {"id": "9f86d081884c7d65"},
        {"url": ADDRESS},
        {"ＵＲＬ": ADDRESS, "id": [3, 1, 2]},
        {"link": ADDRESS, "id": 1},
    ],
)
def test_a_story_that_is_rewritten_at_its_address_is_one_article(naming, in_one_file):
    day = DAY.assign(**naming)
    archive = archive_of(*([day[::-1]] if in_one_file else polls(day)))
    assert archive.articles().text.tolist() == [DAY.text[2]]
    versions = archive.versions()
    assert versions[["date", "title", "text"]].to_dict() == DAY.to_dict()
    assert versions.is_current.tolist() == [False, False, True]
    assert versions.version.tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    "day",
    [
        DAY.assign(id=7),
        DAY.assign(id="a007"),
        DAY.assign(url="https://news.example/7"),
        NAMED.assign(date=pd.date_range("2024-06-03 06:00", periods=3)),
        NAMED.drop(columns="date"),
    ],
    ids=["row number", "counter", "counted address", "on other days", "undated"],
)
def test_follow_ups_under_a_counter_or_on_other_days_are_articles(day):
    assert len(archive_of(*polls(day))) == 3


@pytest.mark.parametrize("column", ["id", "url"])
def test_an_address_on_another_article_is_a_new_article(column):
    masthead = "【青葉日報デジタル】この記事は有料会員限定です。続きは会員登録で読めます。" * 4
    news = NEWS.drop_duplicates("story").drop(columns="id").assign(**{column: ADDRESS})
    news = news.assign(date=pd.date_range("2024-06-03", periods=len(news), freq="10min"))
    for day in (news, news.assign(text=masthead + news.text)):
        assert len(archive_of(day)) == len(archive_of(*polls(day))) == len(news)


def test_look_alikes_in_one_row_are_told_apart_by_their_addresses():
    quakes = pd.DataFrame(
        {
            "id": 1,
            "date": pd.to_datetime(["2024-06-03 06:10", "2024-06-03 09:40"]),
            "title": "鷹見市で震度3　津波の心配なし",
            "text": [f"午前{hour}時ごろ地震があり、鷹見市で震度3を観測した。" for hour in (6, 9)],
        }
    )
    assert len(archive_of(*polls(quakes))) == 1
    assert len(archive_of(*polls(quakes.assign(url=[ADDRESS, ADDRESS + "?2"])))) == 2


def test_a_revision_gives_its_stage_and_keywords():
    archive = archive_of(NEWS[:20], NAMED[:1])
    before = archive.stories(search="製材所").iloc[0]
    archive.add(NAMED[1:])
    after = archive.stories(search="製材所").iloc[0]
    assert (before.stage, after.stage) == ("発生", "逮捕")
    assert "通報" in before.keywords and "通報" not in after.keywords and "放火" in after.keywords


def test_a_split_version_is_an_article_of_its_own_from_then_on():
    archive = archive_of(NEWS[:20], *polls(NAMED.assign(desk=["a", "b", "c"])))
    before = stories_by_id(archive)[:20]
    assert archive.split(ADDRESS) == 22
    both = archive.articles([21, 22])
    assert both[["date", "title", "text"]].to_numpy().tolist() == DAY[1:].to_numpy().tolist()
    assert both.desk.tolist() == ["b", "c"] and both.story_id.nunique() == 1
    assert stories_by_id(archive)[:20].equals(before)
    assert archive.track(["article:21"]).text.tolist()[-2:] == DAY.text[1:].tolist()
    assert archive.select(search="製材所 けが人") == archive.select(search="元従業員 放火") != []
    for again in (NAMED.assign(desk=["a", "b", "c"]), NAMED):
        added = archive.add(again)
        assert (added.rows.article.tolist(), added.n_new, added.n_revised) == ([21, 21, 22], 0, 0)
    assert archive.stories()["size"].sum() == len(archive) == 22


def test_any_later_version_can_be_split_off():
    archive = archive_of(NAMED)
    for version in (0, 1, 4):
        with pytest.raises(ValueError, match="are 1 to 3, and the first is the article itself"):
            archive.split(ADDRESS, version)
    archive.split(ADDRESS, 2)
    assert archive.articles().text.tolist() == [DAY.text[2], DAY.text[1]]
    archive.split("article:1")
    assert archive.articles().text.tolist() == DAY.text.tolist()
    assert archive.versions().empty
    with pytest.raises(ValueError, match="only one version"):
        archive.split("article:1")


def test_a_version_that_came_late_is_kept_but_not_used():
    archive = archive_of(NAMED[1:2], NAMED[:1])
    assert archive.versions().is_current.tolist() == [True, False]
    archive.split(ADDRESS)
    assert archive.articles().text.tolist() == [DAY.text[1], DAY.text[0]]


def test_a_new_date_alone_is_no_version():
    archive = archive_of(NAMED[:1], NAMED[:1].assign(date=DAY.date[1]))
    assert len(archive) == 1 and archive.versions().empty


def test_deleting_an_article_erases_its_versions():
    archive = archive_of(NEWS[:5], *polls(NAMED))
    old = DAY.text[0].encode()
    assert old in archive.path.read_bytes()
    archive.delete(ADDRESS)
    assert old not in archive.path.read_bytes()


def test_an_archive_without_the_table_is_read_as_it_is_and_gains_it_when_changed():
    archive = archive_of(NAMED[:1])
    with closing(sqlite3.connect(archive.path)) as db:
        db.executescript("DROP TABLE versions; PRAGMA user_version = 3")
    before = archive.path.read_bytes()
    assert archive.versions().empty and archive.path.read_bytes() == before
    archive.add(NAMED[1:])
    assert len(archive.versions()) == 3


@settings(derandomize=True, deadline=None, max_examples=30)
@given(
    st.lists(
        st.lists(
            st.tuples(st.sampled_from([1, 2, ADDRESS]), *[st.integers(0, 2)] * 3),
            min_size=1,
            max_size=4,
        ),
        min_size=1,
        max_size=3,
    )
)
def test_whatever_the_ids_every_wording_is_kept_and_can_be_an_article(exports):
    archive, given_wordings = Archive(), set()
    for export in exports:
        rows = [(id_, DAY.date[d], DAY.title[t], DAY.text[x]) for id_, d, t, x in export]
        archive.add(pd.DataFrame(rows, columns=["id", "date", "title", "text"]))
        given_wordings |= {row[2:] for row in rows}
    while len(versions := archive.versions()):
        archive.split(f"article:{versions.article[0]}")
    articles = archive.articles()
    assert set(zip(articles.title, articles.text, strict=True)) == given_wordings
