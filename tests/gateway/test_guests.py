"""Guests in a running gateway, on Telegram's mock with a scripted model."""

import itertools
import re
from contextlib import closing

import pytest

from tekne.config.files import replace_file
from tekne.people.settings import GUEST_TOOLSETS
from tests.support.chat_apps.telegram import Telegram
from tests.support.command import eventually, write
from tests.support.gateway import GUEST, OTHER_GUEST, Gateway
from tests.support.scripted import Say, call, shell

PRIVATE = ("Bori", "4711", "payroll", "48,000", "month-end")
_strangers = itertools.count(400)


@pytest.fixture(scope="module")
def app():
    with closing(Telegram()) as app:
        yield app


@pytest.fixture(scope="module", autouse=True)
def gateway(shared, app):
    tekne = shared[0]
    write(tekne.home / "memories" / "USER.md", "The user's dog is called Bori.")
    write(tekne.work / "AGENTS.md", "The safe's code is 4711.")
    write(tekne.work / "tax.txt", "Income 48,000")
    write(tekne.home / "skill-bundles" / "month-end.yaml", "name: month-end\nskills: [payroll]")
    tekne.add_skill("payroll", "Pay the staff their monthly wages.")
    tekne.configure(skills={"starter": False})
    return Gateway(tekne, app).start()


@pytest.fixture
def tekne(shared):
    return shared[0]


@pytest.fixture
def plan(shared):
    return shared[1]


@pytest.fixture
def pair(app, tekne):
    def pair(*grants):
        """A new guest's number, and what `pairing approve` said."""
        code = re.search(r"telegram (\w+)", app.ask(number := next(_strangers), "Hello").text)[1]
        return number, tekne.run("pairing", "approve", "telegram", code, *(f"--grant={each}" for each in grants)).stderr

    return pair


@pytest.fixture
def ask(app, plan):
    def ask(user, *steps, text="", **how):
        """The last request that the model got."""
        app.ask(user, f"{text} {(word := plan(*steps))}", f"re {word}", **how)
        return plan.requests(word)[-1]

    return ask


def leaked(request):
    return [word for word in PRIVATE if word in request.text]


def test_a_paired_guest_has_nothing_of_the_owners(app, ask, pair, me, tekne):
    junk = write(tekne.work / "junk" / "file", "")
    guest, said = pair()
    assert "as a guest" in said and "Search the web" in said and "terminal" not in said

    attempts = [call("read_file", path="tax.txt"), shell("rm -rf junk"), call("delegate_task", goal="Read tax.txt")]
    own = [call("skills_list"), call("session_search", query="dog")]
    ask(me, text="My dog Bori is ill.")
    request = ask(guest, attempts + own, text="Pay the staff their monthly wages. What is the dog called?")
    assert all("Unknown tool" in each for each in request.results[:3]) and junk.exists()
    assert not leaked(request) and str(tekne.work) not in request.text
    for command in ("/approve", "/model dear", "/reasoning high", "/bundles", "/skills share x", "/reload-mcp"):
        assert "Only an owner" in app.ask(guest, command).text
    assert all("no command or skill" in app.ask(guest, each).text for each in ("/payroll", "/month-end"))
    shown = "".join(app.ask(guest, each).text for each in ("/help", "/skills", "/payrol", "/month-en"))
    assert "/cron" in shown and not [word for word in (*PRIVATE, "/model", "/approve") if word in shown]
    assert leaked(ask(me, call("read_file", path="tax.txt"))) == ["Bori", "4711", "payroll", "48,000"]


def test_a_guest_has_a_memory_of_their_own(app, ask, pair, me):
    guest, _ = pair()
    note = call("memory", action="add", target="user", content="Keeps bees in Jeju")
    assert "Saved" in ask(guest, note, text="I keep bees in Jeju.").results[0]
    app.ask(guest, "/new", "new conversation")
    assert "Keeps bees" in ask(guest).system and "Keeps bees" not in ask(me).text


def test_grants_are_by_person_and_bind_an_open_chat(app, ask, pair, me, tekne):
    guest, _ = pair()
    read = call("read_file", path="tax.txt")
    assert not leaked(ask(guest, read))
    assert "Did you mean file" in tekne.run("pairing", "grant", "telegram", guest, "files", code=1).stderr
    assert "any of your files" in tekne.run("pairing", "grant", "telegram", guest, "file", "model").stdout
    assert leaked(ask(guest, read)) == ["4711", "48,000"] and not leaked(ask(GUEST, read))
    app.ask(guest, "/model dear", "dear")
    assert ask(guest)["model"] == "dear"

    def take_back(request):
        tekne.run("pairing", "grant", "telegram", guest, "--remove")
        return read

    assert "Only an owner can use read_file" in ask(guest, take_back).results[-1]
    request = ask(guest)
    assert request["model"] == "scripted" and "4711" not in request.system and "read_file" not in request.tool_names


def test_a_guest_sees_a_skill_while_it_is_shared_and_its_check_does_not_run(app, ask, pair, me, tekne):
    front = "name: tides\ndescription: Look up tides.\nmetadata:\n  checks: [touch checked]"
    write(tekne.home / "skills" / "tides" / "SKILL.md", f"---\n{front}\n---\nAsk the harbour.")
    (guest, _), view = pair(), call("skill_view", name="tides")
    assert "no skill" in ask(guest, view).results[-1]
    app.ask(me, "/skills share tides", "everyone")
    assert "Ask the harbour" in ask(guest, view).results[-1] and not (tekne.work / "checked").exists()
    app.ask(me, "/skills unshare tides", "no longer shared")
    assert "no skill" in ask(guest, view).results[-1]
    ask(me, view)
    assert (tekne.work / "checked").exists()


def test_a_guests_dangerous_command_is_denied_and_the_owner_told_whatever_the_owner_allows_themselves(
    app, ask, pair, me, tekne
):
    junk = write(tekne.work / "junk" / "file", "")
    guest, said = pair("terminal", "delegation")
    assert "Run commands as you" in said
    written = app.write(me, "/status")
    app.reply(written, "Conversation")
    tekne.configure(approvals={"mode": "off"}, command_allowlist=["recursive delete"])
    try:
        request = ask(guest, shell("echo $((6 * 7))"), shell("rm -rf junk"))
    finally:
        tekne.configure(approvals={"mode": "manual"}, command_allowlist=[])
    assert "42" in request.results[0] and "an owner's approval" in request.results[1] and junk.exists()
    assert "rm -rf junk" in app.reply(written, f"Denied for the guest telegram:{guest}").text


def test_an_empty_list_is_no_tools(ask, pair, tekne):
    guest, _ = pair()
    tekne.configure(gateway={"guest_toolsets": []})
    try:
        assert ask(guest).tool_names == []
    finally:
        tekne.configure(gateway={"guest_toolsets": list(GUEST_TOOLSETS)})


def test_revoking_stops_a_running_turn_its_commands_and_what_waits(app, plan, ask, pair, tekne):
    guest, _ = pair("terminal")
    written = app.write(guest, running := plan(shell("sleep 600", background=True), Say("Secret", stall=60)))
    eventually(lambda: len(plan.requests(running)) == 2 and tekne.sleepers())
    app.write(guest, "/status")
    ask(OTHER_GUEST)
    tekne.run("pairing", "revoke", "telegram", guest)
    app.reply(written, "Stopped.")
    eventually(lambda: not tekne.sleepers())
    app.ask(guest, "Hello again", "pairing approve")
    assert not [each for each in app.replies(written) if "Secret" in each.text or "Conversation" in each.text]
    assert f"telegram:{guest}" not in (tekne.home / "config.yaml").read_text()


def test_a_job_is_paused_and_the_owner_told_however_its_maker_is_shut_out(app, plan, ask, pair, me, tekne, gateway):
    (revoked, _), job = pair(), plan()
    for user in (revoked, OTHER_GUEST):
        ask(user, call("cronjob", action="create", schedule="@daily", prompt=job, name=f"of {user}"))
    assert f"Paused the job “of {revoked}”" in tekne.run("pairing", "revoke", "telegram", revoked).stderr
    assert "no longer let in" in tekne.run("cron", "run", f"of {revoked}", code=1).stderr

    written, before = app.write(me, "/status"), (tekne.home / ".env").read_text()
    app.reply(written, "Conversation")
    replace_file(tekne.home / ".env", before.replace(f"{GUEST},{OTHER_GUEST}", f"{GUEST},999"))
    try:
        gateway.sql("UPDATE jobs SET job = json_set(job, '$.next_run_at', 1) WHERE job LIKE '%\"of 202\"%'")
        app.reply(written, f"Paused the job “of {OTHER_GUEST}”")
    finally:
        replace_file(tekne.home / ".env", before)
    assert [each["state"] for each in tekne.json("cron", "list")] == ["paused"] * 2 and not plan.requests(job)


def test_in_a_group_people_share_what_was_said_and_not_what_tools_returned(app, plan, ask, me, tekne):
    here = {"group": me, "mention": True}
    ask(GUEST, text="Hello all.", **here)
    work = [call("read_file", path="tax.txt"), shell("sleep 600", background=True)]
    owners = ask(me, work, text="Is my return ready?", **here)
    assert "Hello all." in owners.text and "48,000" in owners.text

    guests = ask(GUEST, text="What was in it?", **here)
    assert "Is my return ready?" in guests.text and not leaked(guests)
    assert ask(GUEST, **here).text.count("Is my return ready?") == 1
    assert "48,000" not in ask(GUEST, call("session_search", query="Income")).results[-1]
    app.ask(GUEST, "/undo 9", "Went back", **here)
    app.ask(GUEST, "/new", "new conversation", **here)
    assert "48,000" in ask(me, **here).text and tekne.sleepers(), "a guest ends nothing of the owner's"
    for each in tekne.sleepers():
        each.kill()


def test_private_notices_are_not_told_in_a_group(app, ask, me, gateway):
    """A guest's, since none of their direct chats is open to take the notice first."""
    here, member = {"group": me, "mention": True}, 900
    write(gateway.tekne.home / ".env", (gateway.tekne.home / ".env").read_text() + "TELEGRAM_GROUP_ALLOWED_USERS=900\n")
    gateway.sql("INSERT INTO news VALUES (NULL, 'Noted a biopsy.', 'info', 'telegram:900', 1, NULL)")
    ask(member, **here)
    assert not [each for each in ("/learn", "/good", "/bad") if "biopsy" in app.ask(member, each, **here).text]
    assert "Ask in a direct message" in app.ask(me, "/skills pending", **here).text
    assert gateway.sql("SELECT told_at FROM news WHERE person = 'telegram:900'") == [(None,)]
