import random
from contextlib import closing

import pytest
import yaml

from tekne.builtin import FEATURES
from tekne.config.home import Home
from tekne.runtime.app import App
from tekne.runtime.toolsets import report, switch
from tekne.tools.toolsets import ToolsetChoice
from tests.support.mcp import awkward
from tests.support.scripted import call

SOME = ("terminal", "file", "image_gen", "tts", "cronjob", "skills", "mcp-a", "mcp-b")


@pytest.mark.parametrize(
    ("wanted", "disabled", "exact", "on"),
    [
        ("hermes-cli", "", False, " ".join(SOME)),
        ("Terminal, file", "", True, "terminal file skills"),
        ("terminal", "", False, "terminal skills mcp-a mcp-b"),
        ("terminal,a", "", False, "terminal skills mcp-a"),
        ("terminal,no_mcp", "", False, "terminal skills"),
        ("creative,productivity,mcp", "", True, "image_gen tts cronjob skills mcp-a mcp-b"),
        ("all", "creative,skills,b", True, "terminal file cronjob mcp-a"),
        ("", "", False, "skills"),
    ],
)
def test_names_groups_and_servers_choose_toolsets(wanted, disabled, exact, on):
    choice = ToolsetChoice.of([wanted], [disabled], ["mcp-a", "mcp-b"], exact=exact)
    assert [name for name in SOME if choice.has(name)] == on.split()


def test_the_flag_narrows_the_tools_and_what_is_left_out_cannot_be_called(tekne, model):
    tekne.configure(mcp_servers={"odd": awkward()})
    model.script([call("terminal", command="echo hi"), call("mcp__odd__pid"), call("write_file", path="a", content="")])
    run = tekne.ask("Go.", "-t", "productivity,termnal")
    assert "Ignoring the unknown toolset termnal" in run.stderr
    assert {"read_file", "todo"} <= set(model.requests[0].tool_names)
    assert all("Unknown tool" in result for result in model.requests[-1].results)
    assert list(tekne.work.iterdir()) == []


def test_toolsets_are_switched_for_all_or_for_one_platform(tekne, model):
    def off(*flags):
        return {each["name"] for each in tekne.json("tools", "list", *flags) if each["state"] == "off"}

    tekne.configure(mcp_servers={"odd": awkward()})
    tekne.run("tools", "disable", "terminal", "creative")
    tekne.run("tools", "disable", "odd", "file", "--platform", "telegram")
    assert off() == {"terminal", "image_gen", "tts"}
    assert off("--platform", "telegram") == {"terminal", "image_gen", "tts", "file", "mcp-odd"}
    tekne.ask("Go.", "-t", "terminal,file")
    assert "terminal" not in model.requests[-1].tool_names
    tekne.run("tools", "enable", "all")
    assert off() == set()
    assert "toolsets" not in yaml.safe_load((tekne.home / "config.yaml").read_bytes())
    assert "Did you mean browser" in tekne.run("tools", "enable", "browsr", code=1).stderr


@pytest.mark.parametrize(
    "start",
    [
        {},
        {"toolsets": ["coding", "no_mcp"]},
        {"toolsets": ["file", "a"], "agent": {"disabled_toolsets": ["productivity"]}},
    ],
)
def test_a_switch_changes_what_it_names_and_nothing_else(fresh, start):
    fresh.configure(mcp_servers={"a": awkward(), "b": awkward()}, **start)
    choose = random.Random(4)
    with closing(App(Home(fresh.home), FEATURES)) as app:

        def those_on(platform):
            return {each.name for each in report(app, platform) if each.state != "off"}

        for _ in range(25):
            name, platform = (
                choose.choice(["web", "todo", "tts", "mcp-a", "mcp-b"]),
                choose.choice(["", "cli", "slack"]),
            )
            before, on = those_on(platform or "cli"), choose.random() < 0.5
            switch(app, [name], platform, on=on)
            assert those_on(platform or "cli") == (before | {name} if on else before - {name})
            assert "read_file" not in app.config.text


def test_a_platforms_list_from_hermes_is_followed_and_extended(tekne, model):
    tekne.configure(platform_toolsets={"cli": ["file", "homeassistant"]})
    assert "unknown" not in tekne.ask("Go.").stderr
    assert "terminal" not in model.requests[-1].tool_names
    tekne.run("tools", "enable", "terminal")
    tekne.ask("Go.")
    assert {"terminal", "read_file"} <= set(model.requests[-1].tool_names)
    assert "clarify" not in model.requests[-1].tool_names


def test_a_small_window_lists_fewer_tools_and_keeps_the_rest_within_reach(tekne, model, use):
    tekne.ask("Go.")
    roomy = model.requests[-1]
    tekne.configure(model={"context_length": 4096})
    (found,) = use(call("tool_search", query="search_files"))
    small = model.requests[-2]
    assert {"terminal", "read_file", "tool_search", "tool_call"} <= set(small.tool_names)
    assert all(name in small.system for name in set(roomy.tool_names) - set(small.tool_names))
    assert small.size < 4096
    assert '"name":"search_files"' in found
