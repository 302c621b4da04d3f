PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist worksteal

.PHONY: demo test check fuzz screenshots bench

demo: .venv/.runs
	$(BIN)/profwalk --demo

test: .venv/.develops
	$(PYTEST) -m 'not slow'

check: test .venv/.has-torch
	$(PYTEST) -m slow
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

fuzz: .venv/.develops
	$(BIN)/pytest --hypothesis-profile long -m hypothesis

screenshots: .venv/.develops
	PROFWALK_CACHE_MB=0 $(BIN)/python screenshots/take.py

bench: .venv/.develops .bench/flameshow/.runs .bench/hta/.runs .bench/release/.runs
	PYTHONPATH=tests $(BIN)/python benchmarks/run.py $(PARTS)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.runs: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.develops: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/.runs

.venv/.has-torch: .venv/.develops
	$(BIN)/pip install --quiet torch==2.13.0
	touch $@

# The peers get environments of their own: one pins an old Textual, and the other needs an old pandas.
.bench/flameshow/.runs:
	$(PYTHON) -m venv .bench/flameshow
	.bench/flameshow/bin/pip install --quiet flameshow==1.1.5
	touch $@

.bench/hta/.runs:
	$(PYTHON) -m venv .bench/hta
	.bench/hta/bin/pip install --quiet HolisticTraceAnalysis==0.5.0 'pandas<3'
	touch $@

# Release 0.2.0, from this repository's history, which a shallow clone lacks.
.bench/release/.runs:
	$(PYTHON) -m venv .bench/release
	.bench/release/bin/pip install --quiet 'git+file://$(CURDIR)@ed97626'
	touch $@
