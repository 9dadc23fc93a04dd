"""Tables as Markdown."""

from collections.abc import Iterable, Iterator

MERGED = "(merged)"
"""Stands in each cell that another covers, so that a value is shown once and the columns stay in line."""


def table_row(cells: Iterable[str]) -> str:
    shown = ("<br>".join(" ".join(line.split()) for line in cell.strip().splitlines()) for cell in cells)
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in shown) + " |"


def table(rows: Iterable[list[str]]) -> Iterator[str]:
    for index, row in enumerate(rows):
        yield table_row(row)
        if index == 0:
            yield "|" + " --- |" * len(row)
