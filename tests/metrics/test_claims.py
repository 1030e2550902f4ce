"""The rule for a verdict, and scripts/verdicts.py."""

import runpy
import tomllib
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, text

from svtk.errors import InputError
from svtk.io.provenance import Record
from svtk.metrics.claims import CONTRADICTED, HOLDS, TOO_CLOSE, Gain
from svtk.metrics.measure import measure
from svtk.models.svms import save_svms
from svtk.svm.models import LinearSvms

SCRIPT = runpy.run_path(ROOT / "scripts/verdicts.py")


@pytest.mark.parametrize(
    "low, high, claimed, least, verdict",
    [
        (0.01, 0.2, 0.1, 0, HOLDS),
        (0.01, 0.05, 0.4, 0, HOLDS),
        (-0.05, 0.2, 0.1, 0, TOO_CLOSE),
        (-0.05, 0.05, 0.1, 0, CONTRADICTED),
        (-0.05, 0.05, 0, 0, TOO_CLOSE),
        (0, 0, 0, 0, TOO_CLOSE),
        (-0.3, -0.1, 0, 0, CONTRADICTED),
        (-0.05, -0.01, -0.1, -0.1, HOLDS),
        (-0.15, -0.01, -0.1, -0.1, TOO_CLOSE),
        (-0.3, -0.15, -0.1, -0.1, CONTRADICTED),
    ],
)
def test_the_rule(low, high, claimed, least, verdict):
    assert Gain((low + high) / 2, low, high, 0.1).verdict(claimed, least) == verdict


def test_a_gain_is_in_the_geometric_mean_of_the_errors():
    gain = Gain.of(np.tile([2.0, 0.03], (5, 1)), np.tile([8.0, 0.03], (5, 1)))
    assert (gain.value, gain.low, gain.high, gain.detectable) == pytest.approx((0.5, 0.5, 0.5, 0))
    with pytest.raises(InputError, match="above zero"):
        Gain.of(np.zeros((5, 2)), np.ones((5, 2)))


def test_the_smallest_visible_gain_is_seen_four_times_in_five_and_no_gain_rarely(rng):
    def experiment(true_gain):
        found = np.log1p(-true_gain) + rng.normal(0, 0.1)
        return Gain.of(np.exp(np.append(found, rng.normal(found, 0.1, 1000)))[:, None], np.ones((1001, 1)))

    smallest = np.mean([experiment(0).detectable for _ in range(20)])
    for true_gain, share, slack in (smallest, 0.8, 0.04), (0, 0.025, 0.015):
        verdicts = [experiment(true_gain).verdict(smallest) for _ in range(800)]
        assert verdicts.count(HOLDS) / 800 == pytest.approx(share, abs=slack)


def make_exp(exp, sets, rng, shift=0):
    """`twin` is `base` with a little noise, and `good` and `bad` have their targets moved."""
    text(f"{exp}/data/sets", "train unlabelled", *(f"{name} labelled" for name in sets))
    pooled = {}
    for name, count in sets.items():
        model, speaker, take = (each.ravel() for each in np.indices((count, count, 12)))
        pairs, same = [f"s{m}-a s{s}-{t}" for m, s, t in zip(model, speaker, take, strict=True)], model == speaker
        text(f"{exp}/data/{name}/trials", *(f"{pair} {int(label)}" for pair, label in zip(pairs, same, strict=True)))
        base = rng.normal(2.0 * same) + shift
        systems = {"base": base, "twin": rng.normal(base, 0.1), "good": base + same * 0.7, "bad": base - same * 0.7}
        for system, scores in (systems | {"labels": same}).items():
            text(f"{exp}/scores/{name}/{system}", *map("{} {}".format, pairs, scores))
            pooled[system] = np.append(pooled.get(system, []), scores)
        for system, support in ("base", 40), ("twin", 30):
            keys, zeros = [f"s{m}-a" for m in range(count)], np.zeros((count, 1))
            svms = LinearSvms(keys, zeros, zeros, np.array([0, 1]), np.full((count, 1), support))
            save_svms(f"{exp}/svm/{name}/{system}.npz", svms, Record())
    return {system: measure(pooled[system], pooled["labels"]) for system in systems}


def test_the_script_pools_sets_averages_corpora_and_gives_each_verdict(rng, capsys):
    first, second = make_exp("one", {"dev": 12, "eval": 8}, rng), make_exp("two", {"eval": 10}, rng, shift=50)
    systems = {"base": 10, "twin": 5, "good": 1, "bad": 9.9}
    claims = {
        "smaller": ("good", ["base"], ""),
        "absent": ("twin", ["base"], ""),
        "reversed": ("bad", ["base"], ""),
        "unseen": ("base", ["twin"], ""),
        "best": ("twin", ["bad", "good"], ""),
        "near": ("base", ["twin"], "within = 0.2"),
        "fewer": ("twin", ["base"], 'support_vectors = "svm/{set}/{system}.npz"'),
    }
    lines = ["[systems]", *(f'{name} = ["{name}", {eer}, {eer / 200}]' for name, eer in systems.items())]
    for says, (system, beats, more) in claims.items():
        lines += ["[[claim]]", f'says = "{says}"', f'system = "{system}"', f"beats = {beats}", more]
    SCRIPT["main"]([text("claims.toml", *lines), "--corpus", "Both", "one", "two", "--bootstrap=200"])

    printed = capsys.readouterr().out
    rows = {cells[0]: cells[1:] for cells in (line[2:-2].split(" | ") for line in printed.splitlines())}
    assert "**Both**, 20 + 10 target speakers" in printed
    names = "smaller", "absent", "reversed", "unseen", "best (over good)", "near", "fewer"
    expected = "holds †", CONTRADICTED, CONTRADICTED, TOO_CLOSE, CONTRADICTED, HOLDS, HOLDS
    assert tuple(rows[name][0] for name in names) == expected
    assert rows["fewer"][1:] == ["", "+25 [+25, +25]", "0.0"]
    assert rows["base, `base`"][1] == f"{first['base'].eer_percent:.2f} / {first['base'].min_dcf / 10:.4f}"

    def product(system):
        both = [[each[system].eer_percent, each[system].min_dcf] for each in (first, second)]
        return np.average(both, 0, [20, 10]).prod()

    assert rows["smaller"][1] == "+90"
    assert rows["smaller"][2].startswith(f"{100 * (1 - np.sqrt(product('good') / product('base'))):+.0f} [")

    Path("two/svm/eval/twin.npz").unlink()
    with pytest.raises(SystemExit, match="two: expected an SVM of twin for every model"):
        SCRIPT["main"](["claims.toml", "--corpus", "Two", "two", "--bootstrap=100"])


@pytest.mark.parametrize("recipe", ["taylor", "fsvm"])
def test_each_claim_is_about_the_recipes_systems_and_the_papers_figures_bear_it_out(recipe):
    plan, layout = (tomllib.loads((ROOT / f"recipes/{recipe}/{n}.toml").read_text()) for n in ("claims", "report"))
    assert set(plan["systems"]) <= {system for table in layout["table"] for system, _ in table["rows"]}
    for claim in plan["claim"]:
        for rival in claim["beats"]:
            ratios = np.divide(plan["systems"][claim["system"]][1:], plan["systems"][rival][1:])
            assert np.sqrt(ratios.prod()) < 1 + claim.get("within", 0), claim["says"]
