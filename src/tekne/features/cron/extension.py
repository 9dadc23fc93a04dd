"""The `cronjob` tool as the model sees it. `cron_tool.py` has what it does."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from tekne.contracts.extension import Extension
from tekne.contracts.tools import Tool, about, tool
from tekne.runtime.app import App, per_app
from tekne.runtime.scope import Scope


@dataclass
class CronExtension(Extension):
    scope: Scope

    def tools(self) -> Sequence[Tool]:
        return [tool(self.cronjob, "cronjob", listed=False, outward=True)]

    def instructions(self) -> str:
        is_needed = "cronjob" in self.scope.toolbox.tools and not self.scope.model.info.is_compact
        return "For anything to be done later or on a schedule, use cronjob." * is_needed

    async def warm_up(self) -> None:
        """With no gateway, an open chat runs the jobs that chats have asked for."""
        _reminders(self.scope.app)

    async def cronjob(
        self,
        action: Literal["create", "list", "update", "pause", "resume", "remove", "run"],
        job_id: str = "",
        schedule: Annotated[str, about("`30m` (once), `every 2h`, an ISO time, or cron such as `0 9 * * *`")] = "",
        prompt: Annotated[str, about("The whole task: the job will not see this conversation")] = "",
        name: str = "",
        repeat: Annotated[int | None, about("Runs in all")] = None,
        deliver: Annotated[str, about("Leave out for this chat; else local or platform[:chat]")] = "",
        skills: tuple[str, ...] | None = None,
        script: Annotated[str | None, about("A file in the home's scripts/; its output joins the prompt")] = None,
        no_agent: bool | None = None,
        context_from: Annotated[tuple[str, ...] | None, about("Jobs whose last results join the prompt")] = None,
        enabled_toolsets: tuple[str, ...] | None = None,
        workdir: str | None = None,
    ) -> str:
        """Schedule a task, reminder or recurring job (daily, hourly, later), or list and manage them."""
        from tekne.features.cron.cron_tool import act

        given = {
            "schedule": schedule or None,
            "prompt": prompt or None,
            "name": name or None,
            "repeat": repeat,
            "deliver": deliver or None,
            "skills": skills,
            "script": script,
            "no_agent": no_agent,
            "context_from": context_from,
            "toolsets": enabled_toolsets,
            "workdir": workdir,
        }
        return await act(self.scope, action, job_id, {key: value for key, value in given.items() if value is not None})


@per_app
def _reminders(app: App) -> asyncio.Task[None]:
    from tekne.features.cron.runner import run_reminders

    return asyncio.create_task(run_reminders(app))


def extensions(scope: Scope) -> list[Extension]:
    # Work that nobody asked for in person must not be able to breed more of itself.
    return [] if scope.options.is_subtask or scope.options.source == "cron" else [CronExtension(scope)]
