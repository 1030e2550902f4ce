/* LANES floats at a time, in the vector extension that GCC and Clang share. A few helpers name instructions, where the
   compilers do not find them; each also has a plain form. */
#pragma once
#include "common.h"
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

typedef float vec __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef int32_t ivec __attribute__((vector_size(4 * LANES), aligned(4), may_alias));

/* A list of LANES indices: these four, then the same in each further group of four lanes. */
#if LANES == 4
#define BY_FOURS(a, b, c, d) a, b, c, d
#elif LANES == 8
#define BY_FOURS(a, b, c, d) a, b, c, d, a + 4, b + 4, c + 4, d + 4
#else
#define BY_FOURS(a, b, c, d) a, b, c, d, a + 4, b + 4, c + 4, d + 4, a + 8, b + 8, c + 8, d + 8, a + 12, b + 12, c + 12, d + 12
#endif
#ifdef __clang__
#define SHUFFLE(x, y, a, b, c, d) __builtin_shufflevector(x, y, BY_FOURS(a, b, c, d))
#else
#define SHUFFLE(x, y, a, b, c, d) __builtin_shuffle(x, y, (ivec){BY_FOURS(a, b, c, d)})
#endif

#define LANE_NUMBERS ((ivec){BY_FOURS(0, 1, 2, 3)})
#define SPLAT(x) ((float)(x) - (vec){0})
#define PICK(mask, a, b) ((vec)(((mask) & (ivec)(a)) | (~(mask) & (ivec)(b))))

/* The value, in a register. GCC would otherwise load it again for each of its uses. */
INLINE vec held(vec value) {
#if defined(USE_AVX512) || defined(USE_AVX2)
    __asm__("" : "+v"(value));
#endif
    return value;
}

/* b where either is NaN. */
INLINE vec vmax(vec a, vec b) {
#if defined(USE_AVX512)
    return _mm512_max_ps(a, b);
#elif defined(USE_AVX2)
    return _mm256_max_ps(a, b);
#else
    vec r;
    for (int l = 0; l < LANES; l++) r[l] = a[l] > b[l] ? a[l] : b[l];
    return r;
#endif
}

/* b where either is NaN. */
INLINE vec vmin(vec a, vec b) {
#if defined(USE_AVX512)
    return _mm512_min_ps(a, b);
#elif defined(USE_AVX2)
    return _mm256_min_ps(a, b);
#else
    vec r;
    for (int l = 0; l < LANES; l++) r[l] = a[l] < b[l] ? a[l] : b[l];
    return r;
#endif
}

/* Bit l is set if a[l] >= b[l]. */
INLINE uint64_t lanes_reaching(vec a, vec b) {
#if defined(USE_AVX512)
    return _mm512_cmp_ps_mask(a, b, _CMP_GE_OQ);
#elif defined(USE_AVX2)
    return _mm256_movemask_ps((vec)(a >= b));
#elif defined(__x86_64__) && LANES == 4
    return _mm_movemask_ps((vec)(a >= b));
#else
    uint64_t bits = 0;
    for (int l = 0; l < LANES; l++) bits |= (uint64_t)(a[l] >= b[l]) << l;
    return bits;
#endif
}

/* A vector from a row that has `count` floats left. Lanes past its end are 0. */
INLINE vec load_some(const float *row, idx count) {
    if (count >= LANES) return *(const vec *)row;
#if defined(USE_AVX512)
    return _mm512_maskz_loadu_ps((1 << count) - 1, row);
#elif defined(USE_AVX2)
    return _mm256_maskload_ps(row, (__m256i)(LANE_NUMBERS < (int32_t)count));
#else
    float some[LANES] = {0};
    return *(vec *)memcpy(some, row, count * sizeof(float));
#endif
}

/* Store as many lanes as fit in a row that has `count` floats left. */
INLINE void store_some(float *row, idx count, vec value) {
    if (count >= LANES) *(vec *)row = value;
#if defined(USE_AVX512)
    else _mm512_mask_storeu_ps(row, (1 << count) - 1, value);
#else
    else memcpy(row, &(vec[]){value}, count * sizeof(float));
#endif
}

/* Four floats from place `at` of rows[0], then of rows[4], and so on. */
INLINE vec load_fours(const float *const *rows, idx at) {
#if defined(USE_AVX512)
    __m512 r = _mm512_insertf32x4(_mm512_castps128_ps512(_mm_loadu_ps(rows[0] + at)), _mm_loadu_ps(rows[4] + at), 1);
    return _mm512_insertf32x4(_mm512_insertf32x4(r, _mm_loadu_ps(rows[8] + at), 2), _mm_loadu_ps(rows[12] + at), 3);
#elif defined(USE_AVX2)
    return _mm256_insertf128_ps(_mm256_castps128_ps256(_mm_loadu_ps(rows[0] + at)), _mm_loadu_ps(rows[4] + at), 1);
#else
    vec r;
    for (int l = 0; l < LANES; l += 4) memcpy((float *)&r + l, rows[l] + at, 4 * sizeof(float));
    return r;
#endif
}

/* Transpose each square that a group of four lanes makes in the four vectors. */
INLINE void transpose_fours(vec a, vec b, vec c, vec d, vec *out) {
    vec ab = SHUFFLE(a, b, 0, LANES, 1, LANES + 1), ab_next = SHUFFLE(a, b, 2, LANES + 2, 3, LANES + 3);
    vec cd = SHUFFLE(c, d, 0, LANES, 1, LANES + 1), cd_next = SHUFFLE(c, d, 2, LANES + 2, 3, LANES + 3);
    out[0] = SHUFFLE(ab, cd, 0, 1, LANES, LANES + 1), out[1] = SHUFFLE(ab, cd, 2, 3, LANES + 2, LANES + 3);
    out[2] = SHUFFLE(ab_next, cd_next, 0, 1, LANES, LANES + 1);
    out[3] = SHUFFLE(ab_next, cd_next, 2, 3, LANES + 2, LANES + 3);
}

/* out[i][l] = rows[l][at + i], for i < count: each of LANES rows goes into one lane. */
INLINE void transpose(const float *const *rows, idx at, idx count, vec *out) {
    for (idx i = 0; i + 4 <= count; i += 4)
        transpose_fours(load_fours(rows, at + i), load_fours(rows + 1, at + i), load_fours(rows + 2, at + i),
                        load_fours(rows + 3, at + i), out + i);
    for (idx i = count & ~3; i < count; i++)
        for (int l = 0; l < LANES; l++) out[i][l] = rows[l][at + i];
}

/* out[l step + i] = x[i][l], for i < count and l < live: each lane goes back into a row. */
INLINE void untranspose(const vec *x, idx count, idx live, idx step, float *out) {
    idx i = 0;
    for (vec turned[4]; live == LANES && i + 4 <= count; i += 4) {
        transpose_fours(x[i], x[i + 1], x[i + 2], x[i + 3], turned);
#pragma GCC unroll 16
        for (int l = 0; l < LANES; l++)
            memcpy(out + l * step + i, (float *)(turned + l % 4) + l / 4 * 4, 4 * sizeof *out);
    }
    for (; i < count; i++)
        for (int l = 0; l < live; l++) out[l * step + i] = x[i][l];
}

INLINE float sum_lanes(vec a) {
    a += SHUFFLE(a, a, 2, 3, 0, 1), a += SHUFFLE(a, a, 1, 0, 3, 2);
    float sum = a[0];
    for (int l = 4; l < LANES; l += 4) sum += a[l];
    return sum;
}

INLINE float max_lanes(vec a) {
    a = vmax(a, SHUFFLE(a, a, 2, 3, 0, 1)), a = vmax(a, SHUFFLE(a, a, 1, 0, 3, 2));
    float peak = a[0];
    for (int l = 4; l < LANES; l += 4) peak = a[l] > peak ? a[l] : peak;
    return peak;
}

/* exp(x) for x <= 0, to 3e-7. Exactly 0 below -40: denormal posteriors would slow later products a hundredfold. */
INLINE vec vexp(vec x) {
    vec rounded = x * 1.44269504f + 12582912.0f; /* adding 1.5 * 2^23 leaves the nearest integer in the low bits */
    vec whole = rounded - 12582912.0f, f = x * 1.44269504f - whole;
    vec p = (((f * 0.00132647273f + 0.00967151305f) * f + 0.0555073375f) * f + 0.240222421f) * f + 0.693146978f;
    p = p * f + 1.0f; /* minimax for 2^f */
#if defined(USE_AVX512)
    return _mm512_maskz_scalef_ps(_mm512_cmp_ps_mask(x, SPLAT(-40), _CMP_GT_OQ), p, whole);
#else
    return (vec)(((ivec)p + ((ivec)rounded << 23)) & (x > -40.0f));
#endif
}

/* log(x) for normal x > 0: x = m 2^e with m near 1, and log m = 2 atanh((m - 1) / (m + 1)). */
INLINE vec vlog(vec x) {
    ivec e = ((ivec)x - 0x3f3504f3) >> 23;
    vec m = (vec)((ivec)x - (e << 23));
    vec s = (m - 1.0f) / (m + 1.0f), q = s * s;
    vec series = (((q * (2.0f / 9) + 2.0f / 7) * q + 2.0f / 5) * q + 2.0f / 3) * q + 2.0f;
    return __builtin_convertvector(e, vec) * 0.693147181f + s * series;
}
