"""Telling a file that an editor is still writing from one that is whole.

Many editors empty a file and then fill it. The part that has arrived is often valid, and lacks the guards below it.
"""

import contextlib
import hashlib
import re
import time
from pathlib import Path

from tekne.config.files import read_text, replace_file
from tekne.config.home import Home

QUIET_SECONDS = 0.1
SETTLE_SECONDS = 3.0
"""A file that looks cut off is believed once it has stayed that way for this long."""

_LINE_START = re.compile(r"(?m)^[ \t]*[^#\s][^:=\n]*")


def read_settled(home: Home, path: Path) -> str:
    """For a reader with no earlier text to fall back on: wait for a save that may be under way. Missing is empty."""
    deadline = time.monotonic() + SETTLE_SECONDS
    while path.exists():
        text = read_text(path)
        needed = QUIET_SECONDS if text.endswith("\n") else 10 * QUIET_SECONDS
        if age_of(path) >= needed or is_own(home, path, text) or time.monotonic() > deadline:
            return text
        time.sleep(QUIET_SECONDS / 4)
    return ""


def looks_cut(text: str, earlier: str) -> bool:
    """Whether `text` lacks the end that `earlier` had: its last line break, or its last key or list item."""
    if text == earlier or not (before := _LINE_START.findall(earlier)):
        return False
    if not text.endswith("\n") and (earlier.endswith("\n") or earlier.startswith(text)):
        return True
    return _LINE_START.findall(text).count(before[-1]) < before.count(before[-1])


def age_of(path: Path) -> float:
    """Seconds since it was written. A time in the future comes from another machine's clock."""
    try:
        return abs(time.time() - path.stat().st_mtime)
    except OSError:
        return 0.0


def save(home: Home, path: Path, text: str, *, private: bool) -> None:
    """Replace the file, and record that this text is whole so that every process takes it at once."""
    with contextlib.suppress(OSError):
        _receipt(home, path).write_bytes(_digest(text))
    replace_file(path, text, private=private)


def is_own(home: Home, path: Path, text: str) -> bool:
    try:
        return _receipt(home, path).read_bytes() == _digest(text)
    except OSError:
        return False


def _receipt(home: Home, path: Path) -> Path:
    return home.locks / f"{path.name}.saved"


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="replace")).digest()
