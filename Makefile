PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo serve test quick browser lint docs install lock

demo: $(INSTALLED)
	$(BIN)/venet demo

serve: $(INSTALLED)
	$(BIN)/venet serve

# A flow spends much of its time waiting for Prefect's server, so three workers fit on two cores.
# The tests start many processes, and each would compile the source again if it could not keep its bytecode.
test: $(INSTALLED) browser
	OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses 3 --dist worksteal

# Without the tests that run a refresh, a pretrained model, a browser or a server.
quick: $(INSTALLED)
	OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses 2 --dist worksteal -m "not slow"

# The report is tested in Chromium: the system's if there is one or root can get it, else Playwright's own.
browser: $(INSTALLED)
	@{ command -v chromium || command -v chromium-browser || command -v google-chrome; } >/dev/null \
		|| { command -v apt-get >/dev/null && [ "$$(id -u)" = 0 ] && apt-get update -qq \
			&& apt-get install -qq --no-install-recommends chromium fonts-dejavu-core >/dev/null; } \
		|| $(BIN)/playwright install chromium

docs: $(INSTALLED)
	$(BIN)/python scripts/make_reference.py

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(INSTALLED)

# The lock is a set of constraints, so a CPU build of torch does not pull in the CUDA libraries that it lists.
$(INSTALLED): pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "venet needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	@echo "Installing the dependencies. The first time takes a few minutes."
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[dev]'
	touch $@

# Needs uv.
lock:
	echo 'torch==2.13.0' | uv pip compile pyproject.toml --extra dev --constraint - --universal \
		--python-version 3.11 --no-header --no-annotate --quiet --output-file requirements.lock
