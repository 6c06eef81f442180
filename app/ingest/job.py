"""The ingest job: read files, derive voyages, store them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from app.store import models, trajectories
from app.store.store import Store
from model.progress import Progress, quiet
from model.tracks.rules import Fate, Rules
from model.tracks.ship_types import ship_type
from model.tracks.trajectory import Trajectory, make_points
from model.tracks.voyages import canonical_order, derive


@dataclass
class Summary:
    rows_read: int = 0
    rows_kept: int = 0
    dropped: dict[str, int] = field(default_factory=dict)
    trajectories: int = 0


def ingest(
    store: Store, paths: Sequence[Path], progress: Progress = quiet, *, as_is: bool = False
) -> Summary:
    found, summary = read(paths, as_is=as_is)
    with store.writing() as write:
        trajectories.put(write, found)
        has_encoder = models.live_id(write.connection, "encoder")
    if has_encoder:
        from app.search.live import catch_up

        catch_up(store, progress)
    return summary


def read(paths: Sequence[Path], *, as_is: bool) -> tuple[list[Trajectory], Summary]:
    table = pa.concat_tables(
        (pyarrow.parquet.read_table if path.suffix == ".parquet" else pyarrow.csv.read_csv)(path)
        for path in paths
    )

    def column(*names: str) -> pa.Array:
        name = next((name for name in names if name in table.column_names), None)
        return table[name].combine_chunks() if name else pa.nulls(len(table))

    lon, lat, sog, cog = (
        column(*names).cast(pa.float64()).to_numpy(zero_copy_only=False)
        for names in (["lon"], ["lat"], ["sog", "sog_kn"], ["cog", "cog_deg"])
    )
    time_us = column("time").cast(pa.timestamp("us", "UTC")).cast(pa.int64())
    sog, cog = (
        np.where((sog >= 0) & (sog < 102.2), sog, np.nan),
        np.where((cog >= 0) & (cog < 360), cog, np.nan),
    )
    points = make_points(lon, lat, time_us.to_numpy(zero_copy_only=False) / 1e6, sog, cog)
    ids = pc.dictionary_encode(
        (column("trajectory_id", "vessel_id") if as_is else column("vessel_id")).cast(pa.string())
    )
    vessel = ids.indices.to_numpy().astype(np.int64)
    valid = np.flatnonzero((abs(lon) <= 180) & (abs(lat) <= 90) & ((lon != 0) | (lat != 0) | as_is))
    order = valid[canonical_order(points[valid], vessel[valid])]
    points, vessel, types, vessels = points[order], vessel[order], column("ship_type"), column("vessel_id")
    if as_is:
        fates = np.zeros(len(order), np.int8)
        runs = [
            (run, None, None) for run in np.split(np.arange(len(order)), np.flatnonzero(np.diff(vessel)) + 1)
        ]
    else:
        runs, fates = derive(points, vessel, Rules())
    found = {}
    for fixes, end_reason, stop_s in runs:
        name, row = ids.dictionary[vessel[fixes[0]]].as_py(), order[fixes[0]]
        if not as_is:
            name += f"-{np.datetime64(int(points['time_s'][fixes[0]]), 's').item():%Y%m%dT%H%M%S}Z"
        kind = ship_type(str(types[row].as_py()))
        found[name] = Trajectory(
            points[fixes], name, str(vessels[row].as_py()), None, kind, end_reason, stop_s
        )
    counts = np.bincount(fates, minlength=len(Fate))
    counts[Fate.bad_position] = len(table) - len(valid)
    dropped = {fate.name: int(counts[fate]) for fate in Fate if fate and counts[fate]}
    return list(found.values()), Summary(len(table), int(counts[0]), dropped, len(found))
