"""Brute force: where every vessel is at each of many instants, and what must then be true of an answer."""

from typing import NamedTuple

import numpy as np
import shapely

from model.areas.segments import PLACED, RESTING
from model.areas.shapes import Circle
from model.tracks.geodesy import DEGREE_M, EARTH_RADIUS_M, KNOT_M_S, great_circle_m, to_lon_lat, to_xyz
from model.tracks.whereabouts import AT_REST, NOWHERE

SLACK_M, SLACK_S = 0.1, 0.002  # a vessel that is this near a boundary may be counted on either side


class Seen(NamedTuple):
    """One row for each instant and each way from fix to fix that spans it."""

    instant: np.ndarray
    row: np.ndarray
    vessel: np.ndarray
    xyz: np.ndarray
    speed_kn: np.ndarray


def seen(tracks, times_s, rows=None):
    """The times are in order."""
    fixes, joined = tracks.fixes, tracks.state != NOWHERE
    rows = np.arange(len(fixes)) if rows is None else rows
    rows = rows[joined[rows] | ~joined[rows - 1]]
    first = np.searchsorted(times_s, fixes["time_s"][rows])
    count = np.searchsorted(times_s, fixes["time_s"][rows + joined[rows]], "right") - first
    row = np.repeat(rows, count)
    instant = np.repeat(first - np.cumsum(count) + count, count) + np.arange(len(row))
    a, b = fixes[row], fixes[row + joined[row]]
    duration_s, length_m = b["time_s"] - a["time_s"], great_circle_m(to_xyz(a), to_xyz(b))
    share = (times_s[instant] - a["time_s"]) / np.maximum(duration_s, 1e-9)
    angle = np.maximum(length_m / EARTH_RADIUS_M, 1e-12)
    xyz = (np.sin((1 - share) * angle) * to_xyz(a).T + np.sin(share * angle) * to_xyz(b).T) / np.sin(angle)
    reported_kn = a["sog_kn"] + (b["sog_kn"] - a["sog_kn"]) * share
    made_kn = np.where(tracks.state[row] == AT_REST, 0, length_m / np.maximum(duration_s, 1e-9) / KNOT_M_S)
    is_reported = (duration_s == 0) | ((duration_s <= 300) & ~np.isnan(reported_kn))
    return Seen(instant, row, tracks.vessel[row], xyz.T, np.where(is_reported, reported_kn, made_kn))


def depth_m(area, xyz):
    """How far inside a Circle, or a shapely shape, each place is. Outside it is negative."""
    if isinstance(area, Circle):
        return area.radius_m - great_circle_m(xyz, area.centre_xyz)
    lon, lat = to_lon_lat(xyz)
    lon = (lon - area.centroid.x + 180) % 360 + area.centroid.x - 180
    from_edge_m = shapely.distance(area.boundary, shapely.points(lon, lat)) * DEGREE_M
    return np.where(shapely.intersects_xy(area, lon, lat), from_edge_m, -from_edge_m)


def check_cover(found, keys, times_s, surely, maybe):
    """Each (instant, key) that is `surely` so is in a record, and each in a record is `maybe` so."""

    def covered(slack_s):
        first = np.searchsorted(times_s, found["start_s"] - slack_s)
        last = np.searchsorted(times_s, found["end_s"] + slack_s, "right")
        return {
            (instant, keys[k]) for k in np.flatnonzero(last > first) for instant in range(first[k], last[k])
        }

    assert not surely - covered(SLACK_S), "missed"
    assert not covered(0) - maybe, "made up"


def check_passages(found, tracks, area, times_s):
    """At every instant. Returns how many times a vessel was seen inside."""
    at = seen(tracks, times_s)
    depth = depth_m(area, at.xyz)
    surely, maybe = (
        set(zip(at.instant[depth > m].tolist(), at.vessel[depth > m].tolist(), strict=True))
        for m in (SLACK_M, -SLACK_M)
    )
    check_cover(found, found["vessel"].tolist(), times_s, surely, maybe)
    return len(surely)


def check_passage(passage, tracks, area, during):
    """One passage's ends and measures, from its vessel's place at a thousand instants and at each fix."""
    rows = np.flatnonzero(tracks.vessel == passage["vessel"])
    start_s, end_s = passage["start_s"], passage["end_s"]
    run = np.cumsum(tracks.state[rows - 1] == NOWHERE)
    at = seen(tracks, np.array([start_s]), rows)
    rows = rows[run == run[at.row[great_circle_m(at.xyz, passage["start_xyz"]).argmin()] - rows[0]]]
    fixes_s = tracks.fixes["time_s"][rows]
    times_s = np.union1d(np.linspace(start_s, end_s, 1000), fixes_s.clip(start_s, end_s))
    at = seen(tracks, times_s, rows)
    depth = depth_m(area, at.xyz)
    assert depth.min() > -SLACK_M
    assert depth[0] < SLACK_M or start_s in (during[0], fixes_s[0])
    assert depth[-1] < SLACK_M or end_s in (during[1], fixes_s[-1])
    assert great_circle_m(at.xyz[0], passage["start_xyz"]) < SLACK_M
    assert abs(great_circle_m(at.xyz[:-1], at.xyz[1:]).sum() - passage["length_m"]) < SLACK_M
    assert np.isclose(at.speed_kn.max(), passage["max_kn"], atol=0.01, equal_nan=True)
    if isinstance(area, Circle):
        then = seen(tracks, np.array([passage["nearest_s"]]), rows)
        assert abs(area.radius_m - depth_m(area, then.xyz)[0] - passage["nearest_m"]) < SLACK_M
        assert area.radius_m - depth.max() > passage["nearest_m"] - SLACK_M


def check_encounters(found, tracks, rest, conditions, times_s, area=None):
    """Every pair at every instant. Returns how many times a pair was seen together."""
    at, surely, maybe = seen(tracks, times_s), set(), set()
    margin = np.full(len(at.row), np.inf) if area is None else depth_m(area, at.xyz)
    if conditions.max_speed_kn is not None:  # a thousandth of a knot stands for SLACK_M
        margin = np.minimum(margin, np.nan_to_num(100 * (conditions.max_speed_kn - at.speed_kn), nan=-1))
    for instant in range(len(times_s)):
        b = np.flatnonzero(at.instant == instant)
        a = b[rest[at.row[b]] != PLACED]
        cosine = np.minimum(at.xyz[a] @ at.xyz[b].T / EARTH_RADIUS_M**2, 1)
        i, j = np.nonzero(cosine > np.cos((conditions.within_m + 10) / EARTH_RADIUS_M))
        at_a_place = (rest[at.row[a[i]]] == RESTING) & (rest[at.row[b[j]]] == PLACED)
        a, b = a[i[~at_a_place]], b[j[~at_a_place]]
        room = np.min([conditions.within_m - great_circle_m(at.xyz[a], at.xyz[b]), margin[a], margin[b]], 0)
        for own, other, room_m in zip(at.vessel[a].tolist(), at.vessel[b].tolist(), room, strict=True):
            if own != other and conditions.vessel in (None, own, other) and room_m > -SLACK_M:
                maybe.add(key := (instant, (min(own, other), max(own, other))))
                surely.update([key] if room_m > SLACK_M else [])
    check_cover(found, found[["vessel", "other"]].tolist(), times_s, surely, maybe)
    in_order = np.sort(found[["vessel", "other", "start_s", "end_s"]], order=["vessel", "other", "start_s"])
    same_pair = in_order[["vessel", "other"]][1:] == in_order[["vessel", "other"]][:-1]
    assert (in_order["start_s"][1:] > in_order["end_s"][:-1])[same_pair].all(), "in pieces"
    return len(surely)


def check_encounter(encounter, tracks, within_m):
    """One encounter's ends and nearest approach, from the two vessels' places at a thousand instants."""
    start_s, end_s = encounter["start_s"], encounter["end_s"]
    times_s = np.union1d(np.linspace(start_s, end_s, 1000), encounter["nearest_s"])
    a, b = (
        seen(tracks, times_s, np.arange(*np.searchsorted(tracks.vessel, [own, own + 1])))
        for own in (encounter["vessel"], encounter["other"])
    )
    i, j = np.nonzero(a.instant[:, None] == b.instant)
    apart_m = np.full(len(times_s), np.inf)
    np.minimum.at(apart_m, a.instant[i], great_circle_m(a.xyz[i], b.xyz[j]))
    assert apart_m.max() < within_m + SLACK_M
    then = np.searchsorted(times_s, encounter["nearest_s"])
    assert apart_m[then] < encounter["nearest_m"] + SLACK_M
    middles = (a.xyz[i] + b.xyz[j])[a.instant[i] == then] / 2
    assert np.linalg.norm(middles - encounter["xyz"], axis=1).min() < SLACK_M
    return apart_m
