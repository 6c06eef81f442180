"""NMEA sentences, decoded by pyais. A sentence carries no date, so its time is the one logged beside it."""

import re
from collections.abc import Iterable, Iterator
from enum import Enum

from pyais.exceptions import AISBaseException
from pyais.messages import AISSentence, TagBlock

from app.ingest.options import ReadOptions
from app.ingest.readers.block import Block, Numbered, Record, from_records
from app.ingest.sources import Content, numbered_lines
from model.tracks.rules import RowOutcome

# The fields of pyais's messages, by the column that each becomes.
POSITION = {name: name for name in ("lon", "lat", "speed", "course", "heading", "status")}
STATIC = {name: name for name in ("shipname", "ship_type", "imo", "callsign", "draught", "destination")}
STATIC |= {name: name for name in ("to_bow", "to_stern", "to_port", "to_starboard")}
STATIC |= {f"eta_{name}": name for name in ("month", "day", "hour", "minute")}
FIELDS = {5: STATIC, 19: POSITION | STATIC, 24: STATIC} | dict.fromkeys((1, 2, 3, 18, 27), POSITION)
NAMES = ("time", "mmsi", "message_type", *POSITION, *STATIC)
LINE = re.compile(
    r"(?P<before>[^\\!]{0,99})(?:\\(?P<tags>[^\\]*)\\)?(?P<sentence>!\w\wVD[MO],[^*]*\*\w\w)(?P<after>.*)"
)
LOGGED_TIME = re.compile(r"(?<![\w.])\d{10}(?:\d{3})?(?:\.\d+)?(?!\w)|\d{1,4}[-/.]\w+[-/.][^,;\t\]]+")
POSITION_BITS = {1: 128, 2: 128, 3: 128, 18: 124, 19: 124, 27: 94}  # up to the end of the course
FRAGMENT_WITHIN_LINES = 1000  # sequence numbers run from 0 to 9, so a later fragment is another message's


def read(content: Content, options: ReadOptions) -> Iterator[Block]:
    return from_records(_rows(numbered_lines(content.text(options.encoding))), options, NAMES)


def _rows(lines: Iterable[tuple[int, str]]) -> Iterator[Numbered]:
    """A row for every line. A message of several lines is the row of its first."""
    waiting: dict[tuple[object, ...], list[tuple[int, AISSentence, str | None]]] = {}
    for number, line in lines:
        parsed = _parse(line)
        if isinstance(parsed, RowOutcome):
            yield number, parsed
            continue
        sentence, time, origin = parsed
        key = (origin, sentence.channel, sentence.seq_id, sentence.frag_cnt)
        parts = waiting.pop(key, [])
        if parts and (sentence.frag_num != len(parts) + 1 or number - parts[0][0] > FRAGMENT_WITHIN_LINES):
            yield from ((at, RowOutcome.lost_fragment) for at, _, _ in parts)
            parts = []
        parts.append((number, sentence, time))
        if sentence.frag_num != len(parts):
            yield number, RowOutcome.lost_fragment
        elif len(parts) < sentence.frag_cnt:
            waiting[key] = parts
        else:
            numbers, sentences, times = zip(*parts, strict=True)
            yield (
                numbers[0],
                _decode(AISSentence.assemble_from_iterable(sentences), next(filter(None, times), None)),
            )
            yield from ((at, RowOutcome.not_a_position) for at in numbers[1:])
    yield from ((at, RowOutcome.lost_fragment) for parts in waiting.values() for at, _, _ in parts)


def _parse(line: str) -> tuple[AISSentence, str | None, object] | RowOutcome:
    """The sentence, its time, and what its fragments have in common: their group, or else their station."""
    found = LINE.fullmatch(line.strip())
    if not found:
        return RowOutcome.not_a_position if re.match(r"(\\[^\\]*\\)?\$", line) else RowOutcome.malformed
    try:
        sentence = AISSentence(found["sentence"].encode())
    except AISBaseException:
        return RowOutcome.malformed
    if not sentence.is_valid:
        return RowOutcome.bad_checksum
    logged = LOGGED_TIME.search(f"{found['after']},{found['before']}"[:300])
    time = logged[0] if logged else None
    if not found["tags"]:
        return sentence, time, None
    tags = TagBlock(found["tags"].encode())
    tags.init()  # type: ignore[no-untyped-call,unused-ignore]
    if not tags.is_valid:
        return RowOutcome.bad_checksum
    return (
        sentence,
        tags.receiver_timestamp or time,
        tags.group.group_id if tags.group else tags.source_station,
    )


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
