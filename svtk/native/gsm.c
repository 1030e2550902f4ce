/* The GSM 06.10 full-rate codec, as WAV packs it: two frames of 160 samples in each block of 65 bytes.

   The standard fixes every rounding and saturation of its 16-bit arithmetic, so the samples are exact. Any bytes are a
   valid stream. */
#include "common.h"
#ifdef __x86_64__
#include <emmintrin.h>
#endif

enum { FRAME = 160, SUBFRAME = 40, MAX_LAG = 120, ORDER = 8 };

static const int32_t widths[ORDER] = {6, 6, 5, 5, 4, 4, 3, 3}; /* of the log-area ratios' codes, in bits */
static const int32_t offsets[ORDER] = {0, 0, 2048, -2560, 94, -1792, -341, -1144};
static const int32_t gains[4] = {3277, 11469, 21299, 32767}; /* of the pitch predictor */
static const int edges[5] = {0, 13, 27, 40, FRAME};          /* the filter moves from the last frame's in four steps */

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
    static const int32_t steps[ORDER] = {13107, 13107, 13107, 13107, 19223, 17476, 31454, 29708};
    for (int i = 0; i < ORDER; i++) {
        int32_t code = take(bits, widths[i]) - (1 << (widths[i] - 1));
        ratios[i] = clip(2 * times(steps[i], clip(1024 * code - 2 * offsets[i])));
    }
}

/* The pulses' scale is a small float. This gives its mantissa, from 8 to 15, and its exponent as a shift down. */
INLINE int32_t unpack_peak(int32_t peak, int32_t *shift) {
    int32_t exponent = peak > 15 ? peak / 8 - 1 : 0, mantissa = peak - 8 * exponent;
    for (; mantissa < 8; exponent--) mantissa = 2 * mantissa + 1;
    *shift = 6 - exponent;
    return mantissa;
}

/* One subframe of the residual: the pitch predictor's echo of the past, plus 13 pulses on every third sample. */
INLINE void read_subframe(Bits *bits, State *state, int16_t *residual) {
    int32_t lag = take(bits, 7), gain = gains[take(bits, 2)], grid = take(bits, 2), peak = take(bits, 6);
    if (lag >= SUBFRAME && lag <= MAX_LAG) state->lag = lag;
    int16_t past[SUBFRAME];
    memcpy(past, residual - state->lag, sizeof past);
    for (int k = 0; k < SUBFRAME; k++) residual[k] = times(gain, past[k]);

    int32_t shift, scale = 2048 * (unpack_peak(peak, &shift) + 1) - 1;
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

/* The reflection coefficients in one of a frame's four steps. */
INLINE void interpolate(const int32_t *before, const int32_t *now, int step, int32_t *r) {
    for (int i = 0; i < ORDER; i++) {
        int32_t old = before[i], new = now[i], quarters = (old >> 2) + (new >> 2);
        int32_t mixed[4] = {quarters + (old >> 1), (old >> 1) + (new >> 1), quarters + (new >> 1), new};
        r[i] = reflection(mixed[step]);
    }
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

INLINE void end_frame(State *state, const int32_t *ratios) {
    memcpy(state->ratios, ratios, sizeof state->ratios);
    memcpy(state->residual, state->residual + FRAME, MAX_LAG * sizeof *state->residual);
}

INLINE void read_frame(Bits *bits, State *state, int16_t *out) {
    int32_t ratios[ORDER], r[ORDER];
    int16_t *residual = state->residual + MAX_LAG;
    read_ratios(bits, ratios);
    for (int k = 0; k < FRAME; k += SUBFRAME) read_subframe(bits, state, residual + k);
    for (int step = 0; step < 4; step++) {
        interpolate(state->ratios, ratios, step, r);
        synthesise(state, r, residual + edges[step], edges[step + 1] - edges[step], out + edges[step]);
    }
    end_frame(state, ratios);
}

/* Decode blocks x 65 bytes to blocks x 320 samples. */
void decode_gsm(const uint8_t *data, idx blocks, int16_t *out) {
    State state = {.lag = SUBFRAME};
    Bits bits = {.at = data};
    for (idx frame = 0; frame < 2 * blocks; frame++) read_frame(&bits, &state, out + frame * FRAME);
}

/* The encoder. It reads back each field that it writes, so that it predicts from what a decoder will have. */

typedef struct {
    State decoded;
    int32_t input, level, output; /* of the filters that remove the offset and add emphasis */
    uint8_t *data;
    idx written; /* bits */
} Encoder;

INLINE void put(Encoder *encoder, uint64_t value, int width) {
    uint8_t *at = encoder->data + encoder->written / 8;
    int used = encoder->written % 8;
    for (int bit = 0; bit < used + width; bit += 8) *at++ |= value << used >> bit;
    encoder->written += width;
}

/* The shift that brings a positive number's first one to bit 30. */
INLINE int headroom(int32_t x) { return __builtin_clz(x) - 1; }

INLINE int32_t largest(const int16_t *x, int count, int stride) {
    int16_t low = 0, high = 0;
    for (int k = 0; k < count * stride; k += stride) low = x[k] < low ? x[k] : low, high = x[k] > high ? x[k] : high;
    return clip(-low > high ? -low : high);
}

/* The next two functions are most of the encoder's work. Compilers do not find SSE2's instructions for them. */

/* sums[j] is the sum of taps[k] x[j + k] over k < length, for j < count. `length` is even, and 8 divides `count`. */
INLINE void correlate(const int16_t *x, const int16_t *taps, int length, int count, int32_t *sums) {
#ifdef __x86_64__
    for (int j = 0; j < count; j += 8) {
        __m128i even = {0}, odd = {0};
#pragma GCC unroll 4
        for (int k = 0; k < length; k += 2) {
            __m128i pair = _mm_shuffle_epi32(_mm_loadu_si32(taps + k), 0);
            even = _mm_add_epi32(even, _mm_madd_epi16(pair, _mm_loadu_si128((void *)(x + j + k))));
            odd = _mm_add_epi32(odd, _mm_madd_epi16(pair, _mm_loadu_si128((void *)(x + j + k + 1))));
        }
        _mm_storeu_si128((void *)(sums + j), _mm_unpacklo_epi32(even, odd));
        _mm_storeu_si128((void *)(sums + j + 4), _mm_unpackhi_epi32(even, odd));
    }
#else
    memset(sums, 0, count * sizeof *sums);
    for (int k = 0; k < length; k++)
        for (int j = 0; j < count; j++) sums[j] += taps[k] * x[j + k];
#endif
}

/* out[k] = clip(x[k] + times(r[k], y[k])), for the samples of a frame. */
INLINE void add_times(const int16_t *x, const int16_t *r, const int16_t *y, int16_t *out) {
#ifdef __x86_64__
    for (int k = 0; k < FRAME; k += 8) {
        __m128i a = _mm_loadu_si128((void *)(r + k)), b = _mm_loadu_si128((void *)(y + k));
        __m128i rounding = _mm_avg_epu16(_mm_srli_epi16(_mm_mullo_epi16(a, b), 14), _mm_setzero_si128());
        __m128i product = _mm_add_epi16(_mm_slli_epi16(_mm_mulhi_epi16(a, b), 1), rounding);
        _mm_storeu_si128((void *)(out + k), _mm_adds_epi16(_mm_loadu_si128((void *)(x + k)), product));
    }
#else
    for (int k = 0; k < FRAME; k++) out[k] = clip(x[k] + times(r[k], y[k]));
#endif
}

INLINE void emphasise(Encoder *encoder, const int16_t *samples, int16_t *out) {
    for (int k = 0; k < FRAME; k++) {
        int32_t x = (samples[k] >> 3) * 4, last = encoder->output;
        encoder->level = (x - encoder->input) * 32768 + (((int64_t)encoder->level * 32735 + 16384) >> 15);
        encoder->input = x, encoder->output = (encoder->level + 16384) >> 15;
        out[k] = rarely_clip(encoder->output + times(-28180, last));
    }
}

/* Reflection coefficients, by Schur's recursion. A loud frame loses its lowest bits, as the standard has it. */
INLINE void predict(int16_t *frame, int32_t *r) {
    int32_t peak = largest(frame, FRAME, 1), shift = peak && headroom(peak) < 20 ? 20 - headroom(peak) : 0;
    int32_t p[2 * ORDER], q[ORDER + 1];
    int16_t scaled[FRAME + 2 * ORDER] = {0};
    for (int k = 0; k < FRAME; k++) scaled[k] = (frame[k] + (1 << shift >> 1)) >> shift;
    for (int k = 0; k < FRAME; k++) frame[k] = scaled[k] * (1 << shift);
    correlate(scaled, scaled, FRAME, 2 * ORDER, p);
    memset(r, 0, ORDER * sizeof *r);
    if (!p[0]) return;
    for (int i = 0, up = headroom(p[0]); i <= ORDER; i++) q[i] = p[i] = p[i] * ((int64_t)1 << up) >> 16;
    for (int n = 0; n < ORDER && p[0] >= clip(abs(p[1])); n++) {
        r[n] = p[1] ? clip(clip(abs(p[1])) * 32768 / p[0]) * (p[1] > 0 ? -1 : 1) : 0;
        p[0] = clip(p[0] + times(r[n], p[1]));
        for (int m = 1; m < ORDER - n; m++) {
            p[m] = clip(p[m + 1] + times(r[n], q[m]));
            q[m] = clip(q[m] + times(r[n], p[m + 1]));
        }
    }
}

INLINE void write_ratios(Encoder *encoder, const int32_t *r) {
    static const int32_t slopes[ORDER] = {20480, 20480, 20480, 20480, 13964, 15360, 8534, 9036};
    for (int i = 0; i < ORDER; i++) {
        int32_t size = abs(r[i]), half = 1 << (widths[i] - 1);
        size = size < 22118 ? size / 2 : size < 31130 ? size - 11059 : 4 * (size - 26112);
        int32_t code = ((slopes[i] * (r[i] < 0 ? -size : size) >> 15) + offsets[i] + 256) >> 9;
        put(encoder, code < -half ? 0 : code >= half ? 2 * half - 1 : code + half, widths[i]);
    }
}

/* The inverse of the vocal tract's filter, in place. It has no feedback, so each stage takes a whole frame at once. */
INLINE void whiten(State *state, const int32_t *ratios, int16_t *x) {
    int32_t r[ORDER];
    int16_t backward[ORDER + 1][1 + FRAME], coefficients[ORDER][FRAME];
#pragma GCC unroll 4
    for (int step = 0; step < 4; step++) {
        interpolate(state->ratios, ratios, step, r);
        for (int i = 0; i < ORDER; i++)
            for (int k = edges[step]; k < edges[step + 1]; k++) coefficients[i][k] = r[i];
    }
    memcpy(backward[0] + 1, x, FRAME * sizeof *x);
    for (int i = 0; i < ORDER; i++) {
        backward[i][0] = state->lattice[i], state->lattice[i] = backward[i][FRAME];
        add_times(backward[i], coefficients[i], x, backward[i + 1] + 1);
        add_times(x, coefficients[i], backward[i], x);
    }
}

/* Write the pitch predictor's lag and gain for the subframe x, whose decoded past ends at `past`, and subtract it. */
INLINE void write_pitch(Encoder *encoder, int16_t *x, const int16_t *past) {
    static const int32_t thresholds[3] = {6554, 16384, 26214};
    int32_t peak = largest(x, SUBFRAME, 1), shift = !peak ? 6 : headroom(peak) > 22 ? 0 : 22 - headroom(peak);
    enum { LAGS = MAX_LAG - SUBFRAME + 8 }; /* the last seven are not used */
    int32_t best = 0, lag = SUBFRAME, power = 0, gain = 0, matches[LAGS];
    int16_t scaled[SUBFRAME];
    for (int k = 0; k < SUBFRAME; k++) scaled[k] = x[k] >> shift;
    correlate(past - MAX_LAG, scaled, SUBFRAME, LAGS, matches);
    for (int j = 0; j <= MAX_LAG - SUBFRAME; j++) best = matches[j] > best ? matches[j] : best;
    while (best && matches[MAX_LAG - lag] != best) lag++;
    best = 2 * best >> (6 - shift);
    for (int k = 0; k < SUBFRAME; k++) power += 2 * (past[k - lag] >> 3) * (past[k - lag] >> 3);
    if (best > 0 && best >= power) gain = 3;
    while (best > 0 && gain < 3 &&
           best << headroom(power) >> 16 > (power << headroom(power) >> 16) * thresholds[gain] >> 15)
        gain++;
    put(encoder, lag, 7), put(encoder, gain, 2);
    for (int k = 0; k < SUBFRAME; k++) x[k] = clip(x[k] - times(gains[gain], past[k - lag]));
}

/* Write the strongest grid of every third sample of the smoothed subframe, its scale, and its 13 pulses. */
INLINE void write_pulses(Encoder *encoder, const int16_t *x) {
    static const int16_t taps[12] = {-134, -374, 0, 2054, 5741, 8192, 5741, 2054, 0, -374, -134, 0};
    static const int32_t inverses[8] = {29128, 26215, 23832, 21846, 20165, 18725, 17476, 16384};
    int16_t padded[SUBFRAME + 12] = {0}, smooth[SUBFRAME];
    int32_t sums[SUBFRAME];
    memcpy(padded + 5, x, SUBFRAME * sizeof *x);
    correlate(padded, taps, 12, SUBFRAME, sums);
    for (int k = 0; k < SUBFRAME; k++) smooth[k] = clip((sums[k] + 4096) >> 13);
    int32_t grid = 0, best = 0, exponent = 0, shift;
    for (int each = 0; each < 4; each++) {
        int32_t power = 0;
        for (int k = each; k < each + 39; k += 3) power += (smooth[k] >> 2) * (smooth[k] >> 2);
        if (power > best) best = power, grid = each;
    }
    int32_t peak = largest(smooth + grid, 13, 3);
    while (peak >> (9 + exponent)) exponent++;
    peak = (peak >> (exponent + 5)) + 8 * exponent;
    put(encoder, grid, 2), put(encoder, peak, 6);
    int32_t inverse = inverses[unpack_peak(peak, &shift) - 8];
    int64_t pulses = 0;
    for (int k = grid + 36; k >= grid; k -= 3)
        pulses = pulses << 3 | (((int16_t)(smooth[k] * (1 << shift)) * inverse >> 27) + 4);
    put(encoder, pulses, 39);
}

INLINE Bits bits_from(const uint8_t *data, idx start) {
    Bits bits = {.at = data + start / 8};
    take(&bits, start % 8);
    return bits;
}

/* Encode blocks x 320 samples to blocks x 65 bytes, which must be zero. */
void encode_gsm(const int16_t *samples, idx blocks, uint8_t *data) {
    Encoder encoder = {.data = data};
    State *state = &encoder.decoded;
    for (idx frame = 0; frame < 2 * blocks; frame++) {
        int16_t x[FRAME], *residual = state->residual + MAX_LAG;
        int32_t r[ORDER], ratios[ORDER];
        idx start = encoder.written;
        emphasise(&encoder, samples + frame * FRAME, x);
        predict(x, r);
        write_ratios(&encoder, r);
        Bits bits = bits_from(data, start);
        read_ratios(&bits, ratios);
        whiten(state, ratios, x);
        for (int k = 0; k < FRAME; k += SUBFRAME) {
            start = encoder.written;
            write_pitch(&encoder, x + k, residual + k);
            write_pulses(&encoder, x + k);
            bits = bits_from(data, start);
            read_subframe(&bits, state, residual + k);
        }
        end_frame(state, ratios);
    }
}
