"""Replies that are held to a JSON schema."""

import json
import re
from collections.abc import Sequence
from typing import Any

from tekne.agent.loose_json import strictly, unfenced
from tekne.contracts.events import Emit, Event, Retracted, Status, TextDelta, ignore
from tekne.contracts.messages import Message
from tekne.contracts.models import Model, Prompt

_OPENING = re.compile(r'\s*(?:```(?:json)?\s*)?\{\s*"reply"\s*:\s*"')

# Whole characters only: an escape may be cut anywhere, and one emoji may be two of them.
_CHARACTERS = re.compile(
    r'(?:[^"\\]|\\["\\/bfnrt]|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|\\u(?![dD][89a-fA-F])[0-9a-fA-F]{4})*', re.ASCII
)


def object_schema(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


async def filled_in(model: Model, system: str, messages: Sequence[Message], **fields: Any) -> dict[str, Any]:
    """The fields that the model gave a value. Each keyword is a field's schema."""
    reply = await model.complete(Prompt(system, messages, schema=object_schema(**fields)), ignore)
    answer = strictly(unfenced(reply.message.content))
    return {name: answer[name] for name in fields if answer.get(name)} if isinstance(answer, dict) else {}


def has_words(reply: str) -> bool:
    """False for a reply that broke off with only JSON's punctuation."""
    return bool(reply.strip(' \n{}[]":,'))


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
