"""What a vessel reports: fixes, and details of itself."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from model.tracks.trajectory import POINT, Points

FIX = np.dtype([*POINT.descr, ("heading_deg", "<f4"), ("nav_status", "<f4")])
"""A point, with the true heading and AIS's code for the navigational status. Unknown values are NaN."""

Fixes = NDArray[np.void]
_POINT_OF_FIX = np.dtype({"names": ["point"], "formats": [f"V{POINT.itemsize}"], "itemsize": FIX.itemsize})


class Details(NamedTuple):
    """What a vessel said of itself at some time. None where it did not say."""

    vessel_name: str | None = None
    ship_type: str | None = None
    imo: str | None = None  # seven digits
    call_sign: str | None = None
    length_m: float | None = None
    width_m: float | None = None
    draught_m: float | None = None
    destination: str | None = None
    eta: str | None = None  # MM-DDTHH:MM in UTC, since AIS sends no year


def make_fixes(points: Points, heading_deg: ArrayLike = np.nan, nav_status: ArrayLike = np.nan) -> Fixes:
    fixes = np.empty(len(points), FIX)
    fixes.view(_POINT_OF_FIX)["point"] = points.view(_POINT_OF_FIX["point"])
    fixes["heading_deg"], fixes["nav_status"] = heading_deg, nav_status
    return fixes


def points_of(fixes: Fixes) -> Points:
    return np.ascontiguousarray(fixes.view(_POINT_OF_FIX)["point"]).view(POINT)
