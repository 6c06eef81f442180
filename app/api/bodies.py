"""Parse a JSON body in a small multiple of its size, and off the event loop unless it is small."""

import io
import json
import marshal
from collections.abc import Iterator
from typing import Any

import ijson  # type: ignore[import-untyped]
from anyio import to_thread
from fastapi import Request
from fastapi.routing import APIRoute

from app.api.problems import ProblemError, malformed
from app.fields import MAX_ITEMS

SMALL_BYTES = 256 << 10  # parsed and validated in about 10 ms
MAX_FIELDS, MAX_DEPTH = 32, 16  # twice what any request has; validation reports each unknown field
VALUES_A_POINT = 6  # the object and its five fields


class JsonRequest(Request):
    """FastAPI asks this for the body when the content type is JSON, and does not validate a model twice."""

    async def json(self) -> Any:
        body = await self.body()
        if len(body) <= SMALL_BYTES:
            return json.loads(body, object_hook=_checked)
        max_points = self.app.state.service.settings.max_points
        return await to_thread.run_sync(_validated, self.scope["route"], body, max_points)


def _checked(fields: dict[str, Any]) -> dict[str, Any]:
    if len(fields) > MAX_FIELDS:
        raise _refusal(f"An object has over {MAX_FIELDS} fields. Leave out those that /docs does not list.")
    return fields


def _validated(route: APIRoute, body: bytes, max_points: int) -> Any:
    try:
        parsed = _parsed(body, max_points)
    except (ijson.JSONError, UnicodeError) as error:
        cause = str(error).partition("\n")[0][:80]  # the other lines quote the body
        raise _refusal(f"`body` is not JSON: {cause}") from None
    if route.body_field is None:
        return parsed
    model, errors = route.body_field.validate(parsed, loc=("body",))
    if errors:
        raise malformed(errors)
    return model


def _parsed(body: bytes, max_points: int) -> Any:
    """Each list of `points` is put away as it ends, so only one trajectory at a time is Python objects."""
    max_values = (
        VALUES_A_POINT * max_points + 20 * MAX_ITEMS
    )  # one trajectory's, and a full batch's other fields
    top: Any = []
    parents: list[tuple[Any, str, int]] = []
    key, values = "", 0
    for event, value in ijson.basic_parse(io.BytesIO(body), buf_size=SMALL_BYTES, use_float=True):
        if event == "map_key":
            key = value
            continue
        if event == "start_map" or event == "start_array":
            parents.append((top, key, values))
            top, key = {} if event == "start_map" else [], ""
            if len(parents) > MAX_DEPTH:
                raise _refusal(f"The body is nested over {MAX_DEPTH} deep. /docs shows its form.")
            continue
        if event == "end_map":
            value, (top, key, _) = _checked(top), parents.pop()
        elif event == "end_array":
            value, (top, key, values_before) = top, parents.pop()
            if key == "points" and all(outer != "points" for _, outer, _ in parents):
                value, values = _thawing(marshal.dumps(value)), values_before
        if type(top) is dict:
            top[key] = value
        else:
            top.append(value)
        if (values := values + 1) > max_values:
            raise _refusal(
                f"The body holds too many values. A trajectory may have {max_points:,} `points` "
                f"(CLAIS_MAX_POINTS), and any other list {MAX_ITEMS:,} items."
            )
    return top[0]


def _thawing(frozen: bytes) -> Iterator[Any]:
    """Validation takes a generator for a list. Other threads get their turn between its items."""
    yield from marshal.loads(frozen)


def _refusal(detail: str) -> ProblemError:
    return ProblemError("invalid-request", detail)
