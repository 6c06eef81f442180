"""Cells as instants: seconds since 1970 in UTC, to the microsecond."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import lru_cache
from typing import get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.ingest.numbers import floats
from app.ingest.options import DateOrder, UnreadableError
from model.arrays import Floats

EPOCH_RANGE_S = (6e8, 6e9)  # 1989 to 2160: narrow enough for the size of a number to show its unit
MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
CLOCK = r"^\s*\d\d?[:.]\d\d([:.]\d\d|\s|[AaPpZ+-]|$)"
PARTS = (
    r"(?i)^\s*(?:[a-z]{3,9},\s+)?(?P<date>\d{8}|\w{1,9}[-/. ]+\w{1,9}[-/., ]+\d{1,4})"
    r"(?:[T_,\s\p{Z}]+(?P<hour>[01]?\d|2[0-3])[:.]?(?P<minute>[0-5]\d)"
    r"(?:[:.]?(?P<second>(?:[0-5]\d|60)(?:[.,]\d+)?))?[\s\p{Z}]*(?P<half>[AP]M)?"
    r"\s*(?P<utc>Z|UTC|GMT)?\s*(?:(?P<zone_hours>[+-]\d\d?):?(?P<zone_minutes>\d\d)?(?:\s*[a-z]{3,5})?)?)?\s*$"
)
ETA = re.compile(r"(\w+[-/. ]\w+(?:[-/., ]+\d+)??)[T\s]+(\d\d?):(\d\d)[\d:.]*\s*(?:Z|UTC|GMT|\+00:?0*)?")


def seconds(cells: pa.Array, date_order: Callable[[], DateOrder], zone: str | None) -> Floats:
    """NaN where a cell holds no time. `date_order` is asked only if a date can be read in several ways."""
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


def joined(dates: pa.Array | None, times: pa.Array | None) -> pa.Array | None:
    """One column from a file's columns of date and of time."""
    if dates is None or times is None or pa.types.is_timestamp(times.type):
        return dates if times is None else times
    dates = pc.replace_substring_regex(dates.cast(pa.string()), r"[T ]0?0:00(:00[.0]*)?Z?$", "")
    times = times.cast(pa.string())
    return pc.if_else(
        pc.match_substring_regex(times, CLOCK), pc.binary_join_element_wise(dates, times, " "), times
    )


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


def _spelt_out(texts: pa.Array, date_order: Callable[[], DateOrder], zone: str | None) -> Floats:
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
    stamps = (
        pa.array(clock_us - offset_us, from_pandas=True).cast(pa.int64(), safe=False).cast(pa.timestamp("us"))
    )
    return np.where((utc == "") & (offset == ""), _of_timestamps(stamps, zone), _of_timestamps(stamps, None))


def _day(text: str, date_order: Callable[[], DateOrder]) -> float:
    """Days since 1970."""
    readings = _readings(text)
    days = set(readings.values())
    return readings.get(date_order(), np.nan) if len(days) > 1 else days.pop() if days else np.nan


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
