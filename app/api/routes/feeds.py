"""Take in live positions."""

from typing import Annotated, Any

from fastapi import Depends, Query, Request
from pydantic import BaseModel, ConfigDict, Field

from app.api.access import router_for
from app.api.dependencies import ServiceDep
from app.api.problems import ProblemError
from app.feeds import FEED_NAME, FEED_NAME_RULE
from app.fields import Instant, Latitude, Longitude

router = router_for("write", tags=["live"])


class PositionReport(BaseModel):
    """One fix. Any other column that ingest knows may stand beside these, or in their place."""

    model_config = ConfigDict(extra="allow")

    vessel_id: str
    time: Instant
    lon: Longitude
    lat: Latitude
    sog_kn: float | None = None
    cog_deg: float | None = None
    vessel_name: str | None = None
    ship_type: str | None = None


EXAMPLE: dict[str, Any] = {
    "vessel_id": "367000150",
    "time": "2020-12-08T12:00:00Z",
    "lon": -74.013,
    "lat": 40.7,
}


class PositionBatch(BaseModel):
    model_config = ConfigDict(json_schema_extra={"examples": [{"positions": [EXAMPLE]}]})

    positions: list[PositionReport]


class Accepted(BaseModel):
    rows_read: int
    dropped: dict[str, int] = Field(description="The rows left out, by reason. All the others are stored.")


# Ingest's readers take the body, not FastAPI. These only describe it, in the OpenAPI document.
_BATCH = PositionBatch.model_json_schema(ref_template="#/components/schemas/{model}")
SCHEMAS: dict[str, Any] = {**_BATCH.pop("$defs"), "PositionBatch": _BATCH}
BODY = {
    "description": "Or CSV, NMEA or AIS-catcher's JSON, in UTF-8. Any of them may be in gzip.",
    "required": True,
    "content": {"application/json": {"schema": {"$ref": "#/components/schemas/PositionBatch"}}},
}


async def _body(request: Request) -> bytes:
    return await request.body()


@router.post("/positions", openapi_extra={"requestBody": BODY})
def post_positions(
    body: Annotated[bytes, Depends(_body)],
    service: ServiceDep,
    feed: Annotated[str, Query(pattern=FEED_NAME, description=f"Its name: {FEED_NAME_RULE}")] = "http",
) -> Accepted:
    """Store fixes, durably on return. Repeats, late fixes and any order do no harm."""
    from app.feeds import batches  # imports pyarrow, which few other requests need

    try:
        rows, summary = batches.read_body(body, service.settings.max_body_bytes)
    except batches.BodyTooLargeError as error:
        advice = "Send less at once, or raise CLAIS_MAX_BODY_BYTES."
        raise ProblemError("body-too-large", f"{error} {advice}") from None
    service.live.post(feed, rows)
    return Accepted(rows_read=summary.rows_read, dropped=summary.dropped)
