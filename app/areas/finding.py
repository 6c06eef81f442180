"""Answer a request from the stored tracks, a day at a time, and give the answer out in pages."""

import hashlib
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np
from sqlalchemy import Connection

from app import budget
from app.areas.answers import Rows, Vessel, encounters_out, milliseconds, passages_out
from app.areas.requests import AreaRequest, EncountersRequest, PassagesRequest
from app.areas.resting import rest_of
from app.store import places, tables, tracks, vessels
from app.store.places import Places
from app.store.store import Revision, Store, head
from model.areas import segments
from model.areas.encounters import Conditions, find_encounters
from model.areas.passages import find_passages
from model.areas.segments import Window
from model.areas.shapes import Area, Bounds, Circle
from model.arrays import Ints
from model.tracks import records
from model.tracks.boxes import width_deg
from model.tracks.fixes import make_fixes
from model.tracks.records import Records
from model.tracks.trajectory import make_points
from model.tracks.whereabouts import DAY_S, MOVING, NOWHERE, Tracks

R = TypeVar("R", bound=AreaRequest)

KEPT_ANSWERS = 2  # as many as the large requests that work at once
WIDE_DEG = 2  # a day of an area that is wider or taller may hold a million fixes


class Answer(NamedTuple):
    """All pages, in order of start and then of the vessels' ids."""

    question: bytes  # a digest of the request
    revision: Revision
    found: Records
    start_ms: Ints
    vessels: dict[int, Vessel]


class Areas:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._kept = deque[Answer](maxlen=KEPT_ANSWERS)

    def passages(self, request: PassagesRequest) -> dict[str, Any]:
        """The fields of a PassagePage."""
        return self._page("passages", request, _passages, passages_out)

    def encounters(self, request: EncountersRequest) -> dict[str, Any]:
        """The fields of an EncounterPage."""
        return self._page("encounters", request, _encounters, encounters_out)

    def warm_up(self) -> None:
        """Run every kernel once."""
        fixes = make_fixes(make_points([0, 0.1, 0.1, 0], 0, [0, 600, 0, 600]))
        two = Tracks(fixes, np.array([0, 0, 1, 1]), np.array([MOVING, NOWHERE] * 2, np.int8))
        windows = list(segments.windows(two, 0, 600))
        find_passages(windows, Circle(0, 0, 1000))
        find_encounters(windows, Conditions(1000))

    def _page(
        self,
        name: str,
        request: R,
        find: Callable[["Reader", R, Area | None], Records],
        written: Callable[[Records, dict[int, Vessel]], Rows],
    ) -> dict[str, Any]:
        """A cursor holds the answer's revision, the next start time, and how many with that start were given.

        Later pages come from the same answer while it is kept, unless something has been erased. One that is
        found anew goes on from the same time, so a write between pages moves no other row.
        """
        asked = name + request.model_dump_json(exclude={"cursor", "limit"})
        question = hashlib.sha256(asked.encode()).digest()
        token, start_ms, given = request.cursor.split("_") if request.cursor else (None, None, 0)
        answer = self._kept_answer(question, token) or self._answer(question, request, find)
        first = int(np.searchsorted(answer.start_ms, int(start_ms))) + int(given) if start_ms else 0
        page, end, next_cursor = answer.found[first : first + request.limit], first + request.limit, None
        if end < len(answer.found):
            next_ms = answer.start_ms[end]
            next_cursor = (
                f"{answer.revision.token}_{next_ms}_{end - np.searchsorted(answer.start_ms, next_ms)}"
            )
            if not any(own is answer for own in list(self._kept)):
                self._kept.append(answer)
        budget.spend(len(page))
        return {"next_cursor": next_cursor, "total": len(answer.found), name: written(page, answer.vessels)}

    def _kept_answer(self, question: bytes, token: str | None) -> Answer | None:
        for answer in list(self._kept):
            if answer.question == question:
                then, now = answer.revision, self.store.head()
                if then.token in (token, now.token) and then.erased == now.erased:
                    return answer
        return None

    def _answer(
        self, question: bytes, request: R, find: Callable[["Reader", R, Area | None], Records]
    ) -> Answer:
        area, own_id = request.shape(), getattr(request, "vessel_id", None)
        west, south, east, north = area.bounds if area else (-180, -90, 180, 90)
        if max(width_deg(west, east), north - south) > WIDE_DEG and not own_id:
            budget.wait_for_room()
        with self.store.reading() as connection:
            reader = Reader(self.store, connection, request.during)
            found, ids = find(reader, request, area), list(reader.numbers)
            columns = [name for name in ("vessel", "other") if name in (found.dtype.names or ())]
            numbers = np.flatnonzero(np.bincount(np.concatenate([found[name] for name in columns]))).tolist()
            named = vessels.named(connection, [ids[number] for number in numbers])
            revision = head(connection)
        numbers.sort(key=lambda number: (ids[number] != own_id, ids[number]))
        rank = np.zeros(len(ids), np.int32)
        rank[numbers] = np.arange(len(numbers))
        for name, ranks in zip(
            columns, np.sort([rank[found[name]] for name in columns], axis=0), strict=True
        ):
            found[name] = ranks
        start_ms = milliseconds(found["start_s"])
        order = np.lexsort([found[columns[0]].astype(np.int64) << 32 | found[columns[-1]], start_ms])
        by_rank = {at: Vessel(ids[number], *named[ids[number]]) for at, number in enumerate(numbers)}
        return Answer(question, revision, records.take(found, order), start_ms[order], by_rank)


@dataclass
class Reader:
    """The tracks of one revision between two times. A vessel has the same number on every day."""

    store: Store
    connection: Connection
    during: tuple[float, float]
    numbers: dict[str, int] = field(default_factory=dict)

    def numbered(self, ids: Sequence[str]) -> Ints:
        return np.array([self.numbers.setdefault(own, len(self.numbers)) for own in ids], np.int64)

    def days(self, vessel_id: str | None = None) -> list[int]:
        after_s, before_s = self.during
        if before_s - after_s < DAY_S:  # to read an empty day takes no longer than to ask
            return list(range(int(after_s // DAY_S), int(before_s // DAY_S) + 1))
        return tracks.days(self.connection, after_s, before_s, vessel_id)

    def windows(self, day: int, at: Places | None = None, **narrowed: Any) -> Iterator[Window]:
        """With places, the segments say whether they are at rest at one."""
        during = max(self.during[0], day * DAY_S), min(self.during[1], (day + 1) * DAY_S)
        found, ids = tracks.read(self.connection, day, during=during, **narrowed)
        rest = rest_of(self.connection, found, ids, during, at) if at else None
        return segments.windows(found._replace(vessel=self.numbered(ids)[found.vessel]), *during, rest)


def _passages(reader: Reader, request: PassagesRequest, area: Area | None) -> Records:
    assert area
    windows = (
        window
        for day in reader.days()
        for window in reader.windows(day, box=area.bounds, ship_types=request.ship_types)
    )
    return find_passages(windows, area, request.min_speed_kn)


def _encounters(reader: Reader, request: EncountersRequest, area: Area | None) -> Records:
    own_id, connection = request.vessel_id, reader.connection
    if own_id and not vessels.named(connection, [own_id]):
        raise vessels.UnknownVesselError(own_id)
    at = None if request.include_at_places else places.at(reader.store, head(connection))
    one_of = None
    if request.ship_types is not None:
        of_type = vessels.where(connection, tables.vessels.c.ship_type.in_(request.ship_types))
        one_of = reader.numbered([vessel.id for vessel in of_type])

    def windows() -> Iterator[Window]:
        for day in reader.days(own_id):
            if own_id is None:
                yield from reader.windows(day, at, box=area.bounds if area else None)
            elif box := _around(reader.windows(day, vessel_ids=[own_id]), request.within_m):
                yield from reader.windows(day, at, box=box)

    vessel = reader.numbered([own_id]).item() if own_id else None
    conditions = Conditions(
        request.within_m, request.min_duration_s, request.max_speed_kn, area, vessel, one_of
    )
    return find_encounters(windows(), conditions)


def _around(windows: Iterator[Window], margin_m: float) -> Bounds | None:
    own = records.concatenate([window.segments for window in windows])
    return Circle.around(np.r_[own["start_xyz"], own["end_xyz"]], margin_m).bounds if len(own) else None
