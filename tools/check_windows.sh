#!/usr/bin/env bash
# Cross-builds a Windows wheel into dist/, and runs its primitives and the tests under Wine.
# Takes the host's meson build folder, whose primitives give the right bits, and pytest's arguments.
set -euo pipefail
host_kernels=$(realpath "$1")/src/fastlinkage/_kernels
shift
cd "$(dirname "$0")/.."
tools/require.sh wine:wine clang-19:clang-19 ld.lld-19:lld-19 \
  x86_64-w64-mingw32-g++-win32:g++-mingw-w64-x86-64-win32
work=$PWD/build/windows
source tools/cross.sh
[ -d "$prefix" ] || fetch_python win-64

# Clang, because GCC misaligns the AVX registers that it spills on Windows (GCC bug 54412).
target=--target=x86_64-w64-mingw32
describe_platform windows x86_64 <<END
c = ['clang-19', '$target']
cpp = ['clang++-19', '$target']
c_ld = 'lld'
cpp_ld = 'lld'
ar = 'x86_64-w64-mingw32-ar'
END
build_wheel win-amd64 .cp311-win_amd64.pyd include \
  '{"dynamic": "libs/python311.lib", "link_extensions": true}'
install_for_tests "$prefix/Lib/site-packages" --platform win_amd64
mkdir -p dist
cp "$work"/dist/*.whl dist

# NumPy needs functions of Microsoft's C library that Wine's lacks. Conda's Python brings it.
export WINEPREFIX=$work/prefix WINEDEBUG=-all WINEDLLOVERRIDES='ucrtbase=n,b;mscoree,mshtml='
export WINEPATH=$prefix/Library/bin
[ -d "$WINEPREFIX" ] || wine winecfg -v win10
# Rust's library, and so Polars, needs one function that Wine 8 lacks.
x86_64-w64-mingw32-gcc-win32 -shared -x c - -o "$prefix/bcryptprimitives.dll" <<END
#include <windows.h>
#include <ntsecapi.h>
__declspec(dllexport) BOOL ProcessPrng(BYTE *out, SIZE_T count) { return RtlGenRandom(out, count); }
END

digest=(-O2 -ffp-contract=off -Isrc/fastlinkage/_kernels/base/native tools/digest_primitives.c)
kernels=build/windows/build/src/fastlinkage/_kernels
cc "${digest[@]}" "$host_kernels"/libdispatch.a "$host_kernels"/libsimd_*.a -lm -o "$work/digest"
clang-19 $target -fuse-ld=lld "${digest[@]}" $kernels/libdispatch.a $kernels/libsimd_*.a \
  -o "$work/digest.exe"
"$work/digest" > "$work/host.txt"
wine "$work/digest.exe" | diff --strip-trailing-cr "$work/host.txt" -
echo "same bits on Windows"

compare_results wine "$prefix/python.exe"
wine "$prefix/python.exe" -m pytest -q "${installed_tests[@]}" "$@" < /dev/null 2>&1 | cat
