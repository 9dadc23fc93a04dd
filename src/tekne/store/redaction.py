"""Taking forgotten text out of one person's stored conversations."""

from collections.abc import Callable, Sequence

from tekne.contracts.messages import Message
from tekne.store.database import Database
from tekne.store.rows import message_columns, stored_message

_OWN = "session_id IN (SELECT id FROM sessions WHERE person = ?)"


def redact(
    database: Database,
    person: str,
    marks: Sequence[str],
    clean: Callable[[Message], Message],
    is_unwanted: Callable[[str], bool],
) -> None:
    """Clean each message that has one of `marks` in its details, and drop the unwanted prompts and summaries."""
    prompts = database.rows("SELECT id, system_prompt FROM sessions WHERE person = ? AND system_prompt != ''", person)
    changed = {session_id for session_id, prompt in prompts if is_unwanted(prompt)}
    marked = " OR ".join(["instr(details, ?)"] * len(marks))
    for row in database.rows(f"SELECT * FROM messages WHERE ({marked}) AND {_OWN}", *marks, person):
        message = stored_message(row).message
        if (cleaned := clean(message)) != message:
            columns = message_columns(cleaned)
            sql = "UPDATE messages SET content = ?, details = ? WHERE id = ?"
            database.execute(sql, columns["content"], columns["details"], row["id"])
            changed.add(row["session_id"])
    for row in database.rows(f"SELECT rowid, session_id, messages FROM compactions WHERE {_OWN}", person):
        if is_unwanted(row["messages"]):
            # The messages that it stood for are all still there, and are summarised afresh when need be.
            database.execute("DELETE FROM compactions WHERE rowid = ?", row["rowid"])
            changed.add(row["session_id"])
    reset = "UPDATE sessions SET system_prompt = '', prompt_key = '', measured_messages = 0, measured_tokens = 0"
    database.connection.executemany(f"{reset} WHERE id = ?", [(each,) for each in changed])
