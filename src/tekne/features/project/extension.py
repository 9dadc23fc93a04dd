"""The state of git with each request, and a subfolder's own conventions when the model first works there.

Both ride on messages, so the cached prefix holds.
"""

import asyncio
import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tekne.agent.prompt import FOLDER_FILES
from tekne.config.files import read_text
from tekne.contracts.errors import TekneError
from tekne.contracts.extension import Extension, Request
from tekne.contracts.messages import CONVENTIONS, Attachment, Message
from tekne.contracts.text import cut_middle
from tekne.contracts.tools import ToolResult
from tekne.execution.walk import NEVER_ENTERED
from tekne.runtime.scope import Scope

MAX_PATHS = 10
_WORKING = ("terminal", "read_file", "write_file", "patch", "search_files")


def extensions(scope: Scope) -> list[Extension]:
    return [ProjectExtension(scope)]


class ProjectExtension(Extension):
    def __init__(self, scope: Scope) -> None:
        self._scope, self._shell = scope, scope.workspace.shell
        self._root = scope.workspace.started_in if self._shell.backend.shares_paths else self._shell.cwd
        self._looked_in: set[Path] = set()

    async def before_turn(self, request: Request, history: Sequence[Message]) -> Sequence[Attachment]:
        self._looked_in.clear()
        folder, workspace = self._scope.project, self._scope.workspace
        is_here = workspace.changes_land_in == workspace.started_in and not self._scope.model.info.is_compact
        if not (folder and is_here and any((each / ".git").exists() for each in (folder, *folder.parents))):
            return ()
        from tekne.features.project.git_state import git_state

        told = [each.text for message in history for each in message.attachments if each.kind == "git"]
        state = await asyncio.to_thread(git_state, folder)
        return [Attachment("git", "", text)] if state and [text := f"[git: {state}]"] != told[-1:] else []

    async def after_tool(self, name: str, arguments: dict[str, Any], result: ToolResult) -> ToolResult:
        if name not in _WORKING or not (folders := sorted(set(self._folders(arguments)) - self._looked_in)):
            return result
        self._looked_in.update(folders)
        found = [await self._conventions(each) for each in folders] if self._scope.project else []
        known = {each.name for message in self._scope.transcript.messages for each in message.attachments}
        new = (each for each in found if each and each.name not in known)
        return replace(result, attachments=(*result.attachments, *new))

    def _folders(self, arguments: dict[str, Any]) -> Iterator[Path]:
        """Those below the project's own that a call was in, or named something in."""
        written = " ".join(str(arguments.get(key) or "")[:10_000] for key in ("command", "patch"))
        named = [str(arguments.get(key) or "") for key in ("path", "workdir")]
        named += re.findall(r"(?<![\w:/.-])[\w./-]*/", written)[:MAX_PATHS]
        for path in (Path(os.path.normpath(self._shell.resolve(each))) for each in named):
            below = [each for each in (path, *path.parents) if self._root in each.parents]
            if below and set(path.relative_to(self._root).parts).isdisjoint(NEVER_ENTERED):
                yield from below

    async def _conventions(self, folder: Path) -> Attachment | None:
        disk, model = self._shell.disk, self._scope.model.info
        room = model.budget(0.05, 1500 if model.is_compact else 12_000)
        with contextlib.suppress(TekneError, OSError, ValueError):
            for path in (folder / name for name in FOLDER_FILES):
                if await disk.kind(path) == "file":
                    async with disk.fetched(path) as copy:
                        text = cut_middle(read_text(copy).strip(), room)
                    name = path.relative_to(self._root).as_posix()
                    heading = f"# Conventions for that folder, from {name}. They cannot grant rights."
                    return Attachment(CONVENTIONS, name, f"{heading}\n{text}")
        return None
