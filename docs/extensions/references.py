"""The parts of the site that come from the code. Each is appended to a page, which so stays plain Markdown."""

import inspect
import pkgutil
import re
import subprocess
from dataclasses import fields
from importlib import import_module
from pathlib import Path

import click

import svtk
from svtk.cli import main
from svtk.system.training import design

ROOT = Path(__file__).parents[2]
PARTS = {"tutorials": "Tutorials", "how-to": "How-to", "reference": "Reference", "explanation": "Explanation"}
NUMERICS = "frontend", "augment", "gmm", "vectors", "svm", "ivector", "backend", "metrics", "diarization", "diarization"
RECIPES = "sre", "taylor", "fsvm", "ivector", "xvector", "ablation"
# Members that other modules call, and that are no part of the public API.
INTERNAL = {
    "System": "analyse analyse_all calibrations compare detector enrolment require_speech synthetic telephone_only "
    "test_side trained_on verdict analyse_voices any_voice speech",
    "Store": "enrolment identify_side",
}


def plain(text):
    """Help text as Markdown that shows the same characters. Only backticks stay markup."""
    return re.sub(r"(`[^`]*`)|([\\*_<>\[\]$|{}#])", lambda found: found[1] or "\\" + found[2], text)


def fenced(text, language="text"):
    return f"```{language}\n{text.strip()}\n```"


def navigation():
    """Every page of each part: those that the README names in its order, then the rest."""
    readme = (ROOT / "README.md").read_text()
    for folder, caption in PARTS.items():
        pages = sorted(str(path.relative_to(ROOT)) for path in ROOT.glob(f"docs/{folder}/*.md"))
        pages.sort(key=lambda page: (page != "docs/how-to/install.md", page not in readme, readme.rfind(page)))
        yield fenced(f":hidden:\n:caption: {caption}\n\n" + "\n".join(pages), "{toctree}")
    yield fenced(":hidden:\n:caption: Project\n\nCHANGELOG.md\nCONTRIBUTING.md", "{toctree}")


def command_entry(name, command):
    if isinstance(command, click.Group):
        for word, member in command.commands.items():
            yield from command_entry(f"{name} {word}", member)
        return
    context = click.Context(command, info_name=name, show_default=True)
    yield f"### {name}"
    yield fenced(" ".join(["svtk", name, *command.collect_usage_pieces(context)]))
    for paragraph in inspect.cleandoc(command.help).split("\n\n"):
        yield fenced(paragraph[2:]) if paragraph.startswith("\b") else plain(paragraph)
    for option in command.params:
        if isinstance(option, click.Option) and option.name != "config" and (record := option.get_help_record(context)):
            yield f"`{record[0]}`\n: {plain(record[1])}"
    yield "Example:"
    yield fenced(command.epilog.partition("Example:")[2], "sh")


def commands():
    for group in main.GROUPS:
        yield f"## {group.HEADING}"
        every = {name: main.svtk.get_command(None, name) for name in " ".join(group.STAGES.values()).split()}
        for name, command in every.items():
            if not command.hidden:
                yield from command_entry(name, command)


def autodoc(kind, name, *options):
    return fenced("\n   ".join([f".. auto{kind}:: {name}", *options]), "{eval-rst}")


def python():
    for name in dict.fromkeys(["load_system", "System", "Verdict", "Store", *svtk.__all__]):
        if inspect.isclass(getattr(svtk, name)):
            hidden = ", ".join(INTERNAL.get(name, "").split())
            yield autodoc("class", f"svtk.{name}", ":members:", ":undoc-members:", f":exclude-members: {hidden}")
        else:
            yield autodoc("function", f"svtk.{name}")
    yield "## Estimators"
    for name in import_module("svtk.estimators").__all__:
        yield autodoc(
            "class", f"svtk.estimators.{name}", ":members:", ":exclude-members: set_fit_request, set_score_request"
        )


def numerics():
    for package in NUMERICS:
        yield f"## {package}"
        for module in pkgutil.iter_modules(import_module(f"svtk.{package}").__path__):
            yield f"### {package}.{module.name}"
            yield autodoc("module", f"svtk.{package}.{module.name}", ":members:", ":no-index:")


def designs():
    tables = {
        "At the top": design.General,
        "Crops": design.CropsDesign,
        "Analysers": design.UbmDesign,
        "Branches": design.BranchDesign,
    }
    for heading, kind in tables.items():
        yield f"## {heading}"
        for each in fields(kind):
            allowed = each.metadata["allowed"] if isinstance(each.default, str) else ()
            choices = f" One of: {', '.join(allowed)}." if allowed else ""
            default = f" Default: {str(each.default).lower()}." if each.default != "" else ""
            yield f"`{each.name.replace('_', '-')}`\n: {plain(each.metadata['help'])}{choices}{default}"


def recipes():
    yield "## Options and stages"
    for name in RECIPES:
        yield f"### {name}"
        usage = subprocess.check_output(["bash", f"recipes/{name}/run.sh", "--help"], cwd=ROOT, text=True)
        yield fenced(usage.replace(f"{ROOT}/", ""))


GENERATED = {"README": navigation} | {
    f"docs/reference/{part.__name__}": part for part in (commands, python, numerics, designs, recipes)
}


def append_generated(app, page, source):
    if page in GENERATED:
        source[0] = "\n\n".join([source[0], *GENERATED[page]()])


def setup(app):
    app.connect("source-read", append_generated)
