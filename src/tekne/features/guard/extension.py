"""What stands between every tool and the model: secrets are masked, and injected instructions are noticed."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import msgspec
from msgspec.structs import replace as amended

from tekne.agent.prompt import project_files
from tekne.config.files import read_text
from tekne.contracts.errors import TekneError
from tekne.contracts.extension import Extension, Request
from tekne.contracts.messages import CONVENTIONS, Attachment, Message
from tekne.contracts.text import cut_middle
from tekne.contracts.tools import Tool, ToolResult
from tekne.features.guard.service import WARNING, has_injection, warnings_for
from tekne.runtime.scope import Scope
from tekne.safety.approvals import AFTER_INJECTION, Action

_READ_FILES = ("read_file", "search_files", "terminal", "process", "execute_code")
_RUN_OTHER_TOOLS = ("execute_code", "delegate_task")
_ONLY_TALK = ("todo", "clarify", "delegate_task", "tool_call")


def extensions(scope: Scope) -> list[Extension]:
    return [GuardExtension(scope)]


class GuardExtension(Extension):
    def __init__(self, scope: Scope) -> None:
        self.scope, self.secrets, self.approvals = scope, scope.app.secrets, scope.workspace.approvals
        # The files in the system prompt that came with the working folder.
        self._unscanned = project_files(scope.project)

    async def before_turn(self, request: Request, history: Sequence[Message]) -> Sequence[Attachment]:
        if history and not self.approvals.injection_seen:
            self.approvals.injection_seen = self.scope.transcript.has_suspicious
        texts = {}
        while self._unscanned and not self.approvals.injection_seen:
            with contextlib.suppress(TekneError):  # The prompt leaves such a file out, and says so.
                file = self._unscanned.pop()
                texts[file.name] = read_text(file)
        if request.untrusted:
            texts["This message"] = f"{request.briefing}\n{request.text}"
        return [each for name, text in texts.items() for each in await warnings_for(self.scope, name, text)]

    async def before_tool(self, tool: Tool, arguments: dict[str, Any]) -> None:
        name, written = tool.spec.name, msgspec.json.encode(arguments).decode()
        if not tool.read_only and name not in _ONLY_TALK and (mask := self.secrets.mask_in(written)):
            raise TekneError(
                f"{mask} is a mask, not the value, and writing it would destroy the real one. Nothing was done.",
                "Use patch on the text around it. A command can use the variable if terminal.env_passthrough names it.",
            )
        if tool.outward and self.approvals.injection_seen:
            action = f"{name} {cut_middle(written, 2000)}"
            await self.approvals.require(action, [Action(action, AFTER_INJECTION)])

    async def after_tool(self, name: str, arguments: dict[str, Any], result: ToolResult) -> ToolResult:
        text, note, diff = map(self.secrets.mask_result, (result.text, result.note, result.diff))
        attachments = tuple(amended(each, text=self.secrets.mask(each.text)) for each in result.attachments)
        result = replace(result, text=text, note=note, diff=diff, attachments=attachments)
        # What is cut from a long result is scanned when it is read.
        shown = cut_middle(text, 3 * self.scope.limit.max_bytes).replace("\\n", "\n")
        shown += "".join(f"\n{each.text}" for each in attachments if each.kind == CONVENTIONS)
        hit = (result.untrusted or name in _READ_FILES) and await has_injection(
            self.scope, f"The result of {name}", shown
        )
        if hit or (name in _RUN_OTHER_TOOLS and self.approvals.injection_seen):
            source = "This result" if hit else "Something that was read"
            return replace(result, text=f"{text}\n[{source} {WARNING}]", untrusted=True, suspicious=True)
        return result
