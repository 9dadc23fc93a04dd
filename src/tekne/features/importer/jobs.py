"""Cron jobs. They arrive paused, so that nothing fires in both programs."""

from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct

from tekne.contracts.errors import TekneError
from tekne.features.cron.service import PLATFORMS, Job, JobStore, Schedule, job_store, parse_targets
from tekne.features.importer.step import Import, ImportReport, read_json


class _Origin(Struct, frozen=True):
    platform: str = ""
    chat_id: str | int = ""
    thread_id: str | int | None = None
    user_id: str | int | None = None


class _Job(Struct, frozen=True):
    id: str
    schedule: dict[str, Any]
    name: str = ""
    prompt: str = ""
    skills: tuple[str, ...] | str = ()
    skill: str = ""
    repeat: dict[str, Any] = {}
    deliver: tuple[str, ...] | str = "local"
    origin: _Origin = _Origin()
    model: str = ""
    provider: str = ""
    base_url: str = ""
    script: str = ""
    no_agent: bool = False
    context_from: tuple[str, ...] | str = ()
    enabled_toolsets: tuple[str, ...] = ()
    workdir: str = ""
    state: str = ""


class _File(Struct):
    jobs: list[dict[str, Any]] = []


def bring(run: Import, report: ImportReport) -> None:
    store = job_store(run.app)
    known = {job.id for job in store.all()}
    for fields in read_json(run.source / "cron" / "jobs.json", _File).jobs:
        try:
            theirs = msgspec.convert(
                {key: value for key, value in fields.items() if value is not None}, _Job, strict=False
            )
            report.already_here += theirs.id in known
            if run.is_wanted(report, theirs.id, is_here=theirs.id in known):
                job = _converted(theirs, run, store, report)
                job.validate()
                if run.writes:
                    store.add(job)
                run.done(report, theirs.id)
                report.imported += 1
        except (TekneError, ValueError) as error:
            report.leave(f"{fields.get('name') or fields.get('id')}: {error}")
    if report.imported:
        report.notes.append("They are paused. Pause each in Hermes, then run `tekne cron resume ID`.")


def _converted(job: _Job, run: Import, store: JobStore, report: ImportReport) -> Job:
    origin, platform = job.origin, job.origin.platform.removesuffix("_cloud")
    address = ":".join(str(part) for part in (platform, origin.chat_id, origin.thread_id) if part)
    person = f"{platform}:{origin.user_id}" if origin.user_id else ""
    deliver: list[str] = []
    for target in ",".join(_listed(job.deliver)).replace("whatsapp_cloud", "whatsapp").split(","):
        try:
            deliver += parse_targets(target, address if platform in (*PLATFORMS, "") else platform)
        except TekneError:
            report.notes.append(f"{job.name or job.id} cannot deliver to `{target}`; change it with `tekne cron edit`.")
    if job.base_url:
        report.notes.append(f"{job.name or job.id} had a base_url of its own. Give it a provider that has that URL.")
    return Job(
        id=job.id,
        name=job.name,
        schedule=_schedule(job.schedule, store),
        repeat=int(job.repeat.get("times") or 0),
        runs_done=int(job.repeat.get("completed") or 0),
        prompt=job.prompt,
        skills=_listed(job.skills or job.skill),
        script=job.script.removeprefix(f"{run.source / 'scripts'}").lstrip("/\\"),
        no_agent=job.no_agent,
        context_from=_listed(job.context_from),
        model=job.model,
        provider=job.provider,
        toolsets=job.enabled_toolsets,
        workdir=job.workdir,
        deliver=tuple(deliver),
        person="" if not person or run.is_owner(person) else person,
        state="completed" if job.state == "completed" else "paused",
    )


def _schedule(written: dict[str, Any], store: JobStore) -> Schedule:
    match written:
        case {"kind": "cron", "expr": str(expression)}:
            return store.schedule(expression)
        case {"kind": "interval", "minutes": int(minutes)}:
            return store.schedule(f"every {minutes}m")
        case {"kind": "once", "run_at": str(text)}:
            moment = datetime.fromisoformat(text)
            at = (moment if moment.tzinfo else moment.replace(tzinfo=store.zone())).timestamp()
            return Schedule("once", f"once, at {store.clock(at)}", at)
    raise TekneError(f"Tekne has no schedule of the kind `{written.get('kind')}`.")


def _listed(value: tuple[str, ...] | str) -> tuple[str, ...]:
    return tuple(filter(None, [value])) if isinstance(value, str) else value
