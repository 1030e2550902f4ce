import os
import pickle
import shutil
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from helpers import lines_of, load, noise, ok, svtk, text, wav

from svtk.audio import reading
from svtk.audio.reading import read_audio, require_side, sharing_pipes
from svtk.audio.rttm import Turn, read_rttm, speech_intervals
from svtk.audio.sound import Audio
from svtk.audio.source import Source
from svtk.audio.utterances import read_segments, read_utterances
from svtk.errors import InputError
from svtk.io.files import transaction

STEREO = np.column_stack([noise(), noise(seed=1)])


def test_a_caller_may_change_its_samples():
    text("wav.scp", "r " + wav("a.wav", noise() / 32768, subtype="FLOAT"))
    segment = read_utterances("wav.scp", text("segments", "u r 0 1"))["u"]
    for read in (lambda: read_audio(Source("a.wav")), read_utterances("wav.scp")["r"].read, segment.read):
        read()[0][:] = 0
        np.testing.assert_array_equal(read()[0], noise())
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(segment)).read()[0], noise())
    wav("a.wav", noise(seed=1))
    np.testing.assert_array_equal(segment.read()[0], noise(seed=1))


def test_threads_get_their_own_recordings():
    names = [wav(f"{n}.{ending}", noise(seed=n)) for n, ending in enumerate(["wav", "flac", "mp3", "ogg", "nist"])]
    text("wav.scp", *(f"{name} {name}" for name in names))
    text("segments", *(f"{name}-{n} {name} {n / 10} -1" for n in range(8) for name in names))
    utterances = list(read_utterances("wav.scp", "segments").values()) * 3
    with ThreadPoolExecutor(6) as pool:
        for utterance, (found, _) in zip(utterances, pool.map(lambda u: u.read(), utterances), strict=True):
            np.testing.assert_array_equal(found, read_audio(utterance.source)[0][round(utterance.start * 8000) :])


def test_a_typed_pipe_runs_for_each_call_but_once_for_both_sides():
    command = f"echo ran >> log; cat {wav('a.wav', STEREO)} |"
    for runs in (1, 2):
        with sharing_pipes():
            for side in (0, 1):
                np.testing.assert_array_equal(read_audio(Source(command, side, typed=True))[0], STEREO[:, side])
        assert len(lines_of("log")) == runs
    wav("a.wav", -STEREO)
    np.testing.assert_array_equal(read_audio(Source(command, 0, typed=True))[0], -STEREO[:, 0])


def test_segments_share_one_run_of_a_command_and_each_needs_permission():
    text("wav.scp", f"r echo ran >> log; cat {wav('a.wav', noise())} |")
    text("segments", "u r 0 0.5", "v r 0.5 1")
    lists = [read_utterances("wav.scp", "segments") for _ in range(2)]
    for runs, utterances in enumerate(lists, 1):
        with transaction(allow_commands=True):
            np.testing.assert_array_equal(np.concatenate([u.read()[0] for u in utterances.values()]), noise())
        assert len(lines_of("log")) == runs
    with pytest.raises(InputError, match="allow-commands"):
        lists[1]["v"].read()


def test_memory_is_near_that_of_the_one_channel():
    wav("a.wav", np.tile(STEREO, (1000, 1)), 48000)
    tracemalloc.start()
    found = read_audio(Source("a.wav", 1))[0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(found) == 8_000_000 and peak < 1.3 * found.nbytes


def test_copies_of_one_channel_need_no_side_and_wav_scp_can_name_one():
    dual = np.column_stack([noise(), noise()])
    wav("dual.wav", dual), wav("my call.wav", STEREO), wav("mono.wav", noise())
    text("wav.scp", "a dual.wav", "b dual.wav:A", "c my call.wav:a", "d my call.wav:B", "mono mono.wav")
    svtk("extract-features", "scp:wav.scp", "ark:o.ark")
    found = load("ark:o.ark")
    assert [np.array_equal(found[key], found["mono"]) for key in "abcd"] == [True, True, True, False]
    require_side(Source("dual.wav"))


@pytest.mark.parametrize("ending", ["wav", "flac", "sph", "m4a", "mp3"])
def test_our_wav_scp_lines_are_read_back_without_a_command(ending):
    for stem in ("/a/b", "it's a $(name); |", "/take:1", "é"):
        for channel in (None, 0, 1):
            source = Source(f"{stem}.{ending}", channel)
            assert Source.parse(str(source)) == Source.parse(source.command()) == source
    assert Source.parse(Source(f"-a.{ending}", 0).command()) == Source(f"./-a.{ending}", 0)


def test_kaldis_own_decoding_commands_are_not_run_but_any_other_is():
    assert Source.parse("flac -c -d -s /a/b.flac |") == Source("/a/b.flac")
    assert Source.parse("ffmpeg -v 8 -i /a/b.m4a -f wav -acodec pcm_s16le -|") == Source("/a/b.m4a")
    for line in (
        "sox a.wav -t wav - speed 0.9 |",
        "ffmpeg -i a.m4a -ar 8000 -f wav -acodec pcm_s16le - |",
        "flac -c a |",
    ):
        assert Source.parse(line) == Source(line)


@pytest.mark.kaldi
@pytest.mark.parametrize("name", ["a.flac:PCM_16", "a.flac:PCM_24", "a.wav:ULAW"])
def test_kaldi_reads_our_wav_scp_lines(name):
    if not shutil.which("sox"):
        pytest.skip("needs sox")
    path, subtype = name.split(":")
    sources = {
        "mono": Source(wav("m.flac", noise(), subtype="PCM_24")),
        "side": Source(wav(f"it's {path}", STEREO, subtype=subtype), 1),
    }
    text("wav.scp", *(f"{key} {source}" for key, source in sources.items()))
    ok("wav-copy", "scp:wav.scp", "scp:" + text("out.scp", *(f"{key} {key}.wav" for key in sources)))
    for key, source in sources.items():
        np.testing.assert_array_equal(read_audio(Source(f"{key}.wav"))[0], read_audio(source)[0])


def test_a_file_may_have_any_name():
    for name in ("-", "a.raw", os.fsdecode(b"caf\xe9"), "a.mp3"):
        Path(wav("a.wav", noise())).rename(name)
        np.testing.assert_array_equal(read_audio(Source(name))[0], noise())


def turn(recording, channel, start, duration, speaker):
    return f"SPEAKER {recording} {channel} {start} {duration} <NA> <NA> {speaker} <NA> <NA>"


def test_rttm_cuts_what_the_same_segments_do():
    text("wav.scp", "m " + wav("m.wav", noise()), "s " + wav("s.wav", STEREO))
    lines = [";; comment", "SPKR-INFO m 1 <NA> <NA> <NA> unknown x <NA>", turn("m", 1, 0.1, 0.2, "x")]
    lines += [turn("s", 1, 0, 0.5, "x"), turn("s", 2, 0.25, 0.5, "y"), turn("m", 1, 0.9, 0, "x")]
    text("segments", "m-x-00000100-00000300 m 0.1 0.3", "s-1-x-00000000-00000500 s 0 0.5 0",
         "s-2-y-00000250-00000750 s 0.25 0.75 1")  # fmt: skip
    assert read_utterances("wav.scp", text("turns", *lines)) == read_utterances("wav.scp", "segments")
    svtk("extract-features", "--segments", text("r.rttm", *lines), "scp:wav.scp", "ark:o.ark")
    assert list(load("ark:o.ark")) == list(read_segments("segments"))
    # A diariser's channel 1 is its mix of both sides, not side A.
    [mixed] = read_utterances("wav.scp", text("r.rttm", turn("s", 1, 0, 1, "x"))).values()
    with pytest.raises(InputError, match="no side"):
        mixed.read()


def test_speech_intervals_join_turns_that_overlap():
    turns = read_rttm(text("r.rttm", *(turn("r", 1, *t) for t in [(5, 1, "x"), (0, 3, "x"), (1, 1, "y"), (3, 1, "y")])))
    assert turns[0] == Turn("r", 0, 5, 6, "x")
    assert speech_intervals(turns) == {"r": [(0, 4), (5, 6)]}
    for line, cause in (
        (turn("r", 1, "0,5", 1, "x"), "decimal comma"),
        (turn("r", 1, 1, -1, "x"), "0 s or more"),
        (turn("r", 1, 0, 1, "two words"), "expected `SPEAKER"),
    ):
        with pytest.raises(InputError, match=rf"r\.rttm:1: .*{cause}"):
            read_rttm(text("r.rttm", line))


def test_a_long_recording_is_resampled_as_it_is_decoded(monkeypatch):
    source = Source.parse(wav("long.wav", np.column_stack([noise(7, 48000), noise(7, 48000, seed=1)]), 48000) + ":B")
    whole = Audio(*reading.read_audio(source, np.float32, enough=16000))
    assert whole.rate == 48000
    monkeypatch.setattr(reading, "LONG", 48000)
    samples, rate = reading.read_audio(source, np.float32, enough=16000)
    assert rate == 16000
    np.testing.assert_allclose(samples, whole.at(16000).samples, atol=0.01)
    assert reading.read_audio(source, np.float32, enough=96000)[1] == 48000


@pytest.mark.parametrize("name", ["r.rttm", "segments"])
def test_rttm_may_have_comments_and_lower_case_types(name):
    lines = "# made by hand", "; an old turn", "spkr-info r 1 <NA> <NA> <NA> unknown Ann <NA> <NA>"
    text(name, *lines, "speaker r 1 0.5 1 <NA> <NA> Ann <NA> <NA>", "#SPEAKER r 1 2 1 <NA> <NA> Bo <NA> <NA>")
    assert list(read_utterances(text("wav.scp", "r r.wav"), name)) == ["r-Ann-00000500-00001500"]
