"""A trajectory from the text of a file, for a client that has no reader of its own."""

import json
import math
import re
from typing import Annotated, Literal

from fastapi import Response
from pydantic import BaseModel, ConfigDict, Field

from app.api import problems
from app.api.access import router_for
from app.api.dependencies import ServiceDep
from app.fields import MAX_NAME_CHARS, Count, Strict
from app.ingest.options import DateOrder, ReadOptions
from app.schemas import Line, Summary, points_out, summary_of
from app.search.catalogue import entry_of
from model.errors import UserError
from model.tracks.geodesy import to_xyz

MAX_CHARS = 4 << 20  # the longest trajectory, at 80 characters a fix
MAX_LISTED, MAX_COLUMNS = 200, 100
ADVICE = re.compile(r"(?<=\.) [A-Z][^.]* --(column|date-order|encoding|as-is)\b.*")  # for a command line

ColumnName = Annotated[str, Field(max_length=MAX_NAME_CHARS)]

router = router_for("read", tags=["trajectories"])


class Columns(Strict):
    """The name of each column that is not recognised, or is mistaken. An empty name means none."""

    lon: ColumnName | None = None
    lat: ColumnName | None = None
    time: ColumnName | None = None
    vessel_id: ColumnName | None = None
    sog_kn: ColumnName | None = None
    cog_deg: ColumnName | None = None


class ReadRequest(Strict):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"text": "lon,lat\n-74.01,40.7\n-74.04,40.67"}]}
    )

    text: str = Field(max_length=MAX_CHARS, description="A CSV, JSON, GeoJSON, GPX or NMEA file.")
    index: Count = Field(0, ge=0, description="Which of its trajectories to give, in the order of their ids.")
    columns: Columns | None = None
    date_order: DateOrder | None = Field(None, description="How to read dates such as 01/09/2025.")


class Read(BaseModel):
    trajectory: Line = Field(description="The one at `index`, thinned evenly if over the limit of points.")
    trajectories: list[Summary] = Field(description=f"The first {MAX_LISTED}, to choose an `index` from.")
    total: int = Field(description="How many trajectories the file holds.")
    dropped: dict[str, int] = Field(description="The rows left out, by reason.")


class Question(BaseModel):
    """What a refusal adds to its problem, if a field of the request would let the file be read."""

    needs: Literal["columns", "date_order"]
    column_names: list[str]


@router.post("/read", response_model=Read)
def read_file(request: ReadRequest, service: ServiceDep) -> Read | Response:
    """Read a file as `clais similar` does, and store nothing.

    Where `columns` or `date_order` would let it be read, the refusal says which in `needs`, and gives the
    file's `column_names`.
    """
    from app.ingest.queries import read_as_is  # imports pyarrow, which few requests need
    from app.ingest.sources import in_memory

    columns = request.columns.model_dump(exclude_none=True) if request.columns else {}
    options = ReadOptions(columns=columns, date_order=request.date_order)
    try:
        found, dropped = read_as_is(in_memory("`text`", request.text.encode()), options)
    except UserError as error:
        if advice := ADVICE.search(str(error)):
            return _refusal(str(error)[: advice.start()], advice[0], request.text)
        raise
    if request.index >= len(found):
        raise UserError(f"`index` counts from 0, and the file's last is {len(found) - 1}.")
    points = found[request.index].points
    return Read(
        trajectory=Line(points=points_out(points[:: math.ceil(len(points) / service.settings.max_points)])),
        trajectories=[Summary(**summary_of(entry_of(own, to_xyz(own.points)))) for own in found[:MAX_LISTED]],
        total=len(found),
        dropped=dropped,
    )


def _refusal(cause: str, advice: str, text: str) -> Response:
    """The readers name the command's option that would help. This names the request's field instead."""
    from app.ingest.queries import column_names

    if "--date-order" in advice:
        question = Question(needs="date_order", column_names=[])
    elif "--column" in advice:
        question = Question(needs="columns", column_names=column_names(text)[:MAX_COLUMNS])
    else:
        raise UserError(cause)
    refusal = problems.problem("invalid-request", f"{cause} Say which in `{question.needs}`.")
    body = json.loads(bytes(refusal.body)) | question.model_dump()
    return Response(json.dumps(body), refusal.status_code, media_type=refusal.media_type)
