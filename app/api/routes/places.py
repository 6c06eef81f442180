"""Berths and anchorages, and the flows between them."""

from typing import Annotated

from fastapi import Path, Query
from pydantic import ConfigDict, Field

from app.api.access import router_for
from app.api.dependencies import ServiceDep
from app.api.problems import documented
from app.api.requests import FilterQuery
from app.fields import Name, Strict
from app.whereabouts.ports import During, FlowPage, Paging, Place, PlacePage, PlaceQuery

router = router_for("read", tags=["places"], responses=documented(404))
writing_router = router_for("write", tags=["places"], responses=documented(404))

Id = Annotated[Name, Path(examples=["40.7005N74.0130W"])]


class Renaming(Strict):
    model_config = ConfigDict(json_schema_extra={"examples": [{"name": "Whitehall Terminal"}]})

    name: Name


class FlowQuery(Paging, FilterQuery):
    place_id: Name | None = Field(None, description="Only from or to this place.")


@router.get("/places")
def list_places(query: Annotated[PlaceQuery, Query()], service: ServiceDep) -> PlacePage:
    """Where vessels stop, busiest first. A place that had no call in the time or of the type is left out."""
    return service.ports.places(query)


@router.get("/places/{id}")
def get_place(id: Id, query: Annotated[During, Query()], service: ServiceDep) -> Place:
    """One place. The id of a place that has merged into another gives that one."""
    return service.ports.place(id, query)


@writing_router.patch("/places/{id}")
def rename_place(id: Id, request: Renaming, service: ServiceDep) -> Place:
    """Give a place a name of your own, which new data never changes."""
    service.ports.rename(id, request.name)
    return service.ports.place(id, During())


@router.get("/flows", responses=documented(409))
def list_flows(query: Annotated[FlowQuery, Query()], service: ServiceDep) -> FlowPage:
    """How many voyages went from each place to each other, busiest first."""
    return service.ports.flows(*service.selected(query.filter()), query.place_id, query)
