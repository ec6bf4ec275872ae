#!/usr/bin/env bash
# Cross-builds a Windows wheel into dist/, and runs its primitives and the tests under Wine.
# Takes the host's meson build folder, whose primitives give the right bits, and pytest's arguments.
set -euo pipefail
host_kernels=$(realpath "$1")/src/fastlinkage/_kernels
shift
cd "$(dirname "$0")/.."
tools/require.sh wine:wine clang-19:clang-19 ld.lld-19:lld-19 \
  x86_64-w64-mingw32-g++-win32:g++-mingw-w64-x86-64-win32
command -v micromamba > /dev/null || { echo "This needs micromamba, for a Windows Python" >&2; exit 1; }
# The wheel takes its tag from this Python, and Python 3.12 does not start NumPy under Wine 8.
python -c 'import sys; sys.exit(None if sys.version_info[:2] == (3, 11) else "This needs Python 3.11")'
work=$PWD/build/wine
prefix=$work/python
mkdir -p "$work"

install() {
  python -m pip install --quiet --no-compile --target "$prefix/Lib/site-packages" --upgrade \
    --platform win_amd64 --only-binary :all: "$@"
}

if [ ! -e "$work/installed" ]; then
  micromamba create --quiet --yes --prefix "$prefix" --platform win-64 -c conda-forge python=3.11
  # pip reads markers for this system, so it would leave out the first three.
  install colorama psutil tzdata numpy pyarrow tqdm \
    pytest matplotlib networkx openpyxl pandas scikit-learn
  touch "$work/installed"
fi

# Clang, because GCC misaligns the AVX registers that it spills on Windows (GCC bug 54412).
target=--target=x86_64-w64-mingw32
cat > "$work/cross.ini" <<END
[binaries]
c = ['clang-19', '$target']
cpp = ['clang++-19', '$target']
c_ld = 'lld'
cpp_ld = 'lld'
ar = 'x86_64-w64-mingw32-ar'
python = '$(command -v python)'
[host_machine]
system = 'windows'
cpu_family = 'x86_64'
cpu = 'x86_64'
endian = 'little'
END
# PEP 739 describes a Python that the build cannot run.
cat > "$work/build-details.json" <<END
{
  "schema_version": "1.0",
  "base_prefix": "$prefix",
  "platform": "win-amd64",
  "language": {"version": "3.11"},
  "implementation": {"name": "cpython"},
  "abi": {"flags": [], "extension_suffix": ".cp311-win_amd64.pyd", "stable_abi_suffix": ".pyd"},
  "libpython": {"dynamic": "libs/python311.lib", "link_extensions": true},
  "c_api": {"headers": "include"}
}
END
_PYTHON_HOST_PLATFORM=win-amd64 python -m pip wheel --quiet --no-build-isolation --no-deps \
  --wheel-dir dist . -Cbuild-dir=build/windows -Csetup-args=--cross-file="$work/cross.ini" \
  -Csetup-args=-Dpython.build_config="$work/build-details.json" ${BUILD_FLAGS:-}
install --no-deps dist/fastlinkage-*-cp311-win_amd64.whl

# NumPy needs functions of Microsoft's C library that Wine's lacks. Conda's Python brings it.
export WINEPREFIX=$work/prefix WINEDEBUG=-all WINEDLLOVERRIDES='ucrtbase=n,b;mscoree,mshtml='
export WINEPATH=$prefix/Library/bin
[ -d "$WINEPREFIX" ] || wine winecfg -v win10

digest=(-O2 -ffp-contract=off -Isrc/fastlinkage/_kernels/base/native tools/digest_primitives.c)
kernels=build/windows/src/fastlinkage/_kernels
cc "${digest[@]}" "$host_kernels"/libdispatch.a "$host_kernels"/libsimd_*.a -lm -o "$work/digest"
clang-19 $target -fuse-ld=lld "${digest[@]}" $kernels/libdispatch.a $kernels/libsimd_*.a \
  -o "$work/digest.exe"
"$work/digest" > "$work/host.txt"
wine "$work/digest.exe" | diff --strip-trailing-cr "$work/host.txt" -
echo "same bits on Windows"

wine "$prefix/python.exe" -m pytest -q "$@" < /dev/null 2>&1 | cat
