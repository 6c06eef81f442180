"""NMEA sentences, decoded by pyais. A sentence carries no date, so its time is the one logged beside it."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from enum import Enum
from functools import reduce
from operator import xor
from typing import NamedTuple

from pyais.exceptions import AISBaseException
from pyais.messages import AISSentence, TagBlock

from app.ingest.options import ReadOptions
from app.ingest.readers.block import Block, Numbered, Record, from_records
from app.ingest.sources import Content, numbered_lines
from model.tracks.rules import RowOutcome

# The fields of pyais's messages, by the column that each becomes.
POSITION = {name: name for name in ("lon", "lat", "speed", "course", "heading", "status")}
STATIC = {name: name for name in ("shipname", "imo", "callsign", "draught", "destination")} | {
    "shiptype": "ship_type"
}
STATIC |= {name: name for name in ("to_bow", "to_stern", "to_port", "to_starboard")}
STATIC |= {f"eta_{name}": name for name in ("month", "day", "hour", "minute")}
FIELDS = {5: STATIC, 19: POSITION | STATIC, 24: STATIC} | dict.fromkeys((1, 2, 3, 18, 27), POSITION)
NAMES = ("time", "mmsi", "message_type", *POSITION, *STATIC)
LINE = re.compile(
    r"(?P<before>[^\\!]{0,99})(?:\\(?P<tags>[^\\]*)\\)?(?P<sentence>!\w\wVD[MO],[^*]*\*\w\w)(?P<after>.*)"
)
OTHER_LINE = re.compile(r"[^\\$]{0,99}(?:\\[^\\]*\\)?\$(?P<fields>[^*]*)(?:\*(?P<checksum>\w\w))?.*")
LOGGED_TIME = re.compile(
    r"(?<![\w.])(?:(?P<epoch>\d{10}(?:\d{3})?(?:\.\d+)?)(?!\w)"
    r"|(?P<date>(?:19|20)\d{6}|\d{1,4}[-/. ]\w{1,9}[-/. ]\d{1,4}|[A-Z][a-z]{2,8} \d\d?,? \d{4})"
    r"[-T_,;:|\s\"]{0,4}"
    r"(?P<hour>\d\d?)[-:.]?(?P<minute>\d\d)(?:[-:.]?(?P<second>\d\d(?:\.\d+)?))?(?!\d)"
    r"(?P<zone>(?: ?[AP]M)?(?: ?(?:Z|UTC|GMT))?(?:[+-]\d\d?(?::?\d\d)?| [+-]\d\d:?\d\d)?))"
)
TRAILED_STATION = re.compile(r",([rbB]\w+)")  # as the US Coast Guard logs the receiver, after the sentence
CLOCK_FIELDS = {"RMC": 1, "ZDA": 1, "GGA": 1, "GNS": 1, "GLL": 5}  # where a GPS sentence has the time of day
CLOCK_WITHIN_LINES = 1000  # a GPS speaks every second or so; after this many lines it has gone silent
POSITION_BITS = {1: 128, 2: 128, 3: 128, 18: 124, 19: 124, 27: 94}  # up to the end of the course
FRAGMENT_WITHIN_LINES = 1000  # sequence numbers run from 0 to 9, so a later fragment is another message's


def read(content: Content, options: ReadOptions, received: str | None = None) -> Iterator[Block]:
    lines = numbered_lines(content.text(options.encoding))
    return from_records(_rows(lines, received), options, NAMES)


def message_in(sentences: Iterable[object]) -> Record | RowOutcome:
    """The one message that some sentences make up."""
    return next(_rows(enumerate(map(str, sentences))))[1]


class Clock:
    """The time that the lines between AIS sentences give: Gatehouse's `$PGHP`, or the boat's own GPS."""

    def __init__(self) -> None:
        self._for_next: datetime | None = None
        self._gps: datetime | None = None
        self._gps_line = 0

    def time_of(self, number: int) -> str | None:
        """For the AIS sentence on that line."""
        time, self._for_next = self._for_next, None
        time = time or (self._gps if number - self._gps_line <= CLOCK_WITHIN_LINES else None)
        return time.isoformat() if time else None

    def hear(self, number: int, line: str) -> RowOutcome:
        """Take the time from a line that is not AIS, and say what the line is."""
        self._for_next = None
        if not (found := OTHER_LINE.fullmatch(line)):
            return RowOutcome.malformed
        checksum = f"{reduce(xor, found['fields'].encode(), 0):02X}"
        fields = found["fields"].split(",")
        if checksum == (found["checksum"] or checksum).upper():
            with suppress(ValueError, IndexError, OverflowError):
                if fields[:2] == ["PGHP", "1"]:
                    year, month, day, hour, minute, second, ms = map(int, fields[2:9])
                    self._for_next = datetime(year, month, day, hour, minute, second, 1000 * ms, UTC)
                elif time := self._gps_time(fields[0][2:], fields):
                    self._gps, self._gps_line = time, number
        return RowOutcome.not_a_position

    def _gps_time(self, kind: str, fields: list[str]) -> datetime | None:
        if kind not in CLOCK_FIELDS or "V" in fields[2:7]:  # void: the receiver has no fix, and may guess
            return None
        clock = fields[CLOCK_FIELDS[kind]]
        of_day = timedelta(hours=int(clock[:2]), minutes=int(clock[2:4]), seconds=float(clock[4:]))
        if kind in ("RMC", "ZDA"):
            date = fields[9] if kind == "RMC" else fields[2] + fields[3] + fields[4][-2:]
            return datetime.strptime(date, "%d%m%y").replace(tzinfo=UTC) + of_day
        if self._gps is None:
            return None
        time = self._gps.replace(hour=0, minute=0, second=0, microsecond=0) + of_day
        return time + timedelta(days=round((self._gps - time) / timedelta(days=1)))  # across midnight


class Line(NamedTuple):
    """An AIS sentence, and what was logged with it."""

    number: int
    sentence: AISSentence
    time: str | None
    numbering: tuple[object, ...]  # what the lines of one message share: first, any tag blocks' group
    station: str | None


class Decoder:
    """One sender's lines, as a row for each. A message of several lines is the row of its first."""

    def __init__(self) -> None:
        self._clock = Clock()
        self._waiting: list[list[Line]] = []  # the fragments so far of each unfinished message, oldest first

    def rows(self, number: int, text: str, received: str | None = None) -> Iterator[Numbered]:
        """Those that this line completes. `received` is the time of a sentence that has no other."""
        while self._waiting and number - self._waiting[0][0].number > FRAGMENT_WITHIN_LINES:
            yield from _lost(self._waiting.pop(0))
        if not (found := LINE.fullmatch(text.strip())):
            yield number, self._clock.hear(number, text.strip())
            return
        line, time_nearby = _parse(number, found), self._clock.time_of(number)
        if isinstance(line, RowOutcome):
            yield number, line
            return
        if not line.time:
            line = line._replace(time=time_nearby)
        parts = self._take_before(line) if line.sentence.frag_cnt > 1 else []
        if line.sentence.frag_num != len(parts) + 1:
            yield from _lost(parts)
            parts = []
        parts.append(line)
        if line.sentence.frag_num != len(parts):
            yield from _lost(parts)
        elif len(parts) < line.sentence.frag_cnt:
            self._waiting.append(parts)
        else:
            whole = AISSentence.assemble_from_iterable([part.sentence for part in parts])
            yield parts[0].number, _decode(whole, next((part.time for part in parts if part.time), received))
            yield from ((part.number, RowOutcome.not_a_position) for part in parts[1:])

    def unfinished(self) -> Iterator[Numbered]:
        """The rows that are left once the lines have ended."""
        return _lost(part for parts in self._waiting for part in parts)

    def _take_before(self, line: Line) -> list[Line]:
        """The waiting fragments with this one's numbers, from its own station, since stations count alike.

        In a group of tag blocks, only one line need name the station.
        """
        alike = [parts for parts in self._waiting if parts[0].numbering == line.numbering]
        own = [parts for parts in alike if parts[0].station == line.station]
        if not own and line.numbering[0] is not None and line.sentence.frag_num > 1:
            own = [parts for parts in alike if not (parts[0].station and line.station)]
        if not own:
            return []
        self._waiting = [parts for parts in self._waiting if parts is not own[-1]]
        return own[-1]


def _rows(lines: Iterable[tuple[int, str]], received: str | None = None) -> Iterator[Numbered]:
    decoder = Decoder()
    for number, text in lines:
        yield from decoder.rows(number, text, received)
    yield from decoder.unfinished()


def _lost(parts: Iterable[Line]) -> Iterator[Numbered]:
    return ((part.number, RowOutcome.lost_fragment) for part in parts)


def _parse(number: int, found: re.Match[str]) -> Line | RowOutcome:
    try:
        sentence = AISSentence(found["sentence"].encode())
    except AISBaseException:
        return RowOutcome.malformed
    if not sentence.is_valid:
        return RowOutcome.bad_checksum
    logged = LOGGED_TIME.search(f"{found['after']},{found['before']}"[:300])
    time = logged and (
        logged["epoch"] or "{date} {hour}:{minute}:{second}{zone}".format(**logged.groupdict("00"))
    )
    numbering = sentence.seq_id, sentence.channel, sentence.frag_cnt
    if not found["tags"]:
        station = TRAILED_STATION.search(found["after"])
        return Line(number, sentence, time, (None, *numbering), station and station[1])
    tags = TagBlock(found["tags"].encode())
    tags.init()  # type: ignore[no-untyped-call,unused-ignore]
    if not tags.is_valid:
        return RowOutcome.bad_checksum
    group = tags.group.group_id if tags.group else None
    return Line(number, sentence, tags.receiver_timestamp or time, (group, *numbering), tags.source_station)


def _decode(sentence: AISSentence, time: str | None) -> Record | RowOutcome:
    try:
        message = sentence.decode()
    except (AISBaseException, ValueError):
        return RowOutcome.malformed
    if message.mmsi is None or 6 * len(sentence.payload) < POSITION_BITS.get(sentence.ais_id, 0):
        return RowOutcome.malformed
    fields = FIELDS.get(sentence.ais_id) or {"lon": "lon", "lat": "lat"}
    record = {"time": time, "mmsi": message.mmsi, "message_type": sentence.ais_id}
    for name, field in fields.items():
        value = getattr(message, field, None)
        record[name] = value.value if isinstance(value, Enum) else value
    return record
