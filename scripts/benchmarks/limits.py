"""What the processor could do at best, and what svtk does where it has only AVX2."""

import os
import subprocess
import sys
import time
from functools import cache

import numpy as np
from measuring import in_turn

from svtk import native

# Our kernels, NumPy and OpenBLAS are all held to AVX2. The peers are not, so they keep their time.
_ONLY_AVX2 = f"""
export NPY_DISABLE_CPU_FEATURES="X86_V4 AVX512_ICL AVX512_SPR" OPENBLAS_CORETYPE=Haswell
svtk() {{ '{sys.executable}' -c 'from svtk import native; native.kernels = native.Kernels(8)
from svtk.cli.main import main; main()' "$@"; }}
"""


@cache
def peak_flops() -> float:
    """Of a large float32 matrix product."""
    square, times = np.ones((1500, 1500), np.float32), []
    for _ in range(5):
        start = time.process_time()
        square @ square
        times.append(time.process_time() - start)
    return 2 * 1500**3 / min(times)


@cache
def _peak_flops_with_avx2() -> float:
    return float(subprocess.check_output([sys.executable, __file__], env=os.environ | {"OPENBLAS_CORETYPE": "Haswell"}))


def moving_the_bytes(reading: str, written: str) -> str:
    """A shell line that only starts Python, runs the command `reading`, and writes as many bytes as `written` has."""
    zeros = f"dd if=/dev/zero of=zeros bs=1048576 count=$(($(wc -c <{written}) >> 20))"
    return f"'{sys.executable}' -c 'import numpy'; {reading} >/dev/null; {zeros}"


def show(work: str, ours: float, peer: str, theirs: float, limit: float, moving: float = 0.0) -> None:
    """`limit` is the seconds of the arithmetic at the peak, and `moving` those of start-up and files, if known."""
    kind, limit = "limit of start-up, files and arithmetic" if moving else "matrix-product limit", limit + moving
    print(
        f"{work}: svtk {ours:.2f} s, {peer} {theirs:.2f} s, ratio {theirs / ours:.1f}; "
        f"{kind} {limit:.2f} s, {100 * limit / ours:.0f}% of ours"
    )


def show_with_avx2(line: str, peer: str, theirs: float, limit: float, moving: float = 0.0, rounds: int = 3) -> None:
    """On a machine with wider vectors, time svtk's commands again without them, and `show` that."""
    if native.kernels.lanes > 8:
        ours = in_turn(_ONLY_AVX2 + line, rounds=rounds)[0]
        show("  with only AVX2", ours, peer, theirs, limit * peak_flops() / _peak_flops_with_avx2(), moving)


if __name__ == "__main__":
    print(peak_flops())
