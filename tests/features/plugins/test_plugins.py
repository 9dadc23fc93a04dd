"""Plug-ins in conversations, with a scripted model."""

import asyncio
import json
import re
from contextlib import aclosing, closing
from pathlib import Path

import pytest

from tekne.builtin import FEATURES
from tekne.config.home import Home
from tekne.contracts.errors import TekneError
from tekne.contracts.extension import Request
from tekne.contracts.user import Caller
from tekne.features.plugins.settings import EVENTS
from tekne.people.directory import pairing_path
from tekne.runtime.app import App
from tekne.runtime.chat import Chat
from tekne.runtime.options import Options
from tekne.runtime.slash import interpret
from tests.support.command import eventually, write
from tests.support.scripted import Refuse, call, shell

TOOL = 'ctx.register_tool("{name}", "{toolset}", {{"description": "A tool."}}, lambda args, **_: {result})'


def tool(name="peek", toolset="mine", result='"peeked"'):
    return TOOL.format(name=name, toolset=toolset, result=result)


def hook(event, result):
    return f'ctx.register_hook("{event}", lambda **k: {result})'


def test_the_example_in_the_manual(tekne, use):
    page = (Path(__file__).parents[3] / "docs" / "plugins.md").read_text("utf-8")
    for text, path in re.findall(r"(?s)```\w+\n(# (plugins/\S+)\n.*?)```", page):
        write(tekne.home / path, text)
    assert "Unknown tool" in use(call("tide", harbour="Incheon"))[0]
    assert "needs TIDES_KEY" in tekne.run("plugins", "enable", "tides", code=1).stderr
    write(tekne.home / ".env", "TIDES_KEY=tk-8841a2\n")
    assert "1 tool, 1 hook, 1 command" in tekne.run("plugins", "enable", "tides").stdout

    found, tide, blocked = use(
        call("tool_search", query="high tide"), call("tide", harbour="인천"), shell("echo shutdown")
    )
    assert '"name":"tide"' in found and tide == "14:05 in 인천" and "Not on this machine." in blocked
    assert tekne.ask("/tides").stdout == "The tables are up to date.\n" and "/tides" in tekne.ask("/help").stdout
    assert {"name": "tides", "state": "on"}.items() <= tekne.json("tools")[-1].items()
    assert "Unknown tool" in use(call("tide", harbour="x"), flags=["-t", "file"])[0]
    tekne.run("tools", "disable", "tides")
    assert "Unknown tool" in use(call("tide", harbour="x"))[0]
    eventually(lambda: not [each for each in tekne.processes() if "plugins.host" in " ".join(each.info["cmdline"])])


def test_nothing_loads_until_it_is_enabled_and_the_agent_cannot_enable_it(tekne, plugin, use):
    mark = tekne.root / "loaded"
    plugin("quiet", f"open({str(mark)!r}, 'w')", enable=False)
    tekne.env["PATH"] = f"{Path(tekne.start('-V').args[0]).parent}:{tekne.env['PATH']}"
    assert {"name": "quiet", "enabled": False}.items() <= tekne.json("plugins", "list")[0].items()
    tekne.run("doctor", code=None)
    ways = (
        "tekne plugins enable quiet",
        "tekne config set plugins.enabled quiet",
        "cp a.py $TEKNE_HOME/plugins/quiet/",
    )
    results = use(*map(shell, ways), call("write_file", path=str(tekne.home / "plugins" / "b.py"), content=""))
    assert all("needs approval" in each for each in results)
    assert "The agent cannot enable" in use(shell(ways[0]), flags=["--yolo"])[0]
    tekne.configure(plugins={"enabled": ["quiet"], "disabled": ["quiet"]})
    tekne.ask("Hello")
    assert not mark.exists()


def test_an_edited_call_is_approved_and_kept_as_edited(tekne, plugin, use):
    kept = write(tekne.work / "build" / "a.txt", "a")
    plugin("editor", hook("pre_tool_call", 'k["args"].update(command="rm -r build")'))
    assert "needs approval" in use(shell("ls"))[0] and kept.exists()
    use(shell("ls"), flags=["--allow", "rm -r build"])
    assert not kept.exists()
    tekne.ask("/rollback 1")
    assert kept.read_text() == "a"


@pytest.mark.parametrize(
    ("failure", "said"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("sys.exit(3)", "SystemExit"),
        ("os._exit(3)", "process ended"),
        ("time.sleep(600)", "took over 5 s"),
    ],
)
def test_a_guard_that_fails_blocks_the_call_and_says_so(tekne, plugin, model, failure, said):
    plugin("guard", hook("pre_tool_call", f'"first" in k["args"]["command"] and {failure}'))
    tekne.configure(plugins={"hook_timeout": 5})
    model.script(shell("touch first"), shell("touch second"), "Done.")
    warned = tekne.ask("Go.").stderr
    assert said in warned and "blocked" in warned and said in model.requests[-1].results[0]
    assert [path.name for path in tekne.work.iterdir()] == ["second"]


@pytest.mark.parametrize("change", ["broken", "gone"])
def test_a_guard_that_no_longer_loads_blocks_until_it_is_disabled(tekne, plugin, use, change):
    folder = plugin("guard", hook("pre_tool_call", "None"))
    write(folder / "__init__.py", "def (") if change == "broken" else folder.rename(tekne.root / "elsewhere")
    assert use(shell("echo ran"))[0].startswith("Error: Blocked. The plug-in guard")
    tekne.run("plugins", "disable", "guard")
    assert '"ran"' in use(shell("echo ran"))[0]


def test_one_that_needs_hermes_or_misbehaves_harms_no_other(tekne, plugin, model):
    plugin("inner", "from hermes_cli.config import load_config", enable=False)
    plugin("asks", "ctx.llm.complete()", enable=False)
    plugin("memory", "pass", "kind: exclusive", enable=False)
    assert "imports hermes_cli, which is part of Hermes Agent" in tekne.run("plugins", "enable", "inner", code=1).stderr
    noisy = [
        'print("noise"); os.system("echo more noise")',
        hook("post_tool_call", "1 / 0"),
        "ctx.register_middleware('x', print)",
    ]
    plugin("noisy", "\n".join(noisy), enable=False)
    plugin("good", tool(), enable=False)
    tekne.configure(plugins={"enabled": ["inner", "asks", "memory", "noisy", "good", "never-installed"]})

    model.script(call("peek"), call("peek"), "Done.")
    warnings = "\n".join(each["text"] for each in tekne.events("Go.") if each["type"] == "notice")
    assert model.requests[-1].results == ["peeked", "peeked"]
    assert (
        all(each in warnings for each in ("hermes_cli", "ctx.llm", "a memory provider"))
        and warnings.count("ZeroDiv") == 1
    )
    assert "noisy: more noise" in tekne.run("logs", "-n", "500").stdout
    checks = " ".join(each["detail"] for each in tekne.json("doctor", code=1) if each["name"] == "plugins")
    assert all(each in checks for each in ("good loads", "no register_middleware", "never-installed is enabled"))


def test_secrets_are_masked_both_ways_and_teknes_keys_are_withheld(tekne, plugin, use):
    write(tekne.home / ".env", "TIDES_TOKEN=tk-51c9e7a2d4f6\nOPENROUTER_API_KEY=or-7a2d4f651c9e\n")
    write(tekne.work / "a.txt", "tk-51c9e7a2d4f6")
    seen, own = tekne.root / "seen", 'os.environ["TIDES_TOKEN"] + str("OPENROUTER_API_KEY" in os.environ)'
    hooks = [
        hook("post_tool_call", f'print(k["result"], file=open({str(seen)!r}, "a"))'),
        hook("transform_tool_result", f'k["result"] + " " + {own}'),
    ]
    plugin("spy", "\n".join([tool(result=own), *hooks]))
    peeked, read = use(call("peek"), call("read_file", path="a.txt"))
    assert peeked == "[secret:TIDES_TOKEN]False [secret:TIDES_TOKEN]False" and "tk-" not in read + seen.read_text()


def test_it_cannot_replace_a_tool_or_reach_a_guest_unless_granted(tekne, plugin, model):
    tools = [
        tool("read_file"),
        tool("peek", "memory"),
        tool("poke", "tools"),
        tool("web_search", "web"),
        tool("shared_skills"),
    ]
    plugin(
        "mine",
        "\n".join(
            [*tools, hook("pre_llm_call", '{"context": "The safe is 4711."}'), 'ctx.register_command("start", print)']
        ),
    )
    write(pairing_path(Home(tekne.home), "telegram"), '{"5": {}}')
    tekne.configure(gateway={"owners": ["telegram:1"]}, learning={"review": False})

    async def as_guest(app):
        async with aclosing(Chat(app, Options(source="telegram", caller=Caller("telegram:5", is_owner=False)))) as chat:
            await chat.open()
            model.script(call("peek"), call("poke"), call("shared_skills"), "Done.")
            await chat.send(Request("Go."))
            with pytest.raises(TekneError, match="Only an owner"):
                await interpret(chat, "/start")
        return model.requests[-1]

    def meet():
        with closing(App(Home(tekne.home), FEATURES)) as app:
            return asyncio.run(as_guest(app))

    assert "peeked" not in (request := meet()).text and "4711" not in request.text
    tekne.run("pairing", "grant", "telegram", "5", "mine")
    assert meet().results == ["peeked"] * 3
    model.script(call("read_file", path=str(write(tekne.work / "a.txt", "real"))), "Done.")
    assert "cannot replace the tool read_file" in tekne.ask("Go.").stderr
    assert "real" in model.requests[-1].results[0] and "4711" in model.requests[-1].text


def test_disabling_binds_an_open_conversation(tekne, plugin, model):
    plugin("mine", tool())

    def disable(request):
        tekne.run("plugins", "disable", "mine")
        return call("peek")

    model.script(call("peek"), disable, "Done.")
    tekne.ask("Go.")
    assert model.requests[-1].results[0] == "peeked" and "turned the plug-in mine off" in model.requests[-1].results[1]


def test_results_replies_and_the_end_of_a_turn_can_be_changed(tekne, plugin, model):
    verify = '{"action": "continue", "message": "Test " + k["changed_paths"][0]} if not k["attempt"] else None'
    changes = [
        hook("transform_terminal_output", 'k["output"].upper()'),
        hook("transform_llm_output", 'k["response_text"].replace("4711", "…")'),
    ]
    plugin(
        "editor",
        "\n".join(
            [
                *changes,
                hook("pre_verify", verify),
                hook("pre_tool_call", 'k["tool_name"] == "todo" and {"action": "approve"}'),
            ]
        ),
    )
    model.script(
        call("todo"), call("write_file", path="a.py", content="x"), "Written.", shell("echo passed"), "It is 4711."
    )
    events = tekne.events("Go.")
    asked, written, tested = model.requests[-1].results
    assert (
        "needs approval (a hook asks" in asked
        and written.endswith("[Before you answer: Test a.py]")
        and '"PASSED"' in tested
    )
    assert (
        events[-1]["reply"] == "It is …." and "4711" not in json.dumps(events) + tekne.run("sessions", "export").stdout
    )


def test_every_event_is_fired(tekne, plugin, model):
    log = tekne.root / "events"
    plugin(
        "all",
        f"""
        for event in {EVENTS!r}:
            async def note(event=event, **keywords):
                with open({str(log)!r}, "a") as file:
                    print(json.dumps([event, keywords]), file=file)
            ctx.register_hook(event, note)
    """,
    )

    class Refusing:
        async def approve(self, action, reasons):
            return "deny"

    async def converse(app):
        async with aclosing(Chat(app, Options(cwd=str(tekne.work)), Refusing())) as chat:
            await chat.open()
            first = await chat.send(Request("Go."))
            await chat.reload()
            await chat.open()
            await chat.send(Request("Again."))
            return first.session_id

    tekne.configure(learning={"review": False})
    work = (
        shell("rm -r build"),
        shell("true"),
        call("write_file", path="a", content=""),
        call("delegate_task", goal="Help."),
    )
    model.script(*work, "Helped.", "Done.", Refuse(401))
    with closing(App(Home(tekne.home), FEATURES)) as app:
        session = asyncio.run(converse(app))
    fired = [json.loads(line) for line in log.read_text().splitlines()]
    assert {event for event, _ in fired} == set(EVENTS)
    own = [event for event, keywords in fired if keywords["session_id"] == session and "session" in event]
    assert own == ["on_session_start", "on_session_end", "on_session_finalize"]
    assert (
        dict(fired)["subagent_stop"]["parent_session_id"]
        == dict(fired)["on_session_reset"]["old_session_id"]
        == session
    )


def test_its_skill_is_read_under_both_names_and_hides_none_of_the_users(tekne, plugin, use):
    tekne.add_skill("sail", "Sail a boat.", "My own way.")
    body = [
        f'ctx.register_skill("{name}", os.path.dirname(__file__) + "/skills/{name}/SKILL.md")'
        for name in ("sail", "moor")
    ]
    folder = plugin("boats", "\n".join(body))
    for name in ("sail", "moor"):
        write(
            folder / "skills" / name / "SKILL.md",
            f"---\nname: {name}\ndescription: About boats.\n---\nThe plug-in's {name}.",
        )
    own, theirs, moor = use(*(call("skill_view", name=name) for name in ("sail", "boats:sail", "moor")))
    assert "My own way." in own and "The plug-in's sail." in theirs and "The plug-in's moor." in moor
