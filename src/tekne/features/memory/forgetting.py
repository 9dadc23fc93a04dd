"""Forgetting: out of the files, out of the record of changes, and out of every copy that Tekne made."""

import re

import msgspec
from msgspec.structs import replace

from tekne.contracts.errors import TekneError
from tekne.contracts.messages import Message, ToolCall
from tekne.features.memory import scopes
from tekne.features.memory.hypotheses import Hypotheses, Hypothesis
from tekne.features.memory.note_files import TARGETS, note_id
from tekne.features.memory.notes import Note, Notes, notes_of
from tekne.features.memory.statements import plain
from tekne.runtime.app import App
from tekne.runtime.erasing import erase_from_search
from tekne.store.redaction import redact

FORGOTTEN = "[forgotten]"
_RECOGNISED_BY = 90
"""Notices and tool results quote only the start of a note."""


class Memories(msgspec.Struct, frozen=True):
    """All that an id or a phrase names."""

    phrase: str
    notes: list[Note]
    hypotheses: list[Hypothesis]
    past_wordings: list[str]

    @property
    def current(self) -> list[Note | Hypothesis]:
        return [*self.notes, *self.hypotheses]


def find(name: str, notes: Notes, hypotheses: Hypotheses) -> Memories:
    wanted, all_notes, all_hypotheses = plain(name), notes.all(), hypotheses.all()
    named = [each for each in all_notes if each.id == wanted]
    supposed = [each for each in all_hypotheses if each.id == wanted]
    phrase = "" if named or supposed else wanted
    past: set[str] = set()
    if phrase:
        named = [each for each in all_notes if _holds(each.text, phrase)]
        supposed = [each for each in all_hypotheses if _holds(each.text, phrase)]
        past = {text for text in notes.every_wording() if _holds(text, phrase)}
    past |= {change.before for note in named for change in note.history if change.before}
    past -= {each.text for each in all_notes}
    by_id = {each.id: each for each in all_hypotheses}
    revised = list(supposed)
    while revised := [by_id[each.revises] for each in revised if each.revises in by_id]:
        supposed += (each for each in revised if each not in supposed)
    if not (named or supposed or past):
        raise TekneError(f"No note or hypothesis holds “{name}”.", "`tekne memory list` shows them with their ids.")
    return Memories(phrase, named, supposed, sorted(past))


def forget(app: App, memories: Memories, person: str) -> None:
    database, hypotheses = app.database, Hypotheses(app.database, person)
    wordings = {*memories.past_wordings, *(each.text for each in memories.current)}
    copies = _Copies(wordings, memories.phrase)
    with database.transaction():
        for hypothesis in memories.hypotheses:
            hypotheses.erase(hypothesis.id)
        hypotheses.erase_quotes(copies.is_in)
        redact(database, person, ('"note"', "memory"), copies.removed_from, copies.is_in)
        app.notifications.erase(person, copies.is_in)
        database.execute("DELETE FROM honcho_pictures WHERE person = ?", person)
        database.execute("DELETE FROM screened_texts")
        notes_of(app, person).erase(wordings)
        app.features.collect("service", "after_forgetting", app, person, copies.is_in)
    database.scrub()
    erase_from_search(app)


class _Copies:
    def __init__(self, wordings: set[str], phrase: str) -> None:
        self._starts = {plain(scopes.split(text)[1] or text)[:_RECOGNISED_BY] for text in wordings}
        self._ids = {note_id(target, text) for target in TARGETS for text in wordings}
        self._phrase = phrase

    def is_in(self, text: str) -> bool:
        flat = plain(text)
        return any(start in flat for start in self._starts) or bool(self._phrase and _holds(text, self._phrase))

    def removed_from(self, message: Message) -> Message:
        """What the two said to each other is left as it is."""
        return replace(
            message,
            content=FORGOTTEN if message.tool_name == "memory" and self.is_in(message.content) else message.content,
            attachments=tuple(
                each for each in message.attachments if each.kind != "note" or each.name not in self._ids
            ),
            tool_calls=tuple(
                replace(each, arguments="{}") if self._saved(each) else each for each in message.tool_calls
            ),
        )

    def _saved(self, call: ToolCall) -> bool:
        if call.name not in ("memory", "tool_call"):
            return False
        try:
            return any(map(self.is_in, _strings_in(msgspec.json.decode(call.arguments))))
        except msgspec.DecodeError:
            return self.is_in(call.arguments)


def _holds(text: str, phrase: str) -> bool:
    """As whole words where the script has spaces: forgetting "cat" leaves "location" alone."""
    return bool(
        re.search(
            rf"(?<![a-z0-9]){re.escape(phrase)}(?![a-z0-9])" if phrase.isascii() else re.escape(phrase), plain(text)
        )
    )


def _strings_in(value: object) -> list[str]:
    if isinstance(value, dict | list):
        return [text for item in (value.values() if isinstance(value, dict) else value) for text in _strings_in(item)]
    return [str(value)]
