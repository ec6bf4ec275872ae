#include <stddef.h>

#include "simd.h"

extern const Primitives primitives_baseline, primitives_popcnt, primitives_avx2, primitives_avx512,
    primitives_vnni, primitives_vpopcnt;

#define HAS(feature) __builtin_cpu_supports(feature)

const Primitives *supported_primitives(int rank)
{
    /* Each set is built with the flags of those before it, and with what it adds. */
    const struct { const Primitives *primitives; int has_additions; } sets[] = {
        {&primitives_baseline, 1},
#ifdef __x86_64__
        {&primitives_popcnt, HAS("popcnt")},
        {&primitives_avx2, HAS("avx2") && HAS("fma")},
        {&primitives_avx512,
         HAS("avx512f") && HAS("avx512dq") && HAS("avx512vl") && HAS("avx512bw")},
        {&primitives_vnni, HAS("avx512vnni")},
        {&primitives_vpopcnt, HAS("avx512vpopcntdq")},
#endif
        {NULL, 0},
    };
    for (int set = 0; set <= rank; ++set)
        if (!sets[set].has_additions)
            return NULL;
    return sets[rank].primitives;
}
