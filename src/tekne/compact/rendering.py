"""A stored conversation as a small model reads it. What is stored stays fit for any other model."""

import contextlib
import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from msgspec.structs import replace

from tekne.compact.actions import as_json, narrowed, usage, written
from tekne.contracts.messages import Message
from tekne.contracts.tools import Tool

MAX_FOUND = 2


def rendered(system: str, messages: Sequence[Message], tools: Mapping[str, Tool]) -> Iterator[Message]:
    """The conversation's own system prompt opens its first message, since it varies and the examples do not."""
    for is_assistant, run in groupby(messages, lambda message: message.role == "assistant"):
        neighbours = list(run)
        text = "\n".join(line for message in neighbours for line in _lines(message, tools))
        images = tuple(image for message in neighbours for image in message.images)
        yield Message("assistant" if is_assistant else "user", f"{system}\n\n{text}".strip(), images=images)
        system = ""


def offer(tool: Tool) -> str:
    description = "" if tool.toolset.startswith("mcp") else tool.spec.description.partition(". ")[0]
    return f"{usage(narrowed(tool.spec))} {description}".strip()


def _lines(message: Message, tools: Mapping[str, Tool]) -> Iterator[str]:
    if message.role == "user":
        yield message.text_for_model
    elif message.role == "tool":
        yield replace(message, content=_result(message, tools)).text_for_model
    else:
        yield from map(written, message.tool_calls) if message.tool_calls else [as_json({"reply": message.content})]


def _result(message: Message, tools: Mapping[str, Tool]) -> str:
    first, _, rest = message.content.partition("\n")
    with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
        if message.tool_name == "terminal":
            ended = json.loads(first)
            heading = "Failed:" if ended["exit_code"] and (ended["output"] or ended["error"]) else "Output:"
            printed = "\n".join(filter(None, (ended["output"], ended["error"])))
            return f"{heading}\n{printed}\n{rest}".strip() if printed else rest or "No output."
        if message.tool_name == "tool_search":
            lines = [line for line in message.content.split("\n")[:MAX_FOUND] if line]
            return "\n".join(offer(tools[json.loads(line)["name"]]) if line[0] == "{" else line for line in lines)
    return message.content if message.is_error else f"Output:\n{message.content}"
