"""The working tools, and telling the model when and where it is."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Struct

from tekne.config.clock import now
from tekne.contracts.events import Notice
from tekne.contracts.extension import Extension, Request
from tekne.contracts.messages import Attachment, Message
from tekne.contracts.text import one_line
from tekne.contracts.tools import Tool, ToolResult, tool
from tekne.contracts.user import User
from tekne.execution.jobs import BackgroundJob
from tekne.execution.settings import TerminalSettings
from tekne.features.background.service import Report, background_tasks
from tekne.features.workspace.code import Code
from tekne.features.workspace.todo import Todo
from tekne.models.choice import task_entry
from tekne.runtime.scope import Scope
from tekne.safety.policies import FilePolicy
from tekne.tools.files import Files
from tekne.tools.search import Search
from tekne.tools.terminal import Terminal

MAX_REPORTED_BYTES = 4000
_ABOUT_TIME = (
    r"(?i)\b(?:date|time|now|today|tomorrow|tonight|yesterday|week|month|year|remind|[ap]m)\b"
    r"|오늘|내일|어제|지금|날짜|요일|시간|[\d몇] ?시|今天|明天|昨天|现在|日期|星期|时间|[\d几]点"
)


@dataclass
class WorkspaceExtension(Extension):
    scope: Scope

    def __post_init__(self) -> None:
        self._todo = Todo(lambda: self.scope.transcript.last_result("todo"))

    def tools(self) -> Sequence[Tool]:
        scope, workspace, shell = self.scope, self.scope.workspace, self.scope.workspace.shell
        seconds = scope.app.config.read(TerminalSettings).timeout
        report_end = self._report_end if scope.options.can_report_later else None
        look = partial(scope.look_at, question="Copy out all its text, and describe the rest.")
        describe = look if task_entry(scope.app.config, "vision") else None
        return [
            *Code(scope).tools(),
            *self._todo.tools(),
            *Terminal(shell, workspace.jobs, workspace.commands, scope.limit, seconds, scope.user, report_end).tools(),
            *Files(shell, FilePolicy(scope.app.home, workspace.approvals), scope.limit, describe, self._hear).tools(),
            *Search(shell).tools(),
            *Clarify(scope.user).tools(),
        ]

    async def _hear(self, path: Path) -> str:
        from tekne.features.media.service import transcribe

        return await transcribe(self.scope, path, lambda text: self.scope.emit(Notice(text)))

    def reminder(self) -> str:
        return self._todo.unfinished()

    async def before_turn(self, request: Request, history: Sequence[Message]) -> Sequence[Attachment]:
        cwd = self.scope.workspace.shell.cwd
        where = f"; working folder: {cwd}" if self.scope.project else ""
        situation = f"[{now(self.scope.app.config):%a %Y-%m-%d %H:%M %z}{where}]"
        if self.scope.model.info.is_compact and not re.search(_ABOUT_TIME, request.text[:2000]):
            situation = ""  # These thirty tokens would take a small model longer to read than the request.
        text = (situation + self._ended_jobs()).strip()
        return [Attachment("situation", "", text)] if text else []

    async def after_tool(self, name: str, arguments: dict[str, Any], result: ToolResult) -> ToolResult:
        return replace(result, text=result.text + self._ended_jobs()) if name in ("terminal", "process") else result

    def _report_end(self, job: BackgroundJob) -> None:
        async def end() -> Report:
            try:
                await asyncio.wait([job.task])
            finally:
                await job.kill()
            report = f"{job.unread(MAX_REPORTED_BYTES).strip()}\n[{job.id}: exit code {job.exit_code}]".strip()
            return Report("cut off" if job.killed else "failed" if job.exit_code else "done", report)

        scope, tasks = self.scope, background_tasks(self.scope.app)
        name = tasks.start(scope.transcript.id, scope.options.person, "command", job.command, end)
        job.when_known = partial(tasks.forget, name)

    def _ended_jobs(self) -> str:
        return "".join(
            f"\n[The background job {job.id} (`{one_line(job.command, 60)}`) has ended with exit code {job.exit_code}.]"
            for job in self.scope.workspace.jobs.newly_ended()
        )


def extensions(scope: Scope) -> list[Extension]:
    return [WorkspaceExtension(scope)]


class Clarify(Struct, frozen=True):
    user: User | None

    def tools(self) -> list[Tool]:
        return [tool(self.clarify, "clarify")]

    async def clarify(self, question: str, choices: tuple[str, ...] = ()) -> str:
        """Ask the user a question when a wrong guess would be costly."""
        answer = await self.user.ask(question, choices) if self.user else ""
        if not answer:
            return "Nobody answered. Choose the safest reasonable option, and say in your reply what you assumed."
        return f"The user answered: {answer}"
