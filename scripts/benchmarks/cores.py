"""The everyday commands on many files: their wall time on one core, and on two."""

import os
import time
from pathlib import Path

from measuring import check, measure

from svtk.io.text import read_map, write_lines

SPEAKERS = 20  # in the store


def _wall_seconds(command: str, cores: int) -> float:
    chosen = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    start = time.monotonic()
    measure(f"taskset -c {chosen} svtk {command} >on-{cores}")
    return time.monotonic() - start


def run() -> None:
    """Each command takes all of dev's files, with its default options."""
    paths = read_map("pcm.scp")
    known = dict(list({key.partition("-")[0]: path for key, path in paths.items()}.items())[:SPEAKERS])
    write_lines("many.scp", (f"{key} {path}" for key, path in paths.items() if path not in known.values()))
    enrolments = (f"svtk enroll --force people.db {name} '{path}'" for name, path in known.items())
    measure("\n".join(["rm -f people.db", *enrolments]))
    speaker = f"--store people.db --speaker {next(iter(known))}"
    for words in f"verify {speaker} --test", "identify people.db", f"search {speaker} --in", "cluster":
        one, two = (_wall_seconds(f"{words} scp:many.scp", cores) for cores in (1, 2))
        print(f"{words.split()[0]}: one core {one:.1f} s, two cores {two:.1f} s, ratio {one / two:.2f}")
        check(Path("on-1").read_bytes() == Path("on-2").read_bytes(), "the outputs are equal")
