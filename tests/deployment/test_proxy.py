"""A real nginx in front of the service: as it comes, and by the manual's recipe."""

import re
import shutil
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote, urljoin

import httpx
import pytest

from app.settings import Settings
from tests.builders import as_json, line
from tests.postgres import free_port
from tests.running import clais, problem_of, serving, until

NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
MANUAL = (Path(__file__).parents[2] / "docs/deployment.md").read_text(encoding="utf-8")
[RECIPE] = re.findall(r"```nginx\n(.*?)```", MANUAL, re.DOTALL)
PLAIN = "location /plain/ { proxy_pass http://127.0.0.1:8000/; }"

pytestmark = pytest.mark.skipif(not NGINX, reason="nginx is not installed")


@contextmanager
def proxy_to(api, folder):
    def is_up():
        with suppress(httpx.TransportError):
            return client.get("/ais/health").is_success

    port, locations = free_port(), (RECIPE + PLAIN).replace("8000", str(api.base_url.port))
    scratch = "".join(f"{use}_temp_path .;" for use in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; events {}"
        f"http {{ access_log off; {scratch} server {{ listen 127.0.0.1:{port}; {locations} }} }}"
    )
    with (
        subprocess.Popen([NGINX, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as nginx,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as client,
    ):
        try:
            until(is_up, 30)
            yield client
        finally:
            nginx.terminate()


def test_a_proxy_opens_nothing_without_a_key_and_everything_under_a_prefix_with_one(tmp_path):
    settings = Settings(home=tmp_path / "home")
    track = as_json(line((4, 55), (5, 55), points=30_000, id="a//../b?\n"))
    with serving(settings) as api, proxy_to(api, tmp_path) as proxy:
        for prefix in ("/plain", "/ais"):
            refused = [proxy.get(f"{prefix}/trajectories"), proxy.delete(f"{prefix}/trajectories/a")]
            assert list(map(problem_of, refused)) == ["local-only"] * 2

        key = clais(settings, "keys", "add", "loader", "--write").stdout.strip()
        until(lambda: proxy.get("/ais/trajectories").status_code == 401)
        for page in ("/ais/", "/ais/docs"):
            links = re.findall(r"""(?:src=|href=|url: )["']([^"'#]+)""", proxy.get(page).text)
            assert len(links) >= 3
            assert [own for own in links if not proxy.get(urljoin(page, own)).is_success] == []
        [server] = proxy.get("/ais/openapi.json").json()["servers"]
        assert urljoin("/ais/openapi.json", server["url"]) == "/ais/"

        proxy.headers["Authorization"] = f"Bearer {key}"
        proxy.post("/ais/trajectories", json={"trajectories": [track]}).raise_for_status()
        address = f"/ais/trajectories/{quote(track['id'], safe='')}"
        assert proxy.get(address).json()["points"] == track["points"]
        assert [proxy.delete(address).status_code for _ in range(2)] == [204, 404]
