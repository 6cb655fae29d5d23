"""Dates as Japanese newsrooms, spreadsheets and feeds write them."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._validation import as_samples, is_missing
from ._errors import RowError

_JAPAN = timezone(timedelta(hours=9))
_EPOCH = datetime(1970, 1, 1)
_EXCEL_EPOCH = datetime(1899, 12, 30)
_MICROSECOND = timedelta(microseconds=1)
_MISSING = "the date is missing. Fill it in, or drop the row or the whole date column."
_ADVICE = "Write it year first, such as 2013-07-22 or 2013/7/22 9:30."

_ERAS = {"明治": 1867, "大正": 1911, "昭和": 1925, "平成": 1988, "令和": 2018}
_ERAS |= {name[0]: year for name, year in _ERAS.items()}
_ERAS |= dict(zip("mtshr", _ERAS.values(), strict=False))
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_MONTH = rf"(?P<name>{_MONTHS.replace(' ', '|')})[a-z]*\.?"
_ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "jst": 9, "日本時間": 9}
_KANJI_DIGITS = str.maketrans("〇一二三四五六七八九元‐−–ー", "01234567891----")

_TIME = (
    r"[ ,t_]*(?:(?P<before>午前|午後|am|pm)? ?(?P<hour>\d\d?)"
    r"[:時] ?(?:(?P<minute>\d\d?)[:分]?)?"
    r"(?:(?P<second>\d\d?(?:\.\d+)?)秒?)? ?(?P<after>am|pm)?)? ?"
    rf"\(?(?P<zone>{'|'.join(_ZONE_HOURS)})?\)? ?"
    r"(?:(?P<sign>[+-])(?P<zone_hour>\d\d?):?(?P<zone_minute>\d\d)?(?: \(?[a-z]{3}\)?)?)?"
)
# After ISO 8601 the commonest form, and so worth a short cut.
_SPREADSHEET_FORM = re.compile(
    r"(\d{4})/(\d\d?)/(\d\d?)(?: ([01]?\d|2[0-3]):(\d\d)(?::([0-5]\d))?)?"
)
_YEAR_LAST = r"(?P<first>\d\d?)[/.-](?P<next>\d\d?)[/.-](?P<year>\d{4})"
_FORMS = [
    rf"(?:(?P<era>{'|'.join(_ERAS)})\.? ?(?P<era_year>\d\d?)|(?P<year>\d{{4}}))"
    r" ?[年/. -] ?(?P<month>\d\d?) ?[月/. -] ?(?P<day>\d\d?)(?!\d) ?日?",
    _YEAR_LAST,
    rf"(?P<day>\d\d?)(?:st|nd|rd|th)?[ -]?{_MONTH}[ ,-]*(?P<year>\d{{4}}|\d\d)(?![\d:])",
    rf"{_MONTH} ?(?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{{4}})",
]
_WEEKDAY = (
    r"\([月火水木金土日](?:曜日?)?\)|[月火水木金土日]曜日?"
    r"|\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\b,?"
)


def parse_dates(values: Any) -> NDArray[np.datetime64]:
    """Read dates in the forms that Japanese newsrooms, spreadsheets and feeds write.

    A time with an offset, or a Unix time, is put on Japan's clock. A time without an offset is
    taken as it is. A date such as 03/04/2013 is read only if another value shows which of day
    and month comes first.

    Parameters
    ----------
    values : list, array or series
        Date objects, strings, Excel's serial numbers, or Unix times in seconds or milliseconds.

    Returns
    -------
    ndarray of datetime64[us]

    Raises
    ------
    ValueError
        For a missing, unreadable or ambiguous date. The message names its position.

    Examples
    --------
    >>> from sktdt.io import parse_dates
    >>> parse_dates(["平成25年7月22日", "2013/7/22 9:30", "2013-07-22T00:30Z", 41477])
    array(['2013-07-22T00:00:00.000000', '2013-07-22T09:30:00.000000',
           '2013-07-22T09:30:00.000000', '2013-07-22T00:00:00.000000'],
          dtype='datetime64[us]')
    """
    dtype = getattr(values, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind == "M":
        dates = np.asarray(values).astype("datetime64[us]")
        if np.isnat(dates).any():
            raise RowError(int(np.isnat(dates).argmax()), _MISSING)
        return dates

    values = as_samples(values, "dates")
    if len(values) >= 1_000 and (cast := _cast_iso(values)) is not None:
        return cast
    parser = _Parser(values)
    known: dict[str, int] = {}
    ticks = []
    for row, value in enumerate(values):
        is_text = isinstance(value, str)
        tick = known.get(value) if is_text else None
        if tick is None:
            try:
                moment = parser.parse(value)
                if moment.tzinfo is not None:
                    moment = moment.astimezone(_JAPAN).replace(tzinfo=None)
                tick = (moment - _EPOCH) // _MICROSECOND
            except _Refused as error:
                raise RowError(row, str(error)) from None
            except (ValueError, OverflowError):
                raise RowError(row, f"cannot read the date {value!r:.60}. {_ADVICE}") from None
            if is_text and len(known) < 50_000:
                known[value] = tick
        ticks.append(tick)
    return np.array(ticks, dtype=np.int64).view("datetime64[us]")


def _cast_iso(values: list[Any]) -> NDArray[np.datetime64] | None:
    """A long column all at once, if it is strictly ISO 8601 with offsets throughout or nowhere."""
    import pyarrow as pa

    if set(map(type, values)) != {str}:
        return None
    for zone, hours in ((None, 0), ("UTC", 9)):
        with suppress(pa.ArrowInvalid, UnicodeError):
            # The first value alone rules out most other columns.
            for part in (values[:1], values):
                dates = pa.array(part, pa.large_string()).cast(pa.timestamp("us", zone))
            return dates.to_numpy() + np.timedelta64(hours, "h")
    return None


class _Refused(Exception):
    """A value refused for a reason more precise than being unreadable."""


class _Parser:
    """Reads the values of one column, which settles the order of day and month for them all."""

    def __init__(self, column: list[Any]) -> None:
        self._column = column
        self._orders: set[str] | None = None

    def parse(self, value: Any) -> datetime:
        if isinstance(value, str):
            if value[4:5] == "-" and value[10:11] in "T ":
                try:
                    return datetime.fromisoformat(value)
                except ValueError:
                    pass
            if match := _SPREADSHEET_FORM.fullmatch(value):
                return datetime(*map(int, match.groups("0")))  # type: ignore[arg-type]
            return self._from_text(value)
        if isinstance(value, np.datetime64):
            value = value.astype("datetime64[us]").item()
        if is_missing(value):
            raise _Refused(_MISSING)
        if isinstance(value, datetime):
            return value
        if isinstance(value, date):
            return datetime(value.year, value.month, value.day)
        if isinstance(value, Real):
            return _from_number(float(value))
        raise ValueError

    def _from_text(self, value: str) -> datetime:
        if len(value) > 100:
            raise ValueError
        text = _tidy(value)
        if not text:
            raise _Refused(_MISSING)
        if re.fullmatch(r"\d+(\.\d+)?(e\+\d+)?", text):
            return _from_number(float(text))
        if re.match(r"\d{8}[t ]", text):
            return datetime.fromisoformat(text.upper())
        for form in _FORMS:
            if match := re.fullmatch(form + _TIME, text):
                parts = {name: part for name, part in match.groupdict().items() if part}
                return _with_time(self._day(parts, value), parts)
        raise ValueError

    def _day(self, parts: dict[str, str], value: str) -> datetime:
        if "era" in parts:
            year = _ERAS[parts["era"]] + int(parts["era_year"])
        elif len(parts["year"]) == 2:
            year = datetime.strptime(parts["year"], "%y").year
        else:
            year = int(parts["year"])
        if "name" in parts:
            return datetime(year, _MONTHS.index(parts["name"]) // 4 + 1, int(parts["day"]))
        if "month" in parts:
            return datetime(year, int(parts["month"]), int(parts["day"]))
        first, second = int(parts["first"]), int(parts["next"])
        if first != second and self._day_is_first(value):
            first, second = second, first
        return datetime(year, first, second)

    def _day_is_first(self, value: str) -> bool:
        if self._orders is None:
            texts = {_tidy(text) for text in self._column if isinstance(text, str)}
            matches = [match for text in texts if (match := re.match(_YEAR_LAST, text))]
            self._orders = {
                part for m in matches for part in ("first", "next") if int(m[part]) > 12
            }
        if len(self._orders) != 1:
            raise _Refused(f"the date {value!r} could be day first or month first. {_ADVICE}")
        return "first" in self._orders


def _tidy(text: str) -> str:
    """Lower-case ASCII digits and separators, with single spaces and no weekday."""
    text = unicodedata.normalize("NFKC", text).lower().translate(_KANJI_DIGITS)
    if "十" in text:
        text = re.sub(r"(\d?)十(\d?)", lambda m: (m[1] or "1") + (m[2] or "0"), text)
    return " ".join(re.sub(_WEEKDAY, " ", text).replace("()", " ").split()).lstrip("'")


def _from_number(number: float) -> datetime:
    """Each convention has a range of its own; a small number, such as a year, is in none."""
    if 10_000 <= number < 100_000:
        return _EXCEL_EPOCH + timedelta(seconds=round(number * 86_400))
    if re.fullmatch(r"(18|19|20)\d{6}(\d{4}|\d{6})?", digits := f"{number:.0f}"):
        return datetime.fromisoformat(f"{digits[:8]}T{digits[8:] or '00'}")
    for per_second in (1, 1_000):
        if 1e8 <= number / per_second < 1e10:
            return datetime.fromtimestamp(number / per_second, UTC)
    raise ValueError


def _with_time(day: datetime, parts: dict[str, str]) -> datetime:
    hour, minute = int(parts.get("hour", 0)), int(parts.get("minute", 0))
    second = float(parts.get("second", 0))
    # Broadcast schedules count on past midnight, as in 25:30.
    if hour > 29 or minute > 59 or second > 60:
        raise ValueError
    if half := parts.get("before", parts.get("after")):
        hour = hour % 12 + 12 * (half in ("午後", "pm"))
    moment = day + timedelta(hours=hour, minutes=minute, seconds=second)
    if "sign" in parts:
        # In 2013/7/22-9:30, this could as well be the time of day.
        if parts["sign"] == "-" and "hour" not in parts:
            raise ValueError
        offset = timedelta(hours=int(parts["zone_hour"]), minutes=int(parts.get("zone_minute", 0)))
        return moment.replace(tzinfo=timezone(-offset if parts["sign"] == "-" else offset))
    if "zone" in parts:
        return moment.replace(tzinfo=timezone(timedelta(hours=_ZONE_HOURS[parts["zone"]])))
    return moment
