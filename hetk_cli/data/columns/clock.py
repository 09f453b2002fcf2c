"""Times of day and durations, as seconds: 07:35, 7:35 pm, 1:02:03, 1h 30m, 2 days 03:00:00."""

import re
from numbers import Real

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hetk_cli.data.columns.cells import Cells, matches
from hetk_cli.data.columns.dates import ZONE_NAME
from hetk_cli.data.columns.numbers import NUMBERS, read_numbers
from hetk_cli.data.columns.readings import Notation, Readings
from hetk_cli.sampling import sample_positions

SECONDS = Notation("numeric", "a time or a duration", "decimal", NUMBERS.conventions)
HOURS_FIRST, MINUTES_FIRST = CLOCKS = "h:mm", "m:ss"  # what 12:30 stands for

_AMOUNT = r"\d+(?:\.\d+)?"
_UNITS = {  # each one's spellings, and its seconds
    "years": ("y|yrs?|years?", 31_557_600),  # of 365.25 days
    "months": ("mos?|months?", 2_629_800),
    "weeks": ("w|wks?|weeks?", 604_800),
    "days": ("d|days?", 86_400),
    "hours": ("h|hrs?|hours?", 3600),
    "minutes": ("m|mins?|minutes?", 60),
    "seconds": ("s|secs?|seconds?", 1),
    "milliseconds": ("ms", 0.001),
}
_IN_UNITS = "".join(
    rf"(?:(?P<{name}>{_AMOUNT}) ?(?:{spellings})\.?[, T]*(?:and )?)?"
    for name, (spellings, _) in _UNITS.items()
)
_TIME = (
    rf"(?i)(?P<sign>-)?(?:PT?)?{_IN_UNITS}"  # the P and T of ISO 8601
    r"(?:\+?(?P<first>\d{1,4})[:h](?P<second>[0-5]\d(?:\.\d+)?)(?::(?P<third>[0-5]\d(?:\.\d+)?))?"
    r"|(?P<bare>\d\d?)\pZ?(?P<bare_half>[ap])\.?m\.?)?(?:\pZ?(?P<half>[ap])\.?m\.?|\pZ?(?:h|hrs?|Uhr))?"
)
_REWRITES = (
    (r"(:\d\d),(\d+)$", r"\1.\2"),
    # A time without a date keeps the hour that it shows.
    (rf"(?i)(:\d\d(?:\.\d+)?(?: ?[ap]m)?) ?(?:Z|{ZONE_NAME}|[-+]\d\d:?\d\d)$", r"\1"),
    (r"(:\d\d:\d\d(?:\.\d+)?)[-+]\d\d$", r"\1"),
    (r"^(\d+)[-.:](\d\d:\d\d:\d\d)", r"\1d \2"),  # days first, as .NET and Slurm write them
    (r"(?i)^(\d\d?)\.(\d\d\pZ?(?:[ap]\.?m\.?|Uhr))$", r"\1:\2"),
    *(("(?i)^(?:noon|midday)$", "12:00"), ("(?i)^midnight$", "00:00")),
    *(("時間|小时|시간|[時时시]", "h"), ("分钟|[分분]", "min"), ("[秒초]", "s")),
)
_ISO_MONTHS = r"(?i)P[^T]*M.*"
_PAIR, _TRIPLE = r"\d+:\d\d(\.\d+)?", r"\d+:\d\d:\d\d(\.\d+)?"
_HOURS_OF_A_RACE = 3
_SAMPLE = 500
_WHOLE_DAYS = r"-?\d+ days?"  # as pandas writes durations that have no hours
_FEW_LEVELS = 12


def clock_of(cells: Cells) -> str | None:
    """How a column's times are written; None if they are no times, or all in one unit."""
    filled = cells.text.filter(cells.filled)
    if len(filled) > _FEW_LEVELS and matches(filled, _WHOLE_DAYS).all():
        return HOURS_FIRST
    sample = _plainly(filled.take(sample_positions(len(filled), at_most=_SAMPLE)))
    times = sample.filter(_are_times(sample)).to_pylist()
    if 2 * len(times) <= len(sample) or matches(sample, _ISO_MONTHS).any() or _may_be_other(times):
        return None
    pairs, triples = (cells.text.filter(matches(cells.text, each)) for each in (_PAIR, _TRIPLE))
    return (
        MINUTES_FIRST
        if matches(pairs, r".*\..*").any() or _is_race(pairs, triples)
        else HOURS_FIRST
    )


def has_two_lengths(cells: Cells) -> bool:
    """Whether 12:30 stands beside 1:02:10, where it matters what it stands for."""
    return all(matches(cells.text, each).any() for each in (_PAIR, _TRIPLE))


def read_seconds(cells: Cells, clock: str) -> Readings:
    """Stored numbers are seconds already, as a duration in Parquet or in a sheet is."""
    series = cells.series
    if series.dtype.kind in "iuf":
        return read_numbers(cells)
    text = _plainly(cells.text)
    shaped, seconds = _are_times(text), np.where(matches(text, "0"), 0, np.nan)
    seconds[shaped] = _seconds(pc.extract_regex(text.filter(shaped), f"^(?:{_TIME})$"), clock)
    values = cells.by_row(seconds, np.nan)
    if series.dtype == object:
        stored = np.array([isinstance(each, Real) for each in series], bool)
        values[stored] = series[stored].to_numpy(np.float64)
    by_mark = dict.fromkeys(SECONDS.conventions, values)
    return Readings(cells, SECONDS, cells.by_row(cells.filled), by_mark)


def _plainly(text: pa.Array) -> pa.Array:
    for pattern, plain in _REWRITES:
        text = pc.replace_substring_regex(text, pattern, plain)
    return text


def _are_times(text: pa.Array) -> np.ndarray:
    return matches(text, _TIME) & matches(text, r".*\d.*") & ~matches(text, _ISO_MONTHS)


def _may_be_other(times: list[str]) -> bool:
    """Alone, 5m may be metres and 1990s a decade. Beside 1W and 2Y, 1M is a month."""
    written = "|".join(times).lower()
    if re.search(r"\d ?m(?![a-z])", written) and not re.search(r"\d ?[hs]|:|pt", written):
        return True
    units = {tuple(re.findall(r"(m[so]|[a-z])[a-z]*", text.lower())) for text in times}
    return len(units) == 1 and not re.search(r":|[ap]\.?m|[a-z][^\d|]*\d", written)


def _is_race(pairs: pa.Array, triples: pa.Array) -> bool:
    """Race times drop the hour when it is 0: 59:30 stands beside 1:02:10."""
    if not len(pairs) or not len(triples) or matches(triples, "0.*").any():
        return False
    minutes, hours = _leading(pairs).max(), _leading(triples).max()
    return bool(minutes < 60 and (hours <= _HOURS_OF_A_RACE or minutes >= 24 > hours))


def _leading(text: pa.Array) -> np.ndarray:
    return pc.replace_substring_regex(text, ":.*", "").cast(pa.float64()).to_numpy()


def _seconds(parts: pa.StructArray, clock: str) -> np.ndarray:
    def amount(name: str) -> np.ndarray:
        return pc.utf8_lpad(parts.field(name), 1, "0").cast(pa.float64()).to_numpy()

    def says(pattern: str) -> np.ndarray:
        return matches(parts.field("half"), pattern) | matches(parts.field("bare_half"), pattern)

    hour = amount("first") + amount("bare")
    hour = np.select([says("(?i)a"), says("(?i)p")], [hour % 12, hour % 12 + 12], hour)
    on_clock = 3600 * hour + 60 * amount("second") + amount("third")
    if clock == MINUTES_FIRST:
        on_clock = np.where(matches(parts.field("third"), ""), on_clock / 60, on_clock)
    in_units = sum(amount(name) * length for name, (_, length) in _UNITS.items())
    sign = np.where(matches(parts.field("sign"), "-"), -1, 1)
    # Python writes minus an hour as -1 days +23:00:00, with the sign on the days alone.
    return sign * in_units + np.where(in_units > 0, on_clock, sign * on_clock)
