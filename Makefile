PYTHON ?= $(shell command -v python$(shell cat .python-version) || echo python3)
export PYTHON
BIN := .venv/bin
# Without cached bytecode, every dia process that a test starts compiles itself first.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: test test-link test-hosts programs soak bench lint format

test: .venv/ready
	$(BIN)/pytest -q -n 2 --ignore tests/hosts --ignore tests/link --ignore tests/soak

# The pinned hosts and nats-server, in .hosts/.
programs:
	sh tests/hosts/install.sh
	sh tests/link/install.sh

test-link: .venv/ready
	sh tests/link/install.sh
	$(BIN)/pytest -q -n 2 tests/link

test-hosts: .venv/ready programs
	$(BIN)/pytest -q -n 2 tests/hosts

soak: .venv/ready
	sh tests/link/install.sh
	DIA_SOAK=1 $(BIN)/pytest -q -s --timeout 3600 tests/faults tests/soak tests/link/test_chaos.py

bench: .venv/ready programs
	sh benchmarks/install.sh
	$(BIN)/python -m benchmarks $(ROWS)

lint: .venv/ready adapters/node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	adapters/node_modules/.bin/tsc -p adapters

format: .venv/ready
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

.venv/ready: pyproject.toml .python-version
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install -q -e '.[dev]'
	touch $@

adapters/node_modules: adapters/package.json
	cd adapters && npm install --silent --no-package-lock --no-audit --no-fund
	touch $@
