"""What a command did to files, in words. A command that changes nothing exits with 0 as often as one that works."""

import contextlib
import difflib
import os
import shlex
import stat
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from tekne.contracts.text import one_line
from tekne.execution.walk import project_paths
from tekne.tools.encodings import compared_lines

NO_CHANGE = "No file changed."
MAX_WATCHED = 2000
MAX_COMPARED_BYTES = 100_000
MAX_TOLD = 6


@dataclass(frozen=True)
class _State:
    inode: int
    mode: int
    size: int = 0
    modified: int = 0
    content: bytes | None = None


Snapshot = dict[Path, _State]


def snapshot(folder: Path, named: Iterable[Path]) -> Snapshot:
    """Of the files that a command names, small ones are read, so that the change itself can be told."""
    found: Snapshot = {}
    wanted = {Path(os.path.normpath(path)) for path in islice(named, MAX_WATCHED)}
    for path in {*islice(project_paths(folder), MAX_WATCHED), *wanted}:
        with contextlib.suppress(OSError):
            status = path.lstat()
            if stat.S_ISDIR(status.st_mode):
                found[path] = _State(status.st_ino, status.st_mode)
                continue
            is_read = path in wanted and stat.S_ISREG(status.st_mode) and status.st_size <= MAX_COMPARED_BYTES
            content = path.read_bytes() if is_read else None
            found[path] = _State(status.st_ino, status.st_mode, status.st_size, status.st_mtime_ns, content)
    return found


def described(before: Snapshot, after: Snapshot, folder: Path) -> list[str]:
    lines = list(_changes(before, after, folder))
    return lines if len(lines) <= MAX_TOLD else [*lines[:MAX_TOLD], f"… and {len(lines) - MAX_TOLD:,} more"]


def quoted(name: str) -> str:
    """As a command needs it."""
    return name if all(each.isalnum() or each in "._-/+," for each in name) else shlex.quote(one_line(name, 200))


def _changes(before: Snapshot, after: Snapshot, folder: Path) -> Iterator[str]:
    def name(path: Path) -> str:
        return quoted((path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix())

    # In a folder too large to watch whole, a file may only have dropped out of sight.
    gone = {before[path].inode: path for path in sorted(before.keys() - after) if not os.path.lexists(path)}
    for path, now in sorted(after.items()):
        old, source = before.get(path), gone.get(now.inode)
        if source and (before[source].size, before[source].modified) == (now.size, now.modified):
            yield f"Moved {name(gone.pop(now.inode))} to {name(path)}"
        elif not old and stat.S_ISDIR(now.mode):
            yield from [] if any(path in each.parents for each in after) else [f"Created the empty folder {name(path)}"]
        elif not old and len(before) < MAX_WATCHED + bool(now.content is not None) * MAX_WATCHED:
            is_copy = any(each.size == now.size > 0 for each in before.values())
            yield f"Created {name(path)}{'' if is_copy else _difference(b'', now.content)}"
        elif old and old != now and (old.content is None or (old.content, old.mode) != (now.content, now.mode)):
            yield f"Changed {name(path)}{_difference(old.content, now.content)}"
    yield from (f"Deleted {name(path)}" for path in gone.values())


def _difference(old: bytes | None, new: bytes | None) -> str:
    if old is None or new is None or not (versions := compared_lines(old, new)):
        return ""
    if not new:
        return ", which is empty"
    before, after = versions
    if before != after and sorted(before) == sorted(after):
        return ": its lines are in a new order"
    lines = [one_line(line, 80) for line in list(difflib.unified_diff(before, after, n=0))[2:] if line[0] != "@"]
    return "\n".join([":", *lines[:4], *["…"] * (len(lines) > 4)]) if lines else ""
