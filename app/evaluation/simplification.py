"""Tables and plots of the trajectory prediction paper's experiments."""

from typing import TYPE_CHECKING, get_args

import numpy as np

from app.evaluation.report import Report
from model.arrays import Floats
from model.evaluation.simplification import RATES
from model.forecast.methods import Cell
from model.simplification import CHOICES_OF_K, MIN_DECLINE, SimplifyMethod, choose_k, declines

if TYPE_CHECKING:  # imports torch
    from model.evaluation.forecast_networks import Comparison


def report_losses(report: Report, by_rate_m: dict[SimplifyMethod, Floats], by_k_m: Floats) -> None:
    report.table(
        "simplification",
        "DTW loss in metres a point, by the share of points kept",
        ["rate", *(f"{method}_{figure}" for method in by_rate_m for figure in ("mean", "sd"))],
        [
            [rate, *(float(x) for table in by_rate_m.values() for x in (table[row].mean(), table[row].std()))]
            for row, rate in enumerate(RATES)
        ],
    )
    k, falls = choose_k(by_k_m), declines(by_k_m)
    report.table(
        "simplification-k",
        f"Choice of K: the loss first falls by {MIN_DECLINE:.0%} or less at K = {k}",
        ["k", "loss_m", "decline"],
        list(zip(CHOICES_OF_K[1:], by_k_m[1:].tolist(), falls.tolist(), strict=True)),
    )
    with report.plot("simplification", columns=3) as (rates, losses, decline):
        for method, table in by_rate_m.items():
            rates.plot(RATES, table.mean(axis=1), marker="o", label=method)
        rates.set(xlabel="share of points kept", title="mean DTW loss, m a point", yscale="log")
        rates.legend()
        losses.plot(CHOICES_OF_K, by_k_m)
        losses.set(xlabel="K", title="loss of K feature points, m a point")
        decline.plot(CHOICES_OF_K[1:], falls)
        decline.axhline(MIN_DECLINE, color="grey", linestyle=":")
        decline.axvline(k, color="grey", linestyle=":")
        decline.set(xlabel="K", title="decline of the loss")


def report_networks(report: Report, comparison: "Comparison") -> None:
    """Each figure is over the tracks, and then the mean over the seeds. The last two are over the seeds."""
    k, trials, repeated_rmse_m = comparison
    rows = [*trials, ("last_step_again", "", "", repeated_rmse_m[None])]
    report.table(
        "networks",
        f"RMSE of the last tenth of each track's {k} feature points, in metres",
        [
            "network",
            "depth",
            "batch_size",
            "mean_m",
            "sd_m",
            "min_m",
            "max_m",
            "lowest_mean_m",
            "highest_mean_m",
        ],
        [
            [
                *shape,
                *(float(figure(rmse_m, axis=1).mean()) for figure in (np.mean, np.std, np.min, np.max)),
                *np.quantile(rmse_m.mean(axis=1), [0, 1]).tolist(),
            ]
            for *shape, rmse_m in rows
        ],
    )
    with report.plot("networks", rows=2) as panels:
        for axes, cell in zip(panels, get_args(Cell), strict=True):
            own = [trial for trial in trials if trial.cell == cell]
            labels = [f"{trial.depth}\n{trial.batch_size}" for trial in own]
            axes.boxplot([trial.rmse_m.ravel() for trial in own], tick_labels=labels, showfliers=False)
            axes.set(title=f"{cell.upper()}: RMSE, m", xlabel="depth, and batch size")
