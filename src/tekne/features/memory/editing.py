"""Changing a list of notes. Nothing goes but what an edit names."""

import re
from typing import Literal

from msgspec import Struct

from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line
from tekne.features.memory import scopes
from tekne.features.memory.note_files import Target, note_id
from tekne.features.memory.statements import plain
from tekne.search.ranking import ranked, similarity

_SENTENCE_END = r"(?<=[.!?])[^\S\n]+|(?<=[。！？])|\n"


class NoteEdit(Struct, frozen=True):
    action: Literal["add", "replace", "remove"]
    content: str = ""
    old_text: str = ""
    """A part of the one note that is meant, or its id."""


def carry_out(edit: NoteEdit, target: Target, texts: list[str]) -> tuple[str, str]:
    """Change `texts`, and return the note's wording before and after."""
    named = [] if edit.action == "add" else _named_by(edit.old_text, target, texts)
    # A replacement that has been made already is no error, so that a review can be run again.
    if edit.action == "add" or (not named and _same_as(edit.content, texts)):
        before = _same_as(edit.content, texts)
        after = before if before and not scopes.split(edit.content)[0].kind else edit.content
    else:
        before = _the_one(edit.old_text, named, texts)
        is_whole = plain(edit.old_text) == note_id(target, before)
        after = edit.content if is_whole else _changed(before, edit.old_text, edit.content)
    swap(texts, before, after)
    return before, after


def swap(texts: list[str], before: str, after: str) -> None:
    """What was written or confirmed last goes last, and so is first to get a place in the prompt."""
    texts[:] = [text for text in texts if text not in (before, after)] + [after] * bool(after)


def _same_as(note: str, texts: list[str]) -> str:
    """The one that says it word for word, and is not for another project or task."""

    def wording(text: str) -> str:
        return plain(text).rstrip(".。!")

    scope, said = scopes.split(note)
    wanted = wording(said)
    alike = (text for text in texts if wanted and wording(scopes.split(text)[1]) == wanted)
    return next(
        (text for text in alike if not (other := scopes.split(text)[0]).value or not scope.value or other == scope), ""
    )


def _changed(note: str, part: str, content: str) -> str:
    """`part` may be the very words to change, or only point at their sentence, line or note. `content` tells which."""
    (scope, old), (new_scope, new) = scopes.split(note), scopes.split(content)
    scope, words = new_scope if new_scope.kind else scope, scopes.split(part)[1].split()
    if not words or not (found := re.search(r"\s+".join(map(re.escape, words)), old, re.IGNORECASE)):
        return scope.put_on(new)
    sentence, line = (_widened(old, found.span(), ends) for ends in (_SENTENCE_END, "\n"))
    spans = [found.span(), sentence, line, (0, len(old))]
    if new:
        start, end = max(spans, key=lambda span: _fit(old[slice(*span)], new))
    else:
        start, end = sentence if "\n" not in old or plain(old[slice(*sentence)]) == plain(found[0]) else line
    head, tail = old[:start], old[end:]
    if not new:
        tail = tail.lstrip(" ").removeprefix("\n" if not head or head.endswith("\n") else "")
    return scope.put_on(f"{head}{new}{tail}".strip())


def _fit(old: str, new: str) -> float:
    """Of spans that share no word with the new text, the one of its own length fits best."""
    return similarity(old, new) + min(len(old), len(new)) / max(len(old), len(new))


def _widened(text: str, span: tuple[int, int], ends: str) -> tuple[int, int]:
    breaks = [each.span() for each in re.finditer(ends, text)]
    start = max((after for _, after in breaks if after <= span[0]), default=0)
    return start, min((before for before, _ in breaks if before >= span[1]), default=len(text))


def _named_by(part: str, target: Target, texts: list[str]) -> list[str]:
    if not (wanted := plain(part)):
        raise TekneError("old_text is empty.", "Give a few words of the note that you mean.")
    exact = [text for text in texts if wanted in (plain(text), note_id(target, text))]
    return exact[:1] or [text for text in texts if wanted in plain(text)]


def _the_one(part: str, named: list[str], texts: list[str]) -> str:
    if len(named) == 1:
        return named[0]
    close = "; ".join(f"“{one_line(text)}”" for text in (named or [texts[at] for at in ranked(part, texts)])[:3])
    if named:
        raise TekneError(f"{len(named)} notes hold “{one_line(part)}”: {close}.", "Give more of the one that you mean.")
    raise TekneError(f"No note holds “{one_line(part)}”.", f"The closest: {close}." if close else "Check the target.")
