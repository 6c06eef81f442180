"""The manual is true: its `sh` examples run against the demo, and it leaves nothing out."""

import json
import re
import subprocess
from pathlib import Path

import pytest
import typer

from app.cli.main import cli
from app.settings import Settings
from tests.running import CLAIS, environment, serving, until

ROOT = Path(__file__).parents[1]
PAGES = {
    path: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
MANUAL = "\n".join(PAGES.values())
CURL = 'curl() { command curl --silent --show-error --fail-with-body --noproxy "*" "$@"; }'


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Run shell lines as a reader would, beside `clais demo`."""
    home = tmp_path_factory.mktemp("demo")
    with serving(Settings(home=home), CLAIS, "demo") as api:
        variables = environment(Settings(home=home / "demo"))
        variables["PATH"] = f"{Path(CLAIS).parent}:{variables['PATH']}"

        def shell(lines):
            local = re.sub(r"(localhost|127\.0\.0\.1):8000", api.base_url.netloc.decode(), lines)
            command = ["bash", "-euo", "pipefail", "-c", f"{CURL}\n{local}"]
            done = subprocess.run(command, cwd=home, env=variables, capture_output=True, text=True)
            assert done.returncode == 0, f"{lines}\n{done.stdout}\n{done.stderr}"
            return done.stdout

        until(lambda: all(api.get("/models").json()["live"].values()), 1200)
        yield shell


def test_the_readme_example_finds_the_staten_island_ferry(run):
    matches = json.loads(run(blocks(PAGES[ROOT / "README.md"], "sh")[0]))["matches"]
    assert len(matches) == 3
    assert all(match["distance"] < 300 and 7_500 < match["length_m"] < 9_000 for match in matches)


@pytest.mark.parametrize(
    "page", [page for page, text in PAGES.items() if blocks(text, "sh")], ids=lambda page: page.name
)
def test_the_examples_run(run, page):
    assert all(run(block) for block in blocks(PAGES[page], "sh"))


def test_examples_that_need_the_readers_own_files_name_real_commands_and_options():
    lines = re.findall(
        r"^(?:docker compose exec api )?clais ([^#\n]*)", "\n".join(blocks(MANUAL, r"\w*")), re.MULTILINE
    )
    assert len(lines) > 10
    for line in lines:
        command = typer.main.get_command(cli)
        for word in line.split():
            if getattr(command, "commands", None):
                command = command.commands[word]
            elif word.startswith("--"):
                assert word.partition("=")[0] in {name for own in command.params for name in own.opts}, line


def test_every_setting_command_and_route_is_documented():
    settings = [f"CLAIS_{name.upper()}" for name in Settings.model_fields]
    commands = [f"clais {name}" for name in typer.main.get_command(cli).commands]
    routes = json.loads((ROOT / "docs/openapi.json").read_text(encoding="utf-8"))["paths"]
    alone = r"(?<![\w/}}]){}(?![\w/-])"  # so that /ready cannot stand for /read
    names = (*settings, *commands, *routes)
    assert [name for name in names if not re.search(alone.format(re.escape(name)), MANUAL)] == []


def test_links_lead_somewhere():
    for page, text in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = (page.parent / file).resolve() if file else page
            assert target.exists(), (page, file)
            headings = re.findall(r"^#+ (.*)", PAGES.get(target, ""), re.MULTILINE)
            assert anchor in [
                "",
                *(re.sub(r"[^\w-]", "", own.lower().replace(" ", "-")) for own in headings),
            ], anchor
