"""Tekne's events as an editor's session updates."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal
from uuid import uuid4

import msgspec
from acp import schema

from tekne.contracts.events import (
    Event,
    Notice,
    ReasoningDelta,
    Retracted,
    SkillLoaded,
    TextDelta,
    ToolFinished,
    ToolProgress,
    ToolStarted,
)
from tekne.contracts.messages import Message
from tekne.contracts.text import fenced

Update = (
    schema.UserMessageChunk
    | schema.AgentMessageChunk
    | schema.AgentThoughtChunk
    | schema.ToolCallStart
    | schema.ToolCallProgress
    | schema.AgentPlanUpdate
    | schema.AvailableCommandsUpdate
)
_KINDS: dict[str, Literal["read", "edit", "search", "execute", "fetch", "think"]] = {
    "read_file": "read",
    "write_file": "edit",
    "patch": "edit",
    "search_files": "search",
    "terminal": "execute",
    "execute_code": "execute",
    "web_search": "fetch",
    "web_extract": "fetch",
    "todo": "think",
}


@dataclass
class Updates:
    running: dict[str, str] = field(default_factory=dict)
    """The editor's id for each call. Models use their own again and again."""

    def of(self, event: Event, folder: Path) -> Iterator[Update]:
        match event:
            case TextDelta(text):
                yield _said(text)
            case ReasoningDelta(text):
                yield schema.AgentThoughtChunk(content=_text(text))
            case Retracted():
                yield _said("\n\n*That is withdrawn.*\n\n")
            case SkillLoaded(name):
                yield _said(f"*Using the skill {name}.*\n\n")
            case Notice(text):
                yield _said("\n\n> " + text.replace("\n", "\n> ") + "\n\n")
            case ToolStarted(_, name, arguments, summary):
                self.running[event.id], path = uuid4().hex, arguments.get("path")
                yield schema.ToolCallStart(
                    tool_call_id=self.running[event.id],
                    title=f"{name} {summary}".strip(),
                    kind=_KINDS.get(name, "other"),
                    status="in_progress",
                    locations=[schema.ToolCallLocation(path=str(folder / path))] if isinstance(path, str) else None,
                    raw_input=arguments,
                )
            case ToolProgress(call, output) if call in self.running:
                yield schema.ToolCallProgress(tool_call_id=self.running[call], content=[_output(output)])
            case ToolFinished():
                yield schema.ToolCallProgress(
                    tool_call_id=self.running.pop(event.id, event.id),
                    status="failed" if event.is_error else "completed",
                    content=[*_diffs(event.diff, folder)] if event.diff else [_output(event.output)],
                )
                if event.name == "todo" and not event.is_error:
                    yield _plan(event.output)

    def replayed(self, messages: Sequence[Message], folder: Path) -> Iterator[Update]:
        for message in messages:
            if message.role == "tool":
                ended = ToolFinished(message.tool_call_id, message.tool_name, message.content, message.is_error, 0)
                yield from self.of(ended, folder)
            elif message.role == "user" and not message.is_unprompted:
                yield schema.UserMessageChunk(content=_text(message.content))
            elif message.role == "assistant":
                yield from [_said(message.content)] if message.content else ()
                for call in message.tool_calls:
                    yield from self.of(ToolStarted(call.id, call.name, _object_in(call.arguments), ""), folder)


def _diffs(unified: str, folder: Path) -> Iterator[schema.FileEditToolCallContent]:
    """One for each hunk, with the lines around it."""
    for name, hunks in re.findall(r"(?ms)^--- ([^\n]*)\n\+\+\+ \1\n(.*?)(?=^--- [^\n]*\n\+\+\+ |\Z)", unified):
        path = folder / name
        for hunk in re.split(r"(?m)^@@ .*\n", hunks)[1:]:
            old, new = (
                "".join(f"{line[1:]}\n" for line in hunk.split("\n") if line[:1] in (" ", sign)) for sign in "-+"
            )
            yield schema.FileEditToolCallContent(path=str(path), old_text=old or None, new_text=new)


def _plan(result: str) -> schema.AgentPlanUpdate:
    items = (each for each in _object_in(result.partition("\n")[0]).get("todos", ()) if each["status"] != "cancelled")
    entries = [schema.PlanEntry(content=each["content"], priority="medium", status=each["status"]) for each in items]
    return schema.AgentPlanUpdate(entries=entries)


def _object_in(text: str) -> dict[str, Any]:
    try:
        return msgspec.json.decode(text, type=dict[str, Any])
    except msgspec.DecodeError:
        return {}


def _output(text: str) -> schema.ContentToolCallContent:
    return schema.ContentToolCallContent(content=_text(fenced(str(_object_in(text).get("output", text)))))


def _said(text: str) -> schema.AgentMessageChunk:
    return schema.AgentMessageChunk(content=_text(text))


def _text(text: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(text=text)
