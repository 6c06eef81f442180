"""The export job: one table of the store, in one file."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import TypeAdapter
from pydantic_core import to_json

from app.export import formats
from app.export.flattening import Flattener
from app.export.tables import replacing, timestamps
from app.schemas import GEOMETRY_POINTS, TrajectoryPage
from app.search.filters import Filter
from app.service import Service
from app.store import trajectories
from model.errors import UserError
from model.progress import Progress, quiet
from model.tracks import records
from model.tracks.trajectory import Points, Trajectory

SUFFIXES = {".parquet": "parquet", ".geoparquet": "parquet", ".csv": "csv", ".geojson": "geojson"}
LABELS = pa.schema(dict.fromkeys(("trajectory_id", "vessel_id", "vessel_name", "ship_type"), pa.string()))
PAGE_ROWS = 2_000  # with their lines, as many points as a batch of trajectories has at most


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
    flattener = Flattener(TypeAdapter(TrajectoryPage).json_schema(mode="serialization"), ["trajectories"])
    geometry_points, cursor, done = None if suffix == ".csv" else GEOMETRY_POINTS, None, 0
    while True:
        page = service.list_trajectories(narrowed or Filter(), cursor, PAGE_ROWS, geometry_points)
        table, cursor = flattener.read(to_json(page))
        done += len(table)
        yield Part(
            table if geometry_points else table.drop_columns("geometry"),
            len(table),
            done / max(page.total, 1),
        )
        if cursor is None:
            return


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


def _labels(batch: list[Trajectory]) -> pa.Table:
    rows = [(own.id, own.vessel_id, own.vessel_name, own.ship_type) for own in batch]
    return pa.table(list(map(list, zip(*rows, strict=True))), schema=LABELS)


def _columns(points: Points) -> dict[str, pa.Array]:
    values = {name: pa.array(points[name], from_pandas=True) for name in ("lon", "lat", "sog_kn", "cog_deg")}
    return {"time": timestamps(points["time_s"])} | values


def _point_rows(batch: list[Trajectory]) -> pa.Table:
    labels = _labels(batch).take(np.repeat(np.arange(len(batch)), [len(own.points) for own in batch]))
    points = _columns(records.concatenate([own.points for own in batch]))
    first, last = ({name: labels[name] for name in names} for names in (LABELS.names[:2], LABELS.names[2:]))
    return pa.table(first | points | last)


def _lines_with_series(batch: list[Trajectory]) -> pa.Table:
    """A row for each trajectory. A list has a value for each fix, and is null if none of those is known."""
    points = _columns(records.concatenate([own.points for own in batch]))
    offsets, table = np.cumsum([0, *(len(own.points) for own in batch)], dtype=np.int32), _labels(batch)
    for name, column in (("times", "time"), ("sog_kn", "sog_kn"), ("cog_deg", "cog_deg")):
        is_null = pc.is_null(points[column]).to_numpy(zero_copy_only=False)
        is_unknown = pa.array(np.logical_and.reduceat(is_null, offsets[:-1]))
        table = table.append_column(name, pa.ListArray.from_arrays(offsets, points[column], mask=is_unknown))
    positions = pa.StructArray.from_arrays([points["lon"], points["lat"]], ["lon", "lat"])
    return table.append_column("geometry", pa.ListArray.from_arrays(offsets, positions))
