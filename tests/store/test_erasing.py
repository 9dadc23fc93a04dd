"""What is deleted or undone is nowhere in the home, and deleting works when nothing else does."""

import subprocess
import zipfile
from contextlib import closing

import pytest

from tekne.config.home import Home
from tekne.store.database import Database
from tests.support.command import PROGRAM, require_program, session_of, write
from tests.support.scripted import call, shell

LONG = "import tekne_tools as t; t.terminal('yes {} | head -30000')"


def holding(tekne, word):
    return [path.name for path in tekne.home.rglob("*") if path.is_file() and word.encode() in path.read_bytes()]


def work_on(word):
    """Output that a message names, output that none does, and a sub-agent."""
    return (
        shell(f"yes {word} | head -30000"),
        call("execute_code", code=LONG.format(word)),
        call("delegate_task", goal=f"Count the {word}"),
        f"Three {word}.",
    )


def test_deleting_a_session_takes_its_output_and_sub_agents_and_no_other(tekne, model):
    model.script(shell("yes quagga | head -30000"), "Kept.", *work_on("okapi"), "Done.")
    tekne.ask("Another conversation")
    session = session_of(tekne.ask("About the okapi", "--yolo"))
    assert len(holding(tekne, "okapi")) >= 3
    tekne.run("sessions", "delete", session, "--yes")
    assert holding(tekne, "okapi") == []
    assert len(holding(tekne, "quagga")) == 2


def test_deleting_a_session_names_the_notes_that_stay(tekne, model):
    model.script(call("memory", action="add", target="memory", content="The wiki is on elm."), "Saved.")
    told = tekne.run("sessions", "delete", session_of(tekne.ask("Remember it")), "--yes").stderr
    [note] = tekne.json("memory", "list")
    assert note["id"] in told


def test_undo_takes_the_turns_text_output_and_note_and_restores_the_note_it_replaced(tekne, model):
    tekne.run("memory", "add", "The mascot is a quagga.")
    note = call("memory", action="replace", target="memory", old_text="mascot", content="The mascot is an okapi.")
    model.script("Hello.", note, *work_on("okapi"), "Done.")
    write(tekne.home / ".history", "\n# 2026-01-01\n+Hello\n\n# 2026-01-02\n+About the okapi\n")
    told = tekne.run("chat", "-Q", "--yolo", input="Hello\nAbout the okapi\n/memory list\n/undo")
    assert "The mascot is an okapi." in told.stdout + told.stderr
    assert holding(tekne, "okapi") == []
    assert [each["text"] for each in tekne.json("memory", "list")] == ["The mascot is a quagga."]
    assert (tekne.home / ".history").read_text() == "\n# 2026-01-01\n+Hello\n"


def test_undoing_the_first_turn_gives_the_title_to_the_next(tekne):
    tekne.run("chat", "-Q", input="The okapi\n/undo\nThe quagga")
    assert [each["title"] for each in tekne.json("sessions", "list")] == ["The quagga"]


def test_export_and_backup_replace_no_file_of_the_users(tekne):
    tekne.ask("Hello")
    notes, photos = write(tekne.work / "notes.txt", "mine"), tekne.work / "photos.zip"
    zipfile.ZipFile(photos, "w").close()
    before = photos.read_bytes()
    assert "--force" in tekne.run("sessions", "export", "notes.txt", code=1).stderr
    assert "is no backup" in tekne.run("backup", photos, code=1).stderr
    assert (notes.read_text(), photos.read_bytes()) == ("mine", before)
    tekne.run("sessions", "export", "notes.txt", "--force")
    assert "Hello" in notes.read_text()


def test_a_commit_to_the_homes_database_is_synced(tmp_path):
    with closing(Database(Home(tmp_path).database)) as database:
        assert database.value("PRAGMA synchronous") >= 2 and database.value("PRAGMA fullfsync")


# `$1` is the command. The disk is filled again before each, as a runaway program would fill it.
ON_A_FULL_DISK = """
set -e; cp -a ../kept/. "$TEKNE_HOME"
fill() { cat /dev/zero >> "$TEKNE_HOME/filler" 2>/dev/null || true; }
fill; "$1" memory list > notes
fill; "$1" sessions list > before
fill; "$1" sessions search quagga > found
fill; "$1" sessions prune --older-than 30 --yes
"$1" chat -Q -q "With room again"
rm "$TEKNE_HOME/filler"; cp -a "$TEKNE_HOME" ../after
"""


@pytest.mark.external
def test_on_a_full_disk_notes_are_listed_and_pruning_makes_room(tekne):
    said = ",".join(['{"role": "user", "content": "%s"}' % ("okapi " * 10_000)] * 80)
    tekne.run(
        "sessions", "import", write(tekne.work / "old.jsonl", f'{{"id": "old", "started_at": 1, "messages": [{said}]}}')
    )
    tekne.ask("A recent quagga")
    write(tekne.home / "memories/MEMORY.md", "Written by hand.")
    tekne.home.rename(tekne.root / "kept")
    disk = [require_program("bwrap"), "--dev-bind", "/", "/", "--size", "12000000", "--tmpfs", tekne.home]
    done = subprocess.run(
        [*disk, "sh", "-c", ON_A_FULL_DISK, "sh", PROGRAM], cwd=tekne.work, env=tekne.env, capture_output=True
    )
    assert done.returncode == 0, done.stderr

    assert "Written by hand." in (tekne.work / "notes").read_text()
    assert "okapi" in (tekne.work / "before").read_text() and "quagga" in (tekne.work / "found").read_text()
    assert b"okapi" not in (tekne.root / "after/state.db").read_bytes()
    with closing(Database(tekne.root / "after/state.db")) as database:
        assert database.value("PRAGMA integrity_check") == "ok"
        assert database.value("SELECT count(*) FROM sessions") == 2 and database.size < 1_000_000
