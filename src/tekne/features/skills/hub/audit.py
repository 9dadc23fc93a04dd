"""Scanning a skill as it lies on disk now."""

import os
from pathlib import Path

from tekne.features.skills.hub.package import MAX_BYTES, is_litter
from tekne.features.skills.hub.sources.folder import entries
from tekne.safety.injection import Finding
from tekne.safety.scan import ScanReport, scan_files


def audit(folder: Path) -> ScanReport:
    files: dict[str, bytes] = {}
    unread: list[Finding] = []
    room = MAX_BYTES
    # The smallest come first, so that a large file cannot use up the room of the rest.
    for _, name, path in sorted((_size(path), name, path) for name, path in entries(folder) if not is_litter(name)):
        is_outside = not Path(os.path.realpath(path)).is_relative_to(folder.resolve())
        if is_outside:
            unread.append(Finding(name, 1, "links outside the skill", os.path.realpath(path), "caution"))
        if not path.is_file():
            continue
        if _size(path) > room or not os.access(path, os.R_OK):
            unread.append(Finding(name, 1, "cannot be scanned", "It is too large, or may not be read.", "caution"))
        elif not is_outside or name.lower().endswith(".md"):
            files[name] = path.read_bytes()
            room -= len(files[name])
    return scan_files(files).adding(unread)


def _size(path: Path) -> int:
    return path.stat().st_size if path.is_file() else 0
