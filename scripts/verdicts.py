"""Judge a paper's claims on finished runs of its recipe, and print the tables of docs/explanation/results.md.

    python scripts/verdicts.py recipes/taylor/claims.toml --corpus LibriSRE exp/taylor --corpus Handsets exp/handsets

The trials of an EXP's labelled sets are pooled. Several EXPs in one --corpus must have different speakers. Their scores
need not share a scale: each is measured alone, and their errors are averaged in proportion to their target speakers.
"""

import argparse
import sys
import tomllib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from svtk.errors import InputError
from svtk.io.text import read_map
from svtk.io.trials import read_scores_of
from svtk.metrics.bootstrap import resample, target_speakers
from svtk.metrics.claims import HOLDS, VERDICTS, Gain, relative_gain
from svtk.metrics.detection import Costs, Curve
from svtk.metrics.speakers import Speakers
from svtk.models.svms import load_svms
from svtk.stages.scores.evaluation import read_labelled

COSTS = Costs()  # both papers'
MEASURES = {"both": [0, 1], "eer": [0], "min-dcf": [1]}
Table = dict[str, Any]  # of a TOML file


class Run:
    """An EXP, with the trials of its labelled sets pooled. Every system gets the same draws of its speakers."""

    def __init__(self, exp: Path, draws: int, seed: int) -> None:
        self.exp, self.draws, self.seed = exp, draws, seed
        states = read_map(str(exp / "data/sets"))
        sets = [name for name in ("dev", "eval") if states.get(name) == "labelled"]
        if not sets:
            raise InputError(f"{exp}: expected a dev or eval set with a key")
        self.keys = {name: read_labelled(str(exp / "data" / name / "trials"), COSTS, speakers=True) for name in sets}
        self.speaker_of: dict[tuple[str, str], int] = {}  # of each set's models
        models, tests, count = [], [], 0
        for name, key in self.keys.items():
            if why := key.why_no_intervals():
                raise InputError(f"{exp}: {name}: {why}")
            models.append(key.truth.speakers.of_model + count)
            tests.append(key.truth.speakers.of_test + count)
            count += key.truth.speakers.count
            pairs = set(zip(key.trials.model_index.tolist(), models[-1].tolist(), strict=True))
            self.speaker_of |= {(name, key.trials.models[model]): speaker for model, speaker in pairs}
        self.speakers = Speakers(np.concatenate(models), np.concatenate(tests), count)
        self.targets = np.concatenate([key.truth.targets for key in self.keys.values()])
        self.weight = target_speakers(self.speakers, self.targets)
        self.errors = cache(self._errors)

    def _errors(self, system: str) -> np.ndarray:
        """(1 + draws, 2) the EER in percent and the raw minDCF: as they are, and then in each draw."""
        paths = {name: str(self.exp / "scores" / name / system) for name in self.keys}
        scores = np.concatenate([read_scores_of(paths[name], key.trials) for name, key in self.keys.items()])
        curve = Curve.of(scores, self.targets)
        drawn = resample(scores, self.targets, self.speakers, COSTS, self.draws, self.seed)
        return np.vstack([[100 * curve.eer(), curve.min_dcf(COSTS, normalised=False)], drawn])

    def support_vectors(self, system: str, pattern: str) -> np.ndarray:
        """(1 + draws, 1) the mean over the models, in the same way. `pattern` is as in report.toml."""
        counts = {}
        for name in self.keys:
            for path in self.exp.glob(pattern.format(set=name, system=system)):
                svms = load_svms(str(path)).model
                counts |= {(name, key): n for key, n in zip(svms.keys, svms.support_counts.sum(1), strict=True)}
        if not counts.keys() >= self.speaker_of.keys():
            raise InputError(f"{self.exp}: expected an SVM of {system} for every model, in {pattern}")
        count, rng = self.speakers.count, np.random.default_rng(self.seed)
        times = np.vstack([np.ones(count), rng.multinomial(count, np.full(count, 1 / count), self.draws)])
        models = sorted(self.speaker_of)
        weights = times[:, [self.speaker_of[model] for model in models]]
        return (weights @ [counts[model] for model in models] / weights.sum(1))[:, None]


def judge(claim: Table, systems: Table, runs: list[Run], columns: list[int]) -> tuple[str, Gain, str, float | None]:
    """The verdict, the gain, the rival that it is over, and the paper's gain over that rival if it gives one.

    A claim to beat several rivals gets the worst of those verdicts, with the least gain that has that verdict.
    """
    pattern = claim.get("support_vectors")

    def figures(system: str) -> np.ndarray:
        each = [run.support_vectors(system, pattern) if pattern else run.errors(system)[:, columns] for run in runs]
        return np.average(each, 0, [run.weight for run in runs])

    results = []
    for rival in claim["beats"]:
        gain, printed = Gain.of(figures(claim["system"]), figures(rival)), None
        if not pattern:
            printed = float(relative_gain(*(np.array(systems[name][1:])[columns] for name in (claim["system"], rival))))
        verdict = gain.verdict(-claim["within"], -claim["within"]) if "within" in claim else gain.verdict(printed or 0)
        results.append((verdict, gain, rival, printed))
    return min(results, key=lambda result: (VERDICTS.index(result[0]), result[1].value))


def percent(share: float) -> str:
    """With a decimal only where it may decide a verdict."""
    return f"{100 * share:+.{1 if abs(share) < 0.0995 else 0}f}"


def verdict_rows(plan: Table, runs: list[Run], columns: list[int]) -> list[list[str]]:
    """One corpus's table."""
    rows = [["Claim", "Verdict", "Paper's gain %", "Gain % [95%]", "Smallest visible %"]]
    for claim in plan["claim"]:
        verdict, gain, rival, printed = judge(claim, plan["systems"], runs, columns)
        smaller = verdict == HOLDS and "within" not in claim and printed is not None and gain.high < printed
        rows.append(
            [
                claim["says"] + (f" (over {plan['systems'][rival][0]})" if len(claim["beats"]) > 1 else ""),
                verdict + " †" * smaller,
                "" if printed is None else percent(printed),
                f"{percent(gain.value)} [{percent(gain.low)}, {percent(gain.high)}]",
                percent(gain.detectable).lstrip("+"),
            ]
        )
    return rows


def system_rows(systems: Table, runs: list[Run]) -> list[list[str]]:
    """Each system's EER and raw minDCF, in the paper and in each run."""
    rows = [["System", "Paper", *(str(run.exp) for run in runs)]]
    for name, (label, *printed) in systems.items():
        pairs = printed, *(run.errors(name)[0] for run in runs)
        rows.append([f"{label}, `{name}`", *(f"{eer:.2f} / {cost:.4f}" for eer, cost in pairs)])
    return rows


def markdown(title: str, rows: list[list[str]]) -> str:
    """A table under a title. The first row is the header."""
    lines = ["| " + " | ".join(row) + " |" for row in rows]
    return "\n".join([title, "", lines[0], "|---" * len(rows[0]) + "|", *lines[1:], ""])


def tables(plan: Table, corpora: Iterable[list[str]], measure: str, draws: int) -> Iterable[str]:
    """The verdicts on each corpus, given as its name and its EXPs, and then every system's figures."""
    every = []
    for name, *exps in corpora:
        runs = [Run(Path(exp), draws, seed) for seed, exp in enumerate(exps)]
        speakers = " + ".join(str(run.weight) for run in runs)
        yield markdown(f"**{name}**, {speakers} target speakers:", verdict_rows(plan, runs, MEASURES[measure]))
        every += runs
    yield markdown("EER % / raw minDCF:", system_rows(plan["systems"], every))


def main(words: list[str] | None = None) -> None:
    """Run from the command line."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("claims", type=Path, help="a recipe's claims.toml")
    parser.add_argument("--corpus", nargs="+", action="append", required=True, metavar=("NAME EXP", "EXP"))
    parser.add_argument("--measure", choices=MEASURES, default="both", help="the errors that a gain is in")
    parser.add_argument("--bootstrap", type=int, default=1000, help="draws of speakers")
    given = parser.parse_args(words)
    if min(map(len, given.corpus)) < 2:
        parser.error("--corpus needs a name and at least one EXP")
    if given.bootstrap < 100:
        parser.error("--bootstrap needs at least 100 draws")
    try:
        plan = tomllib.loads(given.claims.read_text("utf-8-sig"))
        print("\n".join(tables(plan, given.corpus, given.measure, given.bootstrap)), end="")
    except (InputError, OSError, tomllib.TOMLDecodeError) as error:
        sys.exit(f"{parser.prog}: {error}")


if __name__ == "__main__":
    main()
