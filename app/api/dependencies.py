"""What FastAPI works out for an endpoint before it runs."""

from typing import Annotated

from fastapi import Depends, Request
from fastapi.dependencies.utils import get_flat_params
from fastapi.exceptions import RequestValidationError

from app.service import Service


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


ServiceDep = Annotated[Service, Depends(_service)]


async def refuse_unknown_parameters(request: Request) -> None:
    """A misspelt parameter is an error, as a misspelt field is, and not an option silently ignored."""
    if request.scope["query_string"]:
        known = {field.alias for field in get_flat_params(request.scope["route"].dependant)}
        known -= request.path_params.keys()
        if unknown := [name for name in request.query_params if name not in known]:
            raise RequestValidationError([{"type": "extra_forbidden", "loc": ("query", unknown[0])}])
