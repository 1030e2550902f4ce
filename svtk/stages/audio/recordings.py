"""The loop over a list of audio, for every stage that reads one."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypeVar

from svtk.audio.sound import Audio
from svtk.audio.utterances import Utterance, read_utterances
from svtk.errors import InputError, located
from svtk.io.files import is_command, permit_command
from svtk.io.tables.specifiers import parse_specifier
from svtk.progress import progress

T = TypeVar("T")
log = logging.getLogger(__name__)


class Recordings:
    """Utterances, under the name that messages give their list. With `skip_bad`, a bad one is listed and left out."""

    def __init__(self, name: str, utterances: Mapping[str, Utterance], skip_bad: bool = False) -> None:
        self.name, self.utterances, self._skip_bad = name, utterances, skip_bad
        for key, utterance in utterances.items():
            if is_command(utterance.source.path):
                with located(f"{name}: key {key!r}"):
                    permit_command(utterance.source.path)

    @classmethod
    def open(cls, wavs: str, segments: str | None = None, skip_bad: bool = False) -> "Recordings":
        """The utterances of `scp:wav.scp`, or those that a segments or RTTM file cuts from it."""
        specifier = parse_specifier(wavs)
        if not specifier.scp:
            raise InputError(f"expected a list of audio such as scp:wav.scp, found {wavs!r}")
        return cls(wavs, read_utterances(specifier.scp, segments), skip_bad or specifier.permissive)

    def map(self, function: Callable[[str, Audio], Iterable[T]]) -> Iterator[T]:
        """All that `function(key, audio)` gives for each utterance. A bad utterance gives nothing."""
        skipped = 0
        for key, utterance in progress(self.utterances.items(), "utterances"):
            try:
                audio = Audio(*utterance.read())
                with located(utterance.source.path):
                    results = list(function(key, audio))
            except InputError as error:
                if not self._skip_bad:
                    raise type(error)(f"{self.name}: key {key!r}: {error}") from None
                skipped += 1
                log.warning("skipped %r: %s", key, error)
            else:
                yield from results
        log.info("%d utterances done, %d skipped", len(self.utterances) - skipped, skipped)
