"""Ollama's own format. Its OpenAI-style route ignores `num_ctx`, and silently cuts what does not fit."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from tekne.contracts.messages import Message, Usage
from tekne.contracts.models import Prompt
from tekne.models.endpoint import COMPACT_TEMPERATURE, Endpoint
from tekne.models.failures import failure_in_stream
from tekne.models.wires.common import CallDraft, Json, ReplyDraft, arguments_of, encoded, with_images_apart

_LEVELS = {"minimal": "low", "xhigh": "high", "max": "high"}


def history(messages: Sequence[Message], endpoint: Endpoint) -> Iterator[Json]:
    return map(_message, with_images_apart(messages))


def request(prompt: Prompt, past: list[msgspec.Raw], endpoint: Endpoint) -> tuple[str, Json]:
    body: Json = {
        "model": endpoint.model,
        "messages": [{"role": "system", "content": prompt.system}, *past],
        "stream": True,
        # A prompt that is too long is then refused, and compacted, instead of losing its beginning.
        "truncate": False,
        "shift": False,
        "options": {"num_ctx": endpoint.window},
    }
    if prompt.tools:
        body["tools"] = [{"type": "function", "function": spec} for spec in prompt.tools]
    if prompt.schema:
        body["format"] = prompt.schema
    if endpoint.max_tokens:
        body["options"]["num_predict"] = endpoint.max_tokens
    if endpoint.acts_at_once:
        body["options"]["temperature"] = COMPACT_TEMPERATURE
    if effort := endpoint.reasoning_effort:
        takes_levels = endpoint.model.startswith("gpt-oss")
        body["think"] = effort != "none" and (_LEVELS.get(effort, effort) if takes_levels else True)
    return f"{endpoint.root}/api/chat", body


def _message(message: Message) -> Json:
    calls = [{"function": {"name": call.name, "arguments": arguments_of(call)}} for call in message.tool_calls]
    optional = {
        "thinking": message.reasoning,
        "tool_calls": calls,
        "tool_name": message.tool_name,
        "images": message.role == "user" and [encoded(image) for image in message.images],
    }
    return {"role": message.role, "content": message.text_for_model} | {k: v for k, v in optional.items() if v}


class _Function(Struct):
    name: str
    arguments: Json | None = None


class _Call(Struct):
    function: _Function


class _Message(Struct):
    content: str = ""
    thinking: str = ""
    tool_calls: list[_Call] | None = None


class _Line(Struct):
    message: _Message | None = None
    done: bool = False
    done_reason: str = ""
    prompt_eval_count: int = 0
    eval_count: int = 0
    error: Any = None


class _Reader(ReplyDraft):
    def read(self, payload: bytes) -> None:
        line = msgspec.json.decode(payload, type=_Line)
        if line.error:
            raise failure_in_stream(line.error)
        message = line.message or _Message()
        self.think(message.thinking)
        self.say(message.content)
        for call in message.tool_calls or ():
            arguments = msgspec.json.encode(call.function.arguments or {}).decode()
            self.calls.append(CallDraft(name=call.function.name, arguments=[arguments]))
        if line.done:
            self.usage = Usage(line.prompt_eval_count, 0, line.eval_count)
            self.finish = "length" if line.done_reason == "length" else "stop"


reader = _Reader
