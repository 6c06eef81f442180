"""Every failure as an RFC 9457 problem that names the cause and the fix."""

import logging
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from sqlalchemy import exc as database
from starlette.exceptions import HTTPException

from app.store.engine import advice_on
from app.store.models import NoModelError
from model.errors import (
    AnswerTooLargeError,
    EmptyStoreError,
    NotYetError,
    TooMuchWorkError,
    UnknownIdError,
    UserError,
)

MEDIA_TYPE = "application/problem+json"
MAX_FAULTS = 10
STATUSES = {  # by each problem's name, which programs rely on; a status's first is its default
    "unreadable-body": 400,
    "key-needed": 401,
    "forbidden": 403,
    "local-only": 403,
    "read-only-key": 403,
    "not-found": 404,
    "unknown-id": 404,
    "wrong-method": 405,
    "slow-upload": 408,
    "no-model": 409,
    "empty-store": 409,
    "body-too-large": 413,
    "invalid-request": 422,
    "too-much-work": 422,
    "answer-too-large": 422,
    "internal-error": 500,
    "busy": 503,
    "not-ready": 503,
    "store-unavailable": 503,
}
NAMES: dict[type, str] = {
    UnknownIdError: "unknown-id",
    NoModelError: "no-model",
    EmptyStoreError: "empty-store",
    TooMuchWorkError: "too-much-work",
    AnswerTooLargeError: "answer-too-large",
    NotYetError: "not-ready",
    UserError: "invalid-request",
}
ADVICE = {
    "too-much-work": " Send less, narrow the filter, time or area, or raise CLAIS_MAX_WORK_S.",
    "answer-too-large": " Ask for fewer items or points at once, or raise CLAIS_MAX_ANSWER_POINTS.",
}
HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 408: {"Connection": "close"}, 503: {"Retry-After": "1"}}
STORE_FAULTS = (database.OperationalError, database.InterfaceError, database.TimeoutError, OSError)
MEANINGS = {
    400: "The body cannot be read.",
    401: "A key is needed, and none or a wrong one was sent.",
    403: "The key is read-only, or the request came from another site or for another host.",
    404: "Nothing has that id.",
    409: "The store is empty, or lacks the model that this needs.",
    408: "The body arrived too slowly.",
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

    type: str = Field(description="Stable, for a program to test.", examples=["urn:clais:problem:busy"])
    title: str
    status: int
    detail: str = Field(description="The cause and the fix.")
    errors: list[Fault] = Field([], description="The fields at fault.")


class ProblemError(HTTPException):
    def __init__(self, name: str, detail: str, faults: Sequence[Fault] = ()) -> None:
        super().__init__(STATUSES[name], detail)
        self.name, self.faults = name, faults


def problem(name: str, detail: str, faults: Sequence[Fault] = ()) -> JSONResponse:
    return _response(name, STATUSES[name], detail, HEADERS.get(STATUSES[name]), faults)


def answer_to(error: Exception) -> JSONResponse:
    """For any exception of the kinds that `handle` lists."""
    if isinstance(error, RequestValidationError):
        error = malformed(error.errors())
    if isinstance(error, ProblemError):
        return problem(error.name, error.detail, error.faults)
    if isinstance(error, UserError):
        name = next(NAMES[kind] for kind in type(error).__mro__ if kind in NAMES)
        return problem(name, f"{error}{ADVICE.get(name, '')}")
    if isinstance(error, HTTPException):
        status = error.status_code
        name = next((name for name in STATUSES if STATUSES[name] == status), "invalid-request")
        hint = ". /docs lists the endpoints." if error.detail == HTTPStatus(status).phrase else ""
        return _response(name, status, error.detail + hint, error.headers)
    log.warning("the store is unavailable", extra={"cause": type(getattr(error, "orig", error)).__name__})
    advice = advice_on(error) or "Retry shortly; `clais status` says more."
    return problem("store-unavailable", f"The database or the disk did not answer. {advice}")


def malformed(errors: Sequence[dict[str, Any]]) -> ProblemError:
    faults = [_fault(found) for found in errors[:MAX_FAULTS]]
    return ProblemError("invalid-request", " ".join(f"`{own.field}` {own.cause}." for own in faults), faults)


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """An endpoint's `responses`."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"description": MEANINGS[status], "content": content} for status in statuses}


def handle(app: FastAPI) -> None:
    async def handler(_: Request, error: Exception) -> JSONResponse:
        return answer_to(error)

    for kind in (UserError, RequestValidationError, HTTPException, *STORE_FAULTS):
        app.add_exception_handler(kind, handler)


def _response(
    name: str, status: int, detail: str, headers: Mapping[str, str] | None, faults: Sequence[Fault] = ()
) -> JSONResponse:
    title, kind = HTTPStatus(status).phrase, f"urn:clais:problem:{name}"
    body = Problem(type=kind, title=title, status=status, detail=detail, errors=list(faults))
    return JSONResponse(body.model_dump(), status, headers, MEDIA_TYPE)


def _fault(error: dict[str, Any]) -> Fault:
    """The input is never repeated: it may be huge, secret, or not valid in JSON."""
    if error["type"] == "json_invalid":
        return Fault(
            field="body", cause=f"is not JSON at character {error['loc'][-1]}: {error['ctx']['error']}"
        )
    path = ".".join(str(part)[:60] for part in error["loc"][1:]) or "body"
    cause = FIXES.get(error["type"]) or f"is wrong: {error['msg'].removeprefix('Value error, ')}"
    return Fault(field=path.encode(errors="replace").decode(), cause=cause)
