# Each target makes its environment on first use, and again when the dependencies change.
PYTHON ?= python3
VENV ?= .venv
PIP = $(VENV)/bin/python -m pip install --quiet --constraint constraints.txt
LINTED = build/lint
SOURCES = pyproject.toml constraints.txt

# Without stored bytecode, each process that a test starts would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: quickstart test lint

quickstart: $(VENV)/.local
	$(VENV)/bin/selfknow quickstart

test: $(VENV)/.test
	OMP_NUM_THREADS=1 $(VENV)/bin/python -m pytest -n auto --maxprocesses 8 --dist loadfile

lint: $(VENV)/.dev
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports
	@# Its other rules assume one package per evaluation. It also needs an __init__.py, hence the copy.
	rm -rf $(LINTED) && mkdir -p $(LINTED) && cp -R inspect_tasks scorers solvers $(LINTED)
	touch $(LINTED)/inspect_tasks/__init__.py
	$(VENV)/bin/inspect-evals-lint --preset single-eval --select IEBP002 \
		$(addprefix --task $(LINTED)/,inspect_tasks/measure.py scorers/ask.py solvers/draws.py)

$(VENV)/bin/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "selfknow needs Python 3.11 or later: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.local $(VENV)/.test $(VENV)/.dev: $(VENV)/.%: $(SOURCES) | $(VENV)/bin/python
	@echo "Installing selfknow[$*] into $(VENV)"
	$(PIP) --editable '.[$*]'
	@touch $@
