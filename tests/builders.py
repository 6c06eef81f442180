"""Tracks made from a few round numbers."""

import numpy as np

from model.tracks.trajectory import Trajectory, make_points

START_S = 1_700_000_000


def line(*corners, points=50, step_s=60, start_s=START_S, **fields):
    """A trajectory through (lon, lat) corners, with as many points on each leg."""
    lon, lat = np.transpose(corners)
    at = np.linspace(0, len(corners) - 1, points)
    lon, lat = (np.interp(at, range(len(corners)), axis) for axis in (np.unwrap(lon, period=360), lat))
    lon = np.where(abs(lon) > 180, (lon + 180) % 360 - 180, lon)
    return Trajectory(make_points(lon, lat, start_s + step_s * np.arange(points)), **fields)


def as_json(trajectory, *, times=True):
    """The request form of a trajectory."""
    points = [{"lon": lon, "lat": lat} for lon, lat in trajectory.points[["lon", "lat"]].tolist()]
    if times:
        stamps = np.datetime_as_string(trajectory.points["time_s"].astype("datetime64[s]"), timezone="UTC")
        points = [point | {"time": str(stamp)} for point, stamp in zip(points, stamps, strict=True)]
    fields = {name: getattr(trajectory, name) for name in ("id", "vessel_id", "vessel_name", "ship_type")}
    return {"points": points} | {name: value for name, value in fields.items() if value}
