PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-oldest scoreboards memories lint bench paper scale gym learner ablate honesty strings behaviour control gains safeguards words systems

demo: .venv/installed
	$(BIN)/langrdp learn examples/errand.csv --observation x,y,here,weather,radio -o model.json
	$(BIN)/langrdp report model.json -o report.html

# Each core has a worker, so threads for linear algebra would only wait for each other.
PYTEST := OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -n auto --dist loadfile

test: .venv/installed-dev
	$(PYTEST)

# The tests again, on the oldest version of each dependency that pyproject.toml allows.
test-oldest: .venv/installed-dev
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python .venv-oldest
	$(BIN)/uv pip install --quiet --python .venv-oldest --resolution lowest-direct --editable '.[dev]'
	$(PYTEST:$(BIN)/%=.venv-oldest/bin/%)

# The independent scoreboards and cases in ../shared. Each part runs, whatever the others say.
scoreboards: .venv/installed-dev
	status=0; \
	$(BIN)/python -m pytest -p no:cacheprovider ../shared/cases || status=1; \
	for judge in scoreboard outside applied; do \
		$(BIN)/python ../shared/judge/$$judge.py || status=1; \
	done; \
	exit $$status

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Each of these writes its figures in docs/figures.
bench: .venv/installed-dev
	$(BIN)/python -m benchmarks.speed

paper scale learner memories honesty strings behaviour control gains safeguards words systems: .venv/installed-dev
	$(BIN)/python -m benchmarks.$@

gym: .venv/installed-dev
	$(BIN)/python -m pip install --quiet minigrid
	$(BIN)/python -m benchmarks.gym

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
