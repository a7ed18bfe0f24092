PYTHON ?= python3
WORKERS ?= 2
BIN := .venv/bin
EXTRAS = $(shell $(BIN)/python -c 'import tomllib; print(",".join(tomllib.load(open("pyproject.toml", "rb"))["project"].get("optional-dependencies", [])))')

.PHONY: demo test test-slow speed lint schema

demo: .venv/core-installed
	$(BIN)/bench run --method fluid-tangent

# The small networks gain more from a second process than from a second thread.
test: .venv/all-installed
	OMP_NUM_THREADS=1 MKL_NUM_THREADS=1 $(BIN)/pytest -n $(WORKERS) --dist worksteal --benchmark-disable

test-slow: .venv/all-installed
	$(BIN)/pytest -m slow

speed: .venv/all-installed
	$(BIN)/pytest tests/speed -m speed --benchmark-columns=min,max,rounds --benchmark-time-unit=s $(ARGS)

lint: .venv/all-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

schema: .venv/core-installed
	$(BIN)/python -c 'import json, bench; print(json.dumps(bench.Result.model_json_schema(), indent=2))' > docs/result.schema.json

.venv/created:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "deidbench needs Python 3.11 or later: run make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet 'pip>=25.1'
	@touch $@

.venv/core-installed: pyproject.toml .venv/created
	$(BIN)/python -m pip install --editable .
	@touch $@

.venv/all-installed: pyproject.toml .venv/created
	$(BIN)/python -m pip install --editable '.$(if $(EXTRAS),[$(EXTRAS)])' --group dev
	@touch $@ .venv/core-installed
