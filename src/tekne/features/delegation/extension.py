"""`delegate_task`: sub-agents with a fresh context, in the same place and under the same approvals."""

import asyncio
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from typing import Annotated

import msgspec

from tekne.config.files import prompt_text
from tekne.contracts.errors import TekneError
from tekne.contracts.events import TurnEnded
from tekne.contracts.extension import Extension, Request
from tekne.contracts.text import one_line
from tekne.contracts.tools import Tool, ToolResult, about, showing_only, tool
from tekne.features.background.service import Report, background_tasks
from tekne.features.delegation.settings import DelegationSettings
from tekne.runtime.chat import Chat
from tekne.runtime.scope import Scope

MAX_TASKS = 10


class Task(msgspec.Struct, frozen=True):
    goal: str
    context: str = ""


@dataclass
class DelegationExtension(Extension):
    scope: Scope
    settings: DelegationSettings

    def tools(self) -> Sequence[Tool]:
        if self.scope.options.depth >= self.settings.max_spawn_depth:
            return ()
        later = ["background"] * self.scope.options.can_report_later
        return [showing_only(tool(self.delegate_task, "delegation", listed=False), "goal", "context", "tasks", *later)]

    async def delegate_task(
        self,
        goal: str = "",
        context: Annotated[str, about("Paths, facts and limits that it needs")] = "",
        tasks: Annotated[tuple[Task, ...], about("Several, to run side by side")] = (),
        role: str = "",  # Hermes's skills pass it. Depth is a setting.
        background: Annotated[bool, about("Go on at once, and be woken with the reports")] = False,
    ) -> ToolResult:
        """Hand work to sub-agents and get their reports. Each has your tools but knows nothing of this conversation."""
        wanted = [Task(each.goal, f"{context}\n\n{each.context}".strip()) for each in tasks or [Task(goal)]]
        if len(wanted) > MAX_TASKS or not all(each.goal.strip() for each in wanted):
            raise TekneError("There is no goal, or there are too many.", f"Give a goal, or 1 to {MAX_TASKS} tasks.")
        if not (background and self.scope.options.can_report_later):
            return await self._run_all(wanted, outlasting=False)

        async def work() -> Report:
            result = await self._run_all(wanted, outlasting=True)
            return Report("failed" if result.is_error else "done", result.text, result.untrusted)

        scope, goals = self.scope, [one_line(each.goal) for each in wanted]
        name = background_tasks(scope.app).start(
            scope.transcript.id, scope.options.person, "sub-agent", "; ".join(goals), work
        )
        started = {"status": "dispatched", "mode": "background", "count": len(goals), "delegation_id": name}
        return ToolResult(msgspec.json.encode(started | {"goals": goals}).decode())

    async def _run_all(self, wanted: list[Task], *, outlasting: bool) -> ToolResult:
        room = asyncio.Semaphore(self.settings.max_concurrent_children)

        async def in_turn(task: Task) -> tuple[TurnEnded, bool]:
            async with room:
                try:
                    return await self._run(task, outlasting=outlasting)
                except TekneError as error:
                    return TurnEnded("", "", "error", error=str(error)), False

        async with asyncio.TaskGroup() as group:
            runs = [group.create_task(in_turn(task)) for task in wanted]
        ends, untrusted = zip(*(run.result() for run in runs), strict=True)
        results = [
            {"goal": one_line(task.goal), "status": end.stop_reason, "summary": end.reply, "session_id": end.session_id}
            | ({"error": end.error} if end.error else {})
            for task, end in zip(wanted, ends, strict=True)
        ]
        failed = all(end.stop_reason != "completed" for end in ends)
        return ToolResult(msgspec.json.encode({"results": results}).decode(), failed, untrusted=any(untrusted))

    async def _run(self, task: Task, *, outlasting: bool) -> tuple[TurnEnded, bool]:
        """How it ended, and whether it read untrusted text."""
        scope, settings = self.scope, self.settings
        options = replace(
            scope.options,
            # No toolset at all would mean every toolset.
            toolsets=tuple(sorted(scope.toolbox.toolsets - {"clarify"} | {"delegation"})),
            skills=(),
            images=(),
            check="",
            max_turns=settings.max_iterations,
            source="tool",
            purpose="delegation",
            parent_session=scope.transcript.id,
            depth=scope.options.depth + 1,
        )
        if settings.model or settings.provider:
            options = replace(options, model=settings.model, provider=settings.provider or options.provider)

        briefing = f"{prompt_text('tekne.features.delegation', 'sub_agent')}\n\n{task.context}".strip()
        inherited = scope.transcript.has_untrusted
        async with aclosing(
            await Chat.beside(scope, options, None if outlasting else scope.workspace.for_sub_agent())
        ) as chat:
            ended = await chat.send(Request(task.goal, untrusted=inherited, briefing=briefing))
            scope.tally.add_sub_agent(ended.usage, chat.scope.tally)
            return ended, chat.transcript.has_untrusted


def extensions(scope: Scope) -> list[Extension]:
    return [DelegationExtension(scope, scope.app.config.read(DelegationSettings))]
