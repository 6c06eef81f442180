"""JSON and JSON Lines: plain records, GeoJSON, and OGC Moving Features."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import count
from typing import Any

from app.export.geojson import uncut
from app.ingest import layout
from app.ingest.options import ReadOptions, UnreadableError
from app.ingest.readers.block import Block, Numbered, Record, crs_unless_wgs_84, from_records
from app.ingest.readers.json_values import JsonStream
from app.ingest.sources import Content, numbered_lines
from model.tracks.rules import RowOutcome

DECODED_KEYS = {"lat", "shipname", "callsign"}  # without these, AIS-catcher passed on only the sentences
MAX_DEPTH = 64
TOO_DEEP = f"it is nested more than {MAX_DEPTH} levels deep."


def read_document(content: Content, options: ReadOptions, label: str) -> Iterator[Block]:
    finder = RecordFinder(label)
    records = (
        record for value in JsonStream(content.text(options.encoding)) for record in finder.within(value)
    )
    return _blocks(enumerate(records, 1), options, finder)


def read_lines(content: Content, options: ReadOptions, label: str) -> Iterator[Block]:
    finder = RecordFinder(label)

    def records(line: str) -> Iterable[Record | RowOutcome]:
        try:
            return finder.within(json.loads(line.rstrip().removesuffix(",")))
        except ValueError:
            return [RowOutcome.malformed]

    lines = numbered_lines(content.text(options.encoding))
    return _blocks(((number, record) for number, line in lines for record in records(line)), options, finder)


def _blocks(rows: Iterable[Numbered], options: ReadOptions, finder: "RecordFinder") -> Iterator[Block]:
    try:
        yield from (replace(block, crs=finder.crs) for block in from_records(rows, options))
    except RecursionError:
        raise UnreadableError(TOO_DEEP) from None


def track_ids(label: str) -> Iterator[str]:
    """Ids for a file's tracks that have none."""
    return (f"{label}-{number}" if number > 1 else label for number in count(1))


def refuse_error_reply(record: Mapping[str, object]) -> None:
    """AISHub answers a request that it refuses with status 200, and a record that says so."""
    if (error := record.get("ERROR")) and str(error).lower() != "false":
        message = str(record.get("ERROR_MESSAGE") or error)[:200]
        raise UnreadableError(f"it holds no data, only the provider's error {message!r}. Download it again.")


class RecordFinder:
    """Finds the positions in JSON values, each as a flat record with keys such as `MetaData.MMSI`."""

    def __init__(self, label: str) -> None:
        self._track_ids = track_ids(label)
        self.crs: str | None = None  # GeoJSON no longer has one, but GIS programs still write it

    def within(self, value: Any, depth: int = 0) -> Iterator[Record | RowOutcome]:
        if depth > MAX_DEPTH:
            raise UnreadableError(TOO_DEEP)
        if isinstance(value, list):
            for element in value:
                yield from self.within(element, depth + 1)
        elif not isinstance(value, dict):
            yield RowOutcome.malformed
        elif "features" in value or isinstance(value.get("msgs"), list):  # the latter is AIS-catcher's
            self._note_crs(value)
            yield from self.within(value.get("features", value.get("msgs")), depth + 1)
        elif isinstance(shape := value.get("temporalGeometry") or value.get("geometry", value), dict) and (
            "coordinates" in shape and "type" in shape
        ):
            self._note_crs(value)
            yield from self._feature(value, shape, depth)
        elif "ERROR" in value and value.keys() & {"USERNAME", "RECORDS", "ERROR_MESSAGE"}:
            refuse_error_reply(value)
        elif "rxtime" in value and _is_list_of(value.get("nmea"), str) and not value.keys() & DECODED_KEYS:
            from app.ingest.readers import nmea

            decoded = nmea.message_in(value["nmea"])
            yield (
                decoded
                if isinstance(decoded, RowOutcome)
                else {"type": decoded["message_type"], **decoded, **value, "nmea": None}
            )
        else:
            yield from self._plain(_flat(value, depth), depth)

    def _note_crs(self, value: dict[str, Any]) -> None:
        if "crs" in value and (code := re.search(r"EPSG\W+(?:0/)?(\d{4,6})\b", str(value["crs"]))):
            self.crs = crs_unless_wgs_84(f"EPSG:{code[1]}")

    def _plain(self, record: dict[str, Any], depth: int) -> Iterator[Record | RowOutcome]:
        """A record that has no position but holds a list of records is their envelope, or their track."""
        inner = [
            value
            for key, value in record.items()
            if isinstance(value, list) and (key == "positions" or _is_list_of(value, dict))
        ]
        if not inner or layout.has_position(list(record), ReadOptions()):
            yield {key: value for key, value in record.items() if not isinstance(value, list)}
            return
        identity = identity_in(record)
        if any(key.endswith("points") for key in record):
            identity["id"] = identity.get("id") or next(self._track_ids)
        for found in self.within(inner, depth + 1):
            yield found if isinstance(found, RowOutcome) else {**identity, **found}

    def _feature(
        self, feature: dict[str, Any], shape: dict[str, Any], depth: int
    ) -> Iterator[Record | RowOutcome]:
        properties = feature.get("properties")
        record = {"id": feature.get("id")} | (
            _flat(properties, depth) if isinstance(properties, dict) else {}
        )
        # The geometry comes first, and a position among the properties is left for --column to choose.
        record = {f"properties.{key}" if _is_coordinate(key) else key: value for key, value in record.items()}
        coordinates = shape["coordinates"]
        series = {key: _joined(value) for key, value in record.items() if isinstance(value, list)}
        if not _is_list_of(coordinates, list):
            yield _at(coordinates, record | {key: next(iter(values), None) for key, values in series.items()})
            return
        if "polygon" in str(shape["type"]).lower():
            yield RowOutcome.not_a_position
            return
        series |= {"time": shape["datetimes"]} if isinstance(shape.get("datetimes"), list) else {}
        positions = _line(coordinates, {len(values) for values in series.values()})
        series = {key: values for key, values in series.items() if len(values) == len(positions)}
        identity = identity_in(record)
        identity["id"] = next(self._track_ids) if identity.get("id") is None else identity["id"]
        if not layout.roles_of(series) & {"time"} and "trajectory_id" not in layout.roles_of(identity):
            identity["trajectory_id"] = identity["id"]  # nothing else could keep two lines apart
        for at, position in enumerate(positions):
            yield _at(position, identity | {key: values[at] for key, values in series.items()})


def _at(position: Any, record: dict[str, Any]) -> Record | RowOutcome:
    if not isinstance(position, list) or len(position) < 2:
        return RowOutcome.bad_position
    return record | {"lon": position[0], "lat": position[1]}


def _line(coordinates: list[Any], series_lengths: set[int]) -> list[Any]:
    """The positions of a line of one part or several, less those that only mark a cut at the antimeridian."""
    positions = _joined(coordinates) if _is_list_of(coordinates[0], list) else coordinates
    if positions is coordinates or len(positions) in series_lengths:
        return positions
    return uncut([part for part in coordinates if isinstance(part, list)])


def _joined(parts: list[Any]) -> list[Any]:
    return [value for part in parts for value in (part if isinstance(part, list) else [part])]


def _flat(value: dict[str, Any], depth: int, prefix: str = "") -> dict[str, Any]:
    if depth > MAX_DEPTH:
        raise UnreadableError(TOO_DEEP)
    flat = {}
    for key, inner in value.items():
        if isinstance(inner, dict):
            flat.update(_flat(inner, depth + 1, f"{prefix}{key}."))
        else:
            flat[prefix + key] = inner
    return flat


def identity_in(record: dict[str, Any]) -> dict[str, Any]:
    """What a track or an envelope says of every position in it."""
    single = {key: value for key, value in record.items() if not isinstance(value, list)}
    single.pop("length_m", None)  # the track's own
    return {
        key: value for key, value in single.items() if layout.roles_of([key]) & set(layout.IDENTITY_ROLES)
    }


def _is_coordinate(key: str) -> bool:
    return (layout.role_of(key) or [""])[0] in ("lon", "lat")


def _is_list_of(value: Any, kind: type) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], kind)
