"""Dates in their usual spellings, with or without a time. Times with a zone become UTC.

pandas and dateutil take the day order as a hint only, move the century of 1/2/70 with today's
date, and reverse the sign of GMT+02:00. So the shapes are matched here, and `strptime` reads days.
"""

import re
from contextlib import suppress
from datetime import datetime
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hetk_cli.data.columns.cells import Cells, matches
from hetk_cli.data.columns.digits import NO_DATE, SHORT_YEAR_FIRST, spelt_out
from hetk_cli.data.columns.periods import MONTHS, PERIOD, first_day
from hetk_cli.data.columns.readings import Notation, Readings

DATES = Notation("date", "a date", "date_order", {"dmy": "the day first", "mdy": "the month first"})

_MONTHS = "|".join(MONTHS)
_MONTH = rf"(?:{_MONTHS})[a-z]*\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_YEAR = r"(?:\d\d|[12]\d\d\d)"
_SPELLINGS = (
    r"[129]\d\d\d[-/.]\d\d?[-/.]\d\d?",
    rf"\d\d?[-/]\d\d?[-/]{_YEAR}",
    r"\d\d?\. ?\d\d?\. ?[12]\d\d\d|\d\d\.\d\d\.\d\d",  # but not a version, such as 1.2.10
    rf"{_DAY}[-/ ]?{_MONTH}[-/, ]*{_YEAR}",
    rf"{_MONTH}[-/ ]{_DAY}[-/, ]+{_YEAR}",
    rf"[12]\d\d\d[-/ ]{_MONTH}[-/ ]\d\d?",
    r"[12]\d\d\d[年년] ?\d\d?[月월] ?\d\d?[日일]",
)
# A zone's name gives no offset: CST is in China and in Chicago. Alone, it leaves the hour as shown.
ZONE_NAME = r" ?(?-i:[A-Z]{2,4}T|UTC|MSK)|\[[\w/+-]+\]| \([\pL ]+\)"


def _stamp(*days: str, zone_name: str = "") -> str:
    return (
        rf"(?i)(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<day>{'|'.join(days)})"
        r"(?:(?:[T, ]+(?:at )?|:)(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)"
        r"(?::(?P<second>[0-5]\d(?:[.,]\d+)?))?\pZ?(?:(?P<half>[ap])\.?m\.?)? ?(?P<utc>Z|UTC|GMT)?"
        rf"(?:(?P<sign>[-+])(?P<zone_h>\d\d):?(?P<zone_m>\d\d)?)?(?:{zone_name})?)?"
    )


_STAMP = _stamp(*_SPELLINGS, PERIOD, zone_name=ZONE_NAME)
# RE2 extracts groups four times as fast from a short pattern. This one is just short enough.
_USUAL_STAMP = _stamp(*_SPELLINGS)


def read_dates(cells: Cells, form: str = "") -> Readings:
    """Dates in a usual spelling, or in a `form` of `digits`. See `centuries` for short years."""
    if cells.series.dtype.kind == "M":
        return _stored(cells)
    if cells.series.dtype == object and pd.api.types.infer_dtype(cells.series) == "datetime":
        cells = Cells(cells.series.map(str, na_action="ignore"))  # a level omits midnight's zone
    text, filled = cells.text, cells.filled
    if form:
        filled = filled & ~matches(text, rf"({NO_DATE})(\.0)?")
        text = spelt_out(text, form)
    shaped = matches(text, _STAMP) & filled
    stamps = text.filter(shaped)
    pattern = _USUAL_STAMP if matches(stamps, _USUAL_STAMP).all() else _STAMP
    parts = pc.extract_regex(stamps, f"^(?:{pattern})$")
    days, (clock, zone) = parts.field("day").dictionary_encode(), _time_of_day(parts)
    offsets = np.full(len(shaped), np.nan)
    offsets[shaped] = zone
    by_order = {}
    for order in DATES.conventions:
        midnights = np.array([_day(day, order) for day in days.dictionary.to_pylist()], "M8[us]")
        values = np.full(len(shaped), "NaT", "M8[us]")
        values[shaped] = midnights[days.indices.to_numpy()] + clock
        by_order[order] = cells.by_row(values, "NaT")
    short_years = np.zeros(len(shaped), bool)
    short_years[shaped] = ~matches(days.dictionary, r".*\d{4}.*")[days.indices.to_numpy()]
    if form == SHORT_YEAR_FIRST:
        short_years |= shaped & matches(
            cells.text, r"(\d\d[-/.]\d\d[-/.]\d\d|\d{3,6}(\.0)?)([ T_].*)?"
        )
    return Readings(
        cells,
        DATES,
        filled=cells.by_row(filled),
        values=by_order,
        offsets=cells.by_row(offsets, np.nan),
        short_years=cells.by_row(short_years),
    )


def _stored(cells: Cells) -> Readings:
    stored = pd.DatetimeIndex(cells.series).as_unit("us")
    values, offsets = stored.tz_localize(None).to_numpy(), np.full(len(stored), np.nan)
    if stored.tz:
        local, values = values, stored.tz_convert(None).to_numpy()
        offsets = (local - values) / np.timedelta64(1, "m")
    by_order = dict.fromkeys(DATES.conventions, values)
    return Readings(cells, DATES, ~np.isnan(values), by_order, offsets)


@lru_cache(maxsize=2**16)  # the batches of a long file repeat its days
def _day(text: str, order: str) -> np.datetime64:
    with suppress(ValueError):
        is_period = re.fullmatch(PERIOD, text, re.IGNORECASE)
        return np.datetime64(first_day(text) if is_period else _parsed(text, order), "us")
    return np.datetime64("NaT", "us")


def _parsed(text: str, order: str) -> datetime:
    first, second, third = parts = re.findall(rf"\d+|{_MONTHS}", text.lower())[:3]
    month, year = "%m" if "".join(parts).isdigit() else "%b", "%y" if len(third) == 2 else "%Y"
    if len(first) == 4:
        layout = f"%Y {month} %d"
    elif second.isalpha() or (order == "dmy" and first.isdigit()):
        layout = f"%d {month} {year}"
    else:
        layout = f"{month} %d {year}"
    return datetime.strptime(" ".join(parts), layout)


def _time_of_day(parts: pa.StructArray) -> tuple[np.ndarray, np.ndarray]:
    """The time in UTC, and the zone's offset in minutes."""
    hour, minute, second, zone_hour, zone_minute = (
        pc.utf8_lpad(pc.replace_substring(parts.field(name), ",", "."), 1, "0")
        .cast(pa.float64())
        .to_numpy()
        for name in ("hour", "minute", "second", "zone_h", "zone_m")
    )
    half = pc.utf8_lower(parts.field("half"))
    hour = np.select([matches(half, "a"), matches(half, "p")], [hour % 12, hour % 12 + 12], hour)
    zone = (60 * zone_hour + zone_minute) * np.where(matches(parts.field("sign"), "-"), -1, 1)
    clock = np.rint((60 * (60 * hour + minute - zone) + second) * 1e6).astype("m8[us]")
    is_local = matches(parts.field("sign"), "") & matches(parts.field("utc"), "")
    return clock, np.where(is_local, np.nan, zone)
