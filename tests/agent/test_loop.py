import json
import os
from itertools import pairwise

import pytest

from tests.support.command import write
from tests.support.scripted import Call, Say, call, shell


def test_the_first_prompt_is_within_9000_bytes(tekne, model):
    tekne.ask("Hello")
    assert model.requests[0].size <= 9000


def test_each_request_starts_with_the_whole_of_the_last_even_after_a_resume(tekne, model):
    model.script(shell("echo 1"), call("todo", todos=[{"id": "1", "content": "a"}]), "One.", shell("echo 2"), "Two.")
    tekne.ask("First")
    write(tekne.home / "SOUL.md", "A change that must wait for a new conversation.")
    tekne.add_skill("late", "A skill that came later.")
    tekne.ask("Second", "-c")

    assert len(model.requests) == 5
    for earlier, later in pairwise(model.requests):
        assert later["messages"][: len(earlier["messages"])] == earlier["messages"]
        assert later["tools"] == earlier["tools"]


def test_read_only_calls_start_together_and_others_wait_their_turn(tekne, model):
    write(tekne.work / "a", "A")
    model.script([call("read_file", path="a"), call("read_file", path="a"), shell("echo 1"), shell("echo 2")])
    order = [event["type"] for event in tekne.events("Go") if event["type"].startswith("tool")]
    assert order == ["tool_call"] * 2 + ["tool_result"] * 2 + ["tool_call", "tool_result"] * 2


def test_max_turns_stops_the_run_and_it_can_go_on(tekne, model):
    model.script(shell("echo 1"), shell("echo 2"), "Finished.")
    result = tekne.events("Go", "--max-turns", "2", code=1)[-1]
    assert (result["stop_reason"], result["outcome"], len(model.requests)) == ("max_turns", "failure", 2)
    assert tekne.ask("Continue", "-c").stdout == "Finished.\n"


def test_a_model_that_repeats_a_failing_call_is_told_then_stopped(tekne, model):
    model.otherwise = shell("exit 3")
    assert tekne.events("Go", code=1)[-1]["stop_reason"] == "repeating"
    assert ["repeated" in result for result in model.requests[-1].results] == [False, False, True, True]


def test_a_failing_call_may_be_tried_again_after_each_change(use):
    results = use(*(step for n in range(6) for step in (shell("exit 1"), shell(f"touch fix{n}"))))
    assert len(results) == 12
    assert not any("repeated" in result for result in results)


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        (call("read_fiel", path="a"), "Did you mean read_file"),
        (call("read_file", file="a"), "path (required)"),
        (call("read_file", path="a", limit="many"), "limit"),
        (Call("read_file", "[1, 2]"), "not a JSON object"),
        (call("read_file", path="nowhere.txt"), "search_files"),
        (call("read_file", path="a\0b"), "Error"),
    ],
)
def test_a_mistake_comes_back_as_a_result_that_says_what_to_try(use, mistake, advice):
    assert advice in use(mistake)[0]


def test_a_call_cut_by_the_token_limit_is_not_run(tekne, use):
    assert "Not run" in use(Say(calls=[shell("touch made")], finish="length"))[0]
    assert not (tekne.work / "made").exists()


@pytest.mark.parametrize("name", ["AGENTS.md", "agents.md", "CLAUDE.md", ".hermes.md", "HERMES.md", ".cursorrules"])
def test_the_soul_and_the_projects_instructions_are_in_the_prompt(tekne, model, name):
    write(tekne.home / "SOUL.md", "\ufeff당신은 친절합니다.\r\n")
    write(tekne.work / name, "Use tabs here.")
    tekne.ask("Hello")
    assert model.requests[0].system.startswith("당신은 친절합니다.\n")
    assert "Use tabs here." in model.requests[0].system


def test_toolsets_narrow_the_working_tools_and_leave_skills_on(tekne, model):
    run = tekne.ask("Hello", "-t", "terminal,nonsense")
    names = set(model.requests[0].tool_names)
    assert {"terminal", "skills_list", "skill_view", "skill_manage"} <= names
    assert not names & {"read_file", "write_file", "todo"}
    assert "nonsense" in run.stderr


def test_a_tool_is_found_by_search_and_run_by_name(use):
    found, ran = use(
        call("tool_search", query="run a shell command"),
        call("tool_call", name="terminal", arguments={"command": "echo hi"}),
    )
    assert "terminal" in [json.loads(line)["name"] for line in found.split("\n")]
    assert json.loads(ran)["output"] == "hi"


@pytest.mark.skipif(os.name == "nt", reason="POSIX permissions")
def test_a_new_home_is_private(fresh):
    fresh.env["TEKNE_HOME"] = str(fresh.root / "new")
    fresh.run("sessions", "list")
    assert (fresh.root / "new").stat().st_mode & 0o777 == 0o700
