"""The stored traffic as map tiles. They hold data, so they need a key as any read does."""

from typing import Annotated

from fastapi import Path, Query, Response
from pydantic import Field

from app import tiles
from app.api.access import router_for
from app.api.dependencies import ServiceDep
from app.api.problems import documented
from app.api.requests import FilterQuery
from model.density import Tile
from model.errors import UserError

MAX_ZOOM = 20  # a pixel is then 15 cm

router = router_for("read", tags=["traffic"], responses=documented(404, 409))

Index = Annotated[int, Path(ge=0, lt=2**MAX_ZOOM, examples=[0])]


class TileQuery(FilterQuery):
    pixels: int = Field(256, ge=64, le=1024, description="The picture's width and height.")
    theme: tiles.Theme = Field("light", description="The background that it is to lie on.")


class Png(Response):
    media_type = "image/png"


@router.get("/tiles")
def describe_tiles(query: Annotated[FilterQuery, Query()], service: ServiceDep) -> tiles.Coverage:
    """How many voyages pass the filter, and where and when they sailed."""
    return tiles.coverage(*service.selected(query.filter()))


@router.get("/tiles/{z}/{x}/{y}.png", response_class=Png)
def get_tile(
    z: Annotated[int, Path(ge=0, le=MAX_ZOOM, examples=[0])],
    x: Index,
    y: Index,
    query: Annotated[TileQuery, Query()],
    service: ServiceDep,
) -> Png:
    """The density of the voyages that pass the filter, as a transparent Web Mercator (XYZ) tile."""
    if max(x, y) >= 2**z:
        raise UserError(f"At zoom {z}, `x` and `y` run from 0 to {2**z - 1}.")
    picture = tiles.png(*service.selected(query.filter()), Tile(z, x, y), query.pixels, query.theme)
    return Png(picture, headers={"Cache-Control": "no-store"})
