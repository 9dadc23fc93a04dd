"""One session, held for writing. Each message is committed before `append` returns."""

import time
from collections.abc import Callable, Sequence

import msgspec

from tekne.contracts.messages import Message
from tekne.contracts.text import one_line
from tekne.store.history_index import HistoryIndex
from tekne.store.rows import StoredMessage, message_columns, stored_message
from tekne.store.sessions import Sessions


class Transcript:
    messages: list[Message]
    """What the model is sent: the latest compaction, if any, and all that was said since."""
    message_ids: list[int]
    measured: tuple[int, int]
    """How many of `messages` the server last counted, and their tokens with the system prompt and tools."""

    def __init__(self, sessions: Sessions, session_id: str, source: str, person: str = "") -> None:
        """Take the session's lock and read it. A new session gets its row with its first message."""
        self.id = session_id
        self.cwd: Callable[[], str] = str
        """Gives the working folder, which is stored with each message."""
        self._source = source
        self._person = person
        self._sessions = sessions
        self._database = sessions.database
        self._lock = sessions.lock(session_id)
        self.reload()

    def append(self, message: Message, key: str = "") -> None:
        now = time.time()
        with self._database.transaction():
            if not self.messages:
                self._database.execute(
                    "INSERT INTO sessions (id, source, person, title, started_at, updated_at) VALUES (?, ?, ?, ?, ?, ?)"
                    " ON CONFLICT (id) DO UPDATE SET title = excluded.title WHERE title = ''",
                    *(self.id, self._source, self._person, _title(message), now, now),
                )
            count, tokens = self.measured
            self.describe(updated_at=now, cwd=self.cwd(), measured_messages=count, measured_tokens=tokens)
            columns = message_columns(message) | {"request_key": key or None}
            number = self._database.insert("messages", session_id=self.id, created_at=now, **columns)
        self.messages.append(message)
        self.message_ids.append(number)

    def add_to_last(self, text: str) -> None:
        """Only the end of a request changes, so the cached prefix holds."""
        last = self.messages[-1] = msgspec.structs.replace(self.messages[-1], content=self.messages[-1].content + text)
        self._database.execute("UPDATE messages SET content = ? WHERE id = ?", last.content, self.message_ids[-1])

    def holds(self, key: str) -> int | None:
        """The id of the message that was stored under this key."""
        sql = "SELECT id FROM messages WHERE session_id = ? AND request_key = ?"
        number: int | None = self._database.value(sql, self.id, key)
        return number

    @property
    def has_untrusted(self) -> bool:
        """Whether the model has text from outside in its context."""
        return any(message.untrusted for message in self.messages)

    @property
    def has_suspicious(self) -> bool:
        """Whether any message tripped the injection scan, even one that has been compacted."""
        sql = "SELECT 1 FROM messages WHERE session_id = ? AND state != 'undone' AND json_extract(details, ?) LIMIT 1"
        return bool(self._database.value(sql, self.id, "$.suspicious"))

    def stored_since(self, message_id: int) -> list[StoredMessage]:
        return list(self._sessions.messages(self.id, message_id))

    def last_result(self, tool_name: str) -> str:
        """What this tool last returned without an error, even if that has been compacted."""
        sql = """SELECT content FROM messages WHERE session_id = ? AND role = 'tool' AND state != 'undone'
            AND json_extract(details, '$.tool_name') = ? AND json_extract(details, '$.is_error') IS NULL
            ORDER BY id DESC LIMIT 1"""
        return str(self._database.value(sql, self.id, tool_name) or "")

    def compact(self, summary: Sequence[Message]) -> None:
        """Send these in place of all the messages so far, which stay stored."""
        with self._database.transaction():
            self._database.execute(
                "INSERT OR REPLACE INTO compactions (session_id, through_message_id, messages) VALUES (?, ?, ?)",
                *(self.id, self.message_ids[-1], msgspec.json.encode(summary).decode()),
            )
            self.forget_measure()
        self.reload()

    @property
    def last_request_id(self) -> int:
        """The message that `undo` would take back, or 0."""
        sql = "SELECT max(id) FROM messages WHERE session_id = ? AND role = 'user' AND state = 'live'"
        return self._database.value(sql, self.id) or 0

    def last_turn(self) -> list[StoredMessage]:
        """The last request and all that followed."""
        return self.stored_since(first) if (first := self.last_request_id) else []

    def undo(self) -> Message | None:
        """Erase the last turn and return its request. Its rows stay, empty, so that their keys are remembered."""
        if not (turn := self.last_turn()):
            return None
        request = turn[0]
        with self._database.transaction():
            HistoryIndex(self._database).remove_messages(self.id, request.id)
            for statement in (
                "UPDATE messages SET state = 'undone', content = '', details = '{}' WHERE session_id = ? AND id >= ?",
                "DELETE FROM compactions WHERE session_id = ? AND through_message_id >= ?",
            ):
                self._database.execute(statement, self.id, request.id)
            self.forget_measure()
            self.reload()
            if not self.messages:
                sql = "UPDATE sessions SET title = '' WHERE id = ? AND title = ?"
                self._database.execute(sql, self.id, _title(request.message))
        return request.message

    def forget_measure(self) -> None:
        self.measured = (0, 0)
        self.describe(measured_messages=0, measured_tokens=0)

    def saved_prompt(self, key: str | None = None) -> str | None:
        """The one that was stored under this key, or with no key, under any that has not been reset."""
        sql = "SELECT system_prompt FROM sessions WHERE id = ? AND prompt_key = ifnull(?, nullif(prompt_key, ''))"
        prompt: str | None = self._database.value(sql, self.id, key)
        return prompt

    def describe(self, **columns: object) -> None:
        """Update columns of the session's row."""
        assignments = ", ".join(f"{name} = ?" for name in columns)
        self._database.execute(f"UPDATE sessions SET {assignments} WHERE id = ?", *columns.values(), self.id)

    def close(self) -> None:
        self._lock.release()

    def reload(self) -> None:
        """Read the messages again, as after forgetting has changed them."""
        rows = self._database.rows
        latest = "SELECT through_message_id, messages FROM compactions WHERE session_id = ? ORDER BY 1 DESC LIMIT 1"
        through, summary = next(iter(rows(latest, self.id)), (0, "[]"))
        self.messages = msgspec.json.decode(summary, type=list[Message])
        self.message_ids = [through] * len(self.messages)
        since = "SELECT * FROM messages WHERE session_id = ? AND id > ? AND state = 'live' ORDER BY id"
        for stored in map(stored_message, rows(since, self.id, through)):
            self.messages.append(stored.message)
            self.message_ids.append(stored.id)
        measure = "SELECT measured_messages, measured_tokens FROM sessions WHERE id = ?"
        count, tokens = next(iter(rows(measure, self.id)), (0, 0))
        self.measured = (count, tokens)


def _title(request: Message) -> str:
    return one_line(request.content[:500], 60)
