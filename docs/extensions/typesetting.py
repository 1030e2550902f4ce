"""Formulas as MathML, which a browser draws with no script or outside host; and plain docstrings for Sphinx."""

import re

from docutils import nodes
from latex2mathml.converter import convert
from sphinx.ext.napoleon.docstring import GoogleDocstring
from sphinx.pycode import parser


def visit_inline(translator, node):
    translator.body.append(convert(node.astext()))
    raise nodes.SkipNode


def visit_block(translator, node):
    translator.body.append(convert(node.astext(), display="block"))
    raise nodes.SkipNode


def escaped(found):
    if not found[1]:
        return "\\" + found[0]
    return rf"{found[1]}\ {found[2]}" if found[2] else found[1]  # code may have a plural's s after it


def keep_formulas(app, what, name, thing, options, lines):
    """In svtk's docstrings, an indented block is a formula or an example, and |x|, x* and x_ are no markup."""
    result, indented = [], False
    for line in lines:
        if line.startswith(" ") and result[-1:] == [""] and not indented:
            result += ["::", ""]
            indented = True
        elif line and not line.startswith(" "):
            indented = False
        result.append(line if indented else re.sub(r"(`[^`]*`)(\w*)|[|*]|_\b", escaped, line))
    lines[:] = GoogleDocstring(result, what=what).lines() if "Args:" in result else result


def setup(app):
    app.add_html_math_renderer("mathml", (visit_inline, None), (visit_block, None))
    app.connect("autodoc-process-docstring", keep_formulas)
    parser.comment_re = re.compile(r"^\s*#:? ?(.*)\r?\n?$")  # a field's comment documents it, without Sphinx's colon
