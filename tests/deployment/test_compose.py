"""No Docker engine is needed: each service's own command and environment run against a real Postgres."""

import json
import re
import subprocess
import sys
from pathlib import Path

import yaml

from app.settings import Settings
from tests.postgres import programs
from tests.running import CLAIS, clais, problem_of, serving, until

ROOT = Path(__file__).parents[2]
DOCKERFILE = (ROOT / "Dockerfile").read_text()
PASSWORD = "p@ss%41/#?"
COMPOSE = re.sub(r"\$\{POSTGRES_PASSWORD.*?\}", PASSWORD, (ROOT / "docker-compose.yml").read_text())
DATABASE, API = map(yaml.safe_load(re.sub(r"\$\{\w+:-\}", "", COMPOSE))["services"].get, ("database", "api"))


def test_only_the_api_is_published_on_loopback_and_not_as_root():
    assert ("ports" in DATABASE, API["ports"]) == (False, ["127.0.0.1:8000:8000"])
    assert re.findall("^USER (.*)", DOCKERFILE, re.MULTILINE) == ["clais"]


def test_commands_run_in_a_folder_that_they_may_write_and_that_lasts():
    [folder] = re.findall("^WORKDIR (.*)", DOCKERFILE, re.MULTILINE)
    assert folder in re.search("install --directory --owner clais (.*)", DOCKERFILE)[1].split()
    assert f"work:{folder}" in API["volumes"]


def test_the_services_work_together(postgres, tmp_path, monkeypatch):
    user, password = DATABASE["environment"]["POSTGRES_USER"], DATABASE["environment"]["POSTGRES_PASSWORD"]
    postgres.execute(f"CREATE ROLE {user} LOGIN PASSWORD '{password}'")
    postgres.execute(f"CREATE DATABASE {user} OWNER {user}")
    _, probe, *arguments = DATABASE["healthcheck"]["test"]
    subprocess.run([programs() / probe, *arguments, "--port", str(postgres.port)], check=True)

    url = API["environment"]["CLAIS_DATABASE_URL"].replace("@database/", f"@127.0.0.1:{postgres.port}/")
    settings = Settings(home=tmp_path, database_url=url, api_key=API["environment"]["CLAIS_API_KEY"] or "")
    monkeypatch.setenv("PGPASSWORD", API["environment"]["PGPASSWORD"])
    health_check, command = map(json.loads, re.findall(r"CMD (\[.*\])", DOCKERFILE))
    with serving(settings, CLAIS, *command[1:]) as api:
        subprocess.run(
            [sys.executable, "-c", health_check[2].replace("8000", str(api.base_url.port))], check=True
        )
        elsewhere = {"Host": "api:8000"}
        assert problem_of(api.get("/trajectories", headers=elsewhere)) == "local-only"
        key = clais(settings, "keys", "add", "admin", "--write").stdout.strip()
        clais(settings, "sample")
        headers = elsewhere | {"Authorization": f"Bearer {key}"}
        assert until(lambda: api.get("/trajectories", headers=headers).json().get("total")) > 1_000
        assert "clais_" not in api.output()
