"""Embeddings from ONNX files: the filter bank, the stage, and the files that it refuses."""

import hashlib
import os
from itertools import combinations
from pathlib import Path

import kaldi_native_fbank as knf
import numpy as np
import pytest
from helpers import load, noise, save, scores_of, shared, shell, text, wav
from in_process import refused, svtk
from networks import WEIGHTS, make_external, network_options, tiny_embedding, tiny_model
from onnx import TensorProto, helper

from svtk import read_audio
from svtk.audio.sound import Audio
from svtk.errors import InputError
from svtk.io.tables.reading import Table
from svtk.network.embedder import SHIPPED, Network
from svtk.network.inputs import MODEL_KINDS
from svtk.network.onnx_file import load_network

KINDS = {"wespeaker": ("hamming", 1), "3d-speaker": ("povey", 32768)}  # the window, and what divides 16-bit samples


def kaldi_bands(samples, kind):
    options = knf.FbankOptions()
    options.frame_opts.dither, options.frame_opts.window_type, options.mel_opts.num_bins = 0, KINDS[kind][0], 80
    bank = knf.OnlineFbank(options)
    bank.accept_waveform(16000, samples / KINDS[kind][1])
    bank.input_finished()
    return np.array([bank.get_frame(t) for t in range(bank.num_frames_ready)])


def expected(bands):
    return tiny_embedding(bands - bands.mean(0))


def extract(*options, wavs="scp:wav.scp", name="emb"):
    svtk("extract-embeddings", "--nj=1", *options, wavs, f"ark:{name}.ark")
    return load(f"ark:{name}.ark")


@pytest.fixture
def samples():
    text("wav.scp", f"a {wav('a.wav', samples := noise(2, 16000), 16000)}")
    return samples


@pytest.mark.parametrize("kind", KINDS)
def test_the_filter_bank_is_kaldis_down_to_its_floor(kind):
    samples = np.concatenate([noise(0.5, 16000), noise(0.5, 16000) // 2000, np.zeros(2000)]).astype(np.float32)
    ours, theirs = MODEL_KINDS[kind].bands(Audio(samples, 16000))[0], kaldi_bands(samples, kind)
    assert ours.shape == theirs.shape and theirs.min() < -15.9
    np.testing.assert_allclose(ours, theirs, atol=2e-3)


@pytest.mark.parametrize(
    ("kind", "names"), [("wespeaker", ("feats", "embs")), ("3d-speaker", ("feature", "embedding"))]
)
def test_the_network_hears_its_publishers_features_under_any_name(samples, kind, names):
    found = extract(*network_options(model=tiny_model(names=names), kind=kind), "--vad=none")
    np.testing.assert_allclose(found["a"], expected(kaldi_bands(samples, kind)), rtol=1e-4)


def test_the_real_network_gives_the_cosines_of_the_reference():
    keys = "1272-135031-0000", "1272-135031-0001", "84-121123-0002"
    text("wav.scp", *(f"{key} {next(shared('librispeech-slice').rglob(f'{key}.flac'))}" for key in keys))
    extract("--model", shared("neural") / "campplus.onnx", "--model-kind=3d-speaker", "--vad=none")
    svtk("score", "cosine", "ark:emb.ark", "ark:emb.ark", text("trials", *(f"{keys[0]} {k}" for k in keys[1:])), "out")
    assert list(scores_of("out").values()) == pytest.approx([0.8109, 0.3537], abs=0.002)


def test_only_speech_is_heard(samples):
    bands, options = kaldi_bands(samples, "3d-speaker"), network_options()
    labels = save("vad", {"a": (np.arange(len(bands)) < 99).astype(np.float32)})
    rttm = text("turns.rttm", "SPEAKER a 1 0 1.0 <NA> <NA> x <NA> <NA>")
    for speech in labels, rttm:
        np.testing.assert_allclose(extract(*options, "--speech", speech)["a"], expected(bands[:99]), rtol=1e-4)
    refused("extract-embeddings", *options, "scp:wav.scp", "ark:noise.ark", says=["key 'a'", "no speech"])


def test_labels_from_a_pipe_serve_any_number_of_jobs(samples):
    text("wav.scp", "a a.wav", "b a.wav")
    network_options()
    shell(
        "svtk detect-speech scp:wav.scp ark:- | svtk extract-embeddings --nj 2 --speech ark:- "
        "--model tiny.onnx --model-kind wespeaker scp:wav.scp ark:emb.ark"
    )
    assert list(load("ark:emb.ark")) == ["a", "b"]


def test_a_long_recording_is_the_mean_of_pieces_of_up_to_thirty_seconds():
    text("wav.scp", f"a {wav('a.wav', samples := noise(61, 16000), 16000)}")
    pieces = np.array_split(kaldi_bands(samples, "3d-speaker"), 3)
    found = extract(*network_options(), "--vad=none")
    np.testing.assert_allclose(found["a"], np.mean(list(map(expected, pieces)), axis=0), rtol=1e-5)


def test_jobs_segments_and_other_rates_keep_the_order_and_the_values():
    text("wav.scp", *(f"r{rate} {wav(f'{rate}.wav', noise(2, rate), rate)}" for rate in (8000, 44100)))
    segments = text("segments", "c r8000 0 1", "b r8000 1 2", "a r44100 0.5 2")
    options = *network_options(), "--vad=none", "--segments", segments
    one, two = extract(*options), extract(*options, "--nj=2", "--cmd", "svtk run-local", name="two")
    assert list(one) == list(two) == ["c", "b", "a"] and all(np.array_equal(one[key], two[key]) for key in one)


def test_silence_and_a_few_frames_get_no_embedding(samples):
    bad = f"zeros {wav('zeros.wav', np.zeros(16000, np.int16))}", f"short {wav('short.wav', noise(0.2))}"
    options = *network_options(), "--vad=none"
    for line, says in zip(bad, ("all zeros", "too little speech"), strict=True):
        refused("extract-embeddings", *options, f"scp:{text('bad.scp', line)}", "ark:emb.ark", says=[says])
    assert list(extract(*options, "--skip-bad", wavs=f"scp:{text('all.scp', *bad, 'a a.wav')}")) == ["a"]


def test_vectors_go_through_other_stages_and_carry_their_networks_digest():
    keys = [f"s{speaker}u{take}" for speaker in range(4) for take in range(4)]
    text("wav.scp", *(f"{key} {wav(f'{key}.wav', noise(0.5, seed=n))}" for n, key in enumerate(keys)))
    text("utt2spk", *(f"{key} {key[:2]}" for key in keys))
    text("trials", *(f"{a} {b} {'target' if a[:2] == b[:2] else 'nontarget'}" for a, b in combinations(keys, 2)))
    extract(*network_options(), "--vad=none")
    extract(*network_options("other.onnx", tiny_model(weights=WEIGHTS[::-1].copy())), "--vad=none", name="other")
    digest = hashlib.sha256(Path("tiny.onnx").read_bytes()).hexdigest()[:16]
    assert Table("ark:emb.ark").record.front_end["network"] == digest
    ours = "ark:emb.ark"
    svtk("train-plda", "--utt2spk=utt2spk", ours, "plda.npz")
    svtk("score", "plda", "--cohort", ours, "--top=5", "plda.npz", ours, ours, "trials", "plda")
    svtk(
        "train-svm",
        ours,
        save("background", {f"b{n}": row + 1 for n, row in enumerate(load(ours).values())}),
        "svm.npz",
    )
    svtk("score", "svm", "svm.npz", ours, "trials", "svm")
    svtk("fuse", "--output=fused", "plda", "svm")
    svtk("train-calibration", "--output=calibration.npz", "trials", "plda", "svm")
    assert len(scores_of("fused")) == 120
    other = "ark:other.ark"
    for words in ("cosine", ours, other), ("plda", "plda.npz", other, other), ("svm", "svm.npz", other):
        refused("score", *words, "trials", "wrong", says=["mismatch", "network="])
    svtk("score", "cosine", ours, ours, "trials", "first")
    svtk("score", "cosine", other, other, "trials", "second")
    svtk("train-calibration", "--output=first.npz", "trials", "first")
    refused("apply-calibration", "--output=wrong", "first.npz", "second", says=["network is"])


def refuses(options, *says):
    refused("extract-embeddings", *options, "--skip-bad", "scp:wav.scp", "ark:emb.ark", says=[options[1], *says])


def test_a_file_that_is_no_onnx_is_refused(samples):
    options = network_options()
    page, pointer = b"<!DOCTYPE html><html>", b"version https://git-lfs.github.com/spec/v1\n"
    for content in b"", page, pointer, Path("a.wav").read_bytes(), Path("tiny.onnx").read_bytes()[:-4000]:
        Path("tiny.onnx").write_bytes(content)
        refuses(options, "expected an ONNX model")


def test_a_model_with_other_inputs_or_outputs_is_refused(samples):
    for shape, rows in ((4, "T", 80), 80), (("B", "T", 40), 40), (("B", 80, "T"), 80), (("B", "T", "U", 80), 80):
        refuses(network_options(model=tiny_model(shape, weights=WEIGHTS[:rows])), "one input", str(list(shape)))
    lengths = tiny_model()
    lengths.graph.input.append(helper.make_tensor_value_info("lengths", TensorProto.INT64, ["B"]))
    refuses(network_options(model=lengths), "one input", "lengths")
    two = tiny_model()
    two.graph.output.append(helper.make_tensor_value_info("hidden", TensorProto.FLOAT, None))
    refuses(network_options(model=two), "one output")
    refuses(network_options(model=tiny_model(pooled_axis=2)), "grows with its length")
    refuses(network_options(model=tiny_model(weights=WEIGHTS * np.nan)), "not finite")


def test_external_data_is_taken_in_from_the_models_folder_alone(samples):
    def options(location, constant=False, **entries):
        model = tiny_model()
        make_external(model.graph.initializer[0], location, **entries)
        if constant:
            model.graph.node.insert(
                0, helper.make_node("Constant", [], ["weights"], value=model.graph.initializer.pop())
            )
        return network_options("model/net.onnx", model)

    os.mkdir("model")
    Path("outside").write_bytes(WEIGHTS.tobytes())
    Path("model/inside").write_bytes(bytes(8) + WEIGHTS.tobytes())
    os.symlink("../outside", "model/link")
    inside = extract(*options("inside", offset=8, length=WEIGHTS.nbytes), "--vad=none")
    assert np.array_equal(inside["a"], extract(*network_options(), "--vad=none")["a"])
    for location in "../outside", os.path.abspath("outside"), "link":
        refuses(options(location), "outside the model's own folder")
    refuses(options("../outside", constant=True), "outside the model's own folder")
    refuses(options("missing"), "no such file")
    refuses(options("inside", offset=16, length=WEIGHTS.nbytes), "cut short")


def test_a_stored_network_reads_no_file():
    model = tiny_model()
    Path("weights").write_bytes(make_external(model.graph.initializer[0], "weights"))
    with pytest.raises(InputError, match="cannot load"):
        Network(np.frombuffer(model.SerializeToString(), np.uint8), "wespeaker").size()


def test_an_onnxruntime_that_pools_wrongly_is_refused(samples, monkeypatch):
    options = network_options()
    monkeypatch.setattr("onnxruntime.__version__", "1.28.1")
    refused("extract-embeddings", *options, "scp:wav.scp", "ark:emb.ark", says=["onnxruntime 1.29 or later"])


def test_a_kind_is_needed_for_a_published_file_and_refused_for_ours(samples):
    words = "scp:wav.scp", "ark:emb.ark"
    refused("extract-embeddings", *network_options()[:2], *words, says=["--model-kind wespeaker or 3d-speaker"])
    refused("extract-embeddings", "--model", SHIPPED, "--model-kind=wespeaker", *words, says=["leave --model-kind out"])
    refused("extract-embeddings", "--model-kind=wespeaker", *words, says=["--model"])


def test_with_no_model_the_shipped_network_tells_real_voices_apart_at_either_rate():
    assert SHIPPED.stat().st_size <= 8e6
    keys = "1272-135031-0000", "1272-135031-0001", "84-121123-0002"
    paths = [next(shared("librispeech-slice").rglob(f"{key}.flac")) for key in keys]
    narrow = [wav(f"{n}.wav", np.int16(read_audio(path).at(8000).samples)) for n, path in enumerate(paths)]
    text("wav.scp", *(f"{number} {path}" for number, path in enumerate(paths + narrow)))
    vectors = np.array([each / np.linalg.norm(each) for each in extract().values()])
    for first, same, other in vectors[:3], vectors[3:]:
        assert first @ same > first @ other + 0.3


def test_onnxruntime_is_told_to_send_no_telemetry(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    load_network(*network_options()[1::2])
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
