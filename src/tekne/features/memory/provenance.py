"""Which notes a conversation's turns were shown, and which they wrote."""

from collections.abc import Iterable

from tekne.contracts.messages import Message
from tekne.features.memory import scopes
from tekne.features.memory.note_files import TARGETS, note_id
from tekne.features.memory.notes import NoteChange, notes_of
from tekne.runtime.app import App
from tekne.store.sessions import Session


class SessionNotes:
    def __init__(self, app: App, session: Session) -> None:
        notes = notes_of(app, session.person)
        self._texts = {note_id(target, text): text for target in TARGETS for text in notes.texts(target)}
        self._changes = notes.of_session(session.id)
        prompt = f"{app.database.value('SELECT system_prompt FROM sessions WHERE id = ?', session.id)}\n"
        self.in_prompt = [
            text for text in self._texts.values() if f"\n{text}\n" in prompt or f"\n{scopes.split(text)[1]}\n" in prompt
        ]

    def found_for(self, turn: Iterable[Message]) -> list[str]:
        names = (each.name for message in turn for each in message.attachments if each.kind == "note")
        return [self._texts[name] for name in dict.fromkeys(names) if name in self._texts]

    def written_by(self, episode_id: int, began: float, ended: float) -> list[NoteChange]:
        """By the agent during that turn, or by its review."""
        return [
            each
            for each in self._changes
            if (each.episode_id == episode_id if each.author == "review" else began <= each.created_at <= ended)
        ]
