import numpy as np
import pytest
from helpers import lines_of

from svtk.io.listing import Column
from svtk.io.listing_writer import write_listing


def test_numbers_are_written_as_printf_writes_twelve_digits(rng):
    powers = 10.0 ** np.arange(-20, 20)
    edges = [
        0,
        5e-324,
        -1.7e308,
        0.1 + 0.2,
        1 / 3,
        120000,
        -7,
        *powers,
        *np.nextafter(powers, 0),
        *powers * (1 - 3e-12),
    ]
    numbers = np.concatenate([edges, rng.normal(size=40000) * 10 ** rng.uniform(-7, 14, 40000)])
    codes = rng.integers(2, size=len(numbers))
    write_listing("out", [Column(["a", "\u00e9" * 40], codes), Column(["x"], codes * 0)], numbers)
    models, tests, texts = zip(*map(str.split, lines_of("out")), strict=True)
    assert list(models) == ["\u00e9" * 40 if code else "a" for code in codes] and set(tests) == {"x"}
    same = [text == f"{number:.12g}" for text, number in zip(texts, numbers, strict=True)]
    assert all(same[: len(edges)]) and np.mean(same) > 0.999  # a near tie may round the other way
    np.testing.assert_allclose(np.array(texts, float), numbers, rtol=5.01e-12)


@pytest.mark.parametrize("code", [-1, 2])
def test_a_code_outside_its_column_is_refused(code):
    with pytest.raises(IndexError):
        write_listing("out", [Column(["a", "b"], np.array([0, code]))])
