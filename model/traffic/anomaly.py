"""Score a voyage from 0 to 1 against the stored traffic, and say where and why it is unusual.

Each sign is measured against the share of stored voyages that show it as strongly. The rarest sign speaks
for the voyage, and the score is the share of stored voyages whose own rarest sign is commoner. So one
voyage in twenty scores above 0.95 in any waters, with no threshold in metres or knots to set.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from model.arrays import Floats, Ints
from model.errors import TooLittleDataError
from model.progress import Progress, quiet
from model.tracks.trajectory import Points, Trajectory
from model.traffic.atlas import Atlas, Readings, Wakes, wakes_of
from model.traffic.legs import Legs, legs_of
from model.traffic.signs import Sign, Signs, signs_of

Reason = Literal["off_route", "against_flow", "unusual_speed"]

MIN_VOYAGES = 40  # fewer cannot tell one in twenty from the rest, nor fill a leg's list of neighbours
REFERENCE_VOYAGES = 4_000  # the share above 0.95 is then within 0.007 of 0.05, nineteen times in twenty
LEGS = 64  # an unusual stretch is placed to one of this many parts of the voyage
NOTABLE_SCORE = 0.9  # a sign that would earn this score alone is reported

# A sign that a share p of stored voyages show has the rarity BASE + p * WEIGHT; lower is more unusual. These
# balance the three tamperings of `clais evaluate anomaly` on a traffic scheme. The base keeps two-way water
# from ever being notable: it only ranks a voyage after those that a one-way flow vouches for.
BASE = np.array([0, 0, 0, 0, 0.08])
WEIGHT = np.array([1, 4, 4, 2.5, 0.2])
REASONS: dict[Sign, Reason] = {
    Sign.wrong_way: "against_flow",
    Sign.detour: "off_route",
    Sign.remote: "off_route",
    Sign.odd_speed: "unusual_speed",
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


class Verdict(NamedTuple):
    score: float
    findings: list[Finding]  # the most unusual first, one at most for each reason


@dataclass(frozen=True)
class Scorer:
    atlas: Atlas
    names: Ints  # a number that identifies each voyage in the atlas, in rising order
    strengths: Floats  # (signs, voyages) of stored voyages, each row in rising order
    rarities: Floats  # of the same voyages, in rising order

    @classmethod
    def fit(cls, voyages: Sequence[Trajectory], names: Ints, progress: Progress = quiet) -> Self:
        """The voyages must be in random order."""
        if len(voyages) < MIN_VOYAGES:
            raise TooLittleDataError(
                f"Routes and anomalies need {MIN_VOYAGES} voyages to learn from, and there are "
                f"{len(voyages)}. Load more with `clais ingest`."
            )
        order = np.argsort(names)
        atlas, places = Atlas(wakes_of([voyages[at] for at in order])), np.argsort(order)
        reference = legs_of([voyage.points for voyage in voyages[:REFERENCE_VOYAGES]], LEGS)
        strengths = np.empty((len(Sign), len(reference)))
        for at, legs in enumerate(reference):
            strengths[:, at] = signs_of(legs, atlas.read(legs, int(places[at]))).strengths
            progress("Learning what is usual", at + 1, len(reference))
        ranked = np.sort(strengths)
        return cls(atlas, names[order], ranked, np.sort(_rarities(ranked, strengths).min(axis=0)))

    def judge(self, tracks: Sequence[Points], names: Sequence[int] | Ints) -> list[Verdict]:
        """A track that has the name of a voyage in the atlas is judged by the others."""
        return [self._judge(*pair) for pair in zip(legs_of(tracks, LEGS), names, strict=True)]

    def _judge(self, legs: Legs, name: int) -> Verdict:
        place = int(np.searchsorted(self.names, name))
        readings = self.atlas.read(legs, place if name in self.names[place : place + 1] else -1)
        signs = signs_of(legs, readings)
        rarities = _rarities(self.strengths, signs.strengths[:, None])[:, 0]
        scores = (1 - np.searchsorted(self.rarities, rarities, "right") / len(self.rarities)).round(5)
        notable = [sign for sign in REASONS if scores[sign] >= NOTABLE_SCORE]
        if Sign.wrong_way in notable:  # there it has no peers to keep company or pace with
            first, last = signs.stretches[Sign.wrong_way]
            within = [sign for sign in notable if first <= signs.stretches[sign].mean() <= last]
            scores[Sign.wrong_way] = scores[within].max()
            notable = [Sign.wrong_way, *(sign for sign in notable if sign not in within)]
        findings: dict[Reason, Finding] = {}
        for sign in sorted(notable, key=lambda sign: -scores[sign]):
            findings.setdefault(REASONS[sign], _finding(sign, float(scores[sign]), legs, readings, signs))
        return Verdict(float(scores.max()), list(findings.values()))

    def dump(self) -> dict[str, NDArray[Any]]:
        own = {"names": self.names, "strengths": self.strengths, "rarities": self.rarities}
        return own | self.atlas.wakes._asdict()

    @classmethod
    def load(cls, tensors: dict[str, NDArray[Any]]) -> Self:
        atlas = Atlas(Wakes(*(tensors[name] for name in Wakes._fields)))
        return cls(atlas, tensors["names"], tensors["strengths"], tensors["rarities"])


def _rarities(ranked: Floats, strengths: Floats) -> Floats:
    """(signs, voyages), as are the strengths."""
    weaker = np.array([np.searchsorted(known, own) for known, own in zip(ranked, strengths, strict=True)])
    return np.where(strengths > 0, BASE[:, None] + (1 - weaker / ranked.shape[1]) * WEIGHT[:, None], np.inf)


def _finding(sign: Sign, score: float, legs: Legs, readings: Readings, signs: Signs) -> Finding:
    stretch = slice(signs.stretches[sign, 0], signs.stretches[sign, 1] + 1)
    own = legs[stretch]
    off_m = np.median(readings.apart_m, axis=0) if sign == Sign.detour else readings.remote_m
    return Finding(
        REASONS[sign],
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
