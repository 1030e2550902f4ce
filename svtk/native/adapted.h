/* Many mean-adapted models against one block of frames, over the UBM's top components.

   An "entry" is one of a frame's top components. Entries are visited component by component, with one model in each
   lane, so a model's mean is loaded once per block rather than once per frame. With delta = model mean - UBM mean,
   the model's log density is the UBM's plus sum_d p delta (x - u - delta / 2). */
#include "simd.h"

#define TEAM 3    /* vectors of models that share each load of a frame's values */
#define ENTRIES 8 /* the most whose logits are summed at once */
#define RUN 8     /* frames that share one logarithm. Their sums are from 1 to `keep`, so the product fits a float */

typedef struct {
    idx components, dim, keep;
    const float *centre, *ubm_means, *precisions, *means; /* all means are less the centre; the models' are K x M x D */
} Models;

typedef struct {
    idx frames, padded; /* a row of x has `padded` floats */
    float *x;           /* the frames less the centre. It is also the allocation, or NULL. */
    int32_t *starts;    /* component j owns the entries from starts[j] up to starts[j + 1] */
    int32_t *owners;    /* each entry's frame */
    int32_t *entries;   /* each frame's entries: frames x keep */
    float *bases;       /* each entry's log density under the UBM */
    idx live, width;    /* the models of the present team, and the vectors that hold them */
    const float *team[TEAM * LANES];
    vec *slopes, *logits; /* `width` vectors for each dimension, and for each entry */
    void *extra;          /* the kernel's own room */
} Block;

/* `top` and `base` are the frames' top components and their log densities, both frames x keep. */
INLINE Block new_block(const Models *m, const float *x, idx frames, const int32_t *top, const float *base,
                       idx extra_floats) {
    idx n = frames * m->keep, dim = m->dim, padded = round_up(dim, LANES);
    idx floats = frames * padded + TEAM * LANES * (dim + n + ENTRIES) + extra_floats + n;
    Block b = {frames, padded, reserve(floats * sizeof(float) + (m->components + 2 + 2 * n + ENTRIES) * sizeof(int32_t))};
    if (!b.x) return b;
    b.slopes = (vec *)(b.x + frames * padded), b.logits = b.slopes + TEAM * dim;
    b.extra = b.logits + TEAM * (n + ENTRIES), b.bases = (float *)b.extra + extra_floats;
    b.starts = (int32_t *)(b.bases + n), b.owners = b.starts + m->components + 2, b.entries = b.owners + n + ENTRIES;
    for (idx t = 0; t < frames; t++) {
        float *restrict row = b.x + t * padded;
        *(vec *)(row + padded - LANES) = SPLAT(0);
        for (idx d = 0; d < dim; d++) row[d] = x[t * dim + d] - m->centre[d];
    }
    memset(b.starts, 0, (m->components + 2) * sizeof(int32_t));
    memset(b.owners + n, 0, ENTRIES * sizeof(int32_t));
    /* A counting sort. Component j is counted at j + 2 and filled through j + 1, which leaves its start at j. */
    for (idx e = 0; e < n; e++) b.starts[top[e] + 2]++;
    for (idx j = 2; j < m->components + 2; j++) b.starts[j] += b.starts[j - 1];
    for (idx t = 0, e = 0; t < frames; t++)
        for (idx c = 0; c < m->keep; c++, e++) {
            idx place = b.entries[e] = b.starts[top[e] + 1]++;
            b.owners[place] = t, b.bases[place] = base[e];
        }
    return b;
}

/* Each entry's log density under each model of the team. */
INLINE void fill_logits(const Models *m, const Block *b, const int width) {
    const int together = width == 1 ? ENTRIES : 12 / width; /* enough independent sums to keep the multipliers busy */
    idx dim = m->dim, padded = b->padded;
    const int32_t *owners = b->owners;
    vec *slopes = b->slopes;
    for (idx j = 0; j < m->components; j++) {
        idx start = b->starts[j], n = b->starts[j + 1] - start;
        if (!n) continue;
        vec offsets[TEAM] = {0}, *logits = b->logits + start * width;
        for (int v = 0; v < width; v++) transpose(b->team + v * LANES, j * dim, dim, slopes + v * dim);
        for (idx l = 0; l < b->live; l++) /* the processor does not follow so many streams by itself */
            for (idx d = 0; d < dim; d += 16) __builtin_prefetch(b->team[l] + (j + 1) * dim + d + 15);
        for (idx d = 0; d < dim; d++) {
            float u = m->ubm_means[j * dim + d], precision = m->precisions[j * dim + d];
            for (int v = 0; v < width; v++) {
                vec delta = slopes[v * dim + d] - u, slope = delta * precision;
                slopes[v * dim + d] = slope, offsets[v] -= slope * (u + 0.5f * delta);
            }
        }
        for (idx i = 0; i < n; i += together) { /* the last round runs on into later entries, to no effect */
            const float *x[ENTRIES];
            vec sums[ENTRIES][TEAM];
            for (int k = 0; k < together; k++) {
                x[k] = b->x + owners[start + i + k] * padded;
                for (int v = 0; v < width; v++) sums[k][v] = offsets[v] + b->bases[start + i + k];
            }
#pragma GCC unroll 2
            for (idx d = 0; d < dim; d++)
                for (int k = 0; k < together; k++)
                    for (int v = 0; v < width; v++) sums[k][v] = held(sums[k][v] + slopes[v * dim + d] * x[k][d]);
            for (int k = 0; k < together; k++)
                for (int v = 0; v < width; v++) logits[(i + k) * width + v] = sums[k][v];
        }
    }
}

/* With `posteriors`, those replace the logits. Otherwise the frames' log-likelihoods are added to the team's `totals`. */
INLINE void softmax(const Block *b, idx keep, const int width, const int posteriors, double *totals) {
    const int32_t *entries = b->entries;
    for (idx first = 0; first < b->frames; first += RUN) {
        vec logs[TEAM] = {0}, products[TEAM] = {SPLAT(1), SPLAT(1), SPLAT(1)};
        for (idx t = first; t < smaller(first + RUN, b->frames); t++, entries += keep) {
            vec peaks[TEAM], sums[TEAM] = {0};
            for (int v = 0; v < width; v++) peaks[v] = SPLAT(-INFINITY);
            for (idx c = 0; c < keep; c++)
                for (int v = 0; v < width; v++) peaks[v] = vmax(peaks[v], b->logits[entries[c] * width + v]);
            for (idx c = 0; c < keep; c++) {
                vec *own = b->logits + entries[c] * width;
                for (int v = 0; v < width; v++) {
                    vec density = vexp(own[v] - peaks[v]);
                    sums[v] += density;
                    if (posteriors) own[v] = density;
                }
            }
            for (int v = 0; v < width; v++) logs[v] += peaks[v], products[v] *= sums[v], sums[v] = 1.0f / sums[v];
            for (idx c = 0; posteriors && c < keep; c++) {
                vec *own = b->logits + entries[c] * width;
                for (int v = 0; v < width; v++) own[v] *= sums[v];
            }
        }
        if (posteriors) continue;
        for (int v = 0; v < width; v++) logs[v] += vlog(products[v]);
        for (idx l = 0; l < b->live; l++) totals[l] += ((float *)logs)[l];
    }
}

INLINE void evaluate_team(const Models *m, const Block *b, const int width, double *totals) {
    fill_logits(m, b, width);
    if (totals) softmax(b, m->keep, width, 0, totals);
    else softmax(b, m->keep, width, 1, NULL);
}

/* Make a team of the first of the `count` chosen models. Spare lanes repeat its last model. Their log-likelihoods are
   added to `totals`; or, if that is NULL, their posteriors are left in the block's logits. */
static __attribute__((noinline)) void next_team(const Models *m, Block *b, const int32_t *chosen, idx count, double *totals) {
    b->live = smaller(count, TEAM * LANES), b->width = round_up(b->live, LANES) / LANES;
    for (idx l = 0; l < TEAM * LANES; l++) b->team[l] = m->means + chosen[smaller(l, b->live - 1)] * m->components * m->dim;
    if (b->width == 1) evaluate_team(m, b, 1, totals);
    else if (b->width == 2) evaluate_team(m, b, 2, totals);
    else evaluate_team(m, b, 3, totals);
}

/* totals[k] += sum over frames of log sum_c exp(logit), for the models chosen[0:count]. */
int VARIANT(adapted_likelihoods)(const Models *m, const float *x, idx frames, const int32_t *top, const float *base,
                                 const int32_t *chosen, idx count, double *totals) {
    Block b = new_block(m, x, frames, top, base, 0);
    if (!b.x) return 1;
    for (idx k = 0; k < count; k += b.live) next_team(m, &b, chosen + k, count - k, totals + k);
    free(b.x);
    return 0;
}

/* One component's entries, as the Taylor sums read them. Here the lanes hold dimensions. With s = sqrt(p), `scaled` has
   the entries' s x, so that y = s (x - a) is one subtraction and order 3 is one sum. */
typedef struct {
    idx n, dim, padded;
    float *roots, *scaled;
    float (*weights)[3][LANES]; /* g, h = g (1 - g) and h (1 - 2 g) / 3 for each entry, under a vector of models */
    const int64_t *places;
    float scale;
} Terms;

/* Add to `out` the orders of `count` vectors of dimensions from the d-th, for the model in lane l. */
INLINE void sum_orders(const Terms *c, idx l, const float *mean, float occupancy, idx d, const int count, const int cubic,
                       float *out) {
    vec a[2], first[2] = {0}, second[2] = {0}, third[2] = {0};
    const vec *roots = (vec *)(c->roots + d);
    for (int v = 0; v < count; v++) a[v] = held(load_some(mean + d + v * LANES, c->dim - d - v * LANES) * roots[v]);
    for (int order = 0; order < 2 + cubic; order++) /* these lie far apart and out of the cache */
        for (int at = 0; at <= count * LANES; at += 16) __builtin_prefetch(out + c->places[order] + d + at);
    for (idx i = 0; i < c->n; i++) {
        vec g = SPLAT(c->weights[i][0][l]), h = SPLAT(c->weights[i][1][l]), k = SPLAT(c->weights[i][2][l]);
        for (int v = 0; v < count; v++) {
            vec y = ((vec *)(c->scaled + i * c->padded + d))[v] - a[v], yy = y * y;
            first[v] += g * y, second[v] += h * yy;
            if (cubic) third[v] += y * (k * yy - h);
        }
    }
    for (int v = 0; v < count; v++, d += LANES) {
        vec s = roots[v], orders[3] = {s * first[v], s * s * (second[v] - occupancy), 3.0f * s * s * s * third[v]};
        for (int order = 0; order < 2 + cubic; order++) {
            if (c->places[order] < 0) continue;
            float *sums = out + c->places[order] + d;
            store_some(sums, c->dim - d, load_some(sums, c->dim - d) + c->scale * orders[order]);
        }
    }
}

INLINE void sum_dimensions(const Terms *c, idx l, const float *mean, float occupancy, const int cubic, float *out) {
    idx d = 0;
    for (; d + LANES < c->dim; d += 2 * LANES) sum_orders(c, l, mean, occupancy, d, 2, cubic, out);
    if (d < c->dim) sum_orders(c, l, mean, occupancy, d, 1, cubic, out);
}

/* Add `scale` times the sums over frames of Taylor orders 1 to 3 (see svtk.vectors.taylor) to a row of `out` for each
   chosen model. Rows have `length` floats, and an order's M D start at places[order - 1], or are left out if that is -1. */
int VARIANT(taylor_sums)(const Models *m, const float *x, idx frames, const int32_t *top, const float *base,
                         const int32_t *chosen, idx count, const int64_t *places, float scale, idx length, float *out) {
    idx dim = m->dim, padded = round_up(dim, LANES);
    Block b = new_block(m, x, frames, top, base, (1 + frames) * padded + 3 * frames * LANES);
    if (!b.x) return 1;
    Terms c = {0, dim, padded, memset(b.extra, 0, padded * sizeof(float)), .places = places, .scale = scale};
    c.scaled = c.roots + padded, c.weights = (void *)(c.scaled + frames * padded);
    for (idx k = 0; k < count; k += b.live) {
        next_team(m, &b, chosen + k, count - k, NULL);
        for (idx j = 0; j < m->components; j++) {
            idx start = b.starts[j];
            c.n = smaller(b.starts[j + 1] - start, frames); /* a frame names a component once, unless it overflowed */
            if (!c.n) continue;
            for (idx d = 0; d < dim; d++) c.roots[d] = sqrtf(m->precisions[j * dim + d]);
            for (idx i = 0; i < c.n; i++) {
                vec *scaled = (vec *)(c.scaled + i * padded), *frame = (vec *)(b.x + b.owners[start + i] * padded);
                for (idx v = 0; v < padded / LANES; v++) scaled[v] = frame[v] * ((vec *)c.roots)[v];
            }
            for (idx v = 0; v < b.width; v++) {
                vec occupancy = {0}, *w = (vec *)c.weights;
                for (idx i = start; i < start + c.n; i++, w += 3) {
                    vec g = b.logits[i * b.width + v], h = g * (1.0f - g);
                    w[0] = g, w[1] = h, w[2] = h * (1.0f / 3 - 2.0f / 3 * g), occupancy += g;
                }
                for (idx l = 0, model = v * LANES; l < LANES && model < b.live; l++, model++) {
                    const float *mean = b.team[model] + j * dim;
                    float *own = out + (k + model) * length + j * dim;
                    __builtin_prefetch(mean + dim), __builtin_prefetch(mean + 2 * dim - 1);
                    if (places[2] < 0) sum_dimensions(&c, l, mean, occupancy[l], 0, own);
                    else sum_dimensions(&c, l, mean, occupancy[l], 1, own);
                }
            }
        }
    }
    free(b.x);
    return 0;
}
