PYTHON ?= python3
BIN := .venv/bin

# pip would compile every file of every package. Only those that are imported need it.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo serve bench lint test test-full test-tinker pytest browser chromium postgres

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -I builder/install.py .venv
	$(BIN)/pip install --quiet --no-compile -c constraints.txt torch==2.13.0 -e '.[dev]'
	$(BIN)/python -c 'import builder.engine.execution, builder.engine.jobs.learning, builder.web.server, builder.cli.app'
	touch $@

demo: install
	$(BIN)/teachback demo

serve: install
	$(BIN)/teachback serve

bench: install
	$(BIN)/pip install --quiet -c constraints.txt -e '.[bench]'
	$(BIN)/python -m tests.benchmarks.speed

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The browser tests use a Chromium on PATH, or else Playwright's own.
chromium:
	@command -v chromium >/dev/null || [ "$$(id -u)" != 0 ] \
	  || { apt-get update -qq && apt-get install -y -qq chromium; } || true

browser: install chromium
	@command -v chromium >/dev/null || $(BIN)/playwright install chromium

# Two files at a time, on a thread each.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile

pytest: browser
	$(PYTEST)

# The two installs overlap, and so do the two checks.
test:
	$(MAKE) --no-print-directory -j2 lint pytest

postgres:
	@command -v initdb >/dev/null || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 \
	  || { [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -y -qq postgresql iproute2; } \
	  || echo "No PostgreSQL server is installed, so the cluster tests will skip."

test-full: lint browser postgres
	$(BIN)/pip install --quiet -c constraints.txt tensorboard -e '.[hud,inspect,postgres,ray,reasoning-gym,tinker]'
	$(PYTEST) -m ''

# SkyRL's server needs an environment of its own, on Python 3.12 or later. Once that is built, test-full uses it too.
SKYRL_PYTHON ?= python3.12
SKYRL := .frameworks_cache/skyrl

$(SKYRL)/installed:
	$(SKYRL_PYTHON) -m venv $(SKYRL)
	$(SKYRL)/bin/pip install --quiet uv
	$(SKYRL)/bin/uv pip install --quiet --system-certs --python $(SKYRL) \
	  'skyrl[tinker,jax]==0.3.0' tinker==0.22.7 jax==0.10.2 flax==0.12.7
	touch $@

test-tinker: install $(SKYRL)/installed
	$(BIN)/pip install --quiet -c constraints.txt -e '.[tinker]'
	$(BIN)/pytest -m '' tests/students/test_tinker.py tests/builder/test_skyrl.py
