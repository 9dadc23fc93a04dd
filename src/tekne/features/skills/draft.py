"""A skill being changed, in memory. Nothing reaches the disk until the writer is given the draft."""

from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Literal

from msgspec import Struct

from tekne.contracts.edits import replace_passage
from tekne.contracts.errors import TekneError
from tekne.features.skills.authoring import as_learned, with_checks
from tekne.features.skills.format import FILE_NAME, parse
from tekne.features.skills.revisions import Revision
from tekne.features.skills.snapshots import MAX_FILE_BYTES, MAX_FILES, Files, changed_names, document_of, text_of

Action = Literal["create", "patch", "edit", "delete", "write_file", "remove_file"]

MAX_SKILL_CHARACTERS = 100_000
SUPPORT_FOLDERS = ("references", "templates", "scripts", "assets")


class SkillEdit(Struct, frozen=True):
    """The arguments of one `skill_manage` call."""

    action: Action
    name: str
    content: str = ""
    old_string: str = ""
    new_string: str = ""
    replace_all: bool = False
    category: str = ""
    file_path: str = ""


class Draft(Struct):
    name: str
    base: Revision | None
    """None for a new skill."""
    before: Files
    files: Files
    category: str = ""
    keeps_procedure: bool = False
    """Only notes were changed, so the evidence about the skill still holds."""

    @property
    def action(self) -> str:
        if not self.files:
            return "delete"
        return "create" if not self.base else "note" if self.keeps_procedure else "update"

    @property
    def is_changed(self) -> bool:
        return bool(changed_names(self.before, self.files))

    @property
    def text(self) -> str:
        return text_of(self.files)

    def apply(self, change: SkillEdit) -> None:
        if change.action == "delete":
            self.files = {}
            return
        name = self._target(change)
        if change.action == "remove_file":
            self.files = {each: data for each, data in self.files.items() if each != name}
        elif change.action == "patch":
            old = text_of(self.files, name)
            self.put(replace_passage(old, change.old_string, change.new_string, everywhere=change.replace_all), name)
        else:
            self.put(change.content, name)

    def put(self, text: str, name: str = FILE_NAME) -> None:
        if len(text.encode()) > MAX_FILE_BYTES or (name == FILE_NAME and len(text) > MAX_SKILL_CHARACTERS):
            limits = f"{MAX_SKILL_CHARACTERS:,} characters for SKILL.md and {MAX_FILE_BYTES:,} bytes for another file"
            raise TekneError(f"That is over the limit of {limits}.", "Shorten it.")
        if name not in self.files and len(self.files) >= MAX_FILES:
            raise TekneError(f"{self.name} is at the limit of {MAX_FILES} files.", "Remove one first.")
        if name == FILE_NAME:
            text = self._as_main(text)
        if b"\r\n" in self.files.get(name, b""):
            text = text.replace("\r\n", "\n").replace("\n", "\r\n")
        self.files = {**self.files, name: text.encode()}

    def set_checks(self, checks: Sequence[str]) -> None:
        self.put(with_checks(document_of(self.files), checks))

    def _as_main(self, text: str) -> str:
        old, new = document_of(self.before), parse(text)
        if new.flag("pinned") and not old.flag("pinned"):
            raise TekneError("Only the user pins a skill.", "Leave `pinned` out.")
        if not self.before or old.is_learned:
            return as_learned(self.name, new)
        if not new.body or new.name != old.name or new.is_learned:
            raise TekneError("That would empty, rename or take over the skill.", "Keep its front matter and its text.")
        return text

    def _target(self, change: SkillEdit) -> str:
        if change.action in ("create", "edit") or (change.action == "patch" and change.file_path in ("", FILE_NAME)):
            return FILE_NAME
        path = PurePosixPath(change.file_path.replace("\\", "/"))
        is_plain = all(part.isprintable() and part[0] != "." and ":" not in part for part in path.parts)
        if len(path.parts) < 2 or path.parts[0] not in SUPPORT_FOLDERS or not is_plain or len(str(path)) > 200:
            fix = f"Give a plain path under {', '.join(SUPPORT_FOLDERS)}."
            raise TekneError(f"`{change.file_path}` is not a support file.", fix)
        if change.action != "write_file" and str(path) not in self.files:
            raise TekneError(f"{self.name} has no file {change.file_path}.", "skill_view lists its files.")
        if any(each.startswith(f"{path}/") or str(path).startswith(f"{each}/") for each in self.files):
            raise TekneError(f"`{path}` would be both a file and a folder.", "Choose another path.")
        return str(path)
