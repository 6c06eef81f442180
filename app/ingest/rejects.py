"""The list of dropped rows."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from app.export.tables import csv_writer, replacing, timestamps
from app.ingest.sources import Source
from app.ingest.spool import Rows
from model.errors import UserError
from model.tracks.rules import RowOutcome


class Rejects(Protocol):
    def __call__(self, rows: Rows, outcomes: NDArray[np.int8]) -> None:
        """List those of the rows whose outcome is not `kept`."""


@contextmanager
def rejects_to(path: Path | None, sources: Sequence[Source]) -> Iterator[Rejects]:
    if path is None:
        yield lambda rows, outcomes: None
        return
    if path.exists() and any(path.samefile(source.path) for source in sources):
        raise UserError(f"{path} is one of the files to read. Give --rejects another name.")
    files = pa.array([str(source).encode(errors="replace").decode() for source in sources])
    reasons = pa.array([outcome.name for outcome in RowOutcome])
    columns = {"file": pa.string(), "row": pa.int64(), "reason": pa.string(), "vessel_id": pa.string()}
    schema = pa.schema(
        columns | {"time": pa.timestamp("us", "UTC"), "lon": pa.float64(), "lat": pa.float64()}
    )

    with replacing(path) as file, csv_writer(file, schema) as write:

        def add(rows: Rows, outcomes: NDArray[np.int8]) -> None:
            at = np.flatnonzero(outcomes)
            vessel_ids = pa.array([identity.vessel_id for identity in rows.identities], pa.string())
            origin = [files.take(rows.files[at]), rows.rows[at], reasons.take(outcomes[at])]
            position = [pa.array(rows.fixes[name][at], from_pandas=True) for name in ("lon", "lat")]
            when = timestamps(rows.fixes["time_s"][at])
            write(pa.table([*origin, vessel_ids.take(rows.identity[at]), when, *position], schema=schema))

        yield add
