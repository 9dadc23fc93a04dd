"""The V4A patch format, which OpenAI's models are trained to write, and finding the one place for each hunk."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, groupby

from tekne.contracts.edits import Edit
from tekne.contracts.errors import TekneError

_FORMAT = "Use `*** Update File: path`, then `@@`, then lines that start with a space, `-` or `+`."
_MORE_CONTEXT = "Add unchanged lines around the change, or an `@@` line that names its function or section."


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


def hunk_edits(text: str, change: FileChange) -> list[Edit]:
    if change.action == "add":
        return [Edit(0, 0, "".join(f"{line}\n" for hunk in change.hunks for _, line in hunk.lines))]
    lines = text.removesuffix("\n").split("\n") if text else []
    starts = [0, *accumulate(len(line) + 1 for line in lines)]
    edits: list[Edit] = []
    position = 0
    for hunk in (each for each in change.hunks if each.lines):
        position = _locate(lines, hunk, position, change.path)
        for is_context, run in groupby(_indented_like(lines, position, hunk, change.path), lambda each: each[0] == " "):
            signed, first = list(run), position
            position += sum(sign != "+" for sign, _ in signed)
            if not is_context:
                edit = Edit(starts[first], starts[position], "".join(f"{new}\n" for sign, new in signed if sign == "+"))
                if edits and edits[-1].end == edit.start:
                    earlier = edits.pop()
                    edit = Edit(earlier.start, edit.end, earlier.text + edit.text)
                edits.append(edit)
    if text and edits and edits[-1].end > len(text):  # The last line has no line end, and the new last gets none.
        start, _, new = edits.pop()
        edits.append(Edit(start - 1, len(text), f"\n{new}"[:-1]) if start else Edit(0, len(text), new[:-1]))
    return edits


def _locate(lines: Sequence[str], hunk: Hunk, position: int, path: str) -> int:
    scopes = [range(len(lines))]
    for anchor in hunk.anchors:
        if not (
            scopes := list(dict.fromkeys(_scope(lines, at) for each in scopes for at in _named(lines, each, anchor)))
        ):
            raise TekneError(f"{path} has no line `{anchor}`, so nothing was changed.", "Copy it exactly after `@@`.")
    old = [line for sign, line in hunk.lines if sign != "+"]
    if not old and (hunk.at_end or not hunk.anchors):
        return len(lines)
    found = [each.start + 1 for each in scopes if each.start + 1 >= position]
    if old:
        candidates = sorted({at for each in scopes for at in each if at >= position})
        found = _matches(lines, old, candidates)
        found = found[-1:] if hunk.at_end else found
    if not found:
        where = f" under `{hunk.anchors[-1]}`" if hunk.anchors else ""
        cause = f"{path} has no lines like those from {hunk.lines[0][1]!r} on{where}, so nothing was changed."
        raise TekneError(cause, "Read it again, and give the hunks in the file's order.")
    if len(found) > 1:
        places = ", ".join(str(at + 1) for at in found[:5])
        raise TekneError(f"A hunk fits {path} at lines {places}, so nothing was changed.", _MORE_CONTEXT)
    return found[0]


def _matches(lines: Sequence[str], old: Sequence[str], candidates: Sequence[int]) -> list[int]:
    for trim in (str, str.rstrip, str.strip):
        have, want = list(map(trim, lines)), list(map(trim, old))
        if found := [at for at in candidates if have[at] == want[0] and have[at : at + len(want)] == want]:
            return found
    return []


def _named(lines: Sequence[str], within: range, anchor: str) -> list[int]:
    """The lines that are the anchor, or else hold it as whole words: `def save` is not `def save_all`."""
    words = re.compile(r"(?<!\w)" * anchor[0].isalnum() + re.escape(anchor) + r"(?!\w)" * anchor[-1].isalnum())
    return [at for at in within if lines[at].strip() == anchor] or [at for at in within if words.search(lines[at])]


def _scope(lines: Sequence[str], start: int) -> range:
    """What an anchor's line heads: its indented block, or all up to the next heading of its kind."""
    depth, mark = len(_indent(lines[start])), re.match(r"\[|#+ |", lines[start])
    below = [at for at in range(start + 1, len(lines)) if lines[at].strip() and lines[at].strip()[0] not in "{)"]
    if mark and mark[0]:
        ends = (at for at in below if lines[at].startswith(mark[0]))
    elif below and len(_indent(lines[below[0]])) > depth:
        ends = (at + lines[at].lstrip().startswith("}") for at in below if len(_indent(lines[at])) <= depth)
    else:
        return range(start, len(lines))
    return range(start, next(ends, len(lines)))


def _indented_like(lines: Sequence[str], start: int, hunk: Hunk, path: str) -> Iterator[tuple[str, str]]:
    """The hunk's lines. If it matched at another indent, the new ones are moved by as much."""
    old = [line for sign, line in hunk.lines if sign != "+"]
    pairs = {(_indent(ours), _indent(theirs)) for ours, theirs in zip(old, lines[start:], strict=False) if ours.strip()}
    ours, theirs = min(pairs, key=lambda pair: len(pair[0]), default=("", ""))
    while ours and theirs and ours[-1] == theirs[-1]:
        ours, theirs = ours[:-1], theirs[:-1]
    is_one_shift = all(a.startswith(ours) and theirs + a.removeprefix(ours) == b for a, b in pairs)
    for sign, line in hunk.lines:
        if sign == "+" and line.strip() and not (is_one_shift and line.startswith(ours)):
            cause = f"A hunk's indents differ from those in {path} at line {start + 1}, so nothing was changed."
            raise TekneError(cause, "Read it again, and copy the tabs and spaces exactly.")
        yield sign, theirs + line.removeprefix(ours) if line.strip() else line


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]
