PYTHON ?= python3
PROCESSES ?= 4
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c requirements.lock

# Tests and benchmarks start hundreds of processes, which should not each compile the source.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: browser tools servers sandbox up demo check test image-test lint lock bench soak

demo: .venv/core
	$(BIN)/runband demo

up: .venv/core servers
	$(BIN)/python -m scripts.up $(ARGS)

# Lint, and the tests that need no server, browser or model.
check: lint sandbox
	$(BIN)/pytest --quick --numprocesses auto --maxprocesses 4 --dist worksteal $(ARGS)

# A file's tests share their servers. tests/tiers.py puts the longest files first.
test: servers browser tools sandbox
	$(BIN)/pytest --numprocesses $(PROCESSES) --dist loadfile --no-loadscope-reorder $(ARGS)

# Builds the image, with Docker or else Buildah, and runs jobs on it. The build may outlast the
# limit that other tests have.
image-test: servers .venv/dev
	$(BIN)/pytest --verbose --capture no -o faulthandler_timeout=3600 tests/deploy/image_checks.py $(ARGS)

bench: servers .venv/dev
	$(BIN)/python -m benchmarks.speed $(ARGS)

soak: servers .venv/dev
	$(BIN)/python -m benchmarks.soak $(ARGS)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Keeps the versions that are locked. To move them: make lock ARGS=--upgrade
lock: .venv/dev
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-annotate \
		--custom-compile-command "make lock" pyproject.toml -o requirements.lock $(ARGS)

# Built ahead, or the first test that runs code would spend its time waiting for it.
sandbox: .venv/dev
	@$(BIN)/python -m runband.sandbox.build >/dev/null

servers: | $(BIN)/python
	@$(BIN)/python -m scripts.servers

tools: | $(BIN)/python
	@$(BIN)/python -m scripts.tools

browser: | $(BIN)/python
	@$(BIN)/python -m scripts.browser

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Runband needs Python 3.11 or later. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/core: pyproject.toml requirements.lock | $(BIN)/python
	$(INSTALL) -e .
	@touch $@

.venv/dev: pyproject.toml requirements.lock | $(BIN)/python
	$(INSTALL) -e '.[dev]'
	@touch $@ .venv/core
