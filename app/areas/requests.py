"""What may be asked about passages and encounters."""

import math
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from app.fields import Count, Flag, Instant, Latitude, Longitude, Many, Name, Number, Strict
from app.search.filters import Box
from model.areas import shapes
from model.tracks.ship_types import ShipType

MAX_CORNERS = 50_000  # of one area
MAX_RADIUS_M = 10_000_000  # a hemisphere
MAX_WITHIN_M = 50_000  # about as far as one ship hears another's AIS
MAX_LIMIT = 100_000
CURSOR = r"^[0-9a-f]{0,32}_-?[0-9]{1,16}_[0-9]{1,9}$"

NonNegative = Annotated[Number, Field(ge=0)]
Position = Annotated[list[Number], Field(min_length=2, max_length=4, fail_fast=True)]
Ring = Annotated[list[Position], Field(min_length=3, max_length=MAX_CORNERS, fail_fast=True)]
Rings = Annotated[Many[Ring], Field(min_length=1)]


class Polygon(BaseModel):
    """GeoJSON: an outer ring of [longitude, latitude], and then any holes."""

    type: Literal["Polygon"]
    coordinates: Rings

    @property
    def parts(self) -> list[Rings]:
        return [self.coordinates]


class MultiPolygon(BaseModel):
    """GeoJSON: several polygons, which may touch or overlap."""

    type: Literal["MultiPolygon"]
    coordinates: Annotated[Many[Rings], Field(min_length=1)]

    @property
    def parts(self) -> list[Rings]:
        return self.coordinates


class Circle(Strict):
    lon: Longitude
    lat: Latitude
    radius_m: Annotated[Number, Field(gt=0, le=MAX_RADIUS_M)]


class AreaRequest(Strict):
    """Where and when, and which page of the answer."""

    area: Annotated[Polygon | MultiPolygon, Field(discriminator="type")] | None = None
    box: Box | None = Field(None, description="In place of `area`.")
    circle: Circle | None = Field(None, description="In place of `area`.")
    after: Instant | None = Field(None, description="Only what happened from this time on.")
    before: Instant | None = Field(None, description="And up to this time, which may be the same.")
    cursor: str | None = Field(None, pattern=CURSOR, description="From the page before.")
    limit: Count = Field(10_000, ge=1, le=MAX_LIMIT)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if sum(given is not None for given in (self.area, self.box, self.circle)) > 1:
            raise ValueError("give only one of `area`, `box` and `circle`")
        if self.after and self.before and self.after > self.before:
            raise ValueError("`after` is later than `before`; swap them")
        corners = [at for rings in (self.area.parts if self.area else ()) for ring in rings for at in ring]
        if len(corners) > MAX_CORNERS:
            raise ValueError(f"`area` has over {MAX_CORNERS:,} corners; simplify it")
        if any(abs(corner[0]) > 360 or abs(corner[1]) > 90 for corner in corners):
            raise ValueError("write each corner of `area` as [longitude, latitude], in degrees")
        return self

    @property
    def during(self) -> tuple[float, float]:
        return (
            self.after.timestamp() if self.after else -math.inf,
            self.before.timestamp() if self.before else math.inf,
        )

    def shape(self) -> shapes.Area | None:
        if self.area:
            return shapes.Polygons.from_rings(self.area.parts)
        if self.box:
            return shapes.Polygons.from_box(**self.box.model_dump())
        return shapes.Circle(**self.circle.model_dump()) if self.circle else None


_AN_HOUR = {"after": "2020-12-03T17:00:00Z", "before": "2020-12-03T18:00:00Z"}


class PassagesRequest(AreaRequest):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"circle": {"lon": -74.03, "lat": 40.68, "radius_m": 2000}, **_AN_HOUR}]
        }
    )

    ship_types: Many[ShipType] | None = Field(None, description="Only by ships of these types.")
    min_speed_kn: NonNegative = Field(0, description="Only passages whose `max_speed_kn` is at least this.")

    @model_validator(mode="after")
    def _has_an_area(self) -> Self:
        if not (self.area or self.box or self.circle):
            raise ValueError("give an `area`, a `box` or a `circle`")
        return self


class EncountersRequest(AreaRequest):
    model_config = ConfigDict(json_schema_extra={"examples": [{"within_m": 200, **_AN_HOUR}]})

    vessel_id: Name | None = Field(None, description="Only this vessel's.")
    ship_types: Many[ShipType] | None = Field(None, description="At least one is of one of these types.")
    within_m: Number = Field(500, gt=0, le=MAX_WITHIN_M, description="Between their reported positions.")
    min_duration_s: NonNegative = Field(0, description="Only those that last at least this long.")
    max_speed_kn: NonNegative | None = Field(None, description="Only while neither is faster than this.")
    include_at_places: Flag = Field(
        False, description="Count the time for which both are at rest, and either at a place."
    )
