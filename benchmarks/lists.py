"""What `?format=` adds to a page of 100,000 fixes: `python -m benchmarks.lists`, about 10 seconds."""

import io
import time
from datetime import UTC, datetime

import geopandas
import numpy as np
import pandas as pd
from pydantic_core import from_json, to_json

from app.export.flattening import Flattener
from app.export.formats import FORMATS, encoded
from app.schemas import Line

ROWS = 100_000


def processor_ms(work, *arguments, repeats=3):
    times = []
    for _ in range(repeats):
        started = time.process_time()
        work(*arguments)
        times.append(time.process_time() - started)
    return 1000 * min(times)


def ours(answer, name):
    table, _ = Flattener(Line.model_json_schema(), ["points"]).read(answer)
    return b"".join(encoded(name, [table]))


def with_geopandas(answer, name):
    table = pd.DataFrame(from_json(answer)["points"])
    if name == "csv":
        return table.to_csv()
    located = geopandas.GeoDataFrame(table, geometry=geopandas.points_from_xy(table.lon, table.lat))
    if name == "geojson":
        return located.to_json()
    return located.assign(time=pd.to_datetime(table.time)).to_parquet(io.BytesIO())


def main():
    steps = np.random.default_rng(0).normal(0, 1e-3, (ROWS, 2))
    points = [
        {
            "lon": lon,
            "lat": lat,
            "time": datetime.fromtimestamp(1.6e9 + at, UTC),
            "sog_kn": 9.5,
            "cog_deg": 21,
        }
        for at, (lon, lat) in enumerate((steps.cumsum(axis=0) + np.array([-74, 40])).round(5).tolist())
    ]
    answer = to_json({"points": points})
    print("| format | ms | geopandas, ms | MB |\n|---|---|---|---|")
    for name in FORMATS:
        own_ms, peer_ms = (
            processor_ms(ours, answer, name),
            processor_ms(with_geopandas, answer, name, repeats=1),
        )
        print(f"| {name} | {own_ms:.0f} | {peer_ms:.0f} | {len(ours(answer, name)) / 1e6:.1f} |")


if __name__ == "__main__":
    main()
