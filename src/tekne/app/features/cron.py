"""Wiring scheduled jobs."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

from tekne.app.core import App
from tekne.app.scope import Scope
from tekne.contracts.extension import Extension
from tekne.contracts.health import Check
from tekne.contracts.text import counted
from tekne.contracts.tools import Tool, about, tool
from tekne.store.locks import is_locked

if TYPE_CHECKING:
    from tekne.cron.store import JobStore

NO_GATEWAY = "No gateway is running, and jobs run only while one is. Start it with `tekne gateway start`."
LATE_SECONDS = 300


def jobs(app: App) -> "JobStore":
    from tekne.cron.settings import TimezoneSettings
    from tekne.cron.store import JobStore

    return JobStore(app.database, app.config.read(TimezoneSettings).timezone)


async def run_due(app: App, *, from_chats: bool = True) -> None:
    """Run whatever is due, side by side. Calls may overlap, and a job still never runs twice at once."""
    from tekne.app.jobs import runner

    await runner.run_due(app, from_chats=from_chats)


def gateway_is_running(app: App) -> bool:
    """Or a worker: whichever it is that runs this home's jobs."""
    return is_locked(app.home.locks / "host.lock")


@dataclass
class CronExtension(Extension):
    scope: Scope

    def tools(self) -> Sequence[Tool]:
        return [tool(self.cronjob, "cronjob", listed=False, outward=True)]

    def instructions(self) -> str:
        is_needed = "cronjob" in self.scope.toolbox.tools and not self.scope.model.info.is_compact
        return "For anything to be done later or on a schedule, use cronjob." * is_needed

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
        from tekne.app.jobs.by_model import act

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


def extensions(scope: Scope) -> list[Extension]:
    # Work that nobody asked for in person must not be able to breed more of itself.
    return [CronExtension(scope)] if scope.options.learns and scope.options.source != "cron" else []


async def checks(app: App) -> list[Check]:
    store = jobs(app)
    store.zone()
    if not (soonest := store.next_due()):
        return []
    if not gateway_is_running(app) and (soonest.next_run_at or 0) < time.time() - LATE_SECONDS:
        return [Check("jobs", "warning", f"“{soonest.name}” was due on {store.when(soonest)}.", NO_GATEWAY)]
    every = store.all()
    failing = [
        Check("jobs", "warning", f"“{job.name}” failed: {run.error}", f"See `tekne cron runs {job.id}`.")
        for job in every
        for run in store.runs(job.id, 1)
        if run.status == "failed" and job.state == "scheduled"
    ]
    return [Check("jobs", "ok", f"{counted(len(every), 'job')}; the next runs on {store.when(soonest)}"), *failing]
