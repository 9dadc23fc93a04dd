"""Choosing which signed reasoning may go back to its model.

Claude binds a thinking block to the system prompt, tools and messages before it, and refuses it after anything else.
So each reply is stored with a digest of what it followed, and its blocks are sent only while that still holds.
"""

import hashlib
from dataclasses import replace

import msgspec
from msgspec.structs import replace as amended

from tekne.contracts.messages import Message
from tekne.contracts.models import Prompt, Reply
from tekne.models.endpoint import Endpoint
from tekne.models.wires.common import MADE_BY, sent_back

_PREFIX = "prefix"
# Marks a reply that was made with no earlier signatures, because the vendor had refused them.
_RESTART = "restart"


class Signatures:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._is_bound = "claude" in endpoint.model.lower() or endpoint.provider.maker == "anthropic"
        self._reset(Prompt("", ()))

    def _reset(self, prompt: Prompt) -> None:
        self._head = (prompt.system, list(prompt.tools))
        self._seen: list[Message] = []
        self._valid: list[Message] = []
        self._digest = hashlib.blake2b(msgspec.json.encode(self._head), digest_size=12)

    def valid(self, prompt: Prompt) -> list[Message]:
        """The prompt's messages, without the signatures that no longer hold. Each is examined once."""
        messages = list(prompt.messages)
        if (prompt.system, list(prompt.tools)) != self._head or messages[: len(self._seen)] != self._seen:
            self._reset(prompt)
        for message in messages[len(self._seen) :]:
            own = sent_back(message, self._endpoint)
            if own.get(_RESTART):
                self._valid = [*map(unsigned, self._valid)]
            if self._is_bound:
                message = message if own.get(_PREFIX) == self._digest.hexdigest() else unsigned(message)
                self._digest.update(msgspec.json.encode(unsigned(message)))
            self._valid.append(message)
        self._seen = messages
        return list(self._valid)

    def stamped(self, reply: Reply, *, restarted: bool) -> Reply:
        """`reply` answers the prompt that was last passed to `valid`."""
        data = reply.message.provider_data
        if restarted:
            data = data | {MADE_BY: self._endpoint.name, _RESTART: True}
        if data and self._is_bound:
            data = data | {_PREFIX: self._digest.hexdigest()}
        return replace(reply, message=amended(reply.message, provider_data=data))


def unsigned(message: Message) -> Message:
    return amended(message, provider_data={}) if message.provider_data else message
