"""The committed OpenAPI document, and what other people's tools make of it."""

import importlib
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from app.api.app import create_app
from app.settings import Settings
from tests.builders import as_json, traffic
from tests.running import clais, serving
from tests.voyaging import log, write_csv

DOCUMENT = Path(__file__).parents[3] / "docs" / "openapi.json"
SPEC = json.loads(DOCUMENT.read_text(encoding="utf-8"))
OPERATIONS = [operation for methods in SPEC["paths"].values() for operation in methods.values()]
TOOLS = Path(sys.prefix) / "tools"

CALLER = """
import type { components, paths } from "./clais";
type Request = paths["/similar"]["post"]["requestBody"]["content"]["application/json"];
const request: Request = { trajectory: { points: [{ lon: -74, lat: 40.7 }] }, measure: "dtw" };
// @ts-expect-error: no such measure
const wrong: Request = { trajectory_id: "a", measure: "cosine" };
export async function nearest(): Promise<number> {
  const response = await fetch("/similar", { method: "POST", body: JSON.stringify(request) });
  return ((await response.json()) as components["schemas"]["Matches"]).matches[0].distance;
}
"""


def tool(name):
    found = shutil.which(name, path=f"{TOOLS}/bin:{TOOLS}/node_modules/.bin")
    return found or pytest.skip(f"{name} is not installed; `make tools` installs it")


def example_of(operation):
    name = operation["requestBody"]["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
    return name, SPEC["components"]["schemas"][name]["examples"][0]


@pytest.fixture(scope="module")
def scratch_api(trained, tmp_path_factory, request):
    """A server on a copy of the trained store, with the ferry and the berth that the examples name."""
    folder = tmp_path_factory.mktemp("examples")
    url = trained.database_url and request.getfixturevalue("postgres").create("examples")
    settings, berth, there, back = (
        Settings(home=folder / "home", database_url=url),
        (20, 0, 60),
        (20, -12, 60),
        (20, 12, 60),
    )
    clais(trained, "backup", folder / "backup")
    clais(settings, "restore", folder / "backup")
    ferry = log(berth, *[there, berth, back, berth] * 3, lon=-74.013, lat=40.7005)
    clais(settings, "ingest", write_csv(folder / "ferry.csv", **{"367000150": ferry}))
    with serving(settings) as api:
        yield api


def test_the_document_is_current():
    assert create_app().openapi() == SPEC, "run `make openapi`"


def test_operations_have_short_ids_and_documented_errors():
    assert all(re.fullmatch("[a-z_]{4,24}", operation["operationId"]) for operation in OPERATIONS)
    assert all({"413", "422"} <= own["responses"].keys() for own in OPERATIONS if "requestBody" in own)


def test_the_docs_page_needs_no_internet(api):
    links = re.findall(r'(?:src|href)="([^"]+)"', api.get("/docs").text)
    assert len(links) >= 3
    assert all("//" not in link and api.get(link).is_success for link in links)


def test_a_generated_python_client_calls_every_operation_with_its_example(scratch_api, tmp_path, monkeypatch):
    generate = [
        tool("openapi-python-client"),
        "generate",
        "--path",
        DOCUMENT,
        "--meta",
        "none",
        "--fail-on-warning",
    ]
    (tmp_path / "config.yml").write_text(
        "post_hooks: []\ncontent_type_overrides: {image/png: application/octet-stream}"
    )
    subprocess.run(
        [*generate, "--config", "config.yml", "--output-path", "generated"], cwd=tmp_path, check=True
    )
    monkeypatch.syspath_prepend(tmp_path)
    generated, models = map(importlib.import_module, ("generated", "generated.models"))
    with generated.Client(str(scratch_api.base_url), httpx_args={"trust_env": False}) as client:
        for operation in sorted(OPERATIONS, key=lambda own: "204" in own["responses"]):  # deleting comes last
            required = (own for own in operation.get("parameters", []) if own["required"])
            arguments = {own["name"]: own["schema"]["examples"][0] for own in required}
            if "requestBody" in operation:
                name, example = example_of(operation)
                arguments["body"] = getattr(models, name).from_dict(example)
            module = importlib.import_module(
                f"generated.api.{operation['tags'][0]}.{operation['operationId']}"
            )
            response = module.sync_detailed(client=client, **arguments)
            assert response.status_code in (200, 204), (operation["operationId"], response.content)
            assert response.parsed is not None or response.status_code == 204


def test_generated_typescript_compiles_a_caller(tmp_path):
    generate = [tool("openapi-typescript"), DOCUMENT, "--default-non-nullable=false", "-o", "clais.ts"]
    subprocess.run(generate, cwd=tmp_path, check=True)
    (tmp_path / "caller.ts").write_text(CALLER)
    compiled = subprocess.run(
        [tool("tsc"), "--strict", "--noEmit", "--target", "es2022", "caller.ts"], cwd=tmp_path
    )
    assert compiled.returncode == 0


def test_schemathesis_finds_no_server_error_and_no_breach(scratch_api, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{scratch_api.base_url}/openapi.json"]
    options = ["--checks", checks, "--phases", "examples,fuzzing", "--max-examples", "25", "--seed", "0"]
    done = subprocess.run(
        [*command, *options, "--exclude-method", "DELETE"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-5_000:]
    assert scratch_api.get("/trajectories/t0").json()["points"] == as_json(traffic(1)[0])["points"]
