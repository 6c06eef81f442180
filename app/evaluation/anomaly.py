"""The anomaly trials as tables and a plot."""

import numpy as np
from sklearn.metrics import roc_auc_score

from app.evaluation.report import Report
from model.arrays import Floats, Mask
from model.evaluation.anomaly import UNTOUCHED, Trial

ALARM_SCORE = 0.95


def report_trials(report: Report, trials: dict[str, Trial], one_way: Mask) -> None:
    groups = {"all": np.ones_like(one_way), "in one-way water": one_way, "elsewhere": ~one_way}
    rows = [
        (
            group,
            int(chosen.sum()),
            name,
            "" if explained is None else _auc(trials[UNTOUCHED].scores[chosen], scores[chosen]),
            float(np.mean(scores[chosen] > ALARM_SCORE)),
            "" if explained is None else float(np.mean(explained[chosen])),
        )
        for group, chosen in groups.items()
        for name, (scores, explained) in trials.items()
        if chosen.any()
    ]
    header = ("voyages", "count", "copy", "AUC", f"share above {ALARM_SCORE}", "share with the right reason")
    report.table("anomaly", "Held-out voyages against tampered copies", header, rows)
    with report.plot("anomaly") as [panel]:
        for name, trial in trials.items():
            panel.ecdf(trial.scores, complementary=True, label=name)
        panel.set(xlabel="score", ylabel="share that scores higher", xlim=(0, 1))
        panel.legend(fontsize="x-small")


def _auc(untouched: Floats, tampered: Floats) -> float:
    return float(roc_auc_score(np.repeat([False, True], len(untouched)), np.append(untouched, tampered)))
