"""OpenAI's Responses format. Nothing is stored on the server, so reasoning travels encrypted with the history."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from tekne.contracts.events import Emit
from tekne.contracts.messages import Message, Usage
from tekne.contracts.models import Prompt
from tekne.models.effort import version_of
from tekne.models.endpoint import Endpoint
from tekne.models.failures import failure_in_stream
from tekne.models.wires.common import (
    CallDraft,
    Json,
    ReplyDraft,
    arguments_text,
    data_url,
    portable,
    sent_back,
    with_images_apart,
)

_WITHOUT_REASONING = ("gpt-3", "gpt-4", "chatgpt-")


def history(messages: Sequence[Message], endpoint: Endpoint) -> Iterator[Json]:
    return (item for message in with_images_apart(messages) for item in _items(message, endpoint))


def request(prompt: Prompt, past: list[msgspec.Raw], endpoint: Endpoint) -> tuple[str, Json]:
    body: Json = {
        "model": endpoint.model,
        "instructions": prompt.system,
        "input": past,
        "stream": True,
        "store": False,
        "prompt_cache_key": hashlib.sha256(prompt.system.encode()).hexdigest()[:32],
    }
    # These models put `instructions` after the input, where it is never cached.
    if version_of("gpt", endpoint.model) >= (6, 2):
        body["input"] = [{"type": "message", "role": "developer", "content": body.pop("instructions")}, *past]
    if not endpoint.model.startswith(_WITHOUT_REASONING):
        body["include"] = ["reasoning.encrypted_content"]
        if endpoint.reasoning_effort:
            body["reasoning"] = {"effort": endpoint.reasoning_effort, "summary": "auto"}
    if prompt.tools:
        body["tools"] = [{"type": "function", "strict": False, **vars(spec)} for spec in prompt.tools]
    if prompt.schema:
        body["text"] = {"format": {"type": "json_schema", "name": "reply", "schema": prompt.schema, "strict": False}}
    if endpoint.max_tokens and endpoint.provider.limit_field:
        body["max_output_tokens"] = endpoint.max_tokens
    return f"{endpoint.base_url}/responses", body


def _items(message: Message, endpoint: Endpoint) -> Iterator[Json]:
    text = message.text_for_model
    if message.role == "tool":
        yield {"type": "function_call_output", "call_id": portable(message.tool_call_id), "output": text}
    elif message.role == "user":
        images = [{"type": "input_image", "image_url": data_url(each), "detail": "auto"} for each in message.images]
        yield {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}, *images]}
    else:
        own = sent_back(message, endpoint)
        yield from own.get("reasoning", ())
        if text:
            phase = {"phase": own["phase"]} if "phase" in own else {}
            yield {"type": "message", "role": "assistant", "content": text, **phase}
        for call in message.tool_calls:
            id, name = portable(call.id), portable(call.name)
            yield {"type": "function_call", "call_id": id, "name": name, "arguments": arguments_text(call)}


class _Item(Struct):
    type: str
    id: str | None = None
    call_id: str = ""
    name: str = ""
    arguments: str = ""
    phase: str | None = None
    summary: list[Json] | None = None
    encrypted_content: str | None = None


class _InputDetails(Struct):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None


class _Usage(Struct):
    input_tokens: int = 0
    output_tokens: int = 0
    input_tokens_details: _InputDetails | None = None


class _Response(Struct):
    usage: _Usage | None = None
    incomplete_details: Json | None = None
    error: Any = None


class _Event(Struct):
    type: str = ""
    delta: Any = None
    summary_index: int = 0
    item: _Item | None = None
    response: _Response | None = None
    error: Any = None


class _Reader(ReplyDraft):
    def __init__(self, endpoint: Endpoint, emit: Emit) -> None:
        super().__init__(endpoint, emit)
        self._refused = False

    def read(self, payload: bytes) -> None:
        if payload == b"[DONE]":
            return
        event = msgspec.json.decode(payload, type=_Event)
        if event.error or event.type == "error":
            raise failure_in_stream(event.error or msgspec.json.decode(payload))
        match event.type.removeprefix("response."), event:
            case "output_text.delta" | "refusal.delta" as kind, _Event(delta=str(text)):
                self._refused |= kind == "refusal.delta"
                self.say(text)
            case "reasoning_summary_text.delta" | "reasoning_text.delta", _Event(delta=str(text)):
                self.think(text)
            case "reasoning_summary_part.added", _ if event.summary_index:
                self.think("\n\n")
            case "output_item.done", _Event(item=_Item() as item):
                self._keep(item)
            case "failed", _Event(response=_Response(error=error)):
                raise failure_in_stream(error or "no reason was given")
            case "completed" | "incomplete", _Event(response=_Response() as response):
                self._end(response)

    def _keep(self, item: _Item) -> None:
        if item.type == "function_call":
            self.calls.append(CallDraft(item.call_id, item.name, [item.arguments]))
        elif item.type == "reasoning" and item.encrypted_content:
            kept = {"type": item.type, "id": item.id, "encrypted_content": item.encrypted_content}
            self.to_send_back.setdefault("reasoning", []).append(kept | {"summary": item.summary or []})
        elif item.phase:
            self.to_send_back["phase"] = item.phase

    def _end(self, response: _Response) -> None:
        usage = response.usage or _Usage()
        details = usage.input_tokens_details or _InputDetails()
        cached, self.cache_written = details.cached_tokens or 0, details.cache_write_tokens or 0
        self.usage = Usage(max(0, usage.input_tokens - cached), cached, usage.output_tokens)
        reason = (response.incomplete_details or {}).get("reason")
        self.finish = "refusal" if self._refused or reason == "content_filter" else "length" if reason else "stop"


reader = _Reader
