"""A file as numbered lines, one page at a time."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TextIO

from msgspec import Struct
from msgspec.structs import replace

from tekne.tools.binary_files import not_text
from tekne.tools.encodings import encoding_of
from tekne.tools.text_file import MAX_EDITED_BYTES

SAMPLE_BYTES = 1_000_000
"""What the encoding of a file that is too large to edit is told from."""


class Page(Struct, frozen=True):
    text: str
    lines: range
    """Those that were shown whole."""
    is_last: bool
    count: int
    """How many were shown, whole or not."""
    encoding: str = ""


def page_of(path: Path, offset: int, limit: int, room: int, encoding: str = "") -> Page:
    with path.open("rb") as file:
        if path.stat().st_size <= MAX_EDITED_BYTES:
            sample = file.read()
        else:
            sample = file.read(SAMPLE_BYTES)
            sample = sample[: sample.rfind(b"\n") + 1] or sample  # Not in the middle of a character.
    if not (found := encoding_of(sample, encoding)):
        raise not_text(path)
    with path.open(encoding=found, errors="replace") as text:
        page = numbered_page(text, offset, limit, room)
    if "\0" in page.text:
        raise not_text(path)
    remark = f"\n[Read as {found}. If that looks wrong, pass another `encoding`.]" * (found != "utf-8")
    return replace(page, text=page.text + remark, encoding=found)


def numbered_page(file: TextIO, offset: int, limit: int, room: int) -> Page:
    shown: list[str] = []
    whole, more = 0, []
    for number, (line, skipped) in islice(enumerate(_lines(file, room // 4), 1), offset - 1, None):
        entry = f"{number}|" + (line.removeprefix("\ufeff") if number == 1 else line)
        entry += f" [… {skipped:,} more characters; use the terminal]" * bool(skipped)
        room -= len(entry.encode(errors="replace")) + 1
        if shown and (len(shown) == limit or room < 0):
            more.append(f"[There is more. Continue with offset={number}.]")
            break
        whole += whole == len(shown) and not skipped
        shown.append(entry)
    nothing = "[The file is empty.]" if offset == 1 else f"[The file ends before line {offset}.]"
    is_last = not more and whole == len(shown)
    return Page("\n".join(shown + more) or nothing, range(offset, offset + whole), is_last, len(shown))


def _lines(file: TextIO, longest: int) -> Iterator[tuple[str, int]]:
    """Each with the characters that were left out of it. No more than `longest` of one are ever held."""
    while line := file.readline(longest):
        rest, skipped = line, 0
        while rest and not rest.endswith("\n"):
            rest = file.readline(65_536)
            skipped += len(rest.removesuffix("\n"))
        yield line.removesuffix("\n"), skipped
