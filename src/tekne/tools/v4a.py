"""The V4A patch format, which OpenAI's models are trained to write."""

import re
from dataclasses import dataclass, field

from tekne.contracts.errors import TekneError

_FORMAT = "Use `*** Update File: path`, then `@@`, then lines that start with a space, `-` or `+`."


@dataclass
class Hunk:
    anchors: list[str] = field(default_factory=list)
    """Lines that come before it, from `@@ def name():`."""
    lines: list[tuple[str, str]] = field(default_factory=list)
    """Each a sign (space, `-` or `+`) and its text."""
    at_end: bool = False


@dataclass
class FileChange:
    action: str
    path: str
    moved_to: str = ""
    hunks: list[Hunk] = field(default_factory=lambda: [Hunk()])


def parse_patch(patch: str) -> list[FileChange]:
    changes: list[FileChange] = []
    for number, line in enumerate(patch.replace("\r\n", "\n").strip("\n").split("\n"), 1):
        if line.rstrip() in ("*** Begin Patch", "*** End Patch"):
            continue
        if header := re.fullmatch(r"\*\*\* (Add|Update|Delete) File: *(.+)", line):
            changes.append(FileChange(header[1].lower(), header[2].strip()))
        elif move := re.fullmatch(r"\*\*\* Move File: *(.+?) -> (.+)", line):
            changes.append(FileChange("update", move[1].strip(), move[2].strip()))
        elif not changes or not _add_line(changes[-1], line):
            raise TekneError(f"Line {number} of the patch cannot be read: {line[:80]!r}.", _FORMAT)
    if not changes:
        raise TekneError("The patch names no file.", _FORMAT)
    return changes


def _add_line(change: FileChange, line: str) -> bool:
    hunk = change.hunks[-1]
    if line.startswith("*** Move to:"):
        change.moved_to = line.partition(":")[2].strip()
    elif line.rstrip() == "*** End of File":
        hunk.at_end = True
    elif line.startswith("@@"):
        if hunk.lines:
            change.hunks.append(hunk := Hunk())
        if anchor := re.sub(r"^-\d[\d,]* \+\d[\d,]* *(@@)? *", "", line.strip("@ \t")):  # Some add git's numbers.
            hunk.anchors.append(anchor)
    elif line[:1] in ("", " ", "-", "+"):
        hunk.lines.append((line[:1] or " ", line[1:]))
    else:
        return False
    return True
