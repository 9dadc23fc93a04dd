"""The stored jobs, their runs, and the deliveries that they owe."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from tekne.config.clock import zone_named
from tekne.config.settings import TimezoneSettings
from tekne.contracts.errors import TekneError
from tekne.contracts.events import Notice
from tekne.contracts.text import one_line
from tekne.features.cron.job import Job
from tekne.features.cron.schedule import Schedule, falls_on, parse_schedule
from tekne.runtime.app import App
from tekne.store.database import Database
from tekne.store.notifications import Notifications

MAX_JOBS = 1000
RUNS_KEPT = 200

Status = Literal["running", "ok", "silent", "failed"]


class Delivery(msgspec.Struct, frozen=True):
    id: int
    run_id: int | None
    target: str
    text: str
    status: Literal["pending", "delivered", "failed"]
    error: str


class JobRun(msgspec.Struct, frozen=True):
    id: int
    job_id: str
    status: Status
    session_id: str
    reply: str
    error: str
    started_at: float
    ended_at: float | None
    deliveries: list[Delivery]


@dataclass(frozen=True)
class JobResult:
    status: Status
    reply: str = ""
    error: str = ""
    session_id: str = ""


@dataclass(frozen=True)
class JobStore:
    database: Database
    timezone: str

    def all(self) -> list[Job]:
        """Soonest first."""
        jobs = (msgspec.json.decode(text, type=Job) for (text,) in self.database.rows("SELECT job FROM jobs"))
        return sorted(
            map(self._rezoned, jobs), key=lambda job: (job.next_run_at is None, job.next_run_at or job.created_at)
        )

    def next_due(self) -> Job | None:
        return next((job for job in self.all() if job.next_run_at), None)

    def has_due_reminder(self) -> bool:
        sql = """SELECT 1 FROM jobs
            WHERE json_extract(job, '$.session_id') != '' AND json_extract(job, '$.next_run_at') <= ?"""
        return bool(self.database.value(sql, time.time()))

    def find(self, name: str, among: Sequence[Job] | None = None) -> Job:
        """By id, the start of an id, or name."""
        jobs = self.all() if among is None else among
        found = [job for job in jobs if job.id == name] or [
            job for job in jobs if job.name.lower() == name.lower() or (len(name) >= 4 and job.id.startswith(name))
        ]
        if len(found) != 1:
            cause = f"More than one job is called `{name}`." if found else f"There is no job `{name}`."
            raise TekneError(cause, "List the jobs, and give an id.")
        return found[0]

    def zone(self, timezone: str = "") -> tzinfo:
        return zone_named(timezone or self.timezone)

    def schedule(self, text: str, timezone: str = "") -> Schedule:
        return parse_schedule(text, time.time(), self.zone(timezone))

    def when(self, job: Job) -> str:
        """Its next run, by the clock of its zone."""
        return job.state if job.next_run_at is None else self.clock(job.next_run_at, job.timezone)

    def clock(self, moment: float, timezone: str = "") -> str:
        return datetime.fromtimestamp(moment, self.zone(timezone)).strftime("%a %Y-%m-%d %H:%M %Z")

    def add(self, job: Job) -> Job:
        if self.database.value("SELECT count(*) FROM jobs") >= MAX_JOBS:
            raise TekneError(f"There are {MAX_JOBS:,} jobs already, which is the limit.", "Remove some.")
        name = one_line(job.name or job.prompt or job.script or ", ".join(job.skills), 50)
        return self._save(self._timed(replace(job, name=name)))

    def update(self, job_id: str, **changes: Any) -> Job:
        with self.database.transaction():
            job = replace(self.find(job_id), **changes)
            if "prompt" in changes:
                job = replace(job, remarks=())
            if job.state == "completed" and changes.keys() & {"schedule", "repeat"}:
                job = replace(job, state="scheduled", runs_done=0)
            return self._save(self._timed(job) if changes.keys() & {"schedule", "timezone", "state", "repeat"} else job)

    def remove(self, job_id: str) -> None:
        self.database.execute("DELETE FROM jobs WHERE id = ?", job_id)

    def erase_replies(self, session_id: str) -> None:
        self.database.execute("UPDATE job_runs SET reply = '' WHERE session_id = ?", session_id)
        runs = "SELECT id FROM job_runs WHERE session_id = ?"
        sql = f"UPDATE job_deliveries SET text = '' WHERE status != 'pending' AND run_id IN ({runs})"
        self.database.execute(sql, session_id)

    def begin(self, job_id: str, *, scheduled: bool) -> int | None:
        """Record that a run starts, unless it is `scheduled` and not due. However many were missed, it is one."""
        with self.database.transaction():
            job, now = next((each for each in self.all() if each.id == job_id), None), time.time()
            if job is None or (scheduled and not job.is_due):
                return None
            if scheduled:
                job = replace(job, runs_done=job.runs_done + 1)
                self._save(self._timed(replace(job, state="completed") if job.schedule.kind == "once" else job))
            return self.database.insert("job_runs", job_id=job_id, status="running", started_at=now)

    def finish(self, run_id: int, result: JobResult, targets: Sequence[str], text: str) -> None:
        execute = self.database.execute
        with self.database.transaction():
            # Null if the job was removed while it ran.
            job_id = self.database.value("SELECT job_id FROM job_runs WHERE id = ?", run_id)
            execute(
                "UPDATE job_runs SET status = ?, reply = ?, error = ?, session_id = ?, ended_at = ? WHERE id = ?",
                *(result.status, result.reply, result.error, result.session_id, time.time(), run_id),
            )
            for target in targets:
                self.database.insert("job_deliveries", run_id=job_id and run_id, target=target, text=text)
            old = "SELECT id FROM job_runs WHERE job_id = ? ORDER BY id DESC LIMIT -1 OFFSET ?"
            execute(f"DELETE FROM job_runs WHERE id IN ({old})", job_id, RUNS_KEPT)
            execute("DELETE FROM job_deliveries WHERE run_id IS NULL AND status != 'pending'")

    def runs(self, job_id: str = "", limit: int = 20, status: str = "") -> list[JobRun]:
        """Newest first."""
        sql = "SELECT * FROM job_runs WHERE ?1 IN ('', job_id) AND ?2 IN ('', status) ORDER BY id DESC LIMIT ?3"
        rows = self.database.rows(sql, job_id, status, limit)
        return [JobRun(**row, deliveries=self._deliveries("run_id = ?", row["id"])) for row in rows]

    def announce(self, target: str, text: str) -> None:
        """A delivery that no run owes."""
        self.database.insert("job_deliveries", run_id=None, target=target, text=text)

    def pending_deliveries(self) -> list[Delivery]:
        return self._deliveries("status = 'pending'")

    def delivery(self, delivery_id: int) -> Delivery | None:
        return next(iter(self._deliveries("id = ?", delivery_id)), None)

    def source_of(self, delivery: Delivery) -> Job | None:
        """None if the job has been removed."""
        job_id = self.database.value("SELECT job_id FROM job_runs WHERE id = ?", delivery.run_id)
        return self.find(job_id) if job_id else None

    def mark_delivery(self, delivery_id: int, error: str = "") -> None:
        """Record how it ended for good. While it is still being retried, it stays pending.

        A platform may refuse what it had taken, so an error also replaces `delivered`.
        """
        with self.database.transaction():
            for delivery in self._deliveries("id = ? AND status != 'failed'", delivery_id):
                sql = "UPDATE job_deliveries SET status = ?, error = ? WHERE id = ?"
                self.database.execute(sql, "failed" if error else "delivered", error, delivery_id)
                if error and delivery.target == "owner":
                    Notifications(self.database).post(Notice(delivery.text, "warning"))
                elif error:
                    what = f"“{one_line(delivery.text, 60)}” could not be delivered to {delivery.target}"
                    alert = f"{what}; `tekne cron runs` has it. {error}"
                    self.database.insert("job_deliveries", run_id=delivery.run_id, target="owner", text=alert)

    def _deliveries(self, where: str, *values: object) -> list[Delivery]:
        rows = self.database.rows(f"SELECT * FROM job_deliveries WHERE {where} ORDER BY id", *values)
        return [Delivery(**row) for row in rows]

    def _timed(self, job: Job) -> Job:
        """With its next run worked out from now. A `once` that was paused past its time is due at once."""
        if job.state != "scheduled":
            return replace(job, next_run_at=None)
        zone = self.zone(job.timezone)
        due = job.schedule.at if job.schedule.kind == "once" else job.schedule.after(time.time(), zone)
        if due is None or 0 < job.repeat <= job.runs_done:
            return replace(job, state="completed", next_run_at=None)
        return replace(job, next_run_at=due)

    def _rezoned(self, job: Job) -> Job:
        """A time that was worked out in another zone is worked out again. One that is due stays so."""
        if job.schedule.kind != "cron" or job.timezone or not job.next_run_at or job.is_due:
            return job
        if falls_on(job.schedule, job.next_run_at, self.zone()):
            return job
        retimed = self._timed(job)
        sql = """UPDATE jobs SET job = json_set(job, '$.next_run_at', ?)
            WHERE id = ? AND json_extract(job, '$.next_run_at') = ?"""
        self.database.execute(sql, retimed.next_run_at, job.id, job.next_run_at)
        return retimed

    def _save(self, job: Job) -> Job:
        job.validate()
        sql = "INSERT INTO jobs (id, job) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET job = ?2"
        self.database.execute(sql, job.id, msgspec.json.encode(job).decode())
        return job


def job_store(app: App) -> JobStore:
    return JobStore(app.database, app.config.read(TimezoneSettings).timezone)
