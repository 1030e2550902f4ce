/* A diagonal GMM's densities, and what is made of them while they are still in the cache.

   With y = x - centre, log(w N(x)) is linear in z = [y, 1, y^2], and the sums of g z are the Baum-Welch statistics.
   Each lane holds a frame, so a maximum or a sum over the components never has to cross lanes. */
#include "simd.h"

#define BATCH 64          /* frames that are treated together: one for each bit of a mask */
#define ROW (BATCH / LANES)
#define PANEL 6           /* components whose densities, for two vectors of frames, stay in registers */
#define CHUNK 12          /* vectors of a component's sums that stay in registers */
#define SPAN (16 * BATCH) /* frames summed in float32 */
#define FAINT 0x1p-24f    /* a density this far below a frame's largest is lost in their float32 sum */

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

/* A row of `width` floats for each frame: the first `columns` of z over the frame's sum, which spares dividing each
   of its densities. */
INLINE void fill_rows(const Mixture *m, const Batch *b, const float *x, idx columns, idx width, float *rows) {
    const float *centre = m->centre;
    for (idx t = 0, dim = m->dim; t < b->count; t++, x += dim) {
        float *restrict z = rows + t * width, share = 1 / ((float *)b->sums)[t];
        for (idx d = 0; d < dim; d++) z[d] = share * (x[d] - centre[d]);
        z[dim] = share;
        for (idx d = 0; d < columns - dim - 1; d++) z[dim + 1 + d] = z[d] * (x[d] - centre[d]);
    }
}

/* For each component, add its densities times `count` vectors of their frames' rows to its sums. */
INLINE void add_moments(const Batch *b, idx size, const float *rows, const int count, idx width, vec *sums) {
    for (idx j = 0; j < size; j++, sums += width / LANES) {
        uint64_t bits = b->masks[j];
        if (!bits) continue;
        const float *densities = (float *)b->densities[j];
        vec own[CHUNK];
        for (int c = 0; c < count; c++) own[c] = sums[c];
        for (; bits; bits &= bits - 1) {
            idx t = __builtin_ctzll(bits);
            const float *row = rows + t * width;
            for (int c = 0; c < count; c++) own[c] = held(own[c] + densities[t] * ((const vec *)row)[c]);
        }
        for (int c = 0; c < count; c++) sums[c] = own[c];
    }
}

/* The E step: add the first `columns` of g z to sums (size x columns), and add to the log-likelihood. Most posteriors
   are faint, so a component visits only the frames that need it. */
int VARIANT(accumulate)(const Mixture *m, const float *x, idx frames, idx columns, double *sums, double *likelihood) {
    idx width = round_up(columns, LANES), stride = width / LANES;
    Batch b = new_batch(m, (BATCH + m->size) * width);
    if (!b.densities) return 1;
    float *rows = memset(b.extra, 0, BATCH * width * sizeof(float)), *recent = rows + BATCH * width;
    for (idx start = 0; start < frames; start += BATCH) {
        vec found[ROW];
        if (start % SPAN == 0) memset(recent, 0, m->size * width * sizeof(float));
        fill_densities(m, x + start * m->dim, frames - start, &b);
        exponentiate(m, &b, found);
        fill_rows(m, &b, x + start * m->dim, columns, width, rows);
        for (idx t = 0; t < b.count; t++) *likelihood += ((float *)found)[t];
        /* A row is added in equal pieces of at most CHUNK vectors. They stay in registers only if `count` is constant. */
#define CASE(count) case count: add_moments(&b, m->size, rows + k * LANES, count, width, (vec *)recent + k); break
        for (idx k = 0, parts = (stride + CHUNK - 1) / CHUNK, step = (stride + parts - 1) / parts; k < stride; k += step)
            switch (smaller(step, stride - k)) {
                CASE(1); CASE(2); CASE(3); CASE(4); CASE(5); CASE(6);
                CASE(7); CASE(8); CASE(9); CASE(10); CASE(11); CASE(12);
            }
#undef CASE
        if ((start + BATCH) % SPAN && start + BATCH < frames) continue;
        for (idx j = 0; j < m->size; j++)
            for (idx d = 0; d < columns; d++) sums[j * columns + d] += recent[j * width + d];
    }
    free(b.densities);
    return 0;
}

/* For each r < repeats, add frame t's g [y, 1] to the part labels[t][r] of sums (parts x size x (dim + 1)), and add to
   the log-likelihood. All the sums would not fit in the cache but one component's do, so the frames' densities are made
   first and kept. A row is added three vectors at a time. */
int VARIANT(accumulate_parts)(const Mixture *m, const float *x, idx frames, const int32_t *labels, idx repeats, idx parts,
                              float *sums, double *likelihood) {
    idx size = m->size, columns = m->dim + 1, width = round_up(columns, 3 * LANES), padded = round_up(size, PANEL);
    idx batches = round_up(frames, BATCH) / BATCH;
    Batch b = new_batch(m, (frames + parts) * width + batches * (padded * BATCH + 2 * size));
    if (!b.densities) return 1;
    void *memory = b.densities;
    float *rows = memset(b.extra, 0, frames * width * sizeof(float)), *own = rows + frames * width;
    float (*densities)[BATCH] = (void *)(own + parts * width);
    uint64_t *masks = (uint64_t *)(densities + batches * padded);
    for (idx i = 0; i < batches; i++) {
        vec found[ROW];
        b.densities = (void *)(densities + i * padded), b.masks = masks + i * size;
        fill_densities(m, x + i * BATCH * m->dim, frames - i * BATCH, &b);
        exponentiate(m, &b, found);
        fill_rows(m, &b, x + i * BATCH * m->dim, columns, width, rows + i * BATCH * width);
        for (idx t = 0; t < b.count; t++) *likelihood += ((float *)found)[t];
    }
    for (idx j = 0; j < size; j++) {
        memset(own, 0, parts * width * sizeof(float));
        for (idx i = 0; i < batches; i++)
            for (uint64_t bits = masks[i * size + j]; bits; bits &= bits - 1) {
                idx t = __builtin_ctzll(bits), frame = i * BATCH + t;
                for (idx d = 0; d < width; d += 3 * LANES) {
                    vec terms[3], *row = (vec *)(rows + frame * width + d);
                    for (int c = 0; c < 3; c++) terms[c] = densities[i * padded + j][t] * row[c];
                    for (idx r = 0; r < repeats; r++) {
                        vec *part = (vec *)(own + labels[frame * repeats + r] * width + d);
                        for (int c = 0; c < 3; c++) part[c] += terms[c];
                    }
                }
            }
        for (idx part = 0; part < parts; part++)
            for (idx d = 0; d < columns; d++) sums[(part * size + j) * columns + d] += own[part * width + d];
    }
    free(memory);
    return 0;
}

/* Leave in best[keep - 1] a value that `keep` or more of each frame's log densities reach, and few others. The
   components are dealt into groups, and it is the keep-th largest of the groups' maxima. */
INLINE void find_thresholds(const Batch *b, idx size, idx keep, vec (*best)[ROW]) {
    idx groups = smaller(size, 4 * keep);
    for (idx c = 0; c < keep; c++)
        for (int v = 0; v < ROW; v++) best[c][v] = SPLAT(-INFINITY);
    for (idx v = 0; v < b->vectors; v += 2)
        for (idx i = 0; i < groups; i++) {
            vec p = b->densities[i][v], q = b->densities[i][v + 1];
            for (idx j = i + groups; j < size; j += groups)
                p = vmax(p, b->densities[j][v]), q = vmax(q, b->densities[j][v + 1]);
            for (idx c = 0; c < keep; c++) {
                vec p_old = best[c][v], q_old = best[c][v + 1];
                best[c][v] = vmax(p, p_old), best[c][v + 1] = vmax(q, q_old);
                p = vmin(p, p_old), q = vmin(q, q_old);
            }
        }
}

/* Insert a value and its component into each lane's falling list of `keep`, after any that equal it. */
INLINE void insert(vec value, ivec component, idx keep, vec *values, ivec *components) {
    vec carried = value;
    for (idx c = 0; c < keep; c++) {
        vec old = values[c];
        ivec old_component = components[c], moves = value > old;
        values[c] = PICK(moves, carried, old), components[c] = (ivec)PICK(moves, component, old_component);
        carried = PICK(moves, old, carried), component = (ivec)PICK(moves, old_component, component);
    }
}

/* Each frame's `keep` best components and their log densities, best first; both are frames x keep.
   A frame whose densities overflow gets the first components, and -inf. */
int VARIANT(top_components)(const Mixture *m, const float *x, idx frames, idx keep, int32_t *top, float *values) {
    idx size = m->size;
    Batch b = new_batch(m, (keep + size) * BATCH);
    if (!b.densities) return 1;
    vec (*best)[ROW] = b.extra, *sorted = b.extra;
    ivec *components = (ivec *)sorted + keep;
    int32_t (*candidates)[BATCH] = (void *)(best + keep);
    float (*densities)[BATCH] = (void *)b.densities;
    for (idx start = 0; start < frames; start += BATCH) {
        fill_densities(m, x + start * m->dim, frames - start, &b);
        find_thresholds(&b, size, keep, best);
        for (idx j = 0; j < size; j++) {
            uint64_t bits = 0;
            for (int v = 0; v < ROW && v < b.vectors; v++)
                bits |= lanes_reaching(b.densities[j][v], best[keep - 1][v]) << v * LANES;
            b.masks[j] = bits & all_frames(&b);
        }
        int32_t counts[BATCH] = {0}; /* Each frame's candidates move up to the first rows. */
        for (idx j = 0; j < size; j++)
            for (uint64_t bits = b.masks[j]; bits; bits &= bits - 1) {
                idx t = __builtin_ctzll(bits), row = counts[t]++;
                densities[row][t] = densities[j][t], candidates[row][t] = j;
            }
        for (idx t = 0; t < b.count; t += LANES) {
            int32_t most = 0;
            for (int l = 0; l < LANES; l++) most = counts[t + l] > most ? counts[t + l] : most;
            for (int32_t c = 0; c < keep; c++) sorted[c] = SPLAT(-INFINITY), components[c] = c + (ivec){0};
            for (int32_t row = 0; row < most; row++) {
                vec value = PICK(*(ivec *)(counts + t) > row, *(vec *)(densities[row] + t), SPLAT(-INFINITY));
                insert(value, *(ivec *)(candidates[row] + t), smaller(row + 1, keep), sorted, components);
            }
            for (idx l = 0; l < smaller(LANES, b.count - t); l++)
                for (idx c = 0; c < keep; c++) *top++ = components[c][l], *values++ = sorted[c][l];
        }
    }
    free(b.densities);
    return 0;
}
