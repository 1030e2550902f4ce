"""Figures as text."""

from typing import Any

_DIGITS = {"eer_percent": 2, "min_dcf_raw": 4}


def with_interval(figures: dict[str, Any], name: str) -> str:
    """`4.09 [1.96, 6.52]`, without the interval if there is none, or `-` if there is no figure."""
    if name not in figures:
        return "-"
    digits = _DIGITS[name]
    interval = figures.get(f"{name}_interval")
    return f"{figures[name]:.{digits}f}" + (
        f" [{interval[0]:.{digits}f}, {interval[1]:.{digits}f}]" if interval else ""
    )


def align(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows]
