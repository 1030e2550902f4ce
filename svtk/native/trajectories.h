/* Filters and normalisers along time, for frames x dim matrices. */
#include "simd.h"

/* Copy x to out, with its first and last rows repeated `reach` more times. */
INLINE void extend(const float *x, idx frames, idx dim, idx reach, float *out) {
    memcpy(out + reach * dim, x, frames * dim * sizeof *x);
    for (idx k = 0; k < reach; k++) {
        memcpy(out + k * dim, x, dim * sizeof *x);
        memcpy(out + (reach + frames + k) * dim, x + (frames - 1) * dim, dim * sizeof *x);
    }
}

/* out[i] = sum over k = 1..reach of k (x[i + k dim] - x[i - k dim]) / (2 sum k^2); x starts reach rows early. */
INLINE void slope(const float *restrict x, idx frames, idx dim, idx reach, float *restrict out) {
    float scale = 3.0f / (reach * (reach + 1) * (2 * reach + 1));
    x += reach * dim;
    for (idx i = 0; i < frames * dim; i++) out[i] = scale * (x[i + dim] - x[i - dim]);
    for (idx k = 2; k <= reach; k++)
        for (idx i = 0; i < frames * dim; i++) out[i] += k * scale * (x[i + k * dim] - x[i - k * dim]);
}

/* out is frames x (orders + 1) dim: x, its slope, the slope of that, and so on. The edges are extended once. */
int VARIANT(add_deltas)(const float *x, idx frames, idx dim, idx orders, idx reach, float *out) {
    idx size = (frames + 2 * orders * reach) * dim;
    float *memory = malloc(2 * size * sizeof *x);
    if (!memory) return 1;
    extend(x, frames, dim, orders * reach, memory);
    for (idx order = 0; order <= orders; order++) {
        const float *current = memory + order % 2 * size;
        idx margin = (orders - order) * reach;
        for (idx t = 0; t < frames; t++)
            memcpy(out + (t * (orders + 1) + order) * dim, current + (margin + t) * dim, dim * sizeof *x);
        if (margin) slope(current, frames + 2 * (margin - reach), dim, reach, memory + (order + 1) % 2 * size);
    }
    free(memory);
    return 0;
}

/* out[t] = pole out[t - 1] + the slope of x over five rows. */
int VARIANT(rasta)(const float *x, idx frames, idx dim, float pole, float *out) {
    float *extended = malloc((frames + 4) * dim * sizeof *x);
    if (!extended) return 1;
    extend(x, frames, dim, 2, extended);
    slope(extended, frames, dim, 2, out);
    free(extended);
    for (idx t = 1; t < frames; t++, out += dim) {
        float *restrict row = out + dim;
        for (idx d = 0; d < dim; d++) {
            float sum = row[d] + pole * out[d];
            row[d] = fabsf(sum) < 1e-20f ? 0 : sum; /* digital silence would decay into denormals */
        }
    }
    return 0;
}

/* Subtract from each row the mean of a centred window of rows. sums holds dim zeros. */
void VARIANT(subtract_sliding_mean)(const float *restrict x, idx frames, idx dim, idx window, double *restrict sums,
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
void VARIANT(warp)(const float *x, idx frames, idx dim, idx window, const float *table, float *out) {
    ivec in_tail = LANE_NUMBERS < (int32_t)(window % LANES);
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

/* Give each column a mean of 0 and, with `scale`, a deviation of 1, in place. work holds 2 dim zeros. */
void VARIANT(normalise)(float *restrict x, idx frames, idx dim, idx scale, double *restrict work) {
    float *restrict factors = (float *)(work + dim);
    for (idx t = 0; t < frames; t++)
        for (idx d = 0; d < dim; d++) work[d] += x[t * dim + d];
    for (idx d = 0; d < dim; d++) factors[d] = work[d] / frames, work[d] = 0;
    for (idx t = 0; t < frames; t++)
        for (idx d = 0; d < dim; d++) x[t * dim + d] -= factors[d];
    if (!scale) return;
    for (idx t = 0; t < frames; t++)
        for (idx d = 0; d < dim; d++) work[d] += x[t * dim + d] * x[t * dim + d];
    for (idx d = 0; d < dim; d++) factors[d] = 1 / sqrt(work[d] > 1e-10 * frames ? work[d] / frames : 1e-10);
    for (idx t = 0; t < frames; t++)
        for (idx d = 0; d < dim; d++) x[t * dim + d] *= factors[d];
}
