"""Memory in a conversation: the notes that fit in the prompt, the rest when they are relevant, and the two tools."""

import time
from collections.abc import Iterator, Sequence
from itertools import islice

from tekne.config.files import prompt_text
from tekne.contracts.errors import TekneError
from tekne.contracts.events import Notice, TurnEnded
from tekne.contracts.extension import Extension, Request, Turn
from tekne.contracts.messages import Attachment, Message
from tekne.contracts.text import cut_middle, one_line
from tekne.contracts.tools import Tool
from tekne.features.memory import honcho
from tekne.features.memory.history import HistorySearch
from tekne.features.memory.history_tool import history_tool
from tekne.features.memory.note_files import Target
from tekne.features.memory.note_tool import NoteWriter, conversation_tool
from tekne.features.memory.notes import NoteOrigin, note_id
from tekne.features.memory.settings import MemorySettings
from tekne.runtime.scope import Scope
from tekne.search.ranking import excerpt, ranked
from tekne.store.history_index import HistoryIndex
from tekne.store.rows import HIDDEN_SOURCES

MAX_ATTACHED = 5
COMPACT_ATTACHED = 2
COMPACT_PROFILE_CHARACTERS = 400
MAX_HYPOTHESES = 8
INDEXED_AFTER_A_TURN = 100

_HEADINGS = {"user": "About the user", "memory": "Your notes"}


class MemoryExtension(Extension):
    def __init__(self, scope: Scope) -> None:
        self.scope, self.transcript, self.model = scope, scope.transcript, scope.model.info
        self.person = scope.options.person
        self.settings = scope.app.config.read(MemorySettings)
        origin = NoteOrigin("agent", self.transcript.id)
        self.writer = NoteWriter(scope.app, self.person, origin, lambda: self.transcript.has_untrusted, scope.emit)
        self._notes, self._database = self.writer.notes, scope.app.database
        self._warned: set[str] = set()
        self._turn_began = time.time()

    def tools(self) -> Sequence[Tool]:
        history = HistorySearch(self._database, self.person, current_session=self.transcript.id)
        search = history_tool(history, self.scope.app.sessions, self.model.budget(0.1, 9000))
        return (
            [conversation_tool(self.writer), search]
            if not self.scope.options.is_subtask and self.settings.targets
            else [search]
        )

    def instructions(self) -> str:
        if self.model.is_compact:
            shown = list(self._fitting("user", COMPACT_PROFILE_CHARACTERS))
            has_profile = shown and "user" in self.settings.targets
            return "\n".join(["About the user:", *reversed(shown)]) if has_profile else ""
        sections = [prompt_text("tekne.features.memory", "instructions")] if len(self.tools()) > 1 else []
        for target, room in self.settings.targets.items():
            if shown := list(self._fitting(target, room)):
                sections.append(f"# {_HEADINGS[target]}\n" + "\n§\n".join(reversed(shown)))
        if self.settings.user_profile_enabled:
            confident = [f"- {each.text}" for each in self.writer.hypotheses.all() if each.state == "confident"]
            theirs = honcho.representation(self._database, self.person) if self.settings.uses_honcho else ""
            lines = confident[:MAX_HYPOTHESES] + [theirs] * bool(theirs and self._is_clean(theirs))
            if lines:
                heading = "# What the user seems to want; anything they say outranks it"
                sections.append(cut_middle("\n".join([heading, *lines]), self.model.budget(0.04, 3000)))
        return "\n\n".join(sections)

    async def before_turn(self, request: Request, history: Sequence[Message]) -> Sequence[Attachment]:
        self._turn_began = time.time()
        prompt = self.transcript.saved_prompt()
        if history and not prompt:
            self.transcript.reload()  # Something may have been forgotten, here or by another process.
        notes = [(target, text) for target in self.settings.targets for text in self._texts(target)]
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
        app, options = self.scope.app, self.scope.options
        if self.settings.uses_honcho and not options.is_subtask and options.source not in HIDDEN_SOURCES:
            honcho.queue(self._database, turn)
            app.launch(["tekne", "memory", "sync"], app.home.logs / "honcho.log")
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
            self.scope.emit(Notice(one_line(text, 500), "warning"))


def extensions(scope: Scope) -> list[Extension]:
    return [MemoryExtension(scope)] if scope.options.uses_memory else []
