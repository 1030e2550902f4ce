/* The element-wise passes around a GMM's matrix products. */
#include <math.h>

#include "simd.h"

/* Rows [y, y^2, 1] with y = x - centre: one product with them gives log densities, another all three statistics. */
KERNEL void expand(const float *restrict x, idx frames, idx dim, const float *restrict centre, float *restrict out) {
    for (idx t = 0; t < frames; t++, x += dim, out += 2 * dim + 1) {
        for (idx d = 0; d < dim; d++) {
            float y = x[d] - centre[d];
            out[d] = y, out[dim + d] = y * y;
        }
        out[2 * dim] = 1;
    }
}

/* Replace each row of log densities by posteriors, and give its log-sum-exp. width is a multiple of LANES. */
KERNEL void softmax(float *rows, idx frames, idx width, float *log_sums) {
    idx n = width / LANES;
    for (idx t = 0; t < frames; t++) {
        vec *row = (vec *)(rows + t * width), peaks = row[0], sums = {0};
        for (idx i = 1; i < n; i++) peaks = vmax(peaks, row[i]);
        float peak = peaks[0];
        for (int l = 1; l < LANES; l++) peak = peaks[l] > peak ? peaks[l] : peak;
        for (idx i = 0; i < n; i++) sums += row[i] = vexp(row[i] - peak);
        float sum = sum_lanes(sums), share = 1 / sum;
        for (idx i = 0; i < n; i++) row[i] *= share;
        log_sums[t] = peak + logf(sum);
    }
}

/* The keep largest of each column of a components x frames matrix that has LANES floats to spare after it.
   Each lane is a frame with its own sorted list, so insertion needs no branch. work holds 2 keep vectors. */
KERNEL void top_components(const float *densities, idx components, idx frames, idx keep, float *work, int32_t *top,
                           float *values) {
    vec *best = (vec *)work, *which = best + keep;
    for (idx t = 0; t < frames; t += LANES) {
        for (idx c = 0; c < keep; c++) best[c] = SPLAT(-INFINITY), which[c] = SPLAT(0);
        for (idx j = 0; j < components; j++) {
            vec value = *(const vec *)(densities + j * frames + t), name = SPLAT(j);
            ivec beats = value > best[keep - 1];
            int64_t any[4];
            memcpy(any, &beats, sizeof any);
            if (!(any[0] | any[1] | any[2] | any[3])) continue;
            for (idx c = keep - 1; c > 0; c--) {
                ivec beats_next = value > best[c - 1];
                vec moved = PICK(beats_next, best[c - 1], value), moved_name = PICK(beats_next, which[c - 1], name);
                best[c] = PICK(beats, moved, best[c]), which[c] = PICK(beats, moved_name, which[c]);
                beats = beats_next;
            }
            best[0] = PICK(beats, value, best[0]), which[0] = PICK(beats, name, which[0]);
        }
        for (int l = 0; l < smaller(LANES, frames - t); l++)
            for (idx c = 0; c < keep; c++)
                top[(t + l) * keep + c] = (int32_t)which[c][l], values[(t + l) * keep + c] = best[c][l];
    }
}
