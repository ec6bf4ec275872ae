#!/usr/bin/env bash
# Compares the vector primitives on this x86-64 processor with older ones and Arm, under qemu.
# Takes the meson build folder, whose compiled primitives are the ones that a wheel would hold.
set -euo pipefail
kernels=$(realpath "$1")/src/fastlinkage/_kernels
cd "$(dirname "$0")/.."
native=src/fastlinkage/_kernels/base/native
work=build/processors
flags=(-O3 -ffp-contract=off -fno-math-errno -fno-trapping-math -I$native)
mkdir -p $work
tools/require.sh qemu-aarch64:qemu-user aarch64-linux-gnu-g++:g++-aarch64-linux-gnu

gcc "${flags[@]}" tools/digest_primitives.c "$kernels"/libdispatch.a "$kernels"/libsimd_*.a -lm \
  -o $work/x86-64
aarch64-linux-gnu-gcc "${flags[@]}" -DINSTRUCTION_SET=dotprod -march=armv8.2-a+dotprod \
  -fno-exceptions -c $native/simd.cpp -o $work/dotprod.o
aarch64-linux-gnu-gcc "${flags[@]}" -DINSTRUCTION_SET=baseline -fno-exceptions -static \
  tools/digest_primitives.c $native/dispatch.c $native/simd.cpp $work/dotprod.o -lm -o $work/arm

$work/x86-64 > $work/host.txt
for processor in core2duo Nehalem Haswell; do
  qemu-x86_64 -cpu $processor,check=off $work/x86-64 > $work/$processor.txt
done
# The first has no dot product, and the second has.
for processor in cortex-a53 neoverse-n1; do
  qemu-aarch64 -cpu $processor $work/arm > $work/$processor.txt
done
grep -q ^dotprod $work/neoverse-n1.txt

digests() { cut -d' ' -f2- "$work/$1.txt" | sort -u; }

for processor in host core2duo Nehalem Haswell cortex-a53 neoverse-n1; do
  diff <(digests host) <(digests $processor)
  test -z "$(digests $processor | cut -d' ' -f1 | uniq -d)"
  echo "same bits on $processor: $(cut -d' ' -f1 $work/$processor.txt | sort -u | xargs)"
done
