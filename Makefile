PYTHON ?= python3
BIN := .venv/bin

.PHONY: test test-hosts lint format

test: .venv/ready
	$(BIN)/pytest -q -n 2 --ignore tests/hosts

test-hosts: .venv/ready
	sh tests/hosts/install.sh
	$(BIN)/pytest -q tests/hosts

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/ready
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e '.[dev]'
	touch $@
