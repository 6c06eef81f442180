"""Cells as instants: seconds since 1970 in UTC, to the microsecond."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import lru_cache
from typing import Literal, NamedTuple, Self, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.ingest.numbers import floats, mostly_match
from app.ingest.options import DateOrder, UnreadableError
from model.arrays import Floats

EPOCH_RANGE_S = (6e8, 6e9)  # 1989 to 2160: narrow enough for the size of a number to show its unit
SERIAL_RANGE = (32_509, 54_789)  # 1989 to 2050, in a spreadsheet's days; short of modified Julian dates
SERIAL_1970 = 25_569
MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
CLOCK = r"^\s*\d\d?[:.]\d\d([:.]\d\d|\s|[AaPpZ+-]|$)|^\s*\d{4}(\d\d)?\s*(Z|UTC)"
PARTS = (
    r"(?i)^\s*(?:[a-z]{3,9},\s+)?(?P<date>\d{8}|\w{1,9}[-/. ]+\w{1,9}[-/., ]+\d{1,4})"
    r"(?:[T_,\s\p{Z}]+(?P<hour>[01]?\d|2[0-3])[:.]?(?P<minute>[0-5]\d)"
    r"(?:[:.]?(?P<second>(?:[0-5]\d|60)(?:[.,]\d+)?))?[\s\p{Z}]*(?P<half>[AP]M)?"
    r"\s*(?P<utc>Z|UTC|GMT)?\s*(?:(?P<zone_hours>[+-]\d\d?):?(?P<zone_minutes>\d\d)?(?:\s*[a-z]{3,5})?)?)?\s*$"
)
ETA = re.compile(r"(\w+[-/. ]\w+(?:[-/., ]+\d+)??)[T\s]+(\d\d?):(\d\d)[\d:.]*\s*(?:Z|UTC|GMT|\+00:?0*)?")


Clock = Literal["fraction", "hours", "hhmm", "hhmmss", "seconds"]  # how a number gives the time of day
Kind = Literal["moment", "date", "clock"]
DATE_TEXT = r"(?:[a-z]{3,9},\s+)?(?:\d{1,4}[-/. ]+\w{1,9}|[a-z]{3,9}[-/. ]+\d\d?)[-/., ]+\d{1,4}"
MIDNIGHT = r"[T ](0?0:00(:00[.0]*)?|12:00(:00)? ?AM)\s*(Z|UTC|\+00(:?00)?)?$"
DATE_WORD, TIME_WORD = (
    "dat|day|dag|fecha|jour|ymd",
    "time(?!stamp)|zeit|ti?j?d$|hora|heure|ora$|utc|gmt|hhmm|hms|^hour$",
)
# Each kind of cell, and the word that its column's name must hold if the cell alone could be anything.
KINDS: list[tuple[Kind, str, str]] = [
    ("date", rf"{DATE_TEXT}", ""),
    ("date", rf"{DATE_TEXT}{MIDNIGHT}|(19|20)\d{{6}}|[345]\d{{4}}(\.0)?", f"^(?!.*time).*({DATE_WORD})"),
    ("moment", rf"{DATE_TEXT}[T_,\s]+\d\d?[:.]\d\d.*|(19|20)\d{{6}}[T_ ]?\d{{6}}Z?", ""),
    ("moment", r"1\d{9}(\d{3})*(\.\d+)?|[345]\d{4}(\.\d+)?", f"{DATE_WORD}|stamp|epoch"),
    (
        "clock",
        r"([01]?\d|2[0-3])(:[0-5]\d(:[0-5]\d([.,]\d+)?)?|(\.[0-5]\d){2})\s*([AP]M|Z|UTC|[+-][\d:]+)?",
        "",
    ),
    ("clock", r"0[.,]\d+(e-\d+)?|\d{1,6}(\.0+)?|\d{6}\.\d{1,3}|\d\d?\.\d\d", TIME_WORD),
    ("moment", r"1\d{9}(\d{3})*(\.\d+)?|[345]\d{4}(\.\d+)?", TIME_WORD),
]


def kind(name: str, cells: Sequence[str]) -> Kind | None:
    """What most of a column's first cells hold: a whole time, only a date, or only a time of day."""
    fitting = (
        found for found, cell, word in KINDS if re.search(word, name.lower()) and mostly_match(cells, cell)
    )
    return next(fitting, None)


class Format(NamedTuple):
    """What the bare numbers in a file's columns of date and time stand for."""

    is_serial: bool = False  # dates are a spreadsheet's count of days
    clock: Clock | None = None

    @classmethod
    def of(cls, dates: pa.Array | None, times: pa.Array | None) -> Self:
        """From the file's first rows."""
        days = _numbers(times if dates is None else dates)
        is_serial = np.isfinite(_serial_s(days)).sum() > 0.9 * len(days)
        is_serial &= dates is not None or (days % 1).any()  # whole numbers alone may be seconds of the day
        return cls(bool(is_serial), _clock(times) if dates is not None and times is not None else None)

    def joined(self, dates: pa.Array | None, times: pa.Array | None) -> pa.Array | None:
        """One column from a file's columns of date and of time."""
        if dates is None or times is None or pa.types.is_timestamp(times.type):
            return dates if times is None else times
        dates, times = (
            pc.replace_substring_regex(dates.cast(pa.string()), MIDNIGHT, ""),
            times.cast(pa.string()),
        )
        if self.is_serial:
            serial_s = _serial_s(np.floor(floats(dates)))
            dates = pc.coalesce(_stamps(serial_s * 1e6).cast(pa.date32()).cast(pa.string()), dates)
        if self.clock:
            value = floats(times) * {"fraction": 86_400, "hours": 3600, "hhmm": 100}.get(self.clock, 1)
            if self.clock.startswith("hhmm"):
                value = value // 10_000 * 3600 + value // 100 % 100 * 60 + value % 100
            value = np.round(value, 0 if self.clock == "fraction" else 6)
            clocks = _stamps(np.where((value >= 0) & (value < 86_400), value * 1e6, np.nan))
            times = pc.coalesce(clocks.cast(pa.time64("us")).cast(pa.string()), times)
        return pc.if_else(
            pc.match_substring_regex(times, CLOCK), pc.binary_join_element_wise(dates, times, " "), times
        )

    def seconds(
        self, cells: pa.Array, date_order: Callable[[], DateOrder | None], zone: str | None
    ) -> Floats:
        """NaN where a cell holds no time. `date_order` is asked only if a date is ambiguous."""
        time_s = _seconds(cells, date_order, zone)
        if self.is_serial:
            return np.fmax(time_s, _of_timestamps(_stamps(_serial_s(floats(cells)) * 1e6), zone))
        return time_s


def _clock(cells: pa.Array) -> Clock | None:
    clocks = _numbers(cells)
    if not len(clocks) or np.median(clocks) >= 240_000:
        return None
    if clocks.max() < 24 and (clocks % 1).any():
        return "fraction" if clocks.max() <= 1 else None  # such as 6.30, which is read as text
    if np.mean((clocks % 100 < 60) & (clocks // 100 % 100 < 60)) < 0.95:
        return "seconds"
    width = pc.max(pc.utf8_length(pc.utf8_trim_whitespace(cells.cast(pa.string())))).as_py()
    if clocks.max() < 24 and width < 3:
        return "hours"
    return "hhmm" if clocks.max() < 2400 and width < 5 else "hhmmss"


def _numbers(cells: pa.Array | None) -> Floats:
    """Those of the cells that are bare numbers."""
    if cells is None or pa.types.is_temporal(cells.type):
        return np.empty(0)
    values = floats(pc.unique(cells))
    return values[~np.isnan(values)]


def _serial_s(days: Floats) -> Floats:
    """To the second, since a serial number is seldom saved with the digits for more."""
    is_serial = (days >= SERIAL_RANGE[0]) & (days < SERIAL_RANGE[1])
    return np.where(is_serial, np.round((days - SERIAL_1970) * 86_400), np.nan)


def _stamps(time_us: Floats) -> pa.Array:
    return pa.array(np.round(time_us), from_pandas=True).cast(pa.int64(), safe=False).cast(pa.timestamp("us"))


def _seconds(cells: pa.Array, date_order: Callable[[], DateOrder | None], zone: str | None) -> Floats:
    if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type) or pa.types.is_decimal(cells.type):
        since_epoch = _since_epoch(floats(cells))
        if not np.isnan(since_epoch).all():
            return since_epoch
    if pa.types.is_timestamp(cells.type):
        return _of_timestamps(cells, zone)
    cells = cells.cast(pa.string())
    for iso in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            cells[:100].cast(iso)  # a cast is slow to fail, so try a few first
            return _of_timestamps(cells.cast(iso), zone)
    distinct = pc.dictionary_encode(cells.fill_null(""))
    since_epoch = _since_epoch(floats(distinct.dictionary))
    if np.isnan(since_epoch).any():
        since_epoch = np.fmax(since_epoch, _spelt_out(distinct.dictionary, date_order, zone))
    return since_epoch.take(np.asarray(distinct.indices, np.int64))


@lru_cache(maxsize=1 << 14)
def eta(text: str, date_order: DateOrder | None) -> str | None:
    """An estimated time of arrival as MM-DDTHH:MM. AIS marks one as unknown by a month 0 or an hour 24."""
    with suppress(ValueError, KeyError, OverflowError):
        if found := ETA.fullmatch(text):
            if readings := _readings(found[1]):
                [days] = {readings[date_order]} if date_order in readings else set(readings.values())
                month, day = datetime.fromtimestamp(days * 86_400, UTC).timetuple()[1:3]
            else:
                month, day = map(int, re.split(r"\D", found[1]))
            hour, minute = int(found[2]), int(found[3])
        elif (code := int(float(text))) < 1 << 20:  # AIS's own 20 bits
            month, day, hour, minute = code >> 16, code >> 11 & 31, code >> 6 & 31, code & 63
        elif code < 10**8:
            month, day, hour, minute = (code // 100**place % 100 for place in (3, 2, 1, 0))
        else:
            [time_s] = _since_epoch(np.array([float(code)]))
            month, day, hour, minute = datetime.fromtimestamp(time_s, UTC).timetuple()[1:5]
        return f"{datetime(2000, month, day, hour, minute, tzinfo=UTC):%m-%dT%H:%M}"  # a leap year
    return None


def settle_order(columns: Iterable[pa.Array]) -> DateOrder:
    """The one order of day, month and year that fits a file's dates."""
    possible: set[DateOrder] = set(get_args(DateOrder))
    example = ""
    for cells in columns:
        for text in pc.unique(_parts(pc.unique(cells.cast(pa.string())))["date"]).drop_null().to_pylist():
            if readings := _readings(text):
                possible &= readings.keys()
                example = example if example and len(set(readings.values())) == 1 else text
        if len(possible) <= 1:
            break
    if len(possible) != 1:
        cause = "no row shows" if possible else "its rows disagree on"
        raise UnreadableError(
            f"{cause} whether the day or the month comes first in dates such as {example}. "
            "Say which with --date-order dmy, mdy or ymd."
        )
    return possible.pop()


def _since_epoch(numbers: Floats) -> Floats:
    found = np.full(len(numbers), np.nan)
    for per_second in (1, 1e3, 1e6, 1e9):
        fits = (numbers >= EPOCH_RANGE_S[0] * per_second) & (numbers < EPOCH_RANGE_S[1] * per_second)
        found[fits] = np.round(numbers[fits] * (1e6 / per_second)) / 1e6
    return found


def _of_timestamps(stamps: pa.Array, zone: str | None) -> Floats:
    if zone and not stamps.type.tz:
        early, late = (
            pc.assume_timezone(stamps, zone, ambiguous=w, nonexistent=w) for w in ("earliest", "latest")
        )
        stamps = pc.if_else(
            pc.equal(early, late), early, None
        )  # the hour in which clocks change has no one time
    time_s = floats(stamps.cast(pa.timestamp("us", stamps.type.tz), safe=False).cast(pa.int64())) / 1e6
    return np.where((time_s > -3e10) & (time_s < 2.5e11), time_s, np.nan)  # years of four digits


def _parts(texts: pa.Array) -> dict[str, pa.Array]:
    texts = pc.replace_substring_regex(texts, r"^(\d{8})(\d{4}|\d{6})$", r"\1T\2")
    found = pc.extract_regex(texts, PARTS)
    return {field.name: part for field, part in zip(found.type, found.flatten(), strict=True)}


def _spelt_out(texts: pa.Array, date_order: Callable[[], DateOrder | None], zone: str | None) -> Floats:
    parts = _parts(texts)
    hour, minute, second, zone_hours, zone_minutes = (
        np.nan_to_num(floats(parts[name]))
        for name in ("hour", "minute", "second", "zone_hours", "zone_minutes")
    )
    half, utc, offset = (
        np.asarray(pc.utf8_upper(parts[name]).fill_null("")) for name in ("half", "utc", "zone_hours")
    )
    hour = np.where(half == "", hour, hour % 12 + 12 * (half == "PM"))
    dates = pc.dictionary_encode(parts["date"].fill_null(""))
    days = np.array([_day(text, date_order) for text in dates.dictionary.to_pylist()], float)
    clock_us = (days[np.asarray(dates.indices)] * 86_400 + hour * 3600 + minute * 60) * 1e6 + np.round(
        second * 1e6
    )
    offset_us = (zone_hours * 3600 + np.copysign(zone_minutes, zone_hours) * 60) * 1e6
    stamps = _stamps(clock_us - offset_us)
    return np.where((utc == "") & (offset == ""), _of_timestamps(stamps, zone), _of_timestamps(stamps, None))


def _day(text: str, date_order: Callable[[], DateOrder | None]) -> float:
    """Days since 1970."""
    readings = _readings(text)
    days = set(readings.values())
    if len(days) > 1:
        return readings[order] if (order := date_order()) and order in readings else np.nan
    return days.pop() if days else np.nan


def _readings(text: str) -> dict[DateOrder, int]:
    """The day that a date stands for, under each order in which it is a date at all."""
    fields = [text[:4], text[4:6], text[6:]] if text.isdigit() else re.split(r"[-/., ]+", text.lower())
    readings = {}
    for order in get_args(DateOrder):
        with suppress(ValueError):
            year, month, day = (fields[order.index(letter)] if len(fields) == 3 else "" for letter in "ymd")
            if len(year) in (2, 4) and len(day) <= 2:
                full_year = int(year) if len(year) == 4 else 1969 + (int(year) - 69) % 100  # as POSIX has it
                month_number = MONTHS.index(month[:3]) + 1 if month.isalpha() else int(month)
                readings[order] = (date(full_year, month_number, int(day)) - date(1970, 1, 1)).days
    return readings
