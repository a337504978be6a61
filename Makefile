PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint study ablation page comparison benchmark

demo: $(VENV)/.plain
	$(BIN)/paribus demo

# One thread for each of the test processes, which would otherwise fight over the cores.
test: $(VENV)/.dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --dist worksteal

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

study: $(VENV)/.dev
	$(BIN)/python -m studies.calibration $(ARGS)

ablation: $(VENV)/.peers
	$(BIN)/python -m studies.ablation $(ARGS)
	$(BIN)/python -m studies.ablation_page

page: $(VENV)/.dev
	$(BIN)/python -m studies.page

comparison: $(VENV)/.peers
	$(BIN)/python -m studies.peer_study $(ARGS)
	$(BIN)/python -m studies.comparison $(ARGS)
	$(BIN)/python -m studies.comparison_page

benchmark: $(VENV)/.peers
	$(BIN)/python -m studies.benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.plain: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.dev $(VENV)/.peers: $(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
