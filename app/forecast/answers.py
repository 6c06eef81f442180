"""Forecasts and arrivals in the form that the API and `clais predict` give."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict  # not models: a batch has tens of thousands of positions

from app.schemas import Point
from model.forecast.methods import Basis, Forecast, Method, Path


class Waypoint(TypedDict):
    horizon_min: Annotated[float, Field(description="Minutes after the track's last point.")]
    time: datetime
    lon: float
    lat: float


class Position(Waypoint):
    radius_90_m: Annotated[float, Field(description="Nine times in ten, the vessel is within this distance.")]
    basis: Annotated[
        Basis,
        Field(
            description="`traffic`: stored voyages went on from here for this long. `motion`: too few did, "
            "so this rests on the vessel's own motion. `coast`: the path would have run ashore, and is held."
        ),
    ]


class Alternative(TypedDict):
    """One branch of a fork in the traffic."""

    probability: Annotated[float, Field(description="That the vessel takes this branch.")]
    positions: list[Waypoint]


class Prediction(TypedDict):
    vessel_id: str | None
    method: Annotated[Method, Field(description="The one that answered.")]
    calibrated: Annotated[
        bool, Field(description="Whether every radius was measured on this store's voyages.")
    ]
    positions: Annotated[list[Position], Field(description="One for each horizon, in the order asked.")]
    alternatives: Annotated[
        list[Alternative],
        Field(
            description="Two or three, likeliest first, if traffic forks before the last horizon; or none."
        ),
    ]
    supporting_ids: Annotated[list[str], Field(description="The stored voyages that count most, up to five.")]


class Destination(TypedDict):
    place_id: Annotated[str | None, Field(description="Null if no known place holds this position.")]
    name: str
    lon: float
    lat: float
    probability: Annotated[
        float | None,
        Field(
            description="That the next stop is within 500 m of here. Null for a destination that you gave."
        ),
    ]
    time: Annotated[datetime, Field(description="Of arrival, if it goes there: as likely earlier as later.")]
    earliest_time: Annotated[
        datetime, Field(description="Nine arrivals in ten are from this to `latest_time`.")
    ]
    latest_time: datetime
    path: Annotated[
        list[Point] | None, Field(description="From the vessel. Null if no way over water is known.")
    ]


class Arrival(TypedDict):
    vessel_id: str | None
    at_rest: Annotated[bool, Field(description="If so, the times are for leaving at once.")]
    destinations: Annotated[
        list[Destination],
        Field(
            description="Up to five, likeliest first. Probability left over is elsewhere, or out of range."
        ),
    ]


def prediction_of(forecast: Forecast, vessel_id: str | None, supporting_ids: Sequence[str]) -> Prediction:
    horizons_min = forecast.horizons_min
    times = [datetime.fromtimestamp(forecast.start_s + 60 * minutes, UTC) for minutes in horizons_min]

    def waypoints(path: Path) -> list[Waypoint]:
        return [
            {"horizon_min": minutes, "time": time, "lon": lon, "lat": lat}
            for minutes, time, (lon, lat) in zip(horizons_min, times, path, strict=True)
        ]

    positions = zip(waypoints(forecast.path), forecast.radii_90_m, forecast.bases, strict=True)
    return {
        "vessel_id": vessel_id,
        "method": forecast.method,
        "calibrated": forecast.is_calibrated,
        "positions": [
            {**waypoint, "radius_90_m": round(radius_m, 1), "basis": basis}
            for waypoint, radius_m, basis in positions
        ],
        "alternatives": [
            {"probability": math.floor(1000 * probability) / 1000, "positions": waypoints(path)}
            for probability, path in forecast.branches
        ],
        "supporting_ids": list(supporting_ids),
    }
