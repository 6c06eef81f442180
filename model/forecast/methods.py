"""The methods by name, their settings, and what each answers. Importing this is quick."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Cell = Literal["lstm", "rnn"]
Method = Literal["analogs", "dead_reckoning", Cell]
Basis = Literal["traffic", "motion", "coast"]  # what a position rests on
Path = list[list[float]]  # lon and lat at each horizon

DEFAULT_HORIZONS_MIN = [10.0, 30.0, 60.0]
MAX_HORIZON_MIN = 180


@dataclass(frozen=True, kw_only=True)
class ForecasterConfig:
    # The network that weighs analogs
    analog_channels: int = 64  # with the trunk, what two cores can train in the time; wider gains little
    trunk_channels: int = 256
    heads: int = 2

    # Its training
    min_steps: int = 300  # with fewer, the network has not learned even to follow an analog
    max_steps: int = 4500  # what two cores do in under four minutes
    max_passes: int = 3  # over each minute under way; past this, a small corpus is learned by heart
    batch_size: int = 256
    stalest: float = 0.25  # of the corpus's time span: a history is used for a while after it is made
    nameless_share: float = 0.2  # of examples, which are shown without their vessel's id
    short_share: float = 0.08  # of examples, whose track is cut short, down to two fixes

    # The LSTM and the RNN of Ma, Zuo and Li
    feature_points: int = 13  # K. This and the depth are the paper's best, until training chooses its own
    depth: int = 4
    trial_share: float = 0.1  # of the sequences, on which each pair of K and depth is tried
    max_sequences: int = 12_800
    recurrent_epochs: int = 4
    recurrent_batch_size: int = 128

    # Calibration
    held_out_share: float = 0.15  # of the voyages
    min_held_out: int = 40  # voyages, if they are at most a quarter; so that enough are left to measure on
    max_held_out: int = 1000  # voyages; so many pin the coverage to about 1%
    max_calibrating: int = 10_000  # examples; at most one for each minute held out


class Branch(NamedTuple):
    probability: float
    path: Path


class Forecast(NamedTuple):
    method: Method  # the one that answered
    is_calibrated: bool  # every radius was measured in training
    start_s: float  # of the track's last fix, from which the horizons count
    horizons_min: list[float]
    path: Path
    radii_90_m: list[float]
    bases: list[Basis]
    branches: list[Branch]
    voyage_keys: list[int]  # of the analogs that count most
