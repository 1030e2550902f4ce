/* The front end's loops over frames. */
#include <float.h>

#include "simd.h"

/* In-place FFT of n complex points given in bit-reversed order. cosines and sines hold exp(-i pi k / n), k <= n. */
INLINE void fft(vec *re, vec *im, idx n, const float *cosines, const float *sines) {
    for (idx half = 1, stride = n; half < n; half *= 2, stride /= 2)
        for (idx k = 0; k < half; k++) {
            vec c = SPLAT(cosines[k * stride]), s = SPLAT(sines[k * stride]);
            for (idx a = k; a < n; a += 2 * half) {
                idx b = a + half;
                vec tr = re[b] * c - im[b] * s, ti = re[b] * s + im[b] * c, ar = re[a], ai = im[a];
                re[a] = ar + tr, im[a] = ai + ti, re[b] = ar - tr, im[b] = ai - ti;
            }
        }
}

/* Samples to cepstra and log energy, one frame in each lane, so that nothing between them leaves the L1 cache.
   The real FFT of 2n points is a complex one of n. Band b covers the bins spans[2b] to spans[2b + 1] - 1.
   work holds 5n + bands vectors. */
KERNEL void cepstra(const float *samples, idx frames, idx shift, idx length, const float *window, float preemphasis,
                    idx n, const int32_t *reversed, const float *cosines, const float *sines, idx bands,
                    const int32_t *spans, const float *filters, idx count, const float *dct, float *work, float *out,
                    float *log_energy) {
    vec *x = (vec *)work, *re = x + 2 * n, *im = re + n, *power = im + n, *logs = power + n;
    for (idx t = 0; t < frames; t += LANES) {
        idx live = smaller(LANES, frames - t);
        const float *p[LANES];
        for (int l = 0; l < LANES; l++) p[l] = samples + (t + smaller(l, live - 1)) * shift;

        vec mean = {0}, energy = {0};
        for (idx i = 0; i < length; i++)
            mean += x[i] = (vec){p[0][i], p[1][i], p[2][i], p[3][i], p[4][i], p[5][i], p[6][i], p[7][i]};
        mean /= (float)length;
        vec previous = x[0] - mean;
        for (idx i = 0; i < length; i++) {
            vec sample = x[i] - mean;
            energy += sample * sample;
            x[i] = (sample - preemphasis * previous) * window[i];
            previous = sample;
        }
        for (idx i = length; i < 2 * n; i++) x[i] = SPLAT(0);
        for (idx i = 0; i < n; i++) re[i] = x[2 * reversed[i]], im[i] = x[2 * reversed[i] + 1];
        fft(re, im, n, cosines, sines);
        for (idx k = 0; k < n; k++) {
            idx m = (n - k) & (n - 1);
            vec odd_re = im[k] + im[m], odd_im = re[m] - re[k];
            vec r = re[k] + re[m] + odd_re * cosines[k] - odd_im * sines[k];
            vec i = im[k] - im[m] + odd_re * sines[k] + odd_im * cosines[k];
            power[k] = 0.25f * (r * r + i * i);
        }

        for (idx b = 0; b < bands; b++) {
            vec sum = {0};
            for (idx k = spans[2 * b]; k < spans[2 * b + 1]; k++) sum += power[k] * filters[b * n + k];
            logs[b] = vlog(vmax(sum, SPLAT(FLT_EPSILON)));
        }
        for (idx c = 0; c < count; c++) {
            vec sum = {0};
            for (idx b = 0; b < bands; b++) sum += logs[b] * dct[c * bands + b];
            for (int l = 0; l < live; l++) out[(t + l) * count + c] = sum[l];
        }
        energy = vlog(vmax(energy, SPLAT(FLT_EPSILON)));
        for (int l = 0; l < live; l++) log_energy[t + l] = energy[l];
    }
}

/* out[i] = sum over k = 1..reach of k (x[i + k dim] - x[i - k dim]) / (2 sum k^2); x starts reach rows early. */
KERNEL void slope(const float *restrict x, idx frames, idx dim, idx reach, float *restrict out) {
    float scale = 3.0f / (reach * (reach + 1) * (2 * reach + 1));
    x += reach * dim;
    memset(out, 0, frames * dim * sizeof *out);
    for (idx k = 1; k <= reach; k++)
        for (idx i = 0; i < frames * dim; i++) out[i] += k * scale * (x[i + k * dim] - x[i - k * dim]);
}

/* x[t] += pole x[t - 1], in place. */
KERNEL void integrate(float *x, idx frames, idx dim, float pole) {
    for (idx i = dim; i < frames * dim; i++) {
        float sum = x[i] + pole * x[i - dim];
        x[i] = sum > -1e-20f && sum < 1e-20f ? 0 : sum; /* digital silence would decay into denormals */
    }
}

/* Subtract from each row the mean of a centred window of rows. sums holds dim zeros. */
KERNEL void subtract_sliding_mean(const float *restrict x, idx frames, idx dim, idx window, double *restrict sums,
                                  float *restrict out) {
    for (idx t = 0; t < window; t++)
        for (idx d = 0; d < dim; d++) sums[d] += x[t * dim + d];
    double share = 1.0 / window;
    for (idx t = 0, start = 0; t < frames; t++) {
        if (t - window / 2 > start && start + window < frames) {
            for (idx d = 0; d < dim; d++) sums[d] += (double)x[(start + window) * dim + d] - x[start * dim + d];
            start++;
        }
        for (idx d = 0; d < dim; d++) out[t * dim + d] = x[t * dim + d] - sums[d] * share;
    }
}

/* Each value's rank in a centred window, looked up in table[2 (rank - 1)]; ties share their mean rank.
   x is dim x frames, with LANES floats to spare after it. out is frames x dim. */
KERNEL void warp(const float *x, idx frames, idx dim, idx window, const float *table, float *out) {
    ivec in_tail = (ivec){0, 1, 2, 3, 4, 5, 6, 7} < (int32_t)(window % LANES);
    for (idx d = 0; d < dim; d++)
        for (idx t = 0; t < frames; t++) {
            idx start = t < window / 2 ? 0 : smaller(t - window / 2, frames - window);
            const vec *w = (const vec *)(x + d * frames + start);
            vec value = SPLAT(x[d * frames + t]), tail = w[window / LANES];
            ivec below = (tail < value) & in_tail, up_to = (tail <= value) & in_tail;
            for (idx i = 0; i < window / LANES; i++) below += w[i] < value, up_to += w[i] <= value;
            int32_t total = 0;
            for (int l = 0; l < LANES; l++) total -= below[l] + up_to[l];
            out[t * dim + d] = table[total > 0 ? total - 1 : 0];
        }
}
