"""The application: its routes, and what surrounds them."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import cache, partial
from importlib.metadata import version
from typing import Any

from fastapi import Depends, FastAPI

from app.api import problems
from app.api.admission import Admission
from app.api.dependencies import refuse_unknown_parameters
from app.api.guard import Guard
from app.api.request_log import RequestLog
from app.api.routes import (
    areas,
    compare,
    embed,
    feeds,
    health,
    models,
    page,
    places,
    positions,
    predict,
    read,
    similar,
    simplify,
    tiles,
    traffic,
    trajectories,
    vessels,
)
from app.service import Service
from app.settings import Settings
from app.store.store import Store

ROUTERS = (
    predict.router,
    similar.router,
    compare.router,
    embed.router,
    simplify.router,
    traffic.router,
    tiles.router,
    trajectories.writing_router,
    trajectories.router,
    vessels.writing_router,
    vessels.router,
    areas.router,
    places.writing_router,
    places.router,
    feeds.router,
    positions.router,
    read.router,
    models.router,
)


def create_app() -> FastAPI:
    """The app on the store that the `CLAIS_*` variables name."""
    app = FastAPI(
        title="clais",
        summary="Which past voyages are like this one, and where will this ship be?",
        version=version("clais"),
        lifespan=_lifespan,
        openapi_url=None,  # `page` serves the document and the manual, and declares them public
        separate_input_output_schemas=False,
        generate_unique_id_function=lambda route: route.name,
    )
    for router in ROUTERS:
        app.include_router(
            router,
            dependencies=[Depends(refuse_unknown_parameters)],
            responses=problems.documented(400, 401, 403, 408, 413, 422, 503),
        )
    for router in (health.probes, health.router, page.router):
        app.include_router(router)
    problems.handle(app)
    app.add_middleware(Admission, settings=Settings())
    app.add_middleware(Guard, routes=app.routes)
    app.add_middleware(RequestLog)  # the last is outermost
    app.openapi = cache(partial(_document, app.openapi))  # type: ignore[method-assign]
    return app


def _document(generate: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """FastAPI's OpenAPI document, with what the middleware adds: keys and problems."""
    document = generate()
    problem = problems.Problem.model_json_schema(ref_template="#/components/schemas/{model}")
    document["components"]["schemas"] |= {**problem.pop("$defs"), "Problem": problem, **feeds.SCHEMAS}
    document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    return document | {"security": [{"key": []}, {}], "servers": [{"url": "."}]}  # under any path prefix


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    with Store(Settings()) as store:
        app.state.service = service = Service(store)
        service.start()
        yield
        service.stop()
