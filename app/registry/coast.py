"""The coastline that the page draws, for forecasts to keep off the land."""

import gzip
import json
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np

from model.coast import Coast, coast_of

LAND = Path(__file__).parents[1] / "web/vendor/world-atlas/land-10m.json.gz"


@cache
def load_coast() -> Coast:
    """Give this function itself to a `Forecaster`, which calls it when a path first leaves known water."""
    topology = json.loads(gzip.decompress(LAND.read_bytes()))
    [land], transform = topology["objects"]["land"]["geometries"], topology["transform"]
    # TopoJSON gives each point as a step from the one before, and an arc that is reversed as ~index.
    arcs = (topology["arcs"][max(i, ~i)] for polygon in land["arcs"] for ring in polygon for i in ring)
    steps = (np.fromiter(chain.from_iterable(arc), np.float64).reshape(-1, 2) for arc in arcs)
    return coast_of([own.cumsum(axis=0) * transform["scale"] + transform["translate"] for own in steps])
