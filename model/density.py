"""How many tracks cross each pixel of a Web Mercator tile.

A tile that too many tracks cross is drawn from a sample, in which each stands for those like it (Horvitz and
Thompson, 1952). The sample is thin where the water is crowded, and takes every track that sails alone.
"""

import math
from typing import NamedTuple

import numpy as np

from model import deadline
from model.arrays import Floats, Floats32, Ints, Mask
from model.compiled import inlined, kernel
from model.distance.corpus import Corpus, Shapes
from model.tracks.boxes import pass_through, sides_of
from model.tracks.geodesy import EARTH_RADIUS_M, chord_m, to_xyz
from model.tracks.packed import PackedTracks, xyz_of
from model.tracks.trajectory import make_points

MAX_DRAWN = 6_000  # on a tile of 512 pixels, a million voyages look no different with more
MAX_DRAWN_POINTS = 3_000_000  # about a tenth of a second
DRAWN_AT_ONCE = 500  # tracks, between looks at the deadline
CELLS = 48  # across the cube around a tile, in which crowds are counted: about 15 pixels each
STRAIGHT_M = 50_000  # a longer step is drawn in pieces, since a great circle bends on the map
GOLDEN_RATIO = (1 + math.sqrt(5)) / 2  # its multiples spread evenly, and give each row one lot in every tile

Ball = tuple[float, float, float, float]  # a centre in `xyz`, and a radius in metres


class Tile(NamedTuple):
    """Numbered as web maps do: 2**zoom to a side, from the north-west."""

    zoom: int
    x: int
    y: int

    def lon_lat(self, shares: list[float]) -> tuple[Floats, Floats]:
        """The meridians and parallels at these shares of its width and height."""
        east, south = ((start + np.array(shares)) / 2**self.zoom for start in (self.x, self.y))
        return 360 * east - 180, np.degrees(np.arctan(np.sinh(math.pi * (1 - 2 * south))))

    def ball(self) -> Ball:
        """One that holds the tile and the pixels next to it."""
        lon, lat = np.meshgrid(*self.lon_lat([0.5, -0.01, 1.01]))
        xyz = to_xyz(make_points(lon.ravel(), lat.ravel()))
        x, y, z = xyz[0].tolist()
        return x, y, z, 1.01 * float(np.linalg.norm(xyz - xyz[0], axis=1).max())


def density(shapes: Shapes, rows: Ints, tile: Tile, pixels: int) -> Floats32:
    """(pixels, pixels), north first: the length of track in each pixel, in pixels."""
    ball = tile.ball()
    rows = rows[_may_reach(shapes.frames.boxes, rows, ball)]
    points_each = max(shapes.frames.sizes[rows].sum(), 1) / max(len(rows), 1)
    most = min(MAX_DRAWN, MAX_DRAWN_POINTS / points_each)
    if len(rows) > most:
        (west, east), (north, south) = tile.lon_lat([0, 1])
        wedges = sides_of(west, south, east, north)
        rows = rows[np.any([pass_through(own, shapes.tracks, shapes.capsules, rows) for own in wedges], 0)]
    weights = np.ones(len(rows))
    if len(rows) > most:
        chances = _chances(_crowds(shapes.capsules, rows, ball), most)
        is_drawn = rows * GOLDEN_RATIO % 1 < chances
        rows, weights = rows[is_drawn], 1 / chances[is_drawn]
    counts = np.zeros((pixels + 2, pixels + 2), np.float32)  # with a margin, so that no seam shows
    for at in range(0, len(rows), DRAWN_AT_ONCE):
        deadline.current.get().check()
        some = slice(at, at + DRAWN_AT_ONCE)
        _draw(counts, shapes.tracks, rows[some], weights[some], tile.zoom, tile.x, tile.y, ball)
    return counts[1:-1, 1:-1]


def warm_up() -> None:
    shapes, rows, tile = Corpus.of([to_xyz(make_points([0, 1], [1, 1]))]).shapes, np.arange(1), Tile(0, 0, 0)
    density(shapes, rows, tile, 1)
    _crowds(shapes.capsules, rows, tile.ball())
    pass_through(sides_of(0, 0, 1, 1)[0], shapes.tracks, shapes.capsules, rows)


def _chances(crowds: Ints, total: float) -> Floats:
    """Each in inverse proportion to its crowd, but at most 1, so that they add up to the total."""
    tracks = np.bincount(crowds)
    sizes = np.flatnonzero(tracks)
    shares = tracks[sizes] / sizes
    # The sum, if crowds up to each size are taken whole. Between two sizes it grows evenly.
    sums = np.cumsum(tracks[sizes]) + sizes * (shares.sum() - np.cumsum(shares))
    return np.minimum(np.interp(total, np.r_[0, sums], np.r_[0, sizes]) / crowds, 1)


@kernel
def _may_reach(boxes: Floats32, rows: Ints, ball: Ball) -> Mask:
    """Whether each row's box comes near enough for a great circle between its points to meet the ball."""
    reaches = np.empty(len(rows), np.bool_)
    for at, row in enumerate(rows):
        gap = diagonal = 0.0  # both squared
        for axis in range(3):
            low, high = boxes[row, axis], boxes[row, 3 + axis]
            gap += max(low - ball[axis], ball[axis] - high, 0.0) ** 2
            diagonal += (high - low) ** 2
        reaches[at] = gap <= (ball[3] + 1 + diagonal * (0.25 / EARTH_RADIUS_M)) ** 2
    return reaches


@kernel
def _crowds(capsules: Floats32, rows: Ints, ball: Ball) -> Ints:
    """For each track, the fewest tracks in any cell that it visits; all of them if it shows in none."""
    outside, per_m = CELLS**3, CELLS / (2 * ball[3])
    cells = np.empty((len(rows), capsules.shape[1]), np.uint32)
    tracks, last = np.zeros(outside + 1, np.int32), np.full(outside + 1, -1, np.int32)
    for at, row in enumerate(rows):
        for i in range(cells.shape[1]):  # the middle of each capsule
            cell, is_inside = 0, True
            for axis in range(3):
                place_m = capsules[row, i, axis] + 0.5 * capsules[row, i, 3 + axis]
                index = (place_m - ball[axis] + ball[3]) * per_m
                cell, is_inside = cell * CELLS + int(index), is_inside & (index >= 0) & (index < CELLS)
            cells[at, i] = cell if is_inside else outside
            if is_inside:
                tracks[cell] += last[cell] != at
                last[cell] = at
    tracks[outside] = len(rows)
    crowds = np.full(len(rows), len(rows))
    for at in range(len(rows)):
        for i in range(cells.shape[1]):
            crowds[at] = min(crowds[at], tracks[cells[at, i]])
    return crowds


@kernel
def _draw(
    counts: Floats32, tracks: PackedTracks, rows: Ints, weights: Floats, zoom: int, x: int, y: int, ball: Ball
) -> None:
    pixels = len(counts) - 2
    world = float(pixels << zoom)  # in pixels
    pixel_m = 2 * math.pi * math.hypot(ball[0], ball[1]) / world if zoom > 3 else 0.0
    centre = np.array([[ball[0], ball[1], ball[2]]])
    for at, row in enumerate(rows):
        xyz, i, start = xyz_of(tracks, row), 0, (math.nan, math.nan)
        for j in range(1, len(xyz)):
            step_m = chord_m(xyz, i, xyz, j)
            if step_m < 2 * pixel_m and j < len(xyz) - 1:
                continue
            if chord_m(xyz, j, centre, 0) > ball[3] + step_m:
                i, start = j, (math.nan, math.nan)
                continue
            if math.isnan(start[0]):
                start = _projected(xyz, i, j, 0.0)
            pieces = int(step_m / STRAIGHT_M) + 1
            for piece in range(pieces):
                end = _projected(xyz, i, j, (piece + 1) / pieces)
                east = end[0] - start[0]
                x0, y0 = start[0] * world - x * pixels + 0.5, start[1] * world - y * pixels + 0.5
                dx, dy = (east - round(east)) * world, (end[1] - start[1]) * world
                _add_line(counts, x0, y0, dx, dy, weights[at])
                if round(east):  # it crosses the antimeridian, and goes on from the map's other side
                    _add_line(counts, x0 + round(east) * world, y0, dx, dy, weights[at])
                start = end
            i = j


@inlined
def _projected(xyz: Floats, i: int, j: int, share: float) -> tuple[float, float]:
    """The place this share of the way from point i to j, on a map of the world that is 1 wide."""
    x, y, z = (
        xyz[i, 0] + share * (xyz[j, 0] - xyz[i, 0]),
        xyz[i, 1] + share * (xyz[j, 1] - xyz[i, 1]),
        xyz[i, 2] + share * (xyz[j, 2] - xyz[i, 2]),
    )
    radius_m = math.sqrt(x * x + y * y + z * z) + 1e-6  # a pole is infinitely far up the map
    return 0.5 + math.atan2(y, x) / math.tau, 0.5 - math.log((radius_m + z) / (radius_m - z)) / (2 * math.tau)


@inlined
def _add_line(counts: Floats32, x: float, y: float, dx: float, dy: float, weight: float) -> None:
    """Clip to the counts, then share each pixel of the line's length between the four counts around it."""
    edge, dx, dy = len(counts) - 1.001, dx or 1e-9, dy or 1e-9
    enters = max(0.0, min(-x / dx, (edge - x) / dx), min(-y / dy, (edge - y) / dy))
    leaves = min(1.0, max(-x / dx, (edge - x) / dx), max(-y / dy, (edge - y) / dy))
    length = (leaves - enters) * math.sqrt(dx * dx + dy * dy)
    steps = math.ceil(length) if length > 0 else 0
    stride, each = (leaves - enters) / steps, weight * length / steps
    for step in range(steps):
        share = enters + stride * (step + 0.5)
        across, down = x + share * dx, y + share * dy
        column, line = int(across), int(down)
        east, south = across - column, (down - line) * each
        counts[line, column] += (1 - east) * (each - south)
        counts[line, column + 1] += east * (each - south)
        counts[line + 1, column] += (1 - east) * south
        counts[line + 1, column + 1] += east * south
