"""What the `cronjob` tool does. A job never gets a right that the conversation which made it lacks."""

import time
from typing import Any

from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line
from tekne.features.cron import editing, runner
from tekne.features.cron.job import Job
from tekne.features.cron.store import job_store
from tekne.features.skills.service import router
from tekne.people.rights import MAX_GUEST_JOBS, OWNER
from tekne.runtime.scope import Scope
from tekne.safety.approvals import Action


async def act(scope: Scope, action: str, job_id: str, given: dict[str, Any]) -> str:
    app, store, address = scope.app, job_store(scope.app), scope.options.address
    visible = jobs_of(scope)
    scope.rights.require_job_fields(name for name, value in given.items() if value)
    if action == "list":
        now = f"It is now {store.clock(time.time())}."
        return "\n".join([*(describe(scope, job) for job in visible), now]) if visible else "There are no jobs."
    if action == "create":
        theirs = [job for job in store.all() if job.person == scope.options.person and job.state != "completed"]
        if scope.options.person and len(theirs) >= MAX_GUEST_JOBS:
            raise TekneError(f"A guest may have {MAX_GUEST_JOBS} jobs.", "Remove one first.")
        fields = await _permitted(scope, _whose(scope) | {"toolsets": ()} | given)
        fields["folder"] = str(scope.workspace.shell.cwd) if scope.project and not scope.options.worktree else ""
        if scope.options.can_report_later and not address and given.get("deliver", "origin").lower() == "origin":
            fields["session_id"] = scope.transcript.id
        return editing.outlook(app, editing.create(app, fields, address))
    job = store.find(job_id or given.get("name", ""), visible)
    if action == "remove":
        store.remove(job.id)
        return f"Removed “{job.name}”."
    if action == "run":
        result = await runner.run_now(app, job)
        return f"The run's status is {result.status}. {result.error or result.reply}"
    if action != "update":
        return editing.outlook(app, store.update(job.id, state="paused" if action == "pause" else "scheduled"))
    if (job.allow or job.check) and given.keys() - {"schedule", "name", "repeat"}:
        fix = f"Only they can change what it does, with `tekne cron edit {job.id}`."
        raise TekneError("The user has let this job run commands without asking.", fix)
    return editing.outlook(app, editing.change(app, job, await _permitted(scope, given), address))


def jobs_of(scope: Scope) -> list[Job]:
    """The person's own; in a group, only those that deliver there."""
    options = scope.options
    mine = (job for job in job_store(scope.app).all() if job.person == options.person)
    return [job for job in mine if not options.in_group or options.address in job.deliver]


def describe(scope: Scope, job: Job) -> str:
    store = job_store(scope.app)
    last = "".join(f"; last run {run.status} {run.error}".rstrip() for run in store.runs(job.id, 1))
    return f"- `{job.id}` {job.name} (`{job.schedule.display}`; next: {store.when(job)}{last}): {one_line(job.prompt)}"


def _whose(scope: Scope) -> dict[str, Any]:
    options, caller = scope.options, scope.options.caller
    where = {"in_group": options.in_group, "group": caller.group, "roles": caller.roles}
    return {"person": caller.person, "account": caller.account} | where


async def _permitted(scope: Scope, given: dict[str, Any]) -> dict[str, Any]:
    options, given = scope.options, dict(given)
    if given.get("deliver", "origin").lower() not in ("origin", "local", options.address.lower()):
        scope.rights.require("a job that delivers to another chat", OWNER)
    for name in given.get("skills", ()) if options.person else ():
        router(scope.app, options).get(name)
    if "context_from" in given:
        given["context_from"] = [job_store(scope.app).find(name, jobs_of(scope)).id for name in given["context_from"]]
    if "toolsets" in given and (given["toolsets"] or options.toolsets or options.source != "cli"):
        offered = sorted(scope.toolbox.toolsets - {"cronjob", "paperclip"})
        given["toolsets"] = tuple(name for name in given["toolsets"] if name in offered) or tuple(offered)
    if given.get("workdir"):
        given["workdir"] = str(scope.workspace.shell.resolve(given["workdir"]))
    if script := given.get("script"):
        action = f"run {editing.script_path(scope.app, script)} on a schedule, without asking"
        await scope.workspace.approvals.require(action, [Action(action, "schedule a script")])
    return given
