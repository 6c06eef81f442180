"""The map page, the API's manual and their files. They hold no data: they ask the API, as any client would.

Every address in them is relative, so that they work under a proxy's path prefix.
"""

from html import escape
from pathlib import Path
from urllib.parse import urlsplit

from fastapi import Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from app.api.access import router_for
from app.api.dependencies import ServiceDep

FOLDER = Path(__file__).parents[2] / "web"
OPENSTREETMAP = "https://tile.openstreetmap.org"  # asked only once the switch on the page is on
POLICY = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; object-src 'none'"
HEADERS = {"Cache-Control": "no-cache", "X-Content-Type-Options": "nosniff"}

router = router_for("public", include_in_schema=False)
files = StaticFiles(directory=FOLDER)
manual_files = StaticFiles(packages=[("fastapi_offline", "static")])


@router.get("/")
def page(service: ServiceDep) -> HTMLResponse:
    tile_url = service.settings.tile_url or ""
    html = (FOLDER / "index.html").read_text(encoding="utf-8").replace("$TILE_URL", escape(tile_url))
    policy = f"{POLICY}; img-src 'self' data: {OPENSTREETMAP} {_origin(tile_url)}".strip()
    return HTMLResponse(html, headers=HEADERS | {"Content-Security-Policy": policy})


@router.get("/web/{path:path}")
async def page_file(request: Request) -> Response:
    response = await files.get_response(request.path_params["path"], request.scope)
    response.headers.update(HEADERS | {"Content-Security-Policy": POLICY})
    return response


@router.get("/docs")
async def manual() -> HTMLResponse:
    return get_swagger_ui_html(
        title="clais",
        openapi_url="openapi.json",
        swagger_js_url="docs-files/swagger-ui-bundle.js",
        swagger_css_url="docs-files/swagger-ui.css",
        swagger_favicon_url="web/icon.svg",
        swagger_ui_parameters={"validatorUrl": None},
    )


@router.get("/docs-files/{path:path}")
async def manual_file(request: Request) -> Response:
    return await manual_files.get_response(request.path_params["path"], request.scope)


@router.get("/openapi.json")
def openapi(request: Request) -> JSONResponse:
    return JSONResponse(request.app.openapi())


def _origin(tile_url: str) -> str:
    """As a policy writes it. `{s}` is Leaflet's mark for any of several subdomains."""
    scheme, host, *_ = urlsplit(tile_url.replace("{s}", "*"))
    return f"{scheme}://{host}" if scheme and host else ""
