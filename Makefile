PYTHON ?= python3
BIN := .venv/bin

# pip would compile every file of every package. Only those that are imported need it.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo serve bench lint test test-release test-full test-cuda test-tinker pytest browser chromium postgres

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

# The install from a wheel, the walk-through, and the contests that are too long for `make test`.
test-release: browser
	$(PYTEST) -m 'release and not slow'

test-full: lint browser postgres
	$(BIN)/pip install --quiet -c constraints.txt tensorboard -e '.[hud,inspect,postgres,ray,reasoning-gym,tinker]'
	$(PYTEST) -m ''

test-cuda: install
	$(PYTEST) -m cuda

test-tinker: install
	$(BIN)/pip install --quiet -c constraints.txt -e '.[tinker]'
	$(BIN)/pytest -m '' tests/students/test_tinker.py tests/builder/test_tinker_service.py
