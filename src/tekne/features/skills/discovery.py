"""Finding the SKILL.md files under a folder. This runs before every request, so it opens none of them."""

import os
from collections.abc import Iterator

from tekne.features.skills.format import FILE_NAME
from tekne.features.skills.skill import SKIPPED_FOLDERS

MAX_DEPTH = 8
SUPPORT_FOLDERS = ("references", "templates", "scripts", "assets")


def skill_files(folder: str, visited: set[str]) -> Iterator[tuple[str, str]]:
    """Each file's path, and a stamp that changes when it does. `visited` keeps a folder from counting twice."""
    linked = [(folder, 0)]
    # Links wait until the real folders are done, so that a skill is known by its real place when it has one.
    for path, depth in linked:
        yield from _walk(path, os.path.realpath(path), depth, visited, linked)


def _walk(
    folder: str, real: str, depth: int, visited: set[str], linked: list[tuple[str, int]]
) -> Iterator[tuple[str, str]]:
    if real in visited or depth > MAX_DEPTH:
        return
    visited.add(real)
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        return
    main = next((entry for entry in entries if entry.name.lower() == FILE_NAME.lower()), None)
    if main:
        yield main.path, _stamp(main)
    for entry in entries:
        name = entry.name
        if entry is main or name[0] == "." or name in SKIPPED_FOLDERS or (main and name in SUPPORT_FOLDERS):
            continue
        if entry.is_symlink():
            linked.append((entry.path, depth + 1))
        elif entry.is_dir():
            yield from _walk(entry.path, f"{real}{os.sep}{name}", depth + 1, visited, linked)


def _stamp(entry: os.DirEntry[str]) -> str:
    try:
        status = entry.stat()
    except OSError:
        return "unreadable"
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
