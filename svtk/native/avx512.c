/* The kernels for x86-64 processors with AVX-512. */
#include "common.h"

#ifdef __x86_64__
#include <immintrin.h>

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx512f,avx512dq,avx512vl,avx512bw,avx2,fma,bmi"))), apply_to = function)
#else
#pragma GCC target("avx512f,avx512dq,avx512vl,avx512bw,avx2,fma,bmi")
#endif

#define USE_AVX512
#define LANES 16
#define VARIANT(name) name##_avx512
#include "kernels.h"

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
