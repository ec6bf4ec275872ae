# What the builds for other platforms share. They set `work`, their own folder, and source this.
# shellcheck shell=bash disable=SC2154
prefix=$work/python
mkdir -p "$work"
export TESTS_ARE_EMULATED=1
# pytest cannot collect the docstrings in src/ when the package is imported from a wheel.
# shellcheck disable=SC2034
installed_tests=(-o testpaths=tests)
command -v micromamba > /dev/null || { echo "This needs micromamba, for a Python" >&2; exit 1; }
# The wheel takes its tag from this Python, and Python 3.12 does not start NumPy under Wine 8.
python -c 'import sys; sys.exit(None if sys.version_info[:2] == (3, 11) else "This needs Python 3.11")'

# Takes conda's name of the platform.
fetch_python() {
  CONDA_OVERRIDE_GLIBC=2.36 CONDA_OVERRIDE_OSX=13 micromamba create --quiet --yes \
    --prefix "$prefix" --platform "$1" -c conda-forge python=3.11
}

# Takes meson's names of the system and the processor. Reads the compilers from standard input.
describe_platform() {
  cat > "$work/cross.ini" <<END
[binaries]
$(cat)
python = '$(command -v python)'
[host_machine]
system = '$1'
cpu_family = '$2'
cpu = '$2'
endian = 'little'
END
}

# Takes Python's name of the platform, its suffix of modules, its headers, and PEP 739's
# "libpython". The wheel goes in $work/dist.
build_wheel() {
  # PEP 739 describes a Python that the build cannot run.
  cat > "$work/build-details.json" <<END
{
  "schema_version": "1.0",
  "base_prefix": "$prefix",
  "platform": "$1",
  "language": {"version": "3.11"},
  "implementation": {"name": "cpython"},
  "abi": {"flags": [], "extension_suffix": "$2", "stable_abi_suffix": ".abi3.${2##*.}"},
  "libpython": $4,
  "c_api": {"headers": "$3"}
}
END
  # shellcheck disable=SC2086
  _PYTHON_HOST_PLATFORM=$1 python -m pip wheel --quiet --no-build-isolation --no-deps \
    --wheel-dir "$work/dist" . -Cbuild-dir="$work/build" \
    -Csetup-args=--cross-file="$work/cross.ini" \
    -Csetup-args=-Dpython.build_config="$work/build-details.json" ${BUILD_FLAGS:-}
}

# Takes the folder of packages, and pip's platforms. Installs the wheel, and what the tests need.
install_for_tests() {
  local pip=(python -m pip install --quiet --only-binary :all: --target "$1")
  pip+=("${@:2}")
  if [ ! -e "$work/installed" ]; then
    # pip reads markers for this system, so it would leave out what only Windows needs.
    "${pip[@]}" --group test "$(echo "$work"/dist/*.whl)[all]" colorama psutil tzdata
    touch "$work/installed"
  fi
  "${pip[@]}" --upgrade --no-deps "$work"/dist/*.whl
}

# Takes the command of the other platform's Python.
compare_results() {
  python tools/digest_results.py > "$work/results.txt"
  # Python does not start under Wine if its errors go to a file.
  "$@" tools/digest_results.py < /dev/null 2>&1 | diff --strip-trailing-cr "$work/results.txt" -
  echo "same results as on this machine"
}
