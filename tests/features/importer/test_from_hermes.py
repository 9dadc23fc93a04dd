import json
import shutil
import sqlite3
from contextlib import closing

import pytest
import yaml

from tests.support.command import write
from tests.support.hermes import SKILL, make_hermes_home
from tests.support.terminal import Terminal

# Only some of Hermes's columns, and some that a later version might add.
TABLES = """
    PRAGMA journal_mode = WAL;
    CREATE TABLE sessions (id TEXT, source TEXT, user_id TEXT, started_at REAL, mood TEXT);
    CREATE TABLE messages (id INTEGER PRIMARY KEY, session_id TEXT, role TEXT, content TEXT, tool_calls TEXT,
        active INTEGER DEFAULT 1, compacted INTEGER DEFAULT 0, sentiment BLOB);
"""


@pytest.fixture
def hermes(fresh):
    return fresh.root / "user" / ".hermes"


def contents(folder):
    return {path: path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*")}


def move(tekne, *flags, code=0):
    return {row["what"]: row for row in tekne.json("import", "hermes", "--yes", *flags, code=code)}


def add_session(database, session_id, messages, source="cli", user=None):
    database.execute("INSERT INTO sessions VALUES (?, ?, ?, 1700000000, 'calm')", (session_id, source, user))
    add_messages(database, session_id, messages)


def add_messages(database, session_id, messages):
    for role, content, more in ((*each, {})[:3] for each in messages):
        fields = {"session_id": session_id, "role": role, "content": content} | more
        database.execute(
            f"INSERT INTO messages ({','.join(fields)}) VALUES ({','.join('?' * len(fields))})", [*fields.values()]
        )
    database.commit()


@pytest.mark.external
def test_a_home_that_hermes_made_comes_over_whole_and_only_once(fresh, model):
    hermes, session = make_hermes_home(fresh.root / "user", model, fresh.env["PATH"])
    before = contents(hermes)
    expected = {".env": 1, "config": 3, "SOUL.md": 1, "skills": 2, "bundles": 1, "memories": 1, "sessions": 1}
    expected |= {"scripts": 0, "cron jobs": 3, "paired users": 1, "plug-ins": 0, "other": 0}

    assert {what: row["imported"] for what, row in move(fresh, "--dry-run").items()} == expected
    assert not contents(fresh.home)
    assert {what: row["imported"] for what, row in move(fresh).items()} == expected
    assert {what: row["already_here"] for what, row in move(fresh).items()} == expected
    assert contents(hermes) == before

    skills = {each["name"]: each for each in fresh.json("skills", "list")}
    assert skills["fill-forms"]["source"] == "hub"
    assert (skills["deploy-staging"]["pinned"], skills["deploy-staging"]["record"]) == (True, "3 uses")
    assert [job["state"] for job in fresh.json("cron", "list", "--all")] == ["paused"] * 3
    assert [(each["user"], each["state"]) for each in fresh.json("pairing", "list")] == [("777", "approved")]
    assert (fresh.home / "config.yaml").read_text().startswith("# My settings")
    assert (fresh.home / ".env").stat().st_mode & 0o077 == 0

    fresh.ask("/release 계속해 줘", "--resume", session)
    request = model.requests[-1]
    assert "존댓말" in request.system and "staging port is 8443" in request.results[0]
    assert request["messages"][2]["tool_calls"][0]["function"]["name"] == "terminal"
    assert "[secret:DEPLOY_TOKEN]" in request.text and "Do it step by step" in request.last


def test_sessions_come_from_a_running_newer_hermes_and_resume_validly(tekne, model, hermes):
    write(hermes / ".env", "TELEGRAM_ALLOWED_USERS=1\n")
    flat_calls = json.dumps([{"name": "web_search", "arguments": {"query": "a"}}, {"name": "terminal"}])
    parts = "\0json:" + json.dumps([{"type": "text", "text": "See this"}, {"type": "image_url"}])
    with closing(sqlite3.connect(hermes / "state.db")) as running:
        running.executescript(TABLES)
        history = [
            ("user", "Summarised away: okapi", {"active": 0, "compacted": 1}),
            ("user", "Taken back: okapi", {"active": 0}),
            ("user", parts),
            ("assistant", None, {"tool_calls": flat_calls}),
            ("tool", "found it"),
            ("assistant", "Done"),
        ]
        add_session(running, "old", history)
        add_session(running, "mine", [("user", "my okapi")], "telegram", "1")
        add_session(running, "guest", [("user", "a guest's okapi")], "telegram", "2")
        add_session(running, "broken", [("assistant", "", {"tool_calls": "{oops"})])
        first = move(tekne)["sessions"]
        add_messages(running, "mine", [("assistant", "said later")])
        second = move(tekne)["sessions"]

    assert (first["imported"], second["imported"], second["already_here"]) == (3, 1, 2)
    assert first["left_behind"][0].startswith("broken:")
    assert {hit["text"] for hit in tekne.json("sessions", "search", "okapi")} == {"Summarised away: okapi", "my okapi"}
    tekne.ask("Continue", "--resume", "old")
    _, asked, calling, *results, _, _ = model.requests[-1]["messages"]
    assert asked["content"] == "See this\n[image_url]"
    assert [each["tool_call_id"] for each in results] == [each["id"] for each in calling["tool_calls"]]


def test_what_tekne_has_is_kept_and_what_cannot_come_is_named(tekne, hermes):
    ours = yaml.safe_load((tekne.home / "config.yaml").read_text())["model"]
    write(tekne.home / ".env", "SHARED=our-own-value")
    tekne.add_skill("deploy", "Ours")
    tekne.run("memory", "add", "The editor is vim.")
    config = (
        "model: {default: theirs, api_key: sk-theirs}\nagent: {max_turns: 7}\napprovals: {mode: psychic}\nnovel: 1\n"
    )
    write(hermes / "config.yaml", f"\ufeff{config}".replace("\n", "\r\n"))
    write(hermes / ".env", "\ufeffSHARED=their-value\r\nnot a line\r\nNEW_TOKEN='two words'\r\n")
    write(hermes / "memories/MEMORY.md", "\ufeffThe editor is emacs.\r\n§\r\nThe token is two words\r\n")
    for name in ("deploy", "plan"):
        write(hermes / f"skills/mine/{name}/SKILL.md", SKILL.format(name))
    write(hermes / "skills/.usage.json", "{not json")
    write(hermes / "auth.json", "{}")
    write(hermes / "profiles/work/config.yaml", "")
    lunar = {"id": "a", "name": "moon", "prompt": "x", "schedule": {"kind": "lunar"}}
    signal = {"id": "b", "prompt": "x", "schedule": {"kind": "interval", "minutes": 5}, "deliver": "signal", "new": 1}
    write(hermes / "cron/jobs.json", json.dumps({"jobs": [lunar, signal]}))
    write(hermes / "state.db", "no database")

    report = tekne.run("import", "hermes", "--yes", code=1).stdout
    named = ("SHARED has", "Line 2", "approvals.mode", "model is set", "deploy is different", "usage.json", "`lunar`")
    assert [
        each for each in (*named, "`signal`", "auth.json", "-p work", "not a database", "novel") if each not in report
    ] == []
    assert "their-value" not in report and report.splitlines()[-1].startswith("other")
    merged = yaml.safe_load((tekne.home / "config.yaml").read_text())
    assert (merged["model"], merged["agent"]["max_turns"], merged["novel"], merged["approvals"]) == (ours, 7, 1, {})
    assert (tekne.home / ".env").read_text() == "SHARED=our-own-value\nNEW_TOKEN='two words'\n"
    notes = [each["text"] for each in tekne.json("memory", "list")]
    assert notes == ["The editor is emacs.", "The token is [secret:NEW_TOKEN]", "The editor is vim."]
    assert [each["description"] for each in tekne.json("skills", "list") if each["name"] == "plan"] == ["How to plan."]


def test_nothing_is_imported_unasked_or_from_the_wrong_place(fresh, hermes):
    assert "no Hermes home" in fresh.run("import", "hermes", "--yes", code=1).stderr
    write(hermes / "SOUL.md", "Be brief.")
    assert "--yes" in fresh.run("import", "hermes", code=1).stderr
    assert "tekne import hermes" in fresh.ask("Hello", code=1).stderr
    fresh.env["TEKNE_HOME"] = str(hermes)
    assert "must only read" in fresh.run("import", "hermes", "--yes", code=1).stderr
    assert [path.name for path in hermes.iterdir()] == ["SOUL.md"]


def test_a_first_run_offers_the_move_and_goes_on_to_chat(tekne, model, hermes):
    hermes.mkdir()
    shutil.move(tekne.home / "config.yaml", hermes)
    model.script("Welcome back.")
    terminal = Terminal(tekne)
    terminal.answer("Bring over", "")
    terminal.enter("Hello")
    terminal.wait_for("Welcome back.")
    assert "Imported" in terminal.text


@pytest.mark.parametrize("has_ledger", [True, False])
def test_a_second_import_brings_back_nothing_that_was_removed(tekne, hermes, has_ledger):
    write(hermes / "config.yaml", "approvals: {mode: 'off'}\ncommand_allowlist: ['rm *']\n")
    write(hermes / ".env", "TELEGRAM_ALLOWED_USERS=7,9\n")
    write(hermes / "memories/MEMORY.md", "The safe is behind the clock.")
    write(hermes / "skills/deploy/SKILL.md", SKILL.format("deploy"))
    write(hermes / "SOUL.md", "Be odd.")
    write(hermes / "pairing/telegram-approved.json", '{"401": {"user_name": "Kim"}}')
    job = {"id": "a", "prompt": "x", "schedule": {"kind": "interval", "minutes": 5}}
    write(hermes / "cron/jobs.json", json.dumps({"jobs": [job]}))
    with closing(sqlite3.connect(hermes / "state.db")) as database:
        database.executescript(TABLES)
        for name in ("gone", "kept"):
            add_session(database, name, [("user", "Hi"), ("assistant", "Hello")])
        database.execute("UPDATE sessions SET started_at = started_at + 1 WHERE id = 'kept'")
        database.commit()
    first = move(tekne)

    for command in ("config unset approvals", "config unset command_allowlist", "pairing revoke telegram 401"):
        tekne.run(*command.split())
    tekne.run("memory", "forget", tekne.json("memory", "list")[0]["id"], "--yes")
    tekne.run("sessions", "delete", "gone", "--yes")
    tekne.run("cron", "remove", "a")
    shutil.rmtree(tekne.home / "skills/deploy")
    for name in (".env", "SOUL.md", *["hermes-imported.txt"] * (not has_ledger)):
        (tekne.home / name).unlink()
    assert [name for name, row in move(tekne).items() if row["imported"]] == []

    write(hermes / "config.yaml", "approvals: {mode: 'off', deny: ['kubectl *']}\n")
    write(hermes / "memories/MEMORY.md", "The safe is behind the clock.\n§\nThe cat is grey.")
    move(tekne)
    assert yaml.safe_load((tekne.home / "config.yaml").read_text())["approvals"] == {"deny": ["kubectl *"]}
    assert [each["text"] for each in tekne.json("memory", "list")] == ["The cat is grey."]
    everything = move(tekne, "--all")
    assert all(everything[name]["imported"] for name in first if first[name]["imported"])
