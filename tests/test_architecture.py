"""The layers of the package, read from its source."""

import ast
import tomllib
from collections import defaultdict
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


def test_only_the_command_line_imports_click():
    users = {path.parts[1] for path, tree in TREES.items() if any(n.split(".")[0] == "click" for n in imported(tree))}
    assert users == {"cli"}


def test_every_package_is_in_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    assert {name for name in listed if ".bundled." not in name} == {".".join(path.parent.parts) for path in TREES}


def undocumented(node, place):
    if not ast.get_docstring(node):
        yield place
    for child in node.body if not isinstance(node, ast.FunctionDef) else ():
        if isinstance(child, ast.ClassDef | ast.FunctionDef) and not child.name.startswith("_"):
            yield from undocumented(child, f"{place}:{child.name}")


def test_every_public_definition_has_a_docstring():
    missing = [name for path, tree in TREES.items() for name in undocumented(tree, str(path))]
    assert not missing, " ".join(missing)
