"""Findings in the form that a person can act on."""

import math

from pydantic import Field

from app.fields import instant
from app.schemas import Point, Span, outline
from model.tracks.thresholds import BERTH_M
from model.tracks.trajectory import Points
from model.traffic.anomaly import Finding, OffRoute, Reason

STRETCH_POINTS = 50


class UnusualStretch(Span):
    """What is unusual between two of a voyage's points, counted from 0."""

    reason: Reason
    detail: str = Field(examples=["Makes 4.1 kn for 38.0 km where the traffic makes 12.6 kn."])
    score: float = Field(description="What the voyage would score for this alone.")
    length_m: float = Field(description="Along the voyage's points.")
    off_route_m: float | None = Field(
        description="The furthest that it gets from the third nearest of the voyages that the model learned "
        "from. Null unless the reason is `off_route`."
    )
    speed_kn: float | None = Field(description="Its length over its time. Null without times.")
    usual_speed_kn: float | None = Field(
        description="That of the traffic there, or of its own type of ship if enough of those sail there. "
        "Null if too few do."
    )
    points: list[Point] = Field(description=f"The stretch, simplified to at most {STRETCH_POINTS}.")


def stretch_of(finding: Finding, points: Points) -> UnusualStretch:
    own = points[finding.first : finding.last + 1]
    speed_kn, usual_kn = (
        None if math.isnan(value) else round(value, 1) for value in (finding.speed_kn, finding.usual_speed_kn)
    )
    length, off = _written(finding.length_m), finding.off_route
    others = "ships of its type make" if finding.is_own_type else "the traffic makes"
    if off:
        detail = f"Sails {length} and gets to where {_how_far(off)}."
    elif finding.reason == "against_flow":
        detail = f"Sails {length} against the flow of the traffic."
    else:
        detail = f"Makes {speed_kn} kn for {length} where {others} {usual_kn} kn."
    return UnusualStretch(
        start_index=finding.first,
        end_index=finding.last,
        start_time=instant(own["time_s"][0]),
        end_time=instant(own["time_s"][-1]),
        reason=finding.reason,
        detail=detail,
        score=finding.score,
        length_m=round(finding.length_m),
        off_route_m=round(off.distance_m) if off else None,
        speed_kn=speed_kn,
        usual_speed_kn=usual_kn,
        points=outline(own, STRETCH_POINTS),
    )


def _how_far(off: OffRoute) -> str:
    """A detour through busy water is near other ships throughout, so it is measured from its companions."""
    from_all = f"only two of {off.voyages:,} other voyages come within {_written(off.distance_m)}"
    alike = f"only two of the {off.companions} voyages most like it come within"
    from_alike = f"{alike} {_written(off.from_companions_m)}"
    if off.from_companions_m <= 2 * off.distance_m:
        return from_all
    return from_alike if off.distance_m < BERTH_M else f"{from_all}, and to where {from_alike}"


def _written(distance_m: float) -> str:
    return f"{distance_m:.0f} m" if distance_m < 1000 else f"{distance_m / 1000:,.1f} km"
