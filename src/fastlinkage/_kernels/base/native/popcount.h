// Counting the bits that rows share.
#ifndef FASTLINKAGE_POPCOUNT_H
#define FASTLINKAGE_POPCOUNT_H

#include "vector.h"

namespace {

// With AVX-512's VPOPCNTDQ the compiler vectorizes this loop.
inline void add_shared(const uint64_t *row, const uint64_t *const *others, Index first, Index last,
                       double *out)
{
    Index counts[BIT_ROWS] = {};
    for (Index word = first; word < last; ++word)
        for (int k = 0; k < BIT_ROWS; ++k)
            counts[k] += __builtin_popcountll(row[word] & others[k][word]);
    for (int k = 0; k < BIT_ROWS; ++k)
        out[k] += counts[k];
}

#if defined(__AVX2__) && !defined(__AVX512VPOPCNTDQ__)
// The sum of each of four vectors' four counts. A count must be below 2^31.
inline __m256d lane_sums(const __m256i counts[BIT_ROWS])
{
    __m256i ab = counts[0] | _mm256_slli_epi64(counts[1], 32);
    __m256i cd = counts[2] | _mm256_slli_epi64(counts[3], 32);
    __m256i halves = _mm256_add_epi32(_mm256_unpacklo_epi64(ab, cd), _mm256_unpackhi_epi64(ab, cd));
    return _mm256_cvtepi32_pd(
        _mm_add_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1)));
}

// AVX2 cannot count bits, but it can look up the counts of 32 half-bytes at once (Muła, Kurz and
// Lemire, "Faster population counts using AVX2 instructions", 2018). Returns the words counted.
inline Index add_shared_by_table(const uint64_t *row, const uint64_t *const *others, Index n_words,
                                 double *out)
{
    // A step adds at most 8 to a byte, so 31 steps cannot overflow it.
    constexpr int WORDS = 4, MOST_STEPS = 31;
    const __m256i table = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
    const __m256i half = _mm256_set1_epi8(0x0f), zero = _mm256_setzero_si256();

    Index word = 0;
    while (word + WORDS <= n_words) {
        __m256i counts[BIT_ROWS] = {zero, zero, zero, zero};
        for (int step = 0; step < MOST_STEPS && word + WORDS <= n_words; ++step, word += WORDS) {
            __m256i a = _mm256_loadu_si256((const __m256i *)(row + word));
            __m256i low = a & half, high = _mm256_srli_epi64(a, 4) & half;
            for (int k = 0; k < BIT_ROWS; ++k) {
                __m256i b = _mm256_loadu_si256((const __m256i *)(others[k] + word));
                __m256i lows = _mm256_shuffle_epi8(table, low & b);
                __m256i highs = _mm256_shuffle_epi8(table, high & _mm256_srli_epi64(b, 4));
                counts[k] = _mm256_add_epi8(counts[k], _mm256_add_epi8(lows, highs));
            }
        }
        for (int k = 0; k < BIT_ROWS; ++k)
            counts[k] = _mm256_sad_epu8(counts[k], zero);
        _mm256_storeu_pd(out, _mm256_loadu_pd(out) + lane_sums(counts));
    }
    return word;
}
#else
inline Index add_shared_by_table(const uint64_t *, const uint64_t *const *, Index, double *)
{
    return 0;
}
#endif

void count_shared(const uint64_t *row, const uint64_t *const *others, Index n_others,
                  Index n_words, double *out)
{
    for (Index first = 0; first < n_others; first += BIT_ROWS) {
        for (int k = 0; k < BIT_ROWS; ++k)
            out[first + k] = 0;
        Index counted = add_shared_by_table(row, others + first, n_words, out + first);
        if (counted < n_words)
            add_shared(row, others + first, counted, n_words, out + first);
    }
}

}  // namespace
#endif
