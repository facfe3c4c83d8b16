PYTHON ?= python3
BIN := .venv/bin
# Each of these installs holds the one before it.
REPORT := .venv/.report
LAB := .venv/.lab
DEV := .venv/.installed
READY := $(firstword $(wildcard $(DEV) $(LAB)) $(REPORT))

INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile --constraint constraints.txt
ALL_BUT_JUPYTERLAB := import tomllib; needs = tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"]; \
	print(*(one for one in needs if not one.startswith("jupyterlab")), sep="\n")

.PHONY: report lab quick test test-slow bench demo

report: $(READY)
	@$(BIN)/loadbook report data/raw/lab-orders

lab: $(firstword $(wildcard $(DEV)) $(LAB))
	$(BIN)/loadbook lab

quick: $(DEV)
	$(BIN)/ruff check .
	$(BIN)/pytest -q -n auto --dist loadfile @tests/quick.txt

# Files keep their order. Sorted by their number of tests, the few that start a browser would finish last, on one core.
test: $(DEV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -m "not live and not slow" -n auto --dist loadfile --no-loadscope-reorder

test-slow: $(DEV)
	$(BIN)/pytest -m slow -n auto --dist loadfile
	$(BIN)/pytest -m live -n 2 --dist loadfile

bench: $(DEV)
	@$(BIN)/python bench/run.py

demo: $(READY)
	@$(BIN)/python -m demo

$(REPORT): pyproject.toml constraints.txt | .venv/pyvenv.cfg
	@echo "Installing what a report needs into .venv: pandas, DuckDB, Altair and the rest. This takes a minute, once." >&2
	@$(BIN)/python -c '$(ALL_BUT_JUPYTERLAB)' > .venv/report.txt
	@$(INSTALL) --requirement .venv/report.txt
	@$(INSTALL) --no-deps --editable .
	$(finish)

$(LAB): pyproject.toml constraints.txt | .venv/pyvenv.cfg
	@echo "Installing Loadbook with JupyterLab into .venv. This takes up to a minute, once." >&2
	@$(INSTALL) --editable .
	$(finish)

$(DEV): pyproject.toml constraints.txt | .venv/pyvenv.cfg
	@echo "Installing Loadbook with JupyterLab and the development tools into .venv. This takes a minute or two." >&2
	@$(INSTALL) --editable ".[dev]"
	$(finish)

.venv/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Loadbook needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	@echo "Creating a virtual environment in .venv." >&2
	@$(PYTHON) -m venv .venv || { rm -f $@; exit 1; }

# Bytecode halves the time of the first report. pip would compile on one core, and the packages' own tests too.
# A few files that packages ship are not meant to compile.
define finish
@echo "Compiling the packages, so that commands start quickly." >&2
@$(BIN)/python -W ignore -m compileall -qq -j 0 -x '/(tests?|pydevd)/' .venv/lib src || true
@touch $@
endef
