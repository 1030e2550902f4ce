/* Many mean-adapted models against one block of frames, over the UBM's top components.

   An "entry" is one of a frame's top components. Entries are visited component by component, with one model in each
   lane, so a model's mean is loaded once per block rather than once per frame. With delta = model mean - UBM mean,
   the model's log density is the UBM's plus sum_d p delta (x - u - delta / 2). */
#include "simd.h"

typedef struct {
    idx frames, dim, components, keep;
    const float *x, *base, *ubm_means, *precisions;
    int32_t *starts, *entries, *rows; /* component j owns entries[starts[j]:starts[j + 1]]; rows index x */
    vec *logits, *means, *slopes, *weights;
} Block;

/* Returns the allocation behind the block, or NULL. */
INLINE void *sort_entries(Block *b, const int32_t *top) {
    idx n = b->frames * b->keep, vectors = n + 4 * b->dim + 3 * b->frames;
    void *memory = NULL;
    if (posix_memalign(&memory, sizeof(vec), vectors * sizeof(vec) + (b->components + 2 + 2 * n) * sizeof(int32_t)))
        return NULL;
    b->logits = memory, b->means = b->logits + n, b->slopes = b->means + b->dim;
    b->weights = b->slopes + 3 * b->dim;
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
            for (idx d = 0; d < b->dim; d++)
                for (int k = 0; k < 8; k++) sums[k] += b->slopes[d] * x[k][d];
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

/* out[k, order - 1, j, d] += the sum over frames of Taylor orders 1 to 3 (see svtk.vectors.taylor). */
int VARIANT(taylor_sums)(const float *x, idx frames, idx dim, idx components, idx keep, const int32_t *top,
                         const float *base, const float *ubm_means, const float *precisions, const float *all,
                         const int32_t *chosen, idx count, float *out) {
    Block b = {frames, dim, components, keep, x, base, ubm_means, precisions};
    void *memory = sort_entries(&b, top);
    if (!memory) return 1;
    idx size = components * dim;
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
            const int32_t *rows = b.rows + b.starts[j];
            vec *w = b.weights, *orders = b.slopes, occupancy = {0};
            for (idx i = 0; i < n; i++) {
                vec g = b.logits[b.entries[b.starts[j] + i]], h = g * (1.0f - g);
                w[3 * i] = g, w[3 * i + 1] = h, w[3 * i + 2] = h * (1.0f - 2.0f * g);
                occupancy += g;
            }
            transpose(models, j * dim, dim, b.means);
            for (idx d = 0; d < dim; d++) {
                vec a = b.means[d], g1 = {0}, h1 = {0}, h2 = {0}, k3 = {0};
                for (idx i = 0; i < n; i++) {
                    vec y = x[rows[i] + d] - a, yy = y * y;
                    g1 += w[3 * i] * y, h1 += w[3 * i + 1] * y, h2 += w[3 * i + 1] * yy;
                    k3 += w[3 * i + 2] * y * yy;
                }
                float p = precisions[j * dim + d];
                orders[d] = p * g1, orders[dim + d] = p * (p * h2 - occupancy);
                orders[2 * dim + d] = p * p * (p * k3 - 3.0f * h1);
            }
            /* Row by row: the 24 rows lie a power of two apart, and would evict each other from the cache. */
            for (idx row = 0; row < 3 * live; row++) {
                float *restrict place = out + (3 * k + row) * size + j * dim;
                const float *lane = (const float *)(orders + row % 3 * dim) + row / 3;
                for (idx d = 0; d < dim; d++) place[d] += lane[d * LANES];
            }
        }
    }
    free(memory);
    return 0;
}
