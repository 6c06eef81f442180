"""A trajectory from the text of a file, for a client that has no reader of its own."""

import math

from pydantic import BaseModel, ConfigDict, Field

from app.api.access import router_for
from app.api.dependencies import ServiceDep
from app.fields import Strict
from app.schemas import Line, points_out

MAX_CHARS = 4 << 20  # the longest trajectory, at 80 characters a fix

router = router_for("read", tags=["trajectories"])


class ReadRequest(Strict):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"text": "lon,lat\n-74.01,40.7\n-74.04,40.67"}]}
    )

    text: str = Field(max_length=MAX_CHARS, description="A CSV, JSON, GeoJSON, GPX or NMEA file.")


class Read(BaseModel):
    trajectory: Line = Field(description="The first by id, thinned evenly if it is over the limit of points.")
    total: int = Field(description="How many trajectories the file holds.")
    dropped: dict[str, int] = Field(description="The rows left out, by reason.")


@router.post("/read")
def read_file(request: ReadRequest, service: ServiceDep) -> Read:
    """Read a file as `clais ingest --as-is` does, and store nothing."""
    found, dropped = service.read_text("`text`", request.text)
    points = found[0].points
    thinned = points[:: math.ceil(len(points) / service.settings.max_points)]
    return Read(trajectory=Line(points=points_out(thinned)), total=len(found), dropped=dropped)
