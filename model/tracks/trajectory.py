"""The Trajectory type."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

POINT = np.dtype([("lon", "<f8"), ("lat", "<f8"), ("time_s", "<f8"), ("sog_kn", "<f4"), ("cog_deg", "<f4")])
"""One fix. Time is seconds since 1970 in UTC. An unknown time, speed or course is NaN."""

Points = NDArray[np.void]
EndReason = Literal["stop", "gap", "end_of_data"]


@dataclass(frozen=True, slots=True, eq=False)
class Trajectory:
    """A vessel's fixes in the order it made them.

    A voyage that ingest derived has an `end_reason`; `stop_s` says how long the vessel then lay at
    rest, and `from_rest` whether it set out from a stop. One that was stored as given has none of them.
    """

    points: Points
    id: str = ""
    vessel_id: str | None = None
    vessel_name: str | None = None
    ship_type: str | None = None
    end_reason: EndReason | None = None
    stop_s: float | None = None
    from_rest: bool | None = None


def make_points(
    lon: ArrayLike,
    lat: ArrayLike,
    time_s: ArrayLike = np.nan,
    sog_kn: ArrayLike = np.nan,
    cog_deg: ArrayLike = np.nan,
) -> Points:
    """Join columns into points. Any but `lon` may be one value for all."""
    points = np.empty(np.shape(lon), POINT)
    points["lon"], points["lat"], points["time_s"] = lon, lat, time_s
    points["sog_kn"], points["cog_deg"] = sog_kn, cog_deg
    return points


def digests(texts: Iterable[str | None]) -> NDArray[np.int64]:
    """64 bits for each text, so that columns of ids and names compare as numbers."""
    hashes = (hashlib.blake2b((text or "").encode(), digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(hashes), np.int64)
