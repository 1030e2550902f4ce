/* A diagonal GMM's densities, for a batch of frames that stays in the cache.

   With y = x - centre, log(w N(x)) is linear in [1, y, y^2]. Each lane holds a frame, so a maximum or a sum over the
   components never has to cross lanes. */
#pragma once
#include "simd.h"

#define BATCH 64 /* frames that are treated together: one for each bit of a mask */
#define ROW (BATCH / LANES)
#define PANEL 6        /* components whose densities, for two vectors of frames, stay in registers */
#define FAINT 0x1p-20f /* a density this far below a frame's largest is a tenth of that one's rounding error */

typedef struct {
    idx size, dim;
    const float *centre;
    const float *panels; /* the coefficients of [1, y, y^2]: (panels, 2 dim + 1, PANEL), the last filled up with -inf */
} Mixture;

typedef struct {
    idx count, vectors;        /* the number of frames, and of vectors that hold them */
    vec (*densities)[ROW];     /* a row for each component. It is also the allocation, or NULL. */
    vec *columns;              /* y and y^2 of two vectors of frames */
    uint64_t *masks;           /* for each component, the frames that need it */
    void *extra;               /* the kernel's own room */
    vec peaks[ROW], sums[ROW]; /* each frame's largest log density, and the sum of its densities over that one */
} Batch;

INLINE Batch new_batch(const Mixture *m, idx extra_floats) {
    idx rows = round_up(m->size, PANEL), floats = rows * BATCH + 4 * m->dim * LANES + round_up(extra_floats, LANES);
    Batch b = {.densities = reserve(floats * sizeof(float) + m->size * sizeof(uint64_t))};
    if (!b.densities) return b;
    b.columns = (vec *)(b.densities + rows), b.extra = b.columns + 4 * m->dim;
    b.masks = (uint64_t *)((float *)b.densities + floats);
    return b;
}

/* The log densities and peaks of the first BATCH frames of x, or of all if there are fewer. Spare lanes repeat the
   last frame. */
static __attribute__((noinline)) void fill_densities(const Mixture *m, const float *x, idx frames, Batch *b) {
    idx dim = m->dim, size = m->size;
    b->count = smaller(frames, BATCH), b->vectors = round_up(b->count, LANES) / LANES;
    vec *first = b->columns, *second = first + 2 * dim, (*out)[ROW] = b->densities;
    for (idx v = 0; v < b->vectors; v += 2) {
        for (idx half = 0; half < 2; half++) {
            const float *rows[LANES];
            vec *y = half ? second : first;
            for (int l = 0; l < LANES; l++) rows[l] = x + smaller((v + half) * LANES + l, b->count - 1) * dim;
            transpose(rows, 0, dim, y);
            for (idx d = 0; d < dim; d++) y[d] -= m->centre[d], y[dim + d] = y[d] * y[d];
        }
        const float *panel = m->panels;
        b->peaks[v] = b->peaks[v + 1] = SPLAT(-1e37f); /* a frame that stays below this has overflowed */
        for (idx j = 0; j < size; j += PANEL) {
            vec p[PANEL], q[PANEL];
            for (int c = 0; c < PANEL; c++) p[c] = q[c] = SPLAT(panel[c]);
            panel += PANEL;
            for (idx d = 0; d < 2 * dim; d++, panel += PANEL)
                for (int c = 0; c < PANEL; c++) p[c] += panel[c] * first[d], q[c] += panel[c] * second[d];
            vec p_peak = b->peaks[v], q_peak = b->peaks[v + 1];
            for (int c = 0; c < PANEL; c++) {
                out[j + c][v] = p[c], out[j + c][v + 1] = q[c];
                p_peak = vmax(p_peak, p[c]), q_peak = vmax(q_peak, q[c]);
            }
            b->peaks[v] = p_peak, b->peaks[v + 1] = q_peak;
        }
    }
}

INLINE uint64_t all_frames(const Batch *b) { return ~(uint64_t)0 >> (BATCH - b->count); }

/* Replace the log densities by the densities over their frame's largest, and sum them. The masks get those that are not
   faint, and `likelihoods` each frame's log-likelihood, or NaN if it overflowed. */
INLINE void exponentiate(const Mixture *m, Batch *b, vec *likelihoods) {
    vec sums[ROW] = {0}, (*densities)[ROW] = b->densities;
    idx vectors = b->vectors;
    uint64_t live = all_frames(b);
    for (idx j = 0; j < m->size; j++) {
        uint64_t bits = 0;
        for (int v = 0; v < ROW && v < vectors; v++) {
            vec density = vexp(densities[j][v] - b->peaks[v]);
            sums[v] += densities[j][v] = density;
            bits |= lanes_reaching(density, SPLAT(FAINT)) << v * LANES;
        }
        b->masks[j] = bits & live;
    }
    for (int v = 0; v < ROW; v++) b->sums[v] = sums[v];
    for (idx v = 0; v < vectors; v++) likelihoods[v] = PICK(b->sums[v] > 0, b->peaks[v] + vlog(b->sums[v]), SPLAT(NAN));
}

/* Each frame's log-likelihood and, in the first `kept` columns of out, its posteriors. `kept` is 0 or the size. */
int VARIANT(posteriors)(const Mixture *m, const float *x, idx frames, idx kept, float *out, float *likelihoods) {
    Batch b = new_batch(m, 0);
    if (!b.densities) return 1;
    for (idx start = 0; start < frames; start += BATCH, out += BATCH * kept) {
        vec found[ROW], turned[BATCH];
        fill_densities(m, x + start * m->dim, frames - start, &b);
        exponentiate(m, &b, found);
        memcpy(likelihoods + start, found, b.count * sizeof(float));
        for (idx j = 0; j < kept; j += LANES) {
            const float *rows[LANES];
            for (int l = 0; l < LANES; l++) rows[l] = (float *)b.densities[smaller(j + l, kept - 1)];
            transpose(rows, 0, b.count, turned);
            for (idx t = 0; t < b.count; t++) store_some(out + t * kept + j, kept - j, turned[t] / ((float *)b.sums)[t]);
        }
    }
    free(b.densities);
    return 0;
}
