"""Kaldi's table specifiers, such as `ark,t:-` and `ark,scp:f.ark,f.scp`."""

from dataclasses import dataclass

from svtk.errors import InputError

# Hints about order, flushing and threads: they change no result, so they are accepted and need no action.
_HINTS = {"s", "ns", "cs", "ncs", "o", "no", "np", "bg", "b", "f", "nf"}


@dataclass(frozen=True)
class Specifier:
    ark: str | None
    scp: str | None
    text: bool
    permissive: bool


def parse_specifier(specifier: str, writing: bool = False) -> Specifier:
    prefix, _, rest = specifier.partition(":")
    options = prefix.split(",")
    kinds = [option for option in options if option in ("ark", "scp")]
    allowed = (["ark"], ["ark", "scp"]) if writing else (["ark"], ["scp"])
    paths = [path.strip() for path in (rest.split(",") if len(kinds) == 2 else [rest])]
    known = set(options) <= {"ark", "scp", "t", "p", *_HINTS}
    if kinds not in allowed or not known or len(paths) != len(kinds) or not all(paths):
        forms = "ark:FILE or ark,scp:ARK,SCP (no other comma)" if writing else "ark:FILE or scp:FILE"
        raise InputError(f"expected a table specifier such as {forms}, found {specifier!r}")
    named = dict(zip(kinds, paths, strict=True))
    return Specifier(named.get("ark"), named.get("scp"), "t" in options, "p" in options)
