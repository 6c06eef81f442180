"""Passages, tracks and encounters through HTTP, beside DuckDB and polars; and their check by brute force.

    python -m benchmarks.areas DAY.parquet [--days 10] [--folder KEPT] [--only passages encounters check]

The Parquet file is as for benchmarks.ingest. Each question is about the place, hour or vessel of a random
fix, so busy waters count for most. `cpu` is the processor time of the server, or of the peer.
"""

import argparse
import io
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path
from typing import Any

import duckdb
import httpx
import numpy as np
import psutil
import pyarrow.parquet as pq
import shapely
from shapely.affinity import scale

from app.areas.resting import rest_of
from app.settings import Settings
from app.store import places, tracks
from app.store.store import Store
from benchmarks.harness import print_row
from benchmarks.ingest import READ, cost, write_files
from model.areas import segments
from model.areas.encounters import Conditions, find_encounters
from model.areas.passages import find_passages
from model.areas.shapes import Circle, Polygons
from model.tracks.geodesy import DEGREE_M
from model.tracks.whereabouts import DAY_S
from tests.model.areas import reference
from tests.running import clais, serving

QUESTIONS, ROUNDS, WITHIN_M = 40, 3, 500
Fix = dict[str, Any]


def stocked(day: Path, days: int, folder: Path) -> Settings:
    settings = Settings(home=folder / f"store-{days}", database_url=None)
    if not settings.home.exists():
        with ProcessPoolExecutor(1) as other:
            other.submit(write_files, day, days, folder).result()
        clais(settings, "ingest", *(folder / f"day-{n}.csv" for n in range(days)))
    return settings


def polygon_at(fix: Fix) -> shapely.Polygon:
    """Twelve sides, 10 km across."""
    ring = shapely.Point(fix["lon"], fix["lat"]).buffer(5000 / DEGREE_M, quad_segs=3)
    return scale(ring, 1 / np.cos(np.radians(fix["lat"])))


def span_of(fix: Fix, hours: int) -> dict[str, str]:
    start = fix["time"].replace(hour=fix["time"].hour // hours * hours, minute=0, second=0)
    return {"after": start.isoformat(), "before": (start + timedelta(hours=hours)).isoformat()}


def timed(calls: Sequence[Callable[[], object]], process: psutil.Process) -> np.ndarray:
    """The median time of a call, and the mean processor time, in seconds."""
    seconds, cpu_s = [], sum(process.cpu_times()[:2])
    for call in calls:
        start = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - start)
    return np.array([np.median(seconds), (sum(process.cpu_times()[:2]) - cpu_s) / len(calls)])


def passages_and_tracks(day: Path, fixes: Sequence[Fix], stores: dict[int, Settings]) -> None:
    bodies = [{"area": polygon_at(fix).__geo_interface__, **span_of(fix, 1)} for fix in fixes]
    scans = [[str(day), *polygon_at(fix).bounds, *span_of(fix, 1).values()] for fix in fixes]
    scan = (
        "FROM read_parquet(?) WHERE lon >= ? AND lat >= ? AND lon <= ? AND lat <= ? AND time BETWEEN ? AND ?"
    )

    def passages(api: httpx.Client) -> list[Callable[[], object]]:
        return [lambda body=body: api.post("/passages", json=body).raise_for_status() for body in bodies]

    def days_tracks(api: httpx.Client) -> list[Callable[[], object]]:
        asked = [(f"/vessels/{fix['vessel_id']}/track", span_of(fix, 24)) for fix in fixes]
        return [lambda own=own: api.get(own[0], params=own[1]).raise_for_status() for own in asked]

    with ExitStack() as servers:
        calls = [lambda own=own: duckdb.sql(scan, params=own).to_arrow_table() for own in scans]
        runs = {"DuckDB's scan of the box and hour": (calls, psutil.Process())}
        for days, settings in stores.items():
            api = servers.enter_context(serving(settings))
            server = psutil.Process(api.process.pid)
            runs[f"Passages, {days} stored"] = passages(api), server
            runs[f"A vessel's day, {days} stored"] = days_tracks(api), server
        rounds = [[timed(*run) for run in runs.values()] for _ in range(ROUNDS)]
    print("| | median, ms | mean cpu, ms |\n|---|---|---|")
    for name, seconds in zip(runs, np.median(rounds, axis=0), strict=True):
        print_row(name, *(seconds * 1e3).round(1))


def encounters(folder: Path, settings: Settings) -> None:
    def polars() -> tuple[float, float]:
        before_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        seconds = cost(sys.executable, "-c", READ, folder / "day-0.csv").seconds
        return seconds, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before_s

    print("\n| | s | cpu, s | rows |\n|---|---|---|---|")
    print_row("polars' read of the CSV", *np.median([polars() for _ in range(ROUNDS)], axis=0).round(2), "")
    with serving(settings) as api:
        server, counts = psutil.Process(api.process.pid), []

        def ask(form: str) -> None:
            body = {"within_m": WITHIN_M + len(counts) * 1e-9}  # so that no kept answer is used
            answer = api.post("/encounters", params={"format": form}, json=body).raise_for_status()
            is_page = form == "json"
            counts.append(
                answer.json()["total"] if is_page else pq.read_metadata(io.BytesIO(answer.content)).num_rows
            )

        for name, form in (("all found, and the first page", "json"), ("all as one Parquet file", "parquet")):
            seconds = timed([lambda form=form: ask(form)] * ROUNDS, server)
            print_row(f"Encounters: {name}", *seconds.round(2), f"{counts[-1]:,}")
        status = Path(f"/proc/{server.pid}/status").read_text().split()
        print(f"\nThe server's peak memory: {int(status[status.index('VmHWM:') + 1]) / 1024:,.0f} MB")


def check(fixes: Sequence[Fix], settings: Settings) -> None:
    """Raises AssertionError if an answer differs from brute force."""
    rng, day = np.random.default_rng(0), int(fixes[0]["time"].timestamp() // DAY_S)
    during = day * DAY_S, (day + 1) * DAY_S
    with Store(settings) as store, store.reading() as connection:
        whole, all_ids = tracks.read(connection, day)
        rest = rest_of(connection, whole, all_ids, during, places.read(connection))
        found = find_encounters(segments.windows(whole, *during, rest), Conditions(WITHIN_M))
        times_s = np.sort(rng.uniform(*during, 48))
        count = reference.check_encounters(found, whole, rest, Conditions(WITHIN_M), times_s)
        for encounter in rng.choice(found, 1000):
            apart_m = reference.check_encounter(encounter, whole, WITHIN_M)
            assert apart_m.min() > encounter["nearest_m"] - reference.SLACK_M
        print(f"\n{len(found):,} encounters agree: {count:,} pairs at 48 instants, and 1,000 throughout.")

        count = total = 0
        for number, fix in enumerate(fixes[:10]):
            shape = polygon_at(fix) if number % 2 else Circle(fix["lon"], fix["lat"], 5000)
            area = Polygons([shape]) if number % 2 else shape
            near, ids = tracks.read(connection, day, box=area.bounds)
            found = find_passages(segments.windows(near, *during), area)
            for passage in found[:50]:
                reference.check_passage(passage, near, shape, during)
            found["vessel"] = np.searchsorted(all_ids, np.array(ids)[found["vessel"]])
            count, total = (
                count + reference.check_passages(found, whole, shape, times_s[::4]),
                total + len(found),
            )
        print(f"{total:,} passages of ten areas agree: {count:,} vessels inside at 12 instants.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("day", type=Path)
    parser.add_argument("--days", type=int, default=10, help="in the larger store")
    parser.add_argument("--folder", type=Path, help="keep the files and stores here, for the next run")
    parser.add_argument("--only", nargs="+", default=["passages", "encounters", "check"])
    given = parser.parse_args()
    table = pq.read_table(given.day)
    fixes = table.take(np.random.default_rng(0).integers(len(table), size=QUESTIONS)).to_pylist()
    del table
    with tempfile.TemporaryDirectory() as name:
        folder = given.folder or Path(name)
        folder.mkdir(exist_ok=True)
        one = stocked(given.day, 1, folder)
        if "passages" in given.only:
            passages_and_tracks(
                given.day, fixes, {1: one, given.days: stocked(given.day, given.days, folder)}
            )
        if "encounters" in given.only:
            encounters(folder, one)
        if "check" in given.only:
            check(fixes, one)


if __name__ == "__main__":
    main()
