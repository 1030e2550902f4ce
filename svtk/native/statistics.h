/* Baum-Welch statistics: with y = x - centre and g the posterior, the sums of g z for z = [y, 1, y^2]. */
#include "selection.h"

#define CHUNK 12          /* vectors of a component's sums that stay in registers */
#define SPAN (16 * BATCH) /* frames summed in float32 */

/* A row of `width` floats for each frame: the first `columns` of z over the frame's sum, which spares dividing each
   of its densities. */
INLINE void fill_rows(const Mixture *m, const Batch *b, const float *x, idx columns, idx width, float *rows) {
    for (idx t = 0, dim = m->dim; t < b->count; t++, x += dim) {
        float *z = rows + t * width, share = 1 / ((float *)b->sums)[t];
        for (idx d = 0; d < dim; d += LANES) {
            vec y = load_some(x + d, dim - d) - load_some(m->centre + d, dim - d);
            store_some(z + d, dim - d, share * y);
            if (columns > dim + 1) store_some(z + dim + 1 + d, dim - d, share * y * y);
        }
        z[dim] = share;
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
   are faint, so a component visits only the frames that need it. Unless `keep` is 0, `select_top` runs in the same pass. */
int VARIANT(accumulate)(const Mixture *m, const float *x, idx frames, idx columns, double *sums, double *likelihood,
                        idx keep, int32_t *top, float *values) {
    idx width = round_up(columns, LANES), stride = width / LANES;
    Batch b = new_batch(m, (BATCH + m->size) * width + selection_floats(m, keep));
    if (!b.densities) return 1;
    float *rows = memset(b.extra, 0, BATCH * width * sizeof(float)), *recent = rows + BATCH * width;
    for (idx start = 0; start < frames; start += BATCH) {
        vec found[ROW];
        if (start % SPAN == 0) memset(recent, 0, m->size * width * sizeof(float));
        fill_densities(m, x + start * m->dim, frames - start, &b);
        if (keep) select_top(&b, m->size, keep, recent + m->size * width, top + start * keep, values + start * keep);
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
