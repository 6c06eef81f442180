"""Describe a position by the nearest port of the World Port Index."""

import csv
import gzip
from functools import cache
from pathlib import Path

import numpy as np

from model.arrays import Floats
from model.tracks.geodesy import great_circle_m, to_xyz
from model.tracks.trajectory import Points, make_points

NEAR_M = 60_000.0  # from farther off, a port's name would mislead
COMPASS = ("N", "NE", "E", "SE", "S", "SW", "W", "NW")


def position_of(lon: float, lat: float) -> str:
    """As a mariner gives it: "1.3 km NW of Stapleton"."""
    names, ports, ports_xyz = _ports()
    xyz = to_xyz(make_points([lon], [lat]))[0]
    nearest = int(np.argmax(ports_xyz @ xyz))
    away_m = float(great_circle_m(xyz, ports_xyz[nearest]))
    if away_m > NEAR_M:
        return f"at {abs(lat):.3f}°{'NS'[lat < 0]} {abs(lon):.3f}°{'EW'[lon < 0]}"
    east = ((lon - ports["lon"][nearest] + 180) % 360 - 180) * np.cos(np.radians(lat))
    point = COMPASS[round(np.degrees(np.arctan2(east, lat - ports["lat"][nearest])) / 45) % 8]
    return f"{away_m / 1000:.1f} km {point} of {names[nearest]}"


@cache
def _ports() -> tuple[list[str], Points, Floats]:
    with gzip.open(Path(__file__).with_name("ports.csv.gz"), "rt", encoding="utf-8") as file:
        names, lon, lat = zip(*list(csv.reader(file))[1:], strict=True)
    ports = make_points(np.array(lon, np.float64), np.array(lat, np.float64))
    return list(names), ports, to_xyz(ports)
