PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run dance test mutation lint reference wheel-test arm-test

run: $(VENV)/.run
	$(BIN)/ferris run $(or $(ARGS),--cmd 0.5 0 0 --duration 20)

dance: $(VENV)/.run
	$(BIN)/ferris train --robot g1 --task track --clip g1_dance -o runs/dance
	$(BIN)/ferris run --robot g1 --ui --cmd 0 0 0 --with dance=runs/dance/policy --play dance $(ARGS)

test: $(VENV)/.test
ifdef ARGS
	$(BIN)/python -m pytest $(ARGS)
else
	$(BIN)/python test/run_all.py
endif

mutation: $(VENV)/.test
	PYTHONPATH=test $(BIN)/python -m mutation test/core $(ARGS)

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: $(VENV)/.run
	PYTHONPATH=tools $(BIN)/python -m reference

# Builds the wheel, installs it in a clean environment, and walks the robot from another folder.
wheel-test:
	set -e; work=$$(mktemp -d); trap 'rm -rf "$$work"' EXIT; \
	$(PYTHON) -m venv "$$work/venv"; \
	"$$work/venv/bin/pip" install --quiet --upgrade pip; \
	"$$work/venv/bin/pip" wheel --quiet --no-deps --wheel-dir "$$work" .; \
	"$$work/venv/bin/pip" install --quiet "$$(echo "$$work"/*.whl)[ros]"; \
	cd "$$work"; venv/bin/ferris run --cmd 0.5 0 0 --duration 3

# Compares aarch64's scores with this computer's. It needs Debian's qemu-user and mmdebstrap.
arm-test: $(VENV)/.run
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/python bench/arm.py $(ARGS)

# The pip that comes with Python 3.10 takes many minutes to resolve the ROS wheels.
$(BIN)/python:
	$(PYTHON) -m venv $(VENV)
	$@ -m pip install --quiet --upgrade pip

$(VENV)/.run: setup.py | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[ros]'
	touch $@

# torch is pinned, so that a CPU build of it is kept where pip is set up to find one.
$(VENV)/.test: setup.py | $(BIN)/python
	$(BIN)/python -m pip install --quiet torch==2.13.0 --editable '.[ros,train,go2,can,cluster,scene,menagerie,view,dev]'
	touch $@ $(VENV)/.run
