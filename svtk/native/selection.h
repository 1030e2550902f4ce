/* Each frame's top components of a diagonal GMM. */
#pragma once
#include "mixture.h"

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

/* The floats of room that `select_top` needs. */
INLINE idx selection_floats(const Mixture *m, idx keep) { return keep ? (keep + 2 * m->size) * BATCH : 0; }

/* Each frame's `keep` best components and their log densities, best first; both are frames x keep.
   A frame whose densities overflow gets the first components, and -inf. */
static __attribute__((noinline)) void select_top(const Batch *b, idx size, idx keep, void *room, int32_t *top, float *values) {
    vec (*best)[ROW] = room, *sorted = room;
    ivec *components = (ivec *)sorted + keep;
    int32_t (*candidates)[BATCH] = (void *)(best + keep), counts[BATCH] = {0}; /* a column for each frame */
    float (*found)[BATCH] = (void *)(candidates + size), (*densities)[BATCH] = (void *)b->densities;
    find_thresholds(b, size, keep, best);
    for (idx j = 0; j < size; j++) {
        uint64_t bits = 0;
        for (int v = 0; v < ROW && v < b->vectors; v++)
            bits |= lanes_reaching(b->densities[j][v], best[keep - 1][v]) << v * LANES;
        b->masks[j] = bits & all_frames(b);
    }
    for (idx j = 0; j < size; j++)
        for (uint64_t bits = b->masks[j]; bits; bits &= bits - 1) {
            idx t = __builtin_ctzll(bits), row = counts[t]++;
            found[row][t] = densities[j][t], candidates[row][t] = j;
        }
    for (idx t = 0; t < b->count; t += LANES) {
        int32_t most = 0;
        for (int l = 0; l < LANES; l++) most = counts[t + l] > most ? counts[t + l] : most;
        for (int32_t c = 0; c < keep; c++) sorted[c] = SPLAT(-INFINITY), components[c] = c + (ivec){0};
        for (int32_t row = 0; row < most; row++) {
            vec value = PICK(*(ivec *)(counts + t) > row, *(vec *)(found[row] + t), SPLAT(-INFINITY));
            insert(value, *(ivec *)(candidates[row] + t), smaller(row + 1, keep), sorted, components);
        }
        for (idx l = 0; l < smaller(LANES, b->count - t); l++)
            for (idx c = 0; c < keep; c++) *top++ = components[c][l], *values++ = sorted[c][l];
    }
}

int VARIANT(top_components)(const Mixture *m, const float *x, idx frames, idx keep, int32_t *top, float *values) {
    Batch b = new_batch(m, selection_floats(m, keep));
    if (!b.densities) return 1;
    for (idx start = 0; start < frames; start += BATCH) {
        fill_densities(m, x + start * m->dim, frames - start, &b);
        select_top(&b, m->size, keep, b.extra, top + start * keep, values + start * keep);
    }
    free(b.densities);
    return 0;
}
