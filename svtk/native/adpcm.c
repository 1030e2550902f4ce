/* IMA ADPCM, as WAV holds it at 8 kHz: each block starts with an exact sample, and the others take four bits. */
#include "common.h"

enum { BLOCK = 505, STEPS = 89 };

static const int32_t steps[STEPS] = {
    7, 8, 9, 10, 11, 12, 13, 14, 16, 17, 19, 21, 23, 25, 28, 31, 34, 37, 41, 45, 50, 55, 60, 66, 73, 80, 88, 97, 107,
    118, 130, 143, 157, 173, 190, 209, 230, 253, 279, 307, 337, 371, 408, 449, 494, 544, 598, 658, 724, 796, 876, 963,
    1060, 1166, 1282, 1411, 1552, 1707, 1878, 2066, 2272, 2499, 2749, 3024, 3327, 3660, 4026, 4428, 4871, 5358, 5894,
    6484, 7132, 7845, 8630, 9493, 10442, 11487, 12635, 13899, 15289, 16818, 18500, 20350, 22385, 24623, 27086, 29794,
    32767};
static const int32_t moves[8] = {-1, -1, -1, -1, 2, 4, 6, 8}; /* along the steps, after a code of each size */

INLINE int32_t within(int32_t x, int32_t low, int32_t high) { return x < low ? low : x > high ? high : x; }

/* Replace the samples by what a decoder makes of their codes. That is the encoder's own prediction. */
void through_adpcm(int16_t *samples, idx count) {
    int32_t place = 0;
    for (idx first = 0; first < count; first += BLOCK) {
        int32_t last = samples[first];
        for (idx k = first + 1; k < smaller(count, first + BLOCK); k++) {
            int32_t error = samples[k] - last, left = abs(error), step = steps[place], size = 0;
            for (int bit = 0; bit < 3; bit++) {
                int32_t set = left >= step >> bit; /* not a branch, since the bits of a code are as good as random */
                size = 2 * size + set, left -= -set & step >> bit;
            }
            int32_t change = abs(error) - left + (step >> 3), sign = error >> 31;
            samples[k] = last = within(last + ((change ^ sign) - sign), -32768, 32767);
            place = within(place + moves[size], 0, STEPS - 1);
        }
    }
}
