"""The stored voyages and where each ended, and the search for those like a voyage under way.

A forecast's history has a state for each minute, and ends where a vessel falls silent. This one keeps each
voyage whole, on at most some hundreds of its fixes, since an arrival may be days away.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import NamedTuple, get_args

import numpy as np

from model.arrays import Columns, Floats, Floats32, Ints, Mask, read_only
from model.compiled import kernel
from model.forecast.history import CLOCK_REACH_M, add_clocks
from model.tracks import records
from model.tracks.geodesy import along_m, chord_m, to_xyz
from model.tracks.rules import HORIZON_S
from model.tracks.ship_types import ShipType
from model.tracks.thresholds import ANCHORAGE_M, BERTH_M, SILENCE_S, UNDER_WAY_M_S
from model.tracks.trajectory import Points, Trajectory, digests
from model.transits import (
    KEY_SIZE,
    TRANSIT_STATES,
    Trees,
    build_trees,
    columns_of,
    group_in,
    nearest_transits,
)

SAILED = 3  # a column of `Tracks.places`
MIN_STEP_S, MAX_FIXES = 45.0, 500  # between the fixes that are kept of a voyage, and their number
MAX_INDEXED = 300_000  # fixes; each has three keys of 64 bytes
SHIP_TYPES = get_args(ShipType)

ANALOG_COUNT, OWN, SAME_HOUR = 48, 14, 8  # of which at most: the vessel's own, and at this time of day
REACH_M = 100_000.0  # ocean lanes are about this wide

# What a difference in the voyage so far is worth, as a distance between places. Chosen on backtests.
KEY_LAGS_S = (300.0, 1200.0, math.inf)  # the last leads to the origin
KEY_WEIGHTS, KEY_LIMITS_M = (1.0, 0.4, 0.3), (3000.0, 3000.0, 5000.0)


@dataclass(frozen=True, slots=True, eq=False)
class ReportedVoyage(Trajectory):
    """With the destination that its crew typed into the transponder, if any."""

    reported_destination: str | None = None


def with_report(voyage: Trajectory, reported_destination: str | None) -> ReportedVoyage:
    own = {field.name: getattr(voyage, field.name) for field in fields(Trajectory)}
    return ReportedVoyage(**own, reported_destination=reported_destination)


class Tracks(NamedTuple):
    places: Floats32  # (fixes, 4) xyz, good to half a metre, and the metres sailed since the voyage began
    time_s: Floats
    bounds: Ints  # track t is bounds[t]:bounds[t + 1]


class Labels(NamedTuple):
    """A row for each voyage. The digests are 0 where nothing is known."""

    vessel: Ints  # a digest of its id
    reported: Ints  # a digest of its reported destination
    ship_type: Ints  # a place among SHIP_TYPES, or -1
    before_xyz: Floats  # where the vessel's voyage before this one began, if that led here; or NaN


class Ends(NamedTuple):
    """A row for each voyage. A vessel's voyages lie together and in order."""

    key: Ints
    start_s: Floats
    end_s: Floats
    arrived_s: Floats  # when it came within BERTH_M of its end for good
    start_xyz: Floats
    end_xyz: Floats
    stop_s: Floats  # how long the vessel then lay at rest; NaN if the voyage ended otherwise
    is_continued: Mask  # the next voyage begins at this one's stop
    is_unfinished: Mask  # the data ends while the vessel is still being heard
    stops: Ints  # the voyages that end in a stop, in the order of `stop_x`
    stop_x: Floats  # sorted, so that the stops near a place are found by bisection
    vessels: Ints  # digests, sorted
    vessel_bounds: Ints  # the voyages of vessels[v] are vessel_bounds[v]:vessel_bounds[v + 1]


class Queries(NamedTuple):
    """Voyages under way. Each is the fixes `first` to `last` of some tracks."""

    tracks: Tracks
    first: Ints
    last: Ints
    labels: Labels
    blind_s: Floats  # (n, 2) no voyage that was under way between these times is used


class Stored(NamedTuple):
    tracks: Tracks
    labels: Labels
    ends: Ends
    is_hidden: Mask  # for each voyage


@dataclass(frozen=True)
class ArrivalHistory:
    stored: Stored
    trees: Trees  # all traffic, the same by time of day, then one for each of `Ends.vessels`

    @classmethod
    def open(cls, columns: Columns) -> "ArrivalHistory":
        """Of what `history_of` gave. Nothing is copied."""
        tracks, labels, ends = group_in(columns, Tracks), group_in(columns, Labels), group_in(columns, Ends)
        return cls(Stored(tracks, labels, ends, np.zeros(len(ends.key), np.bool_)), group_in(columns, Trees))

    def without(self, keys: Ints) -> "ArrivalHistory":
        is_removed = np.isin(self.stored.ends.key, keys)
        before_xyz = np.where(np.roll(is_removed, 1)[:, None], np.nan, self.stored.labels.before_xyz)
        labels = self.stored.labels._replace(before_xyz=read_only(before_xyz))
        stored = self.stored._replace(labels=labels, is_hidden=self.stored.is_hidden | is_removed)
        return replace(self, stored=stored)

    def is_visible(self, queries: Queries) -> Mask:
        """(queries, voyages). Not if deleted, under way in the blind time, or the very one asked about."""
        (_, labels, ends, is_hidden), (from_s, to_s) = self.stored, queries.blind_s.T[..., None]
        vessel, start_s = queries.labels.vessel[:, None], queries.tracks.time_s[queries.first, None]
        is_same = (labels.vessel == vessel) & (vessel != 0) & (ends.end_s > start_s)
        return np.asarray(~is_hidden & (((ends.end_s < from_s) & ~is_same) | (ends.start_s > to_s)))

    def find(self, queries: Queries) -> Ints:
        """(queries, ANALOG_COUNT) stored fixes, or -1 for none. Some may prove not to be visible."""
        found, keys = np.full((len(queries.first), ANALOG_COUNT), -1), _keys(*queries[:3])
        timed = keys.copy()
        add_clocks(timed, queries.tracks.time_s[queries.last])
        _find(
            self.trees,
            keys,
            timed,
            self.own(queries.labels.vessel),
            queries.blind_s,
            self.stored.is_hidden,
            found,
        )
        return found

    def own(self, vessels: Ints) -> Ints:
        """(vessels, 3): each one's place among `Ends.vessels` and its range of voyages, or -1 and none."""
        known, bounds = self.stored.ends.vessels, self.stored.ends.vessel_bounds
        at, after = (np.searchsorted(known, vessels, side) for side in ("left", "right"))
        after = np.where(vessels == 0, at, after)
        return np.column_stack([np.where(after > at, at, -1), bounds[at], bounds[after]])

    def before_xyz(self, vessel: int, start_xyz: Floats, start_s: float) -> Floats:
        """Where the vessel's stored voyage began that led to this start; or NaN."""
        ends, (_, low, high) = self.stored.ends, self.own(np.array([vessel]))[0]
        voyage = low + np.searchsorted(ends.end_s[low:high], start_s, side="right") - 1
        if voyage >= low and not self.stored.is_hidden[voyage]:
            away_m = np.linalg.norm(ends.end_xyz[voyage] - start_xyz, axis=-1)
            if _leads_on(ends.stop_s[voyage], start_s - ends.end_s[voyage], away_m):
                return np.asarray(ends.start_xyz[voyage])
        return np.full(3, np.nan)


def history_of(voyages: Mapping[int, Trajectory]) -> Columns:
    """What an arrival model searches, from voyages by their keys. It suits any weights."""
    timed = {key: points for key, own in voyages.items() if len(points := thinned(own.points)) > 1}
    keys, labels = np.fromiter(timed, np.int64), labels_of([voyages[key] for key in timed])
    order = np.lexsort(([points["time_s"][0] for points in timed.values()], labels.vessel))
    keys, labels = keys[order], Labels._make(column[order] for column in labels)
    tracks = tracks_of([timed[key] for key in keys.tolist()])
    ends = _ends([voyages[key] for key in keys.tolist()], keys, tracks, labels.vessel)
    continued = np.flatnonzero(ends.is_continued)
    labels.before_xyz[continued + 1] = ends.start_xyz[continued]
    return columns_of(tracks, labels, ends, _trees(tracks, ends))


def thinned(points: Points) -> Points:
    """In order of time, with the first fix and the last. Those without a time are left out."""
    points = points[np.isfinite(points["time_s"])]
    times_s, order = np.unique(points["time_s"], return_index=True)
    if len(order) < 3:
        return records.take(points, order)
    steps = (times_s[:-1] - times_s[0]) // max(MIN_STEP_S, (times_s[-1] - times_s[0]) / MAX_FIXES)
    return records.take(points, order[np.append(np.diff(steps, prepend=-1) > 0, True)])


def tracks_of(each: Sequence[Points]) -> Tracks:
    places = [np.column_stack([xyz, along_m(xyz)]).astype(np.float32) for xyz in map(to_xyz, each)]
    return Tracks(
        read_only(np.concatenate([np.empty((0, 4), np.float32), *places])),
        read_only(np.concatenate([np.empty(0), *(points["time_s"] for points in each)])),
        read_only(np.cumsum([0, *map(len, each)])),
    )


def labels_of(voyages: Sequence[Trajectory]) -> Labels:
    """Crews spell a destination freely, so only its letters and digits count."""
    reports = (own.reported_destination if isinstance(own, ReportedVoyage) else None for own in voyages)
    texts = ["".join(filter(str.isalnum, (report or "").upper())) for report in reports]
    vessel, reported = (
        np.where([bool(name) for name in names], digests(names), 0)
        for names in ([own.vessel_id for own in voyages], texts)
    )
    types = [SHIP_TYPES.index(own.ship_type) if own.ship_type in SHIP_TYPES else -1 for own in voyages]
    return Labels(vessel, reported, np.array(types, np.int64), np.full((len(voyages), 3), np.nan))


def _ends(voyages: Sequence[Trajectory], keys: Ints, tracks: Tracks, vessel: Ints) -> Ends:
    """A trajectory that was stored as given ends in a stop if its last step is not under way."""
    first, last, (places, time_s, _) = tracks.bounds[:-1], tracks.bounds[1:] - 1, tracks
    is_slow = places[last, SAILED] - places[last - 1, SAILED] < UNDER_WAY_M_S * (
        time_s[last] - time_s[last - 1]
    )
    stop_s = np.array(
        [
            own.stop_s or 0.0 if own.end_reason == "stop" or (slow and not own.end_reason) else np.nan
            for own, slow in zip(voyages, is_slow, strict=True)
        ]
    )
    start_xyz, end_xyz = (places[fixes, :3].astype(np.float64) for fixes in (first, last))
    is_short = (
        np.linalg.norm(places[:, :3] - np.repeat(places[last, :3], last + 1 - first, axis=0), axis=1)
        > BERTH_M
    )
    arrived = np.maximum(np.maximum.accumulate(np.arange(len(places)) * is_short)[last], first) + 1
    following, away_m = np.roll(first, -1), np.linalg.norm(np.roll(start_xyz, -1, axis=0) - end_xyz, axis=1)
    is_same = (vessel != 0) & (np.diff(vessel, append=0) == 0)
    stops = np.flatnonzero(np.isfinite(stop_s))
    stops = stops[end_xyz[stops, 0].argsort()]
    vessels, vessel_starts = np.unique(vessel, return_index=True)
    return Ends(
        key=keys,
        start_s=time_s[first],
        end_s=time_s[last],
        arrived_s=time_s[arrived],
        start_xyz=start_xyz,
        end_xyz=end_xyz,
        stop_s=stop_s,
        is_continued=is_same & _leads_on(stop_s, time_s[following] - time_s[last], away_m),
        is_unfinished=np.isnan(stop_s) & (time_s[last] > time_s.max(initial=0) - SILENCE_S),
        stops=stops,
        stop_x=end_xyz[stops, 0],
        vessels=vessels,
        vessel_bounds=np.append(vessel_starts, len(vessel)),
    )


def _leads_on(stop_s: Floats, away_s: Floats, away_m: Floats) -> Mask:
    """Whether a voyage that starts so long after another's end, and so far from it, leaves its stop."""
    is_seen = (away_s <= stop_s + SILENCE_S) | (stop_s >= HORIZON_S)
    return (away_s >= 0) & is_seen & (away_m <= 2 * ANCHORAGE_M)


def _trees(tracks: Tracks, ends: Ends) -> Trees:
    fixes = np.arange(0, len(tracks.time_s), 1 + len(tracks.time_s) // MAX_INDEXED)
    voyages = np.searchsorted(tracks.bounds, fixes, side="right") - 1
    n, times_s = len(fixes), tracks.time_s[fixes]
    bounds = np.append([0, n], 2 * n + np.searchsorted(voyages, ends.vessel_bounds))
    keys = np.tile(_keys(tracks, tracks.bounds[voyages], fixes), (3, 1))
    add_clocks(keys[n:], times_s)
    return build_trees(keys, np.tile(fixes, 3), np.tile(voyages, 3), np.tile(times_s, 3), bounds)


@kernel
def position_at(tracks: Tracks, first: int, last: int, time_s: float, out: Floats) -> None:
    """Between the fixes `first` and `last`, and held at those."""
    times_s = tracks.time_s
    after = first + int(np.searchsorted(times_s[first:last], time_s))
    before = max(after - 1, first)
    share = min(max((time_s - times_s[before]) / (times_s[after] - times_s[before] + 1e-9), 0.0), 1.0)
    for column in range(len(out)):
        start = np.float64(tracks.places[before, column])
        out[column] = start + share * (tracks.places[after, column] - start)


@kernel
def _keys(tracks: Tracks, firsts: Ints, lasts: Ints) -> Floats32:
    keys, then = np.zeros((len(firsts), KEY_SIZE), np.float32), np.empty((1, 3))
    for row, last in enumerate(lasts):
        for k, lag_s in enumerate(KEY_LAGS_S):
            position_at(tracks, firsts[row], last, tracks.time_s[last] - lag_s, then[0])
            made_m = KEY_WEIGHTS[k] * chord_m(then, 0, tracks.places, last)  # type: ignore[arg-type]
            for axis in range(3):
                keys[row, axis] = tracks.places[last, axis]
                made = KEY_WEIGHTS[k] * (tracks.places[last, axis] - then[0, axis])
                keys[row, 3 + 3 * k + axis] = made / (1 + made_m / KEY_LIMITS_M[k])
    return keys


@kernel
def _find(
    trees: Trees, keys: Floats32, timed: Floats32, own: Ints, blind_s: Floats, is_hidden: Mask, found: Ints
) -> None:
    for row in range(len(keys)):
        key, blind, fixes, taken = keys[row], blind_s[row], found[row], 0
        if own[row, 0] >= 0:
            taken = nearest_transits(trees, 2 + own[row, 0], key, REACH_M, blind, is_hidden, fixes[:OWN])
        same_hour = fixes[taken : taken + SAME_HOUR]
        taken += nearest_transits(trees, 1, timed[row], CLOCK_REACH_M, blind, is_hidden, same_hour)
        nearest_transits(trees, 0, key, REACH_M, blind, is_hidden, fixes[taken:])
        for k in range(ANALOG_COUNT):  # a transit that two searches found counts once
            for other in range(k):
                if fixes[other] >= 0 and abs(fixes[k] - fixes[other]) < TRANSIT_STATES:
                    fixes[k] = -1
