"""Table specifiers: Kaldi's, such as `ark,t:-` and `ark,scp:f.ark,f.scp`, and `npz:f.npz`."""

from dataclasses import dataclass

from svtk.errors import InputError

# Hints about order, flushing and threads: they change no result, so they are accepted and need no action.
_HINTS = {"s", "ns", "cs", "ncs", "o", "no", "np", "bg", "b", "f", "nf"}


@dataclass(frozen=True)
class Specifier:
    """The files of a table, and its options."""

    ark: str | None
    scp: str | None
    npz: str | None
    text: bool  # t: write the text form
    permissive: bool  # p: skip entries that cannot be read
    renamed: bool  # the index gives its entries other keys than their archive does


def parse_specifier(specifier: str, writing: bool = False) -> Specifier:
    """Split `OPTIONS:FILE`. Only a writer takes an archive and an index at once, and only a reader an index alone."""
    prefix, _, rest = specifier.partition(":")
    options = prefix.split(",")
    kinds = [option for option in options if option in ("ark", "scp", "npz")]
    allowed = (["ark"], ["npz"], ["ark", "scp"] if writing else ["scp"])
    paths = [path.strip() for path in (rest.split(",") if len(kinds) == 2 else [rest])]
    known = set(options) <= {*kinds, "t", "p", "renamed", *_HINTS}
    if kinds not in allowed or not known or len(paths) != len(kinds) or not all(paths):
        forms = "ark,scp:ARK,SCP (no other comma)" if writing else "scp:FILE"
        raise InputError(f"expected a table specifier such as ark:FILE, {forms} or npz:FILE, found {specifier!r}")
    named = dict(zip(kinds, paths, strict=True))
    files = named.get("ark"), named.get("scp"), named.get("npz")
    return Specifier(*files, text="t" in options, permissive="p" in options, renamed="renamed" in options)
