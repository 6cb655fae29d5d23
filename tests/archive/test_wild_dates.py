"""One wild date is pointed out, and changes no other article's story."""

import pandas as pd
import pytest

from sktdt import StoryDetector
from sktdt.io import ArticleFile
from sktdt.persistence import DetectionStream
from tests.archive.common import NEWS, archive_of, stories_by_id


def with_date(news, row, date):
    news = news.copy()
    news.loc[row, "date"] = pd.Timestamp(date)
    return news


def detected(news):
    with ArticleFile(news) as file:
        stream = DetectionStream(StoryDetector())
        return pd.Series(stream.labels(stream.add(file)), news.id)


@pytest.mark.parametrize("stories", [detected, lambda news: stories_by_id(archive_of(news))])
@pytest.mark.parametrize("wild", ["1970-01-01", "2014-05-03", "2026-05-03", "2204-05-03"])
def test_in_a_shuffled_file_the_others_go_as_if_it_were_not_there(wild, stories):
    news = NEWS[:50].sample(frac=1, random_state=0)
    with pytest.warns(UserWarning, match=f"{wild} is far from all the others"):
        found = stories(with_date(news, 5, wild))
    assert found.drop(NEWS.id[5]).equals(stories(news.drop(5)))


@pytest.mark.parametrize(("row", "turn"), [(0, 0), (29, 29)])
def test_an_old_date_at_the_end_of_a_sorted_file_is_kept_and_so_is_its_turn(row, turn):
    news = with_date(NEWS[:30], row, "2014-05-03")
    for step in (1, -1):
        with pytest.warns(UserWarning, match="Is it a mistake"), ArticleFile(news[::step]) as file:
            assert file.frame(file.order(wild_last=True)).iloc[turn].date.year == 2014


@pytest.mark.parametrize(
    ("size", "row", "wild"), [(1, 40, "1970-01-01"), (2, 41, "2204-05-03"), (6, 43, "2025-05-03")]
)
def test_a_small_day_is_mended_too(size, row, wild):
    days = NEWS[:40], NEWS[40 : 40 + size], NEWS[40 + size : 70]
    with pytest.warns(UserWarning, match=f"{wild} is far .* judged by another row's date"):
        archive = archive_of(days[0], with_date(days[1], row, wild), days[2])
    assert stories_by_id(archive).equals(stories_by_id(archive_of(*days)))
    assert archive.articles().date.dt.year.unique().tolist() == [2024]
