"""Guessing how many tokens a text takes without the model's tokenizer. The guess leans high."""

import string
from collections.abc import Iterable

import msgspec

from tekne.contracts.messages import Message
from tekne.contracts.text import cut_middle
from tekne.contracts.tools import ToolSpec

IMAGE_TOKENS = 1600
_FRAME_TOKENS = 8
# Every other byte counts as a whole token: small vocabularies really spend that on digits and on CJK text.
_CHEAP_BYTES = ((string.ascii_lowercase, 0.3), (string.ascii_uppercase, 0.7), (string.punctuation, 0.7), (" ", 0.1))


def tokens_in(text: str) -> int:
    data = text.encode(errors="replace")
    saved = sum((len(data) - len(data.translate(None, kind.encode()))) * (1 - cost) for kind, cost in _CHEAP_BYTES)
    return round(len(data) - saved)


def tokens_of(messages: Iterable[Message]) -> int:
    return sum(
        _FRAME_TOKENS
        + tokens_in(message.text_for_model + message.reasoning)
        + sum(_FRAME_TOKENS + tokens_in(call.name + call.arguments) for call in message.tool_calls)
        + IMAGE_TOKENS * len(message.images)
        for message in messages
    )


def fixed_tokens(system: str, tools: Iterable[ToolSpec]) -> int:
    return tokens_in(system + msgspec.json.encode(list(tools)).decode())


def cut_to(text: str, max_tokens: int) -> str:
    """With as much of its middle left out as it takes."""
    shortened, size = text, len(text.encode(errors="replace"))
    while size and (tokens := tokens_in(shortened)) > max_tokens:
        size = int(size * min(0.95, max(0, max_tokens) / tokens))
        shortened = cut_middle(text, size)
    return shortened
