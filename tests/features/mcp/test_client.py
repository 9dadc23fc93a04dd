"""The client against a mock server that misbehaves, driven by a scripted model."""

import json
import os
import re
import signal

import psutil
import pytest

from tests.support.command import eventually, write
from tests.support.mcp import awkward, starts
from tests.support.scripted import Refuse, call
from tests.support.terminal import Terminal


def ask(tool, /, **arguments):
    return call(f"mcp__odd__{tool}", **arguments)


def pid_in(result):
    return int(re.search(r"\b\d{2,}\b", result)[0])


def test_tools_are_found_called_and_shaped(tekne, model, use):
    tekne.configure(mcp_servers={"odd": awkward()})
    found, added, older, failed, data, picture, _, sprout = use(
        call("tool_search", query="odd add"),
        call("tool_call", name="mcp__odd__add", arguments={"a": "1.5", "b": "2"}),
        call("mcp_odd_add", a=41, b=None),
        ask("fail"),
        ask("data"),
        ask("picture"),
        ask("grow"),
        ask("sprout"),
    )
    spec = next(json.loads(line) for line in found.splitlines() if line.startswith('{"name":"mcp__odd__add"'))
    assert spec["parameters"] == {"type": "object", "properties": {"a": {"type": "number"}, "b": {"type": "integer"}}}
    names = set(re.findall(r"mcp__odd__[^\s,\"]+", found))
    assert len(names) == 15, "all four pages, and no two tools under one name"
    assert all(re.fullmatch(r"[A-Za-z0-9_]{1,64}", name) for name in names)
    assert "3.5" in added
    assert "41" in older
    assert "No such customer." in failed
    assert '{"city":"서울","degrees":3}' in data
    assert "data:image/png;base64,iVBOR" in model.requests[-1].text
    assert [path.read_bytes() for path in tekne.home.glob("cache/media/*.wav") if str(path) in picture] == [b"RIFF"]
    assert "ran sprout" in sprout
    assert starts(tekne) == 1
    assert len({(request.system, json.dumps(request["tools"])) for request in model.requests}) == 1


def test_a_model_that_takes_no_pictures_goes_on_without_them(tekne, model):
    tekne.configure(mcp_servers={"odd": awkward()})
    model.script(ask("picture"), Refuse(400, "unknown variant `image_url`, expected `text`"), ask("pid"), "Done.")
    assert "refused an image" in tekne.ask("Go.").stderr
    assert ["base64" in request.text for request in model.requests] == [False, True, False, False]
    assert "[image/png, saved as" in model.requests[-1].text


def test_a_known_server_is_offered_and_suggested_without_being_started(tekne, model):
    tekne.configure(mcp_servers={"odd": awkward(tools={"include": ["add", "pi*"], "exclude": ["add"]})})
    assert "**mcp-odd** (not started)" in tekne.ask("/tools").stdout
    assert tekne.json("mcp", "test")[0]["tools"] == ["pid", "add", "picture"]
    model.script(call("tool_search", query="add"), ask("die"))
    tekne.env["PYTHONPROFILEIMPORTTIME"] = "1"
    run = tekne.ask("Use odd to add two numbers")
    assert "- mcp-odd (3, named mcp__odd__*): pid, add, picture" in model.requests[0].system
    assert "mcp__odd__add(a?: number, b?: integer)" in model.requests[0].last
    found, left_out = model.requests[-1].results
    assert '"name":"mcp__odd__add"' in found
    assert "Unknown tool" in left_out
    assert starts(tekne) == 1
    assert "tekne.features.mcp.provider" in run.stderr
    assert "mcp.client" not in run.stderr


def test_a_hung_or_dead_server_fails_one_call_in_its_own_words_and_comes_back(tekne, use):
    tekne.configure(mcp_servers={"odd": awkward(timeout=1)})
    results = use(*map(ask, ["pid", "hang", "pid", "die", "pid", "freeze", "pid"]))
    first, hung, same, died, second, frozen, third = results
    assert "did not answer in 1 s" in hung
    assert pid_in(first) == pid_in(same), "a server that was only slow keeps its state"
    assert "데이터베이스가 사라졌습니다" in died
    assert "waiting for the database lock" in frozen
    assert len({pid_in(each) for each in (first, second, third)}) == 3
    eventually(lambda: not tekne.processes(), 10)


def test_bad_servers_cost_only_themselves(tekne, use):
    servers = {
        "odd": awkward(),
        "broken": awkward("broken"),
        "mute": awkward("mute", connect_timeout=1),
        "absent": {"command": "no-such-program"},
        "unset": awkward(env={"KEY": "${NOT_SET}"}),
        "typo": awkward(timeout="soon"),
        "empty": None,
        "off": awkward("broken", enabled=False),
    }
    tekne.configure(mcp_servers=servers)
    found, added, refused = use(call("tool_search", query="add"), ask("add", a=1, b=2), call("mcp__broken__add"))
    for words in (
        "AWKWARD_TOKEN is required",
        "mute was not ready after 1 s",
        "`no-such-program` was not found",
        "needs the variable NOT_SET",
        "`mcp_servers.typo.timeout` is not valid",
        "empty needs a `command` or a `url`",
        '"name":"mcp__odd__add"',
    ):
        assert words in found
    assert "server off" not in found
    assert "3" in added
    assert "AWKWARD_TOKEN is required" in refused
    states = {each["name"]: each["state"] for each in tekne.json("mcp", "list")}
    assert states == dict.fromkeys(servers, "failed") | {"odd": "ok", "off": "disabled"}


def test_a_server_gets_only_its_own_variables_and_its_stderr_is_logged_masked(tekne, model):
    write(tekne.home / ".env", "MY_KEY=open-sesame-42\nOTHER_TOKEN=not-for-servers\n")
    tekne.env |= {"UNRELATED": "1", "no_proxy": "*"}
    tekne.configure(mcp_servers={"odd": awkward(env={"SERVICE_KEY": "${env:MY_KEY}", "PORT": 80})})
    model.script(ask("env"))
    run = tekne.ask("Go.")
    seen = set(re.findall(r'"(\w+)"', model.requests[-1].last))
    assert {"SERVICE_KEY", "PORT", "PATH", "HOME", "no_proxy"} <= seen
    assert not {"MY_KEY", "OTHER_TOKEN", "UNRELATED", "TEKNE_HOME"} & seen
    assert "my key is" not in run.stderr
    assert "my key is [secret:MY_KEY]" in (tekne.home / "logs" / "tekne.log").read_text()


def test_reloading_takes_effect_in_the_same_conversation_and_a_server_may_ask_the_user(tekne, model):
    model.script("Hello.", ask("ask"), "Printed.", ask("pid"), "Gone.")
    terminal = Terminal(tekne)
    terminal.enter("Hi")
    terminal.wait_for("Hello.")
    tekne.configure(mcp_servers={"odd": awkward(), "broken": awkward("broken")})
    terminal.enter("/reload-mcp")
    terminal.wait_for("odd: 15 tools")
    terminal.wait_for("AWKWARD_TOKEN")
    terminal.enter("Print")
    terminal.answer("Your answer:", "1")
    terminal.answer(lambda text: "How many copies?" in text and text.rstrip().endswith("Your answer:"), "3")
    terminal.wait_for("Printed.")
    assert "mcp-odd (15" in model.requests[-1].system
    assert "Hello." in model.requests[-1].text
    assert '"content": {"copies": 3}' in model.requests[-1].last
    tekne.run("mcp", "rm", "odd")
    terminal.enter("/reload-mcp")
    terminal.enter("Again")
    terminal.wait_for("Gone.")
    assert "Unknown tool" in model.requests[-1].last
    eventually(lambda: len(tekne.processes()) == 1, 10)


def test_fifty_reloads_and_kills_leave_no_process_behind(tekne, model):
    tekne.configure(mcp_servers={"odd": awkward("helpers")})
    terminal = Terminal(tekne, rows=1000)
    for round_ in range(1, 51):
        terminal.enter("/reload-mcp")
        terminal.wait_for(lambda text, round_=round_: text.count("odd: 15 tools") == round_ and text.endswith("›"))
        server = psutil.Process(int((tekne.work / "starts.log").read_text().split()[-1]))
        family = {terminal.child.pid, server.ppid(), server.pid, *(each.pid for each in server.children(True))}
        eventually(lambda family=family: all(family & {each.pid, each.info["ppid"]} for each in tekne.processes()), 10)
        if round_ % 2:
            server.kill()
    assert starts(tekne) == 50
    terminal.enter("/quit")
    assert terminal.exit_code() == 0
    eventually(lambda: not tekne.processes(), 10)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_no_server_outlives_tekne(tekne, model, number):
    tekne.configure(mcp_servers={"odd": awkward("helpers")})
    model.script(ask("freeze"))
    process = tekne.start("chat", "-Q", "-q", "Go.")
    log = tekne.home / "logs" / "tekne.log"
    eventually(lambda: log.exists() and "database lock" in log.read_text())
    assert len(tekne.processes()) >= 5
    os.kill(process.pid, number)
    process.communicate()
    eventually(lambda: not tekne.processes(), 10)


def test_an_interrupted_call_leaves_the_server_running_for_the_next(tekne, model):
    tekne.configure(mcp_servers={"odd": awkward()})
    model.script(ask("pid"), ask("hang"), ask("add", a=40, b=2), "Added.")
    terminal = Terminal(tekne)
    terminal.enter("Wait")
    terminal.wait_for("mcp__odd__hang")
    terminal.child.sendintr()
    terminal.enter("Add")
    terminal.wait_for("Added.")
    assert "42" in model.requests[-1].last
    assert starts(tekne) == 1
