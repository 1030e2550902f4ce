/* The kernels for x86-64 processors with AVX2. */
#include "common.h"

#ifdef __x86_64__
#include <immintrin.h>

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2,fma,bmi"))), apply_to = function)
#else
#pragma GCC target("avx2,fma,bmi")
#endif

#define USE_AVX2
#define LANES 8
#define VARIANT(name) name##_avx2
#include "kernels.h"

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
