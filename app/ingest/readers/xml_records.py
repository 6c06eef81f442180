"""XML: GPX, and lists of records such as AISHub's."""

from collections.abc import Iterator
from xml.parsers import expat

from app.ingest import layout
from app.ingest.options import ReadOptions, UnreadableError
from app.ingest.readers.block import Block, Numbered, from_records
from app.ingest.readers.json_records import MAX_DEPTH, TOO_DEEP, identity_in, refuse_error_reply, track_ids
from app.ingest.sources import MAX_LINE_CHARS, Content
from model.tracks.rules import RowOutcome

GPX_NAMES = ("lon", "lat", "time", "speed_m_s", "course", "vessel_id", "vessel_name")
TRACKS, POINTS = ("trk", "rte"), ("trkpt", "rtept")


def read_gpx(content: Content, options: ReadOptions, label: str) -> Iterator[Block]:
    return from_records(GpxParser(label).rows(content), options, GPX_NAMES)


def read(content: Content, options: ReadOptions) -> Iterator[Block]:
    return from_records(RecordParser(options).rows(content), options)


class Parser:
    """Turns a stream of elements into rows, within the limits on size and depth."""

    def __init__(self) -> None:
        self._open: list[str] = []
        self._text = ""
        self._rows: list[Numbered] = []
        self._xml = expat.ParserCreate()
        self._xml.StartElementHandler, self._xml.EndElementHandler = self._start, self._end
        self._xml.CharacterDataHandler, self._xml.EntityDeclHandler = self._characters, self._entity

    def rows(self, content: Content) -> Iterator[Numbered]:
        given_bytes = 0
        while True:
            chunk = content.read(MAX_LINE_CHARS)
            try:
                self._xml.Parse(chunk, not chunk)
            except (expat.ExpatError, LookupError, ValueError) as error:
                raise UnreadableError(f"it is not valid XML ({error}).") from None
            given_bytes += len(chunk)
            if max(given_bytes - self._xml.CurrentByteIndex, len(self._text)) > 2 * MAX_LINE_CHARS:
                raise UnreadableError(f"it has an element of more than {MAX_LINE_CHARS:,} characters.")
            yield from self._rows
            self._rows.clear()
            if not chunk:
                return

    def opened(self, tag: str, attributes: dict[str, str]) -> None:
        raise NotImplementedError

    def closed(self, tag: str, text: str) -> None:
        raise NotImplementedError

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._text = ""
        self._open.append(tag.rpartition(":")[2])
        if len(self._open) > MAX_DEPTH:
            raise UnreadableError(TOO_DEEP)
        self.opened(self._open[-1], attributes)

    def _characters(self, text: str) -> None:
        self._text += text

    def _end(self, _: str) -> None:
        text, self._text = self._text.strip(), ""
        self.closed(self._open.pop(), text)

    def _entity(self, *_: object) -> None:
        raise UnreadableError("it declares XML entities, which no list of positions has a use for.")


class GpxParser(Parser):
    """Each track or route is a vessel, named after the file. Waypoints are places, not fixes."""

    def __init__(self, label: str) -> None:
        super().__init__()
        self._track_ids = track_ids(label)
        self._track: dict[str, object] = {}
        self._point: dict[str, object] = {}
        self._point_line = 0

    def opened(self, tag: str, attributes: dict[str, str]) -> None:
        if tag in TRACKS:
            self._track = {"vessel_id": next(self._track_ids)}
        elif tag in POINTS:
            self._point = self._track | {"lon": attributes.get("lon"), "lat": attributes.get("lat")}
            self._point_line = self._xml.CurrentLineNumber
        elif tag == "wpt":
            self._rows.append((self._xml.CurrentLineNumber, RowOutcome.not_a_position))

    def closed(self, tag: str, text: str) -> None:
        if tag in POINTS:
            self._rows.append((self._point_line, self._point))
            self._point = {}
        elif tag == "name" and self._open and self._open[-1] in TRACKS:
            self._track["vessel_name"] = text
        elif tag in ("time", "course", "speed"):
            self._point["speed_m_s" if tag == "speed" else tag] = text


class RecordParser(Parser):
    """A record is an element whose attributes, or the texts of its children, name a position."""

    def __init__(self, options: ReadOptions) -> None:
        super().__init__()
        self._options = options
        self._elements: list[tuple[int, dict[str, str]]] = []  # each open one's line and fields
        self._record_tags: set[str] = set()

    def opened(self, tag: str, attributes: dict[str, str]) -> None:
        self._elements.append((self._xml.CurrentLineNumber, attributes))

    def closed(self, tag: str, text: str) -> None:
        line, fields = self._elements.pop()
        if tag in self._record_tags or layout.has_position(list(fields), self._options):
            self._record_tags.add(tag)
            around = {key: value for _, outer in self._elements for key, value in identity_in(outer).items()}
            self._rows.append((line, around | fields))
        elif self._elements:
            parent = self._elements[-1][1]
            parent |= fields | ({tag: text} if text else {})
            layout.refuse_too_many(parent)
        elif not self._record_tags:
            refuse_error_reply(fields | {tag: text})
            if fields.get("RECORDS") != "0":
                raise layout.no_position([tag, *fields])
