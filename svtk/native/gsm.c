/* The GSM 06.10 full-rate decoder, as WAV packs it: two frames of 160 samples in each block of 65 bytes.

   The standard fixes every rounding and saturation of its 16-bit arithmetic, so the samples are exact. Any bytes are a
   valid stream. */
#include "common.h"

enum { FRAME = 160, SUBFRAME = 40, MAX_LAG = 120, ORDER = 8 };

typedef struct {
    const uint8_t *at;
    uint32_t word; /* the next bit is its lowest */
    int count;
} Bits;

typedef struct {
    int16_t residual[MAX_LAG + FRAME]; /* the end of the last frame's, then this frame's */
    int32_t ratios[ORDER];             /* the last frame's log-area ratios */
    int32_t lattice[ORDER];
    int32_t lag, emphasis;
} State;

INLINE int32_t take(Bits *bits, int width) {
    if (bits->count < width) bits->word |= *bits->at++ << bits->count, bits->count += 8;
    int32_t value = bits->word & ((1 << width) - 1);
    bits->word >>= width, bits->count -= width;
    return value;
}

INLINE int32_t clip(int32_t x) { return x > 32767 ? 32767 : x < -32768 ? -32768 : x; }

/* The same, as a branch: speech almost never saturates, so the test stays out of the filters' chains of dependence. */
INLINE int32_t rarely_clip(int32_t x) {
    if (__builtin_expect(x != (int16_t)x, 0)) {
        __asm__ volatile("");
        return x < 0 ? -32768 : 32767;
    }
    return x;
}

/* The rounded product of two fractions of 32768, of which the first is never -32768. */
INLINE int32_t times(int32_t a, int32_t b) { return (a * b + 16384) >> 15; }

INLINE void read_ratios(Bits *bits, int32_t *ratios) {
    static const int32_t widths[ORDER] = {6, 6, 5, 5, 4, 4, 3, 3};
    static const int32_t offsets[ORDER] = {0, 0, 2048, -2560, 94, -1792, -341, -1144};
    static const int32_t steps[ORDER] = {13107, 13107, 13107, 13107, 19223, 17476, 31454, 29708};
    for (int i = 0; i < ORDER; i++) {
        int32_t code = take(bits, widths[i]) - (1 << (widths[i] - 1));
        ratios[i] = clip(2 * times(steps[i], clip(1024 * code - 2 * offsets[i])));
    }
}

/* One subframe of the residual: the pitch predictor's echo of the past, plus 13 pulses on every third sample. */
INLINE void read_subframe(Bits *bits, State *state, int16_t *residual) {
    static const int32_t gains[4] = {3277, 11469, 21299, 32767};
    int32_t lag = take(bits, 7), gain = gains[take(bits, 2)], grid = take(bits, 2), peak = take(bits, 6);
    if (lag >= SUBFRAME && lag <= MAX_LAG) state->lag = lag;
    int16_t past[SUBFRAME];
    memcpy(past, residual - state->lag, sizeof past);
    for (int k = 0; k < SUBFRAME; k++) residual[k] = times(gain, past[k]);

    /* The pulses' scale is a small float, whose mantissa is brought into 8 to 15. */
    int32_t exponent = peak > 15 ? peak / 8 - 1 : 0, mantissa = peak - 8 * exponent;
    for (; mantissa < 8; exponent--) mantissa = 2 * mantissa + 1;
    int32_t scale = 2048 * (mantissa + 1) - 1, shift = 6 - exponent;
    for (int k = grid; k < grid + 39; k += 3) {
        int32_t pulse = times(scale, (2 * take(bits, 3) - 7) * 4096);
        residual[k] = clip(residual[k] + (clip(pulse + (1 << shift >> 1)) >> shift));
    }
}

/* A reflection coefficient, from its log-area ratio. */
INLINE int32_t reflection(int32_t ratio) {
    int32_t size = abs(ratio);
    size = size < 11059 ? 2 * size : size < 20070 ? size + 11059 : clip(size / 4 + 26112);
    return ratio < 0 ? -size : size;
}

/* The vocal tract's lattice filter, then de-emphasis. */
INLINE void synthesise(State *state, const int32_t *r, const int16_t *residual, int count, int16_t *out) {
    int32_t v[ORDER + 1], emphasis = state->emphasis;
    memcpy(v, state->lattice, sizeof state->lattice);
    for (int k = 0; k < count; k++) {
        int32_t x = rarely_clip(residual[k] - times(r[ORDER - 1], v[ORDER - 1]));
#pragma GCC unroll 8
        for (int i = ORDER - 2; i >= 0; i--) {
            x = rarely_clip(x - times(r[i], v[i]));
            v[i + 1] = rarely_clip(v[i] + times(r[i], x));
        }
        v[0] = x;
        emphasis = rarely_clip(x + times(28180, emphasis));
        out[k] = rarely_clip(2 * emphasis) & ~7;
    }
    memcpy(state->lattice, v, sizeof state->lattice);
    state->emphasis = emphasis;
}

INLINE void read_frame(Bits *bits, State *state, int16_t *out) {
    static const int edges[5] = {0, 13, 27, 40, FRAME}; /* the filter moves from the last frame's in four steps */
    int32_t ratios[ORDER], r[ORDER];
    int16_t *residual = state->residual + MAX_LAG;
    read_ratios(bits, ratios);
    for (int k = 0; k < FRAME; k += SUBFRAME) read_subframe(bits, state, residual + k);
    for (int step = 0; step < 4; step++) {
        for (int i = 0; i < ORDER; i++) {
            int32_t old = state->ratios[i], new = ratios[i], quarters = (old >> 2) + (new >> 2);
            int32_t mixed[4] = {quarters + (old >> 1), (old >> 1) + (new >> 1), quarters + (new >> 1), new};
            r[i] = reflection(mixed[step]);
        }
        synthesise(state, r, residual + edges[step], edges[step + 1] - edges[step], out + edges[step]);
    }
    memcpy(state->ratios, ratios, sizeof ratios);
    memcpy(state->residual, state->residual + FRAME, MAX_LAG * sizeof *residual);
}

/* Decode blocks x 65 bytes to blocks x 320 samples. */
void decode_gsm(const uint8_t *data, idx blocks, int16_t *out) {
    State state = {.lag = SUBFRAME};
    Bits bits = {.at = data};
    for (idx frame = 0; frame < 2 * blocks; frame++) read_frame(&bits, &state, out + frame * FRAME);
}
