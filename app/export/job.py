"""The export job: every stored trajectory, in a file that `clais ingest --as-is` reads back the same."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from app.export.geojson import line_geometry
from app.export.tables import csv_writer, iso_8601, replacing, timestamps
from app.store import trajectories
from app.store.store import Store
from model.errors import UserError
from model.progress import Progress, quiet
from model.tracks import records
from model.tracks.trajectory import Trajectory

SCHEMA = pa.schema(
    {
        "trajectory_id": pa.string(),
        "vessel_id": pa.string(),
        "time": pa.timestamp("us", "UTC"),
        "lon": pa.float64(),
        "lat": pa.float64(),
        "sog_kn": pa.float32(),
        "cog_deg": pa.float32(),
        "vessel_name": pa.string(),
        "ship_type": pa.string(),
    }
)

Batches = Iterable[list[Trajectory]]


def export(store: Store, path: Path, progress: Progress = quiet) -> int:
    """Returns the number of trajectories written. The file's extension chooses the format."""
    write = WRITERS.get(path.suffix.lower())
    if write is None:
        raise UserError(f"The name {path} does not show a format. End it in {', '.join(WRITERS)}.")
    with store.reading() as connection:
        total = trajectories.count(connection)
        if not total:
            raise UserError("The store is empty, so there is nothing to export. Run `clais ingest FILE`.")

        def batches() -> Iterator[list[Trajectory]]:
            done = 0
            progress("Exporting", done, total)
            for batch in trajectories.batches(connection):
                yield list(batch.values())
                progress("Exporting", done := done + len(batch), total)

        with replacing(path) as file:
            write(file, batches())
    return total


def _write_parquet(file: IO[bytes], batches: Batches) -> None:
    with pyarrow.parquet.ParquetWriter(file, SCHEMA, compression="zstd") as writer:
        for batch in batches:
            writer.write(_table(batch))


def _write_csv(file: IO[bytes], batches: Batches) -> None:
    with csv_writer(file, SCHEMA) as write:
        for batch in batches:
            write(_table(batch))


def _write_geojson(file: IO[bytes], batches: Batches) -> None:
    file.write(b'{"type": "FeatureCollection", "features": [')
    for number, trajectory in enumerate(trajectory for batch in batches for trajectory in batch):
        text = json.dumps(_feature(trajectory), separators=(",", ":"), ensure_ascii=False, allow_nan=False)
        file.write(f"{',' if number else ''}\n{text}".encode())
    file.write(b"\n]}\n")


WRITERS: dict[str, Callable[[IO[bytes], Batches], None]] = {
    ".parquet": _write_parquet,
    ".csv": _write_csv,
    ".geojson": _write_geojson,
}


def _labels(trajectory: Trajectory) -> dict[str, str | None]:
    vessel = {name: getattr(trajectory, name) for name in ("vessel_id", "vessel_name", "ship_type")}
    return {"trajectory_id": trajectory.id, **vessel}


def _table(batch: list[Trajectory]) -> pa.Table:
    points = records.concatenate([trajectory.points for trajectory in batch])
    owner = np.repeat(np.arange(len(batch)), [len(trajectory.points) for trajectory in batch])
    labels = pa.Table.from_pylist([_labels(trajectory) for trajectory in batch], SCHEMA).select(
        list(_labels(batch[0]))
    )
    columns = {name: pa.array(points[name], from_pandas=True) for name in ("lon", "lat", "sog_kn", "cog_deg")}
    columns |= {name: labels[name].take(owner) for name in labels.column_names}
    return pa.table(columns | {"time": timestamps(points["time_s"])}, schema=SCHEMA)


def _feature(trajectory: Trajectory) -> dict[str, Any]:
    """The lists among the properties have a value for each fix."""
    points = trajectory.points
    series = {"times": iso_8601(timestamps(points["time_s"]))}
    for name in ("sog_kn", "cog_deg"):  # through text, so that 9.6 is not written as 9.600000381469727
        series[name] = pa.array(points[name], from_pandas=True).cast(pa.string()).cast(pa.float64())
    lists = {name: values.to_pylist() for name, values in series.items() if values.null_count < len(values)}
    geometry = line_geometry(points["lon"], points["lat"])
    return {"type": "Feature", "properties": _labels(trajectory) | lists, "geometry": geometry}
