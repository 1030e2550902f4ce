/* The kernels for any processor: SSE2 on x86-64, and NEON on ARM. Also what the loader asks before it chooses. */
#define LANES 4
#define VARIANT(name) name##_baseline
#include "kernels.h"

/* Raised whenever a kernel is added or its arguments change, together with INTERFACE in __init__.py. */
int interface(void) { return 6; }

/* The lanes of the widest variant that this processor and its operating system can run. */
int widest_lanes(void) {
#ifdef __x86_64__
#define HAS __builtin_cpu_supports
    if (HAS("avx2") && HAS("fma") && HAS("bmi"))
        return HAS("avx512f") && HAS("avx512dq") && HAS("avx512vl") && HAS("avx512bw") ? 16 : 8;
#endif
    return 4;
}
