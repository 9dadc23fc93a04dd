"""The skills that come with Tekne. They are copied into the home, where the user may edit or delete them.

`.bundled_manifest`, in Hermes's format, holds the hash of each as it was copied. A copy that still has that hash is
replaced when a new release changes the skill, and any other is left alone.
"""

import hashlib
import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from filelock import FileLock

from tekne.config.files import read_text, replace_file

SHIPPED = Path(__file__).parent
MANIFEST = ".bundled_manifest"


def installed_folders(root: Path) -> list[str]:
    """Below `root`. The user may since have deleted some."""
    return [name for name, digest in _manifest(root).items() if digest]


def is_untouched(root: Path, name: str, folder: Path) -> bool:
    """Whether the skill is still as it was when it came with the program whose skills `root` holds."""
    return _manifest(root).get(name) == _hash(_files(folder))


def refresh(root: Path, locks: Path, shipped: Path = SHIPPED) -> None:
    latest = {main.parent.name: _files(main.parent) for main in sorted(shipped.glob("*/SKILL.md"))}
    manifest = _manifest(root)
    if not any(_is_due(root, name, files, manifest) for name, files in latest.items()):
        return
    with FileLock(locks / "starter.lock"):
        manifest = _manifest(root)
        for name, files in latest.items():
            if not _is_due(root, name, files, manifest):
                continue
            present = _files(root / name)
            if name not in manifest and present not in ({}, files):
                manifest[name] = ""  # The folder is the user's own.
            else:
                _copy(files, root / name)
                manifest[name] = _hash(files)
        replace_file(root / MANIFEST, "".join(f"{name}:{digest}\n" for name, digest in sorted(manifest.items())))


def _is_due(root: Path, name: str, files: Mapping[str, bytes], manifest: Mapping[str, str]) -> bool:
    if name not in manifest:
        return True
    return manifest[name] != _hash(files) and _hash(_files(root / name)) in (manifest[name], _hash(files))


def _copy(files: Mapping[str, bytes], folder: Path) -> None:
    """Put together out of sight, so that an interrupted copy is never taken for the user's edit."""
    draft, old = (folder.with_name(f".{folder.name}.{state}") for state in ("new", "old"))
    for leftover in (draft, old):
        shutil.rmtree(leftover, ignore_errors=True)
    for name, data in files.items():
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).write_bytes(data)
    if folder.exists():
        folder.rename(old)
    draft.rename(folder)
    shutil.rmtree(old, ignore_errors=True)


def _manifest(root: Path) -> dict[str, str]:
    lines = read_text(root / MANIFEST).splitlines() if (root / MANIFEST).exists() else []
    return {name: digest for name, _, digest in (line.strip().partition(":") for line in lines) if name}


def _files(folder: Path) -> dict[str, bytes]:
    paths = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    kept = (path for path in paths if {"__pycache__", ".DS_Store"}.isdisjoint(path.parts) and path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in sorted(kept)}


def _hash(files: Mapping[str, bytes]) -> str:
    return hashlib.md5(
        b"".join(name.encode() + data for name, data in files.items()), usedforsecurity=False
    ).hexdigest()
