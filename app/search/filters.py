"""Narrow a search to some of the stored trajectories."""

from collections.abc import Sequence
from typing import Annotated, Self

import numpy as np
from pydantic import BeforeValidator, Field, WithJsonSchema, model_validator
from sqlalchemy import or_, select

from app.fields import Instant, Latitude, Longitude, Many, Metres, Name, Strict
from app.search.snapshot import Snapshot
from app.store import places, tables, trajectories
from app.store.store import Store
from model.arrays import Floats, Mask
from model.tracks.boxes import meets_during, pass_through, sides_of, width_deg
from model.tracks.ship_types import ShipType
from model.tracks.trajectory import digests


class Box(Strict):
    """Degrees. A box with west greater than east spans the antimeridian."""

    west: Longitude
    south: Latitude
    east: Longitude
    north: Latitude

    @model_validator(mode="after")
    def _is_upright(self) -> Self:
        if self.south > self.north:
            raise ValueError("south is greater than north; swap them")
        return self

    def holds(self, lon: Floats, lat: Floats) -> Mask:
        return (
            ((lon - self.west) % 360 <= width_deg(self.west, self.east))
            & (lat >= self.south)
            & (lat <= self.north)
        )

    @classmethod
    def from_text(cls, text: str | None) -> dict[str, float] | None:
        """The fields of a box that is written as west,south,east,north."""
        try:
            return (
                None
                if text is None
                else dict(zip(cls.model_fields, map(float, text.split(",")), strict=True))
            )
        except ValueError:
            raise ValueError("write it as west,south,east,north, such as -74.1,40.6,-74,40.7") from None


BoxText = Annotated[
    Box | None,
    BeforeValidator(Box.from_text),
    WithJsonSchema({"type": "string", "examples": ["-74.1,40.6,-74,40.7"]}),
]


class Filter(Strict):
    """A trajectory must meet every condition given."""

    after: Instant | None = Field(None, description="Under way at or after this time.")
    before: Instant | None = Field(None, description="Under way at or before this time.")
    box: Box | None = Field(None, description="Passes through this box, within any times given.")
    vessel_ids: Many[Name] | None = Field(None, description="By one of these vessels.")
    exclude_vessel_ids: Many[Name] | None = Field(None, description="By none of these vessels.")
    ship_types: Many[ShipType] | None = Field(None, description="By a ship of one of these types.")
    min_length_m: Metres | None = Field(None, description="Sails at least this far.")
    max_length_m: Metres | None = Field(None, description="Sails at most this far.")
    route_id: Name | None = Field(None, description="On this route; see GET /routes.")
    origin_id: Name | None = Field(None, description="Set out from this place; see GET /places.")
    destination_id: Name | None = Field(None, description="Stopped at this place.")
    q: Name | None = Field(None, description="Has this in its id, its vessel's id or name, in any case.")

    def passes(self, store: Store, snapshot: Snapshot) -> Mask:
        """By row: all but `route_id`, which is for the traffic model to answer."""
        columns, allowed = snapshot.catalogue.columns, snapshot.alive.copy()
        after_s = self.after.timestamp() if self.after else -np.inf
        before_s = self.before.timestamp() if self.before else np.inf

        def among(column: str, names: Sequence[str]) -> Mask:
            return np.isin(columns[column], digests(names))

        if self.after:
            allowed &= columns["end_s"] >= after_s
        if self.before:
            allowed &= columns["start_s"] <= before_s
        if self.vessel_ids is not None:
            allowed &= among("vessel_id", self.vessel_ids)
        if self.exclude_vessel_ids:
            allowed &= ~among("vessel_id", self.exclude_vessel_ids)
        if self.ship_types is not None:
            allowed &= among("ship_type", self.ship_types)
        if self.min_length_m is not None:
            allowed &= columns["length_m"] >= self.min_length_m
        if self.max_length_m is not None:
            allowed &= columns["length_m"] <= self.max_length_m
        for column, place_id in (("origin_cell", self.origin_id), ("destination_cell", self.destination_id)):
            if place_id:
                known = places.at(store, snapshot.revision)
                allowed &= known.circles.holding(columns[column]) == known.number_of(place_id)
        if self.q:
            stored = tables.trajectories.c
            has_it = (
                text.icontains(self.q, autoescape=True) for text in stored["id", "vessel_id", "vessel_name"]
            )
            with store.reading() as connection:
                allowed &= np.isin(
                    snapshot.keys, connection.scalars(select(stored.key).where(or_(*has_it))).all()
                )
        if self.box:
            rows, shapes = np.flatnonzero(allowed), snapshot.corpus.shapes
            wedges = sides_of(**self.box.model_dump())
            inside = [pass_through(sides, shapes.tracks, shapes.capsules, rows) for sides in wedges]
            allowed[rows] = np.any(inside, axis=0)
            # The snapshot has no times of points. They matter only for the few that outlast the range.
            rows = np.flatnonzero(allowed & ((columns["start_s"] < after_s) | (columns["end_s"] > before_s)))
            allowed[rows] = False
            with store.reading() as connection:
                for key, own in trajectories.by_keys(connection, snapshot.keys[rows].tolist()):
                    allowed[np.searchsorted(snapshot.keys, key)] = meets_during(
                        wedges, own.points, after_s, before_s
                    )
        return allowed
