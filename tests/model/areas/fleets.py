"""Tracks to test on: random fleets, and ships made from a few round numbers."""

import numpy as np
import shapely

from model.tracks.fixes import make_fixes
from model.tracks.trajectory import make_points
from model.tracks.whereabouts import AT_REST, MOVING, NOWHERE, Tracks

START_S = 1_700_000_000.0
ORIGINS = [(-74.0, 40.6), (180.0, 0.0), (0.0, 0.0), (179.98, -65.0), (15.0, 80.0)]


def ships(*runs):
    """Each run is a vessel's number, a state, and fixes of (seconds, lon, lat), perhaps with knots."""
    rows = [
        (vessel, NOWHERE if i == len(fixes) - 1 else state, *fix, np.nan)[:6]
        for vessel, state, *fixes in runs
        for i, fix in enumerate(fixes)
    ]
    vessel, state, time_s, lon, lat, sog_kn = np.transpose(rows)
    fixes = make_fixes(make_points((lon + 180) % 360 - 180, lat, START_S + time_s, sog_kn))
    return Tracks(fixes, vessel.astype(np.int64), state.astype(np.int8))


def fleet(rng, origin, vessels=8):
    """An hour of ships that wander, rest, fall silent, report once, leap, and share their ids."""
    runs = []
    for vessel in np.sort(rng.integers(0, vessels, 2 * vessels)):
        count = rng.choice([1, 2, 10, 60])
        time_s = rng.integers(0, 2000) + np.cumsum(
            rng.choice([1, 10, 60, 180, 900], count, p=[0.3, 0.3, 0.25, 0.1, 0.05])
        )
        state, pace_deg = [(AT_REST, 0), (AT_REST, 1e-6), (MOVING, 1e-5), (MOVING, 1e-4)][rng.integers(4)]
        way = rng.normal(0, pace_deg, (count, 2)) * np.diff(time_s, prepend=time_s[0])[:, None]
        lon, lat = (origin + rng.normal(0, 0.015, 2) + np.cumsum(way, axis=0)).T
        sog_kn = np.where(rng.random(count) < 0.8, rng.uniform(0, 12, count), np.nan)
        runs.append((vessel, state, *zip(time_s, lon, lat, sog_kn, strict=True)))
    return ships(*runs)


def island(rng, origin):
    """A shape with bays, holes and several parts."""
    blobs = [
        shapely.Point(origin + rng.normal(0, 0.015, 2)).buffer(r, 2) for r in rng.uniform(0.004, 0.02, 6)
    ]
    return shapely.union_all(blobs[:4]).difference(shapely.union_all([b.buffer(-0.003) for b in blobs[4:]]))


def wrapped_rings(shape):
    """As a user would write them, with every longitude from -180 to 180."""
    return [
        [[((x + 180) % 360 - 180, y) for x, y in ring.coords] for ring in shapely.get_rings(part)]
        for part in shapely.get_parts(shape)
    ]
