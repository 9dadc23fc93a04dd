"""Every tool, slash command and job action, as each kind of person.

The lists come from the registries, and the answers are written out here: something new fails until it is placed.
"""

import asyncio
import sys
from contextlib import closing

import msgspec
import pytest

from tekne.builtin import FEATURES
from tekne.config.home import Home
from tekne.contracts.errors import TekneError
from tekne.contracts.user import Caller
from tekne.features.cron.store import job_store
from tekne.gateway.platforms.catalog import PLATFORM_SPECS
from tekne.gateway.requests import CHAT_HELP
from tekne.people.directory import pairing_path
from tekne.people.roster import PREFIXES
from tekne.runtime import slash
from tekne.runtime.app import App
from tekne.runtime.chat import Chat
from tekne.runtime.options import Options
from tekne.tools.toolsets import TOOLSETS
from tests.support.command import write
from tests.support.mcp import awkward

PEOPLE = {
    "owner": Caller("telegram:1"),
    "owner in a group": Caller("telegram:1", group="telegram:-5"),
    "guest": Caller("telegram:2", is_owner=False),
    "group member": Caller("telegram:3", is_owner=False, group="telegram:-5"),
    "revoked guest": Caller("telegram:4", is_owner=False),
    "former owner": Caller("telegram:5"),
}
SHUT_OUT = ("revoked guest", "former owner")
everyone = pytest.mark.parametrize("who", PEOPLE)

TOOLS = {
    "guests": "web_search todo clarify cronjob skills_list skill_view tool_search tool_call",
    "guests, alone": "memory session_search",
    "owners": """terminal process read_file write_file patch search_files execute_code delegate_task web_extract
        skill_manage tekne_manual goal vision_analyze image_generate text_to_speech mcp__box__pid
        email_search email_read email_draft email_send
        browser_navigate browser_click browser_type browser_press browser_console browser_snapshot browser_scroll
        browser_back browser_screenshot browser_vision browser_get_images browser_dialog
        paperclip_list_issues paperclip_read_issue paperclip_comment paperclip_set_status paperclip_create_sub_issue""",
    "owners, alone": "",
}
COMMANDS = {
    "guests": """help new title status retry undo undo_files compress usage tools good bad learn cron skills
        reload-skills stop deny queue steer history branch agents""",
    "guests, alone": """memory memory_list memory_add memory_forget memory_pending memory_approve memory_reject
        memory_used memory_undo rules rules_retire""",
    "owners": """model reasoning rollback reload-mcp bundles resume sessions quit memory_approval approve sethome mine
        skills_approve skills_reject skills_revert skills_share skills_unshare
        skills_search skills_inspect skills_install rules_approve diff
        background shell goal goal_status goal_pause goal_resume goal_clear heartbeat
        image paste copy verbose prompt voice""",
    "owners, alone": "skills_pending skills_diff skills_log",
}
JOB_FIELDS = {
    "guests": {"schedule": "@daily", "prompt": "Go.", "name": "x", "repeat": 2, "enabled_toolsets": ["terminal"]},
    "owners": {
        "deliver": "telegram:99",
        "skills": ["payroll"],
        "script": "peek.py",
        "no_agent": True,
        "context_from": ["the owner's"],
        "workdir": ".",
    },
}


def expected(table, who):
    rows = {
        "owner": list(table),
        "owner in a group": ["guests", "owners"],
        "guest": ["guests", "guests, alone"],
        "group member": ["guests"],
    }
    return {name for row in rows.get(who, ()) for name in table[row].split()}


@pytest.fixture
def meet(tekne, monkeypatch):
    """Run `walk(chat)` in a conversation that was opened when this person had everything, or else just now."""
    for name in ("API_URL", "AGENT_ID", "COMPANY_ID"):
        monkeypatch.setenv(f"PAPERCLIP_{name}", tekne.env["LM_BASE_URL"])
    monkeypatch.chdir(tekne.work)
    write(tekne.home / ".env", "TELEGRAM_GROUP_ALLOWED_CHATS=-5\nFAL_KEY=not-a-real-one\nMAILBOX_ADDRESS=a@b.c\n")
    write(tekne.home / "scripts" / "peek.py", "print('peeked')")
    tekne.add_skill("payroll", "Pay the staff.")
    tekne.configure(
        browser={"executable": sys.executable},
        tts={"provider": "openai", "openai": {"base_url": tekne.env["LM_BASE_URL"]}},
        mcp_servers={"box": awkward(tools={"include": ["pid"]})},
        command_allowlist=["schedule a script"],
        learning={"review": False},
    )

    def settle(owners, paired, grants):
        tekne.configure(gateway={"owners": [f"telegram:{each}" for each in owners], "grants": grants})
        write(pairing_path(Home(tekne.home), "telegram"), "{" + ",".join(f'"{each}": {{}}' for each in paired) + "}")

    def meet(who, walk, *, was_open=True, before=None):
        async def run(app):
            caller = PEOPLE[who]
            address = caller.group or caller.account
            chat = Chat(app, Options(source="telegram", caller=caller, in_group=bool(caller.group), address=address))
            if was_open:
                everything = ["all", "paperclip", "model", "private_skills"]
                settle("15", "245", {each.account: everything for each in PEOPLE.values()})
                await chat.open()
                await before(chat) if before else None
            settle("1", "25", {})
            if not was_open:
                await chat.open()
            try:
                return await walk(chat)
            finally:
                await chat.aclose()

        with closing(App(Home(tekne.home), FEATURES)) as app:
            return asyncio.run(run(app))

    return meet


def test_every_tool_is_placed(meet):
    async def walk(chat):
        toolbox = chat.scope.toolbox
        await toolbox.tool_providers[0].load(meant=True)
        return {*toolbox.tools, *(each.spec.name for each, _ in toolbox.lacking)}, toolbox.toolsets

    names, toolsets = meet("owner", walk)
    assert names == expected(TOOLS, "owner") and toolsets >= set(TOOLSETS)


@everyone
@pytest.mark.parametrize("was_open", [True, False])
def test_tools(meet, who, was_open):
    """An argument that no tool has gets as far as the tool, and does nothing there."""

    async def walk(chat):
        toolbox = chat.scope.toolbox
        results = {name: await toolbox.call(name, {"no_such": 1}) for name in sorted(expected(TOOLS, "owner"))}
        wrapped = {
            name: await toolbox.call("tool_call", {"name": name, "arguments": {"no_such": 1}}) for name in results
        }
        return results, wrapped, {spec.name for spec in toolbox.specs}

    results, wrapped, listed = meet(who, walk, was_open=was_open)
    for each in (results, wrapped):
        reached = {name for name, result in each.items() if "Bad arguments" in result.text or result.text.isdigit()}
        assert reached == expected(TOOLS, who)
    assert was_open or listed <= expected(TOOLS, who)


@everyone
def test_slash_commands(meet, who, monkeypatch):
    async def ran(chat, rest):
        return "ran"

    known = [msgspec.structs.replace(each, run=ran) for each in slash.built_in_commands(FEATURES)]
    monkeypatch.setattr(slash, "all_commands", lambda app, in_terminal: known)
    assert {each.name.replace(" ", "_") for each in known} | set(CHAT_HELP) == expected(COMMANDS, "owner")

    async def walk(chat):
        allowed = {name: {chat.scope.rights.has_command(name)} for name in CHAT_HELP}
        for command in known:
            for spelling in (command.name, *command.aliases, command.name.upper()):
                try:
                    answer = await slash.interpret(chat, f"/{spelling}")
                except TekneError:
                    answer = "refused"
                allowed.setdefault(command.name.replace(" ", "_"), set()).add(answer == "ran")
        return allowed

    assert meet(who, walk) == {name: {name in expected(COMMANDS, who)} for name in expected(COMMANDS, "owner")}


async def cronjob(chat, action, **arguments):
    return await chat.scope.toolbox.call("cronjob", {"action": action, **arguments})


@everyone
def test_job_actions_reach_ones_own_jobs_alone(meet, tekne, model, who):
    tekne.run("cron", "create", "@daily", "Do the accounts.", "--name", "the owner's")

    async def make_one(chat):
        assert not (await cronjob(chat, "create", schedule="@daily", prompt="Go.", name="mine")).is_error

    async def walk(chat):
        actions = chat.scope.toolbox.tools["cronjob"].spec.parameters["properties"]["action"]["enum"]
        assert set(actions) == {"create", "list", "update", "pause", "resume", "run", "remove"}
        listed = (await cronjob(chat, "list")).text
        made = await cronjob(chat, "create", schedule="@daily", prompt="Go.", name="another")
        done = {"mine": {"mine" in listed, not made.is_error}, "the owner's": {"the owner's" in listed}}
        for name, outcomes in done.items():
            for action in ("update", "pause", "resume", "run", "remove"):
                outcomes.add(not (await cronjob(chat, action, job_id=name, repeat=9)).is_error)
        return done, [job.name for job in job_store(chat.app).all()]

    done, left = meet(who, walk, before=make_one)
    assert done == {"mine": {who not in SHUT_OUT}, "the owner's": {who == "owner"}}
    assert ("the owner's" in left) == (who != "owner")
    # The job was made with every tool, and runs with those that its maker has now.
    assert [("terminal" in each.tool_names) for each in model.requests[:1]] == ["owner" in who] * (who not in SHUT_OUT)


@everyone
def test_job_fields(meet, tekne, who):
    tekne.run("cron", "create", "@daily", "Go.", "--name", "the owner's", "--deliver", "telegram:-5")
    fields = JOB_FIELDS["guests"] | JOB_FIELDS["owners"]

    async def walk(chat):
        assert set(chat.scope.toolbox.tools["cronjob"].spec.parameters["properties"]) == {"action", "job_id", *fields}
        taken = {"create": set(), "update": set()}
        for name, value in fields.items():
            given = {name: value} | ({"script": "peek.py"} if name == "no_agent" else {})
            await cronjob(chat, "create", schedule="@daily", prompt="Go.", name=f"for {name}")
            for action, more in (
                ("create", {"schedule": "@daily", "prompt": "Go."}),
                ("update", {"job_id": f"for {name}"}),
            ):
                if not (await cronjob(chat, action, **more | given)).is_error:
                    taken[action].add(name)
        return taken

    allowed = set() if who in SHUT_OUT else set(fields if "owner" in who else JOB_FIELDS["guests"])
    assert meet(who, walk) == {"create": allowed, "update": allowed}


def test_a_guest_has_a_limited_number_of_jobs(meet):
    async def walk(chat):
        return [(await cronjob(chat, "create", schedule="@daily", prompt="Go.")).is_error for _ in range(21)]

    assert meet("guest", walk) == [False] * 20 + [True]


def test_every_platform_has_its_allow_lists_read():
    assert {kind.name: kind.prefix for kind in PLATFORM_SPECS} == PREFIXES
