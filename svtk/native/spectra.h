/* Samples to power spectra and cepstra. Each lane is a frame, so that nothing between the two leaves the L1 cache. */
#include "simd.h"

typedef struct {
    vec re, im;
} Complex;

/* How frames are cut and transformed. The real FFT of 2n points is a complex one of n. */
typedef struct {
    idx shift, length, n;
    const float *window;
    const int32_t *reversed; /* the numbers below n, with their bits reversed */
    const float *roots;      /* the real and imaginary parts of exp(-i pi k / n), for k < 2n */
} Transform;

INLINE Complex rotate(Complex z, const float *root) {
    return (Complex){z.re * root[0] - z.im * root[1], z.re * root[1] + z.im * root[0]};
}

/* Join the k-th points of four transforms of `size` points, which lie in the order of the remainders 0, 2, 1, 3. */
INLINE void butterfly(Complex *z, idx size, Complex two, Complex one, Complex three) {
    Complex sum = {z->re + two.re, z->im + two.im}, difference = {z->re - two.re, z->im - two.im};
    Complex odd_sum = {one.re + three.re, one.im + three.im}, turned = {one.im - three.im, three.re - one.re};
    z[0] = (Complex){sum.re + odd_sum.re, sum.im + odd_sum.im};
    z[size] = (Complex){difference.re + turned.re, difference.im + turned.im};
    z[2 * size] = (Complex){sum.re - odd_sum.re, sum.im - odd_sum.im};
    z[3 * size] = (Complex){difference.re - turned.re, difference.im - turned.im};
}

/* In-place radix-4 FFT of n points given in bit-reversed order. */
INLINE void fft(Complex *z, idx n, const float *roots) {
    idx size = __builtin_ctzll(n) % 2 + 1;
    for (idx a = 0; size == 2 && a < n; a += 2) {
        Complex x = z[a], y = z[a + 1];
        z[a] = (Complex){x.re + y.re, x.im + y.im}, z[a + 1] = (Complex){x.re - y.re, x.im - y.im};
    }
    for (; size < n; size *= 4)
        for (Complex *p = z; p < z + n; p += 4 * size) {
            butterfly(p, size, p[size], p[2 * size], p[3 * size]);
            for (idx k = 1, step = n >> __builtin_ctzll(size); k < size; k++)
                butterfly(p + k, size, rotate(p[k + size], roots + 2 * k * step),
                          rotate(p[k + 2 * size], roots + k * step), rotate(p[k + 3 * size], roots + 3 * k * step));
        }
}

/* The samples of `live` frames, one in each lane of x[0:length]. The other lanes repeat the last. */
INLINE void load_frames(const Transform *f, const float *samples, idx live, vec *x) {
    const float *rows[LANES];
    for (int l = 0; l < LANES; l++) rows[l] = samples + smaller(l, live - 1) * f->shift;
    transpose(rows, 0, f->length, x);
}

/* Replace the samples x[0:length], less `mean` and pre-emphasised, by their power spectrum x[0:n + 1]. x holds 4n
   vectors. Returns the energy before pre-emphasis. */
INLINE vec power_spectrum(const Transform *f, vec *x, vec mean, float preemphasis) {
    idx n = f->n, length = f->length, i = 0;
    const float *window = f->window, *roots = f->roots;
    const int32_t *reversed = f->reversed;
    Complex *z = (Complex *)(x + 2 * n);
    vec previous = x[0] - mean, energy = {0}, odd_energy = {0};
    for (; 2 * i + 1 < length; i++) {
        vec even = x[2 * i] - mean, odd = x[2 * i + 1] - mean;
        energy += even * even, odd_energy += odd * odd;
        z[reversed[i]] = (Complex){(even - preemphasis * previous) * window[2 * i],
                                   (odd - preemphasis * even) * window[2 * i + 1]};
        previous = odd;
    }
    if (length % 2) {
        vec last = x[2 * i] - mean;
        energy += last * last;
        z[reversed[i++]] = (Complex){(last - preemphasis * previous) * window[length - 1], SPLAT(0)};
    }
    for (; i < n; i++) z[reversed[i]] = (Complex){SPLAT(0), SPLAT(0)};
    fft(z, n, roots);
    for (idx k = 0; k <= n / 2; k++) { /* the transforms of the even and the odd samples give bins k and n - k */
        Complex a = z[k], b = z[(n - k) & (n - 1)];
        Complex even = {a.re + b.re, a.im - b.im}, odd = rotate((Complex){a.im + b.im, b.re - a.re}, roots + 2 * k);
        Complex low = {even.re + odd.re, even.im + odd.im}, high = {even.re - odd.re, even.im - odd.im};
        x[n - k] = 0.25f * (high.re * high.re + high.im * high.im), x[k] = 0.25f * (low.re * low.re + low.im * low.im);
    }
    return energy + odd_energy;
}

/* out is (n + 1) x frames. */
int VARIANT(power_spectra)(const float *samples, idx frames, const Transform *f, float *out) {
    vec *x = allocate(4 * f->n * sizeof(vec));
    if (!x) return 1;
    for (idx t = 0; t < frames; t += LANES) {
        idx live = smaller(LANES, frames - t);
        load_frames(f, samples + t * f->shift, live, x);
        power_spectrum(f, x, SPLAT(0), 0);
        for (idx k = 0; k <= f->n; k++)
            if (live == LANES) *(vec *)(out + k * frames + t) = x[k];
            else for (int l = 0; l < live; l++) out[k * frames + t + l] = x[k][l];
    }
    free(x);
    return 0;
}

INLINE vec mean_of(const vec *x, idx length) {
    vec sums[4] = {0};
    for (idx i = 0; i + 4 <= length; i += 4)
        for (int k = 0; k < 4; k++) sums[k] += x[i + k];
    for (idx i = length / 4 * 4; i < length; i++) sums[0] += x[i];
    return (sums[0] + sums[1] + (sums[2] + sums[3])) / (float)length;
}

/* Band b weighs the bins spans[2b] to spans[2b + 1] - 1 by row b of filters (bands x n). dct is bands x count, with
   zeros after each row up to a multiple of 8. */
int VARIANT(cepstra)(const float *samples, idx frames, const Transform *f, float preemphasis, idx bands,
                     const int32_t *spans, const float *filters, idx count, const float *dct, float *out,
                     float *log_energy) {
    idx n = f->n, padded = round_up(count, 8);
    vec *x = allocate((4 * n + bands + padded) * sizeof(vec));
    if (!x) return 1;
    vec *logs = x + 4 * n, *result = logs + bands;
    for (idx t = 0; t < frames; t += LANES) {
        idx live = smaller(LANES, frames - t);
        load_frames(f, samples + t * f->shift, live, x);
        vec energy = vlog(vmax(power_spectrum(f, x, mean_of(x, f->length), preemphasis), SPLAT(FLT_EPSILON)));
        for (idx b = 0; b < bands; b++) {
            vec sum = {0};
            for (idx k = spans[2 * b], end = spans[2 * b + 1]; k < end; k++) sum += x[k] * filters[b * n + k];
            logs[b] = sum;
        }
        for (idx b = 0; b < bands; b++) logs[b] = vlog(vmax(logs[b], SPLAT(FLT_EPSILON)));
        for (idx c = 0; c < count; c += 8) {
            vec sums[8] = {0};
            for (idx b = 0; b < bands; b++)
                for (int k = 0; k < 8; k++) sums[k] += logs[b] * dct[b * padded + c + k];
            for (int k = 0; k < 8; k++) result[c + k] = sums[k];
        }
        for (int l = 0; l < live; l++) {
            for (idx c = 0; c < count; c++) out[(t + l) * count + c] = result[c][l];
            log_energy[t + l] = energy[l];
        }
    }
    free(x);
    return 0;
}
