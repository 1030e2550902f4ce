"""Published files as they come: of a fixed length, with sherpa-onnx's metadata, or on a hub."""

import hashlib
import os
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest
from helpers import shell
from in_process import refused, svtk
from networks import make_external, network_options, tiny_embedding, tiny_model
from onnx import helper
from servers import loopback_server

from svtk.network.onnx_file import load_network

COMMIT = "c0ffee" + "0" * 34
SHERPA = {
    "3d-speaker": {"framework": "3d-speaker", "sample_rate": "16000", "normalize_samples": "1"},
    "wespeaker": {"framework": "wespeaker", "sample_rate": "16000", "normalize_samples": "0"},
}


def stating(metadata):
    helper.set_model_props(model := tiny_model(), metadata)
    return network_options(model=model)[1]


@pytest.mark.parametrize(
    ("frames", "pieces"),
    [
        (200, [range(200)]),
        (400, [range(200), range(200, 400)]),
        (500, [range(200), range(150, 350), range(300, 500)]),
        (80, [[*range(80), *range(80), *range(40)]]),
    ],
)
def test_a_network_of_a_fixed_length_hears_all_of_the_speech_in_pieces(rng, frames, pieces):
    network = load_network(*network_options(model=tiny_model(("B", 200, 80)))[1::2])
    bands, speech = rng.normal(size=(2 * frames, 80)).astype(np.float32), np.arange(2 * frames) % 2 == 1
    wanted = [tiny_embedding(bands[speech][own] - bands[speech][own].mean(0)) for own in map(list, pieces)]
    np.testing.assert_allclose(network.embed(bands, speech), np.mean(wanted, axis=0), rtol=1e-5)


@pytest.mark.parametrize(("kind", "other"), [("3d-speaker", "wespeaker"), ("wespeaker", "3d-speaker")])
def test_the_kind_comes_from_the_file_and_another_is_refused(capfd, kind, other):
    svtk("check-network", "--model", path := stating(SHERPA[kind]))
    assert f"kind: {kind}" in capfd.readouterr().out and load_network(path, kind).kind == kind
    refused("check-network", "--model", path, "--model-kind", other, says=[kind, "leave --model-kind out"])


@pytest.mark.parametrize(
    ("metadata", "says"),
    [
        (SHERPA["wespeaker"] | {"sample_rate": "8000"}, "sample_rate 16000"),
        (SHERPA["wespeaker"] | {"framework": "nemo"}, "'nemo'"),
        ({"normalize_samples": "1"}, "normalize_samples 0"),
    ],
)
def test_a_file_that_states_another_front_end_is_refused(metadata, says):
    refused("check-network", "--model", stating(metadata), "--model-kind=wespeaker", says=[says])


def test_the_name_of_a_library_is_no_kind():
    assert load_network(stating({"framework": "PyTorch"}), "wespeaker").kind == "wespeaker"


@pytest.fixture
def hub(monkeypatch, cold):  # huggingface_hub reads its variables once, when it is imported
    """The files of the repository lab/voices by their paths, and a list of those that were sent."""
    files, sent = {}, []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            body = files.get(self.path.removeprefix("/lab/voices/resolve/"))
            self.send_response(200 if body else 404)
            headers = {"ETag": hashlib.sha256(body).hexdigest()} if body else {"X-Error-Code": "EntryNotFound"}
            for header in (headers | {"X-Repo-Commit": COMMIT, "Content-Length": len(body or b"")}).items():
                self.send_header(*header)
            self.end_headers()
            return body

        def do_GET(self):
            if body := self.do_HEAD():
                sent.append(self.path.rpartition("/")[2])
                self.wfile.write(body)

    with loopback_server(Handler) as url:
        for name in [name for name in os.environ if name.startswith(("HF_", "HUGGING"))]:
            monkeypatch.delenv(name)
        for name, value in {"HF_ENDPOINT": url, "HF_HOME": os.path.abspath("hf"), "no_proxy": "127.0.0.1"}.items():
            monkeypatch.setenv(name, value)
        yield files, sent


def test_a_network_and_its_weights_come_from_the_hub_once(hub):
    files, sent = hub
    helper.set_model_props(model := tiny_model(), SHERPA["wespeaker"])
    files["v1/onnx/net.data"] = make_external(model.graph.initializer[0], "net.data")
    files["v1/onnx/net.onnx"] = model.SerializeToString()
    for name in "net.data", "net.onnx":
        Path(name).write_bytes(files[f"v1/onnx/{name}"])
    command = "svtk check-network --model hf:lab/voices@v1/onnx/net.onnx"
    shell(f"{command} >first && {command} >again && HF_HUB_OFFLINE=1 {command} >offline")
    assert sent == ["net.onnx", "net.data"]
    assert all(load_network("net.onnx").digest in Path(name).read_text() for name in ("first", "again", "offline"))


def test_a_file_that_the_hub_lacks_is_named(hub):
    shell("! svtk check-network --model hf:lab/voices/none.onnx 2>message")
    assert "cannot get 'none.onnx' from Hugging Face" in Path("message").read_text()
    refused("check-network", "--model=hf:lab/voices", says=["expected hf:OWNER/NAME/FILE"])
