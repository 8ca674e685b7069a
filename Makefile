PYTHON ?= python3
PIP_FLAGS ?=
BIN := .venv/bin

.PHONY: demo test lint install extras lowest

demo: install
	$(BIN)/disclose demo

# SLOW=1 adds the tests that are marked slow. Three workers fill two cores, as many tests wait.
test: install .venv/node_modules/axe-core
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 3 --dist worksteal $(if $(SLOW),,-m "not slow")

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

# The accessibility check of the browser tests. They skip it where there is no npm.
.venv/node_modules/axe-core:
	-npm install --silent --no-save --prefix .venv axe-core@4

# The tests on the lowest version that pyproject.toml allows of each library.
lowest:
	$(PYTHON) -m venv .venv-lowest
	.venv-lowest/bin/pip install --quiet --no-deps --editable .
	.venv-lowest/bin/python -m launch.needs lowest > .venv-lowest/pins.txt
	.venv-lowest/bin/pip install --quiet --constraint .venv-lowest/pins.txt --editable ".[dev]"
	OMP_NUM_THREADS=1 .venv-lowest/bin/pytest -n 2 --dist worksteal $(TESTS)
