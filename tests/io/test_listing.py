import pytest

from svtk.errors import InputError
from svtk.io import listing

ROWS = "".join(f"m{n % 7} t{n % 11}#{n} {'target' if n % 3 else 'nontarget'}\n" for n in range(1200))
ENDINGS = ["", "m t target", "m t\n", "m t target x\nm u\n", "m  t\n", "\n", "# m t\n", "m é target\n", "m t target \n"]


def outcome():
    try:
        found = listing.read_listing("key", "key")
    except InputError as error:
        return str(error)
    return found.rows, found.skipped, {role: (own.values, own.codes.tolist()) for role, own in found.columns.items()}


@pytest.mark.parametrize("separator", " \t,;")
@pytest.mark.parametrize("ending", ENDINGS)
def test_a_short_list_is_read_as_a_long_one_is(monkeypatch, separator, ending):
    with open("key", "w", encoding="utf-8") as file:
        file.write((ROWS + ending).replace(" ", separator))
    short = outcome()
    monkeypatch.setattr(listing, "_SHORT_BYTES", 0)
    assert short == outcome()
    assert ending or short[0] == 1200
