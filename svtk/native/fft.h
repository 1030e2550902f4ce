/* LANES Fourier transforms at once, one in each lane, so that no step has to shuffle them. */
#pragma once
#include "simd.h"

typedef struct {
    vec re, im;
} Complex;

/* The tables for a transform of n points, a power of two. */
typedef struct {
    idx n;
    const int32_t *reversed; /* the numbers below n, with their bits reversed */
    const float *roots;      /* the real and imaginary parts of exp(-i pi k / n), for k < 2n */
} Fft;

INLINE Complex load(const Complex *z) { return (Complex){held(z->re), held(z->im)}; }

INLINE Complex rotate(Complex z, const float *root) {
    return (Complex){z.re * root[0] - z.im * root[1], z.re * root[1] + z.im * root[0]};
}

/* Join the k-th points of four transforms into z[0], z[size], z[2 size] and z[3 size]. The transforms are of the
   samples whose places leave the remainders zero, two, one and three. */
INLINE void butterfly(Complex *z, idx size, Complex zero, Complex two, Complex one, Complex three) {
    Complex sum = {zero.re + two.re, zero.im + two.im}, difference = {zero.re - two.re, zero.im - two.im};
    Complex odd_sum = {one.re + three.re, one.im + three.im}, turned = {one.im - three.im, three.re - one.re};
    z[0] = (Complex){sum.re + odd_sum.re, sum.im + odd_sum.im};
    z[size] = (Complex){difference.re + turned.re, difference.im + turned.im};
    z[2 * size] = (Complex){sum.re - odd_sum.re, sum.im - odd_sum.im};
    z[3 * size] = (Complex){difference.re - turned.re, difference.im - turned.im};
}

/* Join each four neighbouring transforms of `size` points into one. */
INLINE void join_fours(Complex *z, idx n, idx size, const float *roots) {
    for (Complex *p = z; p < z + n; p += 4 * size) {
        butterfly(p, size, load(p), load(p + size), load(p + 2 * size), load(p + 3 * size));
        for (idx k = 1, step = n >> __builtin_ctzll(size); k < size; k++)
            butterfly(p + k, size, load(p + k), rotate(load(p + k + size), roots + 2 * k * step),
                      rotate(load(p + k + 2 * size), roots + k * step),
                      rotate(load(p + k + 3 * size), roots + 3 * k * step));
    }
}

/* Transform each eight points, in one pass over them. */
INLINE void join_eights(Complex *z, idx n, const float *roots) {
    for (Complex *p = z; p < z + n; p += 8) {
        Complex sums[4], differences[4];
        for (int i = 0; i < 4; i++) {
            Complex x = load(p + 2 * i), y = load(p + 2 * i + 1);
            sums[i] = (Complex){x.re + y.re, x.im + y.im}, differences[i] = (Complex){x.re - y.re, x.im - y.im};
        }
        butterfly(p, 2, sums[0], sums[1], sums[2], sums[3]);
        butterfly(p + 1, 2, differences[0], (Complex){differences[1].im, -differences[1].re},
                  rotate(differences[2], roots + n / 2), rotate(differences[3], roots + 3 * n / 2));
    }
}

/* In-place radix-4 FFT of n >= 4 points given in bit-reversed order. */
INLINE void fft(const Fft *f, Complex *z) {
    const float *roots = f->roots;
    idx n = f->n, size = __builtin_ctzll(n) % 2 ? 8 : 4;
    if (size == 8) join_eights(z, n, roots);
    else join_fours(z, n, 1, roots);
    for (; size < n; size *= 4) join_fours(z, n, size, roots);
}
