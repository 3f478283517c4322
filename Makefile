PYTHON ?= python3
VENV ?= .venv
BIN = $(abspath $(VENV))/bin
# `make demo REVIEW=` drops the option, and so adds the model.
REVIEW ?= --review-offline

.PHONY: demo test test-oldest lint

# The example is flawed on purpose, so status 1 is the right answer.
demo: $(VENV)/installed
	"$(BIN)/python" examples/demo.py build/demo
	cd build/demo && { "$(BIN)/pytest" --review --review-base main --cov=shop $(REVIEW); test $$? -eq 1; }

test: $(VENV)/installed
	PATH="$(BIN):$$PATH" "$(BIN)/pytest" -n 3

# The plugin's own tests, on the oldest pytest that it supports and from the built wheel.
test-oldest:
	$(PYTHON) -m venv build/oldest
	build/oldest/bin/python -m pip install --quiet '.[test]' pytest==8.0.0
	build/oldest/bin/pytest -n 2 --import-mode=append -o pythonpath= tests/session

lint: $(VENV)/installed
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

$(VENV)/installed: pyproject.toml
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv "$(VENV)"
	"$(BIN)/python" -m pip install --quiet --editable '.[bedrock,vertex,test,dev]'
	touch "$@"
