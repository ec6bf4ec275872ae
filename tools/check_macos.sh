#!/usr/bin/env bash
# Compiles and links the kernels for macOS, with Zig's Clang and its stubs of Apple's C library.
# Takes arm64 or x86_64. Nothing here can run them.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$PWD/build/macos-$1
source tools/cross.sh
[ -d "$prefix" ] || fetch_python "osx-${1/x86_/}"

processor=${1/arm/aarch}
zig=$(python -c 'import ziglang; print(ziglang.__path__[0])')/zig
cross_build darwin "$processor" "macosx-11.0-$1" .cpython-311-darwin.so <<END
c = ['$zig', 'cc', '--target=$processor-macos.11.0']
cpp = ['$zig', 'c++', '--target=$processor-macos.11.0']
ar = ['$zig', 'ar']
END

# A module finds Python's functions when it is loaded, so the linker passes over any that it lacks.
tools/require.sh llvm-nm-19:llvm-19
llvm-nm-19 --format=darwin "$work"/build/src/fastlinkage/_kernels/*.so > "$work/symbols.txt"
grep -q ' _PyModuleDef_Init (dynamically looked up)' "$work/symbols.txt"
if grep 'dynamically looked up' "$work/symbols.txt" | grep -v ' __\?Py'; then
  exit 1
fi
echo "linked for macOS on $1"
