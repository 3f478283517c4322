PYTHON ?= python3
VENV ?= .venv
BIN = $(abspath $(VENV))/bin
# `make demo REVIEW=` drops the option, and so adds the model.
REVIEW ?= --review-offline

.PHONY: demo test lint

# The example is flawed on purpose, so status 1 is the right answer.
demo: $(VENV)/installed
	"$(BIN)/python" examples/demo.py build/demo
	cd build/demo && { "$(BIN)/pytest" --review --review-base main --cov=shop $(REVIEW); test $$? -eq 1; }

test: $(VENV)/installed
	"$(BIN)/pytest" -n 2

lint: $(VENV)/installed
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

$(VENV)/installed: pyproject.toml
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv "$(VENV)"
	"$(BIN)/python" -m pip install --quiet --editable '.[dev]'
	touch "$@"
