"""The forms of passages and encounters in answers."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from app.schemas import CountedPage
from model.areas.passages import speeds_kn
from model.arrays import Floats, Ints
from model.tracks.geodesy import to_lon_lat
from model.tracks.records import Records

Rows = list[dict[str, Any]]


class Passage(BaseModel):
    """One stay of a vessel inside the area, cut to the times asked for."""

    vessel_id: str
    vessel_name: str | None
    ship_type: str | None
    enter_time: datetime
    exit_time: datetime
    length_m: float = Field(description="Distance sailed inside.")
    mean_speed_kn: float | None = Field(description="Null for a lone fix that reports no speed.")
    max_speed_kn: float | None
    nearest_m: float | None = Field(description="To the centre of a `circle`. Null for any other area.")
    nearest_time: datetime | None
    lon: float = Field(description="Where it was at `enter_time`.")
    lat: float


class PassagePage(CountedPage):
    passages: list[Passage]


class Encounter(BaseModel):
    """Two vessels near each other, cut to the times asked for."""

    vessel_ids: list[str] = Field(
        min_length=2, max_length=2, description="Any `vessel_id` asked for is first."
    )
    vessel_names: list[str | None] = Field(min_length=2, max_length=2)
    ship_types: list[str | None] = Field(min_length=2, max_length=2)
    start_time: datetime
    end_time: datetime
    nearest_m: float
    nearest_time: datetime
    lon: float = Field(description="Midway between them at `nearest_time`.")
    lat: float


class EncounterPage(CountedPage):
    encounters: list[Encounter]


class Vessel(NamedTuple):
    id: str
    name: str | None
    ship_type: str | None


def passages_out(found: Records, vessels: Mapping[int, Vessel]) -> Rows:
    columns = (
        *zip(*(vessels[number] for number in found["vessel"].tolist()), strict=True),
        *map(_times, (found["start_s"], found["end_s"])),
        *map(_numbers, (found["length_m"], *speeds_kn(found), found["nearest_m"])),
        _times(found["nearest_s"]),
        *_lon_lat(found["start_xyz"]),
    )
    return _rows(Passage, columns) if len(found) else []


def encounters_out(found: Records, vessels: Mapping[int, Vessel]) -> Rows:
    pairs = found["vessel"].tolist(), found["other"].tolist()
    each = [(vessels[a], vessels[b]) for a, b in zip(*pairs, strict=True)]
    columns = (
        *([(a[field], b[field]) for a, b in each] for field in range(len(Vessel._fields))),
        *map(_times, (found["start_s"], found["end_s"])),
        _numbers(found["nearest_m"]),
        _times(found["nearest_s"]),
        *_lon_lat(found["xyz"]),
    )
    return _rows(Encounter, columns)


def milliseconds(time_s: Floats) -> Ints:
    return np.round(time_s * 1000).astype(np.int64)


def _rows(form: type[BaseModel], columns: Sequence[Sequence[Any]]) -> Rows:
    """Plain dicts: a model for each of 100,000 rows would take several times as long."""
    names = list(form.model_fields)
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def _times(time_s: Floats) -> list[Any]:
    texts = np.datetime_as_string(milliseconds(np.nan_to_num(time_s)).view("datetime64[ms]"), timezone="UTC")
    return _known(texts, time_s)


def _numbers(values: Floats, decimals: int = 2) -> list[Any]:
    return _known(values.round(decimals), values)


def _lon_lat(xyz: Floats) -> list[list[Any]]:
    return [_numbers(degrees, 7) for degrees in to_lon_lat(xyz)]


def _known(written: Any, values: Floats) -> list[Any]:
    listed: list[Any] = written.tolist()
    for at in np.flatnonzero(np.isnan(values)).tolist():
        listed[at] = None
    return listed
