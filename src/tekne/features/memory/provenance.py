"""Which notes a conversation's turns were shown, and which they wrote."""

from collections.abc import Iterable

from tekne.contracts.messages import Message
from tekne.features.memory import scopes
from tekne.features.memory.note_files import TARGETS, note_id
from tekne.features.memory.notes import NoteChange, notes_of
from tekne.runtime.app import App
from tekne.store.sessions import Session


def is_in_prompt(note: str, prompt: str) -> bool:
    """A small model's prompt has it without its scope."""
    return any(f"\n{form}\n" in prompt or prompt.endswith(f"\n{form}") for form in (note, scopes.split(note)[1]))


def attached_notes(messages: Iterable[Message]) -> list[str]:
    """Their ids."""
    return list(dict.fromkeys(each.name for message in messages for each in message.attachments if each.kind == "note"))


class SessionNotes:
    def __init__(self, app: App, session: Session) -> None:
        notes = notes_of(app, session.person)
        self._texts = {note_id(target, text): text for target in TARGETS for text in notes.texts(target)}
        self._changes = notes.of_session(session.id)
        prompt = app.database.value("SELECT system_prompt FROM sessions WHERE id = ?", session.id) or ""
        self.in_prompt = [text for text in self._texts.values() if is_in_prompt(text, prompt)]

    def found_for(self, turn: Iterable[Message]) -> list[str]:
        return [self._texts[name] for name in attached_notes(turn) if name in self._texts]

    def written_by(self, episode_id: int, began: float, ended: float) -> list[NoteChange]:
        """By the agent during that turn, or by its review."""
        return [
            each
            for each in self._changes
            if (each.episode_id == episode_id if each.author == "review" else began <= each.created_at <= ended)
        ]
