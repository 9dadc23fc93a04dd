"""What the wire formats share: a reply being put together, and a history made fit for any vendor."""

import base64
import hashlib
import json
import re
import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, Literal, Protocol

import msgspec
from msgspec import Struct, field

from tekne.contracts.events import Emit, ReasoningDelta, TextDelta
from tekne.contracts.messages import Image, Message, ToolCall, Usage
from tekne.contracts.models import Prompt, Reply
from tekne.models.endpoint import Endpoint
from tekne.models.failures import TransientError

Json = dict[str, Any]
MADE_BY = "made_by"
# For counting a reply that broke off. These are averages, where the guesses that guard the window lean high.
_BYTES_PER_TOKEN = 4
_IMAGE_TOKENS = 1600


class CallDraft(Struct):
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)


class ReplyDraft:
    """A reply being put together. It is no reply until the stream has said how it finished."""

    def __init__(self, endpoint: Endpoint, emit: Emit) -> None:
        self.calls: list[CallDraft] = []
        self.usage = Usage()
        self.cache_written = 0
        self.finish: Literal["", "stop", "length", "refusal"] = ""
        self.to_send_back: Json = {}
        self._endpoint = endpoint
        self._emit = emit
        self._text: list[str] = []
        self._reasoning: list[str] = []

    def read(self, payload: bytes) -> None:
        """Take in one event of the stream."""
        raise NotImplementedError

    def say(self, text: str | None) -> None:
        if text:
            self._text.append(text)
            self._emit(TextDelta(text))

    def think(self, text: str | None) -> None:
        if text:
            self._reasoning.append(text)
            self._emit(ReasoningDelta(text))

    def reply(self) -> Reply:
        if not self.finish:
            raise TransientError("The model's reply was cut off, so nothing in it was run.", "Try again.")
        calls: dict[str, ToolCall] = {}
        for call in self.calls:
            for arguments in _split_arguments("".join(call.arguments)):
                id = call.id if call.id and call.id not in calls else f"call_{secrets.token_hex(6)}"
                calls[id] = ToolCall(id, call.name, arguments)
        message = Message(
            "assistant",
            "".join(self._text),
            reasoning="".join(self._reasoning),
            tool_calls=tuple(calls.values()),
            provider_data=self.to_send_back and self.to_send_back | {MADE_BY: self._endpoint.name},
        )
        return Reply(message, self.usage, self.finish, self.cache_written)

    def broken_off(self, prompt: Prompt, cached: int) -> Reply | None:
        """What was used so far, estimated where the server had not said. None if the reply never began."""
        output = _tokens([*self._text, *self._reasoning, *(piece for call in self.calls for piece in call.arguments)])
        usage = self.usage
        if not output and usage == Usage():
            return None
        if not usage.input_tokens + usage.cached_tokens:
            total = _tokens(_texts(prompt)) + _IMAGE_TOKENS * sum(len(each.images) for each in prompt.messages)
            usage = Usage(max(0, total - cached), min(total, cached))
        usage = msgspec.structs.replace(usage, output_tokens=max(usage.output_tokens, output))
        return Reply(Message("assistant"), usage, cache_written=self.cache_written)


def _tokens(texts: Iterable[str]) -> int:
    return -(-sum(len(text.encode(errors="replace")) for text in texts) // _BYTES_PER_TOKEN)


def _texts(prompt: Prompt) -> Iterator[str]:
    yield prompt.system + msgspec.json.encode(list(prompt.tools)).decode()
    for message in prompt.messages:
        yield message.text_for_model
        yield from (call.arguments for call in message.tool_calls)


def _split_arguments(text: str) -> list[str]:
    """Calls that a server does not tell apart arrive as one, with their JSON objects end to end.

    An empty object among them is a placeholder, and a repeat is the server's echo of what it has streamed.
    """
    objects: dict[str, str] = {}
    rest = text.strip()
    while rest:
        try:
            value, end = json.JSONDecoder().raw_decode(rest)
        except (ValueError, RecursionError):
            return [text]
        if not isinstance(value, dict):
            return [text]
        if value:
            objects.setdefault(json.dumps(value), rest[:end])
        rest = rest[end:].lstrip()
    return list(objects.values()) or ["{}"]


class Wire(Protocol):
    """What each module in this package offers."""

    def history(self, messages: Sequence[Message], endpoint: Endpoint) -> Iterable[Json]: ...

    def request(self, prompt: Prompt, past: list[msgspec.Raw], endpoint: Endpoint) -> tuple[str, Json]:
        """The URL and the body. `past` is the `history` of the prompt's messages."""

    def reader(self, endpoint: Endpoint, emit: Emit) -> ReplyDraft: ...


def sent_back(message: Message, endpoint: Endpoint) -> Json:
    """Signatures and encrypted reasoning are refused by any model but the one that made them."""
    return message.provider_data if message.provider_data.get(MADE_BY) == endpoint.name else {}


def arguments_of(call: ToolCall) -> Json:
    """Servers parse past calls to fill their templates, and one broken call would fail every later request."""
    try:
        return msgspec.json.decode(call.arguments, type=Json)
    except (msgspec.DecodeError, RecursionError):
        return {}


def arguments_text(call: ToolCall) -> str:
    return call.arguments if arguments_of(call) else "{}"


def portable(name: str, *, also: str = "") -> str:
    """A call's id or a tool's name in a form that every vendor takes, whichever made it."""
    if re.fullmatch(rf"[A-Za-z0-9_{also}-]{{1,64}}", name):
        return name
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', name)[:30]}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def encoded(image: Image) -> str:
    return base64.b64encode(image.data).decode()


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{encoded(image)}"


def with_images_apart(messages: Sequence[Message]) -> Iterator[Message]:
    """For formats whose tool results hold only text: their images follow in a message from the user."""
    for are_results, run in groupby(messages, lambda message: message.role == "tool"):
        neighbours = list(run)
        yield from neighbours
        if are_results and (images := tuple(image for each in neighbours for image in each.images)):
            yield Message("user", "[The images in the tool results above.]", images=images)


class EncodedHistory(Struct):
    """Each message is converted once, so a late step costs what an early one does."""

    convert: Callable[[Sequence[Message]], Iterable[object]]
    _messages: list[Message] = field(default_factory=list)
    _encoded: list[msgspec.Raw] = field(default_factory=list)

    def of(self, messages: Sequence[Message]) -> list[msgspec.Raw]:
        messages, known = list(messages), len(self._messages)
        # Formats merge neighbouring messages, but never a reply with what it answers.
        roles = [message.role == "assistant" for message in messages[max(known - 1, 0) : known + 1]]
        if roles != [False, True] or messages[:known] != self._messages:
            known, self._encoded = 0, []
        self._encoded += [msgspec.Raw(msgspec.json.encode(each)) for each in self.convert(messages[known:])]
        self._messages = messages
        return list(self._encoded)
