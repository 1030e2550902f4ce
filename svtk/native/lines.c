/* Numbers as text: lists of trials, and the entries that carry a pipe's record. Python's conversions would be a third
   of the time of a stage that writes scores, and most of that of a stage between two pipes of supervectors. */
#include <stdio.h>

#include "common.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "svtk needs a little-endian processor"
#endif

enum { DIGITS = 12, ROOM = 32 }; /* ROOM is as in io/listing_writer.py */
static const uint64_t ZEROS = 0x3030303030303030;
static const double POWERS[] = {1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};

/* The eight decimal digits of a number, one in each byte, the first in the lowest. */
INLINE uint64_t eight_digits(uint32_t number) {
    uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
    uint64_t high = (fours * 10486 >> 20) & 0x7f0000007f; /* each over 100 */
    uint64_t twos = high | (fours - 100 * high) << 16;
    high = (twos * 103 >> 10) & 0xf000f000f000f; /* each over 10 */
    return high | (twos - 10 * high) << 8;
}

/* As printf's %.12g, which is called only for numbers that it writes with an exponent. Returns the end, and may write
   past it. Signs and lengths vary at random, so nothing branches on them. */
INLINE char *write_number(double number, char *out) {
    double size = fabs(number);
    if (!(size >= 1e-4 && size < 1e11) && size != 0) {
        int length = snprintf(out, ROOM, "%.*g", DIGITS, number);
        char *comma = memchr(out, ',', length); /* the caller's locale */
        if (comma) *comma = '.';
        return out + length;
    }
    int decimals = 15;
    for (int power = 2; power <= 15; power++) decimals -= size * POWERS[power] >= POWERS[DIGITS];
    uint64_t whole = (int64_t)(size * POWERS[decimals] + 0.5);
    uint64_t high = eight_digits(whole / 100000000), low = eight_digits(whole % 100000000);
    int point = 16 - decimals, first = smaller(point - 1, high ? __builtin_ctzll(high) / 8 : 8);
    int end = low ? 16 - __builtin_clzll(low) / 8 : high ? 8 - __builtin_clzll(high) / 8 : 0;
    uint64_t digits[4] = {high + ZEROS, low + ZEROS};
    *out = '-', out += number < 0;
    memcpy(out, (char *)digits + first, 16), out += point - first;
    *out = '.', memcpy(out + 1, (char *)digits + point, 16);
    return end > point ? out + 1 + end - point : out;
}

/* Write `rows` lines and return their length. Word w is text[starts[w]:starts[w + 1]], and ends with the separator.
   words is columns x rows. With `numbered`, each line ends with its number, for which out has ROOM bytes. */
idx write_lines(const char *text, const idx *starts, const idx *words, idx columns, idx rows, idx numbered,
                const double *numbers, char *out) {
    char *at = out;
    for (idx row = 0; row < rows; row++) {
        for (idx column = 0; column < columns; column++) {
            const idx *word = starts + words[column * rows + row];
            at = (char *)memcpy(at, text + word[0], word[1] - word[0]) + (word[1] - word[0]);
        }
        at = numbered ? write_number(numbers[row], at) : at - 1;
        *at++ = '\n';
    }
    return at - out;
}

/* A float in a field of fixed width, such as ` -0123456789.e-08`. Its nine or ten digits give it back exactly.
   powers[e + 99] is 10^e. */
enum { FIELD = 17 }; /* as in io/tables/objects.py */

void write_floats(const float *values, idx count, const double *powers, char *out) {
    for (idx i = 0; i < count; i++, out += FIELD) {
        double size = fabs(values[i]);
        uint64_t bits;
        memcpy(&bits, &size, sizeof bits);
        int octave = size > 0 && size <= FLT_MAX ? (int)(bits >> 52) - 1023 : 0;
        int exponent = (octave * 1233 >> 12) - 8; /* 1233 / 4096 is log10(2) */
        uint64_t whole = (int64_t)(size * powers[99 - exponent] + 0.5), low = eight_digits(whole % 100000000) + ZEROS;
        int high = whole / 100000000, power = abs(exponent);
        out[0] = ' ', out[1] = signbit(values[i]) ? '-' : ' ', out[2] = '0' + high / 10, out[3] = '0' + high % 10;
        memcpy(out + 4, &low, 8), memcpy(out + 12, exponent < 0 ? ".e-" : ".e+", 3);
        out[15] = '0' + power / 10, out[16] = '0' + power % 10;
    }
}

/* Returns 1 if the text is `count` such fields, and else 0. */
int read_floats(const unsigned char *text, idx count, const double *powers, float *values) {
    for (idx i = 0; i < count; i++, text += FIELD) {
        int wrong = (text[0] != ' ') | ((text[1] != ' ') & (text[1] != '-')) | (text[12] != '.') | (text[13] != 'e');
        int64_t whole = 0;
        for (int at = 2; at < 12; at++) wrong |= text[at] - 48u > 9, whole = 10 * whole + (text[at] - '0');
        wrong |= ((text[14] != '+') & (text[14] != '-')) | (text[15] - 48u > 9) | (text[16] - 48u > 9);
        if (wrong) return 0;
        int power = 10 * (text[15] - '0') + (text[16] - '0');
        values[i] = copysign(whole * powers[text[14] == '-' ? 99 - power : 99 + power], ' ' - text[1]);
    }
    return 1;
}
