PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip --quiet --disable-pip-version-check

.PHONY: demo test lint spec bench setup

demo: setup
	@$(BIN)/topophase demo

test: setup
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# After a deliberate change to a machine, a guard, an invariant, the read policy or the API.
spec: setup
	$(BIN)/topophase spec write
	$(BIN)/topophase spec show --markdown > docs/core-spec.md
	$(BIN)/python docs/generate.py

# The other stores get an environment of their own. musil needs Python 3.12, and LangGraph one
# that loads SQLite extensions.
bench:
	@test -d .bench || $(PYTHON) -m venv .bench
	@.bench/bin/pip --quiet --disable-pip-version-check install '.[peers,prove]' \
		'musil; python_version >= "3.12"'
	@echo '| work | against | result | our time, theirs | target |'; echo '|---|---|---|---|---|'
	@for part in peers scale one_scope machines search; do .bench/bin/python benchmarks/suite/$$part.py || exit; done

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "TopoPhase needs Python 3.11 or later: try make PYTHON=python3.11")'
	@echo "Installing into .venv ..."
	@$(PYTHON) -m venv .venv
	@$(PIP) install -c constraints.txt -e '.[all]' \
		build import-linter mypy pytest pytest-xdist ruff setuptools SQLAlchemy
	@touch $@
