PYTHON ?= python3
BIN := .venv/bin
TOOLS := .venv/tools

.PHONY: demo test lint tools openapi

demo: .venv/installed
	$(BIN)/clais demo

test: .venv/installed-dev tools
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

openapi: .venv/installed
	$(BIN)/python -c 'import json; from app.api.app import create_app; \
		print(json.dumps(create_app().openapi(), indent=1))' > docs/openapi.json

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet torch==2.13.0 --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --editable '.[cluster,dev]'
	touch $@

# The client generators that the tests call. They pin other versions of our dependencies, so they live apart.
tools: $(TOOLS)/installed
$(TOOLS)/installed: | .venv/installed
	$(PYTHON) -m venv $(TOOLS)
	$(TOOLS)/bin/pip install --quiet openapi-python-client
	if command -v npm >/dev/null; then npm install --silent --prefix $(TOOLS) openapi-typescript@7 typescript@5; fi
	touch $@
