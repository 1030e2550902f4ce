"""The tables of a recipe, from its scores and its report.toml."""

import os
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from svtk.corpus.dataset import masks_by_sex
from svtk.io.files import note_input
from svtk.io.text import read_map
from svtk.io.trials import read_key, read_scores_of
from svtk.metrics.detection import Costs
from svtk.metrics.summary import RESAMPLED, difference, summarise_subset
from svtk.report.text import with_interval


class Grid(NamedTuple):
    title: str
    note: str
    rows: list[list[str]]  # the first is the header


@dataclass(eq=False)
class LabelledSet:
    """One set of an experiment, with each system's figures worked out once."""

    exp: str
    name: str
    costs: Costs
    bootstrap: int
    figures: dict[str, dict[str, dict[str, Any]]] = field(default_factory=dict)  # system -> group -> figures

    def __post_init__(self) -> None:
        folder = os.path.join(self.exp, "data", self.name)
        self.trials, self.targets = read_key(os.path.join(folder, "trials"))
        sexes = note_input(os.path.join(folder, "spk2gender"))
        self.groups = {"pooled": np.ones(len(self.trials), bool)}
        self.groups |= masks_by_sex(sexes, self.trials) if os.path.exists(sexes) else {}
        self.scores = cache(
            lambda system: read_scores_of(os.path.join(self.exp, "scores", self.name, system), self.trials)
        )
        self._draws: dict[str, np.ndarray | None] = {}

    def measure(self, system: str) -> dict[str, dict[str, Any]]:
        if system not in self.figures:
            self.figures[system] = {}
            for group, mask in self.groups.items():
                figures, draws = summarise_subset(
                    self.trials, self.scores(system), self.targets, mask, self.costs, self.bootstrap, 0
                )
                self.figures[system][group] = figures
                self._draws.setdefault(system, draws)  # the pooled ones
        return self.figures[system]

    def _against(self, system: str, baseline: str) -> list[str]:
        figures = [self.measure(each)["pooled"] for each in (system, baseline)]
        ours, theirs = self._draws[system], self._draws[baseline]
        if system == baseline or ours is None or theirs is None:
            return ["-", "-"]
        result = difference(figures[0], figures[1], ours - theirs)
        self.figures[system].setdefault("minus", {})[baseline] = result
        return [with_interval(result, name) + (" *" if result[f"{name}_clear"] else "") for name in RESAMPLED]

    def _support_vectors(self, system: str) -> str:
        from svtk.models.svms import load_svms

        sexes = [sex for sex, group in (("f", "female"), ("m", "male")) if group in self.groups]
        paths = [os.path.join(self.exp, "svm", f"{self.name}-{sex}", f"{system}.npz") for sex in sexes]
        mean = float(np.concatenate([load_svms(path).model.support_counts for path in paths]).mean())
        self.figures[system]["pooled"]["support_vectors"] = mean
        return f"{mean:.1f}"

    def grids(self, table: dict[str, Any]) -> list[Grid]:
        """A table of report.toml: its figures, pooled and by sex."""
        title, baseline = f"{table['title']}: {self.name}", table.get("baseline")
        labels = dict(table["rows"])
        pooled = [["System", "EER %", "minDCF"]]
        pooled[0] += ["EER - baseline", "minDCF - baseline"] if baseline else []
        pooled[0] += ["Support vectors"] if table.get("support_vectors") else []
        sexes = list(self.groups)[1:]
        by_sex = [["System", *(f"{sex} {measure}" for sex in sexes for measure in ("EER %", "minDCF"))]]
        for system, label in labels.items():
            figures = self.measure(system)
            row = [
                label + (" (baseline)" if system == baseline else ""),
                *(with_interval(figures["pooled"], n) for n in RESAMPLED),
            ]
            row += self._against(system, baseline) if baseline else []
            if table.get("support_vectors"):
                row.append("-" if system.startswith("gmm") else self._support_vectors(system))
            pooled.append(row)
            by_sex.append([label, *(with_interval(figures[sex], name) for sex in sexes for name in RESAMPLED)])
        return [Grid(title, table.get("note", ""), pooled), *([Grid(f"{title}, by sex", "", by_sex)] if sexes else [])]

    def decisions(self, system: str, note: str) -> Grid:
        figures = self.measure(system)["pooled"]
        columns = {"min_dcf_raw": "minDCF", "act_dcf_raw": "actual DCF", "min_cllr": "minCllr", "cllr": "Cllr"}
        rows = [["System", *columns.values()], [system, *(f"{figures[name]:.4f}" for name in columns)]]
        return Grid(f"Calibration: {self.name}", note, rows)

    def worst_trials(self, system: str, count: int = 10) -> Grid:
        scores, rows = self.scores(system), [["Model", "Test", "Truth", "Score"]]
        for label, mask, sign in (("target", self.targets, 1), ("nontarget", ~self.targets, -1)):
            members = np.flatnonzero(mask)
            for row in members[np.argsort(sign * scores[members], kind="stable")[:count]]:
                rows.append([*self.trials.name(row).split(), label, f"{scores[row]:.4g}"])
        return Grid(f"Worst trials of {system}: {self.name}", "The lowest targets and the highest nontargets.", rows)


def labelled_sets(exp: str, costs: Costs, bootstrap: int) -> list[LabelledSet]:
    states = read_map(os.path.join(exp, "data", "sets"))
    return [
        LabelledSet(exp, name, costs, bootstrap)
        for name, state in states.items()
        if state == "labelled" and name != "train"
    ]
