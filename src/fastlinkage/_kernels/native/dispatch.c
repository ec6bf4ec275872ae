#include <stddef.h>

#include "simd.h"

extern const Primitives primitives_baseline, primitives_avx2, primitives_avx512;

const Primitives *supported_primitives(int rank)
{
    if (rank == 0)
        return &primitives_baseline;
#ifdef __x86_64__
    if (rank == 1 && __builtin_cpu_supports("avx2"))
        return &primitives_avx2;
    if (rank == 2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq")
        && __builtin_cpu_supports("avx512vl"))
        return &primitives_avx512;
#endif
    return NULL;
}
