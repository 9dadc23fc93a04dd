"""What can be done with scheduled jobs."""

import time

from tekne.contracts.health import Check
from tekne.contracts.text import counted
from tekne.cron.store import JobStore
from tekne.runtime.app import App
from tekne.store.locks import is_locked

NO_GATEWAY = "No gateway is running, and jobs run only while one is. Start it with `tekne gateway start`."


LATE_SECONDS = 300


def jobs(app: App) -> JobStore:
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


async def health_checks(app: App) -> list[Check]:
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


def before_delete(app: App, session_id: str) -> None:
    app.database.execute("UPDATE job_runs SET reply = '' WHERE session_id = ?", session_id)
    runs = "SELECT id FROM job_runs WHERE session_id = ?"
    sql = f"UPDATE job_deliveries SET text = '' WHERE status != 'pending' AND run_id IN ({runs})"
    app.database.execute(sql, session_id)
