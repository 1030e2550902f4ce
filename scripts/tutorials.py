"""Runs a tutorial's examples in the current folder. Usage: tutorials.py PAGE

The page's outputs are then replaced with what the examples printed. Give it the inputs that the page downloads.

An example is a `$ ` line of a console block, or a Python block. Its output follows it, in a text block for Python.
An output that is empty, or that is an excerpt with a `...` line, is left as it is. An example must fail if its output
shows an error, and succeed otherwise. Blocks marked `sh` need a download or a cluster, and are not run.
"""

import re
import subprocess
import sys
from pathlib import Path

SHELL = r"^\$ (?P<line>(?:.*\\\n)*.*)\n"
PYTHON = r"^```python\n(?P<code>(?:(?!```).*\n)*)```\n\n```text\n"
EXAMPLE = re.compile(rf"(?P<head>{SHELL}|{PYTHON})(?P<shown>(?:(?!\$ |```).*\n)*)", re.MULTILINE)


def run_example(example: re.Match[str]) -> str:
    """The example, with what it prints now."""
    line, shown = example["line"], example["shown"]
    words = ["bash", "-o", "pipefail", "-c", line] if line else [sys.executable, "-c", example["code"]]
    result = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if bool(result.returncode) != (": error: " in shown) or "Traceback" in result.stdout:
        raise RuntimeError(f"{words[-1]}\nended with status {result.returncode}:\n{result.stdout}")
    printed = "".join(f"{each.rstrip()}\n" for each in result.stdout.replace(f"{Path.cwd()}/", "").splitlines())
    return example["head"] + (printed if shown and "..." not in shown.splitlines() else shown)


def run_page(text: str) -> str:
    """Run the examples in order, and return the page with their outputs."""
    return EXAMPLE.sub(run_example, text)


if __name__ == "__main__":
    page = Path(sys.argv[1])
    page.write_text(run_page(page.read_text()))
