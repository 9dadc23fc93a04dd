"""Backups, profiles, killed writers and a full disk."""

import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.command import PROGRAM, eventually, require_program, session_of, write
from tests.support.scripted import Say, shell


def notes(tekne, *profile):
    return [each["text"] for each in tekne.json(*profile, "memory", "list")]


def test_a_backup_taken_in_use_restores_on_another_machine(tekne, model):
    write(tekne.home / ".env", "SOME_TOKEN=a-value-to-keep\n")
    write(tekne.root / "dotfiles/tidy/run.sh", "true").chmod(0o755)
    (tekne.home / "skills").mkdir()
    (tekne.home / "skills/tidy").symlink_to(tekne.root / "dotfiles/tidy")
    (tekne.root / "dotfiles/tidy/loop").symlink_to(tekne.home / "skills")
    tekne.run("profile", "create", "work")
    tekne.run("-p", "work", "memory", "add", "업무 메모")
    model.script(shell("touch started; sleep 300"))
    running = tekne.start("chat", "-Q", "-q", "Only in the write-ahead log so far")
    eventually((tekne.work / "started").exists)

    backup = Path(tekne.run("backup").stdout.strip())
    assert "Another Tekne process" in tekne.run("restore", backup, "--yes", code=1).stderr
    running.terminate()
    running.communicate()

    tekne.env["TEKNE_HOME"] = str(new := tekne.root / "new machine")
    tekne.run("restore", backup)
    tekne.ask("Continue", "-c")
    assert "write-ahead log so far" in model.requests[-1].text
    assert notes(tekne, "-p", "work") == ["업무 메모"]
    assert (new / "skills/tidy/run.sh").stat().st_mode & 0o100
    assert [path.stat().st_mode & 0o077 for path in (backup, new / ".env", new)] == [0, 0, 0]


def test_a_restore_mends_a_damaged_home_and_sets_aside_what_it_replaces(tekne):
    session = session_of(tekne.ask("Before the backup"))
    tekne.run("backup", "-o", "saved.zip")
    write(tekne.home / "SOUL.md", "Written after the backup.")
    write(tekne.home / "state.db", "garbage" * 1000)
    assert "tekne restore" in tekne.run("sessions", "list", code=1).stderr

    tekne.run("restore", "saved.zip", "--yes")
    assert [each["id"] for each in tekne.json("sessions", "list")] == [session]
    assert [path.parents[1].name for path in tekne.home.rglob("SOUL.md")] == ["before-restore"]


@pytest.mark.parametrize(
    ("entries", "complaint"),
    [
        (None, "no zip file"),
        ({"config.yaml": ""}, "not a backup"),
        ({"tekne-backup-1": "", "../escaped": ""}, "outside the home"),
        ({"tekne-backup-1": "", "state.db": "garbage" * 1000}, "not a database"),
    ],
)
def test_a_bad_backup_changes_nothing(tekne, entries, complaint):
    backup = write(tekne.work / "bad.zip", "text")
    if entries:
        with zipfile.ZipFile(backup, "w") as archive:
            for name, content in entries.items():
                archive.writestr(name, content)
    assert complaint in tekne.run("restore", backup, "--yes", code=1).stderr
    assert [path.name for path in tekne.home.iterdir()] == ["config.yaml"]


def test_profiles_are_separate_homes(tekne, model):
    tekne.run("memory", "add", "A private fact.")
    tekne.run("profile", "create", "Work", "--clone")
    tekne.run("profile", "use", "work")
    tekne.ask("Hello")
    assert "private fact" not in model.requests[-1].text
    assert tekne.json("-p", "default", "sessions", "list") == []

    tekne.run("profile", "rename", "work", "job")
    assert [(each["name"], each["active"]) for each in tekne.json("profile", "list")] == [
        ("default", False),
        ("job", True),
    ]
    assert "cannot be a profile" in tekne.run("profile", "create", "../x", code=1).stderr
    assert "stays" in tekne.run("profile", "delete", "default", "--yes", code=1).stderr
    tekne.run("profile", "delete", "job", "--yes")
    assert notes(tekne) == ["A private fact."]


def test_killed_writers_lose_nothing_that_was_acknowledged():
    arguments = [sys.executable, "-m", "benchmarks.kills", "--kills", "25"]
    done = subprocess.run(arguments, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


# `$1` is the command. The home is on a disk of its own, which `filler` fills.
ON_A_SMALL_DISK = """
cp -a ../kept/. "$TEKNE_HOME"; cat /dev/zero > "$TEKNE_HOME/filler" 2>/dev/null
truncate -s -$2 "$TEKNE_HOME/filler"
"$1" chat -Q -c -q "Say a lot" 2> chat.err; echo $? > codes
head -c 90000 /dev/zero | tr '\\0' x | "$1" memory add - 2> note.err; echo $? >> codes
rm "$TEKNE_HOME/filler"; "$1" chat -Q -c -q "With room again" && cp -a "$TEKNE_HOME" ../after
"""


@pytest.mark.external
@pytest.mark.parametrize("room", [0, 150_000])
def test_a_full_disk_is_named_and_damages_nothing(tekne, model, room):
    tekne.run("memory", "add", "Saved before.")
    tekne.ask("Said before")
    tekne.home.rename(tekne.root / "kept")
    model.otherwise = lambda request: Say("word " * 60_000 if request.last.endswith("Say a lot") else "Fine.")
    disk = [require_program("bwrap"), "--dev-bind", "/", "/", "--size", "8000000", "--tmpfs", tekne.home]
    script = ["sh", "-c", ON_A_SMALL_DISK, "sh", PROGRAM, str(room)]
    subprocess.run([*disk, *script], cwd=tekne.work, env=tekne.env, check=True, stdout=subprocess.DEVNULL)

    assert (tekne.work / "codes").read_text().split() == ["1", "1"]
    for name in ("chat.err", "note.err"):
        assert "disk is full" in (said := (tekne.work / name).read_text()) and "Traceback" not in said
    assert "Said before" in model.requests[-1].text and "Saved before." in model.requests[-1].text
    with closing(sqlite3.connect(tekne.root / "after/state.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
