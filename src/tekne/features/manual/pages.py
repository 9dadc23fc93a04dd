"""Finding the sections of the manual that answer a question."""

import re
from collections.abc import Iterator
from pathlib import Path

from tekne.contracts.text import cut_middle
from tekne.search.ranking import ranked, titled

MAX_SECTIONS = 5
MAX_TABLE_LINES = 25


def look_up(query: str, room: int) -> str:
    pages = _pages()
    if page := pages.get(query.strip().partition("#")[0]):
        return page
    sections = [(f"{name}: {title}", text) for name, page in pages.items() for title, text in _sections(page)]
    shown = []
    for at in ranked(query, [titled(title, text) for title, text in sections])[:MAX_SECTIONS]:
        if room > 500:
            shown.append(cut_middle("[{}]\n{}".format(*sections[at]), room))
            room -= len(shown[-1].encode())
    return "\n\n".join([*(shown or ["No match."]), f"Whole pages: {', '.join(pages)}"])


def _pages() -> dict[str, str]:
    """A wheel has them beside this file, and a clone at its top."""
    here = Path(__file__).parent
    folder = here / "docs" if (here / "docs").is_dir() else here.parents[3] / "docs"
    return {path.relative_to(folder).as_posix(): path.read_text("utf-8") for path in sorted(folder.rglob("*.md"))}


def _sections(page: str) -> Iterator[tuple[str, str]]:
    """A long table, such as that of the settings, comes in pieces."""
    for section in re.split(r"(?m)^(?=##+ )", page):
        title, *lines = section.strip().split("\n")
        size = MAX_TABLE_LINES if sum(line.startswith("|") for line in lines) > MAX_TABLE_LINES else len(lines) or 1
        for start in range(0, len(lines), size):
            yield title.lstrip("# "), "\n".join(lines[start : start + size]).strip()
