"""`tekne mcp serve`, with the official SDK as the other agent."""

import asyncio

from mcp import Client
from mcp.client.stdio import StdioServerParameters

from tests.support.command import PROGRAM, eventually, write
from tests.support.scripted import call


def as_another_agent(tekne, *calls, flags=()):
    """The tools by name, and the result of each call."""

    async def talk():
        async with Client(
            StdioServerParameters(command=PROGRAM, args=["mcp", "serve", *flags], env=tekne.env)
        ) as client:
            tools = {each.name: each for each in (await client.list_tools()).tools}
            return tools, [await client.call_tool(name, arguments) for name, arguments in calls]

    return asyncio.run(talk())


def test_another_agent_searches_skills_notes_and_history(tekne, model):
    write(tekne.home / ".env", "BANK_TOKEN=hunter2-hunter2\n")
    write(tekne.home / "memories" / "USER.md", "커피는 디카페인만 마신다\n§\nHas a cat")
    tekne.add_skill("invoices", "Send monthly invoices to clients", "Log in with hunter2-hunter2, then export.")
    model.script("The deadline is 3 March.")
    tekne.ask("When is the visa deadline?")
    tools, results = as_another_agent(
        tekne,
        ("skills_list", {"query": "send an invoice"}),
        ("skill_view", {"name": "invoices"}),
        ("memory_search", {"query": "커피"}),
        ("session_search", {"query": "visa"}),
        ("skill_view", {"name": "invoices", "file_path": "../../.env"}),
        ("skill_view", {}),
        ("terminal", {"command": "true"}),
        flags=["--with", "memory", "--with", "session_search"],
    )
    found, skill, notes, history, *_ = (each.content[0].text for each in results)
    assert [each.is_error for each in results] == [False] * 4 + [True] * 3
    assert tools["skill_view"].annotations.read_only_hint
    assert "invoices" in found
    assert "Log in with [secret:BANK_TOKEN], then export." in skill
    assert notes == "- 커피는 디카페인만 마신다"
    assert "3 March" in history
    eventually(lambda: not tekne.processes(), 10)


def test_what_another_agent_suggests_waits_for_approval(tekne):
    existing = tekne.add_skill("invoices", "Send monthly invoices to clients", "Export them as CSV.")
    new = "---\nname: receipts\ndescription: File receipts by month\n---\n\nSort them by date."
    tools, results = as_another_agent(
        tekne,
        ("skill_manage", {"action": "patch", "name": "invoices", "old_string": "CSV", "new_string": "PDF"}),
        ("skill_manage", {"action": "create", "name": "receipts", "content": new}),
        ("skill_manage", {"action": "delete", "name": "invoices"}),
        ("skill_view", {"name": "receipts"}),
    )
    assert not tools["skill_manage"].annotations.read_only_hint
    assert [each.is_error for each in results] == [False, False, False, True]
    assert "CSV" in existing.read_text()
    pending = tekne.json("skills", "pending")
    assert [(each["skill"], each["action"], each["author"]) for each in pending] == [
        ("invoices", "update", "guest"),
        ("receipts", "create", "guest"),
        ("invoices", "delete", "guest"),
    ]
    assert "another agent suggested it" in tekne.ask("Hello").stderr
    tekne.run("skills", "approve", pending[0]["id"])
    assert "Export them as PDF." in existing.read_text()


def test_tekne_is_its_own_client_and_is_offered_skills_alone_by_default(tekne, use):
    tekne.add_skill("invoices", "Send monthly invoices to clients", "Export them first.")
    server = {"command": PROGRAM, "args": ["mcp", "serve"], "env": {"TEKNE_HOME": str(tekne.home)}}
    tekne.configure(mcp_servers={"self": server})
    skill, notes = use(call("mcp__self__skill_view", name="invoices"), call("mcp__self__memory_search", query="cat"))
    assert "Export them first." in skill
    assert "Unknown tool" in notes
