#!/usr/bin/env bash
# Builds a manylinux wheel into dist/, installs it with no compiler, and runs the README on it.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$PWD/build/manylinux
rm -rf "$work"

python -m pip wheel --quiet --no-build-isolation --no-deps --wheel-dir "$work/built" . \
  -Cbuild-dir=build/wheel ${BUILD_FLAGS:-}
auditwheel repair --strip --wheel-dir "$work/repaired" "$work"/built/*.whl

python -m venv "$work/venv"
PATH=$work/venv/bin python -m pip install --quiet --only-binary :all: "$work"/repaired/*.whl
PATH=$work/venv/bin python tools/run_readme.py
mkdir -p dist
cp -v "$work"/repaired/*.whl dist
