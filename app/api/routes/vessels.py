"""The vessels, their tracks and their events."""

from typing import Annotated

from fastapi import Path, Query

from app.api.access import router_for
from app.api.dependencies import ServiceDep
from app.api.problems import documented
from app.fields import Name
from app.voyages import forgetting
from app.whereabouts.ports import EventPage, EventQuery
from app.whereabouts.vessels import TrackPage, TrackQuery, VesselPage, VesselQuery, VesselWithDetails
from model.progress import quiet

router = router_for("read", tags=["vessels"], responses=documented(404))
writing_router = router_for("write", tags=["vessels"], responses=documented(404))

Id = Annotated[Name, Path(examples=["367000150"])]


@router.get("/vessels")
def list_vessels(query: Annotated[VesselQuery, Query()], service: ServiceDep) -> VesselPage:
    """The vessels that have fixes, by id."""
    return service.vessels.listed(query)


@router.get("/vessels/{id:path}/track")
def get_track(id: Id, query: Annotated[TrackQuery, Query()], service: ServiceDep) -> TrackPage:
    """Every true fix of a vessel, at rest or under way, in time order."""
    return service.vessels.track(id, query)


@router.get("/vessels/{id:path}")
def get_vessel(id: Id, service: ServiceDep) -> VesselWithDetails:
    """One vessel, with all that it has said of itself, and when."""
    return service.vessels.one(id)


@writing_router.delete("/vessels/{id:path}", status_code=204)
def erase_vessel(id: Id, service: ServiceDep) -> None:
    """Erase a vessel for good: its fixes, its voyages and all that was derived from them."""
    service.erase(forgetting.Vessel(id), quiet)


@router.get("/events")
def list_events(query: Annotated[EventQuery, Query()], service: ServiceDep) -> EventPage:
    """Stops, gaps and loitering, in the order stored. An event comes again when it ends or is corrected."""
    return service.ports.events(query)
