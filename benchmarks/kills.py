"""Whether the store keeps what it acknowledged while its writers are killed at random.

python -m benchmarks.kills [--writers N] [--kills N] [--journal wal|delete]

Each writer is a process that takes up a session through Tekne's own store and appends to it without pause, now and
then searching history, which writes the index, and saving a note. It acknowledges each write on a pipe once the call
has returned. One is sent SIGKILL every 0 to 100 ms, and another takes over its session. The exit code is 1 if anything
acknowledged is missing, any writer met an error, or SQLite finds damage. This kills processes; it cuts no power.
"""

import argparse
import asyncio
import os
import random
import signal
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from itertools import count
from pathlib import Path

from tekne.builtin import FEATURES
from tekne.config.home import Home
from tekne.contracts.messages import Message
from tekne.features.memory.service import add_note, notes_of, search_history
from tekne.runtime.app import App
from tekne.safety import scan  # noqa: F401  Imported once, before the writers fork.
from tekne.store.transcript import Transcript


def write_until_killed(home: Home, session: int, life: int, report: int) -> None:
    try:
        app = App(home, FEATURES)
        transcript = Transcript(app.sessions, f"session{session}", "cli")
        for number in count():
            name = f"m{life}x{number}"
            transcript.append(
                Message("assistant" if number % 2 else "user", f"{name} {'배포 기록 words ' * (number % 200)}")
            )
            os.write(report, f"message {name}\n".encode())
            if number % 50 == 5:
                asyncio.run(search_history(app, "배포"))
                add_note(app, name)
                os.write(report, f"note {name}\n".encode())
    except BaseException as error:
        os.write(report, f"error {error!r}\n".encode())
    finally:
        os._exit(1)


def run(folder: Path, writers: int, kills: int, journal: str = "wal") -> dict[str, object]:
    home, chance, lives = Home(folder / "home"), random.Random(1), count()
    if journal != "wal":
        with closing(App(home, FEATURES)) as app:
            app.database.use_journal(journal)
    report = os.open(folder / "report", os.O_WRONLY | os.O_APPEND | os.O_CREAT)

    def start(session: int) -> int:
        life = next(lives)
        if not (pid := os.fork()):
            write_until_killed(home, session, life, report)
        return pid

    def kill(pid: int) -> None:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)

    pids = [start(session) for session in range(writers)]
    try:
        for _ in range(kills):
            # Each kill waits for a new acknowledgement, so that a slow machine tests no less.
            size, deadline = os.fstat(report).st_size, time.monotonic() + 120
            while os.fstat(report).st_size == size and time.monotonic() < deadline:
                time.sleep(0.002)
            time.sleep(chance.uniform(0, 0.1))
            session = chance.randrange(writers)
            kill(pids[session])
            pids[session] = start(session)
    finally:
        for pid in pids:
            kill(pid)
        os.close(report)
    return verdict(home, [line.split(" ", 1) for line in (folder / "report").read_text().splitlines()])


def verdict(home: Home, reported: list[list[str]]) -> dict[str, object]:
    messages, notes, errors = (
        [text for kind, text in reported if kind == each] for each in ("message", "note", "error")
    )
    with closing(App(home, FEATURES)) as app:
        stored = {content.split()[0] for (content,) in app.database.rows("SELECT content FROM messages")}
        integrity = app.database.value("PRAGMA integrity_check")
        asyncio.run(search_history(app, "배포"))
        try:
            app.database.execute("INSERT INTO history_terms (history_terms) VALUES ('integrity-check')")
        except sqlite3.DatabaseError as error:
            integrity = str(error)
        return {
            "messages acknowledged": len(messages),
            "messages lost": len(set(messages) - stored),
            "messages not indexed once": abs(len(stored) - app.database.value("SELECT count(*) FROM history_slots")),
            "notes acknowledged": len(notes),
            "notes lost": len(set(notes).difference(notes_of(app).texts("memory"))),
            "errors": errors,
            "integrity": integrity,
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--writers", type=int, default=8)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--journal", choices=["wal", "delete"], default="wal")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        found = run(Path(folder), given.writers, given.kills, given.journal)
    for name, value in found.items():
        print(f"{name:26} {value}")
    faults = (found[name] for name in ("messages lost", "messages not indexed once", "notes lost", "errors"))
    sys.exit(any(faults) or found["integrity"] != "ok" or not found["messages acknowledged"])


if __name__ == "__main__":
    main()
