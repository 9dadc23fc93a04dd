"""`tekne acp`, driven by the official SDK's client and by `acpx`, with a scripted model."""

import asyncio
import json
import subprocess
from base64 import b64encode
from contextlib import asynccontextmanager

import acp
import pytest
from acp import schema

from tests.support.command import PNG, PROGRAM, write
from tests.support.mcp import awkward, npm_program
from tests.support.scripted import Refuse, call, shell


class Editor:
    def __init__(self, *choices):
        self.updates, self.asked, self.choices = [], [], list(choices)

    async def session_update(self, session_id, update, **_):
        self.updates.append(update)

    async def request_permission(self, session_id, tool_call, options, **_):
        self.asked.append(tool_call)
        return schema.RequestPermissionResponse(outcome=schema.AllowedOutcome(option_id=self.choices.pop(0)))

    def of(self, kind):
        return [each for each in self.updates if each.session_update == kind]

    @property
    def text(self):
        return "".join(each.content.text for each in self.of("agent_message_chunk"))


@asynccontextmanager
async def connected(tekne, editor):
    async with acp.spawn_agent_process(editor, PROGRAM, "acp", env=tekne.env, cwd=tekne.root) as (agent, _):
        assert (await agent.initialize(acp.PROTOCOL_VERSION)).agent_capabilities.load_session
        yield agent


def words(text):
    return [schema.TextContentBlock(text=text)]


def test_a_task_with_a_plan_a_diff_permissions_and_the_editors_server_is_loaded_again(tekne, model):
    app, kept = write(tekne.work / "my app.py", "a = 1\nb = 2\n"), write(tekne.work / "build/x", "")
    settings = awkward()
    server = schema.McpServerStdio(name="odd", command=settings["command"], args=settings["args"], env=[])
    model.script(
        call("todo", todos=[{"id": "1", "content": "고치기", "status": "in_progress"}]),
        call("patch", path="my app.py", old_string="b = 2", new_string="b = 3"),
        call("mcp__odd__add", a=20, b=22),
        shell("rm -r build"),
        lambda _: shell("rm -rf build") if kept.exists() else "Too soon.",
        "Fixed.",
    )

    async def work():
        async with connected(tekne, editor := Editor("deny", "allow_once")) as agent:
            session = (await agent.new_session(cwd=str(tekne.work), mcp_servers=[server])).session_id
            link = schema.ResourceContentBlock(name="app", uri=app.as_uri())
            image = schema.ImageContentBlock(data=b64encode(PNG).decode(), mime_type="image/png")
            assert (await agent.prompt(session, [*words("Fix"), link, image])).stop_reason == "end_turn"
        assert "b = 2" in model.requests[0].text and "data:image/png" in model.requests[0].text
        assert editor.text == "Fixed." and not kept.exists() and "42" in model.requests[-1].results[2]
        assert [(each.content, each.status) for each in editor.of("plan")[0].entries] == [("고치기", "in_progress")]
        [diff] = [part for each in editor.of("tool_call_update") for part in each.content if part.type == "diff"]
        assert (diff.path, diff.old_text, diff.new_text) == (str(app), "a = 1\nb = 2\n", "a = 1\nb = 3\n")
        assert [each.tool_call_id for each in editor.asked] == [
            each.tool_call_id for each in editor.of("tool_call")[3:]
        ]
        assert "model" in [each.name for each in editor.of("available_commands_update")[0].available_commands]

        async with connected(tekne, editor := Editor()) as agent:
            assert [each.session_id for each in (await agent.list_sessions(cwd=str(tekne.work))).sessions] == [session]
            await agent.load_session(cwd=str(tekne.work), session_id=session, mcp_servers=[])
            await agent.prompt(session, words("/status"))
            await agent.prompt(session, words("And?"))
        assert editor.text.startswith("Fixed.- Conversation") and len(editor.of("tool_call")) == 5
        assert "Fixed." in model.requests[-1].text and "odd" not in (tekne.home / "config.yaml").read_text()

    asyncio.run(work())


def test_cancelling_ends_the_command_and_failures_are_told(tekne, model):
    model.script(shell("sleep 600"), Refuse(403, "no credit"))

    async def work():
        async with connected(tekne, Editor()) as agent:
            session = (await agent.new_session(cwd=str(tekne.work), mcp_servers=[])).session_id
            running = asyncio.create_task(agent.prompt(session, words("Wait.")))
            while not (tekne.sleepers() or running.done()):
                await asyncio.sleep(0.05)
            await agent.cancel(session)
            assert (await running).stop_reason == "cancelled" and not tekne.sleepers()
            with pytest.raises(acp.RequestError, match="no credit"):
                await agent.prompt(session, words("Again."))
            with pytest.raises(acp.RequestError, match="not found"):
                await agent.load_session(cwd=str(tekne.work), session_id="none", mcp_servers=[])
            with pytest.raises(acp.RequestError, match="folder"):
                await agent.new_session(cwd="nowhere", mcp_servers=[])

    asyncio.run(work())


@pytest.mark.external
def test_acpx_drives_it(tekne, model):
    doomed = write(tekne.work / "build/x", "")
    model.script(shell("rm -r build"), "지웠습니다.")
    command = [npm_program("acpx"), "--agent", f"{PROGRAM} acp", "--approve-all", "--format", "json", "exec", "Clean."]
    output = subprocess.check_output(command, cwd=tekne.work, env=tekne.env, stdin=subprocess.DEVNULL, text=True)
    methods = [json.loads(line).get("method") for line in output.splitlines()]
    assert "session/request_permission" in methods and "지웠습니다." in output and not doomed.exists()
