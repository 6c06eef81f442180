"""GPX: each track or route is a vessel, named after the file. Waypoints are places, not fixes."""

from collections.abc import Iterator
from xml.parsers import expat

from app.ingest.options import ReadOptions, UnreadableError
from app.ingest.readers.block import Block, Numbered, from_records
from app.ingest.readers.json_records import MAX_DEPTH, TOO_DEEP, track_ids
from app.ingest.sources import MAX_LINE_CHARS, Content
from model.tracks.geodesy import KNOT_M_S
from model.tracks.rules import RowOutcome

NAMES = ("lon", "lat", "time", "sog_kn", "cog_deg", "vessel_id", "vessel_name")
TRACKS, POINTS = ("trk", "rte"), ("trkpt", "rtept")


def read(content: Content, options: ReadOptions, stem: str) -> Iterator[Block]:
    return from_records(GpxParser(stem).rows(content), options, NAMES)


class GpxParser:
    def __init__(self, stem: str) -> None:
        self._track_ids = track_ids(stem)
        self._open: list[str] = []
        self._text = ""
        self._track: dict[str, object] = {}
        self._point: dict[str, object] = {}
        self._point_line = 0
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
                raise UnreadableError(f"it is not valid GPX ({error}).") from None
            given_bytes += len(chunk)
            if max(given_bytes - self._xml.CurrentByteIndex, len(self._text)) > 2 * MAX_LINE_CHARS:
                raise UnreadableError(f"it has an element of more than {MAX_LINE_CHARS:,} characters.")
            yield from self._rows
            self._rows.clear()
            if not chunk:
                return

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag, self._text = tag.rpartition(":")[2], ""
        if not self._open and tag != "gpx":
            raise UnreadableError("it is XML, but not GPX.")
        self._open.append(tag)
        if len(self._open) > MAX_DEPTH:
            raise UnreadableError(TOO_DEEP)
        if tag in TRACKS:
            self._track = {"vessel_id": next(self._track_ids)}
        elif tag in POINTS:
            self._point = self._track | {"lon": attributes.get("lon"), "lat": attributes.get("lat")}
            self._point_line = self._xml.CurrentLineNumber
        elif tag == "wpt":
            self._rows.append((self._xml.CurrentLineNumber, RowOutcome.not_a_position))

    def _characters(self, text: str) -> None:
        self._text += text

    def _end(self, _: str) -> None:
        tag, text = self._open.pop(), self._text.strip()
        if tag in POINTS:
            self._rows.append((self._point_line, self._point))
            self._point = {}
        elif tag == "name" and self._open[-1] in TRACKS:
            self._track["vessel_name"] = text
        elif tag in ("time", "course"):
            self._point["time" if tag == "time" else "cog_deg"] = text
        elif tag == "speed" and text.replace(".", "", 1).isdecimal():
            self._point["sog_kn"] = float(text) / KNOT_M_S

    def _entity(self, *_: object) -> None:
        raise UnreadableError("it declares XML entities, which GPX has no use for.")
