"""One run of a job: its script, then its conversation."""

import re
import secrets
import shlex
import sys
import time
from contextlib import aclosing
from dataclasses import replace
from pathlib import Path

from tekne.config.files import prompt_text
from tekne.contracts.errors import TekneError
from tekne.contracts.events import Event, Notice, ignore
from tekne.contracts.extension import Request
from tekne.contracts.text import cut_middle, is_silent
from tekne.execution.dialects import find_dialect
from tekne.execution.settings import TerminalSettings
from tekne.features.cron.editing import script_path
from tekne.features.cron.job import Job
from tekne.features.cron.settings import CronSettings
from tekne.features.cron.store import JobResult, job_store
from tekne.runtime.app import App
from tekne.runtime.chat import Chat
from tekne.runtime.options import Options
from tekne.runtime.rights import rights_of
from tekne.runtime.workspace import open_workspace

MAX_CONTEXT_BYTES = 8000
_LET_IT_SLEEP = r'\{.*"wakeAgent" *: *false.*\}'


async def perform(app: App, job: Job) -> JobResult:
    rights = rights_of(app, job.caller)
    rights.require_job_fields(name for name in ("script", "workdir") if getattr(job, name))
    options = Options(
        model=job.model,
        provider=job.provider,
        toolsets=job.toolsets,
        check=job.check,
        allow=job.allow,
        cwd=job.workdir or (job.folder if rights.has("project_files") and Path(job.folder).is_dir() else ""),
        source="cron",
        caller=job.caller,
        in_group=job.in_group or not rights.is_personal,
    )
    output = await _run_script(app, job, options) if job.script else ""
    if re.fullmatch(_LET_IT_SLEEP, output.rpartition("\n")[2].strip()) or (job.no_agent and not output):
        return JobResult("silent")
    if job.no_agent:
        return JobResult("ok", output)

    notices: list[str] = []

    def keep_warnings(event: Event) -> None:
        if isinstance(event, Notice) and event.level == "warning":
            notices.append(event.text)

    async with aclosing(Chat(app, options, emit=keep_warnings)) as chat:
        await chat.open(session_id=f"cron_{job.id}_{time.strftime('%Y%m%d_%H%M%S')}_{secrets.token_hex(2)}")
        ended = await chat.send(_request(app, job, output))
        problems = [ended.error, *(_how_to_grant(job, each) for each in chat.scope.workspace.approvals.refused)]
    if ended.outcome == "failure" and not ended.error:
        problems.append(" ".join(notices) or "Its check failed.")
    if error := "\n".join(dict.fromkeys(filter(None, problems))):
        return JobResult("failed", ended.reply, error, ended.session_id)
    return JobResult("silent" if is_silent(ended.reply) else "ok", ended.reply, "", ended.session_id)


def _request(app: App, job: Job, script_output: str) -> Request:
    found = [f"Its script printed:\n{script_output}"] if script_output else []
    for other in job.context_from:
        for run in job_store(app).runs(other, 1, "ok"):
            found.append(f"The last result of job {other}:\n{cut_middle(run.reply, MAX_CONTEXT_BYTES)}")
    earlier, is_untrusted = _earlier(app, job)
    briefing = "\n\n".join([prompt_text("tekne.features.cron", "job"), *found, *earlier])
    text = job.prompt or f"Use the skill {', '.join(job.skills)}."
    # Scripts and other jobs usually bring text from outside.
    return Request(text, job.skills, untrusted=bool(found) or is_untrusted, briefing=briefing)


def _earlier(app: App, job: Job) -> tuple[list[str], bool]:
    """What it last reported and what the user said to that, and whether the report may hold outsiders' text."""
    store, parts, is_untrusted = job_store(app), [], False
    for run in (each for each in store.runs(job.id, 1, "ok") if each.reply):
        when, text = store.clock(run.started_at, job.timezone), cut_middle(run.reply, MAX_CONTEXT_BYTES)
        parts.append(f"Its last result, of {when}. If the task is to tell what is new, leave this out:\n{text}")
        is_untrusted = any(each.message.untrusted for each in app.sessions.messages(run.session_id))
    if job.remarks:
        heading = "The user's replies to earlier results. Follow those that ask for a change; the later one wins:"
        parts.append("\n".join([heading, *(f"- {each}" for each in job.remarks)]))
    return parts, is_untrusted


async def _run_script(app: App, job: Job, options: Options) -> str:
    path = script_path(app, job.script)
    program = "bash" if path.suffix in (".sh", ".bash") else Path(sys.executable).as_posix()
    command = find_dialect(app.config.read(TerminalSettings).shell).join([program, path.as_posix()])
    local = replace(options, backend="local", allow=(command,), cwd=job.workdir or str(path.parent))
    async with aclosing(await open_workspace(app, local, None, "", ignore)) as workspace:
        await workspace.commands.require(command, workspace.shell.cwd)
        code, output = await workspace.run(command, app.config.read(CronSettings).timeout)
    if code != 0:
        raise TekneError(f"Its script {job.script} exited with {code}.", cut_middle(output.strip(), 1000))
    return output.strip()


def _how_to_grant(job: Job, action: str) -> str:
    return f"This was denied: `{action}`. To allow it, run: `tekne cron edit {job.id} --allow {shlex.quote(action)}`"
