/* Many mean-adapted models against one block of frames, over the UBM's top components.

   An "entry" is one of a frame's top components. Entries are visited component by component, with one model in each
   lane, so a model's mean is loaded once per block rather than once per frame. With delta = model mean - UBM mean,
   the model's log density is the UBM's plus sum_d p delta (x - u - delta / 2). */
#include "simd.h"

#define TOGETHER (LANES == 16 ? 4 : 2) /* dimensions whose Taylor sums stay in registers */

typedef struct {
    idx frames, dim, components, keep;
    const float *x, *base, *ubm_means, *precisions;
    int32_t *starts, *entries, *rows; /* component j owns entries[starts[j]:starts[j + 1]]; rows index x */
    vec *logits, *means, *slopes, *weights;
} Block;

/* Returns the allocation behind the block, or NULL. */
INLINE void *sort_entries(Block *b, const int32_t *top) {
    idx n = b->frames * b->keep, padded = round_up(b->dim, LANES), vectors = n + 4 * padded + 3 * b->frames;
    void *memory = NULL;
    if (posix_memalign(&memory, sizeof(vec), vectors * sizeof(vec) + (b->components + 2 + 2 * n) * sizeof(int32_t)))
        return NULL;
    b->logits = memory, b->means = b->logits + n, b->slopes = b->means + padded;
    b->weights = b->slopes + 3 * padded;
    b->starts = (int32_t *)(b->logits + vectors), b->entries = b->starts + b->components + 2, b->rows = b->entries + n;
    memset(b->starts, 0, (b->components + 2) * sizeof(int32_t));
    for (idx e = 0; e < n; e++) b->starts[top[e] + 2]++;
    for (idx j = 2; j < b->components + 2; j++) b->starts[j] += b->starts[j - 1];
    for (idx t = 0, e = 0; t < b->frames; t++)
        for (idx c = 0; c < b->keep; c++, e++) {
            idx place = b->starts[top[e] + 1]++;
            b->entries[place] = e, b->rows[place] = t * b->dim;
        }
    return memory;
}

INLINE void choose_models(const Block *b, const float *all, const int32_t *chosen, idx live, const float **models) {
    for (int l = 0; l < LANES; l++) models[l] = all + chosen[smaller(l, live - 1)] * b->components * b->dim;
}

INLINE void fill_logits(Block *b, const float **models) {
    for (idx j = 0; j < b->components; j++) {
        idx end = b->starts[j + 1];
        if (b->starts[j] == end) continue;
        transpose(models, j * b->dim, b->dim, b->means);
        for (idx d = 0; d < b->dim; d += 16) /* the processor does not follow so many streams by itself */
            for (int l = 0; l < LANES; l++) __builtin_prefetch(models[l] + (j + 1) * b->dim + d + 15);
        vec offset = {0};
        for (idx d = 0; d < b->dim; d++) {
            float u = b->ubm_means[j * b->dim + d];
            vec delta = b->means[d] - u;
            b->slopes[d] = delta * b->precisions[j * b->dim + d];
            offset -= b->slopes[d] * (u + 0.5f * delta);
        }
        for (idx i = b->starts[j]; i < end; i += 8) { /* eight independent sums keep the multipliers busy */
            const float *x[8];
            vec sums[8];
            for (int k = 0; k < 8; k++) x[k] = b->x + b->rows[smaller(i + k, end - 1)], sums[k] = offset;
#pragma GCC unroll 4
            for (idx d = 0; d < b->dim; d++)
                for (int k = 0; k < 8; k++) sums[k] = held(sums[k] + b->slopes[d] * x[k][d]);
            for (int k = 0; k < 8; k++) {
                idx e = b->entries[smaller(i + k, end - 1)];
                b->logits[e] = sums[k] + b->base[e];
            }
        }
    }
}

/* Replace a frame's logits by exp(logit - peak), and return their sum. */
INLINE vec exponentiate(vec *logits, idx keep, vec *peak) {
    vec top = logits[0], sum = {0};
    for (idx c = 1; c < keep; c++) top = vmax(top, logits[c]);
    for (idx c = 0; c < keep; c++) sum += logits[c] = vexp(logits[c] - top);
    *peak = top;
    return sum;
}

/* totals[k] += sum over frames of log sum_c exp(logit), for the models chosen[0:count] of all. */
int VARIANT(adapted_likelihoods)(const float *x, idx frames, idx dim, idx components, idx keep, const int32_t *top,
                                 const float *base, const float *ubm_means, const float *precisions, const float *all,
                                 const int32_t *chosen, idx count, double *totals) {
    Block b = {frames, dim, components, keep, x, base, ubm_means, precisions};
    void *memory = sort_entries(&b, top);
    if (!memory) return 1;
    for (idx k = 0; k < count; k += LANES) {
        const float *models[LANES];
        idx live = smaller(LANES, count - k);
        choose_models(&b, all, chosen + k, live, models);
        fill_logits(&b, models);
        double sums[LANES] = {0};
        for (idx t = 0; t < frames; t++) {
            vec peak, sum = exponentiate(b.logits + t * keep, keep, &peak), value = peak + vlog(sum);
            for (int l = 0; l < LANES; l++) sums[l] += value[l];
        }
        for (int l = 0; l < live; l++) totals[k + l] += sums[l];
    }
    free(memory);
    return 0;
}

/* The three orders of `count` dimensions from the d-th, over one component's n entries. Its weights are g, h = g (1 - g)
   and h (1 - 2 g) / 3 for each entry. With s = sqrt(p), `scaled` has the entries' s x, so that y = s (x - a) is one
   subtraction and order 3 is one sum. orders has three rows, `padded` vectors apart. */
INLINE void sum_orders(const Block *b, const float *scaled, const float *roots, idx n, idx d, const int count,
                       vec occupancy, idx padded, vec *orders) {
    const vec *w = b->weights;
    vec means[TOGETHER], first[TOGETHER] = {0}, second[TOGETHER] = {0}, third[TOGETHER] = {0};
    for (int c = 0; c < count; c++) means[c] = held(b->means[d + c] * roots[d + c]);
    for (idx i = 0; i < n; i++, w += 3, scaled += b->dim) {
        vec g = held(w[0]), h = held(w[1]), k = held(w[2]);
        for (int c = 0; c < count; c++) {
            vec y = scaled[d + c] - means[c], yy = y * y;
            first[c] += g * y, second[c] += h * yy, third[c] += y * (k * yy - h);
        }
    }
    for (int c = 0; c < count; c++, d++) {
        float s = roots[d];
        orders[d] = s * first[c], orders[padded + d] = s * s * (second[c] - occupancy);
        orders[2 * padded + d] = 3.0f * s * s * s * third[c];
    }
}

/* out = a b, for `count` floats. */
INLINE void multiply(const float *a, const float *b, idx count, float *out) {
    idx i = 0;
    for (; i + LANES <= count; i += LANES) *(vec *)(out + i) = *(const vec *)(a + i) * *(const vec *)(b + i);
    for (; i < count; i++) out[i] = a[i] * b[i];
}

/* out[l * stride + d] += values[d][l], for d < dim and l < live. values is padded to a multiple of LANES. */
INLINE void add_lanes(const vec *values, idx dim, idx live, idx stride, float *out) {
    for (idx d = 0; d < dim; d += LANES) {
        const float *rows[LANES];
        vec turned[LANES];
        for (int l = 0; l < LANES; l++) rows[l] = (const float *)(values + d + l);
        transpose(rows, 0, LANES, turned);
        for (idx l = 0; l < live; l++)
            if (d + LANES <= dim) *(vec *)(out + l * stride + d) += turned[l];
            else for (idx i = d; i < dim; i++) out[l * stride + i] += turned[l][i - d];
    }
}

/* out[k, order - 1, j, d] += the sum over frames of Taylor orders 1 to 3 (see svtk.vectors.taylor). */
int VARIANT(taylor_sums)(const float *x, idx frames, idx dim, idx components, idx keep, const int32_t *top,
                         const float *base, const float *ubm_means, const float *precisions, const float *all,
                         const int32_t *chosen, idx count, float *out) {
    Block b = {frames, dim, components, keep, x, base, ubm_means, precisions};
    void *memory = sort_entries(&b, top);
    idx size = components * dim, padded = round_up(dim, LANES);
    float *restrict roots = malloc((size + frames * dim) * sizeof(float));
    if (!memory || !roots) return free(memory), free(roots), 1;
    float *scaled = roots + size;
    for (idx i = 0; i < size; i++) roots[i] = sqrtf(precisions[i]);
    memset(b.slopes, 0, 3 * padded * sizeof(vec));
    for (idx k = 0; k < count; k += LANES) {
        const float *models[LANES];
        idx live = smaller(LANES, count - k);
        choose_models(&b, all, chosen + k, live, models);
        fill_logits(&b, models);
        for (idx t = 0; t < frames; t++) {
            vec peak, share = 1.0f / exponentiate(b.logits + t * keep, keep, &peak);
            for (idx c = 0; c < keep; c++) b.logits[t * keep + c] *= share;
        }
        for (idx j = 0; j < components; j++) {
            /* A frame names a component once, unless its densities overflowed. */
            idx n = smaller(b.starts[j + 1] - b.starts[j], frames);
            if (!n) continue;
            vec *w = b.weights, *orders = b.slopes, occupancy = {0};
            const float *own = roots + j * dim;
            for (idx i = 0; i < n; i++) multiply(x + b.rows[b.starts[j] + i], own, dim, scaled + i * dim);
            for (idx i = 0; i < n; i++) {
                vec g = b.logits[b.entries[b.starts[j] + i]], h = g * (1.0f - g);
                w[3 * i] = g, w[3 * i + 1] = h, w[3 * i + 2] = h * (1.0f / 3 - 2.0f / 3 * g);
                occupancy += g;
            }
            transpose(models, j * dim, dim, b.means);
            idx d = 0;
            for (idx row = 0; d + TOGETHER <= dim; d += TOGETHER) {
                /* The models' sums lie far apart and out of the cache, so they are fetched while these are made. */
                for (; row * dim < 3 * live * (d + TOGETHER); row++)
                    for (idx at = 0; at < dim + 15; at += 16)
                        __builtin_prefetch(out + (3 * k + row) * size + j * dim + smaller(at, dim - 1));
                sum_orders(&b, scaled, own, n, d, TOGETHER, occupancy, padded, orders);
            }
            for (; d < dim; d++) sum_orders(&b, scaled, own, n, d, 1, occupancy, padded, orders);
            for (idx order = 0; order < 3; order++)
                add_lanes(orders + order * padded, dim, live, 3 * size, out + (3 * k + order) * size + j * dim);
        }
    }
    free(memory), free(roots);
    return 0;
}
