# Everything installs into .venv, at the versions in constraints.txt.
PYTHON ?= python3
PORT ?= 8000

BIN := .venv/bin
PYTEST := $(BIN)/pytest --numprocesses=auto
INSTALLED := .venv/.installed
DEMO_INSTALLED := .venv/.demo-installed
PROJECT := --editable ".[metrics,services,dev]"
TORCH := torch==2.13.0

# Without bytecode, every process compiles its modules again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help install demo chromium firefox gettext fonts latex servers messages test test-quick test-services lint format lock

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-14s %s\n", $$1, $$2 }' Makefile

install: $(INSTALLED) ## Install Earwitness, its models' libraries and the development tools

demo: $(DEMO_INSTALLED) ## Install only what the demo runs, and serve it; PORT=N chooses the port
	$(BIN)/earwitness demo --port $(PORT)

chromium: install ## Get a browser for the tests
	@sh scripts/get_chromium.sh $(BIN)/python

firefox: ## Get Firefox for the playback test
	@sh scripts/get_program.sh firefox-esr firefox-esr firefox

gettext: ## Get the translation tools
	@sh scripts/get_program.sh gettext xgettext

fonts: ## Get a Chinese font for the chart tests
	@sh scripts/get_chinese_font.sh

latex: ## Get LaTeX for the test that compiles a table
	@sh scripts/get_program.sh texlive-latex-recommended pdflatex

servers: ## Get PostgreSQL, Redis and nginx for test-services
	@ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || sh scripts/get_program.sh postgresql initdb
	@sh scripts/get_program.sh redis-server redis-server
	@sh scripts/get_program.sh nginx-light nginx /usr/sbin/nginx
	@sh scripts/get_program.sh openssl openssl

messages: install gettext ## Collect the raters' strings for translation, and compile the translations
	$(BIN)/python manage.py makemessages --all --no-location --no-obsolete --no-wrap
	for po in annotation/locale/*/LC_MESSAGES/django.po; do msgfmt --check -o "$${po%.po}.mo" "$$po" || exit; done

test: chromium firefox gettext fonts ## Run the tests; ARGS="..." goes to pytest
	$(PYTEST) $(ARGS)

test-quick: install gettext fonts ## Run the tests that need no browser, model, install or server
	$(PYTEST) -m "not (browser or installs or models or realdata or services or slow)" $(ARGS)

test-services: install servers ## Run the database's and storage's tests on PostgreSQL, Redis and S3
	$(BIN)/python -m benchmarks.services $(PYTEST) --services $(ARGS)

lint: install ## Check style, types, imports and migrations
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@home=$$(mktemp -d) && trap 'rm -rf "$$home"' EXIT && export EARWITNESS_HOME="$$home" && set -x && \
		$(BIN)/mypy && $(BIN)/lint-imports && $(BIN)/python manage.py makemigrations --check --dry-run

format: install ## Fix what ruff can
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

lock: | $(BIN)/pip ## Install any new dependency, and pin what is in .venv
	$(BIN)/pip install $(TORCH) $(PROJECT)
	$(BIN)/pip list --format=freeze --exclude-editable --exclude pip --exclude setuptools > .venv/pins
	{ echo "# Written by 'make lock'."; sed 's/+.*//' .venv/pins; } > constraints.txt
	@touch $(INSTALLED) $(DEMO_INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --constraint constraints.txt $(PROJECT)
	@touch $@ $(DEMO_INSTALLED)

$(DEMO_INSTALLED): pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --constraint constraints.txt --editable ".[whisper]"
	@touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: try make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
