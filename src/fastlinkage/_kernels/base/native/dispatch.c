#include <stddef.h>

#include "simd.h"

extern const Primitives primitives_baseline, primitives_popcnt, primitives_avx2, primitives_avx512,
    primitives_vnni, primitives_vpopcnt, primitives_dotprod;

#define HAS(feature) __builtin_cpu_supports(feature)

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#define HAS_DOT_PRODUCT ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0)
#elif defined(__ARM_FEATURE_DOTPROD)
#define HAS_DOT_PRODUCT 1 /* as on all of Apple's processors */
#else
#define HAS_DOT_PRODUCT 0
#endif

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
#elif defined(__aarch64__)
        {&primitives_dotprod, HAS_DOT_PRODUCT},
#endif
        {NULL, 0},
    };
    for (int set = 0; set <= rank; ++set)
        if (!sets[set].has_additions)
            return NULL;
    return sets[rank].primitives;
}
