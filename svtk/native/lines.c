/* Lists of trials as text. Formatting their numbers is otherwise a third of the time of a stage that writes scores. */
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
