"""A stored conversation as a small model reads it. What is stored stays fit for any other model."""

import contextlib
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby

from msgspec.structs import replace

from tekne.contracts.messages import Message
from tekne.contracts.text import language_of
from tekne.contracts.tools import Tool
from tekne.features.compact.actions import as_json, narrowed, usage, written
from tekne.features.compact.prefix import BY_THE_NOTE
from tekne.features.compact.progress import Progress

MAX_FOUND = 2
_BY_EXAMPLE = {
    "cronjob": '{"cronjob":{"action":"create","schedule":"2h","prompt":"Remind the user to call Al"}} runs once. '
    'A schedule can also be "every 1d" or "0 9 * * *". {"cronjob":{"action":"list"}} lists jobs.',
    "memory": '{"memory":"a fact"} remembers it.',
}
_OCCASION = re.compile(r"For tasks like “.*?”: |\[(?:always|when: .*?|project: .*?)\] ")
"""It served to find the note, and the model would copy from it."""


def rendered(system: str, turns: Sequence[Progress], tip_for: Callable[[str], str]) -> Iterator[Message]:
    """The conversation's own system prompt opens its first message, since it varies and the examples do not."""
    messages = (message for turn in turns for message in _turn(turn, tip_for))
    for role, run in groupby(messages, lambda message: message.role):
        neighbours = list(run)
        text = "\n".join(message.content for message in neighbours)
        images = tuple(image for message in neighbours for image in message.images)
        yield Message(role, f"{system}\n\n{text}".strip(), images=images)
        system = ""


def offer(tool: Tool) -> str:
    if tool.spec.name in _BY_EXAMPLE:
        return _BY_EXAMPLE[tool.spec.name]
    description = "" if tool.toolset.startswith("mcp") else tool.spec.description.partition(". ")[0]
    return f"{usage(narrowed(tool.spec))} {description}".strip()


def _turn(turn: Progress, tip_for: Callable[[str], str]) -> Iterator[Message]:
    """A request of several parts is shown one part at a time, each once the one before is done."""

    def part(number: int) -> str:
        text = turn.parts[number]
        return f"{tip_for(text) if turn.is_about_files and not turn.lessons else ''}\n{text}".strip()

    results = 0
    for message in turn.messages:
        if message.role == "user":
            # Given a request and then a note, it tends to do the usual thing, and then something with the note.
            notes = [each for each in message.attachments if each.kind == "note"]
            others = tuple(each for each in message.attachments if each not in notes)
            text = "\n".join([*(_OCCASION.sub("", each.text) for each in notes), BY_THE_NOTE * bool(notes) + part(0)])
            yield Message(
                "user", replace(message, content=text, attachments=others).text_for_model, images=message.images
            )
        elif message.role == "assistant":
            lines = [*map(written, message.tool_calls)] or [as_json({"reply": message.content})]
            yield Message("assistant", "\n".join(lines))
        else:
            text = replace(message, content=result_text(message, turn.tools)).text_for_model
            results += 1
            if turn.parts_done(results - 1) < (done := turn.parts_done(results)) < len(turn.parts):
                text += f"\n\n{part(done)}"
            if (language := language_of(turn.request.content)) != "English":
                text += f"\n\nWrite the reply in {language}."  # After a result in English, it forgets.
            yield Message("user", text, images=message.images)


def result_text(message: Message, tools: Mapping[str, Tool]) -> str:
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
