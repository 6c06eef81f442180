"""Who was where, and when."""

from fastapi import Response
from pydantic_core import to_json

from app.api.access import router_for
from app.api.dependencies import ServiceDep
from app.api.problems import documented
from app.areas.answers import EncounterPage, PassagePage
from app.areas.requests import EncountersRequest, PassagesRequest

router = router_for("read", tags=["areas"])


@router.post("/passages", response_model=PassagePage)
def find_passages(request: PassagesRequest, service: ServiceDep) -> Response:
    """Each stay of a vessel inside an area, under way or at rest, in order of entry.

    Times are those at which the boundary was crossed. Distance and speeds are of the part inside alone.
    """
    return Response(to_json(service.areas.passages(request)), media_type="application/json")


@router.post("/encounters", response_model=EncounterPage, responses=documented(404))
def find_encounters(request: EncountersRequest, service: ServiceDep) -> Response:
    """Each stretch of time for which two vessels were near each other, in order of start.

    With an area, only the time for which both were inside it counts.
    """
    return Response(to_json(service.areas.encounters(request)), media_type="application/json")
