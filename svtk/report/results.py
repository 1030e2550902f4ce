"""The tables of a recipe, from its scores and its report.toml."""

import glob
import os
from functools import cache
from typing import Any

import numpy as np

from svtk.errors import InputError
from svtk.io.files import note_input
from svtk.io.score_record import holds_llrs
from svtk.io.trials import read_scored
from svtk.metrics.bootstrap import target_speakers
from svtk.metrics.detection import Costs, Curve
from svtk.metrics.summary import RESAMPLED, Figures, assess, difference
from svtk.report.text import GAP_NAMES, MISSING, NAMES, Estimate, Grid, with_interval
from svtk.stages.scores.evaluation import read_labelled


def _in_words(gap: str) -> str:
    if isinstance(gap, Estimate) and gap.clear:
        return "clearly lower" if gap.value < 0 else "clearly higher"
    return "not clearly different"


class LabelledSet:
    """One set of an experiment, with each system's figures worked out once."""

    def __init__(self, exp: str, name: str, costs: Costs, bootstrap: int) -> None:
        self.exp, self.name, self.costs, self.bootstrap = exp, name, costs, bootstrap
        folder = os.path.join(exp, "data", name)

        def if_there(file: str) -> str | None:
            return path if os.path.exists(path := note_input(os.path.join(folder, file))) else None

        self.key = read_labelled(
            os.path.join(folder, "trials"),
            costs,
            speakers=bootstrap > 0,
            spk2gender=if_there("spk2gender"),
            conditions=if_there("conditions") if costs.partitioned else None,
        )
        self.trials, self.targets = self.key.trials, self.key.truth.targets
        self._scored = cache(lambda system: read_scored(os.path.join(exp, "scores", name, system), self.trials))
        self.figures: dict[str, dict[str, Figures]] = {}  # system -> group -> figures
        self._draws: dict[str, np.ndarray | None] = {}

    def scores(self, system: str) -> np.ndarray:
        """A system's (N,) scores, in the order of the key."""
        return self._scored(system).values

    def gives_llrs(self, system: str) -> bool:
        """Whether svtk wrote this system's scores as calibrated log-likelihood ratios."""
        return holds_llrs(self._scored(system).system)

    def size(self) -> str:
        """A sentence on how much evidence the set holds."""
        speakers, hits = self.key.truth.speakers, int(self.targets.sum())
        whose = f", from {target_speakers(speakers, self.targets):,} speakers," if speakers else ""
        return f"{self.name} has {hits:,} target trials{whose} and {len(self.targets) - hits:,} nontarget trials."

    def curve(self, system: str) -> Curve:
        """A system's error rates."""
        return self.key.truth.curve(self.scores(system))

    def measure(self, system: str) -> dict[str, Figures]:
        """A system's figures, pooled and for each sex."""
        if system not in self.figures:
            self.figures[system] = {}
            for group, mask in [("pooled", None), *self.key.sexes.items()]:
                figures, draws = assess(self.scores(system), self.key.truth, self.costs, mask, bootstrap=self.bootstrap)
                self.figures[system][group] = figures
                self._draws.setdefault(system, draws)  # the pooled ones
        return self.figures[system]

    def _against(self, system: str, baseline: str) -> list[str]:
        figures = [self.measure(each)["pooled"] for each in (system, baseline)]
        ours, theirs = self._draws[system], self._draws[baseline]
        if system == baseline or ours is None or theirs is None:
            return [MISSING, MISSING]
        result = difference(figures[0], figures[1], ours - theirs)
        self.figures[system].setdefault("minus", {})[baseline] = result
        return [with_interval(result, name) for name in RESAMPLED]

    def _support_vectors(self, system: str, pattern: object) -> str:
        """The mean count over the system's SVMs, or `-` if the pattern finds none."""
        from svtk.models.svms import load_support_counts

        if not isinstance(pattern, str):
            raise InputError('expected support_vectors to say where the SVMs are, such as "svm/{set}/{system}.npz"')
        pattern = pattern.replace("{set}", glob.escape(self.name)).replace("{system}", glob.escape(system))
        if not (paths := [os.path.join(self.exp, path) for path in sorted(glob.glob(pattern, root_dir=self.exp))]):
            return MISSING
        mean = float(np.concatenate(list(map(load_support_counts, paths))).mean())
        self.figures[system]["pooled"]["support_vectors"] = mean
        return Estimate(mean, ".1f")

    def grids(self, table: dict[str, Any]) -> list[Grid]:
        """A table of report.toml: its figures, pooled and by sex."""
        title, baseline, svms = f"{table['title']}: {self.name}", table.get("baseline"), table.get("support_vectors")
        names, sexes = [NAMES[name] for name in RESAMPLED], list(self.key.sexes)
        pooled = [["System", *names]]
        pooled[0] += list(GAP_NAMES.values()) if baseline else []
        pooled[0] += ["Support vectors"] if svms else []
        by_sex = [["System", *(f"{sex} {name}" for sex in sexes for name in names)]]
        for system, label in dict(table["rows"]).items():
            figures = self.measure(system)
            row = [label + (" (baseline)" if system == baseline else "")]
            row += [with_interval(figures["pooled"], name) for name in RESAMPLED]
            row += self._against(system, baseline) if baseline else []
            row += [self._support_vectors(system, svms)] if svms else []
            pooled.append(row)
            by_sex.append([label, *(with_interval(figures[sex], name) for sex in sexes for name in RESAMPLED)])
        grids = [Grid(title, table.get("note", ""), pooled)]
        return [*grids, Grid(f"{title}, by sex", "", by_sex, folded=True)] if sexes else grids

    def verdict(self, system: str, tables: list[dict[str, Any]]) -> str:
        """How well a system does, and how it stands to the baseline of the table that first compares it."""
        holding = [table for table in tables if system in dict(table["rows"])]
        compared = [table for table in holding if table.get("baseline", system) != system]
        table = next(iter(compared or holding), {})
        baseline, figures = table.get("baseline", system), self.measure(system)["pooled"]
        eer, cost = (with_interval(figures, name) for name in RESAMPLED)
        eer = eer.replace(" [", "% [95% interval: ") if " [" in eer else f"{eer}%"
        sentences = [f"On {self.name}, {system} has an EER of {eer} and a raw minDCF of {cost}."]
        if (gaps := self._against(system, baseline))[0] != MISSING:
            eer, cost = map(_in_words, gaps)
            sentences.append(f"Against {baseline}, its EER is {eer}, and its minDCF is {cost}.")
        return " ".join([*sentences, *filter(None, [table.get("note")])])

    def decisions(self, system: str, note: str) -> Grid:
        """What a calibrated system's decisions cost, beside the least that they could."""
        figures, columns = self.measure(system)["pooled"], ("min_dcf", "act_dcf", "min_cllr", "cllr")
        header, row = [NAMES[name] for name in columns], [with_interval(figures, name) for name in columns]
        return Grid(f"Calibration: {self.name}", note, [["System", *header], [system, *row]])

    def worst_trials(self, system: str, count: int = 10) -> Grid:
        """The lowest targets and the highest nontargets."""
        scores, rows = self.scores(system), [["Model", "Test", "Truth", "Score"]]
        for label, mask, sign in (("target", self.targets, 1), ("nontarget", ~self.targets, -1)):
            members = np.flatnonzero(mask)
            for row in members[np.argsort(sign * scores[members], kind="stable")[:count]]:
                rows.append([*self.trials.name(row).split(), label, Estimate(float(scores[row]), "#.4g")])
        return Grid(f"Worst trials of {system}: {self.name}", "The lowest targets and the highest nontargets.", rows)
