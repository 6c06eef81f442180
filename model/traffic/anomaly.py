"""Score a voyage from 0 to 1 against the stored traffic, and say where and why it is unusual.

Each feature is measured by the share of stored voyages that show it as strongly. The rarest feature stands
for the voyage, and the score is the share of stored voyages whose own rarest feature is commoner. So one
voyage in twenty scores above 0.95 in any waters, with no threshold in metres or knots to set.
"""

from typing import Literal, NamedTuple

import numpy as np

from model.arrays import Floats
from model.traffic.features import AnomalyFeatures, Feature, features_of
from model.traffic.leg_index import Readings
from model.traffic.legs import Legs

Reason = Literal["off_route", "against_flow", "unusual_speed"]

LEGS = 64  # an unusual stretch is placed to one of this many parts of the voyage
NOTABLE_SCORE = 0.9  # a feature that would earn this score alone is reported

# A feature that a share p of stored voyages show has the rarity BASE + p * WEIGHT; lower is more unusual.
# These balance the three tamperings of the evaluation on a traffic scheme. The base keeps two-way water
# from ever being notable: it only ranks a voyage after those that a one-way flow vouches for.
BASE = np.array([0, 0, 0, 0, 0.08])
WEIGHT = np.array([1, 4, 4, 2.5, 0.2])
REASONS: dict[Feature, Reason] = {
    Feature.wrong_way: "against_flow",
    Feature.detour: "off_route",
    Feature.remote: "off_route",
    Feature.odd_speed: "unusual_speed",
}


class Finding(NamedTuple):
    reason: Reason
    score: float
    first: int  # the stretch lies between these two of the voyage's points
    last: int
    length_m: float
    off_route_m: float  # at its furthest
    speed_kn: float  # NaN without times
    usual_speed_kn: float


class AnomalyResult(NamedTuple):
    score: float
    findings: list[Finding]  # the most unusual first, one at most for each reason


class Calibration(NamedTuple):
    """How strongly the stored voyages show each feature."""

    strengths: Floats  # (features, voyages), each row in rising order
    rarities: Floats  # of each voyage's rarest feature, in rising order


def calibrate(strengths: Floats) -> Calibration:
    """From the (features, voyages) of some stored voyages."""
    ranked = np.sort(strengths)
    return Calibration(ranked, np.sort(_rarities(ranked, strengths).min(axis=0)))


def result_of(legs: Legs, readings: Readings, usual: Calibration) -> AnomalyResult:
    features = features_of(legs, readings)
    rarities = _rarities(usual.strengths, features.strengths[:, None])[:, 0]
    scores = (1 - np.searchsorted(usual.rarities, rarities, "right") / len(usual.rarities)).round(5)
    notable = [feature for feature in REASONS if scores[feature] >= NOTABLE_SCORE]
    if Feature.wrong_way in notable:  # there the ship has no peers to keep company or pace with
        first, last = features.stretches[Feature.wrong_way]
        within = [feature for feature in notable if first <= features.stretches[feature].mean() <= last]
        scores[Feature.wrong_way] = scores[within].max()
        notable = [Feature.wrong_way, *(feature for feature in notable if feature not in within)]
    findings: dict[Reason, Finding] = {}
    for feature in sorted(notable, key=lambda feature: -scores[feature]):
        findings.setdefault(
            REASONS[feature], _finding(feature, float(scores[feature]), legs, readings, features)
        )
    return AnomalyResult(float(scores.max()), list(findings.values()))


def _rarities(ranked: Floats, strengths: Floats) -> Floats:
    """(features, voyages), as are the strengths."""
    weaker = np.array([np.searchsorted(known, own) for known, own in zip(ranked, strengths, strict=True)])
    return np.where(strengths > 0, BASE[:, None] + (1 - weaker / ranked.shape[1]) * WEIGHT[:, None], np.inf)


def _finding(
    feature: Feature, score: float, legs: Legs, readings: Readings, features: AnomalyFeatures
) -> Finding:
    stretch = slice(features.stretches[feature, 0], features.stretches[feature, 1] + 1)
    own = legs[stretch]
    off_m = np.median(readings.apart_m, axis=0) if feature == Feature.detour else readings.remote_m
    return Finding(
        REASONS[feature],
        score,
        int(own["first"][0]),
        int(own["last"][-1]),
        float(own["length_m"].sum()),
        float(off_m[stretch].max()),
        *(_typical(speeds_kn) for speeds_kn in (own["speed_kn"], readings.usual_kn[stretch])),
    )


def _typical(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return float(np.median(known)) if len(known) else np.nan
