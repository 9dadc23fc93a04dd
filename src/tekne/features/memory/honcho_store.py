"""Honcho's side of the database. A turn touches only this, so it never waits for the service."""

from tekne.contracts.extension import Turn
from tekne.store.database import Database


def queue(database: Database, turn: Turn) -> None:
    """Only what the two said to each other is sent: no tool calls, results, attachments or text from outside."""
    for number, message in zip(turn.message_ids, turn.messages, strict=True):
        if message.role != "tool" and message.content.strip() and not (message.tool_calls or message.untrusted):
            database.execute("INSERT OR IGNORE INTO honcho_outbox VALUES (?)", number)


def waiting(database: Database) -> int:
    return int(database.value("SELECT count(*) FROM honcho_outbox"))


def picture(database: Database, person: str) -> str:
    """What Honcho last said about this person."""
    return str(database.value("SELECT text FROM honcho_pictures WHERE person = ?", person) or "")
