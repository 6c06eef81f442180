"""Every failure as an RFC 9457 problem that names the cause and the fix."""

import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from sqlalchemy import exc as database
from starlette.exceptions import HTTPException

from app.search.pipeline import EmptyStoreError
from app.store.models import NoModelError
from app.store.trajectories import UnknownTrajectoryError
from model.errors import NotYetError, UserError

MEDIA_TYPE = "application/problem+json"
RETRY = {"Retry-After": "1"}
MAX_FAULTS = 10
STATUSES = {UnknownTrajectoryError: 404, NoModelError: 409, EmptyStoreError: 409, NotYetError: 503}
MEANINGS = {
    400: "The body cannot be read.",
    401: "A key is needed, and none or a wrong one was sent.",
    403: "The key is read-only, or the request came from another site or for another host.",
    404: "Nothing has that id.",
    409: "The store is empty, or lacks the model that this needs.",
    413: "The body is over the limit.",
    422: "The request is malformed or past a limit.",
    503: "The service is busy or starting, or cannot reach its database. Retry after Retry-After seconds.",
}
FIXES = {
    "extra_forbidden": "is not a field here; check its spelling in /docs",
    "missing": "is missing; add it",
    "timezone_aware": "has no time zone; add one, such as Z for UTC",
    "model_attributes_type": "must be a JSON object, sent with Content-Type: application/json",
}

log = logging.getLogger("clais")


class Fault(BaseModel):
    field: str = Field(examples=["trajectory.points.0.lat"])
    cause: str


class Problem(BaseModel):
    """RFC 9457 problem details."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str = Field(description="The cause and the fix.")
    errors: list[Fault] = Field([], description="The fields at fault.")


def problem(
    status: int, detail: str, headers: Mapping[str, str] | None = None, errors: list[Fault] | None = None
) -> JSONResponse:
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, errors=errors or [])
    return JSONResponse(body.model_dump(), status, headers, MEDIA_TYPE)


def unavailable(error: Exception) -> JSONResponse:
    log.warning("the store is unavailable", extra={"cause": type(getattr(error, "orig", error)).__name__})
    return problem(
        503, "The database or the disk did not answer. Retry shortly; `clais status` says more.", RETRY
    )


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"description": MEANINGS[status], "content": content} for status in statuses}


def handle(app: FastAPI) -> None:
    @app.exception_handler(UserError)
    async def _user(_: Request, error: UserError) -> JSONResponse:
        status = STATUSES.get(type(error), 422)
        return problem(status, str(error), RETRY if status == 503 else None)

    @app.exception_handler(RequestValidationError)
    async def _malformed(_: Request, error: RequestValidationError) -> JSONResponse:
        faults = [_fault(found) for found in error.errors()[:MAX_FAULTS]]
        return problem(422, " ".join(f"`{fault.field}` {fault.cause}." for fault in faults), errors=faults)

    @app.exception_handler(HTTPException)
    async def _http(_: Request, error: HTTPException) -> JSONResponse:
        hint = ". /docs lists the routes." if error.detail == HTTPStatus(error.status_code).phrase else ""
        return problem(error.status_code, error.detail + hint, error.headers)

    async def _store(_: Request, error: Exception) -> JSONResponse:
        return unavailable(error)

    for kind in (database.OperationalError, database.InterfaceError, database.TimeoutError, OSError):
        app.add_exception_handler(kind, _store)


def _fault(error: dict[str, Any]) -> Fault:
    """The input is never repeated: it may be huge, secret, or not valid in JSON."""
    if error["type"] == "json_invalid":
        return Fault(
            field="body", cause=f"is not JSON at character {error['loc'][-1]}: {error['ctx']['error']}"
        )
    path = ".".join(str(part)[:60] for part in error["loc"][1:]) or "body"
    cause = FIXES.get(error["type"]) or f"is wrong: {error['msg'].removeprefix('Value error, ')}"
    return Fault(field=path.encode(errors="replace").decode(), cause=cause)
