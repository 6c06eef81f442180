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


def traffic(count, seed=0, *, origin=(-5.5, 48.5), points=60):
    """Voyages up and down one bent lane, each a little to the side of the others, ten minutes apart."""
    rng, lane = np.random.default_rng(seed), np.array([(0, 0), (0.1, 0.1), (0.15, 0.2), (0.3, 0.25)]) + origin
    return [
        line(
            *(lane + rng.normal(0, 0.004, lane.shape))[:: -1 if i % 3 == 2 else 1],
            points=int(rng.integers(points // 2, 2 * points)),
            start_s=START_S + 600 * i,
            id=f"t{i}",
            vessel_id=f"v{i % 20}",
            ship_type="tanker" if i % 4 == 0 else "cargo",
        )
        for i in range(count)
    ]


def as_json(trajectory, *, times=True):
    """The request form of a trajectory."""
    points = [{"lon": lon, "lat": lat} for lon, lat in trajectory.points[["lon", "lat"]].tolist()]
    if times:
        stamps = np.datetime_as_string(trajectory.points["time_s"].astype("datetime64[s]"), timezone="UTC")
        points = [point | {"time": str(stamp)} for point, stamp in zip(points, stamps, strict=True)]
    fields = {name: getattr(trajectory, name) for name in ("id", "vessel_id", "vessel_name", "ship_type")}
    return {"points": points} | {name: value for name, value in fields.items() if value}
