/* The recurrent layer of the speech detector, whose steps no matrix product can batch. */
#include "simd.h"

INLINE vec sigmoid(vec x) {
    vec small = vexp(-vmax(x, -x));
    return PICK(x > 0.0f, SPLAT(1), small) / (1.0f + small);
}

INLINE vec vtanh(vec x) { return 2.0f * sigmoid(2.0f * x) - 1.0f; }

/* An LSTM of `units` cells, a multiple of 2 LANES. gates (steps, 4 units) comes in as the inputs' share of the input,
   forget, candidate and output gates. weights (4 units / 8 LANES, units, 8 LANES) is the hidden state's share, in blocks
   whose sums fit the registers. state holds the hidden values and then the cells, and carries on between calls. */
void VARIANT(lstm)(float *gates, idx steps, idx units, const float *weights, float *state, float *out) {
    idx width = units / LANES;
    vec *hidden = (vec *)state, *cells = hidden + width;
    for (idx t = 0; t < steps; t++) {
        vec *g = (vec *)(gates + 4 * units * t);
        const vec *w = (const vec *)weights;
        for (idx block = 0; block < 4 * width; block += 8) {
            vec sums[8];
            for (int k = 0; k < 8; k++) sums[k] = g[block + k];
            for (idx i = 0; i < units; i++, w += 8)
                for (int k = 0; k < 8; k++) sums[k] += w[k] * state[i];
            for (int k = 0; k < 8; k++) g[block + k] = sums[k];
        }
        for (idx k = 0; k < width; k++) {
            cells[k] = sigmoid(g[width + k]) * cells[k] + sigmoid(g[k]) * vtanh(g[2 * width + k]);
            hidden[k] = ((vec *)out)[t * width + k] = sigmoid(g[3 * width + k]) * vtanh(cells[k]);
        }
    }
}
