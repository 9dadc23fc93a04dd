"""One skill: what is kept in the index about it, and its files."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct

from tekne.config.files import GENERATED_FOLDERS, read_text
from tekne.contracts.errors import TekneError
from tekne.features.skills.format import Document, parse

Source = Literal["builtin", "hub", "local", "learned"]

SKIPPED_FOLDERS = (*GENERATED_FOLDERS, "venv", "site-packages")


class Conditions(Struct, frozen=True, omit_defaults=True):
    """When a skill is of use. The names are those of the front matter."""

    platforms: tuple[str, ...] = ()
    requires_toolsets: tuple[str, ...] = ()
    requires_tools: tuple[str, ...] = ()
    fallback_for_toolsets: tuple[str, ...] = ()
    fallback_for_tools: tuple[str, ...] = ()


class Skill(Struct, frozen=True):
    name: str
    description: str
    category: str
    learned: bool
    path: str
    """Of its SKILL.md."""
    source: Source = "local"
    pinned: bool = False
    """By its own front matter."""
    conditions: Conditions = Conditions()
    external: bool = False
    """It lies outside the home's own folder."""
    shadowed: bool = False
    """Another skill has its name, so only its folder's path finds it."""
    warning: str = ""

    @property
    def folder(self) -> Path:
        return Path(self.path).parent

    def text(self) -> str:
        return read_text(Path(self.path))

    def document(self) -> Document:
        return parse(self.text())

    def file(self, relative: str) -> Path:
        path = self.folder / relative.replace("\\", "/")
        if "\0" in relative or not Path(os.path.realpath(path)).is_relative_to(self.folder.resolve()):
            raise TekneError(f"{relative} is outside the skill's folder.", "Give a path such as references/notes.md.")
        return path

    def support_files(self) -> Iterator[str]:
        for folder, folders, files in os.walk(self.folder):
            folders[:] = sorted(name for name in folders if name[0] != "." and name not in SKIPPED_FOLDERS)
            paths = (Path(folder, name) for name in sorted(files) if name[0] != ".")
            yield from (path.relative_to(self.folder).as_posix() for path in paths if path != Path(self.path))
