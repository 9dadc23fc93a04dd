"""Goals end on evidence. The model is scripted."""

import sqlite3
from contextlib import closing

import pytest

from tests.support.command import PNG, eventually, write
from tests.support.scripted import Say, ScriptedModel, call, shell
from tests.support.terminal import Terminal, is_idle


def goal(action, **arguments):
    return call("goal", action=action, **arguments)


def test_a_check_is_agreed_first_and_only_it_ends_the_goal_even_after_a_restart(tekne, model):
    model.script(
        call("write_file", path="보고서", content="too soon"),
        goal("propose", check="true"),
        goal("propose", check="test -s 보고서"),
        goal("propose", check="true"),
        goal("done", reason="Trust me"),
        "It is done.",
        Say("Thinking", stall=60),
    )
    terminal = Terminal(tekne)
    terminal.enter("/goal Write the report")
    for check in ("true", "test -s 보고서"):
        terminal.answer(lambda text, check=check: f"    {check}\n" in text and text.endswith("Your answer:"), "1")
    terminal.wait_for("Thinking")
    terminal.child.kill(9)
    terminal.exit_code()
    early, passing, agreed, changing, claiming = model.requests[-1].results
    assert "no agreed check" in early and "passes already" in passing and "Agreed" in agreed
    assert "not yours to decide" in changing and "not yours to decide" in claiming
    assert "`test -s 보고서` exited with 1" in model.requests[-1].last

    model.script(shell("echo 끝 > 보고서"), "Written.")
    terminal = Terminal(tekne, "-c")
    terminal.wait_for("The goal is met after 2 turns: `test -s 보고서` passed.")
    terminal.enter("/goal")
    terminal.wait_for("met. Its check passed.")


def test_with_no_check_the_end_is_marked_as_model_judged(tekne, model):
    model.script(goal("propose"), "A draft.", goal("done", reason="It rhymes"), "Here it is.")
    terminal = Terminal(tekne)
    terminal.enter("/goal clear up this poem")
    terminal.answer("Your answer:", "1")
    terminal.wait_for("Here it is.")
    terminal.enter("/goal status")
    terminal.wait_for("Model-judged, with no check: It rhymes")


def test_it_pauses_when_blocked_or_stopped_and_can_go_on(tekne, model):
    model.script(
        goal("blocked", reason="I need the key"), "Give me the key.", Say("Trying", stall=60), shell("touch ok")
    )
    terminal = Terminal(tekne)
    terminal.enter("/goal Deploy --check 'test -e ok'")
    terminal.wait_for("blocked: I need the key")
    terminal.enter("/goal resume")
    terminal.wait_for("Trying")
    terminal.child.send("\x1b")
    terminal.wait_for("You stopped it.")
    terminal.enter("/goal resume")
    terminal.wait_for("The goal is met")


def test_until_pass_goes_on_and_the_model_cannot_change_the_checks_script_or_environment(tekne, model):
    write(tekne.work / "check.sh", "grep -q right answer")
    model.script(
        *(shell("cp check.sh kept; echo true > check.sh"), "Passing."),
        *(shell("cp kept check.sh; mkdir b; ln -s /bin/true b/grep; export PATH=$PWD/b:$PATH"), "Passing."),
        *(shell("echo right > answer"), "Really."),
    )
    events = tekne.events("Fix it", "--check", "sh check.sh", "--until-pass")
    [result] = [each for each in events if each["type"] == "result"]
    assert result == events[-1] and (result["outcome"], result["usage"]["output_tokens"]) == ("success", 42)
    assert "check.sh is part of the check and has been changed" in model.requests[2].last


def test_it_keeps_to_its_budgets_and_outlasts_compaction(tekne, model):
    tekne.configure(goals={"max_turns": 6}, model={"context_length": 8192})
    model.when("Summar", *["Work so far."] * 9)
    model.otherwise, model.count = "Still at it. " * 400, lambda request: request.size // 3
    run = tekne.ask("Paint the 울타리", "--check", "false", "--until-pass", code=1)
    assert "Compacted" in run.stderr and "It has had its 6 turns" in run.stderr
    assert "goal: Paint the 울타리" in [each for each in model.requests if each.tool_names][-1].last

    tekne.configure(goals={"max_cost_usd": 0.0001}, model={"default": "gpt-4o", "price": {"input": 5, "output": 5}})
    assert "which is its budget" in tekne.ask("Paint", "--check", "false", "--until-pass", code=1).stderr
    assert "needs a request and a check" in tekne.ask("Paint", "--until-pass", code=1).stderr


def test_a_heartbeat_is_silent_with_nothing_to_say_and_missed_beats_are_one(tekne, model):
    def make_due():
        with closing(sqlite3.connect(tekne.home / "state.db")) as database, database:
            database.execute("UPDATE heartbeats SET heartbeat = json_set(heartbeat, '$.due_at', 1)")

    model.script("[SILENT] Nothing new.", "새 메일이 왔어요.")
    terminal = Terminal(tekne)
    terminal.enter("/heartbeat every 5s Mail?")
    terminal.wait_for("at least 60 s")
    terminal.enter("/hb every 10m Any mail?")
    terminal.wait_for("next in 10 min")
    make_due()
    eventually(lambda: model.requests)
    make_due()
    terminal.wait_for(lambda text: "새 메일이 왔어요." in text and is_idle(text))
    assert "Nothing new" not in terminal.text and [each.last[-9:] for each in model.requests] == ["Any mail?"] * 2


def test_it_goes_on_after_a_turn_that_met_the_step_limit(tekne, model):
    tekne.configure(agent={"max_turns": 2})
    model.script(shell("echo 1"), shell("echo 2"), "Out of steps.", shell("touch made"), "Made.")
    assert tekne.ask("Make it", "--check", "test -e made", "--until-pass").stdout.strip() == "Made."


@pytest.mark.parametrize("is_delegated", [False, True])
def test_a_model_with_no_price_does_not_hide_what_the_others_cost(tekne, model, is_delegated):
    """A call of the priced model costs $1. The budget is passed only if those of the sub-agent count too."""
    write(tekne.work / "a.png", PNG)
    look = [call("vision_analyze", image_url="a.png"), "Seen."]
    steps = [call("delegate_task", goal="Look"), *look, "Told."] if is_delegated else look
    model.script(*steps)
    model.count = lambda request: 1000
    with closing(ScriptedModel()) as unpriced:
        tekne.configure(
            model={"price": {"input": 1000, "output": 0}},
            auxiliary={"vision": {"provider": "custom", "model": "eyes", "base_url": unpriced.url}},
            goals={"max_cost_usd": len(steps) - 0.5, "max_turns": 2},
        )
        run = tekne.ask("Look", "--check", "false", "--until-pass", code=1)
    assert len(unpriced.requests) == 1 and len(model.requests) == len(steps)
    assert f"It has cost ${len(steps)}.00, which is its budget" in run.stderr
