PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench paper scale gym learner ablate honesty

demo: .venv/installed
	$(BIN)/langrdp learn examples/tmaze.csv -o model.json
	$(BIN)/langrdp evaluate model.json tmaze
	$(BIN)/langrdp report model.json -o report.html

test: .venv/installed-dev
	$(BIN)/python -m pytest -n auto --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Each of these writes its page in docs/figures.
bench: .venv/installed-dev
	$(BIN)/python -m benchmarks.speed

paper scale gym learner honesty: .venv/installed-dev
	$(BIN)/python -m benchmarks.$@

ablate: .venv/installed-dev
	$(BIN)/python -m benchmarks.ablate $(ABLATE)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@
