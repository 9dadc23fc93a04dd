"""Keeping what each request changes in files. A request that only reads does none of this."""

import asyncio
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from tekne.contracts.errors import TekneError
from tekne.contracts.events import Notice, TurnEnded
from tekne.contracts.extension import Extension, Request, Turn
from tekne.contracts.messages import Attachment, Message
from tekne.contracts.tools import Tool
from tekne.execution.dialects import POWERSHELL
from tekne.features.checkpoints.settings import CheckpointSettings
from tekne.runtime.backends import CONTAINER_FOLDER
from tekne.runtime.scope import Scope
from tekne.tools.toolsets import is_free_name

if TYPE_CHECKING:
    from tekne.features.checkpoints.history import CheckpointHistory
    from tekne.features.checkpoints.recorder import Location, Recorder
    from tekne.features.checkpoints.tracking import Tracker

_RUN_PROGRAMS = ("terminal", "code_execution", "mcp")
_CHANGE_FILES = ("file", "tts", "delegation")


@dataclass
class CheckpointExtension(Extension):
    scope: Scope
    rolled_back: str = ""
    """What the model has yet to be told."""

    @property
    def is_on(self) -> bool:
        options = self.scope.options
        return not options.sealed and (options.checkpoints or self.scope.app.config.read(CheckpointSettings).enabled)

    @property
    def _running(self) -> "Recorder | None":
        """It is kept on the shell, where a sub-agent finds its parent's."""
        return cast("Recorder | None", self.scope.workspace.shell.recorder)

    async def history(self) -> "CheckpointHistory":
        from tekne.features.checkpoints.history import CheckpointHistory

        await self._finish()
        return CheckpointHistory(*await self._open())

    async def before_turn(self, request: Request, history: Sequence[Message]) -> Sequence[Attachment]:
        told, self.rolled_back = self.rolled_back, ""
        return [Attachment("situation", "", f"[The user rolled back these files: {told}]")] if told else []

    async def before_tool(self, tool: Tool, arguments: dict[str, Any]) -> None:
        may_change = tool.toolset.startswith(_RUN_PROGRAMS + _CHANGE_FILES) or is_free_name(tool.toolset)
        if tool.read_only or not may_change or not self.is_on:
            return
        folders, named = await self._effects(tool, arguments)
        if not folders and tool.toolset not in _CHANGE_FILES:
            return
        try:
            recorder = await self._recorder()
            if recorder and (folders or self._has_jobs()):
                for folder in await recorder.before_command(folders, named):
                    kept = "/rollback covers what the file tools change there, and the files that a command names"
                    self.scope.emit(Notice(f"{folder} is too large to copy whole. {kept}."))
        except (TekneError, OSError) as error:
            # The command may be the very one that frees the disk.
            self.scope.emit(Notice(f"No checkpoint was taken, so /rollback cannot undo this. {error}", "warning"))

    async def after_turn(self, turn: Turn) -> TurnEnded:
        # What a background job goes on to change belongs to the request that started it.
        if not self._has_jobs():
            await self._finish()
        return turn.result

    async def aclose(self) -> None:
        await self._finish()

    def _has_jobs(self) -> bool:
        return any(job.status == "running" for job in self.scope.workspace.jobs.all.values())

    async def _effects(self, tool: Tool, arguments: dict[str, Any]) -> tuple[list[Path], list[Path]]:
        shell = self.scope.workspace.shell
        only_follows = tool.spec.name == "process" and arguments.get("action") not in ("write", "submit", "close")
        if only_follows or tool.toolset in _CHANGE_FILES:
            return [], []
        if tool.spec.name != "terminal":
            return [shell.cwd], []
        from tekne.safety.shell_effects import effects_of

        command, cwd = str(arguments.get("command", "")), shell.resolve(str(arguments.get("workdir") or ""))
        is_powershell = shell.dialect.name == POWERSHELL
        effects = await asyncio.to_thread(effects_of, command, cwd, shell.resolve, powershell=is_powershell)
        return effects.folders, effects.named

    async def _recorder(self) -> "Recorder | None":
        from tekne.features.checkpoints.recorder import Recorder
        from tekne.features.checkpoints.store import Checkpoint

        shell, request_id = self.scope.workspace.shell, self.scope.transcript.last_request_id
        running = self._running
        is_current = running and running.checkpoint.request_id == request_id and running.site.backend is shell.backend
        if not is_current and not self.scope.workspace.is_borrowed:
            await self._finish()
            shell.recorder = Recorder(
                *await self._open(), Checkpoint(time.time_ns(), self.scope.transcript.id, request_id)
            )
        return self._running

    async def _finish(self) -> None:
        shell = self.scope.workspace.shell
        if (recorder := self._running) and not self.scope.workspace.is_borrowed:
            shell.recorder = None
            try:
                await recorder.finish()
            except (TekneError, OSError) as error:
                self.scope.emit(Notice(f"This request's checkpoint is not complete. {error}", "warning"))

    async def _open(self) -> "tuple[Tracker, Location]":
        from tekne.features.checkpoints.recorder import Location
        from tekne.features.checkpoints.store import database_of
        from tekne.features.checkpoints.tracking import Tracker
        from tekne.features.checkpoints.upgrade import upgrade

        app, workspace = self.scope.app, self.scope.workspace
        backend, folder = workspace.shell.backend, workspace.changes_land_in and workspace.changes_land_in.resolve()
        database, settings = database_of(app.home), app.config.read(CheckpointSettings)
        tracker = Tracker(database, os.fsencode(folder or backend.place), settings, app.home.root.path.resolve())
        if folder:
            try:
                await asyncio.to_thread(upgrade, tracker, folder)
            except TekneError as error:
                self.scope.emit(Notice(f"This folder's older checkpoints cannot be read yet. {error}", "warning"))
        seen_as = Path("~") if not folder else folder if backend.shares_paths else CONTAINER_FOLDER
        return tracker, Location(backend, folder, seen_as)


def extensions(scope: Scope) -> list[Extension]:
    return [CheckpointExtension(scope)]
