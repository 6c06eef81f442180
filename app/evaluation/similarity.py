"""The similarity experiments on a store, as tables and plots."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from app.evaluation.report import Report
from app.search.filters import Box
from app.store import trajectories
from app.store.store import Store
from model.evaluation.neighbours import Likeness
from model.evaluation.similarity import MAX_POINTS, SWEEPS, Experiments
from model.evaluation.twins import Figures, SearchMethod
from model.tracks.boxes import width_deg
from model.tracks.trajectory import Points

Results = Sequence[tuple[str, float, Figures]]  # a method, a setting, and what it scored


def read_tracks(store: Store, box: Box | None, min_points: int, max_gap_s: float, seed: int) -> list[Points]:
    with store.reading() as connection:
        tracks = [
            t.points
            for t in trajectories.sample(connection, most=50_000, most_points=20_000_000, seed=seed).values()
        ]
    if box:
        width = width_deg(box.west, box.east)
        tracks = [
            t[((t["lon"] - box.west) % 360 <= width) & (t["lat"] >= box.south) & (t["lat"] <= box.north)]
            for t in tracks
        ]
    pieces = (
        piece for t in tracks for piece in np.split(t, np.flatnonzero(np.diff(t["time_s"]) > max_gap_s) + 1)
    )
    return [track for track in pieces if min_points <= len(track) <= MAX_POINTS]


def report_on(
    experiments: Experiments, report: Report, *, effort: float, cell_deg: float, sweep_epochs: int
) -> None:
    methods = experiments.methods(effort, cell_deg)
    title = f"By database size, {experiments.queries} queries"
    _compare(report, "database-size", title, {"tracks": list(experiments.by_size(methods))})
    rows = [(name, *scored) for name, scored in experiments.by_likeness(methods)]
    report.table("similarity-neighbours", "Real neighbours", ("method", *Likeness._fields), rows)
    _picture(report, experiments, methods)
    if sweep_epochs:
        sweeps: dict[str, Results] = {name: list(experiments.by_damage(methods, name)) for name in SWEEPS}
        _compare(report, "robustness", "Robustness", sweeps)
        title = f"By cell size, {sweep_epochs} epochs"
        _compare(report, "cell-size", title, {"cell_deg": list(experiments.by_cell(sweep_epochs))})


def _compare(report: Report, name: str, title: str, sweeps: dict[str, Results]) -> None:
    rows = [
        (varied, value, method, *scored) for varied, own in sweeps.items() for method, value, scored in own
    ]
    report.table(f"similarity-{name}", title, ("varied", "value", "method", *Figures._fields), rows)
    with report.plot(f"similarity-{name}", len(sweeps), len(Figures._fields)) as panels:
        remaining = iter(panels)
        for varied, results in sweeps.items():
            for metric, panel in zip(Figures._fields, remaining, strict=False):
                _lines(panel, results, metric)
                panel.set(xlabel=varied, ylabel=metric.replace("_", " "))
        panels[0].figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=5)


def _lines(panel: Axes, results: Results, metric: str) -> None:
    for method in dict.fromkeys(method for method, _, _ in results):
        own = [(value, getattr(scored, metric)) for name, value, scored in results if name == method]
        panel.plot(*zip(*own, strict=True), ".-", label=method)
    if metric != "precision":
        panel.set_yscale("symlog", linthresh=1)
    panel.set_ylim(bottom=0)


def _picture(report: Report, experiments: Experiments, methods: dict[str, SearchMethod]) -> None:
    cases = [(query, name) for query in (0, 1) for name in methods]
    with report.plot("similarity-top-5", 2, len(methods)) as panels:
        for panel, (query, name) in zip(panels, cases, strict=True):
            asked = experiments.tracks[query]
            matches = [(track, "tab:blue") for track in experiments.top_matches(methods[name], query)]
            for track, colour in [*matches, (asked, "tab:red")]:
                lon = (track["lon"] - asked["lon"][0] + 180) % 360 - 180 + asked["lon"][0]
                panel.plot(lon, track["lat"], "-o", color=colour, linewidth=1, markersize=3, markevery=[-1])
            panel.set_title(name)
            panel.set_aspect(1 / np.cos(np.radians(asked["lat"][0])), adjustable="datalim")
