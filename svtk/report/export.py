"""A table as CSV for a spreadsheet, and as LaTeX for a paper. Names stay text in both."""

import csv
import io
import re
from collections.abc import Callable

from svtk.io.text import write_lines
from svtk.report.text import MISSING, Estimate, Grid, grid_lines

# Besides TeX's special characters: [ and * would be read as options of the \\ before them, and the default font has
# other signs in the places of < > | and ".
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "#$%&_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*`"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}", '"': "''"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


def _csv_text(cell: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return "" if cell == MISSING else f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def _csv_columns(head: str, cells: tuple[str, ...]) -> list[list[object]]:
    """A column of the table as one column of text, or as one for each number that its figures have."""
    figures = [cell if isinstance(cell, Estimate) else None for cell in cells]
    columns: list[list[object]] = [[_csv_text(head)]]
    columns[0] += (cell.value if isinstance(cell, Estimate) else _csv_text(cell) for cell in cells)
    if any(each and each.interval for each in figures):
        for end, name in enumerate(("low", "high")):
            ends = (each.interval[end] if each and each.interval else "" for each in figures)
            columns.append([_csv_text(f"{head} {name}"), *ends])
    if any(each and each.clear is not None for each in figures):
        columns.append([_csv_text(f"{head} clear"), *(each.clear if each else "" for each in figures)])
    return columns


def csv_lines(grid: Grid) -> list[str]:
    """The header and the rows, with unrounded numbers. An interval is two more columns, `low` and `high`."""
    columns = [each for column in zip(*grid.rows, strict=True) for each in _csv_columns(column[0], column[1:])]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(zip(*columns, strict=True))
    return text.getvalue().split("\n")[:-1]


def _latex(cell: str) -> str:
    if isinstance(cell, Estimate):
        return re.sub(r"(?<!e)-", "$-$", cell).replace(" *", "$^*$")
    return re.sub("-(?=-)", "-{}", " ".join(cell.split()).translate(_LATEX))


def latex_lines(grid: Grid) -> list[str]:
    """A `tabular` for the package booktabs, to \\input into a table. The title and the note are comments above it."""
    numeric = [any(isinstance(cell, Estimate) for cell in column) or all(map(str.isdigit, column[1:]))
               for column in zip(*grid.rows, strict=True)]  # fmt: skip
    header, *body = (" & ".join(map(_latex, row)) + r" \\" for row in grid.rows)
    comments = [f"% {_latex(text)}" for text in (grid.title, grid.note) if text]
    begin = rf"\begin{{tabular}}{{{''.join('r' if each else 'l' for each in numeric)}}}"
    return [*comments, begin, r"\toprule", header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]


TABLE_FORMATS: dict[str, Callable[[Grid], list[str]]] = {"text": grid_lines, "csv": csv_lines, "latex": latex_lines}


def write_table_files(stem: str, grid: Grid) -> None:
    """Write STEM.csv and STEM.tex."""
    write_lines(f"{stem}.csv", csv_lines(grid))
    write_lines(f"{stem}.tex", latex_lines(grid))
