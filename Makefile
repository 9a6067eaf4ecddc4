PYTHON ?= python3
BIN := .venv/bin
CLUSTER_OF ?= redis-server valkey-server
# Without bytecode, each of pytest's processes would compile the source and the tests again.
PYTEST := PYTHONDONTWRITEBYTECODE= OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q
# More processes than cores, because many tests wait.
IN_PARALLEL := $(PYTEST) -n 5 --maxschedchunk 4

.PHONY: demo test test-slow test-matrix test-cluster test-containers lint chaos bench bench-quick

demo: .venv/.with-nothing  ## Run example boards through a private Redis and worker
	@# Status 1 means that some boards are bad, as these are meant to be.
	@$(BIN)/sudokuq submit examples/boards.txt --local || test $$? -eq 1

test: .venv/.with-test
	$(IN_PARALLEL) -m "not (slow or matrix or containers)" $(ARGS)

test-slow: .venv/.with-test
	$(IN_PARALLEL) -m "slow and not matrix" $(ARGS)

test-matrix: .venv/.with-test .venv/.with-lint  ## Before a release: every case on every server, and the soak
	$(IN_PARALLEL) -m "not containers" --no-fork
	$(MAKE) test-cluster chaos
	.ci/package --all

test-cluster: .venv/.with-test  ## The ledger's and the service's tests, on three masters
	for server in $(CLUSTER_OF); do $(IN_PARALLEL) --cluster $$server $(or $(ARGS),tests/ledger tests/service) || exit; done

test-containers: .venv/.with-test  ## The Compose files, on the engine that `docker` talks to
	$(PYTEST) tests/containers $(ARGS)

lint: .venv/.with-test .venv/.with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/python -m tests.project.check_types  # mypy, also on the examples and the docs
	$(BIN)/lint-imports --no-cache

chaos: .venv/.with-test  ## A soak under random faults; ARGS=--short for the short form
	$(BIN)/python -m benchmarks.chaos $(ARGS)

bench: .venv/.with-bench
	$(BIN)/python -m benchmarks $(ARGS)

bench-quick: .venv/.with-bench
	$(BIN)/python -m benchmarks --quick $(ARGS)

$(BIN)/python:
	@echo "Setting up .venv" >&2
	@$(PYTHON) -m venv .venv

.venv/.with-%: pyproject.toml | $(BIN)/python
	@$(BIN)/pip install --quiet --editable '.$(if $(filter nothing,$*),,[$*])'
	@touch $@
