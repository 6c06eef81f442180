"""Every router declares who may use its endpoints. `Guard` refuses an endpoint that declares nothing."""

from collections.abc import Callable, Coroutine, Sequence
from typing import Any, Literal, get_args

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute, RouteContext
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.routing import Match

from app.api import lists
from app.api.bodies import JsonRequest

Access = Literal["probe", "public", "read", "write"]
"""From the most open to the least. A probe is always answered; what is public holds no data."""


class AnyText(PathConvertor):
    regex = "(?s:.*)"  # Starlette's own stops at a newline, which an id may hold


register_url_convertor("path", AnyText())


class Endpoint(APIRoute):
    access: Access

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        path = lists.rows_path(self.response_model) if self.access == "read" else ()
        self.whole_list = lists.WholeList(self, path) if path else None

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()

        async def handle(request: Request) -> Response:
            if self.whole_list:
                lists.take_format(request.scope)
            return await handler(JsonRequest(request.scope, request.receive))

        return handle


def router_for(access: Access, **options: Any) -> APIRouter:
    return APIRouter(route_class=type("Endpoint", (Endpoint,), {"access": access}), **options)


def declared(route: RouteContext) -> Access | None:
    return route.original_route.access if isinstance(route.original_route, Endpoint) else None


def needed(routes: Sequence[RouteContext], method: str, path: str, root_path: str) -> Access | None:
    """The strictest access among the endpoints that could take a request; None if one declares nothing."""
    scope = {"type": "http", "method": method, "path": path, "root_path": root_path}
    asked = [scope, {**scope, "method": "GET"}] if method == "HEAD" else [scope]
    found = [declared(route) for route in routes for own in asked if route.matches(own)[0] == Match.FULL]
    if None in found:
        return None
    return max(found, key=get_args(Access).index, default="read")  # with no endpoint, the answer is a 404
