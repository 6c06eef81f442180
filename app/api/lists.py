"""Any list whole, as a file: `?format=csv`, `geojson` or `parquet`.

An endpoint is only ever asked for a page. This module calls it again with each `next_cursor`, and sends each
page on as it comes. A page is one turn of work, with its own deadline and budget.
"""

import inspect
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any, get_args, get_origin, get_type_hints
from urllib.parse import urlencode

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import BaseModel, TypeAdapter
from pydantic.fields import FieldInfo
from pydantic_core import to_json
from starlette.types import Scope
from typing_extensions import is_typeddict

from app import budget
from app.api.downloads import MEDIA_TYPES, Download
from app.schemas import Page
from model.errors import AnswerTooLargeError

if TYPE_CHECKING:
    import pyarrow as pa

    from app.export.flattening import Flattener

UNPAGED_LISTS = ("results", "matches", "positions", "destinations", "points")  # what answers call them

FORMAT_PARAMETER = {
    "name": "format",
    "in": "query",
    "required": False,
    "description": "Any but `json` gives the whole list as one flat file, whatever the `limit`.",
    "schema": {"type": "string", "enum": ["json", *MEDIA_TYPES], "default": "json"},
}
BYTES, FILE_SCHEMAS = {"type": "string", "format": "binary"}, {"geojson": {"type": "object"}}

asked_format: ContextVar[str] = ContextVar("format", default="json")


def rows_path(answer: Any) -> tuple[str, ...]:
    """The names that lead from an answer of this type to its rows. Empty if it is no list."""
    is_model = inspect.isclass(answer) and issubclass(answer, BaseModel)
    if not is_model and not is_typeddict(answer):
        return ()
    types = {k: v.annotation for k, v in answer.model_fields.items()} if is_model else get_type_hints(answer)
    lists = {name: get_args(own)[0] for name, own in types.items() if get_origin(own) is list}
    if is_model and issubclass(answer, Page):
        [name] = lists
        return (name,)
    name = next((name for name in UNPAGED_LISTS if name in lists), "")
    if name == "results":  # of a batch
        return (name, *inner) if (inner := rows_path(lists[name])) else ()
    return (name,) if name else ()


def take_format(scope: Scope) -> None:
    """Move `format` from the query string, whose model would refuse it, to `asked_format`."""
    query = Request(scope).query_params
    name = query.get("format", "json")
    if name != "json" and name not in MEDIA_TYPES:
        fault = {"type": "enum", "loc": ("query", "format"), "msg": "choose json, csv, geojson or parquet"}
        raise RequestValidationError([fault])
    if "format" in query:
        scope["query_string"] = urlencode(
            [pair for pair in query.multi_items() if pair[0] != "format"]
        ).encode()
    asked_format.set(name)


class WholeList:
    """Gives an endpoint its `format`. Make it before the route is included in the app."""

    def __init__(self, route: APIRoute, path: tuple[str, ...]) -> None:
        self.route, self.path, self.function = route, path, route.endpoint
        assert not inspect.iscoroutinefunction(self.function), "a list's endpoint is a plain function"

        @wraps(self.function)
        def endpoint(**arguments: Any) -> Any:
            name = asked_format.get()
            return self.function(**arguments) if name == "json" else self._download(name, arguments)

        route.endpoint = route.dependant.call = endpoint
        files = {kind: {"schema": FILE_SCHEMAS.get(name, BYTES)} for name, kind in MEDIA_TYPES.items()}
        route.responses = {200: {"content": files}, **route.responses}
        extra = route.openapi_extra or {}
        route.openapi_extra = extra | {"parameters": [*extra.get("parameters", ()), FORMAT_PARAMETER]}

    @cached_property
    def _flattener(self) -> "Flattener":
        from app.export.flattening import Flattener  # imports pyarrow, which a JSON answer does not need

        return Flattener(TypeAdapter(self.route.response_model).json_schema(mode="serialization"), self.path)

    def _download(self, name: str, arguments: dict[str, Any]) -> Response:
        from app.export.formats import encoded

        pieces = encoded(name, self._pages(_Options(self.route, arguments), wants_lines=name != "csv"))
        return Download(name, self.path[-1], pieces)

    def _pages(self, options: "_Options", *, wants_lines: bool) -> Iterator["pa.Table"]:
        if wants_lines and options.get("geometry_points") is None:
            options.set("geometry_points", options.most("geometry_points"))
        if wants_lines and options.get("geometry") is False:
            options.set("geometry", True)
        lacks_lines = any(
            name in options and not options.get(name) for name in ("geometry", "geometry_points")
        )
        options.set("limit", options.most("limit") or options.get("limit"))
        while True:
            table, cursor = self._flattener.read(self._page(options))
            yield table.select([own for own in table.column_names if own != "geometry" or not lacks_lines])
            if cursor is None:
                return
            options.set("cursor", cursor)

    def _page(self, options: "_Options") -> bytes:
        """As JSON. Pages get shorter until they fit the budget, which rows with lines may not at first."""
        while True:
            try:
                answer = self.function(**options.arguments)
            except AnswerTooLargeError:
                if (options.get("limit") or 1) == 1 or not (allowance := budget.current.get()):
                    raise
                allowance.spent = 0
                options.set("limit", max(1, options.get("limit") // 4))
            else:
                return bytes(answer.body) if isinstance(answer, Response) else to_json(answer)


class _Options:
    """An endpoint's arguments by name, whether each is a parameter or a field of a query or body model."""

    def __init__(self, route: APIRoute, arguments: Mapping[str, Any]) -> None:
        self.arguments = dict(arguments)
        self._fields: dict[str, FieldInfo] = {
            own.name: own.field_info for own in route.dependant.query_params
        }
        self._models: dict[str, str] = {}  # for each field, the argument that holds it
        for argument, model in arguments.items():
            if isinstance(model, BaseModel):
                self._fields |= type(model).model_fields
                self._models |= dict.fromkeys(type(model).model_fields, argument)

    def __contains__(self, name: str) -> bool:
        return name in self._fields

    def get(self, name: str) -> Any:
        holder = self._models.get(name)
        return getattr(self.arguments[holder], name) if holder else self.arguments.get(name)

    def set(self, name: str, value: object) -> None:
        """Nothing happens if the endpoint has no such option."""
        if holder := self._models.get(name):
            self.arguments[holder] = self.arguments[holder].model_copy(update={name: value})
        elif name in self:
            self.arguments[name] = value

    def most(self, name: str) -> int | None:
        limits = self._fields[name].metadata if name in self else ()
        return next((limit.le for limit in limits if hasattr(limit, "le")), None)
