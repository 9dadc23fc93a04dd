"""Messages as rows of the database, and choosing sessions by source and person."""

import sqlite3

import msgspec

from tekne.contracts.messages import Message

HIDDEN_SOURCES = ("tool", "cron", "webhook")
"""Sessions that programs started. They stay out of lists unless asked for."""


CHOSEN = f"(?1 IN ('all', source) OR (?1 = '' AND source NOT IN {HIDDEN_SOURCES})) AND (?2 IS NULL OR person = ?2)"
"""The condition on a row's source and person, which are a query's first two values."""


class StoredMessage(msgspec.Struct, frozen=True):
    id: int
    created_at: float
    message: Message


def message_columns(message: Message) -> dict[str, str]:
    details = msgspec.to_builtins(message)
    role, content = details.pop("role"), details.pop("content", "")
    return {"role": role, "content": content, "details": msgspec.json.encode(details).decode()}


def stored_message(row: sqlite3.Row) -> StoredMessage:
    fields = msgspec.json.decode(row["details"]) | {"role": row["role"], "content": row["content"]}
    return StoredMessage(row["id"], row["created_at"], msgspec.convert(fields, Message))
