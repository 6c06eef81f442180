"""The stored traffic as map tiles, and what those tiles cover."""

import io
import math
from datetime import datetime
from functools import cache
from typing import Literal, get_args

import numpy as np
from PIL import Image
from pydantic import BaseModel, Field

from app.fields import instant
from app.search.filters import Box
from app.search.snapshot import Snapshot
from model.arrays import Floats32, Ints
from model.density import Tile, density
from model.tracks.geodesy import to_lon_lat
from model.tracks.ship_types import ShipType
from model.tracks.trajectory import digests

Theme = Literal["light", "dark"]

COLOURS: dict[Theme, tuple[tuple[int, ...], ...]] = {  # of one voyage, and of a lane
    "light": ((82, 146, 200), (12, 52, 112)),
    "dark": ((44, 118, 178), (178, 228, 255)),
}
MIN_BUSY = 8  # voyages a pixel: with little traffic, one line must still not look like a lane
FAINTEST = 0.16  # of the way from nothing to a lane: how one voyage shows, however large the store
SHARP_PIXELS = 512  # a larger tile is for a finer screen, where a line one pixel wide needs more ink
FRINGE = 0.04  # of the voyages on each side may lie outside the box
BOX_VOYAGES = 5_000  # enough to place that fringe


class Coverage(BaseModel):
    total: int = Field(description="How many voyages the tiles show.")
    box: Box | None = Field(description="Where nearly all of them are.")
    first_time: datetime | None
    last_time: datetime | None
    ship_types: list[ShipType] = Field(description="The types among them.")


def coverage(snapshot: Snapshot, rows: Ints) -> Coverage:
    columns = snapshot.catalogue.columns
    names = get_args(ShipType)
    is_present = np.isin(digests(names), columns["ship_type"][rows])
    sample = rows[:: len(rows) // BOX_VOYAGES + 1]
    return Coverage(
        total=len(rows),
        box=_box_of_most(snapshot.corpus.shapes.capsules[sample, :, :3]) if len(rows) else None,
        first_time=instant(np.fmin.reduce(columns["start_s"][rows], initial=np.nan)),
        last_time=instant(np.fmax.reduce(columns["end_s"][rows], initial=np.nan)),
        ship_types=[name for name, present in zip(names, is_present, strict=True) if present],
    )


def png(snapshot: Snapshot, rows: Ints, tile: Tile, pixels: int, theme: Theme) -> bytes:
    """The scale is logarithmic, and follows the number of voyages, so that it is the same in every tile."""
    counts = density(snapshot.corpus.shapes, rows, tile, pixels) * max(pixels / SHARP_PIXELS, 1)
    depth = np.log1p(counts) / math.log1p(max(MIN_BUSY, math.sqrt(len(rows))))
    depth = np.clip(depth, FAINTEST * np.minimum(counts, 1), 1)
    image, file = Image.fromarray((255 * depth).astype(np.uint8)), io.BytesIO()
    image.putpalette(_palette(theme), "RGBA")
    image.save(file, "PNG", compress_level=1)
    return file.getvalue()


@cache
def _palette(theme: Theme) -> bytes:
    depth, (faint, full) = np.linspace(0, 1, 256)[:, None], np.array(COLOURS[theme])
    return np.hstack([faint + depth**2 * (full - faint), 255 * depth**0.8]).astype(np.uint8).tobytes()


def _box_of_most(xyz: Floats32) -> Box:
    places = xyz.reshape(-1, 3).astype(np.float64)
    (lon, lat), (middle, _) = to_lon_lat(places), to_lon_lat(places.mean(axis=0))
    shares = [FRINGE, 1 - FRINGE]
    west, east = ((np.quantile((lon - middle + 180) % 360, shares) + middle) % 360 - 180).round(5).tolist()
    south, north = np.quantile(lat, shares).round(5).tolist()
    return Box(west=west, south=south, east=east, north=north)
