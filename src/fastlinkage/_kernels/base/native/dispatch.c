#include <stddef.h>

#include "simd.h"

extern const Primitives primitives_baseline, primitives_avx2, primitives_avx512, primitives_vnni;

const Primitives *supported_primitives(int rank)
{
    if (rank == 0)
        return &primitives_baseline;
#ifdef __x86_64__
    if (rank == 1 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return &primitives_avx2;
    if (rank == 2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq")
        && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw"))
        return &primitives_avx512;
    if (rank == 3 && supported_primitives(2) && __builtin_cpu_supports("avx512vnni"))
        return &primitives_vnni;
#endif
    return NULL;
}
