"""`tekne cron`"""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from tekne.console.io import json_option, open_app, print_json, print_result, print_table, say, when
from tekne.contracts.errors import TekneError
from tekne.contracts.text import counted, one_line
from tekne.features.cron import editing, runner
from tekne.features.cron.editing import NO_GATEWAY, gateway_is_running
from tekne.features.cron.job import Job
from tekne.features.cron.store import JobRun, job_store

F = TypeVar("F", bound=Callable[..., Any])

job_argument = click.argument("name", metavar="ID")


@click.group("cron")
def command() -> None:
    """Schedule jobs."""


def job_options(function: F) -> F:
    for option in (
        click.option("--workdir", metavar="DIR", help="The folder that it works in."),
        click.option("--timezone", metavar="ZONE", help="Read the schedule in this zone, such as Asia/Seoul."),
        click.option("--provider", metavar="NAME", help="Its provider."),
        click.option("-m", "--model", metavar="NAME", help="Its model."),
        click.option("--no-agent/--agent", default=None, help="Deliver the script's output, and ask no model."),
        click.option("--script", metavar="FILE", help="A file in the home's scripts/; its output joins the prompt."),
        click.option("--allow", multiple=True, metavar="GLOB", help="Let it run matching commands without asking."),
        click.option("--check", metavar="CMD", help="Run this afterwards; its exit code is the outcome."),
        click.option("--skill", "skills", multiple=True, metavar="NAME", help="Load this skill."),
        click.option("--repeat", type=click.IntRange(0), metavar="N", help="Stop after this many runs."),
        click.option("--deliver", metavar="WHERE", help="local, all or PLATFORM[:CHAT[:THREAD]], with commas between."),
        click.option("--name", metavar="TEXT", help="What to call it."),
        json_option,
    ):
        function = option(function)
    return function


@command.command()
@click.argument("schedule")
@click.argument("prompt", default="")
@job_options
def create(as_json: bool, **given: Any) -> None:
    """Schedule a job.

    SCHEDULE is `30m` (once), `every 2h`, a time such as `2030-01-31T09:00`, `0 9 * * MON-FRI` or `@daily`.
    """
    app = open_app()
    job = editing.create(app, _given(given) | {"folder": str(Path.cwd())})
    _show(editing.outlook(app, job), job, as_json)


command.add_command(click.Command("add", callback=create.callback, params=create.params, hidden=True))


@command.command()
@click.argument("job_name", metavar="ID")
@click.option("--schedule", metavar="WHEN", help="Its new schedule.")
@click.option("--prompt", metavar="TEXT", help="Its new prompt.")
@job_options
@click.option("--add-skill", multiple=True, metavar="NAME", help="Load this skill too.")
@click.option("--remove-skill", multiple=True, metavar="NAME", help="Stop loading this skill.")
@click.option("--clear-skills", is_flag=True, help="Load no skill.")
@click.option("--disallow", multiple=True, metavar="GLOB", help="Take back what --allow gave.")
def edit(job_name: str, as_json: bool, clear_skills: bool, **given: Any) -> None:
    """Change a job."""
    app = open_app()
    job = job_store(app).find(job_name)
    added, removed, disallowed = given.pop("add_skill"), given.pop("remove_skill"), given.pop("disallow")
    changes = _given(given)
    if added or removed or clear_skills:
        kept = changes.get("skills", () if clear_skills else job.skills)
        changes["skills"] = _edited(kept, added, removed)
    if given["allow"] or disallowed:
        changes["allow"] = _edited(job.allow, given["allow"], disallowed)
    if not changes:
        raise TekneError("Nothing to change was given.", "`tekne cron edit --help` lists the flags.")
    job = editing.change(app, job, changes)
    _show(editing.outlook(app, job), job, as_json)


@command.command("list")
@click.option("--all", "everything", is_flag=True, help="Include jobs that have completed.")
@json_option
def list_(everything: bool, as_json: bool) -> None:
    """List the jobs, soonest first."""
    store = job_store(open_app())
    shown = [job for job in store.all() if everything or job.state != "completed"]
    rows = [
        (job.id, job.schedule.display, store.when(job), "".join(run.status for run in store.runs(job.id, 1)), job.name)
        for job in shown
    ]
    if as_json:
        print_json(shown)
    else:
        print_table(
            ("ID", "Schedule", "Next", "Last", "Name"), rows, "There are no jobs. See `tekne cron create --help`."
        )


@command.command()
@job_argument
def pause(name: str) -> None:
    """Stop a job from running until it is resumed."""
    _set_state(name, "paused")


@command.command()
@job_argument
def resume(name: str) -> None:
    """Let a paused job run again."""
    _set_state(name, "scheduled")


@command.command()
@job_argument
def remove(name: str) -> None:
    """Delete a job and the record of its runs."""
    store = job_store(open_app())
    job = store.find(name)
    store.remove(job.id)
    say(f"Removed “{job.name}”.")


@command.command()
@job_argument
def run(name: str) -> None:
    """Run a job now, here, and print its reply. Exits 1 if it fails."""
    app = open_app()
    job = job_store(app).find(name)
    result = asyncio.run(runner.run_now(app, job))
    if result.status == "silent":
        say("It had nothing to report.")
    elif result.reply:
        print_result(result.reply)
    if result.status != "silent" and job.deliver and not gateway_is_running(app):
        say(f"This goes to {', '.join(job.deliver)} once a gateway is running.")
    if result.error:
        raise TekneError(result.error)


@command.command()
@click.argument("name", metavar="[ID]", default="")
@click.option("--limit", type=click.IntRange(1, 10**6), default=20, show_default=True, help="How many.")
@json_option
def runs(name: str, limit: int, as_json: bool) -> None:
    """Show how runs and their deliveries went, newest first."""
    store = job_store(open_app())
    found = store.runs(name and store.find(name).id, limit)
    rows = [(when(r.started_at), r.job_id, r.status, _delivered(r), one_line(r.error or r.reply, 300)) for r in found]
    if as_json:
        print_json(found)
    else:
        print_table(("Started", "Job", "Run", "Delivery", "Result"), rows, "No job has run yet.")


@command.command()
@json_option
def status(as_json: bool) -> None:
    """Say whether jobs are being run, and which is next."""
    app = open_app()
    store, running = job_store(app), gateway_is_running(app)
    soonest, waiting, count = store.next_due(), len(store.pending_deliveries()), len(store.all())
    if as_json:
        print_json({"gateway_running": running, "jobs": count, "next": soonest, "pending_deliveries": waiting})
        return
    print_result("The gateway is running." if running else NO_GATEWAY)
    print_result(f"{counted(count, 'job')}; {counted(waiting, 'result')} waiting to be delivered.")
    if soonest:
        print_result(f"Next: “{soonest.name}”, on {store.when(soonest)}.")


@command.command()
def tick() -> None:
    """Run the jobs that are due, as the gateway does, and exit."""
    asyncio.run(runner.run_due(open_app()))


def _given(flags: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value not in (None, ())}


def _edited(old: tuple[str, ...], added: tuple[str, ...], removed: tuple[str, ...]) -> tuple[str, ...]:
    if absent := [each for each in removed if each not in old]:
        raise TekneError(f"The job does not have `{absent[0]}`.", f"It has: {', '.join(old) or 'none'}.")
    return tuple(each for each in dict.fromkeys((*old, *added)) if each not in removed)


def _set_state(name: str, state: str) -> None:
    app = open_app()
    job = job_store(app).find(name)
    if job.state == "completed":
        raise TekneError(f"“{job.name}” has completed.", f"Give it a new time: tekne cron edit {job.id} --schedule …")
    job = job_store(app).update(job.id, state=state)
    _show(editing.outlook(app, job), job, False)


def _show(outlook: str, job: Job, as_json: bool) -> None:
    result, _, warning = outlook.partition("\n")
    print_json(job) if as_json else print_result(result)
    if warning:
        say(warning)


def _delivered(run: JobRun) -> str:
    return "; ".join(f"{each.target} {each.status} {one_line(each.error, 60)}".strip() for each in run.deliveries)
