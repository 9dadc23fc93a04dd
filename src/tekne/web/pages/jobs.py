"""Scheduled jobs: when each runs next, and how its runs and deliveries went."""

import asyncio
import logging
from typing import Any

from tekne.contracts.errors import TekneError
from tekne.features.cron.service import Job, close_cut_off, gateway_is_running, job_store, require_runnable, run_now
from tekne.runtime.app import App
from tekne.web.site import PAGE_SIZE, Visit

RUNS_SHOWN = 5


async def listing(visit: Visit) -> tuple[str, dict[str, Any]]:
    store = job_store(visit.app)
    close_cut_off(visit.app)
    shown = store.all()[visit.offset : visit.offset + PAGE_SIZE]
    rows = [(job, store.when(job), store.runs(job.id, RUNS_SHOWN)) for job in shown]
    return "jobs", {"rows": rows, "gateway_is_running": gateway_is_running(visit.app)}


def change(visit: Visit) -> str:
    store = job_store(visit.app)
    job = store.find(visit["id"])
    if visit["do"] == "run":
        require_runnable(visit.app, job)
        visit.tasks.add(task := asyncio.create_task(_run(visit.app, job)))
        task.add_done_callback(visit.tasks.discard)
        return f"Started “{job.name}”. Reload this page to see how it went."
    job = store.update(job.id, state="paused" if visit["do"] == "pause" else "scheduled")
    return f"“{job.name}”: {store.when(job)}."


async def _run(app: App, job: Job) -> None:
    try:
        await run_now(app, job)
    except TekneError as error:
        # Another process began it first, which the page shows. A run that fails is recorded, not raised.
        logging.getLogger(__name__).info("%s", error)


ROUTES = [("GET", "/jobs", listing), ("POST", "/change-job", change)]
