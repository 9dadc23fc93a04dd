"""The parts of a skill's text that learning works on: sections, checks and dated notes."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, timedelta

from tekne.features.skills.format import Document

NOTE_DAYS = 30

_DATED = re.compile(r" \(seen \d{4}-\d\d-\d\d(?:, expires (\d{4}-\d\d-\d\d))?\)")


def checks_of(document: Document) -> list[str]:
    """The commands that a skill declares, each of which exits 0 if the work was done."""
    declared = document.field("checks") or []
    items = declared if isinstance(declared, list) else str(declared).splitlines()
    return [text for item in items if (text := (str(item).lower() if isinstance(item, bool) else str(item)).strip())]


def prose_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each line outside a code fence, with its index."""
    is_fenced = False
    for index, line in enumerate(text.split("\n")):
        if line.lstrip().startswith(("```", "~~~")):
            is_fenced = not is_fenced
        elif not is_fenced:
            yield index, line


def section(text: str, title: str) -> str:
    span = _span(text, title)
    return "\n".join(text.split("\n")[span[0] : span[1]]).strip() if span else ""


def procedure_of(text: str) -> str:
    return section(text, "Procedure") or section(text, "Steps")


def with_section(text: str, title: str, content: str) -> str:
    """Replaces what is under the heading, which is added at the end if the text lacks it."""
    if not (span := _span(text, title)):
        return f"{text.rstrip()}\n\n## {title}\n{content}\n"
    lines = text.split("\n")
    gap = [""] if span[1] == len(lines) or not lines[span[1] - 1] else []
    return "\n".join([*lines[: span[0]], content, *gap, *lines[span[1] :]])


def with_pitfalls(text: str, pitfalls: Sequence[str]) -> str:
    known = section(text, "Pitfalls").replace("None recorded yet.", "")
    return with_section(text, "Pitfalls", "\n".join([known, *pitfalls]).strip()) if pitfalls else text


def dated(line: str, today: date, *, expiring: bool) -> str:
    expiry = f", expires {today + timedelta(NOTE_DAYS)}" if expiring else ""
    return f"{undated(line).rstrip()} (seen {today}{expiry})"


def undated(line: str) -> str:
    return _DATED.sub("", line)


def expiry_of(text: str) -> str | None:
    """The earliest date, in ISO form, on which a note in this text expires."""
    return min(filter(None, _DATED.findall(text)), default=None)


def _span(text: str, title: str) -> tuple[int, int] | None:
    headings = [(index, match) for index, line in prose_lines(text) if (match := re.match(r"(#+) *(.*)", line))]
    for index, match in headings:
        if re.search(rf"(?i)^(?:common |known )?{re.escape(title)}\b", match[2]):
            ends = (later for later, other in headings if later > index and len(other[1]) <= len(match[1]))
            return index + 1, next(ends, text.count("\n") + 1)
    return None
