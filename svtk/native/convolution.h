/* The convolution of a sound with a long response, by overlap-save.

   A block of n LANES samples is taken as it lies in memory, as n vectors. Lane l then holds the phase l of the block:
   every LANES-th sample. Each phase of the result is a sum of convolutions, of each phase of the sound with one of the
   response, and those are products of transforms of n points. */
#include "fft.h"

/* The transforms of the response's phases at one frequency: first delayed by a vector, and then as they are. Lane m of
   the result takes lane l of the sound times the phase m - l, so it finds its factor at place LANES + m - l. */
typedef struct {
    vec re[2], im[2];
} Phases;

/* Transform two blocks, as the real and the imaginary part. The response is real, so they do not mix. */
INLINE void transform_pair(const Fft *f, const float *first, const float *second, Complex *z) {
    for (idx i = 0; i < f->n; i++) z[f->reversed[i]] = (Complex){((const vec *)first)[i], ((const vec *)second)[i]};
    fft(f, z);
}

/* One frequency of the result. Its real and imaginary parts are swapped, which turns the FFT into its inverse. */
INLINE Complex mix_phases(const Complex *sound, const Phases *response) {
    vec re_re = {0}, im_im = {0}, re_im = {0}, im_re = {0};
    for (int l = 0; l < LANES; l++) {
        vec re = held(*(const vec *)((const float *)(response->re + 1) - l));
        vec im = held(*(const vec *)((const float *)(response->im + 1) - l));
        float sound_re = ((const float *)&sound->re)[l], sound_im = ((const float *)&sound->im)[l];
        re_re += sound_re * re, im_im += sound_im * im, re_im += sound_re * im, im_re += sound_im * re;
    }
    return (Complex){re_im + im_re, re_re - im_im};
}

/* Replace x[j] by the sum of response[k] x[j + overlap - k], for j < 2 pairs hop, where hop = n LANES - overlap.
   `overlap` is a multiple of LANES. The response has overlap + LANES samples, and those after `overlap` are zero. */
int VARIANT(convolve)(const Fft *f, const float *response, idx overlap, float *x, idx pairs) {
    idx n = f->n, hop = n * LANES - overlap;
    Complex *z = allocate(n * (2 * sizeof *z + sizeof(Phases)));
    if (!z) return 1;
    Complex *mixed = z + n;
    Phases *phases = (Phases *)(mixed + n);
    for (idx i = 0; i <= overlap / LANES; i++) z[f->reversed[i]].re = ((const vec *)response)[i] / (float)n;
    fft(f, z);
    for (idx k = 0; k < n; k++) {
        Complex delayed = rotate(z[k], f->roots + 4 * k);
        phases[k] = (Phases){{delayed.re, z[k].re}, {delayed.im, z[k].im}};
    }
    for (; pairs--; x += 2 * hop) {
        transform_pair(f, x, x + hop, z);
        for (idx k = 0; k < n; k++) mixed[f->reversed[k]] = mix_phases(z + k, phases + k);
        fft(f, mixed);
        const Complex *valid = mixed + overlap / LANES;
        for (idx i = 0; i < hop / LANES; i++) ((vec *)x)[i] = valid[i].im, ((vec *)(x + hop))[i] = valid[i].re;
    }
    free(z);
    return 0;
}
