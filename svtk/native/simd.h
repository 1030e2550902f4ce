/* Eight floats at a time, in the vector extension that GCC and Clang share. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define LANES 8
typedef float vec __attribute__((vector_size(32), aligned(4), may_alias));
typedef int32_t ivec __attribute__((vector_size(32), aligned(4), may_alias));
typedef int64_t idx;

/* A cluster's nodes differ, so the instruction set is chosen at load time, not at build time. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && __GNUC__ >= 12
#define KERNEL __attribute__((target_clones("arch=x86-64-v3", "default")))
#elif defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define KERNEL __attribute__((target_clones("fma", "default")))
#else
#define KERNEL
#endif
#define INLINE static inline __attribute__((always_inline))

#define SPLAT(x) ((float)(x) - (vec){0})
#define PICK(mask, a, b) ((vec)(((mask) & (ivec)(a)) | (~(mask) & (ivec)(b))))

INLINE idx smaller(idx a, idx b) { return a < b ? a : b; }

INLINE vec vmax(vec a, vec b) {
    vec r;
    for (int l = 0; l < LANES; l++) r[l] = a[l] > b[l] ? a[l] : b[l];
    return r;
}

INLINE float sum_lanes(vec a) { return ((a[0] + a[1]) + (a[2] + a[3])) + ((a[4] + a[5]) + (a[6] + a[7])); }

/* exp(x) for x <= 0, to 3e-7. Exactly 0 below -40: denormal posteriors would slow later products a hundredfold. */
INLINE vec vexp(vec x) {
    vec rounded = x * 1.44269504f + 12582912.0f; /* adding 1.5 * 2^23 leaves the nearest integer in the low bits */
    vec n = rounded - 12582912.0f;
    vec r = x - n * 0.693359375f + n * 2.12194440e-4f;
    vec p = r * (1.0f / 720) + 1.0f / 120;
    p = ((((p * r + 1.0f / 24) * r + 1.0f / 6) * r + 0.5f) * r + 1.0f) * r + 1.0f;
    return (vec)(((ivec)p + ((ivec)rounded << 23)) & (x > -40.0f));
}

/* log(x) for normal x > 0: x = m 2^e with m near 1, and log m = 2 atanh((m - 1) / (m + 1)). */
INLINE vec vlog(vec x) {
    ivec e = ((ivec)x - 0x3f3504f3) >> 23;
    vec m = (vec)((ivec)x - (e << 23));
    vec s = (m - 1.0f) / (m + 1.0f), q = s * s;
    vec series = (((q * (2.0f / 9) + 2.0f / 7) * q + 2.0f / 5) * q + 2.0f / 3) * q + 2.0f;
    return __builtin_convertvector(e, vec) * 0.693147181f + s * series;
}
