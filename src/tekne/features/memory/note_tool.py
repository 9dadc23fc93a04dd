"""The `memory` tool: as a conversation has it, and as a review has it, with hypotheses."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Struct
from msgspec.structs import replace

from tekne.contracts.errors import TekneError
from tekne.contracts.events import Notice
from tekne.contracts.messages import FORWARDED
from tekne.contracts.text import one_line
from tekne.contracts.tools import Tool, about, showing_only, tool
from tekne.features.memory import scopes
from tekne.features.memory.editing import NoteEdit
from tekne.features.memory.hypotheses import Hypotheses, HypothesisEvidence, Kind
from tekne.features.memory.note_files import Target
from tekne.features.memory.notes import NoteChange, NoteOrigin, Notes, notes_of
from tekne.features.memory.scopes import NoteScope
from tekne.features.memory.settings import MemorySettings
from tekne.features.memory.statements import is_in_own_words, plain
from tekne.runtime.app import App
from tekne.search.service import Match

MAX_HYPOTHESIS_CHARACTERS = 300
MAX_RELATED = 3
SAME_WORDS = 0.25
SAME_MEANING = 0.55

_Scope = Annotated[str, about("always (a standing rule), project, or the kind of task")]


class NoteWriter(Struct, frozen=True):
    """A model's writes, with the rules that code holds it to."""

    app: App
    person: str
    origin: NoteOrigin
    is_untrusted: Callable[[], bool]
    tell: Callable[[Notice], None]
    folder: Callable[[], Path | None]
    """Where the work is, for a note about the project."""

    @property
    def notes(self) -> Notes:
        return notes_of(self.app, self.person)

    @property
    def hypotheses(self) -> Hypotheses:
        return Hypotheses(self.app.database, self.person)

    def said(self) -> list[str]:
        """The user's own messages. All that a guest says is untrusted, and yet it is their word for their notes."""
        stored = self.app.sessions.messages(self.origin.session_id)
        said = (each.message for each in stored if each.message.role == "user")
        return [each.content for each in said if not each.untrusted or (self.person and FORWARDED not in each.content)]

    async def edit(self, target: Target, edits: Sequence[NoteEdit], scope: str = "") -> str:
        self._require(target)
        always = self.app.current_config().read(MemorySettings).write_approval
        hold = always or (self.is_untrusted() and not all(map(self._is_users_own, edits)))
        where = NoteScope.named(scope, self.folder())
        edits = [
            each if each.action == "remove" else replace(each, content=where.put_on(each.content)) for each in edits
        ]
        changes = self.notes.apply(target, edits, self.origin, hold=hold)
        if not (changes := [each for each in changes if each.before != each.after]):
            return "That is noted already."
        listed = "; ".join(map(str, changes))
        if hold:
            why = "" if always else ", as it may have come from the web or another person"
            self.tell(Notice(f"A note waits for your approval{why}: {listed}. See /memory pending."))
            return "Held until the user approves it. Do not save it again."
        if any(each.before for each in changes):
            self.tell(Notice(f"Noted {listed}. `/memory undo` takes that back."))
        elif self.origin.author == "review":
            self.tell(Notice(f"Noted {listed}."))
        return f"Saved {listed}.{await self._related(target, changes)}"

    def weigh(self, action: str, content: str, name: str, quote: str) -> str:
        self._require("user")
        if len(plain(quote)) < 2 or not any(plain(quote).strip("\"'“”") in plain(text) for text in self.said()):
            raise TekneError("The evidence is not in the user's messages.", "Copy a few of their words exactly.")
        kinds: dict[str, Kind] = {"contradict": "against", "remove": "retired"}
        origin = self.origin
        evidence = HypothesisEvidence(
            kinds.get(action, "for"), one_line(quote, 300), origin.session_id, origin.episode_id
        )
        if action in ("add", "replace"):
            text = checked_hypothesis(content, self.notes.objection)
            if self.is_untrusted() and not is_in_own_words(text, self.said()):
                raise TekneError("This conversation holds text from outside.", "Suppose nothing new from it.")
            found = self.hypotheses.suppose(text, evidence, self.hypotheses.get(name) if action == "replace" else None)
        else:
            found = self.hypotheses.weigh(self.hypotheses.get(name or content).id, evidence)
        return f"{found.id} is {found.state} ({found.confidence:.0%})."

    def _require(self, target: Target) -> None:
        if target not in self.app.config.read(MemorySettings).targets:
            raise TekneError(f"The user has turned off the notes in {target.upper()}.md.", "Do not save this.")

    def _is_users_own(self, edit: NoteEdit) -> bool:
        return is_in_own_words(edit.content or edit.old_text, self.said())

    async def _related(self, target: Target, changes: Sequence[NoteChange]) -> str:
        """Only a model can tell whether a new note makes an old one false, so it is shown those on the same matter."""
        written = [each.after for each in changes if each.after]
        others = set(self.notes.texts(target)).difference(written)
        if not written or not others:
            return ""
        search, text = self.app.search, " ".join(scopes.split(each)[1] for each in written)
        found = await search.rank([self.notes.collection()], text, 10, by_meaning=search.knows_meaning)
        close = [each.key for each in found if each.key in others and _is_same_matter(each)]
        listed = "; ".join(f"“{one_line(each, 200)}”" for each in close[:MAX_RELATED] if not self.notes.objection(each))
        return f" Remove any of these that is now false: {listed}." if listed else ""


def _is_same_matter(match: Match) -> bool:
    return (match.shared_words > 1 and match.words >= SAME_WORDS) or (match.meaning or 0) >= SAME_MEANING


def checked_hypothesis(text: str, objection: Callable[[str], str]) -> str:
    if not 0 < len(text := " ".join(text.split())) <= MAX_HYPOTHESIS_CHARACTERS:
        raise TekneError(f"A hypothesis has 1 to {MAX_HYPOTHESIS_CHARACTERS} characters.", "Give one short sentence.")
    if reason := objection(text):
        raise TekneError(f"The hypothesis was not saved: {reason}.", "Leave that part out.")
    return text


def conversation_tool(writer: NoteWriter) -> Tool:
    async def memory(
        action: Literal["add", "replace", "remove"] = "add",
        target: Annotated[Target, about("user: about them")] = "memory",
        content: str = "",
        old_text: Annotated[str, about("Part of the note to change")] = "",
        scope: _Scope = "",
        operations: list[NoteEdit] | None = None,
    ) -> str:
        """Keep a note for later conversations."""
        return await writer.edit(target, operations or [NoteEdit(action, content, old_text)], scope)

    return showing_only(tool(memory, "memory", outward=True), "action", "target", "content", "old_text", "scope")


def review_tool(writer: NoteWriter) -> Tool:
    async def memory(
        target: Literal["memory", "user", "hypothesis"] = "memory",
        action: Literal["add", "replace", "remove", "support", "contradict"] = "add",
        content: str = "",
        old_text: Annotated[str, about("Part of the note to change, or a hypothesis's id")] = "",
        evidence: Annotated[str, about("For a hypothesis: the user's exact words")] = "",
        scope: _Scope = "",
    ) -> str:
        """Keep a note, or weigh a hypothesis about the user."""
        if target == "hypothesis" or action == "support" or action == "contradict":
            return writer.weigh(action, content, old_text, evidence)
        return await writer.edit(target, [NoteEdit(action, content, old_text)], scope)

    return tool(memory, "memory")
