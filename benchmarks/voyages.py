"""How well voyages are split, on simulated ocean passages and on real tracks with faults added.

    python -m benchmarks.voyages FILE.parquet ...

Each file has the columns vessel_id, time, lon, lat and sog. A cut is an end of a voyage that is neither a
stop nor the vessel's last fix. A scrap is a voyage of under 2 km or 10 points. Lengths are compared with
what the reported speeds give, on voyages of over 20 km with no silence of over 2 hours.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from benchmarks.harness import print_row
from model.arrays import Floats, Ints, Mask
from model.tracks.geodesy import DEGREE_M, KNOT_M_S, along_m, great_circle_m, to_xyz
from model.tracks.rules import Rules
from model.tracks.trajectory import Points, make_points
from model.tracks.voyages import canonical_order, derive

Random = np.random.Generator
Velocities = NDArray[np.complex128]  # metres a second east and north
HOUR_S, DAY_S = 3600, 86_400
TICK_S = 30  # between the fixes of a simulated ship
PASSAGES, VESSELS = 300, 1000


def passage(rng: Random) -> tuple[Points, int]:
    """A ship's every fix from berth to berth, and its number of voyages: two if it anchors on the way."""

    def wander(hours: float, spread: float, every_h: float) -> Floats:
        ticks = np.arange(round(hours * HOUR_S / TICK_S))
        knots = np.arange(0, len(ticks) + every_h * HOUR_S / TICK_S, every_h * HOUR_S / TICK_S)
        return np.interp(ticks, knots, rng.normal(0, spread, len(knots)))

    def sail(hours: float, speed_kn: float) -> Velocities:
        speed_m_s = speed_kn * KNOT_M_S * (1 + wander(hours, 0.07, 12))
        return np.asarray(speed_m_s * np.exp(1j * (course + wander(hours, 0.3, 24))))

    def drift(hours: float) -> Velocities:
        current = rng.uniform(0.5, 1.5) * np.exp(1j * (rng.uniform(0, 7) + wander(hours, 0.7, 6)))
        return np.asarray((current + wander(hours, 0.2, 1) + 1j * wander(hours, 0.2, 1)) * KNOT_M_S)

    def swing(hours: float) -> Velocities:
        bearing = wander(hours, 1.5, 3) + wander(hours, 0.3, 0.2)
        return np.asarray(np.diff(rng.uniform(150, 450) / TICK_S * np.exp(1j * bearing)))

    course, speed_kn, berth = rng.choice([0, np.pi]), rng.uniform(9, 14), np.zeros(DAY_S // TICK_S)
    spells = [berth, sail(0.5, 5), sail(rng.uniform(100, 400), speed_kn)]
    if rng.random() < 0.4:
        spells += [drift(rng.uniform(6, 48)), sail(rng.uniform(5, 50), speed_kn)]
    if anchors := rng.random() < 0.5:
        spells += [sail(0.5, 5), swing(rng.uniform(12, 96)), sail(2, 8)]
    velocity = np.concatenate([*spells, sail(0.5, 5), berth])
    lat = rng.uniform(-30, 30) + np.cumsum(velocity.imag) * TICK_S / DEGREE_M
    lon = np.cumsum(velocity.real / np.cos(np.radians(lat))) * TICK_S / DEGREE_M + rng.uniform(0, 360)
    error_deg = rng.normal(0, 5 / DEGREE_M, (2, len(lat)))
    time_s = TICK_S * np.arange(len(lat))
    points = make_points(
        lon % 360 - 180 + error_deg[0], lat + error_deg[1], time_s, np.abs(velocity) / KNOT_M_S
    )
    return points, 1 + anchors


def in_spells(time_s: Floats, heard_s: float, silent_s: float, rng: Random) -> Mask:
    """Which times fall in spells of hearing that alternate with silences, given their mean lengths."""
    count = int(np.ptp(time_s) / (heard_s + silent_s)) * 2 + 20
    edges_s = time_s[0] - heard_s - silent_s + rng.exponential((heard_s, silent_s), (count, 2)).cumsum()
    return np.asarray(np.searchsorted(edges_s, time_s) % 2 == 0)


def by_satellite(points: Points, rng: Random) -> Points:
    """Passes of a few minutes about once an hour, in which a third of the reports are heard."""
    return points[in_spells(points["time_s"], 300, HOUR_S, rng) & (rng.random(len(points)) < 1 / 3)]


def dark_at_sea(points: Points, rng: Random) -> Points:
    """One silence of one to six days, in the first stretch at full speed."""
    fast = points["sog_kn"] > 7
    start_s = points["time_s"][fast.argmax()] + 6 * HOUR_S
    end_s = points["time_s"][(~fast & (points["time_s"] > start_s)).argmax()] - 12 * HOUR_S
    silent_s = min(rng.uniform(1, 6) * DAY_S, end_s - start_s)
    start_s = rng.uniform(start_s, max(end_s - silent_s, start_s))
    return points.compress((points["time_s"] < start_s) | (points["time_s"] > start_s + silent_s))


def at_the_edge_of_range(points: Points, rng: Random) -> Points:
    """A receiver by the track hears all within 20 km, and in fading spells up to 60 km."""
    xyz = to_xyz(points)
    range_m = np.hypot(great_circle_m(xyz, xyz[rng.integers(len(xyz))]), rng.uniform(0, 40_000))
    fades_in = in_spells(points["time_s"], 600, 2400, rng) & (rng.random(len(points)) < 0.5)
    return points[(range_m < 20_000) | (fades_in & (range_m < 60_000))]


def echoed(points: Points, rng: Random) -> Points:
    """A second receiver, whose clock is 5 s to 5 minutes late, hears a tenth to a half of the reports."""
    points = points.copy()
    points["time_s"][rng.random(len(points)) < rng.uniform(0.1, 0.5)] += round(5 * 60 ** rng.random())
    return points


def with_message_27(points: Points, rng: Random) -> Points:
    """Every 3 minutes, one more fix that is rounded to a tenth of a minute."""
    time_s = np.arange(points["time_s"][0] + 2, points["time_s"][-1], 180)
    after = np.searchsorted(points["time_s"], time_s)
    time_s = time_s[points["time_s"][after] - points["time_s"][after - 1] < 600]
    lon, lat, sog_kn = (
        np.interp(time_s, points["time_s"], points[name]) for name in ("lon", "lat", "sog_kn")
    )
    return np.append(
        points, make_points((lon * 600).round() / 600, (lat * 600).round() / 600, time_s, sog_kn)
    )


def spoofed(points: Points, rng: Random) -> Points:
    """For 20 to 90 minutes, the fixes go at 20 knots round a circle that lies 5 to 50 km away."""
    points, middle = points.copy(), points[len(points) // 2]
    false = np.abs(points["time_s"] - middle["time_s"]) < rng.uniform(600, 2700)
    radius_m, centre_m = rng.uniform(150, 800), 5000 * 10 ** rng.random() * np.exp(1j * rng.uniform(0, 7))
    offset_deg = (
        centre_m + radius_m * np.exp(20j * KNOT_M_S * points["time_s"][false] / radius_m)
    ) / DEGREE_M
    points["lon"][false] = middle["lon"] + offset_deg.real / np.cos(np.radians(middle["lat"]))
    points["lat"][false] = middle["lat"] + offset_deg.imag
    return points


FAULTS: dict[str, Callable[[Points, Random], Points]] = {
    "as it is": lambda points, _: points,
    "by satellite": by_satellite,
    "at the edge of range": at_the_edge_of_range,
    "echoed": echoed,
    "with message 27": with_message_27,
    "spoofed": spoofed,
}


def report(name: str, tracks: list[Points]) -> None:
    points = np.concatenate(tracks)
    vessel = np.repeat(np.arange(len(tracks)), [len(track) for track in tracks])
    points = points[canonical_order(points, vessel)]
    found = derive(points, vessel, Rules()).voyages
    silent_s = np.where(np.diff(vessel) == 0, np.diff(points["time_s"]), np.nan)
    silent_s = np.r_[silent_s, np.nan]  # after each fix; NaN after a vessel's last
    cuts, scraps, broken_off, errors = 0, 0, 0, []
    for fixes, end_reason, _ in found:
        own = points[fixes]
        length_m = along_m(to_xyz(own))[-1]
        reported_m = np.trapezoid(own["sog_kn"], own["time_s"]) * KNOT_M_S
        cuts += end_reason != "stop" and silent_s[fixes[-1]] >= 0
        if length_m < 2000 or len(own) < 10:
            scraps += 1
            broken_off += (silent_s[[fixes[0] - 1, fixes[-1]]] > Rules().gap_s).any()
        if reported_m > 20_000 and np.diff(own["time_s"]).max() <= 2 * HOUR_S:
            errors.append(length_m / reported_m - 1)
    too_long = f"{np.mean(np.array(errors) > 0.02):.1%}" if len(errors) >= 50 else ""
    print_row(name, len(found), cuts, scraps, broken_off, too_long)


def read(file: Path) -> tuple[Points, Ints]:
    rows = pl.read_parquet(file).filter(pl.col("lat").abs() <= 90).sort("vessel_id", "time")
    sog_kn = rows.select(pl.when(pl.col("sog").is_between(0, 102)).then("sog")).to_series()
    points = make_points(rows["lon"], rows["lat"], rows["time"].dt.epoch("ms") / 1000, sog_kn)
    return points, rows["vessel_id"].rle_id().to_numpy().astype(np.int64)


def main(files: list[Path]) -> None:
    rng = np.random.default_rng(0)
    print_row("tracks", "voyages", "cuts", "scraps", "of them beside a silence", "over 2% too long")
    heard, voyages = [], 0
    for _ in range(PASSAGES):
        points, count = passage(rng)
        heard.append(by_satellite(dark_at_sea(points, rng), rng))
        voyages += count
    report(f"{voyages} ocean voyages, by satellite", heard)
    for file in files:
        points, vessel = read(file)
        start_s = time.process_time()
        derive(points, vessel, Rules())
        print_row(f"{file.stem}: {len(points):,} fixes in {time.process_time() - start_s:.2f} s of CPU")
        tracks = np.split(points, np.flatnonzero(np.diff(vessel)) + 1)
        tracks = [track for track in tracks if np.count_nonzero(track["sog_kn"] > 3) >= 50]
        tracks = [tracks[i] for i in rng.permutation(len(tracks))[:VESSELS]]
        for name, fault in FAULTS.items():
            report(name, [fault(track, rng) for track in tracks])


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]])
