"""What the model has seen of each file, so that it replaces none that it does not know."""

import os
from pathlib import Path

from msgspec import Struct

from tekne.contracts.errors import TekneError
from tekne.tools.pages import Page
from tekne.tools.text_file import TextFile


class _Reading(Struct):
    digest: bytes
    encoding: str
    next_line: int = 1
    is_whole: bool = False


class Readings:
    def __init__(self) -> None:
        self._by_path: dict[str, _Reading] = {}

    def encoding_of(self, path: Path, digest: bytes) -> str:
        """The one that it was last read in, unless it has changed since."""
        reading = self._of(path, digest)
        return reading.encoding if reading else ""

    def note_page(self, path: Path, digest: bytes, page: Page) -> None:
        reading = self._of(path, digest)
        if not reading or reading.encoding != page.encoding:
            reading = self._by_path[os.path.normpath(path)] = _Reading(digest, page.encoding)
        if page.lines.start <= reading.next_line:
            reading.next_line = max(reading.next_line, page.lines.stop)
            reading.is_whole |= page.is_last

    def note_change(self, old: TextFile, new: TextFile) -> None:
        before = self._of(old.path, old.digest)
        is_whole = not old.data or bool(before and before.is_whole)
        self._by_path[os.path.normpath(new.path)] = _Reading(new.digest, new.encoding, is_whole=is_whole)

    def require_known(self, file: TextFile, name: str) -> None:
        reading, instead = self._by_path.get(os.path.normpath(file.path)), "or change a part of it with patch"
        if not file.text.strip():
            return
        if not reading:
            raise TekneError(f"{name} exists and you have not read it.", f"Read it first, {instead}.")
        if reading.digest != file.digest:
            raise TekneError(f"{name} has changed since you read it.", f"Read it again, {instead}.")
        if not reading.is_whole:
            fix = f"Read on with offset={reading.next_line}, {instead}."
            raise TekneError(f"You have read only part of {name}, and the rest would be lost.", fix)

    def _of(self, path: Path, digest: bytes) -> _Reading | None:
        reading = self._by_path.get(os.path.normpath(path))
        return reading if reading and reading.digest == digest else None
