#!/usr/bin/env bash
# Cross-builds a wheel for Linux on AArch64, and runs the tests under qemu. Takes pytest's arguments.
set -euo pipefail
cd "$(dirname "$0")/.."
tools/require.sh qemu-aarch64:qemu-user aarch64-linux-gnu-g++:g++-aarch64-linux-gnu
work=$PWD/build/arm
source tools/cross.sh
[ -d "$prefix" ] || fetch_python linux-aarch64

describe_platform linux aarch64 <<END
c = 'aarch64-linux-gnu-gcc'
cpp = 'aarch64-linux-gnu-g++'
ar = 'aarch64-linux-gnu-ar'
END
build_wheel linux-aarch64 .cpython-311-aarch64-linux-gnu.so include/python3.11 \
  '{"link_extensions": false}'
install_for_tests "$prefix/lib/python3.11/site-packages" \
  --platform={linux,manylinux2014,manylinux_2_24,manylinux_2_27,manylinux_2_28}_aarch64

# Python takes this script for its own executable, so the processes that it starts are emulated too.
cat > "$prefix/bin/emulated" <<END
#!/bin/sh
exec qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu -0 "\$0" "$prefix/bin/python3.11" "\$@"
END
chmod +x "$prefix/bin/emulated"
compare_results "$prefix/bin/emulated"
"$prefix/bin/emulated" -m pytest -q "${installed_tests[@]}" "$@"
