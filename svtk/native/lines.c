/* Lists of trials as text. Formatting their numbers is otherwise a third of the time of a stage that writes scores. */
#include <stdio.h>

#include "common.h"

enum { DIGITS = 12, ROOM = 24 }; /* ROOM is as in io/listing_writer.py */
static const double POWERS[] = {1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};

/* As printf's %.12g, which is called only for numbers that it writes with an exponent. Returns the end. */
INLINE char *write_number(double number, char *out) {
    double size = fabs(number);
    if (!(size >= 1e-4 && size < 1e11) && size != 0) {
        int length = snprintf(out, ROOM, "%.*g", DIGITS, number);
        char *comma = memchr(out, ',', length); /* the caller's locale */
        if (comma) *comma = '.';
        return out + length;
    }
    int decimals = 15;
    while (size * POWERS[decimals] >= POWERS[DIGITS]) decimals--;
    uint64_t left = (int64_t)(size * POWERS[decimals] + 0.5);
    char digits[16];
    for (int half = 1; half >= 0; half--, left /= 100000000) {
        uint32_t part = left % 100000000;
        for (int i = 7; i >= 0; i--, part /= 10) digits[8 * half + i] = '0' + part % 10;
    }
    int point = 16 - decimals, first = 0, end = 16;
    while (first < point - 1 && digits[first] == '0') first++;
    while (end > point && digits[end - 1] == '0') end--;
    if (number < 0) *out++ = '-';
    for (int i = first; i < point; i++) *out++ = digits[i];
    if (end > point) *out++ = '.';
    for (int i = point; i < end; i++) *out++ = digits[i];
    return out;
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
