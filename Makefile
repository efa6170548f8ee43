export PATH := $(CURDIR)/.venv/bin:$(PATH)
INSTALLED := .venv/installed

.PHONY: setup demo test lint chaos bench-verify bench-step bench-learner

setup: $(INSTALLED)

$(INSTALLED): pyproject.toml $(wildcard requirements/*.txt scripts/*.sh)
	scripts/setup.sh
	@touch $@

demo: setup
	.venv/bin/verigrad train demo

test: lint
	.venv/bin/pytest --numprocesses=2 --dist=loadfile

lint: setup
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

chaos: setup
	.venv/bin/python -m benchmarks.chaos

bench-verify: setup
	.venv/bin/python -m benchmarks.verify

bench-step: setup
	.venv/bin/python -m benchmarks.step

bench-learner: setup
	.venv/bin/python -m benchmarks.learner
