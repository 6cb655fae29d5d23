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
     "2013/7/22 9:30 EST", "2013/7/221", float("inf"), [2013], "2013-07-22" + " x" * 9999],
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
