"""Deleting a conversation or undoing a turn, with the copies that Tekne keeps of it elsewhere."""

import asyncio
import contextlib
import logging
import re
import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tekne.app.core import App
from tekne.app.features.memory import notes_of
from tekne.config.files import replace_file
from tekne.contracts.errors import TekneError
from tekne.contracts.messages import Message
from tekne.memory import forgetting
from tekne.memory.hypotheses import Hypotheses, withdraw_evidence
from tekne.store import queue_text
from tekne.store.database import full_disk
from tekne.store.sessions import StoredMessage
from tekne.store.transcript import Transcript

_SUB_AGENT_REPORT = '{"results":[{"goal":'

log = logging.getLogger(__name__)


def delete_sessions(app: App, session_ids: Sequence[str]) -> list[str]:
    """Delete them and their sub-agents' for good. Returns what could not be erased. Their notes stay."""
    traces = _Traces(app)
    for session_id in session_ids:
        traces.add(list(app.sessions.messages(session_id)))
    doomed = list(dict.fromkeys([*session_ids, *traces.sub_agents]))
    try:
        app.sessions.delete(*doomed)
    finally:
        traces.remove_files()
    return _erase_queue(app)


async def undo_turn(app: App, transcript: Transcript, *, keep_files: bool = False) -> Message | None:
    """Take back the last turn with what it left behind, and return its request.

    `keep_files` is for sending the request again: what it refers to stays, and nothing slow is done.
    """
    if not (turn := transcript.last_turn()):
        return None
    traces = _Traces(app)
    traces.add(turn)
    _take_back_learning(app, transcript.id, turn[0])
    request = transcript.undo()
    if not keep_files:
        app.sessions.delete(*traces.sub_agents)
        traces.remove_files()
        for problem in await asyncio.to_thread(_erase_queue, app):
            log.warning("%s", problem)
    return request


@dataclass
class _Traces:
    """What some messages led to outside their own rows."""

    app: App
    sub_agents: list[str] = field(default_factory=list)
    _files: set[Path] = field(default_factory=set)
    _requests: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        cache = self.app.home.cache
        self._output = dict(_with_times(cache.glob("output/**/*")))
        self._saved = self._output | dict(_with_times(cache.glob("media/**/*")))

    def add(self, messages: Sequence[StoredMessage]) -> None:
        if not messages:
            return
        first, last = messages[0].created_at, messages[-1].created_at
        self._requests.update(each.message.content.strip() for each in messages if each.message.role == "user")
        if text := _lines_with_paths(each.message.content for each in messages):
            self._files.update(path for path in self._saved if path.name in text)
        # Output is also saved where no message names it, as for a script's own calls.
        self._files.update(path for path, at in self._output.items() if first <= at <= last)
        reports = (each.message.content for each in messages if _SUB_AGENT_REPORT in each.message.content)
        for name in (name for report in reports for name in re.findall(r'"session_id":"(\w+)"', report)):
            sql = "SELECT 1 FROM sessions WHERE id = ? AND source = 'tool' AND started_at BETWEEN ? AND ?"
            if name not in self.sub_agents and self.app.database.value(sql, name, first, last):
                self.sub_agents.append(name)
                self.add(list(self.app.sessions.messages(name)))

    def remove_files(self) -> None:
        """Call it once the messages are gone. A file stays if another conversation names it."""
        with contextlib.suppress(OSError):
            self._clean_input_history()
        if not self._files:
            return
        sql = "SELECT content FROM messages WHERE instr(content, 'cache') AND created_at >= ?"
        since = min(self._saved[path] for path in self._files) - 1
        others = _lines_with_paths(content for (content,) in self.app.database.rows(sql, since))
        for path in self._files:
            if path.name not in others:
                with contextlib.suppress(OSError):
                    path.unlink()

    def _clean_input_history(self) -> None:
        """What the terminal's Up key recalls. Each entry is a comment with the time, then its lines after a `+`."""
        path = self.app.home.path / ".history"
        entries = re.split(rb"(?=\n# )", path.read_bytes())
        typed = (b"\n".join(re.findall(rb"(?m)^\+(.*)", entry)).decode(errors="replace").strip() for entry in entries)
        kept = [entry for entry, text in zip(entries, typed, strict=True) if not self._was_request(text)]
        if kept != entries:
            replace_file(path, b"".join(kept))

    def _was_request(self, text: str) -> bool:
        return bool(text) and self.app.secrets.mask(text) in self._requests


def _lines_with_paths(contents: Iterable[str]) -> str:
    return "\n".join(
        line for content in contents if "cache" in content for line in content.split("\n") if "cache" in line
    )


def _with_times(paths: Iterable[Path]) -> Iterable[tuple[Path, float]]:
    for path in paths:
        with contextlib.suppress(OSError):
            if path.is_file():
                yield path, path.stat().st_mtime


def _take_back_learning(app: App, session_id: str, request: StoredMessage) -> None:
    database = app.database
    person = database.value("SELECT person FROM sessions WHERE id = ?", session_id)
    sql = "SELECT id FROM episodes WHERE session_id = ? AND last_message_id >= ?"
    episodes = [number for (number,) in database.rows(sql, session_id, request.id)]
    with database.transaction():
        for number in episodes:
            withdraw_evidence(database, number)
            # Without its row, a review that is running stops, and earlier turns wait for the next one.
            database.execute("DELETE FROM reviews WHERE episode_id = ?", number)
            database.execute("UPDATE episodes SET request = '', detail = '' WHERE id = ?", number)
            database.execute("UPDATE evidence SET detail = '' WHERE episode_id = ?", number)
            database.execute("DELETE FROM skill_requests WHERE episode_id = ?", number)
    notes = notes_of(app, person)
    if gone := notes.take_back(session_id, request.created_at, episodes):
        memories = forgetting.Memories("", [], [], sorted(gone))
        forgetting.forget(memories, notes, Hypotheses(database, person), database, person)


def _erase_queue(app: App) -> list[str]:
    try:
        queue_text.erase_in_sqlite(app.home.root.path / "gateway" / "queues.db")
        if url := app.config.expand(app.config.lookup(["gateway", "database_url"])):
            queue_text.erase_in_postgres(str(url))
    except (TekneError, ImportError, sqlite3.DatabaseError) as error:
        reason = full_disk(error, app.home.path) or error
        return [f"The gateway's queue may keep a copy for up to seven days. {reason}"]
    return []
