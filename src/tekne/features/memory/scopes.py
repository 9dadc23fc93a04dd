"""Where a note applies. It is written at the note's start, so that the files stay plain text that anyone can edit."""

import os
import re
from pathlib import Path
from typing import Literal

from msgspec import Struct

from tekne.config.files import user_path
from tekne.contracts.text import one_line

_TAG = re.compile(r"\[(?:(always)|(project|when): *([^\]\n]+))\]\s*", re.IGNORECASE)


class NoteScope(Struct, frozen=True):
    kind: Literal["", "always", "project", "when"] = ""
    """With none, the note comes wherever it is relevant."""
    value: str = ""
    """The project's folder, or the kind of task."""

    @classmethod
    def named(cls, name: str, folder: Path | None) -> "NoteScope":
        """From a model's word for it. `project` is the one that `folder` lies in."""
        name = one_line(re.sub(r"[\[\]]", "", name), 200)
        if name.lower() in ("always", "everywhere"):
            return cls("always")
        if name.lower() == "project":
            return cls.of_project(folder) if folder else cls()
        return cls("when", name.removeprefix("when: ")) if name else cls()

    @classmethod
    def of_project(cls, folder: Path) -> "NoteScope":
        folder, home = folder.resolve(), Path.home().resolve()
        root = next((each for each in (folder, *folder.parents) if each != home and (each / ".git").exists()), folder)
        shown = Path("~", root.relative_to(home)) if root.is_relative_to(home) else root
        return cls("project", shown.as_posix().replace("]", "%5D"))

    def put_on(self, note: str) -> str:
        tag = f"[{self.kind}: {self.value}]" if self.value else f"[{self.kind}]"
        return f"{tag} {split(note)[1]}" if self.kind and note.strip() else note

    def covers(self, folder: Path | None, request: str = "") -> bool:
        """False only for a project's note, outside that project, when the request does not name it."""
        if self.kind != "project":
            return True
        project = Path(os.path.realpath(user_path(self.value.replace("%5D", "]"))))
        is_named = re.search(rf"(?<![a-z0-9]){re.escape(project.name.lower())}(?![a-z0-9])", request.lower())
        return bool(is_named or (folder and folder.resolve().is_relative_to(project)))


_NO_SCOPE = NoteScope()


def split(note: str) -> tuple[NoteScope, str]:
    """Its scope, and what it says."""
    if not (tag := _TAG.match(note)):
        return _NO_SCOPE, note
    kind: Literal["always", "project", "when"] = (
        "always" if tag[1] else "when" if tag[2].lower() == "when" else "project"
    )
    return NoteScope(kind, (tag[3] or "").strip()), note[tag.end() :]
