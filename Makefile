PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-extras lint

demo: $(VENV)/.installed
	$(BIN)/python examples/demo.py build/demo
	cd build/demo && $(abspath $(BIN))/earmark search bark.wav jingle.wav --in recordings --library library

test: $(VENV)/.developing
	$(BIN)/pytest --numprocesses auto

test-extras: $(VENV)/.developing
	$(BIN)/pip install --quiet --editable ".[models,say]"
	$(BIN)/pytest tests/encoders/test_pretrained.py tests/synthesis

lint: $(VENV)/.developing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	$(BIN)/python -m compileall -q src  # or else $$PYTHONDONTWRITEBYTECODE would slow every command
	$(BIN)/python -m compileall -q src
	touch $@

$(VENV)/.developing: $(VENV)/.installed
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
