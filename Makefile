PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: demo test test-engines lint

demo: .venv/server.stamp
	$(BIN)/pocketrec-server demo

test: .venv/dev.stamp
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# The tests that reach the store's SQL and the broker, again on PostgreSQL and Mosquitto.
test-engines: .venv/dev.stamp
	$(BIN)/pytest -p tests.support.on_engines --numprocesses 2 --dist loadfile \
		tests/store tests/sync/test_ingest.py tests/commands/test_import_export.py tests/rights \
		tests/rollout/test_trials.py tests/api/test_api.py tests/console/test_pages.py tests/phone/test_routes.py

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
