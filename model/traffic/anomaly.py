"""Score a voyage from 0 to 1 against the stored traffic, and say where and why it is unusual.

Each feature is measured by the share of stored voyages that show it as strongly. The rarest feature stands
for the voyage, and the score is the share of stored voyages whose own rarest feature is commoner. So at
most about one voyage in twenty scores above 0.95 in any waters, with no threshold in metres or knots to set.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from model.arrays import Columns, Floats, Ints
from model.compiled import kernel
from model.tracks.geodesy import KNOT_M_S, along_m, to_xyz
from model.tracks.thresholds import BERTH_M
from model.tracks.trajectory import Points, Trajectory
from model.traffic.features import AnomalyFeatures, Feature, features_of
from model.traffic.leg_index import ANY_TYPE, WITNESSES, LegIndex, type_code
from model.traffic.legs import Legs
from model.traffic.lines import furthest_m

Reason = Literal["off_route", "against_flow", "unusual_speed"]

LEGS = 64  # an unusual stretch is placed to one of this many parts of the voyage
NOTABLE_SCORE = 0.9  # a feature that would earn this score alone is reported
MAX_TWO_WAY_SCORE = 0.89  # two-way water is no finding, and every notable score has one
SCORE_DECIMALS = 7  # as many as the 32-bit float keeps in which a score is stored
MIN_OF_TYPE = 100  # voyages of one type: fewer cannot tell one in a hundred from the rest

# A feature that a share p of stored voyages show has the rarity BASE + p * WEIGHT; lower is more unusual.
# The weights balance the evaluation's three tamperings, on a harbour, a coast and a traffic scheme. The base
# leaves two-way water to rank ordinary voyages only: those that a one-way flow vouches for come last.
BASE = np.array([0, 0, 0, 0, 0, 0.08])
WEIGHT = np.array([1, 2, 4, 3, 10, 0.2])
# A stretch of few fixes may be a receiver's fault. Its rarity gains DOUBT with none and half of that with
# DOUBTED_FIXES, so that two fixes can just be notable, and the top hundredth takes some thirty.
DOUBT, DOUBTED_FIXES = 0.04, 12
REASONS: dict[Feature, Reason] = {
    Feature.wrong_way: "against_flow",
    Feature.detour: "off_route",
    Feature.remote: "off_route",
    Feature.slow: "unusual_speed",
    Feature.fast: "unusual_speed",
}


class OffRoute(NamedTuple):
    """The furthest that a stretch gets from the third nearest of some other voyages: of all that the model
    knows, and of its companions among them."""

    distance_m: float
    voyages: int
    from_companions_m: float
    companions: int


class Finding(NamedTuple):
    """Length and speed are those of the voyage's points from `first` to `last`."""

    reason: Reason
    score: float
    first: int
    last: int
    length_m: float
    speed_kn: float  # NaN without times
    usual_speed_kn: float  # NaN where too few others sail
    is_own_type: bool  # whether the usual speed is that of ships of the voyage's type
    off_route: OffRoute | None  # for that reason only


class AnomalyResult(NamedTuple):
    score: float
    findings: list[Finding]  # the most unusual first, one at most for each reason


class Calibration:
    """How strongly some stored voyages show each feature, among all of them and within each type of ship."""

    def __init__(self, tensors: Columns) -> None:
        strengths, types = tensors["strengths"], tensors["strength_types"]
        self._rarities, self._all = np.append(0, tensors["rarities"]), np.sort(strengths)
        self._scores = np.linspace(1, 0, len(self._rarities), endpoint=False)
        self._by_type = {
            code: np.sort(strengths[:, types == code])
            for code, count in zip(*np.unique(types, return_counts=True), strict=True)
            if code != ANY_TYPE and count >= MIN_OF_TYPE
        }

    @classmethod
    def fit(cls, features: Sequence[AnomalyFeatures], types: Ints) -> Columns:
        """The tensors, from a random choice of the stored voyages."""
        tensors = {"strengths": np.column_stack([own.strengths for own in features]), "strength_types": types}
        ranks = cls(tensors | {"rarities": np.empty(0)})
        rarest = [ranks._rarities_of(*own).min() for own in zip(features, types, strict=True)]
        return tensors | {"rarities": np.sort(rarest)}

    def scores(self, features: AnomalyFeatures, ship_type: int) -> Floats:
        """What the voyage would score for each feature alone. It is interpolated between the ranks of the
        stored voyages, and past the first, so that the most unusual do not tie at 1."""
        rarities = self._rarities_of(features, ship_type)
        scores = np.interp(rarities, self._rarities, self._scores, right=0)
        scores[Feature.two_way] = min(scores[Feature.two_way], MAX_TWO_WAY_SCORE)
        return np.round(scores, SCORE_DECIMALS)

    def _rarities_of(self, features: AnomalyFeatures, ship_type: int) -> Floats:
        shares = _shares(self._all, features.strengths)
        if ship_type in self._by_type:  # with its own type alone, no trawler's detour would ever count
            shares = np.sqrt(shares * _shares(self._by_type[ship_type], features.strengths))
        doubt = DOUBT / (1 + (features.fixes / DOUBTED_FIXES) ** 2)
        doubt[Feature.two_way] = 0
        return np.where(features.strengths > 0, BASE + WEIGHT * shares + doubt, np.inf)


@kernel
def _shares(ranked: Floats, strengths: Floats) -> Floats:
    """For each row, the share that is as strong or stronger. Twice the strongest counts as half of one."""
    shares = np.empty(len(ranked))
    for at, known in enumerate(ranked):
        stronger = len(known) - np.searchsorted(known, strengths[at])
        shares[at] = (stronger if stronger else max(known[-1], 0.0) / max(strengths[at], 1e-9)) / len(known)
    return shares


def score(
    voyage: Trajectory, legs: Legs, itself: int, index: LegIndex, usual: Calibration, *, explain: bool
) -> AnomalyResult:
    """`itself` is the voyage's place in the index, or -1."""
    readings = index.read(legs, type_code(voyage), itself)
    features = features_of(legs, readings)
    scores = usual.scores(features, type_code(voyage))
    notable = [feature for feature in REASONS if scores[feature] >= NOTABLE_SCORE]
    if Feature.wrong_way in notable:  # there the ship has no peers to keep company or pace with
        first, last = features.stretches[Feature.wrong_way]
        within = [feature for feature in notable if first <= features.stretches[feature].mean() <= last]
        scores[Feature.wrong_way] = scores[within].max()
        notable = [Feature.wrong_way, *(feature for feature in notable if feature not in within)]
    findings: dict[Reason, Finding] = {}
    for feature in sorted(notable, key=lambda feature: -scores[feature]):
        if (reason := REASONS[feature]) in findings:
            continue
        stretch = slice(features.stretches[feature, 0], features.stretches[feature, 1] + 1)
        first, last = int(legs["first"][stretch][0]), int(legs["last"][stretch][-1])
        points = voyage.points[first : last + 1]
        if reason == "off_route" and _from_third_m(points, readings.companions, index) < BERTH_M:
            scores[feature] = 0  # only the line between its fixes strays
            continue
        if not explain:
            break
        findings[reason] = Finding(
            reason,
            float(scores[feature]),
            first,
            last,
            *_length_and_speed(points),
            _usual_kn(readings.usual_kn[stretch]),
            readings.is_own_type,
            _off_route(points, readings.companions, itself, index) if reason == "off_route" else None,
        )
    return AnomalyResult(float(scores.max()), list(findings.values()))


def _length_and_speed(points: Points) -> tuple[float, float]:
    length_m, taken_s = float(along_m(to_xyz(points))[-1]), float(points["time_s"][-1] - points["time_s"][0])
    return length_m, length_m / taken_s / KNOT_M_S if taken_s > 0 else np.nan


def _usual_kn(legs_kn: Floats) -> float:
    """Length over time, for a ship that sails each leg at its usual speed, if most have one."""
    if 2 * np.isnan(legs_kn).sum() >= len(legs_kn):
        return np.nan
    moving_kn = legs_kn[legs_kn > 0]
    return float(1 / np.mean(1 / moving_kn)) if len(moving_kn) else 0.0


def _off_route(points: Points, companions: Ints, itself: int, index: LegIndex) -> OffRoute:
    is_left = index.present & (np.arange(len(index.present)) != itself)
    is_left[companions] = False
    others = np.append(companions, np.flatnonzero(is_left))
    from_all_m, from_companions_m = (_from_third_m(points, some, index) for some in (others, companions))
    return OffRoute(from_all_m, len(others), from_companions_m, len(companions))


def _from_third_m(points: Points, voyages: Ints, index: LegIndex) -> float:
    return furthest_m(to_xyz(points), index.lines, voyages, WITNESSES)
