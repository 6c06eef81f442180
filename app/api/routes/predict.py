"""Where a ship will be, where it will stop, and when."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import Response
from pydantic import ConfigDict, Field
from pydantic_core import to_json
from typing_extensions import TypedDict

from app.api.access import router_for
from app.api.dependencies import ServiceDep
from app.api.problems import documented
from app.api.requests import ManyTrajectories, OneTrajectory
from app.api.tracks import EXAMPLE
from app.fields import Latitude, Longitude, Name, Number, Strict
from app.forecast.answers import Arrival, Prediction
from app.service import Service
from model.errors import UserError
from model.forecast.methods import DEFAULT_HORIZONS_MIN, MAX_HORIZON_MIN, Method
from model.tracks.trajectory import Trajectory

MAX_POSITIONS = 100_000  # in one answer

UNDER_WAY = {"points": EXAMPLE["points"][:3]}

router = router_for("read", tags=["forecast"], responses=documented(404, 409))


class PredictOptions(Strict):
    horizons_min: list[Annotated[Number, Field(gt=0, le=MAX_HORIZON_MIN)]] = Field(
        DEFAULT_HORIZONS_MIN,
        min_length=1,
        max_length=MAX_HORIZON_MIN,
        fail_fast=True,
        description="Minutes after the last point.",
    )
    method: Method | None = Field(
        None, description="By default `analogs`, or `dead_reckoning` until a forecaster is trained."
    )


class PredictRequest(PredictOptions, OneTrajectory):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"trajectory": UNDER_WAY, "horizons_min": [5, 10]}]}
    )


class PredictBatchRequest(PredictOptions, ManyTrajectories):
    model_config = ConfigDict(json_schema_extra={"examples": [{"trajectories": [UNDER_WAY]}]})


class GivenDestination(Strict):
    lon: Longitude
    lat: Latitude


class ArrivalRequest(OneTrajectory):
    model_config = ConfigDict(json_schema_extra={"examples": [{"trajectory": UNDER_WAY}]})

    destination: GivenDestination | None = Field(
        None, description="Any point on the water, for the time to there."
    )
    reported_destination: Name | None = Field(
        None, description="As the vessel's transponder gives it. By default, as the store last heard it."
    )


class PredictionBatch(TypedDict):
    results: Annotated[list[Prediction], Field(description="One for each track, in their order.")]


@router.post("/predict", response_model=Prediction)
def predict(request: PredictRequest, service: ServiceDep) -> Response:
    """Positions ahead of a track whose points all have a `time`. Its last 30 minutes are read.

    With a `vessel_id`, that vessel's own earlier voyages are used too.
    """
    return _json(_answers(service, [request.resolve(service)], request)[0])


@router.post("/predict/batch", response_model=PredictionBatch)
def predict_batch(request: PredictBatchRequest, service: ServiceDep) -> Response:
    """The same forecast for many vessels."""
    return _json({"results": _answers(service, request.resolve(service), request)})


@router.post("/predict/arrival")
def predict_arrival(request: ArrivalRequest, service: ServiceDep) -> Arrival:
    """The likeliest next stops, each with its time and the way there; or the time to one `destination`.

    Send the track from its last stop on, or longer. Every point needs a `time`.
    """
    given = (request.destination.lon, request.destination.lat) if request.destination else None
    return service.forecasts.arrival(request.resolve(service), given, request.reported_destination)


def _json(answer: Prediction | PredictionBatch) -> Response:
    """Left to FastAPI, the answer would make a second trip to a thread, only to be validated."""
    return Response(to_json(answer), media_type="application/json")


def _answers(service: Service, tracks: Sequence[Trajectory], options: PredictOptions) -> list[Prediction]:
    if len(tracks) * len(options.horizons_min) > MAX_POSITIONS:
        raise UserError(
            f"An answer may hold {MAX_POSITIONS:,} positions. Send fewer `horizons_min` or vessels."
        )
    return service.forecasts.predict(tracks, options.horizons_min, options.method)
