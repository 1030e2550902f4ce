"""NIST's submission files."""

from collections.abc import Sequence

import numpy as np

from svtk.corpus.dataset import read_sexes
from svtk.corpus.sides import split_id
from svtk.errors import InputError, some
from svtk.io.ids import respell
from svtk.io.listing import Column, read_listing
from svtk.io.listing_writer import write_listing
from svtk.io.trials import pairs_of, read_pairs, read_scored, read_scores_of, write_scores
from svtk.trials import Trials


def _segments_and_sides(trials: Trials, extension: str) -> list[Column]:
    segments, sides = zip(*map(split_id, trials.tests), strict=True)
    return [Column([each + extension for each in segments], trials.test_index), Column(list(sides), trials.test_index)]


def write_sre16(trials: str, scores: str, output: str, extension: str = "") -> None:
    """The layout of SRE16 and later: the lines of NIST's own list, which has a header, each with its ratio.

    From a key, only the trial's columns are kept. From a list with no header, the columns are rebuilt from the ids.
    """
    listing = read_listing(trials, "pairs", metadata=True)
    wanted, layout = pairs_of(listing), listing.layout
    values = read_scores_of(scores, wanted)
    if layout.header:
        bare = {"label", "score"}.isdisjoint(layout.columns)
        kept = [
            (title, listing.columns[name])
            for title, name in zip(layout.header, layout.columns, strict=True)
            if name in ("model", "test", "side") or (bare and name != "-")
        ]
        header, columns = [title for title, _ in kept], [column for _, column in kept]
    else:
        header = ["modelid", "segmentid", "side"]
        columns = [Column(wanted.models, wanted.model_index), *_segments_and_sides(wanted, extension)]
    write_listing(output, columns, values, "\t", [*header, "LLR"])


def write_sre06(
    trials: str,
    scores: str,
    output: str,
    spk2gender: str | None,
    conditions: Sequence[str],
    threshold: float,
    extension: str = "",
) -> None:
    """SRE06's nine columns. `conditions` are those of training and test; a score from `threshold` up is accepted."""
    wanted = read_pairs(trials)
    values, sexes = read_scores_of(scores, wanted), read_sexes(spk2gender) if spk2gender else {}
    if missing := [model for model in wanted.models if model not in sexes]:
        raise InputError(f"sre06 needs each model's sex from --spk2gender; found none for {some(missing)}")
    starts = [f"{conditions[0]} n {conditions[1]} {sexes[model]} {model}" for model in wanted.models]
    decisions = Column(["f", "t"], (values >= threshold).astype(np.uint8))
    write_listing(
        output, [Column(starts, wanted.model_index), *_segments_and_sides(wanted, extension), decisions], values
    )


def read_submission(trials: str, submission: str, output: str) -> None:
    """Write any score file as `model test score` lines, with its ids spelt as in the trial list."""
    found, values, system = read_scored(submission)
    if not len(found):
        raise InputError(f"{submission}: expected scores, found none")
    write_scores(output, respell(found, read_pairs(trials)), values, system)
