"""The manual: its links lead somewhere, its commands exist, and its examples run. scripts/manual.sh builds the site."""

import re
import runpy
import shlex
from pathlib import Path

import click
import numpy as np
import pytest
from helpers import ROOT, lines_of, ok, scores_of, shell, svtk, wav
from sounds import distinct_voice, pcm, widened

from svtk import load_system
from svtk.cli import main

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*/*.md")])
TUTORIALS = ROOT / "docs/tutorials"
run_page = runpy.run_path(ROOT / "scripts/tutorials.py")["run_page"]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    """As GitHub spells them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


@every_page
def test_every_relative_link_and_anchor_leads_somewhere(page):
    links = re.findall(r"\]\((?!\w+:)([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page)))
    assert not [link for link in links if not leads_somewhere(page, link)]


@every_page
def test_every_command_line_names_a_command_and_its_options(page):
    text = page.read_text().replace("\\\n", "")
    for name, rest in re.findall(r"(?:^ {4,}|^\$ |\| )svtk ([a-z-]+) ([^|#\n]*)", text, re.MULTILINE):
        command = main.svtk.get_command(None, name)
        assert command, name
        if isinstance(command, click.Group):
            command = command.commands[rest.split()[0]]
        if not command.context_settings.get("ignore_unknown_options"):
            known = {word for param in command.params for word in (*param.opts, *param.secondary_opts)}
            assert set(re.findall(r" (--[\w-]+)", re.sub(r'"[^"]*"', "", f" {rest}"))) <= known, f"{name} {rest}"


def test_the_pages_that_the_code_points_to_exist():
    files = [path for folder in ("svtk", "scripts", "recipes", "conf") for path in (ROOT / folder).rglob("*")]
    texts = (path.read_text() for path in files if path.suffix in (".py", ".sh", ".toml", ".conf"))
    named = {page for text in texts for page in re.findall(r"docs/[\w/-]+\.md", text)}
    assert named and not [page for page in named if not (ROOT / page).exists()]


def test_an_example_must_fail_only_if_its_page_shows_an_error():
    assert run_page("```console\n$ echo new\nold\n```\n") == "```console\n$ echo new\nnew\n```\n"
    for example in ("$ false\n", "$ true\nsvtk: error: none\n", "```python\n1 / 0\n```\n\n```text\n"):
        with pytest.raises(RuntimeError):
            run_page(example)


def test_the_tutorial_on_verifying_runs():
    page = (TUTORIALS / "verify.md").read_text()
    # A store checks voices, so Alice and Bob must be synthetic ones that the bundled system can tell apart.
    rng = np.random.default_rng(0)
    voices = [distinct_voice(rng) for _ in range(5)]
    takes = [[(pcm(widened(each.speak(rng, 5))), 16000) for each in voices] for _ in range(2)]
    ratios = load_system().ratios(*takes)
    alice, bob = np.unravel_index((np.diag(ratios)[:, None] - ratios).argmax(), ratios.shape)
    sounds = takes[0][alice], takes[1][alice], takes[1][bob], takes[0][bob], takes[0][bob - 1]
    for path, sound in zip(re.findall(r"cp (LibriSpeech/\S+)", page), sounds, strict=True):
        wav(path, *sound)
    assert run_page(page).count("\nfinding: ") == 3
    assert [line.split(":")[0] for line in svtk("list-speakers", "people.db").stdout.splitlines()] == ["Alice", "Bob"]


def test_the_tutorial_on_the_taylor_recipe_runs():
    assert "\nTaylor-SVM  " in run_page((TUTORIALS / "taylor.md").read_text())
    assert "--weights=1,1,1" in Path("exp/taylor/settings/taylor-fuse-012.conf").read_text()


def test_the_tutorial_on_a_cluster_runs():
    run_page((TUTORIALS / "cluster.md").read_text())
    assert len(lines_of("submission.tsv")) == 1 + len(lines_of("corpus/lists/eval.ndx"))


@pytest.mark.slurm
def test_the_tutorials_launcher_runs_jobs_on_slurm():
    (launcher,) = re.findall(r'"(svtk run-slurm [^"]*)"', (TUTORIALS / "cluster.md").read_text())
    ok(*shlex.split(launcher), "JOB=1:2", "log/JOB.log", "touch", "ran.JOB")
    assert Path("ran.1").exists() and Path("ran.2").exists()


def test_the_systems_that_are_built_stage_by_stage_score_every_trial():
    svtk("make-synthetic-corpus", "--speakers=4", "--seconds=2", "librisre")
    lines = re.findall(r"^    (.*\n)", (ROOT / "docs/how-to/stages.md").read_text(), re.MULTILINE)
    shell("set -e\n" + re.sub(r"(--num-gauss|--rank|--copies) \d+", r"\1 2", "".join(lines)))
    assert {len(scores_of(name)) for name in ("gmm-ubm", "kl-svm", "ivector")} == {len(lines_of("data/dev/trials"))}
