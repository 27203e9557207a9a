# Every target sets up what it needs, in .venv. Only Python 3.11+ and make must be there.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
BESIDE := .venv/integrations
# The tests start hundreds of processes, and each would compile the source again.
unexport PYTHONDONTWRITEBYTECODE
# The tests in which pandas does the work.
WITH_PANDAS := tests/fullcount/user_code/test_frames.py tests/asset_checks/test_schema_check.py \
	tests/orchestration_assets/datasets tests/orchestration_assets/own_history tests/scenarios/test_models_and_reports.py

.PHONY: demo test test-cluster test-manual test-integrations lint format settings constraints

demo: $(READY)
	@test ! -e demo || test -e demo/deliver.py || (echo "./demo is not the demo; move it away" && false)
	rm -rf demo
	$(BIN)/fullcount demo demo

test: $(READY)
	$(BIN)/pytest -n 2 --dist worksteal

# Needs the programs of PostgreSQL, PgBouncer, MariaDB, Redis and OpenSSH's SFTP. The tests start and stop them, on loopback.
test-cluster: $(READY)
	$(BIN)/pytest -m cluster

# The commands on each page of the manual. Some need the program sqlite3.
test-manual: $(READY)
	$(BIN)/pytest -n 2 --dist worksteal -m manual

# With pandas 2, beside dbt and Dagster's other integrations.
test-integrations: $(BESIDE)/.ready
	$(BESIDE)/bin/pytest -n 2 --dist loadfile -m 'not cluster' tests/scenarios/integrations $(WITH_PANDAS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(READY)
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

settings: $(READY)
	$(BIN)/python -m fullcount.project.reference > docs/settings.md

constraints: $(READY)
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file constraints.txt

$(READY): pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraints constraints.txt --editable ".[dev]"
	touch $@

$(BESIDE)/.ready: $(READY)
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(BESIDE)
	$(BIN)/uv pip install --quiet --python $(BESIDE)/bin/python --editable . --group integrations
	touch $@
