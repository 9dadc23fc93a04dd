"""Whole sessions coming in from elsewhere: the lines that `tekne sessions export` writes, or another agent's store."""

import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from tekne.contracts.errors import TekneError
from tekne.contracts.messages import Message, ToolCall
from tekne.contracts.text import one_line
from tekne.store.rows import message_columns
from tekne.store.sessions import Sessions

MAX_LINE_CHARACTERS = 200_000_000

# Up to the year 3000, which catches milliseconds given for seconds.
Seconds = Annotated[float, Meta(ge=0, le=32_503_680_000)]
_FORM = 'Each line is {"id": "…", "started_at": Unix seconds, "messages": [{"role": "user", "content": "…"}]}.'


class ImportedMessage(Struct, frozen=True):
    message: Message
    time: Seconds | None = None
    state: Literal["live", "compacted", "undone"] = "live"


class ImportedSession(Struct, frozen=True):
    id: Annotated[str, Meta(min_length=1, max_length=200)] | int
    started_at: Seconds
    messages: list[dict[str, Any]]
    source: str | None = None
    person: str | None = None
    title: str | None = None
    model: str | None = None
    cwd: str | None = None

    def arrivals(self) -> list[ImportedMessage]:
        """System prompts are left out: Tekne makes its own."""
        kept = (each for each in self.messages if str(each.get("role")).lower() not in _NOT_SAID)
        return [_arrival(number, fields) for number, fields in enumerate(kept)]


_NOT_SAID = ("system", "developer", "session_meta")


def read_lines(path: Path) -> Iterator[ImportedSession]:
    """Each session in the file, checked."""
    number = 0
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARACTERS), ""), 1):  # noqa: B007
                if line.strip():
                    session = msgspec.json.decode(line, type=ImportedSession, strict=False)
                    session.arrivals()
                    yield session
    except UnicodeDecodeError:
        raise TekneError(f"{path} is not UTF-8 text.", "Save it again with the encoding UTF-8.") from None
    except (msgspec.DecodeError, RecursionError) as error:
        raise TekneError(f"{path}, line {number}: {error}.", f"Nothing was imported. {_FORM}") from None


def added_by(sessions: Sessions, session: ImportedSession) -> list[ImportedMessage] | None:
    """The messages that storing it would add. None if the stored session of that id has gone another way."""
    arrivals = session.arrivals()
    stored = sessions.database.rows(
        "SELECT role, content, state FROM messages WHERE session_id = ? ORDER BY id", str(session.id)
    )
    if not all(map(_is_stored_as, stored, arrivals)):
        visible = [(each.message.role, each.message.content) for each in sessions.messages(str(session.id))]
        return [] if visible[: len(arrivals)] == [(a.message.role, a.message.content) for a in arrivals] else None
    return arrivals[len(stored) :]


def _is_stored_as(row: sqlite3.Row, arrival: ImportedMessage) -> bool:
    """An undone message has lost its text."""
    is_erased = row["state"] == "undone" and not row["content"]
    return row["role"] == arrival.message.role and (is_erased or row["content"] == arrival.message.content)


def store(sessions: Sessions, session: ImportedSession) -> int | None:
    """Add the session, or what it has gained since it was last brought in. Returns as `added_by`, counted."""
    database, session_id = sessions.database, str(session.id)
    with database.transaction():
        if not (added := added_by(sessions, session)):
            return None if added is None else 0
        if database.value("SELECT 1 FROM sessions WHERE id = ?", session_id):
            sessions.lock(session_id).release()
        request = next((each.message.content for each in added if each.message.role == "user"), "")
        database.execute(
            "INSERT INTO sessions (id, source, person, title, model, cwd, started_at, updated_at)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET updated_at = excluded.updated_at",
            session_id,
            session.source or "cli",
            session.person or "",
            session.title or one_line(request[:500], 60),
            session.model or "",
            session.cwd or "",
            session.started_at,
            max(each.time or session.started_at for each in added),
        )
        for each in added:
            columns = message_columns(each.message)
            at = each.time or session.started_at
            database.insert("messages", session_id=session_id, created_at=at, state=each.state, **columns)
    return len(added)


def _arrival(number: int, written: dict[str, Any]) -> ImportedMessage:
    """Takes Tekne's own fields, and OpenAI's, in which Hermes keeps messages."""
    fields = {name: value for name, value in written.items() if value is not None}
    fields["role"] = str(fields.get("role")).lower()
    if "content" not in written and "tool_calls" not in fields:
        raise msgspec.ValidationError(f"message {number + 1} has no `content`")
    if isinstance(parts := fields.get("content"), list):
        fields["content"] = "\n".join(map(_part_text, parts))
    if isinstance(calls := fields.get("tool_calls"), list):
        fields["tool_calls"] = [_call(f"call_{number}_{at}", call) for at, call in enumerate(calls)]
    try:
        when = fields.get("time", fields.get("timestamp"))
        return msgspec.convert(
            {"message": fields, "time": when, "state": fields.get("state", "live")}, ImportedMessage, strict=False
        )
    except msgspec.ValidationError as error:
        raise msgspec.ValidationError(f"message {number + 1}: {str(error).replace('$.message.', '')}") from None


def _part_text(part: object) -> str:
    if isinstance(part, dict):
        return str(part.get("text") or f"[{part.get('type', 'attachment')}]")
    return str(part)


def _call(spare_id: str, written: object) -> object:
    if not isinstance(written, dict):
        return written
    function = written["function"] if isinstance(written.get("function"), dict) else written
    arguments = function.get("arguments") or "{}"
    text = arguments if isinstance(arguments, str) else msgspec.json.encode(arguments).decode()
    return msgspec.to_builtins(ToolCall(str(written.get("id") or spare_id), str(function.get("name")), text))
