"""Dates as Japanese newsrooms, spreadsheets and feeds write them."""

import calendar
import re
import unicodedata
import warnings
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from email.utils import parsedate_to_datetime
from functools import cached_property
from itertools import groupby, pairwise
from numbers import Real
from typing import Any

import dateutil.parser
import dateutil.tz
import numpy as np
from numpy.typing import NDArray

from .._validation import as_samples, check_number, is_missing
from ._errors import RowError

_JAPAN = timezone(timedelta(hours=9))
_EPOCH = datetime(1970, 1, 1)
_EXCEL_EPOCH = datetime(1899, 12, 30)
_MICROSECOND = timedelta(microseconds=1)
_MISSING = "the date is missing. Fill it in, or drop the row or the whole date column."
_ADVICE = "Write it year first, such as 2013-07-22 or 2013/7/22 9:30."

# Each era's first and last year.
_ERAS = {"明治": (1868, 1912), "大正": (1912, 1926), "昭和": (1926, 1989), "平成": (1989, 2019)}
_ERAS["令和"] = (2019, date.today().year + 1)
_ERAS |= {name[0]: years for name, years in _ERAS.items()}
_ERAS |= dict(zip("MTSHR", _ERAS.values(), strict=False))
# CST is American, as feeds define it. A name with several meanings, such as IST, is refused.
_ZONES = {0: "Z UT UTC GMT", 1: "BST CET", 2: "CEST", 8: "HKT SGT", 9: "JST KST", 10: "AEST"}
_ZONES |= {11: "AEDT", -4: "EDT", -5: "EST CDT", -6: "CST MDT", -7: "MST PDT"}
_ZONES |= {3: "MSK", 12: "NZST", 13: "NZDT", -8: "PST AKDT", -9: "AKST", -10: "HST"}
_REGIONS = {"ET": "New_York", "CT": "Chicago", "MT": "Denver", "PT": "Los_Angeles"}
_KANJI_DIGITS = str.maketrans("〇一二三四五六七八九元‐−–ー", "01234567891----")
# Stands in until the year is known. It has a 29 February.
_NO_YEAR = 400

# After ISO 8601 the commonest forms, and so worth short cuts.
_FEED_FORM = re.compile(r"\w{3}, \d\d? \w{3} \d{4} \d\d:\d\d:\d\d (GMT|\+\d{4})")
_SPREADSHEET_FORM = re.compile(
    r"(\d{4})/(\d\d?)/(\d\d?)(?: ([01]?\d|2[0-3]):(\d\d)(?::([0-5]\d))?)?"
)
_YEAR_FIRST = re.compile(
    rf"""(?:(?:(?P<era>{"|".join(_ERAS)})\.?\ ?(?P<era_year>\d\d?)|(?P<year>\d{{4}}))
            \ ?[年/.\ -]\ ?|(?=\d+\ ?[月/-]))
    (?P<month>\d\d?)\ ?[月/.\ -]\ ?(?P<day>\d\d?)(?!\d)\ ?日?[\ ,T_]*
    (?:(?P<before>午前|午後|AM|PM)?\ ?(?P<hour>\d\d?)[:時]\ ?(?:(?P<minute>\d\d?)[:分]?)?
       (?:(?P<second>\d\d?(?:\.\d+)?)秒?)?\ ?(?P<after>AM|PM)?)?\ ?
    (?P<zone>\(?[A-Z]{{1,4}}\)?|(?(hour)[+-]|\+)\d\d?:?(?:\d\d)?)?""",
    re.VERBOSE,
)
_YEAR_LAST = re.compile(r"(\d\d?)[/.-](\d\d?)[/.-]\d{4}(?!\d)")
_MONTH_NAME = re.compile("JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEP|OCT|NOV|DEC")
_LABEL = "(?:最終|初回)?(?:配信|更新|公開|掲載|投稿|発表|発行|現在)"
# What sites print around a date, and what it comes to.
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"^[(\[【]([^\[\]]*)[)\]】]$", r"\1"),
        (rf"^'|^(?:{_LABEL}日?時?|(?:PUBLISHED|UPDATED|POSTED)(?: ON)?) ?:?", ""),
        (r"^(\w* ?\d\d?:\d\d ?\w*) [·-] (.*)$", r"\2 \1"),  # Twitter puts the time first.
        (r"^\w+(?:新聞|通信|日報) |\bPOSTED AT\b", ""),
        (r"(?:GMT|UTC) ?(?=[+-])", ""),  # dateutil would reverse the sign, as POSIX does.
        (r"(:\d\d ?[+-]\d\d:?\d\d)(?: ?\(.*\)| [A-Z]+$)", r"\1"),  # The offset says it all.
        (r"\b([AP])\.M\.", r"\1M"),
        (r"\(?日本(?:時間|標準時)\)?", " JST"),
        (
            r"\([^()]*\)(?=年? ?\w{1,2} ?月|/\d)|(?<=日) ?\(\w+年\)",
            "",
        ),  # the year in the other calendar
        (r"[(\[](?:[^\dA-Z()]*|[^()]*更新[^()]*)[)\]]", " "),
        (r"[月火水木金土日]曜日?|(?<=日 )[月火水木金土日]\b", " "),
        (r"\(?\b(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*\b[.,)]*", " "),
        (
            r"(?:東京|大阪|西部|中部)?[朝夕]刊(?: ?\d+(?:面|頁|ページ)|[ ・]\D+$)?|付け?|頃|ごろ",
            " ",
        ),
        ("正午", " 12:00"),
        (rf"^(.*?\d[:時].*?){_LABEL}.*", r"\1"),  # A later date is that of an update.
        (rf"{_LABEL}(?: ?(?=\D{{0,2}}\d\d?[:時])|.*)", " "),
        ("時半", "時30分"),
    ]
]


def parse_dates(values: Any, year: int | None = None) -> NDArray[np.datetime64]:
    """Read dates in the forms that Japanese newsrooms, spreadsheets and feeds write.

    A time with an offset, or a Unix time, is put on Japan's clock. A time without an offset is
    taken as it is. A date such as 03/04/2013 is read only if another value shows which of day
    and month comes first.

    Parameters
    ----------
    values : list, array or series
        Date objects, strings, Excel's serial numbers, or Unix times in seconds or milliseconds.
    year : int, optional
        The year of dates that have none. If they run over New Year, it is the earlier year.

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

    if year is not None:
        check_number("year", year, 1000, 9998, whole=True)
    values = as_samples(values, "dates")
    if len(values) >= 1_000 and (cast := _cast_iso(values)) is not None:
        return cast
    parser = _Parser(values, year)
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
    """Reads the values of one column, which settles what a single value leaves open."""

    def __init__(self, column: list[Any], year: int | None) -> None:
        self._column, self._year = column, year

    def parse(self, value: Any) -> datetime:
        if isinstance(value, str):
            if value[4:5] == "-" and value[10:11] in "T ":
                try:
                    return datetime.fromisoformat(value)
                except ValueError:
                    pass
            if match := _SPREADSHEET_FORM.fullmatch(value):
                return datetime(*map(int, match.groups("0")))  # type: ignore[arg-type]
            if _FEED_FORM.fullmatch(value):
                return parsedate_to_datetime(value)
            moment = self._from_text(value)
            if moment.year != _NO_YEAR:
                return moment
            if self._year is None:
                raise _Refused(f"cannot read the date {value!r}, which has no year. Give --year.")
            year = self._year + (moment.month < self._first_month)
            if (moment.month, moment.day) == (2, 29) and not calendar.isleap(year):
                raise _Refused(f"{year} has no {value!r}. Check --year.")
            return moment.replace(year=year)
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
        if re.fullmatch(r"\d+(\.\d+)?(E\+\d+)?", text):
            return _from_number(float(text))
        if re.match(r"\d{8}[T ]", text):
            return datetime.fromisoformat(text)
        if match := _YEAR_FIRST.fullmatch(text):
            return _from_parts({name: part for name, part in match.groupdict().items() if part})
        if match := _YEAR_LAST.match(text):
            if int(match[1]) != int(match[2]) and len(self._day_places) != 1:
                raise _Refused(f"the date {value!r} could be day first or month first. {_ADVICE}")
            return _from_western(text, dayfirst=1 in self._day_places)
        if _MONTH_NAME.search(text):
            return _from_western(text)
        raise ValueError

    @cached_property
    def _texts(self) -> list[str]:
        return list({v: None for v in self._column if isinstance(v, str) and len(v) <= 100})

    @cached_property
    def _day_places(self) -> set[int]:
        """Where the dates that end in a year have a number too large for a month."""
        matches = filter(None, (_YEAR_LAST.match(_tidy(text)) for text in self._texts))
        return {place for match in matches for place in (1, 2) if int(match[place]) > 12}

    @cached_property
    def _first_month(self) -> int:
        """January, unless the dates with no year run over New Year."""
        months = []
        for text in self._texts:
            with suppress(ValueError, OverflowError, _Refused):
                if (moment := self._from_text(text)).year == _NO_YEAR:
                    months.append(moment.month)
        # Sorted rows tell by their order, and others only by skipping from spring to late autumn.
        runs = [month for month, _ in groupby(months)]
        first = next((late for early, late in pairwise(sorted(runs)) if late - early >= 8), 1)
        for order in (runs, runs[::-1]) if len(runs) == len(set(runs)) > 2 else ():
            steps = [(month - order[0]) % 12 for month in order]
            if steps == sorted(steps) and (len(runs) > 3 or order == sorted(order)):
                first = order[0]
        if first > min(runs):
            warnings.warn(f"The dates before month {first} are put in the next year.", stacklevel=2)
        return first


def _tidy(text: str) -> str:
    """Upper-case ASCII digits and separators, with single spaces and no weekday or label."""
    text = unicodedata.normalize("NFKC", text).upper().strip()
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    text = text.translate(_KANJI_DIGITS)
    if "十" in text:
        text = re.sub(r"(\d?)十(\d?)", lambda m: (m[1] or "1") + (m[2] or "0"), text)
    return " ".join(text.split())


def _from_number(number: float) -> datetime:
    """Each convention has a range of its own; a small number, such as a year, is in none."""
    if 10_000 <= number < 100_000:
        return _EXCEL_EPOCH + timedelta(seconds=round(number * 86_400))
    if re.fullmatch(r"(18|19|20)\d{6}(\d{4}|\d{6})?", digits := f"{number:.0f}"):
        return datetime.fromisoformat(f"{digits[:8]}T{digits[8:] or '00'}")
    for per_second in (1, 10**3, 10**6, 10**9):
        if 1e8 <= number / per_second < 1e10:
            return datetime.fromtimestamp(number / per_second, UTC)
    raise ValueError


def _from_parts(parts: dict[str, str]) -> datetime:
    year = int(parts.get("year", _NO_YEAR))
    if "era" in parts:
        first, last = _ERAS[parts["era"]]
        if not first <= (year := first - 1 + int(parts["era_year"])) <= last:
            raise _Refused(f"the era {parts['era']} has no year {parts['era_year']}.")
    hour, minute = int(parts.get("hour", 0)), int(parts.get("minute", 0))
    second = float(parts.get("second", 0))
    # Broadcast schedules count on past midnight, as in 25:30.
    if hour > 29 or minute > 59 or second > 60:
        raise ValueError
    if half := parts.get("before", parts.get("after")):
        hour = hour % 12 + 12 * (half in ("午後", "PM"))
    zone = _from_western(f"1 JAN 0:00 {parts['zone']}").tzinfo if "zone" in parts else None
    if "zone" in parts and zone is None:
        raise ValueError
    day = datetime(year, int(parts["month"]), int(parts["day"]), tzinfo=zone)
    return day + timedelta(hours=hour, minutes=minute, seconds=second)


def _from_western(text: str, dayfirst: bool = False) -> datetime:
    def read(default_day: int) -> datetime:
        default = datetime(_NO_YEAR, 1, default_day)
        bare = re.sub("[()]", " ", text)
        return dateutil.parser.parse(bare, default=default, dayfirst=dayfirst, tzinfos=_offset)

    # dateutil fills in a day that is not there.
    if (moment := read(28)).day == 28 and read(1).day == 1:
        raise ValueError
    return moment


def _offset(zone: str | None, seconds: int | None) -> int | tzinfo | None:
    if zone is None or seconds is not None:
        return seconds
    if zone in _REGIONS:
        return dateutil.tz.gettz(f"America/{_REGIONS[zone]}")
    for hours, names in _ZONES.items():
        if zone in names.split():
            return hours * 3_600
    raise _Refused(f"cannot read the time zone {zone}. Write its offset, such as +09:00.")
