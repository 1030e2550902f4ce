"""Kaldi's mfcc.conf, the options of compute-mfcc-feats, as front-end settings."""

from typing import Any

from svtk.errors import InputError, located
from svtk.frontend.settings import FrontEnd
from svtk.io.text import parse_number, read_lines

# Kaldi's defaults. The type of each is the type of its option.
_TRANSLATED: dict[str, Any] = {
    "sample-frequency": 16000, "frame-length": 25.0, "frame-shift": 10.0, "preemphasis-coefficient": 0.97,
    "window-type": "povey", "low-freq": 20.0, "high-freq": 0.0, "num-mel-bins": 23, "num-ceps": 13,
    "cepstral-lifter": 22.0, "use-energy": True, "subtract-mean": False, "dither": 1.0, "snip-edges": True,
}  # fmt: skip
_ONLY_AT_DEFAULT: dict[str, Any] = {
    "raw-energy": True, "remove-dc-offset": True, "round-to-power-of-two": True,
    "htk-compat": False, "energy-floor": 0.0, "vtln-warp": 1.0, "vtln-map": "", "channel": -1, "min-duration": 0.0,
    "output-format": "kaldi",
}  # fmt: skip
# These change no feature. svtk always resamples downwards, and refuses audio that would need the reverse.
_WITHOUT_EFFECT = {
    "allow-downsample", "allow-upsample", "blackman-coeff", "debug-mel", "max-feature-vectors", "print-args",
    "utt2spk", "verbose", "vtln-high", "vtln-low",
}  # fmt: skip
_WINDOWS = {"povey": "povey", "hamming": "hamming", "hanning": "hann", "rectangular": "rectangular"}
_TRUTH = {"": True, "true": True, "t": True, "1": True, "false": False, "f": False, "0": False}


def _typed(text: str, default: object) -> object:
    if isinstance(default, str):
        return text
    if isinstance(default, bool):
        if text.lower() not in _TRUTH:
            raise InputError(f"expected true or false, found {text!r}")
        return _TRUTH[text.lower()]
    number = parse_number(text)
    if isinstance(default, int) and not number.is_integer():
        raise InputError(f"expected a whole number, found {text!r}")
    return int(number) if isinstance(default, int) else number


def _read_options(path: str) -> dict[str, Any]:
    """Every option's value. As in Kaldi, `#` starts a comment anywhere, and the last of two lines wins."""
    values = _TRANSLATED | _ONLY_AT_DEFAULT
    for number, line in read_lines(path):
        if not (line := line.partition("#")[0].strip()):
            continue
        option, _, text = (part.strip() for part in line.partition("="))
        name = option.removeprefix("--").replace("_", "-").lower()
        if not option.startswith("--") or not (name in values or name in _WITHOUT_EFFECT):
            raise InputError(f"{path}:{number}: expected an option of compute-mfcc-feats, found {line!r}")
        if name in values:
            with located(f"{path}:{number}: {option}"):
                values[name] = _typed(text, values[name])
    return values


def read_mfcc_config(path: str) -> dict[str, Any]:
    """FrontEnd settings that give the matrices of `compute-mfcc-feats --config=PATH --dither=0`.

    Options that the file leaves out have Kaldi's defaults, and the steps after the cepstra are off. Kaldi's usual
    dither, noise of one 16-bit step, is left out. An option whose effect svtk cannot reproduce is an error.
    """
    kaldi = _read_options(path)
    if not kaldi["use-energy"]:  # the energy's own options then do nothing
        kaldi |= {name: _ONLY_AT_DEFAULT[name] for name in ("raw-energy", "energy-floor")}
    unsupported = [name for name, default in _ONLY_AT_DEFAULT.items() if kaldi[name] != default]
    unsupported += ["window-type"] * (kaldi["window-type"] not in _WINDOWS) + ["dither"] * (abs(kaldi["dither"]) > 1)
    if unsupported:
        found = " ".join(f"--{name}={str(kaldi[name]).lower()}" for name in unsupported)
        raise InputError(f"{path}: cannot reproduce {found}; remove it, or give svtk the features that Kaldi computes")
    nyquist = kaldi["sample-frequency"] / 2
    settings = {
        "sample_rate": kaldi["sample-frequency"],
        "frame_length": kaldi["frame-length"],
        "frame_shift": kaldi["frame-shift"],
        "pad_edges": not kaldi["snip-edges"],
        "preemphasis": kaldi["preemphasis-coefficient"],
        "window": _WINDOWS[kaldi["window-type"]],
        "low_freq": kaldi["low-freq"],
        "high_freq": kaldi["high-freq"] if kaldi["high-freq"] > 0 else nyquist + kaldi["high-freq"],
        "num_bands": kaldi["num-mel-bins"],
        "band_scale": "mel",
        "num_ceps": kaldi["num-ceps"],
        "c0": "energy" if kaldi["use-energy"] else "keep",
        "lifter": kaldi["cepstral-lifter"],
        "rasta": False,
        "deltas": 0,
        "vad": "none",
        "normalise": "mean" if kaldi["subtract-mean"] else "none",
    }
    with located(path):
        FrontEnd(**settings)
    return settings
