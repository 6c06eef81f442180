"""Where every vessel is."""

from typing import Annotated

from fastapi import Query, Response
from pydantic_core import to_json

from app.api.access import router_for
from app.api.dependencies import ServiceDep
from app.live.positions import PositionPage, PositionQuery

router = router_for("read", tags=["live"])


@router.get("/positions", response_model=PositionPage)
def list_positions(query: Annotated[PositionQuery, Query()], service: ServiceDep) -> Response:
    """Every vessel at one instant, by id: the latest, one in the past, or a forecast up to 3 hours ahead."""
    return Response(to_json(service.positions.at(query), inf_nan_mode="null"), media_type="application/json")
