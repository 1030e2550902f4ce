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

#define TILE 128  /* frames whose centred rows stay in the L1 cache */
#define CHUNK 5   /* vectors of dimensions whose two sums stay in registers */
#define FAINT 6e-8f /* 2^-24: a density this far below a frame's largest is lost in its float32 sum anyway */

INLINE uint64_t lane_bits(ivec mask) {
#ifdef __SSE__
    typedef float half __attribute__((vector_size(16)));
    vec v = (vec)mask;
    half low = {v[0], v[1], v[2], v[3]}, high = {v[4], v[5], v[6], v[7]};
    return __builtin_ia32_movmskps(low) | __builtin_ia32_movmskps(high) << 4;
#else
    uint64_t bits = 0;
    for (int l = 0; l < LANES; l++) bits |= (uint64_t)(mask[l] & 1) << l;
    return bits;
#endif
}

/* One component's sums of g y and g y^2, over the frames whose bits are set, for n vectors of dimensions. */
INLINE void add_moments(const uint64_t *bits, const float *g, const vec *y, idx stride, const int n, vec *first,
                        vec *second) {
    vec a[CHUNK] = {0}, b[CHUNK] = {0};
    for (int word = 0; word < TILE / 64; word++)
        for (uint64_t left = bits[word]; left; left &= left - 1) {
            idx t = 64 * word + __builtin_ctzll(left);
            for (int k = 0; k < n; k++) {
                vec weighted = g[t] * y[t * stride + k];
                a[k] += weighted, b[k] += weighted * y[t * stride + k];
            }
        }
    for (int k = 0; k < n; k++) first[k] += a[k], second[k] += b[k];
}

/* The E step after its matrix product. densities is components x frames, with LANES floats to spare after it, and
   expanded the rows that gave it. Most posteriors are faint, so visiting only the others beats a second product.
   Adds to sums, components x [g y, g y^2, g], and to likelihood. */
KERNEL int accumulate(const float *densities, const float *expanded, idx components, idx frames, idx dim,
                      double *sums, double *likelihood) {
    idx wide = (dim + LANES) / LANES, tall = TILE / LANES; /* y has a column of ones after it, for the counts */
    idx vectors = components * (tall + 2 * wide) + TILE * wide;
    void *memory;
    if (posix_memalign(&memory, sizeof(vec), vectors * sizeof(vec))) return 1;
    vec *moments = memory, *y = moments + components * 2 * wide, *g = y + TILE * wide;
    memset(moments, 0, (g - moments) * sizeof(vec));
    for (idx start = 0; start < frames; start += TILE) {
        idx count = smaller(TILE, frames - start), used = (count + LANES - 1) / LANES;
        vec peaks[TILE / LANES], totals[TILE / LANES] = {0};
        for (idx i = 0; i < used; i++) peaks[i] = SPLAT(-INFINITY);
        for (idx j = 0; j < components; j++)
            for (idx i = 0; i < used; i++) peaks[i] = vmax(peaks[i], ((const vec *)(densities + j * frames + start))[i]);
        for (idx j = 0; j < components; j++)
            for (idx i = 0; i < used; i++)
                totals[i] += g[j * tall + i] = vexp(((const vec *)(densities + j * frames + start))[i] - peaks[i]);
        for (idx i = 0; i < used; i++) {
            vec logs = peaks[i] + vlog(totals[i]);
            for (int l = 0; l < smaller(LANES, count - i * LANES); l++) *likelihood += logs[l];
            ivec live = (ivec){0, 1, 2, 3, 4, 5, 6, 7} < (int32_t)(count - i * LANES);
            totals[i] = PICK(live, 1.0f / totals[i], SPLAT(0));
            peaks[i] = PICK(live, SPLAT(FAINT), SPLAT(INFINITY));
        }
        for (idx t = 0; t < count; t++) {
            memcpy(y + t * wide, expanded + (start + t) * (2 * dim + 1), dim * sizeof(float));
            ((float *)(y + t * wide))[dim] = 1;
        }
        for (idx j = 0; j < components; j++) {
            uint64_t bits[TILE / 64] = {0};
            for (idx i = 0; i < used; i++) {
                bits[i / 8] |= lane_bits(g[j * tall + i] > peaks[i]) << i % 8 * LANES;
                g[j * tall + i] *= totals[i];
            }
            for (idx k = 0; k < wide; k += CHUNK) {
                vec *first = moments + j * 2 * wide + k;
#define CASE(n) case n: add_moments(bits, (float *)(g + j * tall), y + k, wide, n, first, first + wide); break
                switch (smaller(CHUNK, wide - k)) { CASE(1); CASE(2); CASE(3); CASE(4); CASE(5); }
            }
        }
    }
    for (idx j = 0; j < components; j++, sums += 2 * dim + 1) {
        const float *first = (float *)(moments + j * 2 * wide), *second = first + wide * LANES;
        for (idx d = 0; d < dim; d++) sums[d] += first[d], sums[dim + d] += second[d];
        sums[2 * dim] += first[dim];
    }
    free(memory);
    return 0;
}
