"""Stages that write and read NIST's submission files."""

from collections.abc import Container, Iterator
from functools import cache, partial

import click

from svtk.cli.costs import cost_options
from svtk.cli.stage import ANY_NUMBER, PATH, arguments, stage
from svtk.corpus.dataset import read_sexes
from svtk.corpus.sides import is_file, parse_side, split_id
from svtk.errors import InputError, located, some
from svtk.io.text import parse_number, read_lines, write_lines
from svtk.io.trials import read_pairs, read_scores_of
from svtk.metrics.detection import Costs


@stage("write-submission --format sre06 --spk2gender data/eval/spk2gender data/eval/trials scores/eval/final out.txt")
@arguments("TRIALS SCORES SUBMISSION")
@click.option("--format", "layout", type=click.Choice(["sre06", "sre16"]), default="sre16", help="NIST's layout.")
@click.option("--spk2gender", type=PATH, help="Each model's sex, for sre06.")
@click.option("--train-condition", default="1conv4w", help="For sre06.")
@click.option("--test-condition", default="1conv4w", help="For sre06.")
@click.option("--threshold", type=ANY_NUMBER, help="For sre06's decisions. Default: the costs', for calibrated scores.")
@click.option("--extension", default="", help="Put back on each segment's name, such as .sph, if NIST's list has it.")
@cost_options
def write_submission(
    trials: str, scores: str, submission: str, layout: str, spk2gender: str | None,
    train_condition: str, test_condition: str, threshold: float | None, extension: str, costs: Costs,
) -> None:  # fmt: skip
    """Write scores as a NIST submission file, in the order of TRIALS."""
    wanted = read_pairs(trials)
    values, sexes = read_scores_of(scores, wanted), read_sexes(spk2gender) if spk2gender else {}
    if layout == "sre06" and (missing := [model for model in wanted.models if model not in sexes]):
        raise InputError(f"sre06 needs each model's sex from --spk2gender; found none for {some(missing)}")
    bar = costs.thresholds()[0] if threshold is None else threshold

    def lines() -> Iterator[str]:
        if layout == "sre16":
            yield "modelid\tsegmentid\tside\tLLR"
        for (model, test), score in zip(wanted, values, strict=True):
            segment, side = split_id(test)
            if layout == "sre16":
                yield f"{model}\t{segment}{extension}\t{side}\t{score:.9g}"
            else:
                trial = f"{sexes[model]} {model} {segment}{extension} {side}"
                yield f"{train_condition} n {test_condition} {trial} {'t' if score >= bar else 'f'} {score:.9g}"

    write_lines(submission, lines())


def _id_among(known: Container[str], name: str, side: str | None = None) -> str:
    """The spelling that `known` has: as written, with no extension, or with no folder either."""
    sideless = side in (None, "a", "A")  # an id with no side is submitted as side a
    if side and (sided := f"{name}_{side.upper()}") in known:
        return sided
    if sideless and name in known:
        return name
    ids = [parse_side(name, side, whole_path).id for whole_path in (True, False)]
    spellings = ids + [split_id(each)[0] for each in ids if side and sideless]
    return next((each for each in spellings if each in known), ids[-1] if side else name)


def _trial_and_score(fields: list[str]) -> tuple[str, str, str | None, str]:
    """The model, the segment, the side and the score."""
    match fields:
        case [model, segment, side, score] | [_, _, _, _, model, segment, side, _, score]:
            return model, segment, side, score
        case [score, model, segment] if is_file(segment):
            return model, segment, None, score
        case [model, segment, score]:
            return model, segment, None, score
    raise InputError(f"expected SRE06's 9 columns, SRE16's 4 or VoxCeleb's 3, found {len(fields)}")


@stage("read-submission data/eval/trials theirs.tsv scores/eval/theirs")
@arguments("TRIALS SUBMISSION SCORES")
def read_submission(trials: str, submission: str, scores: str) -> None:
    """Turn a submission into `model test score` lines, in the ids of TRIALS.

    It has either of NIST's layouts, or two recordings with the score before or after them, as for VoxCeleb.
    """
    wanted = read_pairs(trials)
    model_id, test_id = (cache(partial(_id_among, set(known))) for known in (wanted.models, wanted.tests))

    def lines() -> Iterator[str]:
        empty = True
        for number, line in read_lines(submission):
            with located(f"{submission}:{number}"):
                model, segment, side, score = _trial_and_score(line.split())
                if model.lower() != "modelid":
                    empty = False
                    yield f"{model_id(model)} {test_id(segment, side)} {parse_number(score)!r}"
        if empty:
            raise InputError(f"{submission}: expected scores, found none")

    write_lines(scores, lines())
