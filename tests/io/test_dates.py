import pickle
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sktdt.io import parse_dates

DAY = [
    "2013-07-22", "2013/7/22", "2013.07.22", " 2013/07/22 ", "2013年7月22日",
    "2013年 7月 22日 (月)", "2013年7月22日月曜日", "２０１３／７／２２",
    "２０１３年７月２２日（月）", "平成25年7月22日", "㍻25年7月22日", "H25.7.22",
    "平成二十五年七月二十二日", "二〇一三年七月二十二日", "20130722", 20130722, 41477, 41477.0,
    "41477", "7/22/2013", "22.07.2013", "22 July 2013", "Jul 22, 2013", "22-Jul-13",
    "Monday, July 22nd, 2013", date(2013, 7, 22), np.datetime64("2013-07-22"),
]  # fmt: skip
TIME = [
    "2013-07-22T21:30", "2013-07-22 21:30:00.000", "2013-07-22T21:30:00+09:00", "2013-07-22T12:30Z",
    "2013-07-22T08:30:00-0400", "2013-07-22 12:30:00 UTC", "2013/7/22 21:30 JST",
    "2013/7/22 9:30 PM", "2013年7月22日 午後9時30分", "2013年7月22日21時30分00秒",
    "Mon, 22 Jul 2013 12:30:00 GMT", "Mon, 22 Jul 2013 21:30:00 +0900 (JST)", "201307222130",
    "20130722T213000", 41477.895833333, 1374496200, 1374496200000,
    datetime(2013, 7, 22, 12, 30, tzinfo=UTC), pd.Timestamp("2013-07-22 21:30"),
]  # fmt: skip


@pytest.mark.parametrize(
    ("value", "expected"),
    [(value, "2013-07-22") for value in DAY]
    + [(value, "2013-07-22T21:30") for value in TIME]
    + [("令和元年5月1日", "2019-05-01"), ("R2/1/3", "2020-01-03"), ("昭和64年1月7日", "1989-01-07")]
    + [("2013/7/22 25:10", "2013-07-23T01:10"), ("2013/7/22 12:05 AM", "2013-07-22T00:05")],
)
def test_forms(value, expected):
    assert parse_dates([value])[0] == np.datetime64(expected)


@pytest.mark.parametrize(
    "container",
    [pd.Series, pl.Series, pd.DatetimeIndex, lambda x: pd.Series(x).dt.tz_convert("US/Eastern")],
)
def test_columns_with_a_zone_are_put_on_japans_clock(container):
    result = parse_dates(container([datetime(2013, 7, 22, 12, 30, tzinfo=UTC)]))
    assert result.dtype == "datetime64[us]"
    assert result.tolist() == [datetime(2013, 7, 22, 21, 30)]


@pytest.mark.parametrize(
    "value",
    ["yesterday", "2013/2/30", "7月22日", "13/7/22", "2013", 3, True, "2013/7/22 9:75", "2013-07",
     "2013/7/221", float("inf"), [2013], "2013-07-22" + " x" * 9999],
)  # fmt: skip
def test_unreadable_date_names_its_row(value):
    with pytest.raises(ValueError, match="Row 1: cannot read the date") as caught:
        parse_dates(["2013-07-22", value])
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


@pytest.mark.parametrize("value", [None, "", " ", np.nan, pd.NaT, pd.NA, np.datetime64("NaT")])
def test_missing_date_names_its_row(value):
    with pytest.raises(ValueError, match="Row 1: the date is missing"):
        parse_dates(["2013-07-22", value])


def test_missing_date_in_a_typed_column():
    with pytest.raises(ValueError, match="Row 1: the date is missing"):
        parse_dates(pd.Series(pd.to_datetime(["2013-07-22", None]), index=[7, 9]))


@pytest.mark.parametrize("value", [value for value in DAY + TIME if isinstance(value, str)])
def test_a_long_column_reads_as_its_values_do(value):
    for other in (value, "2013-07-22", "2013-07-22T00:00Z"):
        assert (parse_dates([value, other] * 500)[-2:] == parse_dates([value, other])).all()
    with pytest.raises(ValueError, match="Row 1000: cannot read"):
        parse_dates([value] * 1000 + ["2013-02-30"])


def test_the_column_settles_the_order_of_day_and_month():
    assert parse_dates(["3/4/2013", "22/4/2013"])[0] == np.datetime64("2013-04-03")
    assert parse_dates(["3/4/2013", "4/22/2013"])[0] == np.datetime64("2013-03-04")
    for column in (["3/4/2013"], ["3/4/2013", "22/4/2013", "4/22/2013"]):
        with pytest.raises(ValueError, match=r"Row 0: .* day first or month first"):
            parse_dates(column)


@settings(derandomize=True, deadline=None)
@given(st.datetimes(datetime(1930, 1, 1), datetime(2099, 1, 1)))
def test_any_moment_survives_formatting(moment):
    moment = moment.replace(microsecond=0)
    forms = [
        "%Y/%m/%d %H:%M:%S",
        "%Y年%m月%d日%H時%M分%S秒",
        "%Y%m%d%H%M%S",
        "%d %b %Y %I:%M:%S %p",
    ]
    assert set(parse_dates([moment.strftime(form) for form in forms]).tolist()) == {moment}


def test_a_time_after_a_hyphen_is_not_taken_for_an_offset():
    with pytest.raises(ValueError, match="Row 0: cannot read"):
        parse_dates(["2013/7/22-9:30"])


@pytest.mark.parametrize(
    "value",
    ["2024/5/2(木) 19:52配信", "2024年5月2日（木・祝）19時52分 更新",
     "2024年（令和6年）5月2日 19:52",
     "令和6(2024)年5月2日 午後7時52分ごろ", "公開日：2024.05.02 19:52", "最終更新:5/2(木) 19:52",
     "2024年5月2日 19:52 (2024年5月3日 8:00更新) [会員限定記事]", "2024/5/2 更新 19:52",
     "2024/5/2 19:52配信 20:10更新", "2024年5月2日 19:52（日本時間）", "5月2日 19時52分",
     "2024-05-02 06:52 EDT", "2024/5/2 3:52 AM (PDT)", "May 2, 2024 6:52 a.m. EDT",
     "Thu, 02 May 2024 12:52:00 CEST", "Thu May 02 10:52:00 +0000 2024", "May 2, 7:52 PM",
     "Thu May 02 2024 19:52:00 GMT+0900 (日本標準時)", "5/2/2024, 7:52:00 PM",
     "Thu May 02 2024 06:52:00 GMT-0400 (Eastern Daylight Time)", "2024/5/2 19:52 UTC+9",
     "午後7:52 · 2024年5月2日", "7:52 PM · May 2, 2024", "Thu May  2 19:52:00 JST 2024",
     "2024-05-02 19:52:00 +0900 JST", "Updated May 2, 2024 at 7:52 pm"],
)  # fmt: skip
def test_dates_as_sites_print_them(value):
    assert parse_dates([value, "5/22/2024"], year=2024)[0] == np.datetime64("2024-05-02T19:52")


@pytest.mark.parametrize(
    ("value", "time"),
    [("2024年5月2日 朝刊", "00:00"), ("2024.05.02 東京夕刊 3頁", "00:00"),
     ("2024年5月2日付", "00:00"), ("[2024/5/2 9:00]", "09:00"), ("2024年5月2日 木 9時", "09:00"),
     ("2024年5月2日正午", "12:00"), ("2024年5月2日(木)午前9時半", "09:30"),
     ("2024/5/2 公開 2024/5/9 更新", "00:00"), ("2024-05-02+09:00", "00:00")],
)  # fmt: skip
def test_editions_and_times_in_words(value, time):
    assert parse_dates([value])[0] == np.datetime64(f"2024-05-02T{time}")


@pytest.mark.parametrize(
    ("value", "message"),
    [("平成99年5月1日", "no year 99"), ("S65.1.1", "no year 65"), ("令和0年5月1日", "no year 0"),
     ("2024/5/1 9:00 IST", "time zone IST"), ("May 2024", "cannot read"), ("May", "cannot read"),
     ("May 1", "Give --year"), ("5/1(水) 19:52配信", "Give --year"), ("3時間前", "cannot read")],
)  # fmt: skip
def test_no_date_is_guessed(value, message):
    with pytest.raises(ValueError, match=message):
        parse_dates([value])


@pytest.mark.filterwarnings("ignore:.*next year")
def test_dates_with_no_year_run_over_new_year():
    def days(*values):
        return parse_dates(values, year=2023).astype("datetime64[D]").astype(str).tolist()

    assert days("2月29日", "12月31日", "2020/1/1") == ["2024-02-29", "2023-12-31", "2020-01-01"]
    assert days("1月5日", "6月1日", "12月31日") == ["2023-01-05", "2023-06-01", "2023-12-31"]
    for months, years in [
        ([10, 11, 12, 1, 2, 3], [2023] * 3 + [2024] * 3),
        ([4, 7, 10, 1], [2023] * 3 + [2024]),
        ([1, 2, 10], [2023] * 3),
        ([3, 1, 2], [2023] * 3),
    ]:
        for step in (1, -1):
            found = days(*(f"{month}月1日" for month in months[::step]))
            assert [int(day[:4]) for day in found] == years[::step]
    with pytest.raises(ValueError, match="2023 has no '2/29'"):
        days("2/29")


@pytest.mark.parametrize(
    "value",
    ["May 2, 2024 at 6:52 a.m. ET", "2024-05-02 03:52 PT", "7:52 PM - 2 May 2024",
     "19:52 - 2024年5月2日", "2024年5月2日（令和6年） 19:52", "2024(R6)/5/2 19:52",
     "北嶺新聞 2024/5/2 19:52（最終更新 5/2 20:00）", "2024.05.02 Thu posted at 19:52 JST",
     "Thu, 02 May 2024 10:52:00 GMT", "Thu, 02 May 2024 10:52:00 -0000", 1714647120 * 10**9],
)  # fmt: skip
def test_dates_of_wires_and_social_media(value):
    assert parse_dates([value])[0] == np.datetime64("2024-05-02T19:52")
