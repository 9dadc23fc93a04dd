"""A file as numbered lines, one page at a time."""

import io
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TextIO

from msgspec import Struct

from tekne.contracts.errors import TekneError
from tekne.tools.encodings import encoding_of
from tekne.tools.text_file import MAX_EDITED_BYTES

SAMPLE_BYTES = 1_000_000
"""What the encoding of a file that is too large to edit is told from."""


class Page(Struct, frozen=True):
    text: str
    lines: range
    """Those that were shown whole."""
    is_last: bool
    encoding: str
    """Empty for a document."""


def page_of(path: Path, offset: int, limit: int, room: int, encoding: str = "") -> Page:
    shown: list[str] = []
    whole, is_last = 0, True
    file, encoding = _as_text(path, encoding)
    with file:
        for number, (line, skipped) in islice(enumerate(_lines(file, room // 4), 1), offset - 1, None):
            if "\0" in line:
                raise _not_text(path)
            entry = f"{number}|" + (line.removeprefix("\ufeff") if number == 1 else line)
            entry += f" [… {skipped:,} more characters; use the terminal]" * bool(skipped)
            room -= len(entry.encode(errors="replace")) + 1
            if shown and (len(shown) == limit or room < 0):
                shown.append(f"[There is more. Continue with offset={number}.]")
                is_last = False
                break
            whole += whole == len(shown) and not skipped
            shown.append(entry)
    is_last = is_last and whole == len(shown)
    shown = shown or ["[The file is empty.]" if offset == 1 else f"[The file ends before line {offset}.]"]
    if encoding not in ("", "utf-8"):
        shown.append(f"[Read as {encoding}. If that looks wrong, pass another `encoding`.]")
    return Page("\n".join(shown), range(offset, offset + whole), is_last, encoding)


def _as_text(path: Path, named: str) -> tuple[TextIO, str]:
    from tekne.tools import documents

    with path.open("rb") as file:
        if path.suffix.lower() in documents.SUFFIXES:
            return io.StringIO(documents.text_of(file.read(documents.MAX_DOCUMENT_BYTES + 1), path.suffix)), ""
        if path.stat().st_size <= MAX_EDITED_BYTES:
            sample = file.read()
        else:
            sample = file.read(SAMPLE_BYTES)
            sample = sample[: sample.rfind(b"\n") + 1] or sample  # Not in the middle of a character.
    if not (encoding := encoding_of(sample, named)):
        raise _not_text(path)
    return path.open(encoding=encoding, errors="replace"), encoding


def _lines(file: TextIO, longest: int) -> Iterator[tuple[str, int]]:
    """Each with the characters that were left out of it. No more than `longest` of one are ever held."""
    while line := file.readline(longest):
        rest, skipped = line, 0
        while rest and not rest.endswith("\n"):
            rest = file.readline(65_536)
            skipped += len(rest.removesuffix("\n"))
        yield line.removesuffix("\n"), skipped


def _not_text(path: Path) -> TekneError:
    return TekneError(f"{path.name} is not text.", "Inspect or convert it with the terminal.")
