import io
import struct
from pathlib import Path

import numpy as np
import pytest
import soundfile
from helpers import load, noise, refused, shared, sphere_bytes, svtk, text, wav
from sounds import voice

from svtk.audio import gsm, plain_wav
from svtk.audio.reading import check_length, read_audio
from svtk.audio.source import Source
from svtk.errors import InputError
from svtk.io.files import transaction

STEREO = np.column_stack([noise(), noise(seed=1)])
RIFX = {"format": "WAV", "endian": "BIG"}


def samples(path, channel=None):
    return read_audio(Source(str(path), channel))[0]


@pytest.mark.parametrize(
    ("subtype", "endian", "width", "order", "coding"),
    [
        ("PCM_16", "LITTLE", 2, "01", "pcm"),
        ("PCM_16", "BIG", 2, "10", "pcm"),
        ("ULAW", "FILE", 1, "1", "ulaw"),
        ("ALAW", "FILE", 1, "1", "alaw"),
    ],
)
def test_sphere_codings_sides_and_lengths(subtype, endian, width, order, coding):
    raw = io.BytesIO()
    soundfile.write(raw, STEREO, 8000, subtype, endian, "RAW")
    content = sphere_bytes(raw.getvalue(), 8000, 2, width, order, coding)
    Path("long.sph").write_bytes(content + b"junk" * 9)
    for side in (0, 1):
        np.testing.assert_allclose(
            samples("long.sph", side), STEREO[:, side], rtol=0.07 * (width == 1), atol=16 * (width == 1)
        )
    Path("twice.sph").write_bytes(content + raw.getvalue())
    with pytest.raises(InputError, match="promises 8000 samples, the file holds 16000"):
        samples("twice.sph", 0)
    Path("short.sph").write_bytes(content[:-1])
    with pytest.raises(InputError, match=r"short\.sph: truncated.*8000.*7999"):
        samples("short.sph", 0)


@pytest.mark.parametrize(
    "name",
    ["a.wav:PCM_16", "a.wav:PCM_24", "a.wav:PCM_32", "a.wav:FLOAT", "a.wav:DOUBLE", "a.flac:PCM_24", "a.aiff:PCM_16"],
)
def test_the_level_is_the_same_in_every_sample_format(name):
    path, subtype = name.split(":")
    np.testing.assert_allclose(samples(wav(path, noise() / 32768, subtype=subtype)), noise(), atol=1)


@pytest.mark.parametrize("extension", ["avr", "mat5", "mpc2k", "voc", "svx", "ircam", "htk", "raw"])
def test_a_format_whose_length_is_not_checked_is_refused(extension):
    with pytest.raises(InputError, match="format that is not read"):
        samples(wav(f"a.{extension}", noise(), subtype="PCM_16"))


@pytest.mark.parametrize(
    "name",
    [
        "wav:GSM610",
        "wav:FLOAT",
        "wav:",
        "wavex:",
        "flac:",
        "aiff:",
        "ogg:",
        "mp3:",
        "au:",
        "rf64:",
        "w64:",
        "caf:",
        "nist:",
    ],
)
def test_a_truncated_file_is_an_error(name):
    extension, subtype = name.split(":")
    whole = wav(f"whole.{extension}", noise(6.04), subtype=subtype or None)
    assert len(samples(whole)) == check_length(whole).frames >= 48320
    content = Path(whole).read_bytes()
    Path(f"cut.{extension}").write_bytes(content[: len(content) * 3 // 4])
    for read in (samples, check_length):
        with pytest.raises(InputError, match="truncated"):
            read(f"cut.{extension}")


def with_comment(extension, comment):
    kind = {"ogg": {"subtype": "VORBIS"}, "opus": {"subtype": "OPUS", "format": "OGG"}, "rifx": RIFX}.get(extension, {})
    with soundfile.SoundFile(path := Path(f"whole.{extension}"), "w", 8000, 1, **kind) as sound:
        sound.comment = comment
        sound.write(noise(6))
    return path.read_bytes()


@pytest.mark.parametrize("extension", ["wav", "rifx", "aiff", "caf", "rf64", "ogg", "opus"])
def test_a_files_own_text_neither_hides_a_cut_nor_feigns_one(extension):
    for comment in ("copy of a truncated file", "a" * 2000):
        content = with_comment(extension, comment)
        Path(f"cut.{extension}").write_bytes(content[:-500])
        assert len(samples(f"whole.{extension}")) == 48000
        with pytest.raises(InputError, match="truncated"):
            samples(f"cut.{extension}")


@pytest.mark.parametrize("extension", ["wav", "rifx", "aiff", "flac", "ogg", "opus"])
def test_a_tag_may_follow_the_audio_but_a_second_file_may_not(extension):
    content = with_comment(extension, "first")
    Path(f"tagged.{extension}").write_bytes(content + b"TAG".ljust(128, b"\0"))
    np.testing.assert_array_equal(samples(f"tagged.{extension}"), samples(f"whole.{extension}"))
    Path(f"joined.{extension}").write_bytes(2 * content)
    with pytest.raises(InputError, match=r"joined\.\w+: .*(damaged|several)"):
        samples(f"joined.{extension}")


@pytest.mark.parametrize("name", ["nist:FILE", "au:BIG", "au:LITTLE", "rf64:FILE", "w64:FILE"])
def test_joined_files_are_not_read_as_their_first(name):
    extension, endian = name.split(":")
    soundfile.write(path := Path(f"a.{extension}"), noise(), 8000, endian=endian)
    np.testing.assert_array_equal(samples(path), noise())
    path.write_bytes(2 * path.read_bytes())
    for read in (samples, check_length):
        with pytest.raises(InputError, match="several joined"):
            read(str(path))


def test_an_ogg_with_two_streams_side_by_side_is_refused():
    first, second = (with_comment("ogg", name) for name in "ab")
    at = first.index(b"OggS", 4)
    Path("two.ogg").write_bytes(first[:at] + second[:at] + first[at:] + second[at:])
    with pytest.raises(InputError, match="several"):
        samples("two.ogg")


def test_a_header_that_a_recorder_did_not_finish_loses_no_audio():
    content = Path(wav("a.wav", np.concatenate([noise(), np.zeros(800, np.int16), noise()]))).read_bytes()
    for size in (0, 8000, 16000):
        Path("stale.wav").write_bytes(content[:40] + struct.pack("<I", size) + content[44:])
        with pytest.raises(InputError, match=f"covers {size} bytes of the 33600"):
            samples("stale.wav")
    for tail in (bytes(20000), b"LIST" + struct.pack("<I", 20000) + b"a" * 20000, b"ID3" + b"a" * 20000, b"junk" * 9):
        Path("padded.wav").write_bytes(content + tail)
        np.testing.assert_array_equal(samples("padded.wav"), samples("a.wav"))


def test_a_sphere_header_is_not_guessed_at():
    raw = io.BytesIO()
    soundfile.write(raw, STEREO, 8000, "ULAW", format="RAW")

    def header_with(order, line):
        content = sphere_bytes(b"", 8000, 2, 1, order).replace(b"sample_coding -s3 pcm", line)
        Path("a.sph").write_bytes(content.ljust(1024)[:1024] + raw.getvalue())
        return "a.sph"

    np.testing.assert_allclose(samples(header_with("mu-law", b""), 1), STEREO[:, 1], rtol=0.07, atol=16)
    for order, line, cause in (
        ("1", b"", "set sample_coding"),
        ("mu-law", b"sample_coding -s3 pcm", "set sample_coding"),
        ("mu-law", b"channels_interleaved -s5 FALSE", "interleaved"),
    ):
        with pytest.raises(InputError, match=cause):
            samples(header_with(order, line), 1)


@pytest.mark.parametrize("placeholder", [0, 0x7F000008])
def test_an_aiff_from_a_pipe_has_a_placeholder_too(placeholder):
    content = Path(wav("a.aiff", noise())).read_bytes()
    at = content.index(b"SSND") + 4
    Path("b.aiff").write_bytes(content[:at] + struct.pack(">I", placeholder) + content[at + 4 :])
    np.testing.assert_array_equal(samples("b.aiff"), noise())


def test_audio_that_cannot_be_read_is_refused_with_its_cause():
    content = bytearray(Path(wav("a.flac")).read_bytes())
    content[22:26] = bytes(4)  # the count of samples
    for name, data, cause in (("piped.flac", content, "states no length"), ("a.m4a", b"\0\0\0 ftypM4A ", "damaged")):
        Path(name).write_bytes(data)
        with pytest.raises(InputError, match=cause):
            samples(name)
    with pytest.raises(InputError, match=r"wav-copy wav\.ark:2 - \|"):
        samples("wav.ark:2")


@pytest.mark.parametrize("placeholder", [0, 0x7FFFF000, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_wav_from_a_pipe_has_a_placeholder_for_its_length(placeholder):
    content = bytearray(Path(wav("a.wav", noise())).read_bytes())
    content[4:8] = content[40:44] = struct.pack("<I", placeholder)
    Path("b").write_bytes(content)
    with transaction(allow_commands=True):
        np.testing.assert_array_equal(samples("cat b |"), noise())


@pytest.mark.parametrize("coding", ["pcm", "pcm,embedded-shorten-v2.00"])
def test_a_header_that_promises_too_much_is_refused(coding):
    Path("huge.sph").write_bytes(sphere_bytes(b"\0" * 100, 10**12, coding=coding))
    with pytest.raises(InputError, match="1000000000000"):
        samples("huge.sph")


def test_stereo_needs_a_side_and_mono_has_no_side_b():
    refused(
        "extract-features",
        "scp:" + text("w.scp", "u " + wav("s.wav", STEREO)),
        "ark:o.ark",
        says=["'u'", "s.wav", "side"],
    )
    with pytest.raises(InputError, match="side B"):
        samples(wav("m.wav"), 1)


def test_commands_run_only_when_allowed_and_sph2pipe_lines_need_not_run():
    Path("my calls").mkdir()
    Path("my calls/a.sph").write_bytes(sphere_bytes(STEREO.tobytes(), 8000, 2))
    plain = "plain " + wav("my calls/b.wav", STEREO[:, 1])
    svtk(
        "extract-features",
        "scp:" + text("w.scp", plain, "sph /no/such/sph2pipe -f wav -p -c 2 'my calls/a.sph' |"),
        "ark:o.ark",
    )
    np.testing.assert_array_equal(*load("ark:o.ark").values())
    for command in ("touch ran; cat 'my calls/b.wav' |", "sph2pipe -f wav -p -c 1 $(touch${IFS}ran) |"):
        refused(
            "extract-features",
            "scp:" + text("c.scp", plain, f"u {command}"),
            "ark:p.ark",
            says=["--allow-commands", "'u'"],
        )
    svtk("extract-features", "--allow-commands", "scp:" + text("c.scp", "u cat 'my calls/b.wav' |"), "ark:p.ark")
    np.testing.assert_array_equal(load("ark:p.ark")["u"], load("ark:o.ark")["plain"])


def test_segments_cut_recordings():
    text("w.scp", "rec " + wav("s.wav", STEREO))
    text("segments", "a rec 0.25 0.75 0", "b rec 0.5 -1 1")
    svtk("extract-features", "--segments=segments", "scp:w.scp", "ark:cut.ark")
    text("x.scp", "a " + wav("a.wav", STEREO[2000:6000, 0]), "b " + wav("b.wav", STEREO[4000:, 1]))
    svtk("extract-features", "scp:x.scp", "ark:files.ark")
    assert Path("cut.ark").read_bytes() == Path("files.ark").read_bytes()
    for line, cause in (("a rec 0 9 0", "outside"), ("a rec 0,25 0.75", "decimal comma"), ("a other 0 1", "'other'")):
        refused("extract-features", "--segments", text("bad", line), "scp:w.scp", "ark:o.ark", says=["'a'", cause])


def test_bad_audio_is_named_and_skipped_only_on_request():
    text("w.scp", "good " + wav("good.wav"), "quiet " + wav("quiet.wav", np.zeros(8000)))
    refused("extract-features", "scp:w.scp", "ark:o.ark", says=["'quiet'", "quiet.wav", "all zeros"])
    log = svtk("extract-features", "--skip-bad", "scp:w.scp", "ark:o.ark").stderr
    assert "'quiet'" in log and "1 skipped" in log
    assert list(load("ark:o.ark")) == ["good"]


@pytest.mark.parametrize(
    ("shorten", "plain", "channels"),
    [
        ("qlpc_ar2_shn.sph", "qlpc_ar2.wav", 1),
        ("qlpc_ar2_stereo_shn.sph", "qlpc_ar2_stereo.wav", 2),
        ("ulaw_bitshift_shn.sph", "ulaw_bitshift_plain.sph", 1),
        ("ulaw_idle_shn.sph", "ulaw_idle_shn.wav", 1),
        ("ulaw_v1_shn.sph", "ulaw_v1_shn.wav", 1),
        ("ulaw_no_width_shn.sph", "ulaw_speech.wav", 1),
        ("ulaw_comment_shn.sph", "ulaw_speech.wav", 1),
    ],
)
def test_real_shorten_files(shorten, plain, channels):
    folder = shared("sphere")
    expected = soundfile.read(folder / plain, dtype="int16", always_2d=True)[0]
    for side in range(channels):
        np.testing.assert_array_equal(samples(folder / shorten, side), expected[:, side])
    Path("cut.sph").write_bytes((folder / shorten).read_bytes()[:4000])
    with pytest.raises(InputError, match="truncated"):
        samples("cut.sph", 0)
    Path("joined.sph").write_bytes(2 * (folder / shorten).read_bytes())
    with pytest.raises(InputError, match="several joined"):
        samples("joined.sph", 0)


def test_real_ulaw_files():
    folder = shared("sphere")
    two = folder / "ulaw_2ch_A440_B1000.sph"
    assert [np.abs(np.fft.rfft(samples(two, side))).argmax() for side in (0, 1)] == [440, 1000]
    for path, side, cause in (
        (two, None, "side"),
        (folder / "bad_truncated_ulaw.sph", 0, "truncated"),
        (folder / "bad_extra_bytes_ulaw.sph", 0, "4000.*8000"),
    ):
        with pytest.raises(InputError, match=cause):
            samples(path, side)


@pytest.mark.parametrize("blocks", [1, 2, 301, 302])
def test_gsm_is_libsndfiles_to_the_bit_even_where_it_saturates(blocks, rng):
    content = Path(wav("a.wav", noise(blocks / 25 + 0.001)[: 320 * blocks], subtype="GSM610")).read_bytes()
    start, end = content.index(b"data") + 8, len(content) - blocks % 2
    Path("random.wav").write_bytes(content[:start] + rng.bytes(end - start) + content[end:])
    wav("rifx.wav", noise(), subtype="GSM610", endian="BIG")
    for name in ("a.wav", "random.wav", "rifx.wav"):
        length = 8000 if name == "rifx.wav" else 320 * blocks
        np.testing.assert_array_equal(samples(name), soundfile.read(name, length, dtype="int16")[0])


@pytest.mark.parametrize("peak", [0, 9, 900, 32767, 300000])
def test_the_gsm_encoder_is_libsndfiles_to_the_bit(peak, rng):
    speech = voice()
    signal = np.r_[speech / np.abs(speech).max(), np.zeros(500), rng.uniform(-1, 1, 3001)]
    given = (signal * peak).clip(-32768, 32767).astype(np.int16)
    soundfile.write("a.wav", given, 8000, "GSM610")
    np.testing.assert_array_equal(gsm.round_trip(given), soundfile.read("a.wav", len(given), dtype="int16")[0])


@pytest.mark.parametrize("length", [8000, 8001, 8320, 8400])
def test_gsm_ends_where_the_recording_did_and_not_in_its_padding(length):
    content = Path(wav("a.wav", noise(2)[:length], subtype="GSM610")).read_bytes()
    assert len(samples("a.wav")) == check_length("a.wav").frames == length
    at = content.index(b"fact") + 8
    for unfilled in (bytes(4), b"\xff" * 4):
        Path("piped.wav").write_bytes(content[:at] + unfilled + content[at + 4 :])
        assert len(samples("piped.wav")) == -(-length // 320) * 320


@pytest.mark.parametrize("channels", [1, 2])
def test_plain_wav_is_read_as_libsndfile_reads_it(rng, channels):
    soundfile.write("a.wav", rng.integers(-32768, 32768, (300_001, channels), np.int16), 22050)
    expected, content = soundfile.read("a.wav", dtype="int16", always_2d=True)[0], Path("a.wav").read_bytes()
    assert np.array_equal(samples("a.wav", channels - 1), expected[:, -1])
    decoder = plain_wav.decoder(file := io.BytesIO(content))
    assert (decoder.shape.frames, decoder.shape.rate) == (300_001, 22050)
    assert np.array_equal(np.concatenate(list(decoder.blocks(70))), expected[:70])
    file.truncate(len(content) - 4)
    with pytest.raises(InputError, match="truncated"):
        list(decoder.blocks(None))
    changed = [content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :] for at in range(44)]
    assert not any(plain_wav.decoder(io.BytesIO(each)) for each in [*changed, content[:-4], content + bytes(4)])
