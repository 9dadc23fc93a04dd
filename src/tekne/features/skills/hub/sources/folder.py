"""A folder or an archive on this machine."""

import os
import re
import stat
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from tekne.config.files import user_path
from tekne.contracts.errors import TekneError
from tekne.features.skills.hub import archive
from tekne.features.skills.hub.listing import NotFoundError
from tekne.features.skills.hub.package import Package, check_size, is_main_file
from tekne.features.skills.hub.tree import Kind, Node, Pick, Tree

MAX_ENTRIES = 100_000


def is_path(text: str, cwd: Path) -> bool:
    """A bare word is a path only if a skill is there, since it may as well be a name to search for."""
    if re.match(r"[./\\~]|[A-Za-z]:[/\\]", text):
        return True
    marks = [text] if text.lower().endswith((*archive.SUFFIXES, ".md")) else [f"{text}/SKILL.md", f"{text}/skill.md"]
    return any(os.path.isfile(cwd / mark) for mark in marks)  # noqa: PTH113  Path.is_file raises on a long name.


async def fetch(text: str, cwd: Path, pick: Pick = Tree.package) -> Package:
    written, *inner = re.split(r"(?<=\w)//", text, maxsplit=1)
    path = (cwd / user_path(written)).resolve()
    if not path.exists():
        raise NotFoundError(f"There is nothing at {path}.", "Check the path.")
    if path.is_file() and not is_main_file(path.name):
        check_size(1, path.stat().st_size)
        nodes = archive.unpack(path.read_bytes())
        tree = Tree("folder", nodes, lambda folder: f"{path}//{folder}".rstrip("/"), path.name.partition(".")[0])
    else:
        root = path if path.is_dir() else path.parent
        nodes = {name: node for name, entry in entries(root) if (node := _node(entry))}
        tree = Tree("folder", nodes, lambda folder: str(root / folder), root.name)
    return await pick(tree, "".join(inner))


def entries(root: Path) -> Iterator[tuple[str, Path]]:
    """All but folders, by their paths below `root`. Links are not followed, and git's own data is left out."""
    pending, seen = [root], 0
    while pending:
        for entry in sorted(pending.pop().iterdir()):
            if (seen := seen + 1) > MAX_ENTRIES:
                raise TekneError(f"{root} holds over {MAX_ENTRIES:,} files.", "Give the skill's own folder.")
            if is_link(entry) or not entry.is_dir():
                yield entry.relative_to(root).as_posix(), entry
            elif entry.name != ".git":
                pending.append(entry)


def is_link(path: Path) -> bool:
    """A junction on Windows is a link too."""
    return path.is_symlink() or getattr(path.lstat(), "st_reparse_tag", 0) == 0xA0000003


def _node(path: Path) -> Node | None:
    if is_link(path):
        return Node.of(os.fsencode(path.readlink().as_posix()), "link")
    status = path.stat()
    kind: Kind = "executable" if status.st_mode & stat.S_IXUSR else "file"
    return Node(status.st_size, partial(_read, path), kind) if stat.S_ISREG(status.st_mode) else None


async def _read(path: Path) -> bytes:
    return path.read_bytes()
