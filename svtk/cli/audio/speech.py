"""The stage that labels speech."""

from typing import Any

from svtk.cli.audio.options import audio_options, pop_front_end
from svtk.cli.stage import arguments, stage
from svtk.stages.audio import speech


@stage("detect-speech --vad network --write-utt2dur utt2dur scp:data/dev/wav.scp ark,scp:vad.ark,vad.scp")
@arguments("WAVS: LABELS:")
@audio_options
def detect_speech(**given: Any) -> None:
    """Write speech labels, as in Kaldi's vad.scp, and durations.

    A frame gets 1 if extract-features would keep it with the same options, and else 0.
    """
    front_end = pop_front_end(given)
    speech.detect_speech(front_end=front_end, **given)
