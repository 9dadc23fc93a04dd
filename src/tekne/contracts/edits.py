"""Replacing one passage of a text, for `patch` and `skill_manage` alike."""

import difflib
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from tekne.contracts.errors import TekneError
from tekne.contracts.text import cut_end, one_line


class Edit(NamedTuple):
    """Characters `start` to `end` become `text`. A list of them is in order, and none overlaps another."""

    start: int
    end: int
    text: str


def applied(text: str, edits: Sequence[Edit]) -> str:
    pieces, position = [], 0
    for edit in edits:
        pieces += [text[position : edit.start], edit.text]
        position = edit.end
    return "".join([*pieces, text[position:]])


def replace_passage(text: str, old: str, new: str, *, everywhere: bool = False) -> str:
    return applied(text, passage_edits(text, old, new, everywhere=everywhere))


def passage_edits(text: str, old: str, new: str, *, everywhere: bool = False) -> list[Edit]:
    """An exact match wins. Failing that, spaces at the ends of lines and the kind of line end are forgiven."""
    if not old:
        raise TekneError("old_string is empty.", "Give the exact text to replace.")
    if old == new:
        raise TekneError("old_string and new_string are the same.", "Give the text as it should become.")
    find = _exactly if old in text or not old.strip() else _loosely
    if not (spans := list(find(text, old))):
        lines = [cut_end(line, 200) for line in text.splitlines()[:5000]]
        close = difflib.get_close_matches(old.strip().partition("\n")[0][:200], lines, n=1)
        hint = f" The closest line is: {close[0]!r}" if close else ""
        raise TekneError(f"`{one_line(old, 60)}` was not found.", f"Read the file and copy the text exactly.{hint}")
    overlaps = len(spans) == 1 and any(find(text[spans[0][0] + 1 :], old))
    if (len(spans) > 1 or overlaps) and not everywhere:
        cause = f"old_string occurs {len(spans) + overlaps} times."
        raise TekneError(cause, "Add the lines around it, or pass replace_all.")
    return [Edit(start, end, new) for start, end in spans]


def _exactly(text: str, old: str) -> Iterator[tuple[int, int]]:
    end = 0
    while (start := text.find(old, end)) >= 0:
        yield start, (end := start + len(old))


def _loosely(text: str, old: str) -> Iterator[tuple[int, int]]:
    lines = text.split("\n")
    trimmed = [line.rstrip(" \t\r") for line in lines]
    starts, trimmed_starts = ([0, *accumulate(len(line) + 1 for line in each)] for each in (lines, trimmed))

    def in_text(offset: int) -> int:
        line = bisect_right(trimmed_starts, offset) - 1
        return starts[line] + offset - trimmed_starts[line]

    wanted = "\n".join(line.rstrip(" \t\r") for line in old.split("\n"))
    return ((in_text(start), in_text(end)) for start, end in _exactly("\n".join(trimmed), wanted))
