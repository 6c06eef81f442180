"""Ingest against polars merely reading the same CSV, each as a whole process.

    python -m benchmarks.ingest DAY.parquet [--days 10] [--no-postgres]

The Parquet file holds one day of positions, with the columns vessel_id, time, lon, lat, sog, cog and
ship_type. It is written out in time order under MarineCadastre's header.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

from app.settings import Settings
from tests import postgres
from tests.running import CLAIS, environment

READ = "import polars, sys; polars.read_csv(sys.argv[1], try_parse_dates=True)"
HEADER = {
    "vessel_id": "MMSI",
    "time": "BaseDateTime",
    "lat": "LAT",
    "lon": "LON",
    "sog": "SOG",
    "cog": "COG",
    "ship_type": "VesselType",
}


class Cost(NamedTuple):
    seconds: float
    peak_mb: float


def cost(*command: object, env: dict[str, str] | None = None) -> Cost:
    start = time.perf_counter()
    quietly = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(list(map(str, command)), env=env, **quietly)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return Cost(time.perf_counter() - start, usage.ru_maxrss / 1024)


def write_files(day: Path, days: int, folder: Path) -> None:
    """Further days are the same day again, later: the same vessels, with histories that grow."""
    import polars as pl

    rows = pl.read_parquet(day).sort("time").select(list(HEADER)).rename(HEADER)
    files = {f"day-{n}": rows.with_columns(pl.col("BaseDateTime") + pl.duration(days=n)) for n in range(days)}
    for name, table in (files | {"small": rows.head(1000)}).items():
        table.write_csv(folder / f"{name}.csv", datetime_format="%Y-%m-%dT%H:%M:%S")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("day", type=Path)
    parser.add_argument(
        "--days", type=int, default=1, help="also ingest this many days in one run, then one more"
    )
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--no-postgres", action="store_true")
    given = parser.parse_args()
    file_count = given.days + 1 if given.days > 1 else 1

    with (
        tempfile.TemporaryDirectory() as name,
        nullcontext() if given.no_postgres else postgres.running() as server,
    ):
        folder = Path(name)
        with ProcessPoolExecutor(1) as other:  # a child's peak memory starts from its parent's
            other.submit(write_files, given.day, file_count, folder).result()
        os.sync()
        days = [folder / f"day-{n}.csv" for n in range(file_count)]

        def new_store(*, on_postgres: bool = False) -> dict[str, str]:
            own = f"store_{uuid.uuid4().hex}"
            return environment(
                Settings(home=folder / own, database_url=server.create(own) if on_postgres else None)
            )

        runs = {
            "polars": lambda: cost(sys.executable, "-c", READ, days[0]),
            "sqlite": lambda: cost(CLAIS, "ingest", days[0], env=new_store()),
            "1,000 rows": lambda: cost(CLAIS, "ingest", folder / "small.csv", env=new_store()),
        }
        if server:
            runs["postgres"] = lambda: cost(CLAIS, "ingest", days[0], env=new_store(on_postgres=True))
        rounds = [{name: run() for name, run in runs.items()} for _ in range(given.repeats)]
        costs = {
            name: Cost(*map(statistics.median, zip(*(r[name] for r in rounds), strict=True))) for name in runs
        }
        if given.days > 1:
            store = new_store()
            costs[f"{given.days} days"] = cost(CLAIS, "ingest", *days[:-1], env=store)
            costs["one more"] = cost(CLAIS, "ingest", days[-1], env=store)

    for name, (seconds, peak_mb) in costs.items():
        ratios = {f"of_{other}": round(seconds / costs[other].seconds, 2) for other in ("polars", "sqlite")}
        print(json.dumps({"run": name, "seconds": round(seconds, 2), "peak_mb": round(peak_mb)} | ratios))


if __name__ == "__main__":
    main()
