/* Samples to power spectra and cepstra. Each lane is a frame, so that nothing between the two leaves the L1 cache. */
#include "fft.h"

/* How frames are cut and transformed. The real FFT of 2n points is a complex one of n. */
typedef struct {
    Fft fft;
    idx shift, length;
    const float *window; /* halved, which the split into bins would otherwise have to do */
} Transform;

/* The first `live` of the rows that start at x, `step` apart. The other lanes repeat the last. */
INLINE void list_rows(const float *x, idx step, idx live, const float **rows) {
    for (int l = 0; l < LANES; l++) rows[l] = x + smaller(l, live - 1) * step;
}

/* The mean of each row, in its lane. */
INLINE vec row_means(const float *const *rows, idx length) {
    idx whole = length / LANES * LANES;
    vec sums[LANES] = {0}, parts[2 * LANES], total = {0};
    for (int l = 0; l < LANES; l += 4)
        for (idx i = 0; i < whole; i += LANES)
            for (int k = l; k < l + 4; k++) sums[k] += *(const vec *)(rows[k] + i);
    const float *sum_rows[LANES];
    list_rows((float *)sums, LANES, LANES, sum_rows);
    transpose(sum_rows, 0, LANES, parts);
    transpose(rows, whole, length - whole, parts + LANES);
    for (idx i = 0; i < LANES + length - whole; i++) total += parts[i];
    return total / (float)length;
}

/* Put the frames that start at `rows` into z as the FFT takes them: less `mean`, pre-emphasised and windowed, with
   the even samples as real parts and the odd ones as imaginary. Returns the energy before pre-emphasis. */
INLINE vec load_frames(const Transform *f, const float *const *rows, vec mean, float preemphasis, Complex *z) {
    idx n = f->fft.n, length = f->length, i = 0;
    const float *window = f->window;
    const int32_t *reversed = f->fft.reversed;
    vec x[4], previous, energies[2] = {0};
    transpose(rows, 0, 1, &previous);
    previous -= mean;
    for (; i + 4 <= length; i += 4) {
        transpose(rows, i, 4, x);
        for (int k = 0; k < 4; k++) {
            vec centred = x[k] - mean;
            energies[k % 2] += centred * centred;
            x[k] = (centred - preemphasis * previous) * window[i + k], previous = centred;
        }
        Complex *first = z + reversed[i / 2];
        first[0] = (Complex){x[0], x[1]}, first[n / 2] = (Complex){x[2], x[3]};
    }
    for (idx k = i / 2; k < n; k++) z[reversed[k]] = (Complex){SPLAT(0), SPLAT(0)};
    for (vec centred; i < length; i++, previous = centred) {
        transpose(rows, i, 1, &centred);
        centred -= mean, energies[0] += centred * centred;
        ((vec *)(z + reversed[i / 2]))[i % 2] = (centred - preemphasis * previous) * window[i];
    }
    return energies[0] + energies[1];
}

/* Transform what load_frames left in z[0:n], and put the power of bin k in z[k].re, for k up to and including n. */
INLINE void power_spectrum(const Fft *f, Complex *z) {
    idx n = f->n;
    const float *roots = f->roots;
    fft(f, z);
    z[n] = z[0];
    for (idx k = 0; k <= n / 2; k++) { /* the transforms of the even and the odd samples give bins k and n - k */
        Complex a = load(z + k), b = load(z + n - k);
        Complex even = {a.re + b.re, a.im - b.im}, odd = rotate((Complex){a.im + b.im, b.re - a.re}, roots + 2 * k);
        Complex low = {even.re + odd.re, even.im + odd.im}, high = {even.re - odd.re, even.im - odd.im};
        z[n - k].re = high.re * high.re + high.im * high.im, z[k].re = low.re * low.re + low.im * low.im;
    }
}

/* out is (n + 1) x frames. */
int VARIANT(power_spectra)(const float *samples, idx frames, const Transform *f, float *out) {
    idx n = f->fft.n;
    Complex *z = allocate((n + 1) * sizeof *z);
    if (!z) return 1;
    for (idx t = 0; t < frames; t += LANES) {
        if (t && t + LANES > frames) t = frames - LANES; /* whole vectors are quicker, even if frames are repeated */
        idx live = smaller(LANES, frames - t);
        const float *rows[LANES];
        list_rows(samples + t * f->shift, f->shift, live, rows);
        load_frames(f, rows, SPLAT(0), 0, z);
        power_spectrum(&f->fft, z);
        for (idx k = 0; k <= n; k++)
            if (live == LANES) *(vec *)(out + k * frames + t) = z[k].re;
            else memcpy(out + k * frames, &z[k].re, live * sizeof *out);
    }
    free(z);
    return 0;
}

/* From a power spectrum to `count` values. */
typedef struct {
    idx bands, count;
    const int32_t *spans; /* band b weighs the bins spans[2b] to spans[2b + 1] - 1, an even number of them */
    const float *weights; /* of those bins, one band after another */
    const float *dct;     /* bands x count, with zeros after each row up to a multiple of 8; or NULL for the bands */
} Bank;

/* The log energy of each band. */
INLINE void log_bands(const Bank *bank, const Complex *z, vec *logs) {
    const float *weight = bank->weights;
    const int32_t *spans = bank->spans;
    idx bands = bank->bands;
    for (idx b = 0; b < bands; b++) {
        vec even = {0}, odd = {0};
        for (idx k = spans[2 * b], end = spans[2 * b + 1]; k < end; k += 2, weight += 2)
            even += z[k].re * weight[0], odd += z[k + 1].re * weight[1];
        logs[b] = even + odd;
    }
    for (idx b = 0; b < bands; b++) logs[b] = vlog(vmax(logs[b], SPLAT(FLT_EPSILON)));
}

INLINE void apply_dct(const Bank *bank, const vec *logs, vec *out) {
    for (idx c = 0, padded = round_up(bank->count, 8); c < padded; c += 8) {
        vec sums[8] = {0};
        for (idx b = 0; b < bank->bands; b++)
            for (int k = 0; k < 8; k++) sums[k] += logs[b] * bank->dct[b * padded + c + k];
        for (int k = 0; k < 8; k++) out[c + k] = sums[k];
    }
}

/* out is frames x count. */
int VARIANT(cepstra)(const float *samples, idx frames, const Transform *f, float preemphasis, const Bank *bank,
                     float *out, float *log_energy) {
    idx n = f->fft.n, count = bank->count;
    Complex *z = allocate((n + 1) * sizeof *z + (bank->bands + round_up(count, 8)) * sizeof(vec));
    if (!z) return 1;
    vec *logs = (vec *)(z + n + 1), *result = bank->dct ? logs + bank->bands : logs;
    for (idx t = 0; t < frames; t += LANES) {
        idx live = smaller(LANES, frames - t);
        const float *rows[LANES];
        list_rows(samples + t * f->shift, f->shift, live, rows);
        vec energy = vlog(vmax(load_frames(f, rows, row_means(rows, f->length), preemphasis, z), SPLAT(FLT_EPSILON)));
        memcpy(log_energy + t, &energy, live * sizeof *log_energy);
        for (idx i = 0; i < LANES * f->shift; i += 16) /* the next frames' samples arrive while these are transformed */
            __builtin_prefetch(rows[LANES - 1] + f->length + i, 0, 2);
        power_spectrum(&f->fft, z);
        log_bands(bank, z, logs);
        if (bank->dct) apply_dct(bank, logs, result);
        untranspose(result, count, live, count, out + t * count);
    }
    free(z);
    return 0;
}

/* The variance and the largest magnitude of each of `chunks` runs of `length` samples, a multiple of 4 LANES. */
void VARIANT(chunk_statistics)(const float *samples, idx chunks, idx length, float *variances, float *peaks) {
    for (idx c = 0; c < chunks; c++) {
        const vec *x = (const vec *)(samples + c * length);
        vec sums[4] = {0}, squares[4] = {0}, tops[4] = {0};
        for (idx i = 0; i < length / LANES; i += 4)
            for (int k = 0; k < 4; k++) sums[k] += x[i + k], tops[k] = vmax(tops[k], (vec)((ivec)x[i + k] & INT32_MAX));
        float mean = sum_lanes(sums[0] + sums[1] + (sums[2] + sums[3])) / length;
        for (idx i = 0; i < length / LANES; i += 4)
            for (int k = 0; k < 4; k++) squares[k] += (x[i + k] - mean) * (x[i + k] - mean);
        variances[c] = sum_lanes(squares[0] + squares[1] + (squares[2] + squares[3])) / length;
        peaks[c] = max_lanes(vmax(vmax(tops[0], tops[1]), vmax(tops[2], tops[3])));
    }
}
