"""The features that make a voyage unusual: how strong each is, and on which stretch."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from model.arrays import Floats, Ints, Mask
from model.compiled import kernel
from model.traffic.leg_index import Readings
from model.traffic.legs import Legs

DRIFT = 0.04  # ships that part by less than this, about 2°, are keeping the same course
REMOTE_LEGS = 3  # one or two legs in empty water are a cut corner
WELL_USED = 8.0  # a detour counts for this many times its distance from all traffic, at most
WRONG_WAY = 1.0  # in logs: oncoming traffic must be nearer by more than chance makes it in two-way water
FLOW_VOYAGES = 10  # in two-way water, so many oncoming voyages in a row come once in a thousand times
NO_FLOW = 2.0  # a leg adds at most 1 to a stretch against the flow, so two legs in three must have a flow
MIN_AGAINST_M = 1_852.0  # for less than a mile, a ship is turning, overtaking or making for its berth
ODD_SPEED = 0.5  # in logs, as for WRONG_WAY


class Feature(IntEnum):
    detour = 0  # the ship leaves the voyages that it keeps company with, and comes back
    remote = 1  # the ship sails where no other does
    wrong_way = 2  # on some stretch the traffic goes the other way
    slow = 3
    fast = 4
    two_way = 5  # how little of the voyage, all told, is with a one-way flow


class AnomalyFeatures(NamedTuple):
    """A row for each Feature. A strength compares only with others in its row; 0 or less is none."""

    strengths: Floats
    stretches: Ints  # the first and last leg
    fixes: Floats  # on the stretch


@kernel
def features_of(legs: Legs, readings: Readings) -> AnomalyFeatures:
    """Legs that only bridge a silence add to no feature, unless there are no others."""
    is_heard = legs["heard"] | (not legs["heard"].any())
    heard, remote_m, oncoming = np.flatnonzero(is_heard), readings.remote_m, readings.oncoming
    far_m = np.sort(remote_m[heard])[-min(REMOTE_LEGS, len(heard))]
    detour_m, first, last = _detour(readings.apart_m[:, heard], DRIFT * legs[0]["length_m"] * heard)
    against = np.where(readings.met >= FLOW_VOYAGES, np.minimum(oncoming - WRONG_WAY, 1), -NO_FLOW)
    wrong_way, start, end = _strongest_heard_run(against, is_heard)
    surprise = readings.speed_surprise - ODD_SPEED
    found = (
        # A ferry that changes from one of its usual runs to another has left its companions, but no route.
        (min(detour_m, WELL_USED * remote_m[heard[first : last + 1]].max()), heard[first], heard[last]),
        (far_m, *_strongest_heard_run(remote_m - far_m / 2, is_heard)[1:]),
        (wrong_way if legs["length_m"][start : end + 1].sum() >= MIN_AGAINST_M else 0.0, start, end),
        _strongest_heard_run(np.where(legs["speed_kn"] < readings.usual_kn, surprise, -np.inf), is_heard),
        _strongest_heard_run(np.where(legs["speed_kn"] > readings.usual_kn, surprise, -np.inf), is_heard),
        (np.exp(oncoming[heard].mean()), 0, len(legs) - 1),
    )
    features = AnomalyFeatures(
        np.empty(len(found)), np.empty((len(found), 2), np.int64), np.empty(len(found))
    )
    for at, (strength, first, last) in enumerate(found):
        features.strengths[at], features.stretches[at] = strength, (first, last)
        features.fixes[at] = 1 + legs["fixes"][first : last + 1].sum()
    return features


@kernel
def _strongest_heard_run(values: Floats, is_heard: Mask) -> tuple[float, int, int]:
    """The greatest sum of consecutive values, and its first and last index (Kadane).

    A value that was not heard can only take from a sum.
    """
    best, total, start = (-np.inf, 0, 0), 0.0, 0
    for i in range(len(values)):
        value = values[i] if is_heard[i] else min(values[i], 0.0)
        total, start = (total + value, start) if total > 0 else (value, i)
        if total > best[0]:
            best = (total, start, i)
    return best


@kernel
def _detour(apart_m: Floats, drift_m: Floats) -> tuple[float, int, int]:
    """How much further from its companions the voyage gets than it was before and is again after.

    Averaging roots over the companions keeps one that went its own way from counting for much.
    """
    roots = np.zeros(len(drift_m))
    for gaps_m in apart_m:
        before_m, after_m = gaps_m.copy(), gaps_m.copy()
        for i in range(1, len(gaps_m)):
            j = len(gaps_m) - 1 - i
            before_m[i] = min(gaps_m[i], before_m[i - 1] + drift_m[i] - drift_m[i - 1])
            after_m[j] = min(gaps_m[j], after_m[j + 1] + drift_m[j + 1] - drift_m[j])
        roots += np.sqrt(gaps_m - np.maximum(before_m, after_m)) / len(apart_m)
    _, first, last = _strongest_heard_run(roots - roots.max() / 2, np.ones(len(roots), np.bool_))
    return roots.max() ** 2, first, last
