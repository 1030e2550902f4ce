/* A change of sample rate by a ratio of small whole numbers, as a convolution by overlap-save. */
#include "fft.h"

/* Each step takes `inputs` samples and gives `outputs`. With h[q][p] a filter that is zero beyond `reach` steps,
   y[j outputs + q] = sum over p and d of h[q][p][d] x[(j - d) inputs + p]. */
typedef struct {
    Fft fft;
    idx inputs, outputs, reach; /* reach is even */
    const float *responses;     /* outputs x n x inputs complex numbers: the filters' transforms, divided by n */
} Resampler;

/* Transform each phase p of 2 LANES blocks of x, which start `hop` steps apart, into z[p n:(p + 1) n]. The filters
   are real, so one block can be the real part of a lane and the next its imaginary part. */
INLINE void transform_blocks(const Resampler *r, const float *x, idx hop, Complex *z) {
    idx n = r->fft.n, inputs = r->inputs;
    const float *rows[LANES];
    for (int l = 0; l < LANES; l++) rows[l] = x + 2 * l * hop * inputs;
    vec re[4 * inputs], im[4 * inputs];
    for (idx j = 0; j < n; j += 4) {
        transpose(rows, j * inputs, 4 * inputs, re), transpose(rows, (hop + j) * inputs, 4 * inputs, im);
        for (idx p = 0; p < inputs; p++)
            for (int i = 0; i < 4; i++)
                z[p * n + r->fft.reversed[j + i]] = (Complex){re[i * inputs + p], im[i * inputs + p]};
    }
    for (idx p = 0; p < inputs; p++) fft(&r->fft, z + p * n);
}

/* One phase of the output. Its real and imaginary parts are swapped, which turns the FFT into its inverse. */
INLINE void filter_blocks(const Resampler *r, const Complex *z, const float *response, Complex *out) {
    for (idx k = 0, n = r->fft.n, inputs = r->inputs; k < n; k++) {
        Complex sum = {0};
        for (idx p = 0; p < inputs; p++, response += 2) {
            Complex term = rotate(z[p * n + k], response);
            sum.re += term.im, sum.im += term.re;
        }
        out[r->fft.reversed[k]] = sum;
    }
    fft(&r->fft, out);
}

/* Interleave the phases of the `hop` steps in the middle of each block, where the convolution has not wrapped round. */
INLINE void store_blocks(const Resampler *r, const Complex *z, idx hop, float *y) {
    idx n = r->fft.n, outputs = r->outputs;
    vec first[4 * outputs], second[4 * outputs];
    for (idx j = 0; j < hop; j += 4) {
        for (idx q = 0; q < outputs; q++)
            for (int i = 0; i < 4; i++) {
                Complex swapped = z[q * n + r->reach + j + i];
                first[i * outputs + q] = swapped.im, second[i * outputs + q] = swapped.re;
            }
        untranspose(first, 4 * outputs, LANES, 2 * hop * outputs, y + j * outputs);
        untranspose(second, 4 * outputs, LANES, 2 * hop * outputs, y + (hop + j) * outputs);
    }
}

/* The first `wanted` samples of y, from the `given` samples of x with zeros on both sides. */
int VARIANT(resample)(const Resampler *r, const float *x, idx given, float *y, idx wanted) {
    idx n = r->fft.n, inputs = r->inputs, outputs = r->outputs, hop = n - 2 * r->reach, steps = 2 * LANES * hop;
    idx read = (steps + 2 * r->reach) * inputs, written = steps * outputs;
    Complex *z = allocate((inputs + outputs) * n * sizeof *z + (read + written) * sizeof *x);
    if (!z) return 1;
    Complex *filtered = z + inputs * n;
    float *edge = (float *)(filtered + outputs * n), *last = edge + read;
    for (idx j = 0; j * outputs < wanted; j += steps) {
        idx start = (j - r->reach) * inputs, before = start < 0 ? -start : 0, left = wanted - j * outputs;
        int inside = !before && start + read <= given;
        if (!inside) {
            memset(edge, 0, read * sizeof *x);
            memcpy(edge + before, x + start + before, (smaller(read, given - start) - before) * sizeof *x);
        }
        transform_blocks(r, inside ? x + start : edge, hop, z);
        for (idx q = 0; q < outputs; q++) filter_blocks(r, z, r->responses + 2 * q * n * inputs, filtered + q * n);
        store_blocks(r, filtered, hop, left < written ? last : y + j * outputs);
        if (left < written) memcpy(y + j * outputs, last, left * sizeof *y);
    }
    free(z);
    return 0;
}
