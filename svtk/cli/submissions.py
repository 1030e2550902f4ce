"""Stages that write and read NIST's submission files."""

from collections.abc import Iterator

import click

from svtk.cli.costs import cost_options
from svtk.cli.stage import ANY_NUMBER, PATH, arguments, stage
from svtk.corpus.dataset import read_sexes
from svtk.corpus.layouts import parse_side, split_id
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


@stage("read-submission data/eval/trials theirs.tsv scores/eval/theirs")
@arguments("TRIALS SUBMISSION SCORES")
def read_submission(trials: str, submission: str, scores: str) -> None:
    """Turn a submission in either of NIST's layouts into `model test score` lines, in the ids of TRIALS."""
    tests = set(read_pairs(trials).tests)

    def lines() -> Iterator[str]:
        empty = True
        for number, line in read_lines(submission):
            fields = line.split()
            with located(f"{submission}:{number}"):
                if len(fields) not in (4, 9):
                    raise InputError(f"expected SRE06's 9 columns or SRE16's 4, found {len(fields)}")
                model, segment, side = fields[:3] if len(fields) == 4 else fields[4:7]
                if model.lower() != "modelid":
                    test, empty = parse_side(segment, side).id, False
                    bare = test not in tests and side.lower() == "a" and test[:-2] in tests
                    yield f"{model} {test[:-2] if bare else test} {parse_number(fields[-1])!r}"
        if empty:
            raise InputError(f"{submission}: expected scores, found none")

    write_lines(scores, lines())
