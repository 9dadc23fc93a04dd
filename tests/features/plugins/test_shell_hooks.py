import json
import shlex
import sys

import pytest

from tekne.features.plugins.settings import EVENTS
from tests.support.command import write
from tests.support.scripted import call, shell
from tests.support.terminal import Terminal


@pytest.fixture
def hook(tekne):
    """Configure one hook, whose script has the event as `event`."""

    def hook(code, event="pre_tool_call", **settings):
        script = write(
            tekne.root / "my hooks" / "hook.py", f"import json, sys, time\nevent = json.load(sys.stdin)\n{code}\n"
        )
        command = shlex.join([sys.executable, str(script)])
        tekne.configure(hooks={event: [{"command": command, **settings}]})
        return command

    return hook


def test_it_runs_only_with_consent_and_for_the_tools_that_it_matches(tekne, hook, use, model):
    command = hook(
        'print("checking"); print(json.dumps({"decision": "block", "reason": json.dumps(event)}))', matcher="term.*"
    )
    model.script(shell("echo ran"), "Done.")
    assert "is off until" in tekne.ask("Go.").stderr and '"ran"' in model.requests[-1].results[0]
    assert tekne.json("hooks", "doctor")[0]["status"] == "warning"
    assert "Blocked" in use(shell("echo ran"), flags=["--accept-hooks"])[0]

    tekne.run("hooks", "accept", code=1)
    tekne.run("hooks", "accept", "--yes")
    blocked, planned = use(shell("echo $(안녕)"), call("todo"))
    event = json.JSONDecoder().raw_decode(blocked.partition("hook: ")[2])[0]
    assert (event["hook_event_name"], event["tool_name"], event["cwd"]) == (
        "pre_tool_call",
        "terminal",
        str(tekne.work),
    )
    assert event["tool_input"] == {"command": "echo $(안녕)"} and planned == '{"todos":[]}'
    assert '"decision": "block"' in tekne.run("hooks", "test", "pre_tool_call").stdout
    assert "No hook" in tekne.run("hooks", "test", "pre_tool_call", "--for-tool", "patch").stderr

    tekne.run("hooks", "revoke", command)
    assert '"ran"' in use(shell("echo ran"))[0]


def test_the_terminal_asks_once(tekne, hook, model):
    hook('print(json.dumps({"context": "It is raining."}))', "pre_llm_call")
    terminal = Terminal(tekne)
    terminal.answer("[D]eny", "o")
    terminal.enter("/quit")
    assert "pre_llm_call hook" in terminal.text and terminal.exit_code() == 0
    tekne.ask("Hello")
    assert "It is raining." in model.requests[-1].text


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("1 / 0", "exited with 1"),
        ("time.sleep(600)", "took over 3 s"),
        ("""print('{"decision": "block"')""", "cannot be read"),
    ],
)
def test_a_guard_that_fails_blocks_and_any_other_hook_only_warns(tekne, hook, model, code, said):
    tekne.configure(hooks_auto_accept=True)
    for event, is_blocked in (("post_tool_call", False), ("pre_tool_call", True)):
        hook(code.replace("1 / 0", "sys.exit('no')"), event, timeout=3)
        model.script(shell("echo ran"), "Done.")
        assert said in tekne.ask("Go.").stderr
        assert (said in model.requests[-1].results[0]) == is_blocked


def test_a_script_that_has_changed_does_not_run_and_still_guards(tekne, hook, use):
    hook("pass")
    tekne.run("hooks", "accept", "--yes")
    hook("open('ran', 'w')")
    assert "has changed since it was accepted" in use(shell("true"))[0] and not list(tekne.work.iterdir())
    assert tekne.json("hooks", "list")[0]["state"] == "changed"


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("hooks:\n  pre_tool_calls:\n    - command: guard", "looks like `hooks.pre_tool_call`"),
        ("hook:\n  pre_tool_call:\n    - command: guard", "looks like `hooks"),
        ("hooks:\n  pre_tool_call:\n    - command: guard\n      matcher: '*'", "no regular expression"),
        ("hooks:\n  pre_tool_call:\n    - comand: guard", "command"),
        ('hooks:\n  pre_tool_call:\n    - command: say "hello', "quotation"),
    ],
)
def test_a_mistake_in_a_guard_never_means_off(tekne, written, cause):
    write(tekne.home / "config.yaml", f"{(tekne.home / 'config.yaml').read_text()}{written}\n")
    error = tekne.ask("Go.", code=1).stderr
    assert cause in error and "config.yaml, line" in error


def test_every_event_can_be_configured_beside_hermess_own_keys(tekne):
    tekne.configure(
        hooks={event: ["true"] for event in (*EVENTS, "kanban_task_claimed")} | {"output_spill": {"enabled": True}}
    )
    assert {each["event"] for each in tekne.json("hooks", "list")} == set(EVENTS)
