from pathlib import Path

import numpy as np
import pytest
import soundfile
from helpers import noise, sphere_bytes
from shorten_encoder import BIG_ENDIAN, LITTLE_ENDIAN, OLD_ULAW, ULAW, Encoder

from svtk.audio import shorten
from svtk.audio.reading import check_length, read_audio, read_start
from svtk.audio.source import Source
from svtk.errors import InputError

PCM = "pcm,embedded-shorten-v2.00"


def pcm_stream(seed, version=2, channels=1):
    """Blocks of every command, of changing size and bit shift, and the samples that they hold."""
    rng = np.random.default_rng(seed)
    kind, order, means = (int(rng.choice(x)) for x in ([BIG_ENDIAN, LITTLE_ENDIAN], [0, 2, 9], [0, 3, 4]))
    encoder, blocks = Encoder(kind, channels, version, 32, order, means), []
    encoder.verbatim(b"text")
    for size in [32] * 8 + [50] * 8 + [2]:
        shifts = rng.choice([0, 0, 1, 5], channels)
        block = rng.normal(rng.normal(0, 3000), rng.choice([3, 300, 20000]), (size, channels)) * (rng.random() > 0.1)
        blocks.append(block.clip(-32768, 32767).astype(int) >> shifts << shifts)
        for values, shift in zip(blocks[-1].T, shifts.tolist(), strict=True):
            encoder.any_block(rng, (values >> shift).tolist(), shift)
    return encoder.finish(), np.concatenate(blocks)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("channels", [1, 2, 3])
def test_pcm_is_exact(version, channels):
    for seed in range(8):
        stream, expected = pcm_stream(seed, version, channels)
        np.testing.assert_array_equal(shorten.decode(stream, len(expected), channels, ulaw=False), expected)


def linear(codes):
    Path("codes").write_bytes(bytes(codes))
    return soundfile.read("codes", dtype="int16", samplerate=8000, channels=1, subtype="ULAW", format="RAW")[0]


@pytest.mark.parametrize("kind", [OLD_ULAW, ULAW])
def test_ulaw_ranks_give_sph2pipes_codes_at_each_bit_shift(kind):
    # What sph2pipe 2.5 decodes from the ranks 0, 1, 5 and 15.
    magnitudes = {0: [0, 1, 5, 15], 1: [0, 2, 10, 23], 3: [0, 8, 28, 49], 5: [0, 24, 54, 79], 8: [0, 65, 100, 126]}
    encoder, codes, rng = Encoder(kind, 1), [], np.random.default_rng(0)
    for shift, row in magnitudes.items():
        negative = [-1, -2, -6, -16] if kind == ULAW else [0, -1, -5, -15]
        encoder.any_block(rng, [0, 1, 5, 15, *negative], shift)
        codes += [255 - code for code in row] + [127 - code for code in row]
    np.testing.assert_array_equal(shorten.decode(encoder.finish(), len(codes), 1, ulaw=True)[:, 0], linear(codes))


def test_a_sphere_file_holds_what_its_header_says():
    encoder, expected = Encoder(LITTLE_ENDIAN, 1), noise(1.28)
    for block in expected.reshape(-1, 256):
        encoder.block(block.tolist(), 0, 2)
    stream = encoder.finish()
    whole = sphere_bytes(stream, 10240, coding=PCM)
    Path("a.sph").write_bytes(whole.replace(b"sample_n_bytes -i 2", b"; no end_head here."))
    np.testing.assert_array_equal(read_audio(Source("a.sph"))[0], expected)
    np.testing.assert_array_equal(read_start("a.sph")[:, 0], expected[:8000])
    for content, cause in (
        (whole[:-50], "truncated.*10240.*9984"),
        (2 * whole, "several joined"),
        (sphere_bytes(stream, 10241, coding=PCM), "truncated"),
        (sphere_bytes(stream, 10239, coding=PCM), "holds more"),
        (sphere_bytes(stream, 5120, 2, coding=PCM), "channel count"),
        (sphere_bytes(stream, 10240, 1, 1, "1", "ulaw,embedded-shorten-v2.00"), "coding"),
    ):
        Path("a.sph").write_bytes(content)
        for read in (check_length, lambda path: read_audio(Source(path, 0))):
            with pytest.raises(InputError, match=cause):
                read("a.sph")


def test_a_cut_stream_is_refused_or_has_lost_no_sample():
    stream, expected = pcm_stream(0, channels=2)
    for length in range(len(stream)):
        try:
            found = shorten.decode(stream[:length], len(expected), 2, ulaw=False)
        except InputError as error:
            assert "truncated" in str(error)
        else:
            assert length >= len(stream) - 5
            np.testing.assert_array_equal(found, expected)


def test_altered_streams_give_samples_or_an_error():
    rng, refusals = np.random.default_rng(0), 0
    for seed in range(6):
        stream, expected = pcm_stream(seed, 1 + seed % 2, 2)
        for _ in range(1000):
            data = bytearray(stream)
            for at in rng.integers(rng.choice([16, len(data)]), size=rng.integers(1, 4)):
                data[at] ^= int(rng.choice([1 << rng.integers(8), data[at], 255]))
            try:
                assert shorten.decode(bytes(data), len(expected), 2, ulaw=False).shape == expected.shape
            except InputError:
                refusals += 1
    assert 1000 < refusals < 6000
