"""Findings in the form that a person can act on."""

import math

from pydantic import Field

from app.fields import instant
from app.schemas import Point, Span, outline
from model.tracks.trajectory import Points
from model.traffic.anomaly import Finding, Reason

STRETCH_POINTS = 50


class UnusualStretch(Span):
    """What is unusual between two of a voyage's points, counted from 0."""

    reason: Reason
    detail: str = Field(examples=["Makes 4.1 kn for 38.0 km where the traffic makes 12.6 kn."])
    score: float = Field(description="What the voyage would score for this alone.")
    length_m: float
    off_route_m: float = Field(description="The furthest that it gets from the traffic it is compared with.")
    speed_kn: float | None = Field(description="Its median speed there. Null without times.")
    usual_speed_kn: float | None = Field(description="That of the traffic there.")
    points: list[Point] = Field(description=f"The stretch, simplified to at most {STRETCH_POINTS}.")


def stretch_of(finding: Finding, points: Points) -> UnusualStretch:
    own = points[finding.first : finding.last + 1]
    speed_kn, usual_kn = (
        None if math.isnan(value) else round(value, 1) for value in (finding.speed_kn, finding.usual_speed_kn)
    )
    length = _written(finding.length_m)
    details: dict[Reason, str] = {
        "off_route": f"Sails {length} off the usual routes, by up to {_written(finding.off_route_m)}.",
        "against_flow": f"Sails {length} against the flow of the traffic.",
        "unusual_speed": f"Makes {speed_kn} kn for {length} where the traffic makes {usual_kn} kn.",
    }
    return UnusualStretch(
        start_index=finding.first,
        end_index=finding.last,
        start_time=instant(own["time_s"][0]),
        end_time=instant(own["time_s"][-1]),
        reason=finding.reason,
        detail=details[finding.reason],
        score=finding.score,
        length_m=round(finding.length_m),
        off_route_m=round(finding.off_route_m),
        speed_kn=speed_kn,
        usual_speed_kn=usual_kn,
        points=outline(own, STRETCH_POINTS),
    )


def _written(distance_m: float) -> str:
    return f"{distance_m:.0f} m" if distance_m < 1000 else f"{distance_m / 1000:,.1f} km"
