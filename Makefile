PYTHON ?= python3
BIN := .venv/bin
PIP := -m pip install --quiet --disable-pip-version-check
PYTHON_APPS := $(filter-out reference_app,$(patsubst examples/%/requirements.txt,%,$(wildcard examples/*/requirements.txt)))
NODE_APPS := $(patsubst examples/%/package.json,%,$(wildcard examples/*/package.json))
NODE_CLIENTS := $(patsubst %/package.json,%/node_modules,$(wildcard examples/clients/*/package.json))
TESTED_APPS := pydantic_ai_app langgraph_app strands_app

.PHONY: demo test test-frameworks test-lowest lint docs matrix matrix-clients bench refusals mutants agreement releases fuzz witness

demo: .venv/installed
	@$(BIN)/agui-check examples/recordings/broken.sse; test $$? -eq 1

test: .venv/installed-dev witness
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

test-frameworks: .venv/installed-dev $(TESTED_APPS:%=.venv-examples/%/installed) \
		examples/copilotkit_app/node_modules tests/witness/releases/node_modules witness \
		examples/clients/tanstack/node_modules
	$(BIN)/pytest -m frameworks

test-lowest: witness
	$(PYTHON) -m venv .venv-lowest
	sed -n '/^dependencies/,/^]/s/^ *"\([a-z0-9]*\)[^>]*>=\([0-9.]*\)[^;"]*\(.*\)",/\1==\2\3/p' \
		pyproject.toml > .venv-lowest/floors.txt
	.venv-lowest/bin/python $(PIP) --editable '.[dev]' --constraint .venv-lowest/floors.txt
	.venv-lowest/bin/pytest --numprocesses auto --maxprocesses 4

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: .venv/installed
	$(BIN)/python tools/docs.py

matrix: matrix-clients .venv/installed-dev $(PYTHON_APPS:%=.venv-examples/%/installed) \
		$(NODE_APPS:%=examples/%/node_modules)
	$(BIN)/python tools/matrix.py

matrix-clients: .venv/installed-dev .venv-examples/agent_framework_app/installed $(NODE_CLIENTS)
	$(BIN)/python tools/client_matrix.py

# Both tools get a plain install, as a user would have.
bench: .venv-peer/installed examples/clients/official/node_modules
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/python $(PIP) . pytest --requirement examples/reference_app/requirements.txt
	.venv-bench/bin/python bench/run.py $(CASES)

refusals: .venv/installed
	$(BIN)/python bench/refusals.py

fuzz: .venv/installed-dev
	$(BIN)/python $(PIP) atheris
	PYTHONPATH=tests $(BIN)/python tools/fuzz.py 60 $(TARGETS)

mutants: .venv/installed-dev witness
	PYTHONPATH=tests $(BIN)/python tools/mutation_run.py 0 100000

agreement: .venv/installed-dev witness
	PYTHONPATH=tests $(BIN)/python tools/agreement_run.py 0 5000

releases: .venv/installed-dev witness tests/witness/releases/node_modules
	PYTHONPATH=tests $(BIN)/python tools/releases_run.py 1000 $(FOLDERS)

# Without Node.js, the tests that need the official client skip.
witness: $(if $(shell command -v npm),tests/witness/node_modules)

tests/witness/node_modules: tests/witness/package-lock.json
	cd tests/witness && npm ci --silent
	touch $@

tests/witness/releases/node_modules: tests/witness/releases/package-lock.json
	cd $(@D) && npm ci --silent --ignore-scripts
	touch $@

# The one install script that runs is that of `node`, in an app that needs a newer Node.js.
examples/%/node_modules: examples/%/package-lock.json
	cd $(@D) && npm ci --silent --ignore-scripts && npm rebuild --silent node
	touch $@

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python $(PIP) --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/python $(PIP) --editable '.[dev]'
	touch $@

.venv-examples/%/installed: examples/%/requirements.txt pyproject.toml | .venv/installed-dev
	$(PYTHON) -m venv --clear --without-pip $(@D)
	$(BIN)/uv pip install --quiet --python $(@D) --requirement $< --editable . pytest
	touch $@

.venv-peer/installed:
	$(PYTHON) -m venv .venv-peer
	.venv-peer/bin/python $(PIP) 'ag-ui-validate[transport]==0.4.0'
	touch $@
