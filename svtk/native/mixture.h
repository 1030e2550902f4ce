/* A diagonal GMM's densities, and what is made of them while they are still in the L1 cache.

   With y = x - centre, log(w N(x)) is linear in z = [1, y, y^2], and the sums of g z are the Baum-Welch statistics. */
#include "simd.h"

#define GROUP 6           /* frames whose densities for one panel stay in registers */
#define PANEL (2 * LANES) /* components */
#define CHUNK 6           /* vectors of sums, for each of two components, that stay in registers */
#define SPAN 768          /* frames summed in float32; a multiple of GROUP */
#define LOG_FAINT -16.6f  /* log 2^-24: a density this far below a frame's largest is lost in their float32 sum */

typedef struct {
    idx size, dim;
    const float *centre;
    const float *panels; /* the coefficients of z: (panels, 2 dim + 1, PANEL), with impossible components at the end */
} Mixture;

/* Room for a group of frames. `width` and `depth` are the padded numbers of components and of values in z. */
typedef struct {
    idx width, depth;
    float *z, *densities; /* GROUP x depth, and GROUP x width */
    int32_t *chosen;      /* some components */
    float *values;        /* GROUP x (width + LANES): the frames' log densities for them, and then their posteriors */
    float *extra;
} Group;

/* z is the allocation, or NULL. */
INLINE Group new_group(const Mixture *m, idx extra) {
    Group g = {round_up(m->size, PANEL), round_up(2 * m->dim + 1, LANES)};
    idx list = g.width + LANES;
    if (!(g.z = allocate((GROUP * (g.depth + g.width + list) + list + extra) * sizeof(float)))) return g;
    g.densities = g.z + GROUP * g.depth, g.chosen = (int32_t *)(g.densities + GROUP * g.width);
    g.values = (float *)(g.chosen + list), g.extra = g.values + GROUP * list;
    return g;
}

static __attribute__((noinline)) void fill_densities(const Mixture *m, const float *x, idx count, const Group *g) {
    idx dim = m->dim, depth = g->depth, width = g->width;
    for (idx t = 0; t < count; t++, x += dim) {
        float *restrict z = g->z + t * depth;
        for (idx d = 0; d < dim; d++) z[1 + d] = x[d] - m->centre[d];
        for (idx d = 0; d < dim; d++) z[1 + dim + d] = (x[d] - m->centre[d]) * (x[d] - m->centre[d]);
        z[0] = 1;
    }
    const float *z = g->z;
    const vec *panel = (const vec *)m->panels;
    for (idx j = 0; j < width; j += PANEL) {
        vec a[GROUP], b[GROUP];
        for (int t = 0; t < GROUP; t++) a[t] = panel[0], b[t] = panel[1];
        panel += 2;
        for (idx d = 1; d <= 2 * dim; d++, panel += 2)
            for (int t = 0; t < GROUP; t++) a[t] += z[t * depth + d] * panel[0], b[t] += z[t * depth + d] * panel[1];
        vec *out = (vec *)(g->densities + j);
        for (int t = 0; t < GROUP; t++, out += width / LANES) out[0] = a[t], out[1] = b[t];
    }
}

INLINE float largest(const float *row, idx width) {
    const vec *v = (const vec *)row;
    vec a = v[0], b = v[1];
    for (idx i = 2; i < width / LANES; i += 2) a = vmax(a, v[i]), b = vmax(b, v[i + 1]);
    return max_lanes(vmax(a, b));
}

/* List the components whose log density reaches lowest[t] in any of `count` rows, and return how many. Their values
   are copied out, and followed by a vector of -inf. */
INLINE idx choose(const float *rows, const int count, const float *lowest, const Group *g) {
    idx n = 0, width = g->width;
    float *values = g->values;
    int32_t *chosen = g->chosen;
    for (idx j = 0; j < width; j += 64) {
        uint64_t bits = 0;
        for (idx i = 0, end = smaller(64, width - j); i < end; i += LANES) {
            ivec reached = {0};
            for (int t = 0; t < count; t++) reached |= *(const vec *)(rows + t * width + j + i) >= lowest[t];
            bits |= lane_bits(reached) << i;
        }
        for (; bits; bits &= bits - 1, n++) {
            idx component = chosen[n] = j + __builtin_ctzll(bits);
            for (int t = 0; t < count; t++) values[t * (width + LANES) + n] = rows[t * width + component];
        }
    }
    for (int t = 0; t < count; t++) *(vec *)(values + t * (width + LANES) + n) = SPLAT(-INFINITY);
    return n;
}

/* Replace `count` log densities, and the rest of their last vector, by posteriors. Returns their log-sum-exp. */
INLINE float softmax(float *values, idx count, float peak) {
    vec *v = (vec *)values, sums = {0};
    for (idx i = 0; i * LANES < count; i++) sums += v[i] = vexp(v[i] - peak);
    float sum = sum_lanes(sums), share = 1 / sum;
    for (idx i = 0; i * LANES < count; i++) v[i] *= share;
    return peak + vlog(SPLAT(sum))[0];
}

/* Each frame's log-likelihood and, in the first `kept` columns of out, its posteriors. `kept` is 0 or the size. */
int VARIANT(posteriors)(const Mixture *m, const float *x, idx frames, idx kept, float *out, float *likelihoods) {
    Group g = new_group(m, 0);
    if (!g.z) return 1;
    for (idx t = 0; t < frames; t++) {
        if (t % GROUP == 0) fill_densities(m, x + t * m->dim, smaller(GROUP, frames - t), &g);
        float *row = g.densities + t % GROUP * g.width;
        likelihoods[t] = softmax(row, g.width, largest(row, g.width));
        memcpy(out + t * kept, row, kept * sizeof(float));
    }
    free(g.z);
    return 0;
}

/* Add g z, for `count` vectors of z from the k-th, to the sums of the n chosen components, two components at a time. */
INLINE void add_moments(const Group *g, idx n, idx k, const int count, idx stride) {
    idx list = g->width + LANES, depth = g->depth / LANES;
    const float *posteriors = g->values;
    const int32_t *chosen = g->chosen;
    vec *sums = (vec *)g->extra + k, *z = (vec *)g->z + k;
    for (idx i = 0; i < n; i += 2) {
        vec *first = sums + chosen[i] * stride, *second = sums + chosen[i + 1] * stride, a[CHUNK], b[CHUNK];
        for (int c = 0; c < count; c++) a[c] = first[c], b[c] = second[c];
#pragma GCC unroll 1
        for (int t = 0; t < GROUP; t++)
            for (int c = 0; c < count; c++) {
                vec value = held(z[t * depth + c]);
                a[c] += posteriors[t * list + i] * value, b[c] += posteriors[t * list + i + 1] * value;
            }
        for (int c = 0; c < count; c++) first[c] = a[c], second[c] = b[c];
    }
}

/* The E step: add the first `columns` of g z to sums (size x columns), and add to the log-likelihood. Most posteriors
   are faint, and neighbouring frames share most of the others, so a group visits only the components that it needs. */
int VARIANT(accumulate)(const Mixture *m, const float *x, idx frames, idx columns, double *sums, double *likelihood) {
    idx stride = round_up(columns, LANES) / LANES, floats = (round_up(m->size, PANEL) + 1) * stride * LANES;
    Group g = new_group(m, floats);
    if (!g.z) return 1;
    for (idx start = 0; start < frames; start += GROUP) {
        idx count = smaller(GROUP, frames - start);
        float peaks[GROUP], lowest[GROUP];
        fill_densities(m, x + start * m->dim, count, &g);
        for (int t = 0; t < GROUP; t++) {
            peaks[t] = largest(g.densities + t * g.width, g.width);
            lowest[t] = t < count ? peaks[t] + LOG_FAINT : INFINITY;
        }
        idx n = choose(g.densities, GROUP, lowest, &g);
        g.chosen[n] = g.width; /* a spare row of sums, to make the last pair */
        for (int t = 0; t < GROUP; t++) {
            float *values = g.values + t * (g.width + LANES);
            if (t < count) *likelihood += softmax(values, n, peaks[t]);
            else memset(values, 0, (n + 1) * sizeof(float));
        }
#define CASE(vectors) case vectors: add_moments(&g, n, k, vectors, stride); break
        for (idx k = 0, parts = (stride + CHUNK - 1) / CHUNK, step = (stride + parts - 1) / parts; k < stride; k += step)
            switch (smaller(step, stride - k)) { CASE(1); CASE(2); CASE(3); CASE(4); CASE(5); CASE(6); }
        if ((start + GROUP) % SPAN && start + GROUP < frames) continue;
        for (idx j = 0; j < m->size; j++)
            for (idx d = 0; d < columns; d++) sums[j * columns + d] += g.extra[j * stride * LANES + d];
        memset(g.extra, 0, floats * sizeof(float));
    }
    free(g.z);
    return 0;
}

/* A value that `keep` or more of the row reach, and few others. Fold the row by maxima into `folded` floats, and take
   the keep-th largest of those. Ranks are counted, since a sort would mispredict its branches. */
INLINE float threshold(const float *row, idx width, idx keep, idx folded, float *maxima) {
    vec *v = (vec *)maxima, best = SPLAT(-INFINITY);
    for (idx i = 0; i < folded; i += LANES) {
        vec peaks = *(const vec *)(row + i);
        for (idx j = i + folded; j < width; j += folded) peaks = vmax(peaks, *(const vec *)(row + j));
        v[i / LANES] = peaks;
    }
    for (idx i = 0; i < folded / LANES; i += 2) {
        ivec a = {0}, b = {0};
        for (idx j = 0; j < folded; j++) a -= maxima[j] >= v[i], b -= maxima[j] >= v[i + 1];
        best = vmax(best, PICK(a >= (int32_t)keep, v[i], best));
        best = vmax(best, PICK(b >= (int32_t)keep, v[i + 1], best));
    }
    return max_lanes(best);
}

/* Each frame's `keep` best components and their log densities, best first; both are frames x keep.
   A frame whose densities overflow gets the first components, and NaN. */
int VARIANT(top_components)(const Mixture *m, const float *x, idx frames, idx keep, int32_t *top, float *values) {
    Group g = new_group(m, round_up(m->size, PANEL));
    if (!g.z) return 1;
    idx folded = smaller(g.width, round_up(2 * keep, PANEL));
    for (idx t = 0; t < frames; t++, top += keep, values += keep) {
        if (t % GROUP == 0) fill_densities(m, x + t * m->dim, smaller(GROUP, frames - t), &g);
        const float *row = g.densities + t % GROUP * g.width;
        float lowest = threshold(row, g.width, keep, folded, g.extra);
        idx n = choose(row, 1, &lowest, &g);
        while (n && g.chosen[n - 1] >= m->size) n--;
        for (idx c = 0; n < keep && c < keep; c++) top[c] = c, values[c] = NAN;
        for (idx i = 0; n >= keep && i < n; i += LANES) {
            vec own = *(vec *)(g.values + i);
            ivec ranks = {0}, places = LANE_NUMBERS + (int32_t)i;
            for (int32_t j = 0; j < n; j++) ranks -= (g.values[j] > own) | ((g.values[j] == own) & (places > j));
            for (int l = 0; l < smaller(LANES, n - i); l++)
                if (ranks[l] < keep) top[ranks[l]] = g.chosen[i + l], values[ranks[l]] = own[l];
        }
    }
    free(g.z);
    return 0;
}
