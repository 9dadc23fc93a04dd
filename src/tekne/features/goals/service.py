"""A conversation's goal and heartbeat, as they are stored."""

from typing import Literal

import msgspec
from msgspec import Struct

from tekne.contracts.text import counted, dollars
from tekne.runtime.app import App


class Goal(Struct, frozen=True):
    text: str
    folder: str
    """Where its check runs."""
    check: str | None = None
    """None until it has been agreed on. Empty if there is none, and the model judges."""
    locked: dict[str, str] = {}
    """The digests of the scripts that the check runs."""
    state: Literal["active", "paused", "met"] = "active"
    detail: str = ""
    """Why it is paused, how it was met, or what its check last printed."""
    turns: int = 0
    cost: float = 0

    @property
    def summary(self) -> str:
        check = (
            f"`{self.check}`" if self.check else "not agreed yet" if self.check is None else "none; the model judges"
        )
        spent = counted(self.turns, "turn") + f", {dollars(self.cost)}" * bool(self.cost)
        state = self.state if self.state == "active" else f"{self.state}. {self.detail}"
        return f"- Goal: {self.text}\n- Check: {check}\n- After {spent}: {state}"


class Heartbeat(Struct, frozen=True):
    prompt: str
    seconds: float
    due_at: float | None
    """None while it is paused."""


def goal_of(app: App, session_id: str) -> Goal | None:
    stored = app.database.value("SELECT goal FROM goals WHERE session_id = ?", session_id)
    return msgspec.json.decode(stored, type=Goal) if stored else None


def save_goal(app: App, session_id: str, goal: Goal | None) -> None:
    if goal:
        app.database.execute("REPLACE INTO goals VALUES (?, ?)", session_id, msgspec.json.encode(goal).decode())
    else:
        app.database.execute("DELETE FROM goals WHERE session_id = ?", session_id)


def heartbeat_of(app: App, session_id: str) -> Heartbeat | None:
    stored = app.database.value("SELECT heartbeat FROM heartbeats WHERE session_id = ?", session_id)
    return msgspec.json.decode(stored, type=Heartbeat) if stored else None


def save_heartbeat(app: App, session_id: str, beat: Heartbeat | None) -> None:
    if beat:
        app.database.execute("REPLACE INTO heartbeats VALUES (?, ?)", session_id, msgspec.json.encode(beat).decode())
    else:
        app.database.execute("DELETE FROM heartbeats WHERE session_id = ?", session_id)


def before_delete(app: App, session_id: str) -> None:
    save_goal(app, session_id, None)
    save_heartbeat(app, session_id, None)
