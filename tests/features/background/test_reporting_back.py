"""Work that ends after the reply. The model is scripted."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.cli.test_live_chat import WAIT, release
from tests.support.command import eventually
from tests.support.scripted import call, shell
from tests.support.terminal import Terminal, is_idle


def in_seconds(seconds):
    return (datetime.now(UTC) + timedelta(seconds=seconds)).isoformat(timespec="seconds")


def by_request(model, **steps):
    """Conversations run side by side, so each step is chosen by a word in the last message."""

    def choose(request):
        step = next((step for word, step in steps.items() if word in request.last), "Done.")
        return step() if callable(step) else step

    model.otherwise = choose


def test_a_job_that_ends_wakes_the_model_once_with_its_output(tekne, model):
    model.script(shell(f"{WAIT}; echo 빌드 끝", background=True, notify_on_complete=True), "Started.", "It is built.")
    terminal = Terminal(tekne)
    terminal.enter("Build")
    terminal.wait_for(lambda text: is_idle(text) and "1 in the background" in text)
    release(tekne)
    terminal.wait_for("is done.\nIt is built.")
    terminal.enter("Thanks")
    terminal.wait_for("Done.")
    assert "\n빌드 끝\n" in model.requests[2].last and len(model.requests) == 4 and "빌드" not in model.requests[3].last


def test_a_job_that_the_model_waited_for_wakes_nobody(tekne, model):
    def wait(request):
        release(tekne)
        return call("process", action="wait", session_id=request.last.split('"')[3])

    model.script(shell(WAIT, background=True, notify_on_complete=True), wait, "Built.")
    terminal = Terminal(tekne)
    terminal.enter("Build")
    terminal.enter("Thanks")
    terminal.wait_for("Done.")
    assert len(model.requests) == 4 and "background" not in model.requests[3].last


def test_a_background_sub_agent_reports_to_the_model(tekne, model):
    delegating = call("delegate_task", goal="Research", background=True)
    by_request(
        model, Findings="Told.", dispatched="Sent.", Delegate=delegating, Research=shell(WAIT), exit_code="Findings."
    )
    terminal = Terminal(tekne)
    terminal.enter("Delegate")
    terminal.enter("/agents")
    terminal.wait_for("sub-agent, ")
    release(tekne)
    terminal.wait_for("“Research” is done.\nTold.")


def test_a_task_outlasts_its_conversation_and_the_model_has_its_answer_on_resuming(tekne, model):
    by_request(model, Count=shell(WAIT), exit_code="There are **세 개**.")
    terminal = Terminal(tekne)
    terminal.enter("Hello")
    terminal.enter("/bg Count")
    terminal.enter("/new")
    release(tekne)
    terminal.wait_for("There are 세 개.")
    terminal.enter("/resume Hello")
    terminal.enter("How many?")
    eventually(lambda: "How many?" in model.requests[-1].last)
    assert "세 개" in model.requests[-1].last


@pytest.mark.parametrize("line", ["/agents stop all", "/stop"])
def test_stopping_ends_it(tekne, model, line):
    by_request(model, Count=shell("sleep 60"))
    terminal = Terminal(tekne)
    terminal.enter("/background Count")
    eventually(tekne.sleepers)
    terminal.enter(line)
    terminal.wait_for("Stopped 1 background task.")
    eventually(lambda: not tekne.sleepers())


@pytest.mark.parametrize("is_killed", [False, True])
def test_work_that_was_cut_off_is_reported_at_the_next_start(tekne, model, is_killed):
    by_request(model, Count=shell("sleep 60"))
    terminal = Terminal(tekne)
    terminal.enter("/background Count")
    eventually(tekne.sleepers)
    terminal.child.kill(9) if is_killed else terminal.enter("/quit")
    terminal.exit_code()
    assert "“Count” was cut off" in tekne.ask("Hi").stderr and "cut off" not in tekne.ask("Hi").stderr


def test_a_reminder_comes_with_no_gateway_or_at_the_next_start(tekne, model):
    def remind(name, when):
        return call("cronjob", action="create", schedule=when, name=name, prompt=f"Say {name}")

    by_request(
        model,
        Stand="Time to stand.",
        Say="Stand up.",
        Soon=lambda: remind("스트레칭", in_seconds(3)),
        Afterwards=remind("Later", "every 1h"),
    )
    terminal = Terminal(tekne)
    terminal.enter("Soon")
    terminal.wait_for("“스트레칭” is due.\nTime to stand.")
    terminal.enter("Afterwards")
    terminal.enter("/quit")
    terminal.exit_code()
    tekne.run("cron", "edit", "Later", "--schedule", in_seconds(3))
    eventually(lambda: tekne.run("cron", "tick") and len(tekne.json("cron", "runs")) == 2)
    Terminal(tekne).wait_for("“Later” is due.\nStand up.")


def test_where_nobody_will_be_there_a_background_sub_agent_is_waited_for(use):
    assert "Findings." in use(call("delegate_task", goal="Research", background=True), "Findings.")[0]
