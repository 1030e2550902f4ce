"""Formulas as MathML, which a browser draws with no script or outside host; and plain docstrings for Sphinx."""

import re

from docutils import nodes
from latex2mathml.converter import convert
from sphinx.pycode import parser


def visit_inline(translator, node):
    translator.body.append(convert(node.astext()))
    raise nodes.SkipNode


def visit_block(translator, node):
    translator.body.append(convert(node.astext(), display="block"))
    raise nodes.SkipNode


def keep_formulas(app, what, name, thing, options, lines):
    """In svtk's docstrings, an indented block is a formula or an example, and |x|, x* and x_ are no markup."""
    result, indented = [], False
    for line in lines:
        if line.startswith(" ") and result[-1:] == [""] and not indented:
            result += ["::", ""]
            indented = True
        elif line and not line.startswith(" "):
            indented = False
        escaped = re.sub(r"(`[^`]*`)|([|*]|_\b)", lambda found: found[1] or "\\" + found[2], line)
        result.append(line if indented else escaped)
    lines[:] = result


def setup(app):
    app.add_html_math_renderer("mathml", (visit_inline, None), (visit_block, None))
    app.connect("autodoc-process-docstring", keep_formulas, priority=400)  # before napoleon adds real markup
    parser.comment_re = re.compile(r"^\s*#:? ?(.*)\r?\n?$")  # a field's comment documents it, without Sphinx's colon
