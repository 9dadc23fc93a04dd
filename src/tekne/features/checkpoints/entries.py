"""What is at a path, and looking at all that lies below one."""

import os
import stat
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from tekne.execution.walk import project_entries

MAX_PATHS = 50_000
ENTERED = "/"
"""The digest of a folder whose contents are listed too."""

# A file that was written within one tick of the file system's clock can change again and keep its times.
_TICK_NS = 2_000_000_000
# Reading a file with one of these marks would download it: OneDrive's, and iCloud's.
_RECALL_ON_ACCESS, _DATALESS = 0x400000, 0x40000000
_READING = os.O_RDONLY | sum(getattr(os, flag, 0) for flag in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"))
Kind = Literal["file", "link", "folder", "other"]
_KINDS: dict[int, Kind] = {stat.S_IFREG: "file", stat.S_IFLNK: "link", stat.S_IFDIR: "folder"}

Save = Callable[[bytes], str]
"""Stores content and returns its digest."""


class FileEntry(Struct, frozen=True, array_like=True, gc=False):
    kind: Kind
    mode: int
    digest: str = ""
    """Empty if no copy is kept."""
    size: int = 0
    identity: str = ""
    """Stays the same when it is moved, and differs when it is written."""
    changed_ns: int = 0


class TooManyFilesError(Exception):
    pass


def same(one: FileEntry | None, other: FileEntry | None) -> bool:
    if one is None or other is None:
        return one is other
    if (one.kind, one.mode) != (other.kind, other.mode):
        return False
    if one.kind == "folder":
        return True
    return one.digest == other.digest if one.digest and other.digest else one.identity == other.identity


def look(path: bytes) -> FileEntry | None:
    """Without reading it. Links are not followed."""
    try:
        status = os.lstat(path)
    except PermissionError:
        return FileEntry("other", 0)
    except OSError:
        return None
    kind: Kind = _KINDS.get(stat.S_IFMT(status.st_mode), "other")
    if getattr(status, "st_file_attributes", 0) & _RECALL_ON_ACCESS or getattr(status, "st_flags", 0) & _DATALESS:
        kind = "other"
    identity = f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}"
    return FileEntry(kind, stat.S_IMODE(status.st_mode), "", status.st_size, identity, status.st_ctime_ns)


def content_of(path: bytes, entry: FileEntry) -> bytes:
    if entry.kind == "link":
        return os.readlink(path)  # noqa: PTH115
    with os.fdopen(os.open(path, _READING), "rb", buffering=0) as file:
        return file.read(entry.size + 1)


def copied(path: bytes, entry: FileEntry, save: Save) -> FileEntry:
    """With its content saved, if that can be read."""
    if entry.kind not in ("file", "link"):
        return entry
    try:
        content = content_of(path, entry)
    except OSError:
        return entry
    if entry.kind == "file" and len(content) != entry.size:
        return entry  # It is being written.
    is_settled = entry.changed_ns < time.time_ns() - _TICK_NS
    return replace(entry, digest=save(content), changed_ns=entry.changed_ns if is_settled else 0)


def listing(root: bytes, skip: Path) -> Iterable[tuple[bytes, bool]]:
    """`root` and all below it, each with whether it is to be kept."""
    if not is_direct(root):
        return []
    found = [(root, True)]
    if (top := look(root)) and top.kind == "folder":
        for entry, is_own in project_entries(Path(os.fsdecode(root)), skip):
            found.append((os.fsencode(entry.path), is_own))
            if len(found) > MAX_PATHS:
                raise TooManyFilesError
    return found


def scan(
    paths: Iterable[tuple[bytes, bool]], known: dict[bytes, FileEntry], save: Save, max_file_bytes: int, max_bytes: int
) -> dict[bytes, FileEntry]:
    """Only files that differ from `known` are read. The smallest are copied first, as far as `max_bytes` goes."""
    found, unread = {}, []
    for path, is_kept in paths:
        if not (entry := look(path)):
            continue
        old = known.get(path)
        if entry.kind == "folder":
            entry = FileEntry("folder", entry.mode, ENTERED) if is_kept and os.access(path, os.R_OK) else entry
        elif old and old.digest and (old.identity, old.changed_ns) == (entry.identity, entry.changed_ns):
            entry = old if old.mode == entry.mode else replace(old, mode=entry.mode)
            max_bytes -= entry.size
        elif is_kept and entry.size <= max_file_bytes:
            unread.append((entry.size, path))
        found[path] = entry
    for size, path in sorted(unread):
        if (max_bytes := max_bytes - size) >= 0:
            found[path] = copied(path, found[path], save)
    return found


def is_direct(path: bytes) -> bool:
    """False if one of its folders has become a link, which may lead anywhere."""
    folder = Path(os.fsdecode(path)).parent
    return Path(os.path.realpath(folder)) == folder


def parents(path: bytes) -> Iterable[bytes]:
    while (parent := os.path.dirname(path)) != path:  # noqa: PTH120
        yield (path := parent)


def is_unlisted(path: bytes, entries: dict[bytes, FileEntry]) -> bool:
    """Whether it lies in a folder that was not entered, so that its absence from `entries` says nothing."""
    nearest = next((entries[parent] for parent in parents(path) if parent in entries), None)
    return nearest is not None and nearest.kind in ("folder", "other") and not nearest.digest
