"""A stored conversation as the pieces that `templates/piece.html` draws."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import Any

from tekne.contracts.messages import Message, ToolCall
from tekne.contracts.text import is_silent
from tekne.features.learning.service import Episode, records
from tekne.features.memory.service import SessionNotes
from tekne.runtime.app import App
from tekne.runtime.shared_files import without_files
from tekne.store.rows import StoredMessage
from tekne.store.sessions import Session

MESSAGES_SHOWN = 200
_UPLOAD = re.compile(r'@"[^"\n]*[/\\]received[/\\][0-9a-f]{8}-([^"\n]+)"')


@dataclass(frozen=True)
class Piece:
    kind: str
    message_id: int
    values: dict[str, Any] = field(default_factory=dict)
    number: int = 0

    @property
    def key(self) -> str:
        return f"{self.kind}-{self.message_id}-{self.number}"


@dataclass(frozen=True)
class Lesson:
    text: str
    route: str = ""
    undo: dict[str, object] = field(default_factory=dict)
    """The form that takes it back, if one still can."""


def pieces_of(app: App, session: Session, shown: Sequence[StoredMessage]) -> Iterator[Piece]:
    kept, notes = records(app), SessionNotes(app, session)
    episodes = {each.last_message_id: each for each in kept.episodes.of_session(session.id)}
    is_unprompted = False
    for at, stored in enumerate(shown):
        message = stored.message
        if message.role == "user" and not (is_unprompted := message.is_unprompted):
            yield Piece("asked", stored.id, {"text": as_typed(message.content), "images": len(message.images)})
        elif is_unprompted and message.role == "assistant" and is_silent(message.content):
            continue
        elif message.role == "assistant":
            text, files = text_and_files(message)
            if text or files or message.reasoning:
                yield Piece("reply", stored.id, {"text": text, "files": files, "reasoning": message.reasoning})
            for number, (call, result) in enumerate(_with_results(message.tool_calls, shown[at + 1 :])):
                yield Piece("call", stored.id, {"call": call, "result": result}, number)
        if episode := episodes.get(stored.id):
            turn = [each for each in shown[: at + 1] if each.id >= episode.first_message_id]
            uses = kept.uses.of_episode(episode.id)
            values = {
                "episode": episode,
                "uses": uses,
                "notes": list(dict.fromkeys([*notes.found_for(each.message for each in turn), *notes.in_prompt])),
                "lessons": list(_lessons(app, notes, episode, turn[0].created_at)),
            }
            yield Piece("ending", stored.id, values)


def as_typed(text: str) -> str:
    return _UPLOAD.sub(r"📎 \1", text)


def text_and_files(reply: Message) -> tuple[str, list[Path]]:
    files: list[Path] = []
    return without_files(reply.content, files.append), list(dict.fromkeys(files))


def _with_results(
    calls: Sequence[ToolCall], later: Sequence[StoredMessage]
) -> Iterator[tuple[ToolCall, Message | None]]:
    """Some servers use one id again and again, so only the results that follow at once can be its own."""
    results = [each.message for each in takewhile(lambda each: each.message.role == "tool", later)]
    for call in calls:
        at = next((at for at, each in enumerate(results) if each.tool_call_id == call.id), None)
        yield call, None if at is None else results.pop(at)


def _lessons(app: App, notes: SessionNotes, episode: Episode, began: float) -> Iterator[Lesson]:
    kept, whose = records(app), {"person": episode.person}
    for change in notes.written_by(episode.id, began, episode.created_at):
        yield Lesson(f"Noted {change}", "change-memory", {"do": "undo", "id": change.id, **whose})
    for revision in kept.revisions.of_episode(episode.id):
        text = f"{'Learned' if revision.action == 'create' else 'Revised'} the skill {revision.skill}"
        head, earlier = kept.revisions.head(revision.skill), revision.parent
        if head and head.id == revision.id:
            yield Lesson(text, "change-skill", {"do": "revert", "name": revision.skill, "revision": earlier})
        else:
            yield Lesson(f"{text}, which has changed since")
    for rule in kept.rules.of_episode(episode.id):
        if rule.state != "retired":
            yield Lesson(f"Checks “{rule.text}”", "change-memory", {"do": "retire", "id": rule.id, **whose})
