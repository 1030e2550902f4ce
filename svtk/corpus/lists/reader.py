"""Reading a list line by line, past its comments, by its header or else by its layout."""

from svtk.corpus.lists.headers import HeaderRow
from svtk.corpus.lists.layouts import Parser, TestFirst, choose_parser
from svtk.corpus.lists.rows import Row
from svtk.corpus.problems import Problems
from svtk.errors import InputError


def _is_comment(line: str) -> bool:
    """A comment, or a spreadsheet's empty row or choice of separator."""
    if line.startswith("#") and line.split(None, 1)[0].strip("#"):
        raise InputError("could be a comment or an id: put a blank after the # of a comment")
    return line.startswith("#") or line.strip(",;") in ("", "sep=")


class ListReader:
    """Parses the lines of one `trn`, `ndx`, `key` or `seg` file, which must be given in order."""

    def __init__(self, path: str, kind: str, problems: Problems, test_first: TestFirst) -> None:
        self.path, self.kind, self.problems, self.test_first = path, kind, problems, test_first
        self._parse: Parser | None = None
        self._header_line: str | None = None
        self._commented: list[HeaderRow] = []  # a comment that names columns is a header only if the first row fits it
        self._flags: int | None = None
        self._empty = True

    def rows(self, number: int, line: str) -> list[Row]:
        """What a line says. A bad line is added to the problems and gives no row; a bad header raises."""
        where = f"{self.path}:{number}"
        try:
            header = HeaderRow.of(line, self.kind) if self._parse is None else None
            if header is None:
                return self._rows(line)
        except InputError as error:
            if self._is_header(line):
                raise InputError(f"{where}: found a header below other lines: put `# ` before a title") from None
            self.problems.add(f"a bad line in {self.path}", f"{where}: {error}")
            return []
        if line.startswith("#") and not line.lstrip("#")[0].isalnum():
            self._commented.append(header)
        elif fault := header.fault():
            raise InputError(f"{where}: {fault}")
        else:
            self._parse, self._header_line = header.parse, line
        return []

    def _is_header(self, line: str) -> bool:
        try:
            return HeaderRow.of(line, self.kind) is not None
        except InputError:
            return False

    def _rows(self, line: str) -> list[Row]:
        if line == self._header_line or _is_comment(line):  # lists that were joined repeat their header
            return []
        if self._parse is None:
            fitting = [header for header in self._commented if header.fits(line)]
            self._parse = fitting[-1].parse if fitting else choose_parser(self.kind, line, self.test_first)
        rows = self._parse(line)
        for row in rows:
            if row.model.split() != [row.model]:
                raise InputError(f"expected a model id with no blank in it, found {row.model!r}")
            self._flags = row.flags if self._flags is None else self._flags
            if row.flags != self._flags:
                raise InputError("expected as many Y or N flags as on the lines above: is one cut off or empty?")
            self._empty = False
        return rows

    def finish(self) -> None:
        """Call after the last line: a list with no usable line is an error."""
        if self._empty:
            raise InputError(f"{self.path}: expected at least one usable line, found none")
