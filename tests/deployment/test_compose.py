"""No Docker engine is needed: each service's own command and environment run against a real Postgres."""

import json
import re
import subprocess
import sys
from pathlib import Path

import yaml

from app.cli.demo import SAMPLE
from app.settings import Settings
from tests.postgres import programs
from tests.running import CLAIS, clais, serving

ROOT = Path(__file__).parents[2]
DOCKERFILE = (ROOT / "Dockerfile").read_text()
WITH_DEFAULTS = re.sub(r"\$\{\w+:-(\w*)\}", r"\1", (ROOT / "docker-compose.yml").read_text())
DATABASE, API = map(yaml.safe_load(WITH_DEFAULTS)["services"].get, ("database", "api"))


def test_only_the_api_is_published_on_loopback_and_not_as_root():
    assert ("ports" in DATABASE, API["ports"]) == (False, ["127.0.0.1:8000:8000"])
    assert re.findall("^USER (.*)", DOCKERFILE, re.MULTILINE) == ["clais"]


def test_the_services_work_together(postgres, tmp_path):
    user, password = DATABASE["environment"]["POSTGRES_USER"], DATABASE["environment"]["POSTGRES_PASSWORD"]
    postgres.execute(f"CREATE ROLE {user} LOGIN PASSWORD '{password}'")
    postgres.execute(f"CREATE DATABASE {user} OWNER {user}")
    _, probe, *arguments = DATABASE["healthcheck"]["test"]
    subprocess.run([programs() / probe, *arguments, "--port", str(postgres.port)], check=True)

    url = API["environment"]["CLAIS_DATABASE_URL"].replace("@database/", f"@127.0.0.1:{postgres.port}/")
    settings = Settings(home=tmp_path, database_url=url, api_key=API["environment"]["CLAIS_API_KEY"] or "")
    health_check, command = map(json.loads, re.findall(r"CMD (\[.*\])", DOCKERFILE))
    with serving(settings, CLAIS, *command[1:]) as api:
        subprocess.run(
            [sys.executable, "-c", health_check[2].replace("8000", str(api.base_url.port))], check=True
        )
        [key] = re.findall(r"clais_[\w-]{43}", api.output())
        loaded = json.loads(clais(settings, "ingest", SAMPLE, "--json").stdout)
        listed = api.get("/trajectories", headers={"Authorization": f"Bearer {key}"}).json()
        assert listed["total"] == loaded["trajectories"] > 1_000
