"""Jobs through the installed command."""

import re
import shlex
import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from tests.support.command import eventually, require_program, write
from tests.support.scripted import Refuse, Say, call, shell


def create(tekne, *arguments):
    return tekne.json("cron", "create", *arguments)["id"]


def make_overdue(tekne):
    with closing(sqlite3.connect(tekne.home / "state.db")) as database, database:
        database.execute("UPDATE jobs SET job = json_set(job, '$.next_run_at', 1) WHERE job LIKE '%\"scheduled\"%'")


def by_prompt(**steps):
    return lambda request: steps[request["messages"][1]["content"].rpartition("\n")[2]]


def test_creating_shows_the_next_run_in_the_homes_zone_and_warns_without_a_gateway(tekne):
    tekne.configure(timezone="Asia/Seoul")
    made = tekne.run("cron", "create", "0 9 * * *", "피드 요약", "--name", "digest")
    assert "09:00 KST" in made.stdout and "tekne gateway start" in made.stderr
    assert "paused" in tekne.run("cron", "pause", "digest").stdout
    tekne.run("cron", "edit", "digest", "--schedule", "0 7 * * *", "--timezone", "UTC")
    assert "07:00 UTC" in tekne.run("cron", "resume", "digest").stdout
    assert tekne.json("cron", "status")["next"]["prompt"] == "피드 요약"
    tekne.run("cron", "remove", "digest")
    assert "no jobs" in tekne.run("cron", "list").stderr


def test_missed_runs_collapse_and_each_result_is_recorded_apart_from_its_delivery(tekne, model):
    tekne.add_skill("gone", "Soon deleted.")
    names = ("fine", "quiet", "refused", "empty", "skilled", "checked")
    extra = {"skilled": ["--skill", "gone"], "checked": ["--check", "exit 1"], "fine": ["--repeat", "1"]}
    ids = {create(tekne, "every 5m", name, "--deliver", "telegram:42", *extra.get(name, ())): name for name in names}
    shutil.rmtree(tekne.home / "skills/gone")
    model.otherwise = by_prompt(fine="News.", quiet="[SILENT]", refused=Refuse(400, "broke"), empty="", checked="Ok.")
    make_overdue(tekne)
    tekne.run("cron", "tick")
    tekne.run("cron", "tick")

    runs = tekne.json("cron", "runs")
    assert sorted((ids[run["job_id"]], run["status"], len(run["deliveries"])) for run in runs) == [
        ("checked", "failed", 1),
        ("empty", "failed", 1),
        ("fine", "ok", 1),
        ("quiet", "silent", 0),
        ("refused", "failed", 1),
        ("skilled", "failed", 1),
    ]
    assert {each["status"] for run in runs for each in run["deliveries"]} == {"pending"}
    waiting = tekne.json("cron", "list")
    assert len(waiting) == 5 and all(job["next_run_at"] > time.time() for job in waiting)
    model.otherwise = "Hello."
    assert tekne.ask("Hello").stderr.count("” failed.") == 4


def test_runs_never_overlap_and_one_that_was_killed_is_a_failure(tekne, model):
    job = create(tekne, "every 5m", "Work")
    model.script(Say("Working", stall=60))
    running = tekne.start("cron", "run", job)
    eventually(lambda: model.requests)
    make_overdue(tekne)
    tekne.run("cron", "tick")
    assert "is running now" in tekne.run("cron", "run", job, code=1).stderr
    running.kill()
    running.wait()

    tekne.run("cron", "tick")
    assert [run["status"] for run in tekne.json("cron", "runs", job)] == ["ok", "failed"]


def test_a_denied_command_is_reported_with_a_grant_that_works(tekne, model):
    file = write(tekne.work / "old" / "file", "")
    job = create(tekne, "@daily", "Clean up", "--workdir", ".")
    model.script(shell("rm -r 'old'"), "[SILENT]", shell("rm -r 'old'"), "Cleaned.")
    grant = re.search(r"run: `tekne (.*)`", tekne.run("cron", "run", job, code=1).stderr)[1]
    assert file.exists()

    tekne.run(*shlex.split(grant))
    assert tekne.run("cron", "run", job).stdout == "Cleaned.\n"
    assert not file.exists()
    assert "cronjob" not in model.requests[0].system


def test_a_script_feeds_the_prompt_or_lets_the_model_sleep(tekne, model):
    script = write(tekne.home / "scripts" / "새 feed.py", "print('3 new posts')")
    job = create(tekne, "@hourly", "Sum up", "--script", script.name)
    tekne.run("cron", "run", job)
    assert "3 new posts" in model.requests[0].last

    write(script, """print('{"wakeAgent": false}')""")
    assert tekne.run("cron", "run", job).stdout == ""
    write(script, "raise SystemExit('the feed is down')")
    assert "the feed is down" in tekne.run("cron", "run", job, code=1).stderr
    assert len(model.requests) == 1


@pytest.mark.external
def test_a_script_runs_under_powershell(tekne, model):
    require_program("pwsh")
    tekne.configure(terminal={"shell": "powershell"})
    tekne.env |= {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    script = write(tekne.home / "scripts" / "Ann’s $new feed's.py", "print('3 new posts')")
    tekne.run("cron", "run", create(tekne, "@hourly", "Sum up", "--script", script.name))
    assert "3 new posts" in model.requests[0].last


def test_the_model_schedules_jobs_but_grants_nothing(tekne, use):
    write(tekne.home / "scripts/a.sh", "true")
    granted = create(tekne, "@daily", "Deploy", "--allow", "git push*")
    found, made, allowing, scripting, rewriting, listed = use(
        call("tool_search", query="schedule a daily reminder"),
        call("cronjob", action="create", schedule="0 9 * * *", prompt="Check my feeds"),
        call("cronjob", action="create", schedule="1h", prompt="x", allow=["rm *"]),
        call("cronjob", action="create", schedule="1h", prompt="x", script="a.sh"),
        call("cronjob", action="update", job_id=granted, prompt="Push something else"),
        call("cronjob", action="list"),
        flags=["-t", "cronjob,file"],
    )
    assert '"cronjob"' in found
    assert "next runs on" in made and "No gateway" in made
    assert "Bad arguments" in allowing and "Denied" in scripting and "Only they" in rewriting
    assert "Check my feeds" in listed
    (job,) = [each for each in tekne.json("cron", "list") if each["id"] != granted]
    assert "file" in job["toolsets"] and "terminal" not in job["toolsets"]
