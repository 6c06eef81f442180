"""The export job: one table of the store, in one file."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic_core import to_json
from sqlalchemy import Connection

from app.export import formats
from app.export.flattening import Flattener
from app.export.tables import replacing, timestamps
from app.schemas import GEOMETRY_POINTS, Page
from app.search.filters import Filter
from app.service import Service
from app.store import tracks, trajectories, vessels
from app.store.bulk import in_chunks
from app.whereabouts.ports import MAX_LIMIT, EventQuery
from model.errors import UserError
from model.progress import Progress, quiet
from model.tracks import records
from model.tracks.trajectory import Points, Trajectory
from model.tracks.whereabouts import DAY_S

P = TypeVar("P", bound=Page)

SUFFIXES = {".parquet": "parquet", ".geoparquet": "parquet", ".csv": "csv", ".geojson": "geojson"}
LABELS = pa.schema(dict.fromkeys(("trajectory_id", "vessel_id", "vessel_name", "ship_type"), pa.string()))
PAGE_ROWS = 2_000  # with their lines, as many points as a batch of trajectories has at most
VESSELS_A_PART = 500  # of one day: up to 720,000 fixes at a fix a minute
FIX_FILTERS = ("after", "before", "box", "vessel_ids", "exclude_vessel_ids", "ship_types")


class Part(NamedTuple):
    table: pa.Table
    items: int  # trajectories, fixes or events
    share_done: float


def export(
    service: Service,
    path: Path,
    progress: Progress = quiet,
    *,
    table: str = "points",
    narrowed: Filter | None = None,
) -> int:
    """Returns how many trajectories, fixes or events it wrote. The file's extension chooses the format."""
    suffix, written = path.suffix.lower(), 0
    if suffix not in SUFFIXES:
        raise UserError(f"The name {path} does not show a format. End it in {', '.join(SUFFIXES)}.")

    def tables() -> Iterator[pa.Table]:
        nonlocal written
        progress("Exporting", 0, 1)
        for part in TABLES[table](service, narrowed, suffix):
            yield part.table
            written += part.items
            progress("Exporting", part.share_done, 1)
        if not written:
            fix = "Widen the filter." if narrowed else "Run `clais ingest FILE`."
            raise UserError(f"There are no {table} to export. {fix}")

    # Programs read the points' Parquet file by its columns, so that one has a geometry only on request.
    is_plain = (table, suffix) == ("points", ".parquet")
    with replacing(path) as file:
        file.writelines(formats.encoded(SUFFIXES[suffix], tables(), with_points=not is_plain))
    return written


def _points(service: Service, narrowed: Filter | None, suffix: str) -> Iterator[Part]:
    """Every point of each trajectory, which `clais ingest --as-is` reads back the same."""
    table_of, done = _lines_with_series if suffix == ".geojson" else _point_rows, 0
    keys = None
    if narrowed:
        snapshot, rows = service.selected(narrowed)
        keys = snapshot.keys[rows].tolist()
    with service.store.reading() as connection:
        if keys is None:
            total = trajectories.count(connection)
            batches: Iterable[list[Trajectory]] = (
                list(own.values()) for own in trajectories.batches(connection)
            )
        else:
            total, batches = len(keys), _batched(own for _, own in trajectories.by_keys(connection, keys))
        for batch in batches:
            yield Part(table_of(batch), len(batch), (done := done + len(batch)) / total)


def _voyages(service: Service, narrowed: Filter | None, suffix: str) -> Iterator[Part]:
    """The rows of GET /trajectories."""
    geometry_points, done = None if suffix == ".csv" else GEOMETRY_POINTS, 0
    for page, table in _pages(
        lambda cursor: service.list_trajectories(narrowed or Filter(), cursor, PAGE_ROWS, geometry_points),
        "trajectories",
    ):
        table = table if geometry_points else table.drop_columns("geometry")
        yield Part(table, len(table), (done := done + len(table)) / max(page.total, 1))


def _events(service: Service, narrowed: Filter | None, suffix: str) -> Iterator[Part]:
    """The rows of GET /events."""
    wanted, last_key = _without_voyages(narrowed), service.store.head().last_event
    query = EventQuery(limit=MAX_LIMIT).model_copy(
        update={"after": wanted.after, "before": wanted.before, "box": wanted.box}
    )
    with service.store.reading() as connection:
        vessel_ids = pa.array([own.id for own in _vessels(connection, wanted)], pa.string())
    for page, table in _pages(
        lambda cursor: service.ports.events(query.model_copy(update={"cursor": cursor})), "events"
    ):
        table = table.filter(pc.is_in(table["vessel_id"], vessel_ids))
        yield Part(table, len(table), int(page.follow_cursor) / max(last_key, 1))


def _fixes(service: Service, narrowed: Filter | None, suffix: str) -> Iterator[Part]:
    """Every true fix, by day, vessel and time. Names and types are the vessels' latest."""
    wanted = _without_voyages(narrowed)
    after_s = wanted.after.timestamp() if wanted.after else -math.inf
    before_s = wanted.before.timestamp() if wanted.before else math.inf
    with service.store.reading() as connection:
        details = {own.id: own.details for own in _vessels(connection, wanted)}
        pieces = list(
            product(tracks.days(connection, after_s, before_s), in_chunks(list(details), VESSELS_A_PART))
        )
        for done, (day, vessel_ids) in enumerate(pieces, start=1):
            found, ids = tracks.read(connection, day, vessel_ids=vessel_ids)
            time_s = found.fixes["time_s"]
            is_wanted = (time_s // DAY_S == day) & (time_s >= after_s) & (time_s <= before_s)
            if wanted.box:
                is_wanted &= wanted.box.holds(found.fixes["lon"], found.fixes["lat"])
            if not len(at := np.flatnonzero(is_wanted)):
                continue
            at = at[np.lexsort((time_s[at], found.vessel[at]))]
            fixes = records.take(found.fixes, at)
            labels = _labels([("", own, details[own].vessel_name, details[own].ship_type) for own in ids])
            status = {
                "heading_deg": pa.array(fixes["heading_deg"], from_pandas=True),
                "nav_status": pa.array(fixes["nav_status"], from_pandas=True).cast(pa.int8()),
            }
            table = _labelled(labels.take(found.vessel[at]), _columns(fixes) | status)
            yield Part(table.drop_columns("trajectory_id"), len(at), done / len(pieces))


def _embeddings(service: Service, narrowed: Filter | None, suffix: str) -> Iterator[Part]:
    snapshot, rows = service.selected(narrowed or Filter())
    if snapshot.embeddings is None:
        raise UserError("There are no embeddings to export. Run `clais train`.")
    rows = rows[rows < len(snapshot.embeddings.vectors)]  # another writer may still be embedding its own
    for start in range(0, len(rows), 10 * PAGE_ROWS):
        own = rows[start : start + 10 * PAGE_ROWS]
        ids = [snapshot.catalogue.entry(row).id for row in own.tolist()]
        channels = enumerate(np.ascontiguousarray(snapshot.embeddings.vectors[own].T), start=1)
        columns = {"trajectory_id": ids, "model": [snapshot.encoder_id] * len(own)}
        table = pa.table(columns | {f"embedding_{number}": values for number, values in channels})
        yield Part(table, len(own), (start + len(own)) / len(rows))


TABLES: dict[str, Callable[[Service, Filter | None, str], Iterator[Part]]] = {
    "points": _points,
    "voyages": _voyages,
    "fixes": _fixes,
    "events": _events,
    "embeddings": _embeddings,
}


def _batched(found: Iterable[Trajectory]) -> Iterator[list[Trajectory]]:
    batch, points = [], 0
    for trajectory in found:
        batch.append(trajectory)
        if (points := points + len(trajectory.points)) >= trajectories.BATCH_POINTS:
            yield batch
            batch, points = [], 0
    if batch:
        yield batch


def _pages(page_at: Callable[[str | None], P], list_name: str) -> Iterator[tuple[P, pa.Table]]:
    """Each page of one of the API's lists, with its rows as `?format=` gives them."""
    page = page_at(None)
    flattener = Flattener(page.model_json_schema(mode="serialization"), [list_name])
    while True:
        yield page, flattener.read(to_json(page))[0]
        if page.next_cursor is None:
            return
        page = page_at(page.next_cursor)


def _without_voyages(narrowed: Filter | None) -> Filter:
    """The filter, unless it asks what only a voyage can answer."""
    given = narrowed.model_dump(exclude_none=True) if narrowed else {}
    if others := [name for name in given if name not in FIX_FILTERS]:
        raise UserError(
            f"`{others[0]}` filters only voyages. Fixes and events take {', '.join(FIX_FILTERS)}."
        )
    return narrowed or Filter()


def _vessels(connection: Connection, wanted: Filter) -> Iterator[vessels.Vessel]:
    included, excluded = set(wanted.vessel_ids or ()), set(wanted.exclude_vessel_ids or ())
    for own in vessels.where(connection):
        is_named = (wanted.vessel_ids is None or own.id in included) and own.id not in excluded
        if is_named and (wanted.ship_types is None or own.details.ship_type in wanted.ship_types):
            yield own


def _labels(rows: Iterable[tuple[str | None, ...]]) -> pa.Table:
    return pa.table(list(map(list, zip(*rows, strict=True))), schema=LABELS)


def _labels_of(batch: list[Trajectory]) -> pa.Table:
    return _labels((own.id, own.vessel_id, own.vessel_name, own.ship_type) for own in batch)


def _labelled(labels: pa.Table, columns: dict[str, pa.Array]) -> pa.Table:
    """The ids come first, and the name and type last."""
    first, last = ({name: labels[name] for name in names} for names in (LABELS.names[:2], LABELS.names[2:]))
    return pa.table(first | columns | last)


def _columns(points: Points) -> dict[str, pa.Array]:
    values = {name: pa.array(points[name], from_pandas=True) for name in ("lon", "lat", "sog_kn", "cog_deg")}
    return {"time": timestamps(points["time_s"])} | values


def _point_rows(batch: list[Trajectory]) -> pa.Table:
    labels = _labels_of(batch).take(np.repeat(np.arange(len(batch)), [len(own.points) for own in batch]))
    return _labelled(labels, _columns(records.concatenate([own.points for own in batch])))


def _lines_with_series(batch: list[Trajectory]) -> pa.Table:
    """A row for each trajectory. A list has a value for each fix, and is null if none of those is known."""
    points = _columns(records.concatenate([own.points for own in batch]))
    offsets, table = np.cumsum([0, *(len(own.points) for own in batch)], dtype=np.int32), _labels_of(batch)
    for name, column in (("times", "time"), ("sog_kn", "sog_kn"), ("cog_deg", "cog_deg")):
        is_null = pc.is_null(points[column]).to_numpy(zero_copy_only=False)
        is_unknown = pa.array(np.logical_and.reduceat(is_null, offsets[:-1]))
        table = table.append_column(name, pa.ListArray.from_arrays(offsets, points[column], mask=is_unknown))
    positions = pa.StructArray.from_arrays([points["lon"], points["lat"]], ["lon", "lat"])
    return table.append_column("geometry", pa.ListArray.from_arrays(offsets, positions))
