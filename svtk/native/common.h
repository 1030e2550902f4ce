/* What every C file here uses. */
#pragma once
#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || __FINITE_MATH_ONLY__
#error "svtk cannot be built with -ffast-math or -Ofast: vexp relies on rounding, and the checks for overflow on NaN"
#endif

#define INLINE static inline __attribute__((always_inline))

typedef int64_t idx;

INLINE idx smaller(idx a, idx b) { return a < b ? a : b; }

INLINE idx round_up(idx a, idx step) { return (a + step - 1) / step * step; }

/* Memory that starts a cache line, or NULL. */
INLINE void *reserve(idx bytes) {
    void *memory;
    return posix_memalign(&memory, 64, bytes) ? NULL : memory;
}

/* The same, zeroed. */
INLINE void *allocate(idx bytes) {
    void *memory = reserve(bytes);
    return memory ? memset(memory, 0, bytes) : NULL;
}
