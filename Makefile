PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/server.stamp
	$(BIN)/pocketrec-server demo

test: .venv/dev.stamp
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/server.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[server]'
	touch $@

.venv/dev.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[server,dev]'
	touch $@ .venv/server.stamp
