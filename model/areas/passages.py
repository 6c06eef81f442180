"""Each stay of a vessel inside an area."""

from collections.abc import Iterable

import numpy as np

from model.areas.segments import SAME_TIME_S, Segments, Window, apart_m
from model.areas.shapes import Area, Circle
from model.areas.stitching import stitched
from model.arrays import Floats, Mask
from model.compiled import kernel
from model.tracks import records
from model.tracks.geodesy import KNOT_M_S, arc_m
from model.tracks.records import Records

SAME_PLACE_M = 1.0  # more than a ship sails in SAME_TIME_S

PASSAGE = np.dtype(
    [
        *[("start_s", "f8"), ("end_s", "f8"), ("start_xyz", "f8", 3), ("end_xyz", "f8", 3)],
        *[("length_m", "f8"), ("nearest_m", "f8"), ("nearest_s", "f8"), ("max_kn", "f4"), ("vessel", "i4")],
    ]
)
"""`nearest_m` and `nearest_s` are to the centre of a circle, and NaN for polygons."""


def find_passages(windows: Iterable[Window], area: Area, min_speed_kn: float = 0) -> Records:
    """The passages whose greatest speed is at least this."""

    def extend(going_on: Records, segments: Segments) -> Records:
        inside = area.clip(segments)
        nearest = (
            area.approaches(inside)[2:] if isinstance(area, Circle) else np.full((2, len(inside)), np.nan)
        )
        pieces = records.concatenate([going_on, _pieces(inside, nearest[0], nearest[1])])
        return _joined(records.take(pieces, np.argsort(pieces["vessel"], kind="stable")))

    def is_wanted(found: Records) -> Mask:
        return np.nan_to_num(speeds_kn(found)[1]) >= min_speed_kn

    return stitched(windows, PASSAGE, extend, is_wanted)


def speeds_kn(passages: Records) -> tuple[Floats, Floats]:
    """The mean, which is the length over the time, and the greatest, which is never less.

    A passage that lasts no time has the speed of that instant for both.
    """
    duration_s, max_kn = passages["end_s"] - passages["start_s"], passages["max_kn"].astype(float)
    mean_kn = np.divide(
        passages["length_m"] / KNOT_M_S, duration_s, max_kn.copy(), where=duration_s > SAME_TIME_S
    )
    return mean_kn, np.fmax(mean_kn, max_kn)


@kernel
def _pieces(segments: Segments, nearest: Floats, chord_m: Floats) -> Records:
    """Each segment as a passage of its own."""
    pieces = np.empty(len(segments), PASSAGE)
    for i in range(len(segments)):
        segment, piece = segments[i], pieces[i]
        piece["vessel"], piece["start_s"], piece["end_s"] = (
            segment["vessel"],
            segment["start_s"],
            segment["end_s"],
        )
        for axis in range(3):
            piece["start_xyz"][axis], piece["end_xyz"][axis] = (
                segment["start_xyz"][axis],
                segment["end_xyz"][axis],
            )
        piece["length_m"] = apart_m(segment["start_xyz"], segment["end_xyz"])
        piece["max_kn"] = max(segment["start_kn"], segment["end_kn"])
        piece["nearest_s"] = segment["start_s"] + (segment["end_s"] - segment["start_s"]) * nearest[i]
        piece["nearest_m"] = np.nan if np.isnan(chord_m[i]) else arc_m(chord_m[i])
    return pieces


@kernel
def _joined(pieces: Records) -> Records:
    """Add each piece to the passage that ends when and where it starts, in place.

    That is the vessel's latest, unless two ships share its id.
    """
    count = vessels_first = 0
    for i in range(len(pieces)):
        piece = pieces[i]
        if piece["vessel"] != pieces[vessels_first]["vessel"]:
            vessels_first = count
        for k in range(count - 1, vessels_first - 1, -1):
            passage = pieces[k]
            if (
                abs(passage["end_s"] - piece["start_s"]) <= SAME_TIME_S
                and apart_m(passage["end_xyz"], piece["start_xyz"]) <= SAME_PLACE_M
            ):
                passage["end_s"] = piece["end_s"]
                for axis in range(3):
                    passage["end_xyz"][axis] = piece["end_xyz"][axis]
                passage["length_m"] += piece["length_m"]
                passage["max_kn"] = max(passage["max_kn"], piece["max_kn"])
                if piece["nearest_m"] < passage["nearest_m"]:
                    passage["nearest_m"], passage["nearest_s"] = piece["nearest_m"], piece["nearest_s"]
                break
        else:
            pieces[count] = piece
            count += 1
    return pieces[:count]
