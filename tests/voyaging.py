"""A ship's fixes from a log of what it did, and files that hold them."""

import numpy as np

from app.ingest.job import Run
from app.ingest.options import ReadOptions
from app.service import Service
from app.store import events, fixes, tracks, trajectories, vessels
from app.store.fixes import Labelled
from model.tracks.geodesy import DEGREE_M, KNOT_M_S
from model.tracks.trajectory import make_points
from tests.builders import START_S


def log(*spells, lon=10.0, lat=55.0, start_s=START_S):
    """Each spell is (minutes, knots northward, seconds between fixes)."""
    time_s, north_m = [start_s], [0.0]
    for minutes, knots, step_s in spells:
        for _ in range(round(minutes * 60 / step_s)):
            time_s.append(time_s[-1] + step_s)
            north_m.append(north_m[-1] + knots * KNOT_M_S * step_s)
    return make_points(np.full(len(time_s), lon), lat + np.array(north_m) / DEGREE_M, time_s)


def write_csv(path, **vessels):
    rows = [
        f"{vessel},{time_s!r},{lon!r},{lat!r}"
        for vessel, points in vessels.items()
        for lon, lat, time_s in points[["lon", "lat", "time_s"]].tolist()
    ]
    path.write_text("\n".join(["vessel_id,time,lon,lat", *rows]))
    return path


def read(path, content=None, *, as_is=True, **options):
    """The trajectories, by id, and the summary that a file gives."""
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    run = Run(50_000, as_is=as_is, options=ReadOptions(**options))
    found = {trajectory.id: trajectory for trajectory in run.dry_run([path])}
    assert run.summary.rows_read == run.summary.rows_kept + sum(run.summary.dropped.values())
    return dict(sorted(found.items())), run.summary


def ingest(store, paths, **options):
    """The summary of a load."""
    run = Run(store.settings.max_points, cluster=store.settings.cluster, **options)
    Service(store).ingest(run, paths)
    return run.summary


def stored_fixes(store):
    """Each vessel's fixes in time order, each with its details, in a form that can be compared."""
    found = {}
    with store.reading() as connection:
        for chunk in fixes.where(connection):
            said = (chunk.label.details, chunk.label.is_deleted)
            own = [(fix["time_s"], fix.tobytes(), *said) for fix in Labelled.of([chunk]).fixes]
            found[chunk.label.vessel_id] = sorted(found.get(chunk.label.vessel_id, []) + own, key=repr)
    return found


def whereabouts(store):
    """Every vessel, event and day's track, in a form that can be compared."""
    with store.reading() as connection:
        found = {own.id: [own] for own in vessels.where(connection)}
        for own in sorted(events.where(connection), key=lambda own: repr(own.event)):
            found[own.vessel_id].append(own.event)
        for day in tracks.days(connection, -np.inf, np.inf):
            own, ids = tracks.read(connection, day)
            for number, name in enumerate(ids):
                is_own = own.vessel == number
                found[name].append((day, own.fixes[is_own].tobytes(), own.state[is_own].tobytes()))
    return found


def contents(store, fields=("vessel_id", "vessel_name", "ship_type", "end_reason", "stop_s")):
    """Everything stored about each trajectory, in a form that can be compared."""
    with store.reading() as connection:
        found = trajectories.where(connection).values()
    return {t.id: (*(getattr(t, field) for field in fields), t.points.tobytes()) for t in found}
