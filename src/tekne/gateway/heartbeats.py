"""Finding the chat that a heartbeat belongs to, when that chat is not open."""

import time
from collections.abc import Iterator

import msgspec

from tekne.features.goals.service import heartbeat_of
from tekne.gateway.payloads import Incoming
from tekne.runtime.app import App


def note_asker(app: App, session_id: str, follow_up: Incoming) -> None:
    """If the session has a heartbeat, keep the message that would wake it."""
    if heartbeat_of(app, session_id):
        app.database.execute(
            "REPLACE INTO gateway_heartbeats VALUES (?, ?)", session_id, msgspec.json.encode(follow_up)
        )


def sleepers(app: App) -> Iterator[tuple[Incoming, float]]:
    """The waking message of each heartbeat that is due, and when it was."""
    for session_id, message in app.database.rows("SELECT session_id, message FROM gateway_heartbeats"):
        if not (beat := heartbeat_of(app, session_id)):
            app.database.execute("DELETE FROM gateway_heartbeats WHERE session_id = ?", session_id)
        elif beat.due_at and beat.due_at <= time.time():
            yield msgspec.json.decode(message, type=Incoming), beat.due_at
