from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
from helpers import noise, shared, text, wav

from svtk.audio.reading import check_length, probe, read_audio, read_start
from svtk.audio.source import Source
from svtk.corpus.checks.completeness import check_audio
from svtk.corpus.dataset import load_data_dir
from svtk.corpus.problems import Problems
from svtk.errors import InputError
from svtk.io.ids import ENDINGS


def samples(path, channel=None):
    return read_audio(Source(str(path), channel))[0]


def tones(rate, *hertz):
    return np.column_stack([8000 * np.sin(2 * np.pi * f * np.arange(3 * rate) / rate) for f in hertz]).astype(np.int16)


def encode(path, codec, rate=16000, hertz=(440,), **options):
    layout = {1: "mono", 2: "stereo", 8: "7.1"}[len(hertz)]
    with av.open(path, "w", options=options) as container:
        stream = container.add_stream(codec, rate, layout=layout)
        stream.codec_context.bit_rate = 48000 * len(hertz)
        frame = av.AudioFrame.from_ndarray(tones(rate, *hertz).reshape(1, -1), "s16", layout)
        frame.rate, frame.pts = rate, 0
        container.mux(stream.encode(frame) + stream.encode(None))
    return path


def assert_tone(path, hertz, channel=None):
    found, rate = read_audio(Source(path, channel))
    assert len(found) / rate == pytest.approx(3, abs=0.15)
    second = found[rate : 2 * rate]
    assert np.abs(np.fft.rfft(second)).argmax() == hertz
    assert second.std() == pytest.approx(8000 / 2**0.5, rel=0.25)


STATE_A_LENGTH = [
    ("a.m4a", "aac", {}),
    ("a.m4a", "aac", {"movflags": "faststart"}),
    ("a.mp4", "aac", {"movflags": "empty_moov", "frag_duration": "2000000"}),
    ("a.m4a", "alac", {}),
    ("a.webm", "libopus", {}),
    ("a.mka", "flac", {}),
    ("a.wma", "wmav2", {}),
    ("a.mp3", "libmp3lame", {}),
    ("a.wav", "libmp3lame", {}),
    ("a.oga", "flac", {}),
]
STATE_NONE = [("a.aac", "aac", {}), ("a.webm", "libopus", {"live": "1"}), ("a.mp3", "libmp3lame", {"write_xing": "0"})]


@pytest.mark.parametrize(("name", "codec", "options"), STATE_A_LENGTH + STATE_NONE)
def test_each_side_keeps_its_pitch_level_and_length(name, codec, options):
    encode(name, codec, hertz=(440, 1000), **options)
    assert_tone(name, 440, 0)
    assert_tone(name, 1000, 1)
    assert check_length(name).frames == len(samples(name, 0)) == pytest.approx(probe(name).frames, rel=0.2)
    np.testing.assert_array_equal(read_start(name)[:4000, 1], samples(name, 1)[:4000])
    with pytest.raises(InputError, match="no side"):
        samples(name)
    assert name.endswith(ENDINGS)


@pytest.mark.parametrize(("name", "codec", "options"), STATE_A_LENGTH)
def test_a_cut_is_found_and_a_second_file_is_not_lost(name, codec, options):
    content = Path(encode(name, codec, **options)).read_bytes()
    for share in (0.3, 0.6, 0.9):
        Path(name).write_bytes(content[: int(share * len(content))])
        for read in (samples, check_length):
            with pytest.raises(InputError, match="truncated"):
                read(name)
    Path(name).write_bytes(2 * content)
    with pytest.raises(InputError, match="several"):
        samples(name)


@pytest.mark.parametrize(
    ("magic", "rate", "speech", "pause"),
    [(b"#!AMR\n", 8000, b"\x3c", b"\x44"), (b"#!AMR-WB\n", 16000, b"\x14", b"\x4c")],
)
def test_amr_keeps_the_length_of_its_pauses(magic, rate, speech, pause, rng):
    talk = b"".join(speech + rng.bytes(31 + (rate > 8000)) for _ in range(25))
    quiet = pause + bytes(5) + b"\x7c" * 24
    Path("a.amr").write_bytes(magic + quiet + talk + quiet + talk)
    found, found_rate = read_audio(Source("a.amr"))
    assert found_rate == rate and found.reshape(4, rate // 2).any(1).tolist() == [False, True, False, True]


def test_many_channels_and_a_stereo_copy_of_one_microphone():
    assert_tone(encode("many.mka", "flac", hertz=range(100, 900, 100)), 800, 7)
    for name, codec in (("a.m4a", "aac"), ("a.webm", "libopus"), ("a.mp3", "libmp3lame")):
        assert_tone(encode(name, codec, 48000, (440, 440)), 440)


def two_tracks(path):
    with av.open(path, "w") as container:
        for stream, hertz in [(container.add_stream("aac", 16000, layout="mono"), hertz) for hertz in (440, 660)]:
            frame = av.AudioFrame.from_ndarray(tones(16000, hertz).reshape(1, -1), "s16", "mono")
            frame.rate, frame.pts = 16000, 0
            container.mux(stream.encode(frame) + stream.encode(None))
    return path


def test_one_of_two_tracks_must_be_named():
    with pytest.raises(InputError, match="2 audio tracks and none is named: add :track1 or :track2"):
        samples(two_tracks("two.mov"))
    with pytest.raises(InputError, match="expected audio track 3, found only 2"):
        read_audio(Source.parse("two.mov:track3"))
    for name, hertz in (("two.mov:track1", 440), ("two.mov:track2", 660), ("two.mov:track2:A", 660)):
        source = Source.parse(name)
        assert Source.parse(str(source)) == source and source.name == name
        assert np.abs(np.fft.rfft(read_audio(source)[0][16000:32000])).argmax() == hertz


def test_a_track_with_no_decoder_is_passed_over_unless_it_is_the_default():
    before, between, after = Path(two_tracks("two.m4a")).read_bytes().split(b"mp4a")
    Path("spatial.m4a").write_bytes(before + b"mp4a" + between + b"apac" + after.replace(b"esds", b"free"))
    Path("odd.m4a").write_bytes(before + b"apac" + between.replace(b"esds", b"free") + b"mp4a" + after)
    assert_tone("spatial.m4a", 440)
    with pytest.raises(InputError, match="none is named"):
        samples("odd.m4a")


def test_a_data_directory_tells_two_tracks_apart():
    text("data/wav.scp", *(f"t{n} {two_tracks('two.mov')}:track{n}" for n in (1, 2)))
    data, problems = load_data_dir("data"), Problems()
    check_audio(data, {"t1", "t2"}, problems)
    problems.check()
    found = [data.utterance(key).read()[0][16000:32000] for key in ("t1", "t2")]
    assert [np.abs(np.fft.rfft(each)).argmax() for each in found] == [440, 660]


def test_mp3_equals_libsndfiles_whatever_its_tags_and_is_whole_with_no_header():
    content = Path(wav("a.mp3", np.concatenate([noise(6), np.zeros(48000, np.int16)]), 16000)).read_bytes()
    expected = soundfile.read("a.mp3")[0] * 32768
    before, picture = b"ID3\3\0\0\0\0\1\0" + bytes(128), np.random.default_rng(0).bytes(50000)
    for tagged in (content, before + content + b"TAG".ljust(128, b"\0"), content + b"APETAGEX" + picture):
        Path("b.mp3").write_bytes(tagged)
        np.testing.assert_allclose(samples("b.mp3"), expected, atol=0.5)
    Path("bare.mp3").write_bytes(content[content.index(content[:2], content.index(b"LAME")) :])
    assert 96000 <= len(samples("bare.mp3")) < 99000


def test_a_tag_that_is_not_utf8_changes_nothing():
    content = Path(encode("a.webm", "libopus")).read_bytes()
    assert b"Lavf" in content  # the tag that names the encoder
    Path("b.webm").write_bytes(content.replace(b"Lavf", "Läüf".encode("latin-1")))
    np.testing.assert_array_equal(samples("b.webm"), samples("a.webm"))


@pytest.mark.parametrize("name", ["list.m3u8", "list.m4a", "list.mp3"])
def test_a_playlist_is_not_followed(name):
    encode("a.aac", "aac")
    for lines in (
        ["#EXTM3U", "#EXT-X-TARGETDURATION:3", "#EXTINF:3,", "a.aac", "#EXT-X-ENDLIST"],
        ["ffconcat version 1.0", "file a.aac"],
    ):
        with pytest.raises(InputError, match="not audio"):
            samples(text(name, *lines))
    with pytest.raises(InputError, match="No such file"):
        samples("file:a.aac")


def test_real_voice_notes():
    folder = shared("faults") / "audio"
    for name in ("note.m4a", "note.webm", "note.amr"):
        found, rate = read_audio(Source(str(folder / name)))
        assert len(found) / rate == pytest.approx(6, abs=0.02) and found.std() > 100
    np.testing.assert_array_equal(samples(folder / "dual.wav"), samples(folder / "dual.wav", 1))


@pytest.mark.parametrize("share", [0.2, 0.5, 0.75])
@pytest.mark.parametrize(("name", "codec", "options"), STATE_A_LENGTH[4:8] + STATE_NONE[:2])
def test_a_hole_is_refused(name, codec, options, share):
    content = bytearray(Path(encode(name, codec, hertz=(440, 1000), **options)).read_bytes())
    at = int(share * len(content))
    content[at : at + 4096] = bytes(4096)
    Path(name).write_bytes(content)
    for read in (lambda path: samples(path, 0), check_length):
        with pytest.raises(InputError, match="damaged"):
            read(name)


def test_a_live_recording_may_stop_within_a_frame():
    content = Path(encode("a.webm", "libopus", live="1")).read_bytes()
    for padding in (0, 4096):
        Path("cut.webm").write_bytes(content[: len(content) * 2 // 3] + bytes(padding))
        assert len(samples("cut.webm")) / 48000 == pytest.approx(2, abs=0.2)


def film(path, codec, delay, gap, clock=0, jitter=0):
    """A video whose sound is 3 s of a tone. It starts after `delay` seconds, and stops for `gap` seconds half way."""
    with av.open(path, "w") as container:
        video = container.add_stream("libvpx" if path.endswith(".webm") else "mpeg4", 5, width=16, height=16)
        audio = container.add_stream(codec, 48000, layout="mono")
        audio.codec_context.bit_rate = 64000
        packets = []
        for index in range(5 * (delay + gap + 3)):
            picture = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8), "rgb24")
            picture.pts = 5 * clock + index
            packets += video.encode(picture)
        frame = av.AudioFrame.from_ndarray(tones(48000, 440).T, "s16", "mono")
        frame.rate, frame.pts = 48000, 0
        sound = audio.encode(frame) + audio.encode(None)
        for index, packet in enumerate(sound):
            late = clock + delay + gap * (index >= len(sound) // 2) + jitter * (index % 2)
            packet.pts = packet.dts = packet.pts + round(late / packet.time_base)
        container.mux(sorted(packets + video.encode(None) + sound, key=lambda packet: packet.dts * packet.time_base))
    return path


@pytest.mark.parametrize(("delay", "gap", "clock"), [(2, 0, 0), (0, 2, 0), (8, 1, 0), (2, 1, 100)])
@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "aac"), ("a.mkv", "aac"), ("a.webm", "libopus"), ("a.asf", "wmav2")]
)
def test_times_are_the_players_where_sound_starts_late_or_stops(name, codec, delay, gap, clock):
    found = samples(film(name, codec, delay, gap, clock))
    loud = np.abs(found[: len(found) // 480 * 480]).reshape(-1, 480).max(1) > 4000
    edges = np.flatnonzero(np.diff(loud, prepend=False, append=False)) / 100
    expected = [0, 1.5, 1.5 + gap, 3 + gap] if gap else [0, 3]
    np.testing.assert_allclose(edges, delay + np.array(expected), atol=0.1)
    assert check_length(name).frames == len(found)
    assert clock or probe(name).frames == pytest.approx(len(found), abs=9600)


def test_uneven_timestamps_put_no_silence_into_the_sound():
    uneven = samples(film("uneven.webm", "libopus", 0, 0, jitter=0.015))
    np.testing.assert_array_equal(uneven, samples(film("even.webm", "libopus", 0, 0)))
