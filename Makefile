# uv builds the environment. Where it is not installed, a private copy goes in .tools/.
UV := $(or $(shell command -v uv),.tools/bin/uv)
RUN := $(UV) run --quiet
# With a process on each core, idle BLAS threads would only spin.
ON_TWO_CORES := OMP_NUM_THREADS=1 $(RUN) pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

.PHONY: demo test test-slow test-browser test-install test-services lint docs

demo: $(UV)
	$(RUN) liftline demo demo

test: $(UV)
	$(ON_TWO_CORES)

test-slow: $(UV)
	$(ON_TWO_CORES) -m slow

test-browser: $(UV)
	$(RUN) pytest -m browser

test-install: $(UV)
	$(RUN) env UV=$(abspath $(UV)) pytest -m install

test-services: $(UV)
	.ci/with-postgres .ci/with-services $(RUN) --extra cluster pytest -m services

lint: $(UV)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(RUN) lint-imports --no-logo

docs: $(UV)
	$(RUN) python -m liftline.week.dictionary > docs/tables.md
	$(RUN) python -m liftline.config.reference > docs/settings.md

.tools/bin/uv:
	python3 -m venv .tools
	.tools/bin/pip install --quiet uv
