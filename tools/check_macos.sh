#!/usr/bin/env bash
# Compiles and links the kernels for macOS, with Zig's Clang and its stubs of Apple's C library.
# Takes arm64 or x86_64. Nothing here can run them.
set -euo pipefail
cd "$(dirname "$0")/.."
tools/require.sh llvm-nm-19:llvm-19
work=$PWD/build/macos-$1
source tools/cross.sh
[ -d "$prefix" ] || fetch_python "osx-${1/x86_/}"

processor=${1/arm/aarch}
zig=$(python -c 'import ziglang; print(ziglang.__path__[0])')/zig
# Meson cannot be told of another Python for macOS, so its headers go before this one's.
flags="'--target=$processor-macos.11.0', '-fno-sanitize=all', '-I$prefix/include/python3.11'"
describe_platform darwin "$processor" <<END
c = ['$zig', 'cc', $flags]
cpp = ['$zig', 'c++', $flags]
ar = ['$zig', 'ar']
END
meson setup --reconfigure --cross-file "$work/cross.ini" -Doptimization="${OPTIMIZATION:-3}" \
  "$work/build"
ninja -C "$work/build"

# A module finds Python's functions when it is loaded, so the linker passes over any that it lacks.
llvm-nm-19 --format=darwin "$work"/build/src/fastlinkage/_kernels/*.so > "$work/symbols.txt"
grep -q 'external _malloc (from libSystem)' "$work/symbols.txt"
if grep '(undefined)' "$work/symbols.txt" | grep -v -e ' __\?Py' -e '(from lib'; then
  exit 1
fi
echo "linked for macOS on $1"
