"""Tables as CSV and LaTeX."""

import csv
import shutil

import pytest
from helpers import ok, text

from svtk.report.export import csv_lines, latex_lines
from svtk.report.text import MISSING, Estimate, Grid

NAMES = ["=1+1", "[a] b_c & 5% #1", r"*\input{x} $y^2$ ~", 'a--b, "c"\nd <é>']
GRID = Grid(
    "A title\n\\oops",
    "",
    [
        ["System", "Gap %"],
        [NAMES[0], Estimate(-1.2345, ".2f", [-2.0, -0.5], True)],
        [NAMES[1], Estimate(0.5, ".2f", [-1.0, 2.0], False)],
        *([name, MISSING] for name in NAMES[2:]),
    ],
)


def test_csv_has_unrounded_numbers_in_columns_of_their_own_and_no_formula():
    assert list(csv.reader(f"{line}\n" for line in csv_lines(GRID))) == [
        ["System", "Gap %", "Gap % low", "Gap % high", "Gap % clear"],
        ["'=1+1", "-1.2345", "-2.0", "-0.5", "True"],
        [NAMES[1], "0.5", "-1.0", "2.0", "False"],
        *([name, "", "", "", ""] for name in NAMES[2:]),
    ]


def test_names_stay_text_in_latex():
    lines = latex_lines(GRID)
    assert lines[:2] == [r"% A title \textbackslash{}oops", r"\begin{tabular}{lr}"]
    assert lines[5:8] == [
        r"=1+1 & $-$1.23 [$-$2.00, $-$0.50]$^*$ \\",
        r"{[}a{]} b\_c \& 5\% \#1 & 0.50 [$-$1.00, 2.00] \\",
        r"{*}\textbackslash{}input\{x\} \$y\textasciicircum{}2\$ \textasciitilde{} & - \\",
    ]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_a_latex_table_compiles():
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    ok("pdflatex", "-halt-on-error", text("paper.tex", start, *latex_lines(GRID), r"\end{document}"), input="")
