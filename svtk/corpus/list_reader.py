"""Reading a list line by line, past its comments, by its header or else by its layout."""

from collections.abc import Iterator

from svtk.corpus.headers import Header
from svtk.corpus.layouts import Parser, TestFirst, choose_parser
from svtk.corpus.problems import Problems
from svtk.corpus.rows import Row
from svtk.errors import InputError, located
from svtk.io.text import read_lines


def _is_remark(line: str) -> bool:
    """A comment, or a spreadsheet's empty row or choice of separator."""
    if line.startswith("#") and line.split(None, 1)[0].strip("#"):
        raise InputError("could be a comment or an id: put a blank after the # of a comment")
    return line.startswith("#") or line.strip(",;") in ("", "sep=")


def read_rows(path: str, kind: str, problems: Problems, test_first: TestFirst) -> Iterator[tuple[int, Row]]:
    """(line number, row) of a `trn`, `ndx`, `key` or `seg` file."""
    parse: Parser | None = None
    commented: list[Header] = []  # a comment that names columns is a header only if the first row fits it
    header_line, flags = None, None
    for number, line in read_lines(path):
        try:
            if parse is None and (header := Header.of(line, kind)):
                if line.startswith("#") and not line.lstrip("#")[0].isalnum():
                    commented.append(header)
                elif fault := header.fault():
                    problems.add(path, f"{path}:{number}: {fault}")
                    return
                else:
                    parse, header_line = header.parse, line
                continue
            if line == header_line or _is_remark(line):  # lists that were joined repeat their header
                continue
            if parse is None:
                fitting = [header for header in commented if header.fits(line)]
                parse = fitting[-1].parse if fitting else choose_parser(kind, line, test_first)
            for row in parse(line):
                if row.model.split() != [row.model]:
                    raise InputError(f"expected a model id with no blank in it, found {row.model!r}")
                if row.flags != (flags := row.flags if flags is None else flags):
                    raise InputError("expected as many Y or N flags as on the lines above: is one cut off or empty?")
                yield number, row
        except InputError as error:
            with located(f"{path}:{number}"):
                if Header.of(line, kind):
                    raise InputError("found a header below other lines: put `# ` before a title") from None
            problems.add(f"a bad line in {path}", f"{path}:{number}: {error}")
