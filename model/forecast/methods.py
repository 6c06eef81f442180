"""The methods by name, and what each answers. Importing this is quick."""

from typing import Literal, NamedTuple

Cell = Literal["lstm", "rnn"]
Method = Literal["analogs", "dead_reckoning", Cell]
Path = list[list[float]]  # lon and lat at each horizon

DEFAULT_HORIZONS_MIN = [10.0, 30.0, 60.0]
MAX_HORIZON_MIN = 180


class Branch(NamedTuple):
    probability: float
    path: Path


class Forecast(NamedTuple):
    method: Method  # the one that answered
    is_calibrated: bool
    start_s: float  # of the track's last fix, from which the horizons count
    path: Path
    radii_90_m: list[float]
    branches: list[Branch]
    voyage_ids: list[str]  # of the analogs that count most
