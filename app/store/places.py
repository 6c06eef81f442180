"""Write and read the places."""

import re
import secrets
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sqlalchemy import Connection, delete, select

from app.store.bulk import insert_rows
from app.store.store import Revision, Store, Write
from app.store.tables import places
from model.arrays import Ints
from model.errors import UnknownIdError
from model.places import Circles, cells_of

ID = r"^([0-8]?[0-9]\.[0-9]{4})([NS])(1?[0-9]{1,2}\.[0-9]{4})([EW])(-[0-9]{1,3})?$"

Label = tuple[str | None, str | None]  # a place's id and name
NO_PLACE = None, None


class UnknownPlaceError(UnknownIdError):
    def __init__(self, place_id: str) -> None:
        super().__init__(f"No place has the id {place_id!r}. GET /places lists the ids.")


class Place(NamedTuple):
    id: str  # where it lay when it was first learned, as in 40.7005N74.0130W
    name: str
    is_renamed: bool
    lon: float
    lat: float
    radius_m: float
    is_anchorage: bool


class Places:
    """A place is known by its number in `every`. -1 is no place."""

    def __init__(self, every: Sequence[Place]) -> None:
        self.every, self._numbers = every, {place.id: number for number, place in enumerate(every)}
        lon, lat, radius_m, is_anchorage = np.array([own[3:] for own in every], np.float64).reshape(-1, 4).T
        self.circles = Circles(lon, lat, radius_m, is_anchorage > 0)
        self._labels: dict[int, Label] = {}  # by cell

    def holding(self, lon: ArrayLike, lat: ArrayLike) -> Ints:
        return self.circles.holding(cells_of(lon, lat))

    def number_of(self, place_id: str) -> int:
        """The id of a place that has merged into another leads to that one."""
        number = self._numbers.get(place_id, -1)
        if number < 0 and (written := re.match(ID, place_id)):
            lat, lon = (float(written[at]) * (1 if written[at + 1] in "NE" else -1) for at in (1, 3))
            number = self.holding([lon], [lat]).item()
        if number < 0:
            raise UnknownPlaceError(place_id)
        return number

    def labels_at(self, cells: Sequence[int]) -> list[Label]:
        """Each cell is looked up once, since every search names the ends of its matches."""
        if new := list(set(cells).difference(self._labels)):
            self._labels.update(zip(new, self.labels(self.circles.holding(np.array(new))), strict=True))
        return [self._labels[cell] for cell in cells]

    def labels(self, numbers: Ints) -> list[Label]:
        return [self.every[number][:2] if number >= 0 else NO_PLACE for number in numbers.tolist()]


def id_at(lon: float, lat: float) -> str:
    return f"{abs(lat):.4f}{'NS'[lat < 0]}{abs(lon):.4f}{'EW'[lon < 0]}"


def read(connection: Connection) -> Places:
    return Places([Place(*row) for row in sorted(connection.execute(select(places)).all())])


def at(store: Store, revision: Revision) -> Places:
    """The places at this revision or a later one."""
    return _cached(store, revision.places_token)


def replace(write: Write, new: Sequence[Place]) -> None:
    write.connection.execute(delete(places))
    insert_rows(write.connection, places, new)
    write.note(places_token=secrets.token_hex(8))


@lru_cache(maxsize=2)
def _cached(store: Store, token: str) -> Places:
    with store.engine.connect() as connection:
        return read(connection)
