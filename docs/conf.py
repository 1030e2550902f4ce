"""Settings for scripts/manual.sh. The source is the repository's root, so a link works there and in the site."""

import sys
from pathlib import Path

import svtk

sys.path.insert(0, str(Path(__file__).parent / "extensions"))

project, release = "svtk", svtk.__version__
root_doc = "README"
include_patterns = ["*.md", "docs/**"]
exclude_patterns = [".*", "build", "exp", "site", "**/__pycache__"]
extensions = ["myst_parser", "sphinx.ext.autodoc", "references", "typesetting"]

myst_enable_extensions = ["deflist", "dollarmath"]
myst_heading_anchors = 3
smartquotes = False  # they would turn --option into a dash
highlight_language = "none"
default_role = "literal"

autodoc_member_order = "bysource"
autodoc_typehints = "none"  # the unions for audio and arrays would fill the page; the docstrings name them
autodoc_preserve_defaults = True
autodoc_inherit_docstrings = False
python_use_unqualified_type_names = True
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"svtk {release}"
html_static_path, html_css_files = ["extensions/site.css"], ["site.css"]
html_math_renderer = "mathml"
html_show_copyright = html_copy_source = False
