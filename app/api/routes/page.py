"""The map page and its files. They hold no data: the page asks the API for that, as any client would."""

from html import escape
from pathlib import Path
from urllib.parse import urlsplit

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

from app.api.service import ServiceDep

FOLDER = Path(__file__).parents[2] / "web"
OPENSTREETMAP = "https://tile.openstreetmap.org"  # asked only once the switch on the page is on
POLICY = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; object-src 'none'"
HEADERS = {"Cache-Control": "no-cache", "X-Content-Type-Options": "nosniff"}

router = APIRouter(include_in_schema=False)
files = StaticFiles(directory=FOLDER)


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


def _origin(tile_url: str) -> str:
    """As a policy writes it. `{s}` is Leaflet's mark for any of several subdomains."""
    scheme, host, *_ = urlsplit(tile_url.replace("{s}", "*"))
    return f"{scheme}://{host}" if scheme and host else ""
