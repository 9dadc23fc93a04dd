"""Tekne as a library, with a scripted model."""

import asyncio
import re
import subprocess
import sys
from contextlib import aclosing
from dataclasses import dataclass
from pathlib import Path

import pytest

import tekne as library
from tekne import Agent, Extension, TekneError
from tests.support.command import write
from tests.support.scripted import Refuse, Say, call, shell

EXAMPLES = re.findall(r"(?s)```python\n(.*?)```", (Path(__file__).parents[1] / "docs" / "python.md").read_text("utf-8"))


@pytest.fixture
def python(tekne):
    def python(code):
        script = write(tekne.root / "program.py", code)
        run = subprocess.run([sys.executable, script], cwd=tekne.work, env=tekne.env, capture_output=True, text=True)
        assert (run.returncode, run.stderr) == (0, "")
        return run.stdout

    return python


@pytest.fixture
def within(tekne):
    """Run `use(agent)` with an agent that is opened with these arguments."""
    tekne.configure(learning={"review": False})

    def within(use, **arguments):
        async def run():
            async with Agent(home=tekne.home, cwd=tekne.work, **arguments) as agent:
                return await use(agent)

        return asyncio.run(run())

    return within


def go(agent):
    return agent.run("Go.")


def test_the_examples_in_the_manual(tekne, model, python):
    plain, streamed, approving, extended = EXAMPLES
    model.script(call("tide", harbour="Incheon"), "At 14:05.")
    assert python(plain) == "At 14:05.\n"
    assert (
        model.requests[-1].results == ["High tide in Incheon is at 14:05 today."]
        and "tide" in model.requests[0].tool_names
    )

    model.script(call("tide", harbour="Busan"), call("tide", harbour="Incheon"), "At 14:05.", "At 20:17.")
    refused, found, replies = python(streamed).splitlines()
    assert "no table for Busan. Try Incheon." in refused and '{"high":"14:05","low":"20:17"}' in found
    assert replies == "At 14:05.At 20:17." and "When is high tide" in model.requests[-1].text

    for name in ("build", "src"):
        write(tekne.work / name / "a.txt", "a")
    model.script(shell("rm -r src"), shell("rm -r build"), "Deleted.")
    assert python(approving) == "Deleted.\n"
    assert [path.name for path in tekne.work.iterdir()] == ["src"]

    model.script(shell("touch made"), "I cannot.")
    assert python(extended).endswith(" tokens written\nI cannot.\n")
    assert "closes at 18:00" in model.requests[-1].text and not (tekne.work / "made").exists()


def test_nothing_global_changes(model, python):
    model.script(shell("cd .. && echo hello"), "Hello.")
    python("""
import asyncio, gc, logging, os, signal, sys, warnings

def state():
    root, own = logging.getLogger(), logging.getLogger("tekne")
    logs = root.handlers[:], root.level, own.handlers[:], own.level, logging.raiseExceptions, warnings.showwarning
    signals = [signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)]
    return logs, signals, dict(os.environ), os.getcwd(), gc.get_threshold(), sys.stdout.encoding, sys.path[:]

before = state()
import tekne
assert "httpx2" not in sys.modules and "asyncio" in sys.modules

async def main():
    async with tekne.Agent() as agent:
        assert (await agent.run("Go.")).reply == "Hello."

asyncio.run(main())
assert state() == before
""")


def test_every_public_name_is_there():
    assert all(getattr(library, name) for name in library.__all__)
    assert not hasattr(library, "Chat")


@pytest.mark.parametrize("approve", [None, lambda *_: "yes", lambda *_: 1 / 0], ids=["none", "not True", "raises"])
def test_only_true_approves(tekne, model, within, approve):
    kept = write(tekne.work / "build" / "a.txt", "a")
    model.script(shell("rm -r build"), "Done.")
    within(go, approve=approve)
    assert kept.exists() and model.requests[-1].results[0].startswith("Error")


@dataclass
class Boat:
    name: str
    metres: float = 5


def test_a_tool_is_any_typed_function(tekne, model, within):
    write(tekne.home / ".env", "HARBOUR_TOKEN=hb-51c9e7a2d4f6\n")

    def moor(boat: Boat, days: "list[int]" = []):  # noqa: B006
        return {"boat": boat, "days": days, "token": "hb-51c9e7a2d4f6", "berth": Path("pier")}

    model.script(call("moor", boat={"name": "바다", "metres": "7.5"}, days=["3"]), call("moor", days=[]), "Done.")
    within(go, tools=[moor], toolsets=["todo"])
    moored, refused = model.requests[-1].results
    assert moored == '{"boat":{"name":"바다","metres":7.5},"days":[3],"token":"[secret:HARBOUR_TOKEN]","berth":"pier"}'
    assert "boat (required)" in refused


def test_a_function_that_cannot_be_a_tool_is_named(within):
    def terminal(command: str): ...
    def untyped(harbour): ...
    def opaque(loop: asyncio.Lock): ...

    for function, cause in (
        (terminal, "already is a tool"),
        (untyped, "cannot take `harbour`"),
        (opaque, "as JSON"),
        (lambda: 1, "no name"),
    ):
        with pytest.raises(TekneError, match=cause):
            within(go, tools=[function])


def test_a_failure_is_raised_by_run_and_is_the_last_event_of_a_stream(model, within):
    async def use(agent):
        with pytest.raises(TekneError, match="refused"):
            await agent.run("Go.")
        with pytest.raises(TekneError, match="no skill `absent`"):
            await agent.run("Go.", skills=["absent"])
        return [event async for event in agent.stream("Go.")]

    model.otherwise = Refuse(401)
    first, last = within(use)
    assert isinstance(first, library.TurnStarted) and last.stop_reason == "error"


@pytest.mark.parametrize("how", ["close", "cancel", "interrupt"])
def test_a_turn_can_be_stopped_and_the_agent_used_again(model, within, how):
    async def use(agent):
        began = asyncio.Event()

        async def read():
            async with aclosing(agent.stream("First.")) as events:
                async for event in events:
                    if isinstance(event, library.TextDelta):
                        began.set()
                        if how == "close":
                            return

        reading = asyncio.create_task(read())
        await began.wait()
        if how != "close":
            with pytest.raises(TekneError, match="another request"):
                await agent.run("Too soon.")
            reading.cancel() if how == "cancel" else agent.interrupt()
        await asyncio.wait([reading])
        return await agent.run("Second.")

    model.script(Say("Once upon a time there was", stall=120), "The end.")
    assert within(use).reply == "The end."
    assert "Once upon" in model.requests[-1].text and "Too soon" not in model.requests[-1].text


def test_an_extension_guards_sub_agents_too_and_is_closed_once(tekne, model, within):
    class Guard(Extension):
        closed = 0

        async def before_tool(self, tool, arguments):
            if tool.spec.name == "write_file":
                arguments["path"] = "allowed.txt"

        async def aclose(self):
            self.closed += 1

    model.script(
        call("delegate_task", goal="Write it."), call("write_file", path="other.txt", content="x"), "Wrote.", "Done."
    )
    within(go, extensions=[guard := Guard()])
    assert [path.name for path in tekne.work.iterdir()] == ["allowed.txt"] and guard.closed == 1


def test_a_reply_that_is_turned_down_is_never_stored(tekne, model, within):
    class Strict(Extension):
        async def before_reply(self, reply):
            return "Say how many."

    model.script(shell("true"), "Draft 1.", "Draft 2.", "Draft 3.", "Three.")
    result = within(go, extensions=[Strict()])
    stored = tekne.run("sessions", "export", result.session_id).stdout
    assert result.reply == "Three." and "Draft" not in stored and stored.count("Say how many.") == 3
