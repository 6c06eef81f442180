"""Forecasts and arrivals by the store's live models. Forecasts need no trained one."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from app.forecast.answers import Arrival, Destination, Prediction, prediction_of
from app.registry.kinds import FORECASTER
from app.schemas import points_out
from app.store import places, trajectories
from app.store.models import NoModelError
from app.upkeep import Upkeep
from app.whereabouts.gazetteer import position_of
from model.forecast.methods import Method
from model.tracks.geodesy import to_lon_lat, to_xyz
from model.tracks.trajectory import Trajectory, make_points

if TYPE_CHECKING:
    from model.arrival import arrivals
    from model.forecast.forecaster import Forecaster


class Forecasts:
    def __init__(self, upkeep: Upkeep) -> None:
        self.upkeep, self.store = upkeep, upkeep.store

    def predict(
        self, tracks: Sequence[Trajectory], horizons_min: ArrayLike, method: Method | None = None
    ) -> list[Prediction]:
        """`horizons_min` is one row for all the tracks, or a row for each."""
        follower, revision = self.upkeep.forecaster, self.store.head()
        try:
            forecaster = follower.get(follower.live_id(revision), revision, f"The method `{method}`").model
        except NoModelError:
            if method not in (None, *self._untrained.methods):
                raise
            forecaster = self._untrained
        forecasts = forecaster.predict(tracks, horizons_min, method)
        ids: dict[int, str] = {}
        if keys := {key for forecast in forecasts for key in forecast.voyage_keys}:
            with self.store.engine.connect() as connection:
                ids = trajectories.ids_by_key(connection, list(keys))
        return [
            prediction_of(own, track.vessel_id, [ids[key] for key in own.voyage_keys if key in ids])
            for track, own in zip(tracks, forecasts, strict=True)
        ]

    def arrival(
        self, track: Trajectory, lon_lat: tuple[float, float] | None = None, reported: str | None = None
    ) -> Arrival:
        """To the likeliest next stops, or to one position. By default `reported` is as the store has it."""
        from app.registry.voyages import reported_destinations
        from model.arrival.history import with_report

        follower, revision = self.upkeep.arrival, self.store.head()
        model = follower.get(follower.live_id(revision), revision, "An arrival").model
        if reported is None and math.isfinite(last_s := track.points["time_s"].max()):
            with self.store.reading() as connection:
                [reported] = reported_destinations(connection, [track.vessel_id], [last_s])
        found = model.predict(
            with_report(track, reported), to_xyz(make_points(*lon_lat)) if lon_lat else None
        )
        known = places.at(self.store, revision)
        destinations = [_destination_of(own, known) for own in found.destinations]
        return {"vessel_id": track.vessel_id, "at_rest": found.is_at_rest, "destinations": destinations}

    def warm_up(self) -> None:
        self._untrained.warm_up()

    @cached_property
    def _untrained(self) -> "Forecaster":
        return FORECASTER.open(None, None)


def _destination_of(found: "arrivals.Destination", known: places.Places) -> Destination:
    lon, lat = np.round(to_lon_lat(found.xyz), 7).tolist()
    [(place_id, name)] = known.labels(known.holding([lon], [lat]))
    earliest, time, latest = (
        datetime.fromtimestamp(round(time_s), UTC)
        for time_s in (found.earliest_s, found.time_s, found.latest_s)
    )
    path = None if found.path_xyz is None else make_points(*np.round(to_lon_lat(found.path_xyz), 7))
    return {
        "place_id": place_id,
        "name": name or position_of(lon, lat),
        "lon": lon,
        "lat": lat,
        "probability": found.probability and math.floor(1000 * found.probability) / 1000,
        "time": time,
        "earliest_time": earliest,
        "latest_time": latest,
        "path": None if path is None else points_out(path),
    }
