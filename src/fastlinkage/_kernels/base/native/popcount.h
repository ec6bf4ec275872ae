/* Counting the bits that rows share, once per instruction set and chosen at run time. */
#ifndef FASTLINKAGE_POPCOUNT_H
#define FASTLINKAGE_POPCOUNT_H

#include <stddef.h>
#include <stdint.h>

/* One row meets this many others at once, so each of its words is loaded once for them all. */
enum { GROUP = 4 };

typedef struct {
    const char *name;
    void (*count_shared)(const uint64_t *row, const uint64_t *const *others, int64_t n_others,
                         int64_t n_words, double *out);
} BitCounter;

#define INLINE static inline __attribute__((always_inline))

/* The instructions that this becomes depend on the function that it is inlined into. */
INLINE void add_shared(const uint64_t *row, const uint64_t *const *others, int64_t first,
                       int64_t last, double *out)
{
    int64_t counts[GROUP] = {0};
    for (int64_t word = first; word < last; ++word)
        for (int k = 0; k < GROUP; ++k)
            counts[k] += __builtin_popcountll(row[word] & others[k][word]);
    for (int k = 0; k < GROUP; ++k)
        out[k] += counts[k];
}

#define COUNT_SHARED(name, add_group)                                                       \
    void name(const uint64_t *row, const uint64_t *const *others, int64_t n_others,         \
              int64_t n_words, double *out)                                                 \
    {                                                                                       \
        for (int64_t first = 0; first < n_others; first += GROUP) {                         \
            for (int k = 0; k < GROUP; ++k)                                                 \
                out[first + k] = 0;                                                         \
            add_group(row, others + first, 0, n_words, out + first);                        \
        }                                                                                   \
    }

static COUNT_SHARED(count_shared_baseline, add_shared)

#ifdef __x86_64__
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2,popcnt")))
#define AVX512 __attribute__((target("avx512f,avx512dq,avx512vl,avx512vpopcntdq,popcnt")))

/* The sum of each of four vectors' four counts. A count must be below 2^31. */
AVX2 INLINE __m256d lane_sums(const __m256i counts[GROUP])
{
    __m256i ab = counts[0] | _mm256_slli_epi64(counts[1], 32);
    __m256i cd = counts[2] | _mm256_slli_epi64(counts[3], 32);
    __m256i halves = _mm256_add_epi32(_mm256_unpacklo_epi64(ab, cd), _mm256_unpackhi_epi64(ab, cd));
    return _mm256_cvtepi32_pd(
        _mm_add_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1)));
}

/* AVX2 cannot count bits, but it can look up the counts of 32 half-bytes at once. */
AVX2 INLINE void add_shared_by_table(const uint64_t *row, const uint64_t *const *others,
                                     int64_t word, int64_t last, double *out)
{
    /* A step adds at most 8 to a byte, so 31 steps cannot overflow it. */
    enum { WORDS = 4, MOST_STEPS = 31 };
    const __m256i table = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
    const __m256i half = _mm256_set1_epi8(0x0f), zero = _mm256_setzero_si256();

    while (word + WORDS <= last) {
        __m256i counts[GROUP] = {zero, zero, zero, zero};
        for (int step = 0; step < MOST_STEPS && word + WORDS <= last; ++step, word += WORDS) {
            __m256i a = _mm256_loadu_si256((const __m256i *)(row + word));
            __m256i low = a & half, high = _mm256_srli_epi64(a, 4) & half;
            for (int k = 0; k < GROUP; ++k) {
                __m256i b = _mm256_loadu_si256((const __m256i *)(others[k] + word));
                __m256i lows = _mm256_shuffle_epi8(table, low & b);
                __m256i highs = _mm256_shuffle_epi8(table, high & _mm256_srli_epi64(b, 4));
                counts[k] = _mm256_add_epi8(counts[k], _mm256_add_epi8(lows, highs));
            }
        }
        for (int k = 0; k < GROUP; ++k)
            counts[k] = _mm256_sad_epu8(counts[k], zero);
        _mm256_storeu_pd(out, _mm256_loadu_pd(out) + lane_sums(counts));
    }
    if (word < last)
        add_shared(row, others, word, last, out);
}

__attribute__((target("popcnt"))) static COUNT_SHARED(count_shared_popcnt, add_shared)
AVX2 static COUNT_SHARED(count_shared_avx2, add_shared_by_table)
AVX512 static COUNT_SHARED(count_shared_avx512, add_shared)

#undef AVX2
#undef AVX512
#endif

#undef COUNT_SHARED
#undef INLINE

/* The rank-th counter that this processor runs, slowest first; NULL past the last. */
static const BitCounter *supported_counter(int rank)
{
    static const BitCounter counters[] = {
        {"baseline", count_shared_baseline},
#ifdef __x86_64__
        {"popcnt", count_shared_popcnt},
        {"avx2", count_shared_avx2},
        {"avx512", count_shared_avx512},
#endif
    };
    int count = 1;
#ifdef __x86_64__
    if (__builtin_cpu_supports("popcnt"))
        count = 2;
    if (count == 2 && __builtin_cpu_supports("avx2"))
        count = 3;
    if (count == 3 && __builtin_cpu_supports("avx512vpopcntdq")
        && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
        count = 4;
#endif
    return rank < count ? &counters[rank] : NULL;
}

#endif
