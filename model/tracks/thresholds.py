"""The physical thresholds, so that "at rest", "under way" and "noise" each mean one thing everywhere."""

from model.tracks.geodesy import KNOT_M_S

# Speeds
AT_REST_M_S = 0.5 * KNOT_M_S  # too slow to steer
SWING_M_S = 1.5 * KNOT_M_S  # the fastest that a ship swings at anchor
UNDER_WAY_M_S = 3 * KNOT_M_S  # the speed above which AIS itself takes a moored ship to be moving

# Distances
FIX_ERROR_M = 30.0  # of an ordinary satellite fix, at worst
BERTH_M = 100.0  # GPS jitter and a ship's play on its lines stay within this
ANCHORAGE_M = 500.0  # a swing on a long chain
CLOCK_ERROR_M = 500.0  # how far a fast ship sails in the half minute by which receivers' clocks disagree

# Times
SILENCE_S = 1800.0  # ten reports missed at AIS's slowest rate; beyond it a straight line says little
LOITERING_S = 1800.0  # longer than it takes to berth, or to pick up a pilot
