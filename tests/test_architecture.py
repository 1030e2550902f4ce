"""The layers of the package, read from its source."""

import ast
from collections import Counter, defaultdict
from graphlib import TopologicalSorter

from helpers import ROOT

TREES = {path.relative_to(ROOT): ast.parse(path.read_text()) for path in sorted(ROOT.glob("svtk/**/*.py"))}
PARTS = {path.parts[1].removesuffix(".py") for path in TREES}  # the packages and modules directly in svtk/


def imported(tree):
    """Every dotted name that a module imports, inside its functions too."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "expected absolute imports"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def dependencies():
    """Part -> the parts that it imports. A name of the public API counts as `__init__`, which imports the rest."""
    graph = defaultdict(set)
    for path, tree in TREES.items():
        own = path.parts[1].removesuffix(".py")
        names = {name.split(".")[1] for name in imported(tree) if name.startswith("svtk.")} - {own, "__version__"}
        graph[own] |= {name if name in PARTS else "__init__" for name in names}
    return graph


def test_io_imports_no_model():
    assert {"errors"} <= dependencies()["io"] <= {"errors", "native", "progress", "trials"}


def test_no_packages_import_each_other_even_through_others():
    assert set(TopologicalSorter(dependencies()).static_order()) == PARTS


def test_no_file_imports_one_that_imports_it_even_for_types_or_inside_a_function():
    modules = {".".join(path.with_suffix("").parts).removesuffix(".__init__"): tree for path, tree in TREES.items()}
    graph = {
        own: {name if name in modules else name.rpartition(".")[0] for name in imported(tree) if "__" not in name}
        for own, tree in modules.items()
    }
    assert set(TopologicalSorter(graph).static_order()) >= set(modules)


def importers(library):
    return {path for path, tree in TREES.items() if any(name.split(".")[0] == library for name in imported(tree))}


def test_only_the_command_line_imports_click():
    assert {path.parts[1] for path in importers("click")} == {"cli"}


def test_only_the_training_of_networks_imports_torch():
    assert all(path.is_relative_to("svtk/network/training") for path in importers("torch"))


def test_commands_and_stages_have_the_same_subjects():
    commands, stages = ({p.parts[2] for p in TREES if p.parts[1] == part and p.parts[3:]} for part in ("cli", "stages"))
    assert commands == stages and "system" in commands


def test_no_two_classes_share_a_name():
    names = Counter(node.name for tree in TREES.values() for node in ast.walk(tree) if isinstance(node, ast.ClassDef))
    assert not [name for name, count in names.items() if count > 1]


def undocumented(node, place):
    if not ast.get_docstring(node):
        yield place
    for child in node.body if not isinstance(node, ast.FunctionDef) else ():
        if isinstance(child, ast.ClassDef | ast.FunctionDef) and not child.name.startswith("_"):
            yield from undocumented(child, f"{place}:{child.name}")


def test_every_public_definition_has_a_docstring():
    missing = [name for path, tree in TREES.items() for name in undocumented(tree, str(path))]
    assert not missing, " ".join(missing)
