"""Memory in a conversation: the notes that fit in the prompt, the rest when they are relevant, and the two tools."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tekne.config.files import prompt_text
from tekne.contracts.events import Notice, TurnEnded
from tekne.contracts.extension import Extension, Request, Turn
from tekne.contracts.messages import Attachment, Message
from tekne.contracts.text import FILE_NAME, cut_middle, one_line
from tekne.contracts.tools import Tool, ToolResult
from tekne.features.memory import honcho, scopes
from tekne.features.memory.history import HistorySearch
from tekne.features.memory.history_tool import history_tool
from tekne.features.memory.note_files import note_id
from tekne.features.memory.note_tool import NoteWriter, conversation_tool
from tekne.features.memory.notes import NoteOrigin
from tekne.features.memory.provenance import attached_notes, is_in_prompt
from tekne.features.memory.recall import COMPACT_CHARACTERS, Recall
from tekne.features.memory.settings import MemorySettings
from tekne.runtime.scope import Scope
from tekne.search.ranking import excerpt
from tekne.store.history_index import HistoryIndex
from tekne.store.rows import HIDDEN_SOURCES

MAX_ATTACHED_BYTES = 3200
MAX_HYPOTHESES = 8
INDEXED_AFTER_A_TURN = 100

_MET = ("command", "path", "url")
_HEADINGS = {"user": "About the user", "memory": "Your notes"}


class MemoryExtension(Extension):
    def __init__(self, scope: Scope) -> None:
        self.scope, self.transcript, self.model = scope, scope.transcript, scope.model.info
        self.person = scope.options.person
        self.settings = scope.app.config.read(MemorySettings)
        origin = NoteOrigin("agent", self.transcript.id)
        self.writer = NoteWriter(
            scope.app, self.person, origin, lambda: self.transcript.has_untrusted, scope.emit, lambda: self._folder
        )
        self._database = scope.app.database
        self._recall = Recall(self.writer.notes, scope.app.search, self.settings, self.model, self._warn)
        self._warned: set[str] = set()
        self._met: set[str] = set()
        self._prompt = ""

    def tools(self) -> Sequence[Tool]:
        history = HistorySearch(self.scope.app, self.person, current_session=self.transcript.id)
        search = history_tool(history, self.scope.app.sessions, self.model.budget(0.1, 9000))
        return (
            [conversation_tool(self.writer), search]
            if not self.scope.options.is_subtask and self.settings.targets
            else [search]
        )

    def instructions(self) -> str:
        recall, folder = self._recall, self._folder
        groups = {"Standing rules": recall.standing(folder)}
        groups |= {_HEADINGS[target]: recall.newest(target, folder) for target in self.settings.targets}
        if self.model.is_compact:
            lines = [scopes.split(text)[1] for notes in groups.values() for text in notes]
            return "\n".join(["About the user:", *lines]) if lines else ""
        sections = [prompt_text("tekne.features.memory", "instructions")] if len(self.tools()) > 1 else []
        sections += (f"# {heading}\n" + "\n§\n".join(notes) for heading, notes in groups.items() if notes)
        if self.settings.user_profile_enabled:
            confident = [f"- {each.text}" for each in self.writer.hypotheses.all() if each.state == "confident"]
            theirs = honcho.representation(self._database, self.person) if self.settings.uses_honcho else ""
            lines = confident[:MAX_HYPOTHESES] + [theirs] * bool(theirs and recall.is_clean(theirs))
            if lines:
                heading = "# What the user seems to want; anything they say outranks it"
                sections.append(cut_middle("\n".join([heading, *lines]), self.model.budget(0.04, 3000)))
        return "\n\n".join(sections)

    async def warm_up(self) -> None:
        if self._recall.overflows():
            await self._recall.find_standing_rules()

    async def before_turn(self, request: Request, history: Sequence[Message]) -> Sequence[Attachment]:
        recall, prompt = self._recall, self.transcript.saved_prompt()
        if history and not prompt:
            self.transcript.reload()  # Something may have been forgotten, here or by another process.
        self._met.clear()
        if not recall.targets():
            return ()
        if not prompt:
            await recall.find_standing_rules()
        self._prompt = f"{prompt or self.instructions()}\n"
        # A standing rule that is newer than the prompt comes too.
        texts = [*recall.standing(self._folder)] if prompt else []
        # A file's name would bring a small model the rules for other work on such files.
        asked = FILE_NAME.sub("", request.text) if self.model.is_compact else request.text
        texts += await recall.relevant(asked, self._folder, strictly=self.model.is_compact)
        if problem := self.scope.app.search.problem:
            self._warn(f"Notes are found by their words alone. {problem}")
        return self._attachments(texts, request.text)

    async def after_tool(self, name: str, arguments: dict[str, Any], result: ToolResult) -> ToolResult:
        """A request may not say what the work will come upon."""
        met = " ".join(value[:300] for key in _MET if isinstance(value := arguments.get(key), str))
        if not met or met in self._met or self.model.is_compact or not self._prompt:
            return result
        self._met.add(met)
        shell = self.scope.workspace.shell
        folder = shell.resolve(str(arguments.get("path") or arguments.get("workdir") or "")) if self._folder else None
        texts = [*self._recall.standing(folder), *await self._recall.relevant(met, folder, strictly=True)]
        return replace(result, attachments=(*result.attachments, *self._attachments(texts, met)))

    def used(self) -> tuple[list[str], list[str]]:
        """The notes that were found for the latest turn, and the others that the model had before it."""
        ids = {note_id(target, text): text for text, target in self._recall.targets().items()}
        found = [
            ids[each]
            for each in attached_notes(stored.message for stored in self.transcript.last_turn())
            if each in ids
        ]
        prompt, earlier = self.transcript.saved_prompt() or "", set(attached_notes(self.transcript.messages))
        others = (text for name, text in ids.items() if name in earlier or is_in_prompt(text, prompt))
        return found, [text for text in others if text not in found]

    async def after_turn(self, turn: Turn) -> TurnEnded:
        HistoryIndex(self._database).advance(INDEXED_AFTER_A_TURN)
        app, options = self.scope.app, self.scope.options
        if self.settings.uses_honcho and not options.is_subtask and options.source not in HIDDEN_SOURCES:
            honcho.queue(self._database, turn)
            app.launch(["tekne", "memory", "sync"], app.home.logs / "honcho.log")
        return turn.result

    @property
    def _folder(self) -> Path | None:
        return self.scope.project

    def _attachments(self, texts: Sequence[str], request: str) -> list[Attachment]:
        targets, attached = self._recall.targets(), set(attached_notes(self.transcript.messages))
        found: list[Attachment] = []
        room = self.model.budget(0.05, MAX_ATTACHED_BYTES)
        each, form = (COMPACT_CHARACTERS, "Note: {}") if self.model.is_compact else (room // 3, "<note>{}</note>")
        for text in dict.fromkeys(texts):
            name, shown = note_id(targets[text], text), form.format(excerpt(text, request, each))
            # A small model follows a note beside the request, and passes over the same note in its prompt.
            is_known = name in attached or (
                is_in_prompt(text, self._prompt) and not (self.model.is_compact and text[0] != "[")
            )
            if is_known or (found and len(shown.encode()) > room):
                continue
            if self._recall.is_clean(text):
                found.append(Attachment("note", name, shown))
                room -= len(shown.encode())
        return found

    def _warn(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            self.scope.emit(Notice(one_line(text, 500), "warning"))


def extensions(scope: Scope) -> list[Extension]:
    return [MemoryExtension(scope)] if scope.options.uses_memory else []
