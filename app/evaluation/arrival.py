"""Tables of the arrival backtest."""

from collections.abc import Sequence

import numpy as np

from app.evaluation.report import Report
from model.evaluation.arrival import SHARES, Outcome

STOP_COLUMNS = ("right", "right_in_three", "vote_right")
TIME_COLUMNS = ("mean_min", "reckoned_mean_min", "median_min", "reckoned_median_min", "coverage")


def report_arrivals(report: Report, outcomes: Sequence[Outcome]) -> None:
    table = np.array(outcomes, np.float64)
    groups = {str(share): table[table[:, 0] == share] for share in SHARES} | {"all": table}
    rows = []
    for name, own in groups.items():
        mean, median = Outcome(*own.mean(axis=0)), Outcome(*np.median(own, axis=0))
        stops = mean.is_right, mean.is_right_in_three, mean.is_vote_right
        errors_s = mean.error_s, mean.reckoned_error_s, median.error_s, median.reckoned_error_s
        rows.append([name, len(own), *stops, *(error_s / 60 for error_s in errors_s), mean.is_covered])
    header = ["share_sailed", "questions", *STOP_COLUMNS, *TIME_COLUMNS]
    report.table("arrival", "Next stop and time of arrival, by share of the voyage sailed", header, rows)

    fifths = [Outcome(*own.mean(axis=0)) for own in np.array_split(table[table[:, 1].argsort()], 5)]
    report.table(
        "arrival-probabilities",
        "The first destination, in fifths by its probability",
        ["stated", "right"],
        [[own.probability, own.is_right] for own in fifths],
    )
