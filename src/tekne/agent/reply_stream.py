"""Showing the text of `{"reply":"…"}` while it arrives."""

import json
import re

from tekne.contracts.events import Emit, Event, Retracted, Status, TextDelta

_OPENING = re.compile(r'\s*(?:```(?:json)?\s*)?\{\s*"reply"\s*:\s*"')
# Whole characters only: an escape may be cut anywhere, and one emoji may be two of them.
_CHARACTERS = re.compile(
    r'(?:[^"\\]|\\["\\/bfnrt]|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|\\u(?![dD][89a-fA-F])[0-9a-fA-F]{4})*', re.ASCII
)


class ReplyStream:
    def __init__(self, emit: Emit) -> None:
        self.text = ""
        self._emit = emit
        self._raw = ""
        self._read_to = 0

    def pass_on(self, event: Event) -> None:
        if not isinstance(event, TextDelta):
            if isinstance(event, Retracted):
                self.text, self._raw, self._read_to = "", "", 0
            self._emit(event)
            return
        if not self._raw:
            self._emit(Status("writing"))
        self._raw += event.text
        if not self._read_to and (opening := _OPENING.match(self._raw)):
            self._read_to = opening.end()
        if self._read_to and (more := _CHARACTERS.match(self._raw, self._read_to)) and more[0]:
            self._read_to, piece = more.end(), json.loads(f'"{more[0]}"', strict=False)
            self.text += piece
            self._emit(TextDelta(piece))
