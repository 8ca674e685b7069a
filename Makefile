PYTHON ?= python3
PIP_FLAGS ?=
BIN := .venv/bin

.PHONY: demo test lint install extras

demo: install
	$(BIN)/disclose demo

test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install: .venv/installed

extras: install
	$(BIN)/pip install --quiet $(PIP_FLAGS) --editable ".[dev,baselines,embeddings]"

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet $(PIP_FLAGS) --editable ".[dev]"
	touch $@
