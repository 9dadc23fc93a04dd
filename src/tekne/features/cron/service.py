"""What can be done with scheduled jobs."""

from tekne.contracts.errors import Check
from tekne.contracts.text import counted, cut_middle, one_line
from tekne.features.cron.editing import NO_GATEWAY, gateway_is_running
from tekne.features.cron.job import PLATFORMS, Job, parse_targets
from tekne.features.cron.runner import close_cut_off, pause_if_barred, require_runnable, run_due, run_now
from tekne.features.cron.schedule import Schedule
from tekne.features.cron.store import Delivery, JobStore, job_store
from tekne.runtime.app import App

__all__ = [
    "PLATFORMS",
    "Delivery",
    "Job",
    "JobStore",
    "Schedule",
    "close_cut_off",
    "gateway_is_running",
    "job_store",
    "parse_targets",
    "require_runnable",
    "run_due",
    "run_now",
]

MAX_REMARKS = 30
MAX_REMARK_CHARACTERS = 500


async def health_checks(app: App) -> list[Check]:
    store = job_store(app)
    store.zone()
    if not (soonest := store.next_due()):
        return []
    if not gateway_is_running(app):
        tense = "was" if soonest.is_due else "is"
        return [Check("jobs", "warning", f"“{soonest.name}” {tense} due on {store.when(soonest)}.", NO_GATEWAY)]
    every = store.all()
    failing = [
        Check("jobs", "warning", f"“{job.name}” failed: {run.error}", f"See `tekne cron runs {job.id}`.")
        for job in every
        for run in store.runs(job.id, 1)
        if run.status == "failed" and job.state == "scheduled"
    ]
    return [Check("jobs", "ok", f"{counted(len(every), 'job')}; the next runs on {store.when(soonest)}"), *failing]


def take_remark(app: App, delivery_id: int, person: str, text: str) -> str:
    """Keep a reply to a result for the job's next runs, if it is its person's. Returns what to tell the model."""
    store = job_store(app)
    if not ((delivery := store.delivery(delivery_id)) and (job := store.source_of(delivery)) and job.person == person):
        return ""
    remark = one_line(app.secrets.mask(text), MAX_REMARK_CHARACTERS)
    store.update(job.id, remarks=(*(each for each in job.remarks if each != remark), remark)[-MAX_REMARKS:])
    result = cut_middle(delivery.text, 4000)
    return f"[The next runs of the job {job.id} will be shown this reply. It answers this result:\n{result}]"


def before_delete(app: App, session_id: str) -> None:
    JobStore(app.database, "").erase_replies(session_id)


def pause_jobs_of(app: App, account: str) -> list[str]:
    """Those that may no longer run. Returns what to tell the owner."""
    theirs = (job for job in job_store(app).all() if job.caller.account == account)
    return [notice for job in theirs if (notice := pause_if_barred(app, job))]
