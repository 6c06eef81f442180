"""Tables and plots of the forecast backtest."""

from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle

from app.evaluation.report import Report
from model.evaluation.forecast import FORK_HORIZON_MIN, HORIZONS_MIN, Backtest, Scores, positions_xyz
from model.tracks.geodesy import to_xyz

PROBABILITY_BANDS = (0.1, 0.2, 0.3, 0.5, 0.7, 1.0)
MAP_HORIZON_MIN = 60


def report_backtest(report: Report, test: Backtest) -> None:
    scores = {
        (method, minutes): found
        for method in test.forecasts
        for minutes in HORIZONS_MIN
        if (found := test.scores(method, minutes))
    }
    report.table(
        "forecast",
        "Forecast error by horizon",
        ["method", "horizon_min", *Scores._fields, "of_dead_reckoning"],
        [
            [*key, *own, own.mean_m / max(scores["dead_reckoning", key[1]].mean_m, 0.1)]
            for key, own in scores.items()
        ],
    )
    report.table(
        "forecast-legs",
        "Straight against turning legs",
        ["method", "horizon_min", "leg", *Scores._fields[:5]],
        [
            [*key, leg, *own[:5]]
            for key in scores
            for leg in ("straight", "turning")
            if (own := test.scores(*key, turning=leg == "turning"))
        ],
    )
    _report_forks(report, test)
    with report.plot("forecast", columns=3) as panels:
        for axes, field in zip(panels, ("mean_m", "median_m", "coverage"), strict=True):
            for method in test.forecasts:
                curve = [
                    (minutes, getattr(own, field))
                    for (name, minutes), own in scores.items()
                    if name == method
                ]
                axes.plot(*np.reshape(curve, (-1, 2)).T, marker="o", label=method)
            axes.set(xlabel="horizon, minutes", title=field.replace("_m", " error, m"))
        for axes in panels[:2]:
            axes.set_yscale("log")
        panels[2].axhline(0.9, color="grey", linestyle=":")
        panels[2].set(ylim=(0.5, 1), title="coverage of the 90% radius")
        panels[0].legend()
    with report.plot("forecast-examples", rows=2, columns=3) as panels:
        rows = np.flatnonzero(np.isfinite(test.future_xyz[:, MAP_HORIZON_MIN - 1, 0]))
        for axes, row in zip(panels, rows.tolist(), strict=False):
            _draw(axes, test, row)
        if len(rows):
            panels[0].legend(fontsize="small")


def _report_forks(report: Report, test: Backtest) -> None:
    stated, taken = np.reshape([*test.branch_outcomes()], (-1, 2)).T
    bands = [(low, high, (stated > low) & (stated <= high)) for low, high in pairwise(PROBABILITY_BANDS)]
    report.table(
        "forecast-forks",
        f"Alternatives at {FORK_HORIZON_MIN} minutes",
        ["probability", "branches", "stated", "taken"],
        [
            [f"{low} to {high}", int(band.sum()), float(stated[band].mean()), float(taken[band].mean())]
            for low, high, band in bands
            if band.any()
        ],
    )


def _draw(axes: Axes, test: Backtest, row: int) -> None:
    """One forecast in kilometres east and north of the vessel, over the water that training saw used."""
    track, forecast = test.tracks[row].points, test.forecasts["analogs"][row]
    here = to_xyz(track[-1:])[0]
    east = np.cross([0, 0, 1], here) / np.hypot(here[0], here[1])
    to_km = np.array([east, np.cross(here, east) / np.linalg.norm(here)]) / 1000
    shown = HORIZONS_MIN.index(MAP_HORIZON_MIN) + 1
    ahead = to_km @ positions_xyz(forecast.path[:shown]).T
    truth, past = to_km @ test.future_xyz[row, :MAP_HORIZON_MIN].T, to_km @ to_xyz(track).T

    reach_km = 1.2 * max(np.abs(np.hstack([ahead, truth, past])).max(), 1)
    water = test.water.data[test.water.query_ball_point(here, 1500 * reach_km)]
    axes.plot(*to_km @ water[:: 1 + len(water) // 50_000].T, ",", color="lightsteelblue")
    axes.plot(*past, color="black", label="past")
    axes.plot(*truth, color="green", label="what happened")
    axes.plot(*truth[:, np.array(HORIZONS_MIN[:shown]) - 1], "x", color="green")
    axes.plot(*ahead, "o", color="crimson", markersize=4, label="forecast, 90% radius")
    for centre, radius_m in zip(ahead.T, forecast.radii_90_m, strict=False):
        axes.add_patch(
            Circle(tuple(centre), radius_m / 1000, fill=False, color="crimson", alpha=0.5, zorder=3)
        )
    axes.set(xlim=(-reach_km, reach_km), ylim=(-reach_km, reach_km), aspect="equal", xlabel="km")
