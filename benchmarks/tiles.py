"""The processor time that the tiles of one screen take, with a million voyages.

    python -m benchmarks.tiles [VOYAGES]

It reads the store that the `CLAIS_*` settings name. If that holds fewer, its voyages are copied in memory,
each copy turned about the Earth's axis by up to 1 km. A million take 1 GB, and 12 MB for each point that a
voyage has on average. The screen is the page's map at 1280 by 800, on the middle of the traffic.
"""

import itertools
import math
import sys
import time
from types import SimpleNamespace

import numpy as np

from app import tiles
from app.service import Service
from app.settings import Settings
from app.store.store import Store
from benchmarks.harness import print_row
from model import density
from model.distance.corpus import Shapes
from model.tracks.geodesy import EARTH_RADIUS_M
from model.tracks.packed import PackedTracks, pack, unpack

SCREEN_PIXELS, TILE_PIXELS = np.array([840, 750]), 512
SHIFT_M = 1000


def grown(real: Shapes, total: int) -> Shapes:
    """Only what tiles read is copied."""
    rng, xyz = np.random.default_rng(0), unpack(real.tracks.points)
    copies = math.ceil(total / len(real.capsules))
    points = np.empty((copies, *xyz.shape), np.int32)
    boxes, capsules = (np.repeat(own[None], copies, axis=0) for own in (real.frames.boxes, real.capsules))
    for copy in range(copies):
        turn = rng.uniform(-SHIFT_M, SHIFT_M) / EARTH_RADIUS_M
        turning = np.array([[1, turn, 0], [-turn, 1, 0], [0, 0, 1]])
        points[copy] = pack(xyz @ turning)
        capsules[copy, ..., :3] = real.capsules[..., :3] @ turning
        boxes[copy] = (real.frames.boxes.reshape(-1, 3) @ turning).reshape(-1, 6)
    sizes = np.tile(real.frames.sizes, copies)
    points, boxes, capsules = (own.reshape(-1, *own.shape[2:]) for own in (points, boxes, capsules))
    points.flags.writeable = boxes.flags.writeable = capsules.flags.writeable = False  # as a snapshot's are
    tracks = PackedTracks(points, np.append(0, np.cumsum(sizes)))
    frames = real.frames._replace(boxes=boxes, sizes=sizes)
    return real._replace(tracks=tracks, frames=frames, capsules=capsules)


def on_screen(lon: float, lat: float, zoom: int) -> list[density.Tile]:
    middle = np.array([lon / 360 + 0.5, 0.5 - math.asinh(math.tan(math.radians(lat))) / math.tau]) * 2**zoom
    first, last = (np.floor(middle + side * SCREEN_PIXELS / TILE_PIXELS).astype(int) for side in (-0.5, 0.5))
    columns, lines = (range(max(a, 0), min(b + 1, 2**zoom)) for a, b in zip(first, last, strict=True))
    return [density.Tile(zoom, x, y) for x, y in itertools.product(columns, lines)]


if __name__ == "__main__":
    with Store(Settings()) as store:
        snapshot = Service(store).snapshots.current()
        box, shapes = tiles.coverage(snapshot, snapshot.rows).box, snapshot.corpus.shapes
        total = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
        shapes = shapes if len(snapshot.rows) >= total else grown(shapes, total)
        large, rows = SimpleNamespace(corpus=SimpleNamespace(shapes=shapes)), np.arange(total)
        density.warm_up()
        print(f"{total:,} voyages of {shapes.frames.sizes.mean():.0f} points on average")
        print("| zoom | tiles | processor time, s | slowest tile, s |\n|---|---|---|---|")
        for zoom in (1, 5, 7, 8, 9, 10, 11, 12, 13, 15):
            seconds = []
            for tile in on_screen((box.west + box.east) / 2, (box.south + box.north) / 2, zoom):
                start = time.process_time()
                tiles.png(large, rows, tile, TILE_PIXELS, "light")
                seconds.append(time.process_time() - start)
            print_row(zoom, len(seconds), f"{sum(seconds):.2f}", f"{max(seconds):.2f}")
