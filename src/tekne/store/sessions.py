"""Finding, reading and deleting sessions. Appending to one takes a `Transcript`."""

import os
import secrets
import sqlite3
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec
from filelock import BaseFileLock

from tekne.config.home import Home
from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line
from tekne.store.database import Database, full_disk, release_reserve
from tekne.store.history_index import HistoryIndex
from tekne.store.locks import is_locked, released, try_lock
from tekne.store.rows import CHOSEN, StoredMessage, stored_message

_SUMMARY = """
    SELECT id, source, person, title, model, cwd, started_at, updated_at,
        (SELECT count(*) FROM messages WHERE session_id = sessions.id AND state != 'undone') AS message_count
    FROM sessions"""


class Session(msgspec.Struct, frozen=True):
    id: str
    source: str
    person: str
    title: str
    model: str
    cwd: str
    started_at: float
    updated_at: float
    message_count: int


def new_session_id() -> str:
    return f"{time.strftime('%Y%m%d_%H%M%S')}_{secrets.token_hex(3)}"


class Sessions:
    def __init__(self, database: Database, locks: Path) -> None:
        self.database = database
        self._locks = locks

    def recent(self, limit: int = -1, source: str = "", person: str | None = None, offset: int = 0) -> list[Session]:
        """Newest first, and everyone's unless `person` is given.

        `source` may be "all"; left empty, it means all but the hidden ones.
        """
        sql = f"{_SUMMARY} WHERE {CHOSEN} ORDER BY updated_at DESC, id DESC LIMIT ?3 OFFSET ?4"
        return [Session(**row) for row in self.database.rows(sql, source, person, limit, offset)]

    def count(self, source: str = "", person: str | None = None) -> int:
        return int(self.database.value(f"SELECT count(*) FROM sessions WHERE {CHOSEN}", source, person))

    def belongs(self, session_id: str, person: str | None) -> bool:
        return bool(
            self.database.value(f"SELECT 1 FROM sessions WHERE {CHOSEN} AND id = ?3", "all", person, session_id)
        )

    def people(self) -> list[str]:
        """Everyone who has talked to this home. The owner is ""."""
        return [person for (person,) in self.database.rows("SELECT '' UNION SELECT person FROM sessions ORDER BY 1")]

    def get(self, session_id: str) -> Session | None:
        return next((Session(**row) for row in self.database.rows(f"{_SUMMARY} WHERE id = ?", session_id)), None)

    def find(self, name: str) -> Session:
        """By id, by the start or end of exactly one id, or by title."""
        rows = self.database.rows(f"{_SUMMARY} WHERE id = ?", name) or self.database.rows(
            f"{_SUMMARY} WHERE length(?1) >= 4 AND ?1 IN (substr(id, 1, length(?1)), substr(id, -length(?1))) LIMIT 2",
            name,
        )
        if len(rows) > 1:
            raise TekneError(f"More than one session matches {name}.", "Give it in full; see `tekne sessions list`.")
        rows = rows or self.database.rows(f"{_SUMMARY} WHERE title = ? ORDER BY updated_at DESC LIMIT 1", name)
        if not rows:
            # Hermes's Paperclip adapter reads whatever follows "session id" as an id, so no hint says that.
            raise TekneError(f"Session not found: {name}.", "`tekne sessions list` shows the ones there are.")
        return Session(**rows[0])

    def matching(self, words: str, limit: int) -> list[Session]:
        """The owner's latest whose id, title, folder or requests hold all these words."""
        sql = f"""{_SUMMARY} WHERE {CHOSEN} AND NOT EXISTS (SELECT 1 FROM json_each(?3) AS word WHERE NOT (
            instr(lower(sessions.id || ' ' || title || ' ' || cwd), word.value) OR EXISTS (SELECT 1 FROM messages
            WHERE session_id = sessions.id AND role = 'user' AND instr(lower(content), word.value))))
            ORDER BY updated_at DESC LIMIT ?4"""
        wanted = msgspec.json.encode(words.lower().split()[:10]).decode()
        return [Session(**row) for row in self.database.rows(sql, "", "", wanted, limit)]

    def head_of(self, session_id: str) -> int:
        """Its last message, or 0."""
        sql = "SELECT max(id) FROM messages WHERE session_id = ? AND state != 'undone'"
        return self.database.value(sql, session_id) or 0

    def copy(self, session_id: str, title: str = "", through: int = 2**63 - 1) -> Session:
        """A new session with the same messages, summaries and prompt."""
        new, execute = new_session_id(), self.database.execute
        with self.database.transaction():
            execute(
                """INSERT INTO sessions (id, source, person, title, model, cwd, system_prompt, prompt_key, started_at,
                updated_at) SELECT ?1, source, person, iif(?2 = '', title || ' (branch)', ?2), model, cwd,
                system_prompt, prompt_key, ?3, ?3 FROM sessions WHERE id = ?4""",
                *(new, one_line(title, 200), time.time(), session_id),
            )
            sql = "SELECT * FROM messages WHERE session_id = ? AND id <= ? AND state != 'undone' ORDER BY id"
            for row in self.database.rows(sql, session_id, through):
                kept = {name: row[name] for name in ("role", "content", "details", "state", "created_at")}
                execute(
                    "INSERT INTO compactions SELECT ?, ?, messages FROM compactions"
                    " WHERE session_id = ? AND through_message_id = ?",
                    *(new, self.database.insert("messages", session_id=new, **kept), session_id, row["id"]),
                )
        return self.find(new)

    def latest(self, source: str = "", folder: str = "") -> Session:
        """The owner's own, so that `-c` never lands in somebody else's chat. Those in or below `folder` come first."""
        here = "substr(cwd || ?4, 1, length(?3 || ?4)) = ?3 || ?4"
        sql = f"{_SUMMARY} WHERE {CHOSEN} ORDER BY {here} DESC, updated_at DESC, id DESC LIMIT 1"
        for row in self.database.rows(sql, source, "", folder, os.sep):
            return Session(**row)
        raise TekneError("There is no conversation to continue yet.", "Start one without -c.")

    def messages(self, session_id: str, first: int = 0, last: int = 2**63 - 1) -> Iterator[StoredMessage]:
        """All that was said and not undone, in order, optionally within a range of message ids."""
        sql = "SELECT * FROM messages WHERE session_id = ? AND id BETWEEN ? AND ? AND state != 'undone' ORDER BY id"
        return map(stored_message, self.database.rows(sql, session_id, first, last))

    def last_messages(self, session_id: str, count: int) -> list[StoredMessage]:
        sql = "SELECT * FROM messages WHERE session_id = ? AND state != 'undone' ORDER BY id DESC LIMIT ?"
        return [stored_message(row) for row in reversed(self.database.rows(sql, session_id, count))]

    def step_of(self, message_id: int) -> int:
        """The message itself, or for a result the one that made the call."""
        sql = """SELECT max(id) FROM messages WHERE id <= ?1 AND role != 'tool'
            AND session_id = (SELECT session_id FROM messages WHERE id = ?1)"""
        return int(self.database.value(sql, message_id) or message_id)

    def contents_holding(self, text: str, since: float) -> Iterator[str]:
        sql = "SELECT content FROM messages WHERE instr(content, ?) AND created_at >= ?"
        return (content for (content,) in self.database.rows(sql, text, since))

    def export(self, session: Session) -> dict[str, Any]:
        messages = [
            {"content": ""} | msgspec.to_builtins(stored.message) | {"time": stored.created_at}
            for stored in self.messages(session.id)
        ]
        return msgspec.structs.asdict(session) | {"messages": messages}

    def rename(self, session_id: str, title: str) -> None:
        self.database.execute("UPDATE sessions SET title = ? WHERE id = ?", one_line(title, 200), session_id)

    def delete(self, *session_ids: str, before: Callable[[str], object] = lambda _: None) -> None:
        """Leaves no trace of them, or of undone turns, in the file or its index. It works on a full disk.

        `before` is given each id inside its transaction, to erase what other tables keep of it.
        """
        index, was_full = HistoryIndex(self.database), False
        try:
            for session_id in session_ids:
                with released(self.lock(session_id)):
                    if not self._has_room_for(partial(self._delete, session_id, before)):
                        was_full = True
                        self._delete_in_pieces(session_id, before)
        finally:
            self.database.scrub()
            self._has_room_for(index.compact)
            (self.database.shrink if was_full else self.database.scrub)()

    def _delete(self, session_id: str, before: Callable[[str], object]) -> None:
        with self.database.transaction():
            before(session_id)
            HistoryIndex(self.database).remove(session_id)
            self.database.execute("DELETE FROM sessions WHERE id = ?", session_id)

    def _delete_in_pieces(self, session_id: str, before: Callable[[str], object]) -> None:
        """Overwriting a row takes as much room in the log as the row had, so the log is emptied after each."""
        release_reserve(Home(self.database.path.parent).reserve)
        self.database.scrub()
        if self._has_room_for(partial(self._delete, session_id, before)):
            return
        for (number,) in self.database.rows("SELECT id FROM messages WHERE session_id = ? ORDER BY 1 DESC", session_id):
            self.database.scrub()
            with self.database.transaction():
                HistoryIndex(self.database).remove_messages(session_id, number)
                self.database.execute("DELETE FROM messages WHERE id = ?", number)
        self.database.scrub()
        self._delete(session_id, before)

    def _has_room_for(self, write: Callable[[], None]) -> bool:
        try:
            write()
        except sqlite3.OperationalError as error:
            if full_disk(error, self.database.path.parent):
                return False
            raise
        return True

    def is_open(self, session_id: str) -> bool:
        return is_locked(self._lock_path(session_id))

    def _lock_path(self, session_id: str) -> Path:
        return self._locks / "sessions" / f"{quote(session_id, safe='')}.lock"

    def lock(self, session_id: str) -> BaseFileLock:
        if lock := try_lock(self._lock_path(session_id)):
            return lock
        raise TekneError(
            f"Conversation {session_id} is in use by another Tekne process.",
            "Wait for it to finish, close it there, or start a new one.",
        )
