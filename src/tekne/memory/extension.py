"""Memory in a conversation: the notes that fit in the prompt, the rest when they are relevant, and the two tools."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from tekne.config.files import prompt_text
from tekne.contracts.errors import TekneError
from tekne.contracts.events import Emit, Notice, TurnEnded
from tekne.contracts.extension import Extension, Request, Turn
from tekne.contracts.messages import Attachment, Message
from tekne.contracts.models import ModelInfo
from tekne.contracts.text import cut_middle, one_line
from tekne.contracts.tools import Tool
from tekne.memory import honcho_store
from tekne.memory.history import HistorySearch
from tekne.memory.history_tool import history_tool
from tekne.memory.note_files import Target
from tekne.memory.note_tool import NoteWriter, conversation_tool
from tekne.memory.notes import note_id
from tekne.memory.relevance import excerpt, ranked
from tekne.store.history_index import HistoryIndex
from tekne.store.sessions import Sessions
from tekne.store.transcript import Transcript

MAX_ATTACHED = 5
COMPACT_ATTACHED = 2
COMPACT_PROFILE_CHARACTERS = 400
MAX_HYPOTHESES = 8
INDEXED_AFTER_A_TURN = 100

_HEADINGS = {"user": "About the user", "memory": "Your notes"}


@dataclass
class MemoryExtension(Extension):
    writer: NoteWriter
    sessions: Sessions
    transcript: Transcript
    person: str
    model: ModelInfo
    emit: Emit
    may_write: bool
    sync_honcho: Callable[[], object] | None
    """Starts the exchange with Honcho in another process."""

    def __post_init__(self) -> None:
        self._notes, self._database = self.writer.notes, self.sessions.database
        self._warned: set[str] = set()
        self._turn_began = time.time()

    def tools(self) -> Sequence[Tool]:
        history = HistorySearch(self._database, self.person, current_session=self.transcript.id)
        search = history_tool(history, self.sessions, self.model.budget(0.1, 9000))
        return [conversation_tool(self.writer), search] if self.may_write and self.writer.settings.targets else [search]

    def instructions(self) -> str:
        if self.model.is_compact:
            shown = list(self._fitting("user", COMPACT_PROFILE_CHARACTERS))
            has_profile = shown and "user" in self.writer.settings.targets
            return "\n".join(["About the user:", *reversed(shown)]) if has_profile else ""
        sections = [prompt_text("tekne.memory", "instructions")] if len(self.tools()) > 1 else []
        for target, room in self.writer.settings.targets.items():
            if shown := list(self._fitting(target, room)):
                sections.append(f"# {_HEADINGS[target]}\n" + "\n§\n".join(reversed(shown)))
        if self.writer.settings.user_profile_enabled:
            confident = [f"- {each.text}" for each in self.writer.hypotheses.all() if each.state == "confident"]
            picture = honcho_store.picture(self._database, self.person) if self.writer.settings.uses_honcho else ""
            lines = confident[:MAX_HYPOTHESES] + [picture] * bool(picture and self._is_clean(picture))
            if lines:
                heading = "# What the user seems to want; anything they say outranks it"
                sections.append(cut_middle("\n".join([heading, *lines]), self.model.budget(0.04, 3000)))
        return "\n\n".join(sections)

    async def before_turn(self, request: Request, history: Sequence[Message]) -> Sequence[Attachment]:
        self._turn_began = time.time()
        sql = "SELECT system_prompt FROM sessions WHERE id = ? AND prompt_key != ''"
        prompt = self._database.value(sql, self.transcript.id)
        if history and not prompt:
            self.transcript.reload()  # Something may have been forgotten, here or by another process.
        notes = [(target, text) for target in self.writer.settings.targets for text in self._texts(target)]
        if not notes:
            return ()
        in_prompt = prompt or self.instructions()
        attached = {each.name for message in self.transcript.messages for each in message.attachments}
        relevant = (
            notes[at] for at in ranked(request.text, [text for _, text in notes], strictly=self.model.is_compact)
        )
        unseen = ((note_id(target, text), text) for target, text in relevant if f"\n{text}\n" not in f"{in_prompt}\n")
        most, room, form = MAX_ATTACHED, self.model.budget(0.05, 5000) // MAX_ATTACHED, "<note>{}</note>"
        if self.model.is_compact:
            most, room, form = COMPACT_ATTACHED, min(room, COMPACT_PROFILE_CHARACTERS), "Note: {}"
        return [
            Attachment("note", name, form.format(excerpt(text, request.text, room)))
            for name, text in islice(unseen, most)
            if name not in attached and self._is_clean(text)
        ]

    async def after_turn(self, turn: Turn) -> TurnEnded:
        if turn.result.episode_id:
            self._notes.attribute(self.transcript.id, turn.result.episode_id, self._turn_began, self.writer.said)
        HistoryIndex(self._database).advance(INDEXED_AFTER_A_TURN)
        if self.sync_honcho:
            honcho_store.queue(self._database, turn)
            self.sync_honcho()
        return turn.result

    def _fitting(self, target: Target, characters: int) -> Iterator[str]:
        """Newest first. A long note does not keep out shorter, older ones."""
        data = self.model.budget(0.06, 10**9)
        for text in reversed(self._texts(target)):
            if len(text) <= characters and len(text.encode()) <= data and self._is_clean(text):
                characters, data = characters - len(text) - 3, data - len(text.encode()) - 4
                yield text

    def _texts(self, target: Target) -> list[str]:
        try:
            return self._notes.texts(target)
        except TekneError as error:
            self._warn(f"{error} Until then its notes are left out.")
            return []

    def _is_clean(self, text: str) -> bool:
        """Checked on the way out too, since an editor or a shell can write the files."""
        if objection := self._notes.objection(text):
            self._warn(f"A note is kept from the model, since {objection}. `tekne memory list` marks it.")
        return not objection

    def _warn(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            self.emit(Notice(one_line(text, 500), "warning"))
