"""The value of a wav.scp line: a file or a command, and which of its channels."""

import os
import re
import shlex
from dataclasses import dataclass, field

from svtk.io.files import is_command

# One word of a shell line, in which the shell would expand nothing but a leading ~.
_PATH = r"""(?P<path>(?!-)(?:[^\s'"\\$`|&;<>()*?]|'[^']*'|"[^"$`\\]*"|\\.)+)"""
# Commands that only decode a file and pick a side: those that we write, and those of Kaldi's recipes.
_DECODING_COMMANDS = (
    rf"sph2pipe(?: (?:-f (?:wav|rif)|-p|-c\s*(?P<side>[1-9])))* {_PATH}",
    rf"sox(?: -D)? {_PATH} -t wav(?: -e signed -b 16)? -(?: remix (?P<side>[1-9]\d?))?",
    rf"flac (?:-c -d|-d -c|-cd|-dc)(?: -s|s)? {_PATH}",
    rf"ffmpeg(?: -nostdin)?(?: -v \w+)? -i (?!\S*://){_PATH}(?: -map 0:a:(?P<track>\d\d?))?"
    r"(?: -af 'pan=mono\|c0=c(?P<channel>\d\d?)')? -f wav -acodec pcm_s16le -",
)
_SOX_ENDINGS = (".wav", ".flac", ".aif", ".aiff", ".aifc", ".au", ".snd", ".w64")
_PLAIN_ENDINGS = ("", ".wav", ".wave")


@dataclass(frozen=True)
class Source:
    """Where one channel of audio comes from."""

    path: str  # or a command, if it ends in `|`
    channel: int | None = None  # side A is 0; None will do if there is one channel, or all hold one source
    typed: bool = False  # on the command line, where any pipe will do and a command needs no permission
    track: int | None = None  # of a file with several audio tracks, from 0
    content: bytes | None = field(default=None, repr=False)  # of a file in memory, which `path` then only names
    label: str = field(default="", compare=False)  # what the user calls it, such as its key in wav.scp
    excerpt: tuple[tuple[float, float], ...] = ()  # sorted and disjoint seconds; if there are any, only they are read

    @property
    def name(self) -> str:
        """What results and messages call it: its label, or else its path, track and side."""
        track = "" if self.track is None else f":track{self.track + 1}"
        return self.label or self.path + track + ("" if self.channel is None else f":{chr(ord('A') + self.channel)}")

    @classmethod
    def split(cls, value: str) -> "Source":
        """Take `:A` or `:B`, and then `:trackN`, off the end of a name, unless a file has that very name."""
        channel = track = None
        if (match := re.fullmatch(r"(.+):([ABab])", value, re.DOTALL)) and not os.path.lexists(value):
            value, channel = match[1], "AB".index(match[2].upper())
        if (match := re.fullmatch(r"(.+):track([1-9]\d?)", value, re.DOTALL)) and not os.path.lexists(value):
            value, track = match[1], int(match[2]) - 1
        return cls(value, channel, track=track)

    @classmethod
    def parse(cls, value: str) -> "Source":
        """`FILE[:trackN][:A|:B]` or `command |`. A command that only decodes a file is understood, not run."""
        if not is_command(value):
            named = cls.split(value)
            return cls(value) if is_command(named.path) else named
        for pattern in _DECODING_COMMANDS:
            match = re.fullmatch(r"(?:\S*/)?" + pattern.replace(" ", r"\s+") + r"\s*\|", value)
            if match and not is_command(path := shlex.split(match["path"])[0]):
                side, channel, track = map(match.groupdict().get, ("side", "channel", "track"))
                path = os.path.expanduser(path) if match["path"].startswith("~") else path
                index = int(side) - 1 if side else int(channel) if channel else None
                return cls(path, index, track=int(track) if track else None)
        return cls(value)

    def command(self) -> str:
        """A wav.scp value that gives Kaldi this audio as 16-bit PCM WAV, the only kind that it reads."""
        if is_command(self.path):
            return self.path
        # Programs take a leading - for an option, and FFmpeg what comes before a colon for a protocol.
        path = shlex.quote(os.path.join(".", self.path) if re.match(r"-|[^/]*:", self.path) else self.path)
        ending, channel = os.path.splitext(self.path)[1].lower(), self.channel
        if ending in (".sph", ".nist", ".wv1"):
            return f"sph2pipe -f wav -p{'' if channel is None else f' -c {channel + 1}'} {path} |"
        if ending in _SOX_ENDINGS:
            return f"sox -D {path} -t wav -e signed -b 16 -{'' if channel is None else f' remix {channel + 1}'} |"
        side = "" if channel is None else f" -af 'pan=mono|c0=c{channel}'"
        track = "" if self.track is None else f" -map 0:a:{self.track}"
        return f"ffmpeg -nostdin -v error -i {path}{track}{side} -f wav -acodec pcm_s16le - |"

    def __str__(self) -> str:
        """The wav.scp value: the path of a WAV with no side, and else the command."""
        plain = self.channel is self.track is None and os.path.splitext(self.path)[1].lower() in _PLAIN_ENDINGS
        return self.path if plain else self.command()
