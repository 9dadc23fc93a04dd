"""Running jobs one at a time each, and seeing that every result reaches someone."""

import asyncio
import contextlib
import logging
from dataclasses import replace
from pathlib import Path

from filelock import BaseFileLock

from tekne.contracts.errors import TekneError
from tekne.contracts.events import Notice
from tekne.features.background.service import Report, background_tasks
from tekne.features.cron.editing import gateway_is_running, obstacle
from tekne.features.cron.job import Job
from tekne.features.cron.settings import CronSettings
from tekne.features.cron.store import JobResult, job_store
from tekne.features.cron.work import perform
from tekne.runtime.app import App, per_app
from tekne.store.locks import released, try_lock

MAX_SIDE_BY_SIDE = 4
CUT_OFF = "Tekne was stopped while it ran. It is not run again by itself, since part of it may have been done."

log = logging.getLogger(__name__)


async def run_due(app: App, *, from_chats: bool = True, only_reminders: bool = False) -> None:
    store = job_store(app)
    places, begun = _places(app)
    close_cut_off(app)

    async def run(job: Job) -> None:
        # A job waits for its place before it takes its lock, since each lock is an open file.
        async with places:
            if lock := try_lock(_lock_path(app, job)):
                with released(lock):
                    _close_cut_off(app, job)
                    if notice := pause_if_barred(app, job):
                        _tell_owner(app, notice)
                    elif run_id := store.begin(job.id, scheduled=True):
                        job = store.find(job.id)
                        _report(app, job, run_id, await _attempt(app, job))

    def start(job: Job) -> asyncio.Task[None]:
        begun.add(job.id)
        task = asyncio.create_task(run(job))
        task.add_done_callback(lambda _: begun.discard(job.id))
        return task

    due = (job for job in store.all() if job.is_due and job.id not in begun and (job.session_id or not only_reminders))
    await asyncio.gather(*(start(job) for job in due if from_chats or not job.caller.account))


async def run_reminders(app: App) -> None:
    """Until it is cancelled. The first round also reports the runs that were cut off."""
    is_first = True
    async with asyncio.TaskGroup() as group:
        while True:
            with contextlib.suppress(TekneError):
                if (is_first or job_store(app).has_due_reminder()) and not gateway_is_running(app):
                    group.create_task(run_due(app, only_reminders=True))
            is_first = False
            await asyncio.sleep(1)


async def run_now(app: App, job: Job) -> JobResult:
    """Out of turn, which leaves its schedule as it is. The caller tells the user how it went."""
    with released(_claim(app, job)):
        _close_cut_off(app, job)
        if not (run_id := job_store(app).begin(job.id, scheduled=False)):
            raise TekneError(f"“{job.name}” has just been removed.")
        result = await _attempt(app, job)
        _report(app, job, run_id, result, alert=False)
        return result


def require_runnable(app: App, job: Job) -> None:
    _claim(app, job).release()


def close_cut_off(app: App) -> None:
    """Record as failed the runs whose process died."""
    store = job_store(app)
    unfinished = {run.job_id for run in store.runs(status="running", limit=-1)}
    for job in store.all():
        if job.id in unfinished and (lock := try_lock(_lock_path(app, job))):
            with released(lock):
                _close_cut_off(app, job)


def _claim(app: App, job: Job) -> BaseFileLock:
    if why := obstacle(app, job):
        raise TekneError(f"“{job.name}” cannot run. {why}")
    if not (lock := try_lock(_lock_path(app, job))):
        raise TekneError(f"“{job.name}” is running now.", "Wait for it to finish.")
    return lock


def pause_if_barred(app: App, job: Job) -> str:
    """Returns what to tell the owner, if it was paused."""
    if job.state != "scheduled" or not (why := obstacle(app, job)):
        return ""
    job_store(app).update(job.id, state="paused")
    return f"Paused the job “{job.name}”. {why} See `tekne cron resume {job.id}` and `tekne cron remove {job.id}`."


def _tell_owner(app: App, text: str) -> None:
    if gateway_is_running(app):
        job_store(app).announce("owner", text)
    else:
        app.notifications.post(Notice(text, "warning"))


async def _attempt(app: App, job: Job) -> JobResult:
    seconds = app.current_config().read(CronSettings).timeout
    try:
        async with asyncio.timeout(seconds):
            return await perform(app, job)
    except TimeoutError:
        return JobResult("failed", error=f"It was stopped after {seconds:,} s. Raise cron.timeout if it needs longer.")
    except TekneError as error:
        return JobResult("failed", error=str(error))
    except Exception as error:
        log.exception("job %s raised", job.id)
        return JobResult("failed", error=f"{error!r}. `tekne logs` has the details.")


def _report(app: App, job: Job, run_id: int, result: JobResult, *, alert: bool = True) -> None:
    targets, text = list(job.deliver), result.reply
    if why := obstacle(app, job):
        result, targets = replace(result, status="failed", error=f"Its result was not sent. {why}"), []
    if result.status == "silent":
        targets = []
    elif result.status == "failed":
        warning = f"The job “{job.name}” failed. {result.error}"
        text = f"{warning}\n\n{result.reply}".strip()
        if alert and not gateway_is_running(app):
            app.notifications.post(Notice(warning, "warning"))
        elif alert and (job.person or not targets):
            targets.append("owner")
    elif app.config.read(CronSettings).wrap_response:
        text = f"**{job.name}**\n\n{text}"
    # With a chat app to go to, a result need not also wait here for the next start.
    is_for_here = job.session_id and (
        not job.deliver or not gateway_is_running(app) or app.sessions.is_open(job.session_id)
    )
    with app.database.transaction():
        job_store(app).finish(run_id, result, targets, text)
        if is_for_here and alert and result.status == "ok":
            report = Report("done", result.reply, untrusted=True)
            background_tasks(app).post(job.session_id, job.person, "reminder", job.name, report)


def _close_cut_off(app: App, job: Job) -> None:
    """With the job's lock in hand, a run that is still open belongs to a process that died."""
    for run in job_store(app).runs(job.id, status="running"):
        _report(app, job, run.id, JobResult("failed", error=CUT_OFF))


@per_app
def _places(app: App) -> tuple[asyncio.Semaphore, set[str]]:
    """With the ids of the jobs that have one, or wait for one."""
    return asyncio.Semaphore(MAX_SIDE_BY_SIDE), set()


def _lock_path(app: App, job: Job) -> Path:
    return app.home.locks / "jobs" / f"{job.id}.lock"
