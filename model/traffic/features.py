"""The features that a voyage is unusual: how strong each is, and on which stretch."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from model.arrays import Floats, Ints
from model.compiled import kernel
from model.traffic.leg_index import Readings
from model.traffic.legs import Legs

DRIFT = 0.04  # ships that part by less than this, about 2°, are keeping the same course
REMOTE_LEGS = 3  # one or two legs in empty water are a cut corner
WRONG_WAY = 1.0  # in logs: oncoming traffic must be nearer by more than chance makes it in two-way water
ODD_SPEED = 0.5  # in logs, likewise


class Feature(IntEnum):
    detour = 0  # it leaves the voyages that it keeps company with, and comes back
    remote = 1  # it sails where no voyage does
    wrong_way = 2  # on some stretch the traffic goes the other way
    odd_speed = 3
    two_way = 4  # how little of the voyage, all told, is with a one-way flow


class AnomalyFeatures(NamedTuple):
    """A row for each Feature. A strength compares only with others in its row; 0 or less is none."""

    strengths: Floats
    stretches: Ints  # the first and last leg


@kernel
def features_of(legs: Legs, readings: Readings) -> AnomalyFeatures:
    """Legs that only bridge a silence are left out, unless there are no others."""
    heard = np.flatnonzero(legs["heard"]) if legs["heard"].any() else np.arange(len(legs))
    remote_m, oncoming = readings.remote_m[heard], readings.oncoming[heard]
    far_m = np.sort(remote_m)[-min(REMOTE_LEGS, len(heard))]
    surprise = np.nan_to_num(readings.speed_surprise[heard])
    found = (
        _detour(readings.apart_m[:, heard], DRIFT * legs[0]["length_m"] * heard),
        (far_m, *_strongest_run(remote_m - far_m / 2)[1:]),
        _strongest_run(oncoming - WRONG_WAY),
        _strongest_run(surprise - ODD_SPEED),
        (np.exp(oncoming.mean()), 0, len(heard) - 1),
    )
    features = AnomalyFeatures(np.empty(len(found)), np.empty((len(found), 2), np.int64))
    for feature, (strength, first, last) in enumerate(found):
        features.strengths[feature], features.stretches[feature] = strength, (heard[first], heard[last])
    return features


@kernel
def _strongest_run(values: Floats) -> tuple[float, int, int]:
    """The greatest sum of consecutive values, and its first and last index (Kadane)."""
    best, total, start = (-np.inf, 0, 0), 0.0, 0
    for i, value in enumerate(values):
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
    _, first, last = _strongest_run(roots - roots.max() / 2)
    return roots.max() ** 2, first, last
