"""Every route and every quick command, on the trained store that the `CLAIS_*` variables name.

    python -m benchmarks.interfaces

Routes give the median over 20 stored voyages. Commands are whole processes, run once.
"""

import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from app.settings import Settings
from benchmarks.harness import print_row
from tests.running import clais, serving

QUESTIONS = [
    ("/similar", {}),
    ("/similar", {"measure": "embedding"}),
    ("/similar", {"measure": "dtw"}),
    ("/similar", {"partial": True}),
    ("/similar", {"geometry": True}),
    ("/predict", {}),
    ("/simplify", {}),
    ("/anomaly", {}),
]
LISTS = ["/trajectories", "/trajectories?limit=2000&geometry_points=24", "/routes", "/anomalies", "/metrics"]


def report(name: str, calls: list[Callable[[], object]]) -> None:
    seconds = []
    for call in calls:
        start = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - start)
    print_row(name, f"{statistics.median(seconds) * 1e3:,.1f}")


def main(settings: Settings, folder: Path) -> None:
    print("| what | ms |\n|---|---|")
    with serving(settings) as api:

        def send(method: str, path: str, body: object = None) -> Callable[[], object]:
            return lambda: api.request(method, path, json=body).raise_for_status()

        ids = [own["id"] for own in api.get("/trajectories?limit=2000").json()["trajectories"][::100]]
        tracks = [{"points": api.get(f"/trajectories/{name}").json()["points"]} for name in ids]
        for path, options in QUESTIONS:
            report(f"{path} {options}", [send("POST", path, {"trajectory": t, **options}) for t in tracks])
        report("/embed", [send("POST", "/embed", {"trajectories": [track]}) for track in tracks])
        report("/compare", [send("POST", "/compare", {"a": track, "b": tracks[0]}) for track in tracks])
        for path in LISTS:
            report(path, [send("GET", path)] * 3)
        bodies = [{"trajectories": [track | {"id": f"benchmark-{i}"}]} for i, track in enumerate(tracks)]
        report("POST /trajectories", [send("POST", "/trajectories", body) for body in bodies])
        for method in ("GET", "DELETE"):
            report(f"{method} one", [send(method, f"/trajectories/benchmark-{i}") for i in range(len(ids))])

    query = folder / "query.csv"
    rows = [f"{point['time']},{point['lon']},{point['lat']}" for point in tracks[0]["points"]]
    query.write_text("\n".join(["time,lon,lat", *rows]))
    commands = [["status"], ["models"], ["similar", query], ["similar", query, "--measure", "dtw"]]
    for command in [*commands, ["predict", query], ["export", folder / "all.parquet"]]:
        report(
            " ".join(getattr(word, "name", word) for word in command), [partial(clais, settings, *command)]
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Settings(), Path(scratch))
