"""Output of any length in bounded memory: its two ends for the model, and the whole of it in a file."""

import contextlib
import os
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

MAX_SAVED_BYTES = 100_000_000
MAX_FOLDER_BYTES = 500_000_000
KEEP_SAVED_SECONDS = 7 * 24 * 3600


@dataclass(frozen=True)
class OutputLimit:
    max_bytes: int
    folder: Path
    """Where longer output is saved."""

    def apply(self, text: str) -> str:
        spool = Spool(self)
        spool.write(text.encode(errors="replace"))
        return spool.finish()


class Spool:
    def __init__(self, limit: OutputLimit) -> None:
        self._limit = limit
        self._head = b""
        self._tail = b""
        self._size = 0
        self._file: BinaryIO | None = None
        self._path = ""

    def write(self, data: bytes) -> None:
        most = self._limit.max_bytes
        # Saving is a courtesy: on a full disk the model still gets both ends.
        with contextlib.suppress(OSError):
            if self._size <= most < self._size + len(data):
                self._start_file()
            if self._file and self._size < MAX_SAVED_BYTES:
                self._file.write(data)
        self._size += len(data)
        self._head += data[: most - len(self._head)]
        self._tail = (self._tail + data)[-(most // 2) :]

    def finish(self) -> str:
        if self._size <= self._limit.max_bytes:
            return self._head.decode(errors="replace")
        saved = ""
        if self._file:
            with contextlib.suppress(OSError):
                self._file.close()
                part = "All of it is" if self._size <= MAX_SAVED_BYTES else f"The first {MAX_SAVED_BYTES:,} are"
                saved = f" {part} in {self._path}; use read_file or search_files."
        head = self._head[: len(self._tail)]
        gap = f"\n[… {self._size - 2 * len(head):,} of {self._size:,} bytes left out.{saved} …]\n"
        return (
            head.decode(errors="replace").rstrip("\ufffd") + gap + self._tail.decode(errors="replace").lstrip("\ufffd")
        )

    def _start_file(self) -> None:
        folder = self._limit.folder
        folder.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(OSError):
            _make_room(folder)
        descriptor, self._path = tempfile.mkstemp(".txt", "", folder)
        self._file = os.fdopen(descriptor, "wb")
        self._file.write(self._head)


def _make_room(folder: Path) -> None:
    room = MAX_FOLDER_BYTES
    for status, path in sorted(((path.stat(), path) for path in folder.iterdir()), key=lambda each: -each[0].st_mtime):
        room -= status.st_size
        if room < 0 or status.st_mtime < time.time() - KEEP_SAVED_SECONDS:
            path.unlink()
