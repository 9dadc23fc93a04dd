"""Creating and changing jobs from what a person or a model typed. What can be checked is checked now."""

from pathlib import Path
from typing import Any

from tekne.contracts.errors import TekneError
from tekne.features.cron.job import PLATFORMS, Job, parse_targets
from tekne.features.cron.store import job_store
from tekne.features.skills.service import library
from tekne.runtime.app import App
from tekne.runtime.rights import rights_of
from tekne.store.locks import is_locked

NO_GATEWAY = "No gateway is running, and jobs run only while one is. Start it with `tekne gateway start`."


def create(app: App, given: dict[str, Any], address: str = "") -> Job:
    if not given.get("schedule"):
        raise TekneError("The job has no schedule.", "Give one, such as `every 2h` or `0 9 * * *`.")
    return job_store(app).add(Job(**_fields(app, {"deliver": "origin"} | given, address, "")))


def change(app: App, job: Job, given: dict[str, Any], address: str = "") -> Job:
    if "deliver" in given and not job.person and obstacle(app, job):
        given = given | {"account": "", "group": ""}  # An owner who redirects a former owner's job takes it over.
    return job_store(app).update(job.id, **_fields(app, given, address, job.timezone))


def obstacle(app: App, job: Job) -> str:
    """Why it may not run for the person who asked for it, if it may not."""
    rights, account = rights_of(app, job.caller), job.caller.account
    if rights.role == "nobody":
        return f"{account}, who asked for it, is no longer {'let in' if job.person else 'an owner'}."
    return "" if rights.has("cronjob") else f"{account}, who asked for it, may no longer have jobs."


def outlook(app: App, job: Job) -> str:
    """When it will next run and where its result will go, with a warning if nothing is there to run it."""
    if job.next_run_at is None:
        return f"Job {job.id}, “{job.name}”, is {job.state}."
    targets = [*["this chat"] * bool(job.session_id), *job.deliver]
    where = f"go to {', '.join(targets)}" if targets else "are sent nowhere; `tekne cron runs` shows them"
    text = f"Job {job.id}, “{job.name}”, next runs on {job_store(app).when(job)}. Its results {where}."
    if why := obstacle(app, job):
        return f"{text}\nWarning: it will be paused instead. {why}"
    if gateway_is_running(app):
        return text
    return (
        f"{text}\nIt runs only while a chat is open, or a gateway runs."
        if job.session_id
        else f"{text}\nWarning: {NO_GATEWAY}"
    )


def script_path(app: App, name: str) -> Path:
    folder = app.home.path / "scripts"
    path = (folder / Path(name).expanduser()).resolve()
    if not path.is_relative_to(folder.resolve()) or not path.is_file():
        raise TekneError(f"There is no script `{name}` in {folder}.", "A job's script must be kept there.")
    return path


def _fields(app: App, given: dict[str, Any], address: str, timezone: str) -> dict[str, Any]:
    store, fields = job_store(app), dict(given)
    if "schedule" in given:
        fields["schedule"] = store.schedule(given["schedule"], given.get("timezone", timezone))
    if "deliver" in given:
        has_chat_app = any(map(app.config.variable, PLATFORMS.values()))
        fields["deliver"] = parse_targets(given["deliver"], address or "owner" * has_chat_app)
    if "skills" in given:
        fields["skills"] = tuple(dict.fromkeys(library(app).get(name).name for name in given["skills"]))
    if "context_from" in given:
        fields["context_from"] = tuple(store.find(name).id for name in given["context_from"])
    if given.get("script"):
        script_path(app, given["script"])
    if given.get("workdir"):
        fields["workdir"] = str(Path(given["workdir"]).expanduser().absolute())
        if not Path(fields["workdir"]).is_dir():
            raise TekneError(f"There is no folder {fields['workdir']}.", "Create it, or name another.")
    return fields


def gateway_is_running(app: App) -> bool:
    """Or a worker: whichever it is that runs this home's jobs."""
    return is_locked(app.home.locks / "host.lock")
