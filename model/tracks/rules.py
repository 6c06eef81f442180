"""What counts as a voyage, and what can become of a fix."""

from enum import IntEnum
from typing import NamedTuple

from model.tracks.thresholds import SILENCE_S

HORIZON_S = 86_400.0
"""How long a stop is counted for."""

MAX_SILENCE_S = 10 * 86_400.0
"""The longest silence that a voyage can span. Fixes either side of a longer one never affect each other."""

CONTEXT_S = 6 * 3600.0
CONTEXT_FIXES = 60
"""What becomes of a fix depends on the vessel's fixes within `CONTEXT_S` of it, on `CONTEXT_FIXES` more each
way, and on those within `CONTEXT_S` of the latter, since a fix beyond a silence may itself prove false. So a
stretch of a vessel's history splits the same way alone as within the whole."""


class Rules(NamedTuple):
    """The thresholds that a preset may change. The others stand beside the code that applies them."""

    max_speed_kn: float = 60.0  # the fastest ferry in service makes 58
    gap_s: float = SILENCE_S
    bridge_s: float = MAX_SILENCE_S  # a longer silence is a gap even if the vessel evidently sailed on
    stop_s: float = 300.0  # a ferry's turnaround; a shorter call stays inside the voyage
    min_reach_m: float = 400.0  # more than a shift along a quay
    min_points: int = 2
    max_points: int = 50_000
    min_fragment_m: float = 2000.0  # a receiver's glimpse of a passing ship shows no route in less


PRESETS = {
    "default": Rules(),
    # Table 2 of the CLAIS paper, which splits at gaps only.
    "paper": Rules(50.0, 600.0, 600.0, float("inf"), 0.0, 100, 4000, 0.0),
}


class RowOutcome(IntEnum):
    """Every row of a file ends as one of these. The names are the reasons in ingest's summary."""

    kept = 0
    malformed = 1
    bad_checksum = 2
    lost_fragment = 3
    not_a_position = 4
    not_a_vessel = 5
    no_vessel_id = 6
    bad_position = 7
    no_time = 8
    bad_time = 9
    duplicate = 10
    jump = 11
    at_rest = 12
    too_short = 13
    thinned = 14
    deleted = 15
