PYTHON ?= python3
BIN := .venv/bin
# Without bytecode every start takes three times as long, and some machines never write it.
INSTALLER = $(BIN)/python -m pip install --compile
INSTALL = $(INSTALLER) --quiet --constraint constraints.txt --editable
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal --quiet

.PHONY: demo test test-slow lint benchmarks traces wording

demo: .venv/.installed
	@$(BIN)/warrant demo

test: .venv/.installed-dev
	$(PYTEST) -m "not slow"

test-slow: .venv/.installed-dev
	$(PYTEST) -m slow

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: .venv/.installed-dev
	$(BIN)/python -m compileall -q agent_graph guards
	$(BIN)/python -m tests.benchmarks

traces: .venv/.installed-dev
	$(BIN)/python -m tests.record_traces

wording: .venv/.installed-dev
	$(BIN)/python -m tests.learn_wording

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv; the first time takes a few minutes."
	@$(INSTALL) ".[semantic]"
	@$(BIN)/python -m compileall -q agent_graph guards
	@touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[dev]"
	$(BIN)/python -m compileall -q agent_graph guards
	@touch $@ .venv/.installed
