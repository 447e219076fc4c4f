PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo test lint flags constraints

demo: .venv/installed
	$(BIN)/pipeline run news jobs/samples/demo-news.jsonl --db demo.db
	$(BIN)/pipeline export news --db demo.db --format table
	$(BIN)/pipeline run feedback jobs/samples/demo-reviews.csv --date-field date --column item --db demo.db
	$(BIN)/pipeline export feedback --db demo.db --format table
	$(BIN)/pipeline group feedback key_issues --db demo.db
	$(BIN)/pipeline top feedback key_issues --period week --by item --db demo.db

# Many tests start a process, which would compile every module again where bytecode is not saved.
test: lint
	$(BIN)/python -m compileall -q pipeline jobs migrations tests
	$(BIN)/pytest -n 3

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Renews docs/flags.md from the command line's definitions.
flags: .venv/installed-dev
	$(BIN)/python -m tools.flags_page

# Pins whatever is installed, once the tests pass on it.
constraints: test
	$(BIN)/python -m pip freeze --exclude-editable > constraints.txt

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) -c constraints.txt -e ".[local]"
	touch $@

.venv/installed-dev: .venv/installed
	$(PIP) "pip>=25.1"
	$(PIP) -c constraints.txt -e ".[frames,html,local,parquet,pdf,vertex]" --group dev
	touch $@
