"""Replay a day of positions through POST /positions, beside one ingest of the same rows.

    python -m benchmarks.live FILE [--hours H] [--database sqlite|postgres] [--only day|requests]

FILE is Parquet with the columns vessel_id, time, lon, lat, sog, cog and ship_type. Postgres is a throwaway
server on this machine, which does not wait for the disk.
"""

import argparse
import json
import tempfile
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime, timedelta
from functools import partial
from itertools import cycle
from pathlib import Path

import duckdb
import httpx
import numpy as np
import psutil
from sqlalchemy import exists, select, text

from app.settings import Settings
from app.store import posted, tables, trajectories
from app.store.cache import folder_of, locked
from app.store.store import Store
from benchmarks.harness import body_of, print_row
from tests import postgres
from tests.running import clais, serving, until
from tests.voyaging import contents, whereabouts

REQUEST_ROWS = 5_000
PACED_PER_S, PACED_S, IDLE_S = 3_000, 70, 15  # long enough for two rounds of the background work
JSON = {"Content-Type": "application/json"}
FIELDS = "vessel_id, time, COLUMNS('^(lon|lat|sog|cog)$')::DOUBLE, ship_type"

NewStore = Callable[[], Settings]


def prepare(file: Path, hours: float, folder: Path) -> None:
    """In time order: the day, the day less its last rows, and the bodies of its requests, one a line."""
    duckdb.sql("SET TimeZone = 'UTC'")
    end = f"(SELECT min(time) FROM '{file}') + to_seconds({3600 * hours})"
    day, earlier = folder / "day.parquet", folder / "earlier.parquet"
    duckdb.sql(f"COPY (SELECT {FIELDS} FROM '{file}' WHERE time < {end} ORDER BY time) TO '{day}'")
    [(count,)] = duckdb.sql(f"SELECT count(*) FROM '{day}'").fetchall()
    kept = (count - PACED_PER_S * PACED_S) // REQUEST_ROWS * REQUEST_ROWS
    duckdb.sql(f"COPY (FROM '{day}' LIMIT {kept}) TO '{earlier}'")
    rows = f"(SELECT * REPLACE (strftime(time, '%Y-%m-%dT%H:%M:%SZ') AS time) FROM '{day}')"
    with (folder / "bodies").open("w") as bodies:
        for batch in duckdb.sql(f"SELECT to_json(row) FROM {rows} row").to_arrow_reader(REQUEST_ROWS):
            print('{"positions": [', ",".join(batch[0].to_pylist()), "]}", file=bodies)


def post(api: httpx.Client, body: bytes) -> int:
    """The rows read. Past a backlog the server asks for patience, as it would of any client."""
    while (response := api.post("/positions", content=body, headers=JSON)).status_code == 503:
        time.sleep(float(response.headers["Retry-After"]))
    return response.raise_for_status().json()["rows_read"]


def files_mb(folder: Path, pattern: str) -> float:
    return sum(path.stat().st_size for path in folder.glob(pattern) if path.is_file()) / 1e6


def database_mb(store: Store) -> float:
    """On SQLite, with its write-ahead log."""
    if not store.settings.database_url:
        return files_mb(store.settings.home, "clais.sqlite*")
    with store.reading() as connection:
        return connection.scalar(text("SELECT pg_database_size(current_database())")) / 1e6


def own_mb(process: psutil.Process) -> float:
    """Besides mapped files."""
    with suppress(psutil.NoSuchProcess):
        return (process.memory_info().rss - process.memory_info().shared) / 1e6
    return 0


def is_taken_in(store: Store, *, wholly: bool) -> bool:
    time.sleep(0.25)
    with store.reading() as connection:
        holds_back = connection.scalar(select(exists().where(tables.vessels.c.held_s.is_not(None))))
        return not posted.waiting(connection) and not (wholly and holds_back)


def whole_day(folder: Path, new_store: NewStore) -> None:
    clais(settings := new_store(), "ingest", folder / "day.parquet")
    with Store(settings) as ingested, Store(new_store()) as fed, serving(fed.settings) as api:
        server, memory_mb, rows = psutil.Process(api.process.pid), [], 0
        start_s, before_s = time.monotonic(), cpu_s(api)
        with (folder / "bodies").open("rb") as bodies:
            for body in bodies:
                rows += post(api, body)
                memory_mb.append((own_mb(server), sum(map(own_mb, server.children()))))
        posted_s = time.monotonic()
        until(lambda: is_taken_in(fed, wholly=False), 3600)
        taken_in_s = time.monotonic()
        until(lambda: is_taken_in(fed, wholly=True), 3600)
        done_s = time.monotonic()
        with locked(folder_of(fed, "absorbing")):  # the last round has ended
            used_s = cpu_s(api) - before_s

        print_row("Positions a second, acknowledged", f"{rows / (posted_s - start_s):,.0f}")
        print_row("Positions a second, until all are taken in", f"{rows / (taken_in_s - start_s):,.0f}")
        print_row("Positions a processor second of the server and its rounds", f"{rows / used_s:,.0f}")
        print_row("From the last fix to the last voyage", f"{done_s - posted_s:.0f} s")
        own, other = database_mb(fed), database_mb(ingested)
        print_row("The database, and one ingest's", f"{own:.0f} MB, {other:.0f} MB", f"{own / other:.2f}")
        snapshot_mb = files_mb(fed.settings.home, "snapshots/**/*")
        print_row("The snapshot, which a server makes of either", f"{snapshot_mb:.0f} MB")
        peaks = np.array([part.max(axis=0) for part in np.array_split(np.array(memory_mb), 6)]).T.round()
        print_row("Peak MB in each sixth of the day: the server; its round", *(own.tolist() for own in peaks))
        is_equal = all(state(fed) == state(ingested) for state in (contents, whereabouts))
        print_row("Voyages, events and tracks equal one ingest's", is_equal)


def cpu_s(api: httpx.Client) -> float:
    """The server's, with that of the rounds that have ended."""
    return sum(psutil.Process(api.process.pid).cpu_times()[:4])


def compare(api: httpx.Client, title: str, *works: Callable[[], object], repeats: int) -> None:
    """Medians, after a run to warm up. Processor time is the server's and this process's."""
    medians_ms = []
    for work in works:
        work()
        clocks_s = [(time.perf_counter(), time.process_time() + cpu_s(api))]
        for _ in range(repeats):
            work()
            clocks_s.append((time.perf_counter(), time.process_time() + cpu_s(api)))
        medians_ms.append(1e3 * np.median(np.diff(clocks_s, axis=0), axis=0))
    (own, own_cpu), (other, other_cpu) = medians_ms
    in_cpu = f"processor: {own_cpu:,.0f} ms, {other_cpu:,.0f} ms"
    print_row(title, f"{own:,.0f} ms, {other:,.0f} ms", f"{own / other:.2f}", in_cpu)


def searching(api: httpx.Client, queries: list[bytes], seconds: float) -> tuple[float, float]:
    """The p95 in milliseconds, and the share of a core that the server's own process used.

    A query is due every 20 ms and is timed from then, so that a stall counts for all that it holds up.
    """
    server, times_s, start_s = psutil.Process(api.process.pid), [], time.monotonic()
    before_s = sum(server.cpu_times()[:2])
    for due_s, body in zip(start_s + np.arange(0, seconds, 0.02), cycle(queries)):
        time.sleep(max(due_s - time.monotonic(), 0))
        api.post("/similar", content=body, headers=JSON).raise_for_status()
        times_s.append(time.monotonic() - due_s)
    return 1e3 * float(np.percentile(times_s, 95)), (sum(server.cpu_times()[:2]) - before_s) / seconds


@contextmanager
def arriving(api: httpx.Client, bodies: list[bytes]) -> Iterator[None]:
    def post_paced() -> None:
        start_s = time.monotonic()
        for number, body in enumerate(bodies):
            time.sleep(max(start_s + number * REQUEST_ROWS / PACED_PER_S - time.monotonic(), 0))
            post(api, body)

    with ThreadPoolExecutor(1) as thread:
        posting = thread.submit(post_paced)
        yield
        posting.result()


def recent_tracks(day: Path, vessel_ids: list[str]) -> list[bytes]:
    """Bodies for /predict/batch that hold each vessel's last half hour."""
    tracks = duckdb.execute(
        f"""SELECT to_json({{vessel_id: vessel_id, points: list({{
            lon: lon, lat: lat, time: strftime(time, '%Y-%m-%dT%H:%M:%SZ'), sog_kn: sog, cog_deg: cog
        }} ORDER BY time)}}) FROM (
            SELECT DISTINCT ON (vessel_id, time) * FROM (
                FROM '{day}' WHERE vessel_id IN ? AND abs(lat) <= 90 AND abs(lon) <= 180
                QUALIFY time >= max(time) OVER (PARTITION BY vessel_id) - INTERVAL 30 MINUTE
            )
        ) GROUP BY vessel_id""",
        [vessel_ids],
    ).fetchall()
    parts = (",".join(own for (own,) in tracks[at : at + 4000]) for at in range(0, len(tracks), 4000))
    return [f'{{"horizons_min": [30], "trajectories": [{part}]}}'.encode() for part in parts]


def requests(folder: Path, new_store: NewStore) -> None:
    """On a trained store that holds the day but for its last rows, which then arrive."""
    day, settings = folder / "day.parquet", new_store()
    clais(settings, "ingest", folder / "earlier.parquet")
    clais(settings, "train", "--effort=0.02", "--only=encoder", "--only=forecaster")
    with (folder / "bodies").open("rb") as bodies:
        last = list(deque(bodies, PACED_PER_S * PACED_S // REQUEST_ROWS + 1))
    with Store(settings) as store, serving(settings) as api:
        with store.reading() as connection:
            sample = trajectories.sample(connection, most=200, most_points=10**9, seed=0)
        queries = [body_of(query, "route") for query in sample.values()]
        post(api, b"")  # so that the readers are imported
        searching(api, queries, 4)
        idle_ms, idle_share = searching(api, queries, IDLE_S)
        with arriving(api, last):
            busy_ms, busy_share = searching(api, queries, PACED_S)
        shown = f"{busy_ms:.1f} ms, {idle_ms:.1f} ms"
        print_row("/similar p95 while 3,000 a second arrive, and idle", shown, f"{busy_ms / idle_ms:.2f}")
        print_row("The server's share of a core meanwhile, and idle", f"{busy_share:.2f}, {idle_share:.2f}")

        until(lambda: is_taken_in(store, wholly=True), 600)

        def get(**query: object) -> httpx.Response:
            return api.get("/positions", params=query).raise_for_status()

        columns = "max(time), arg_max((lon, lat, sog, cog, ship_type), time)"
        last_rows = f"SELECT vessel_id, {columns} FROM '{day}' GROUP BY vessel_id"
        now = get().json()
        title = f"All {now['total']:,} vessels now, and DuckDB"
        compare(api, title, get, lambda: duckdb.sql(last_rows).to_arrow_table(), repeats=7)

        at = (datetime.fromisoformat(now["at"]) + timedelta(minutes=30)).isoformat()
        first = get(at=at)
        ahead = [own["vessel_id"] for own in first.json()["positions"] if own["radius_90_m"] is not None]
        batches = recent_tracks(day, ahead)

        def predict() -> None:
            for body in batches:
                api.post("/predict/batch", content=body, headers=JSON).raise_for_status()

        title = f"{len(ahead):,} vessels 30 minutes ahead, and /predict/batch"
        compare(api, title, partial(get, at=at), predict, repeats=3)
        print_row("The first of those after a round", f"{1e3 * first.elapsed.total_seconds():,.0f} ms")

        with serving(settings) as other:
            shown_at_once, times_ms = 0, []
            for number in range(20):
                name = f"new-{number}"
                post(
                    api, json.dumps([{"vessel_id": name, "time": now["at"], "lon": -70, "lat": 40}]).encode()
                )
                answer = other.get("/positions")
                shown_at_once += f'"{name}"' in answer.text
                times_ms.append(1e3 * answer.elapsed.total_seconds())
        shown = f"{shown_at_once} of 20, in {np.median(times_ms):.0f} ms"
        print_row("Posted fixes that a second server's next answer shows", shown)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--hours", type=float, default=24)
    parser.add_argument("--database", choices=["sqlite", "postgres"])
    parser.add_argument("--only", choices=["day", "requests"])
    given = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        prepare(given.file, given.hours, folder)
        for database in [given.database] if given.database else ["sqlite", "postgres"]:
            server = stack.enter_context(postgres.running()) if database == "postgres" else None
            print(f"\n{database}")
            for name, part in (("day", whole_day), ("requests", requests)):
                if given.only in (None, name):
                    part(folder, partial(empty_store, folder, server))


def empty_store(folder: Path, server: postgres.Postgres | None) -> Settings:
    name = f"s{uuid.uuid4().hex}"
    return Settings(home=folder / name, database_url=server.create(name) if server else None)


if __name__ == "__main__":
    main()
