/* Shorten (Robinson, 1994), versions 1 and 2, as SPHERE files embed it.

   A stream is a header and then commands. Most commands give one block of one channel, as Rice-coded residuals of a
   predictor; the channels take turns. The bytes are untrusted: every size is checked before use, and samples are
   computed modulo 2^32, so that no input overflows. */
#include "common.h"

enum { DONE, TRUNCATED, DAMAGED, UNSUPPORTED, OTHER_LAYOUT, TOO_LONG, NO_MEMORY }; /* as in audio/shorten.py */
enum { MEAN, DIFF1, DIFF2, DIFF3, QUIT, BLOCK_SIZE, BIT_SHIFT, LPC, ZERO, VERBATIM };
enum { OLD_ULAW = 0, PCM_BIG = 3, PCM_LITTLE = 5, ULAW = 8 };
enum { MAX_BLOCK = 65535, MAX_ORDER = 64, MAX_MEANS = 64, ULAW_SHIFTS = 13, ULAW_RANKS = 256 };

typedef struct {
    const uint8_t *at, *end;
    uint64_t word; /* the next bit is its highest */
    int count;     /* of the bits in `word` that lie before `at`; at most 63 */
    int ended;     /* a read went past the end, and gave zeros */
} Bits;

typedef struct {
    uint32_t history[MAX_ORDER]; /* the latest sample is last */
    int32_t means[MAX_MEANS];    /* of the latest blocks, in no order */
} Channel;

typedef struct {
    uint32_t version, type, size, order, means, shift;
} Settings;

INLINE void refill(Bits *bits) {
    if (bits->end - bits->at >= 8) {
        uint64_t next;
        memcpy(&next, bits->at, 8);
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
        next = __builtin_bswap64(next);
#endif
        bits->word |= next >> bits->count;
        bits->at += (63 - bits->count) >> 3;
        bits->count |= 56;
    } else {
        for (; bits->count < 56 && bits->at < bits->end; bits->count += 8)
            bits->word |= (uint64_t)*bits->at++ << (56 - bits->count);
    }
}

INLINE uint32_t read_bit(Bits *bits) {
    if (!bits->count) refill(bits);
    if (!bits->count) {
        bits->ended = 1;
        return 0;
    }
    uint32_t bit = bits->word >> 63;
    bits->word <<= 1;
    bits->count--;
    return bit;
}

/* A Rice code: the high part as that many zeros and a one, then `width` <= 32 low bits. */
INLINE uint32_t read_unsigned(Bits *bits, int width) {
    refill(bits);
    int zeros = __builtin_clzll(bits->word | 1), length = zeros + 1 + width;
    if (__builtin_expect(length <= bits->count, 1)) {
        uint64_t one_and_low = bits->word >> (64 - length);
        bits->word <<= length;
        bits->count -= length;
        return one_and_low + ((uint64_t)(zeros - 1) << width);
    }
    uint32_t value = 0;
    while (!read_bit(bits) && !bits->ended) value++;
    while (width--) value = value << 1 | read_bit(bits);
    return value;
}

/* The sign is in the lowest bit: 0, -1, 1, -2... */
INLINE uint32_t read_signed(Bits *bits, int width) {
    uint32_t folded = read_unsigned(bits, width + 1);
    return (folded >> 1) ^ -(folded & 1);
}

/* A number that comes with its own width. One too wide comes out too large for any use. */
INLINE uint32_t read_long(Bits *bits) {
    uint32_t width = read_unsigned(bits, 2);
    return width > 32 ? UINT32_MAX : read_unsigned(bits, width);
}

INLINE void skip_bytes(Bits *bits, uint32_t count, int width) {
    while (count-- && !bits->ended) read_unsigned(bits, width);
}

/* Version 2 rounds its means, and keeps them on the scale of unshifted samples. */
INLINE int32_t mean_of(const int32_t *values, uint32_t count, Settings s) {
    int64_t sum = s.version > 1 ? count / 2 : 0;
    for (uint32_t i = 0; i < count; i++) sum += values[i];
    return sum / count;
}

/* Fill x[0 .. size), given the channel's history before x[0]. */
INLINE int read_block(Bits *bits, Settings s, uint32_t command, uint32_t mean, uint32_t *x) {
    idx size = s.size;
    if (command == ZERO) {
        memset(x, 0, size * sizeof *x);
        return DONE;
    }
    uint32_t width = read_unsigned(bits, 3);
    if (width > 31) return DAMAGED;
    if (command == LPC) {
        /* The weights are in 32nds, and apply to the samples less their mean. */
        uint32_t order = read_unsigned(bits, 2), weights[MAX_ORDER], bias = s.version > 1 ? 32 : 0;
        if (order > (s.order > 3 ? s.order : 3)) return DAMAGED;
        for (idx j = 0; j < order; j++) bias -= mean * (weights[j] = read_signed(bits, 5));
        for (idx i = 0; i < size; i++) {
            uint32_t sum = bias;
            for (idx j = 0; j < order; j++) sum += weights[j] * x[i - 1 - j];
            x[i] = read_signed(bits, width) + (uint32_t)((int32_t)sum >> 5) + mean;
        }
        return DONE;
    }
    static const int32_t polynomials[4][3] = {{0, 0, 0}, {1, 0, 0}, {2, -1, 0}, {3, -3, 1}};
    const int32_t *w = polynomials[command];
    uint32_t a = x[-1], b = x[-2], c = x[-3], offset = command == MEAN ? mean : 0;
    for (idx i = 0; i < size; i++) {
        x[i] = read_signed(bits, width) + offset + w[2] * c + w[1] * b + w[0] * a;
        c = b, b = a, a = x[i];
    }
    return DONE;
}

/* Undo the bit shift. A u-law value is a rank among the levels that the shift leaves. */
INLINE int write_block(const int32_t *x, idx count, Settings s, const int16_t *ulaw, int16_t *out, idx step) {
    if (s.type == PCM_BIG || s.type == PCM_LITTLE) {
        for (idx i = 0; i < count; i++) {
            int64_t value = x[i] * ((int64_t)1 << s.shift);
            if (value < -32768 || value > 32768) return DAMAGED;
            out[i * step] = smaller(value, 32767); /* the lossy mode may round up to 32768 */
        }
        return DONE;
    }
    if (s.shift >= ULAW_SHIFTS) return DAMAGED;
    const int16_t *levels = ulaw + s.shift * ULAW_RANKS;
    for (idx i = 0; i < count; i++) {
        /* The newer type gives -1 to u-law's negative zero, and moves the ranks below it down. */
        int64_t rank = (int64_t)x[i] + (s.type == ULAW && x[i] < 0) + ULAW_RANKS / 2;
        if (rank < 0 || rank >= ULAW_RANKS) return DAMAGED;
        out[i * step] = levels[rank];
    }
    return DONE;
}

INLINE int read_commands(Bits *bits, Settings s, const int16_t *ulaw, idx frames, idx channels, Channel *states,
                         uint32_t *x, int16_t *out, idx *done) {
    idx channel = 0, round = 0;
    for (;;) {
        uint32_t command = read_unsigned(bits, 2);
        if (bits->ended) return TRUNCATED;
        if (command > VERBATIM) return DAMAGED;
        if (command == QUIT) return channel ? DAMAGED : DONE;
        if (command == VERBATIM) {
            skip_bytes(bits, read_unsigned(bits, 5), 8);
        } else if (command == BIT_SHIFT) {
            if ((s.shift = read_unsigned(bits, 2)) > 31) return DAMAGED;
        } else if (command == BLOCK_SIZE) {
            s.size = read_long(bits);
            if (channel || !s.size || s.size > MAX_BLOCK) return DAMAGED;
        } else {
            Channel *state = states + channel;
            int scale = s.version > 1 ? s.shift : 0;
            memcpy(x - MAX_ORDER, state->history, sizeof state->history);
            int status = read_block(bits, s, command, s.means ? mean_of(state->means, s.means, s) >> scale : 0, x);
            if (status || bits->ended) return DAMAGED;
            memcpy(state->history, x + s.size - MAX_ORDER, sizeof state->history);
            if (s.means) state->means[round % s.means] = (uint32_t)mean_of((int32_t *)x, s.size, s) << scale;
            idx count = smaller(s.size, frames - *done);
            if (count && write_block((int32_t *)x, count, s, ulaw, out + *done * channels + channel, channels))
                return DAMAGED;
            if (++channel == channels) {
                channel = 0, round++, *done += count;
                if (count < s.size) return TOO_LONG;
            }
        }
    }
}

/* Decode `size` bytes to at most `frames` x `channels` linear samples in `out`, and count the frames in `done`.
   The stream must have that many channels, and be u-law if and only if `ulaw` is given: the ULAW_SHIFTS x ULAW_RANKS
   levels of the ranks -128 to 127. */
int decode_shorten(const uint8_t *data, idx size, const int16_t *ulaw, idx frames, idx channels, int16_t *out,
                   idx *done) {
    *done = 0;
    if (size < 5) return TRUNCATED;
    if (memcmp(data, "ajkg", 4)) return DAMAGED;
    Settings s = {.version = data[4]};
    if (s.version < 1 || s.version > 3) return UNSUPPORTED; /* 3 is 2 with a seek table after the stream */
    Bits bits = {.at = data + 5, .end = data + size};
    s.type = read_long(&bits);
    uint32_t stream_channels = read_long(&bits);
    s.size = read_long(&bits);
    s.order = read_long(&bits);
    s.means = read_long(&bits);
    skip_bytes(&bits, read_long(&bits), 7);
    if (bits.ended) return TRUNCATED;
    int is_ulaw = s.type == OLD_ULAW || s.type == ULAW, is_pcm = s.type == PCM_BIG || s.type == PCM_LITTLE;
    if (!(is_ulaw || is_pcm) || s.order > MAX_ORDER || s.means > MAX_MEANS) return UNSUPPORTED;
    if (!s.size || s.size > MAX_BLOCK || !stream_channels) return DAMAGED;
    if (stream_channels != channels || is_ulaw != (ulaw != NULL)) return OTHER_LAYOUT;

    Channel *states = calloc(channels, sizeof *states);
    uint32_t *block = malloc((MAX_ORDER + MAX_BLOCK) * sizeof *block);
    int status = NO_MEMORY;
    if (states && block) status = read_commands(&bits, s, ulaw, frames, channels, states, block + MAX_ORDER, out, done);
    free(states);
    free(block);
    return bits.ended ? TRUNCATED : status;
}
