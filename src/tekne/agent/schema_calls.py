"""Tool calls for a model that has none: each reply is held to a JSON schema, so it is always well formed."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import msgspec

from tekne.agent.forms import ReplyStream, has_words, object_schema
from tekne.agent.written_calls import new_call, repair_arguments
from tekne.config.files import prompt_text
from tekne.contracts.events import Emit, TextDelta
from tekne.contracts.messages import Message
from tekne.contracts.models import Model, Prompt, Reply
from tekne.contracts.tools import ToolSpec


class _Action(msgspec.Struct):
    tool: str = ""
    arguments: dict[str, Any] = {}
    reply: str | None = None


async def complete_by_schema(model: Model, prompt: Prompt, emit: Emit) -> Reply:
    stream = ReplyStream(emit)
    tools = "\n".join(f"{spec.name}: {spec.description} {_json(spec.parameters)}" for spec in prompt.tools)
    system = f"{prompt.system}\n\n{prompt_text('tekne.agent', 'schema_calls')}\n{tools}"
    asked = Prompt(system, list(_as_text(prompt.messages)), (), _schema(prompt.tools))
    reply = await model.complete(asked, stream.pass_on)
    text = reply.message.content
    # Half an answer is worth showing, but half a call must never be fixed into one that runs.
    is_half_a_call = reply.finish == "length" and not re.match(r'\s*{\s*"reply"', text)
    try:
        action = msgspec.json.decode(text if is_half_a_call else repair_arguments(text), type=_Action)
    except (msgspec.DecodeError, RecursionError):
        # Either it was cut off, or the server ignored the schema and this is a plain answer.
        action = _Action(reply="" if reply.finish == "length" else text)
    if action.tool:
        message = Message("assistant", tool_calls=(new_call(action.tool, action.arguments),))
    else:
        said = text if action.reply is None else action.reply
        message = Message("assistant", said if has_words(said) else "")
    if rest := message.content.removeprefix(stream.text):
        emit(TextDelta(rest))
    return replace(reply, message=message)


def _schema(tools: Sequence[ToolSpec]) -> dict[str, Any]:
    calls = [object_schema(tool={"type": "string", "enum": [spec.name]}, arguments=spec.parameters) for spec in tools]
    return {"anyOf": [*calls, object_schema(reply={"type": "string"})]}


def _as_text(messages: Sequence[Message]) -> Iterator[Message]:
    """The history in the schema's own form, with the roles alternating as templates without tools insist."""
    for is_assistant, run in groupby(messages, lambda message: message.role == "assistant"):
        neighbours = list(run)
        text = "\n".join(line for message in neighbours for line in _lines(message))
        images = tuple(image for message in neighbours for image in message.images)
        yield Message("assistant" if is_assistant else "user", text, images=images)


def _lines(message: Message) -> Iterator[str]:
    if message.role == "tool":
        yield f"[Result of {message.tool_name}]\n{message.text_for_model}"
    elif message.role == "user":
        yield message.text_for_model
    elif not message.tool_calls:
        yield _json({"reply": message.content})
    for call in message.tool_calls:
        yield f'{{"tool":{_json(call.name)},"arguments":{call.arguments or "{}"}}}'


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
