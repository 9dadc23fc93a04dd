"""How far a request has got, read from its messages."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tekne.compact import glance
from tekne.compact.changes import NO_CHANGE
from tekne.compact.claims import is_about_files
from tekne.contracts.messages import Message, ToolCall
from tekne.contracts.tools import Tool
from tekne.safety.shell_effects import effects_of

MAX_FORCED_RETRIES = 2


@dataclass(frozen=True)
class Progress:
    request: Message
    steps: Sequence[tuple[ToolCall, Message]]
    tools: Mapping[str, Tool]
    is_powershell: bool

    @classmethod
    def of(cls, messages: Sequence[Message], tools: Mapping[str, Tool], *, is_powershell: bool) -> "Progress":
        start = max((at for at, message in enumerate(messages) if message.role == "user"), default=0)
        calls = {call.id: call for message in messages[start:] for call in message.tool_calls}
        steps = [(calls[each.tool_call_id], each) for each in messages[start:] if each.tool_call_id in calls]
        return cls(messages[start], steps, tools, is_powershell)

    @property
    def must_act(self) -> bool:
        """A reply now could only be a guess, or giving up too soon."""
        if not self.steps:
            named = any(each.kind == glance.KIND and each.name == glance.NAMED for each in self.request.attachments)
            return bool({"terminal", "read_file"} & set(self.tools)) and (named or is_about_files(self.request.content))
        last = self.steps[-1][1]
        is_final = last.content.startswith(("Error: Denied", "Error: Refused"))
        return _failed(last) and not is_final and sum(_failed(each) for _, each in self.steps) <= MAX_FORCED_RETRIES

    @property
    def is_backed(self) -> bool:
        """Whether the results bear out a reply that says work was done."""
        work = [result for call, result in self.steps if not self._only_reads(call)]
        return bool(work) and not _failed(work[-1])

    @property
    def last_failure(self) -> Message | None:
        return next((result for _, result in reversed(self.steps) if _failed(result)), None)

    def repeats(self, call: ToolCall) -> bool:
        """Running a test again after a change is no repeat. Adding the same line twice is."""
        same = [
            at for at, (old, _) in enumerate(self.steps) if (old.name, old.arguments) == (call.name, call.arguments)
        ]
        since = self.steps[same[-1] + 1 :] if same else []
        return bool(same) and (
            len(same) > 1 or all(self._only_reads(each) or _failed(result) for each, result in since)
        )

    def _only_reads(self, call: ToolCall) -> bool:
        if call.name != "terminal":
            return call.name in self.tools and self.tools[call.name].read_only
        try:
            command = str(json.loads(call.arguments)["command"])
        except (ValueError, LookupError, TypeError):
            return True
        return not effects_of(command, Path(), Path, powershell=self.is_powershell).folders


def _failed(result: Message) -> bool:
    return result.is_error or f"\n{NO_CHANGE}" in result.content
