"""Compact mode in a conversation: what comes with a request, and what is checked around each command."""

import asyncio
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tekne.contracts.errors import TekneError
from tekne.contracts.extension import Extension, Request
from tekne.contracts.messages import Attachment, Message
from tekne.contracts.models import Model
from tekne.contracts.tools import Tool, ToolResult
from tekne.execution.dialects import POWERSHELL
from tekne.features.compact.changes import NO_CHANGE, Snapshot, described, snapshot
from tekne.features.compact.cues import CALLED_FOR, called_for, is_an_order_for_one
from tekne.features.compact.glance import glance
from tekne.features.compact.model import CompactModel
from tekne.features.compact.rendering import offer
from tekne.features.compact.wording import needs_no_tool
from tekne.runtime.scope import Scope
from tekne.safety.approvals import Action
from tekne.safety.shell_effects import Effects, effects_of

OVERWRITE = "replaces a file's content"


@dataclass
class CompactExtension(Extension):
    scope: Scope
    _made: set[Path] = field(default_factory=set, init=False)
    """Files that the model itself created, which it may replace."""
    _running: tuple[Path, Effects, Snapshot] | None = field(default=None, init=False)

    def wrap_model(self, model: Model) -> Model:
        self._model = CompactModel(model, self.scope.toolbox, self.scope.workspace.shell)
        return self._model

    async def warm_up(self) -> None:
        if self._model.info.is_local:
            await self._model.warm_up()

    async def before_turn(self, request: Request, history: Sequence[Message]) -> Sequence[Attachment]:
        if needs_no_tool(request.text) and not request.skills:
            return ()
        toolbox, found = self.scope.toolbox, []
        if {"terminal", "read_file"}.intersection(toolbox.tools) and (
            seen := await glance(request.text, self.scope.workspace.shell, toolbox)
        ):
            earlier = [each for message in history for each in message.attachments if each.kind == seen.kind]
            found += [seen] if seen.name or earlier[-1:] != [seen] else []
        shown = "\n".join(each.text for message in history for each in message.attachments if each.kind == "tools")
        offers = map(offer, called_for(f"{request.text}\n{request.briefing}", toolbox.tools))
        name = CALLED_FOR if is_an_order_for_one(request.text) else ""
        if new := [line for line in offers if name or line not in shown]:
            found.append(Attachment("tools", name, "\n".join(["You can also use:", *new])))
        return found

    async def before_tool(self, tool: Tool, arguments: dict[str, Any]) -> None:
        if tool.spec.name != "terminal" or not self.scope.workspace.shell.backend.shares_paths:
            return
        shell, command = self.scope.workspace.shell, str(arguments.get("command"))
        is_powershell = shell.dialect.name == POWERSHELL
        effects = await asyncio.to_thread(effects_of, command, shell.cwd, shell.resolve, powershell=is_powershell)
        if lost := [path for path in effects.replaced if _has_content(path) and _plain(path) not in self._made]:
            await self._require_overwrite(command, lost[0])
        if effects.folders:
            self._running = shell.cwd, effects, await asyncio.to_thread(snapshot, shell.cwd, effects.named)

    async def after_tool(self, name: str, arguments: dict[str, Any], result: ToolResult) -> ToolResult:
        if name != "terminal" or not self._running:
            return result
        (folder, effects, before), self._running = self._running, None
        after = await asyncio.to_thread(snapshot, folder, effects.named)
        inodes = {each.inode for each in before.values()}
        self._made.update(path for path in after.keys() - before if after[path].inode not in inodes)
        changes = await asyncio.to_thread(described, before, after, folder)
        lines = changes or [NO_CHANGE] * bool(effects.named and not result.is_error)
        # The user reads this whatever the model goes on to say.
        note = result.note or "; ".join(line.partition(":\n")[0] for line in lines)
        return replace(result, text="\n".join([result.text, *lines]), note=note)

    async def _require_overwrite(self, command: str, path: Path) -> None:
        """Asked to rename a file or add to it, a small model often writes over it instead."""
        try:
            await self.scope.workspace.approvals.require(command, [Action(command, OVERWRITE)])
        except TekneError:
            cause = f"Not run: it would destroy what is in {path.name}."
            raise TekneError(cause, "Add to that file or edit it in place, or use another name.") from None


def _plain(path: Path) -> Path:
    return Path(os.path.normpath(path))


def _has_content(path: Path) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) > 0  # noqa: PTH113, PTH202  These never raise for a bad name.
