"""Anthropic's Messages format."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import msgspec
from msgspec import Struct

from tekne.contracts.events import Emit
from tekne.contracts.messages import Message, Usage
from tekne.contracts.models import Prompt
from tekne.models.endpoint import Endpoint
from tekne.models.failures import failure_in_stream
from tekne.models.wires.common import CallDraft, Json, ReplyDraft, arguments_of, encoded, portable, sent_back

_CACHE_MARK = {"cache_control": {"type": "ephemeral"}}
_BUDGETS = {"minimal": 1024, "low": 4000, "medium": 8000, "high": 16_000, "xhigh": 24_000, "max": 32_000}


def history(messages: Sequence[Message], endpoint: Endpoint) -> Iterator[Json]:
    for is_assistant, run in groupby(messages, lambda message: message.role == "assistant"):
        blocks = [block for message in run for block in _blocks(message, endpoint)]
        yield {"role": "assistant" if is_assistant else "user", "content": blocks}


def request(prompt: Prompt, past: list[msgspec.Raw], endpoint: Endpoint) -> tuple[str, Json]:
    latest = [msgspec.json.decode(each) for each in past[-4:]]
    # The earlier mark is where the last request's was, so it hits however many blocks a step added.
    for message in [each for each in latest if each["role"] == "user"][-2:]:
        message["content"][-1] |= _CACHE_MARK
    body: Json = {
        "model": endpoint.model,
        "system": [{"type": "text", "text": prompt.system} | _CACHE_MARK],
        "messages": [*past[:-4], *latest],
        "max_tokens": endpoint.reply_limit,
        "stream": True,
        **_effort(endpoint),
    }
    if prompt.tools:
        body["tools"] = [
            {"name": spec.name, "description": spec.description, "input_schema": spec.parameters}
            for spec in prompt.tools
        ]
    if prompt.schema:
        body.setdefault("output_config", {})["format"] = {"type": "json_schema", "schema": prompt.schema}
    return f"{endpoint.root}/v1/messages", body


def _effort(endpoint: Endpoint) -> Json:
    effort = endpoint.reasoning_effort
    if effort in ("", "none"):
        return {"thinking": {"type": "disabled"}} if effort else {}
    if endpoint.thinks_adaptively:
        level = "low" if effort == "minimal" else effort
        return {"thinking": {"type": "adaptive", "display": "summarized"}, "output_config": {"effort": level}}
    budget = min(_BUDGETS[effort], endpoint.reply_limit * 3 // 4)
    return {"thinking": {"type": "enabled", "budget_tokens": budget}} if budget >= _BUDGETS["minimal"] else {}


def _blocks(message: Message, endpoint: Endpoint) -> Iterator[Json]:
    text = message.text_for_model
    content: list[Json] = [
        {"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": encoded(image)}}
        for image in message.images
    ]
    # A text block may not be blank, and a message may not be empty.
    if text.strip() or not (content or message.tool_calls):
        content.append({"type": "text", "text": text if text.strip() else "(empty)"})
    if message.role == "tool":
        id = portable(message.tool_call_id)
        yield {"type": "tool_result", "tool_use_id": id, "content": content, "is_error": message.is_error}
        return
    yield from sent_back(message, endpoint).get("thinking", ())
    yield from content
    for call in message.tool_calls:
        yield {"type": "tool_use", "id": portable(call.id), "name": portable(call.name), "input": arguments_of(call)}


class _Usage(Struct):
    input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    output_tokens: int | None = None


class _Part(Struct):
    """A block as it starts, or an addition to one."""

    type: str = ""
    id: str = ""
    name: str = ""
    text: str = ""
    thinking: str = ""
    signature: str = ""
    data: str = ""
    input: Json = {}
    partial_json: str = ""
    stop_reason: str | None = None
    usage: _Usage | None = None


class _Event(Struct):
    type: str = ""
    index: int = 0
    message: _Part | None = None
    content_block: _Part | None = None
    delta: _Part | None = None
    usage: _Usage | None = None
    error: Any = None


class _Reader(ReplyDraft):
    def __init__(self, endpoint: Endpoint, emit: Emit) -> None:
        super().__init__(endpoint, emit)
        self._calls: dict[int, CallDraft] = {}
        self._thoughts: dict[int, Json] = {}
        self._counts = dict.fromkeys(_Usage.__struct_fields__, 0)

    def read(self, payload: bytes) -> None:
        if payload == b"[DONE]":
            return
        event = msgspec.json.decode(payload, type=_Event)
        if event.error:
            raise failure_in_stream(event.error)
        if usage := event.usage or (event.message and event.message.usage):
            self._count(usage)
        if event.content_block:
            self._begin(event.index, event.content_block)
        if part := event.content_block or event.delta:
            self._add(event.index, part)

    def _count(self, usage: _Usage) -> None:
        """Each report is a running total, and may leave out what has not changed."""
        self._counts |= {name: count for name, count in msgspec.structs.asdict(usage).items() if count}
        fresh, self.cache_written, cached, output = self._counts.values()
        self.usage = Usage(fresh + self.cache_written, cached, output)

    def _begin(self, index: int, block: _Part) -> None:
        if block.type == "tool_use":
            whole = [msgspec.json.encode(block.input).decode()] if block.input else []
            self._calls[index] = CallDraft(block.id, block.name, whole)
            self.calls.append(self._calls[index])
        elif block.type in ("thinking", "redacted_thinking"):
            rest = {"data": block.data} if block.data else {"thinking": "", "signature": ""}
            self._thoughts[index] = {"type": block.type, **rest}
            self.to_send_back["thinking"] = list(self._thoughts.values())

    def _add(self, index: int, part: _Part) -> None:
        self.say(part.text)
        self.think(part.thinking)
        if "thinking" in (thought := self._thoughts.get(index, {})):
            thought["thinking"] += part.thinking
            thought["signature"] += part.signature
        if index in self._calls:
            self._calls[index].arguments.append(part.partial_json)
        if part.stop_reason in ("max_tokens", "model_context_window_exceeded"):
            self.finish = "length"
        elif part.stop_reason:
            self.finish = "refusal" if part.stop_reason == "refusal" else "stop"


reader = _Reader
