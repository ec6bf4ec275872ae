PYTHON ?= python3
VENV ?= .venv
export PATH := $(abspath $(VENV))/bin:$(PATH)
export FASTLINKAGE_DATA := $(if $(DATA),$(abspath $(DATA)))

.PHONY: demo test lint bench asv clean

demo: $(VENV)/installed
	fastlinkage cluster examples/wine.csv -k 3 --method ward --standardize

test: $(VENV)/installed $(VENV)/group-test
	pytest -q

lint: $(VENV)/installed $(VENV)/group-lint
	ruff check .
	ruff format --check .
	cython-lint src/fastlinkage/_kernels/*.pyx src/fastlinkage/_kernels/*.pxd
	mypy

# make bench [ROW='name or pattern*'] [DATA=folder of real data sets]
bench: $(VENV)/installed $(VENV)/group-bench
	set -f; python -m asv_benchmarks.report $(ROW)

asv: $(VENV)/installed $(VENV)/group-bench
	cd asv_benchmarks && asv machine --yes && \
	  asv run --python=same --set-commit-hash=$$(git rev-parse HEAD) $(if $(ROW),--bench='$(ROW)')

clean:
	rm -rf $(VENV) build

$(VENV)/created:
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet 'pip>=25.1'
	touch $@

$(VENV)/group-%: pyproject.toml $(VENV)/created
	$(VENV)/bin/python -m pip install --quiet --group $*
	touch $@

# An editable install: importing the package rebuilds the kernels that have changed.
$(VENV)/installed: pyproject.toml $(VENV)/group-build
	$(VENV)/bin/python -m pip install --quiet --no-build-isolation --editable '.[all]' \
	  --config-settings=build-dir=build/$(notdir $(VENV))
	touch $@

.PRECIOUS: $(VENV)/group-%
