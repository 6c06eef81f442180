"""Every endpoint says who may use it, and nothing else is let through."""

import pytest
from fastapi import APIRouter, WebSocket
from fastapi.routing import iter_route_contexts
from fastapi.staticfiles import StaticFiles
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from app.api import access
from app.api.app import create_app
from app.settings import Settings
from tests.running import serving_app

ROUTES = list(iter_route_contexts(create_app().routes))


@pytest.mark.parametrize("route", ROUTES, ids=lambda route: route.name)
def test_every_endpoint_declares_its_access(route):
    assert access.declared(route)
    if route.methods & {"PUT", "PATCH", "DELETE"}:
        assert access.declared(route) == "write"
    if access.declared(route) in ("probe", "public"):
        assert route.methods == {"GET"}


def test_what_declares_nothing_is_refused(tmp_path):
    async def greet(socket: WebSocket):
        await socket.accept()

    undeclared, declared = APIRouter(), access.router_for("read")
    undeclared.post("/forgotten")(lambda: "open")
    declared.post("/declared")(lambda: "open")
    declared.websocket("/socket")(greet)
    (tmp_path / "file").touch()

    def extend(app):
        app.include_router(undeclared)
        app.include_router(declared)
        app.mount("/folder", StaticFiles(directory=tmp_path))

    with serving_app(Settings(home=tmp_path), extend) as api:
        assert api.post("/declared").status_code == 200
        assert api.post("/forgotten").status_code == 403
        assert api.head("/folder/file").status_code == 403
        assert [api.head(path).status_code for path in ("/docs", "/docs-files/swagger-ui.css")] == [200, 200]
        with pytest.raises(InvalidStatus, match="403"):
            connect(f"ws://127.0.0.1:{api.base_url.port}/socket", proxy=None)
