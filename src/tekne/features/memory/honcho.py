"""Honcho. A turn only queues its messages, and another process sends them and fetches what Honcho makes of them."""

import hashlib
import re
import sqlite3
from collections.abc import Callable
from datetime import UTC, datetime
from itertools import groupby
from typing import TYPE_CHECKING

from tekne.contracts.errors import MissingExtraError, TekneError
from tekne.contracts.extension import Turn
from tekne.store.database import Database

if TYPE_CHECKING:
    from honcho import Honcho  # type: ignore[import-untyped]

# The service's limits.
MAX_BATCH = 100
MAX_CHARACTERS = 25_000
TIMEOUT_SECONDS = 20

_WAITING = f"""
    SELECT messages.id, session_id, person, role, content, created_at FROM honcho_outbox
    JOIN messages ON messages.id = message_id JOIN sessions ON sessions.id = session_id
    WHERE state != 'undone' ORDER BY messages.id LIMIT {MAX_BATCH}"""


def connect(variable: Callable[[str], str], profile: str) -> "Honcho":
    try:
        from honcho import Honcho
    except ImportError:
        raise MissingExtraError("memory.provider: honcho", "honcho") from None
    key, url = variable("HONCHO_API_KEY"), variable("HONCHO_BASE_URL") or variable("HONCHO_URL")
    if not key and not url:
        raise TekneError("Honcho has no key.", "Put HONCHO_API_KEY in .env, or HONCHO_BASE_URL for your own server.")
    workspace = variable("HONCHO_WORKSPACE_ID") or f"tekne-{profile}"
    return Honcho(api_key=key or None, base_url=url or None, workspace_id=workspace, timeout=TIMEOUT_SECONDS)


def sync(database: Database, client: "Honcho", mask: Callable[[str], str]) -> int:
    """Returns how many messages were sent. What could not be sent stays in the outbox."""
    from honcho import HonchoError

    sent = 0
    try:
        while rows := database.rows(_WAITING):
            for (session_id, person), group in groupby(rows, lambda row: (row["session_id"], row["person"])):
                sent += _send(database, client, session_id, person, list(group), mask)
    except (HonchoError, ValueError) as error:
        raise TekneError(
            f"Honcho did not answer properly: {error}.", "Tekne tries again after the next turn."
        ) from None
    database.execute("DELETE FROM honcho_outbox WHERE (SELECT state FROM messages WHERE id = message_id) = 'undone'")
    return sent


def _send(
    database: Database,
    client: "Honcho",
    session_id: str,
    person: str,
    rows: list[sqlite3.Row],
    mask: Callable[[str], str],
) -> int:
    from honcho.api_types import PeerConfig  # type: ignore[import-untyped]

    user = client.peer(_identifier(person) if person else "owner")
    peers = {"user": user, "assistant": client.peer("tekne", configuration=PeerConfig(observe_me=False))}
    messages = [
        peers[row["role"]].message(
            mask(row["content"]).strip()[:MAX_CHARACTERS], created_at=datetime.fromtimestamp(row["created_at"], UTC)
        )
        for row in rows
    ]
    client.session(_identifier(session_id)).add_messages(messages)
    database.connection.executemany("DELETE FROM honcho_outbox WHERE message_id = ?", [(row["id"],) for row in rows])
    context = user.context(max_conclusions=20)
    representation = "\n".join([*(context.peer_card or ()), context.representation or ""]).strip()
    database.execute("INSERT OR REPLACE INTO honcho_pictures VALUES (?, ?)", person, representation)
    return len(rows)


def _identifier(name: str) -> str:
    """Honcho allows few characters in an id, so a hash keeps apart the names that differ only in others."""
    allowed = re.sub(r"[^A-Za-z0-9_-]", "-", name)[:80]
    return name if allowed == name else f"{allowed}-{hashlib.sha256(name.encode()).hexdigest()[:12]}"


def queue(database: Database, turn: Turn) -> None:
    """Only what the two said to each other is sent: no tool calls, results, attachments or text from outside."""
    for number, message in zip(turn.message_ids, turn.messages, strict=True):
        if message.role != "tool" and message.content.strip() and not (message.tool_calls or message.untrusted):
            database.execute("INSERT OR IGNORE INTO honcho_outbox VALUES (?)", number)


def waiting(database: Database) -> int:
    return int(database.value("SELECT count(*) FROM honcho_outbox"))


def representation(database: Database, person: str) -> str:
    """What Honcho last said about this person."""
    return str(database.value("SELECT text FROM honcho_pictures WHERE person = ?", person) or "")
