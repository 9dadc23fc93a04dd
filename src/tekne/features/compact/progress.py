"""How far a request has got, read from its messages."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Self

from tekne.contracts.messages import Message, ToolCall
from tekne.contracts.tools import Tool
from tekne.features.compact import glance
from tekne.features.compact.changes import NO_CHANGE
from tekne.features.compact.cues import CALLED_FOR
from tekne.features.compact.prefix import ALWAYS_AT_HAND
from tekne.features.compact.wording import (
    is_about_files,
    is_question,
    is_reckoning,
    is_talk,
    needs_no_tool,
    only_looks,
    parts_of,
)
from tekne.safety.shell_effects import Effects, effects_of

MAX_FAILURES = 2
"""After more than this, the model is free to give up."""
_SILENT = '{"output":"",'


@dataclass(frozen=True)
class CompactStep:
    call: ToolCall
    result: Message
    only_reads: bool

    @property
    def found_nothing(self) -> bool:
        return self.only_reads and self.result.content.startswith(_SILENT)

    @property
    def failed(self) -> bool:
        """A search that finds nothing exits with 1, and has not failed."""
        return (self.result.is_error and not self.found_nothing) or f"\n{NO_CHANGE}" in self.result.content

    @property
    def was_refused(self) -> bool:
        return self.result.content.startswith(("Error: Denied", "Error: Refused"))


@dataclass(frozen=True)
class Progress:
    messages: Sequence[Message]
    """One request and what followed."""
    tools: Mapping[str, Tool]
    is_powershell: bool

    @classmethod
    def of_each(cls, messages: Sequence[Message], tools: Mapping[str, Tool], *, is_powershell: bool) -> list[Self]:
        starts = [at for at, message in enumerate(messages) if message.role == "user" or not at]
        return [cls(messages[start:end], tools, is_powershell) for start, end in pairwise([*starts, len(messages)])]

    @property
    def request(self) -> Message:
        return self.messages[0]

    @cached_property
    def steps(self) -> list[CompactStep]:
        calls = {call.id: call for message in self.messages for call in message.tool_calls}
        answered = ((calls[each.tool_call_id], each) for each in self.messages if each.tool_call_id in calls)
        return [
            CompactStep(call, result, _only_reads(call, self.tools, self.is_powershell)) for call, result in answered
        ]

    @cached_property
    def parts(self) -> list[str]:
        is_split = self.is_about_files and not self.has_skill
        return parts_of(self.request.content) if is_split else [self.request.content]

    @property
    def has_skill(self) -> bool:
        """Its steps are then left as the model writes them."""
        return any(each.kind == "skill" for each in self.request.attachments)

    @property
    def part(self) -> str:
        """The one that is being worked on."""
        return self.parts[min(self.parts_done(), len(self.parts) - 1)]

    @property
    def parts_left(self) -> list[str]:
        """Of a request that was split. Telling the user is done by the reply."""
        left = self.parts[self.parts_done() :] if len(self.parts) > 1 else []
        return [] if len(left) == 1 and left[0].startswith("Tell ") and not is_reckoning(left[0]) else left

    @property
    def is_about_files(self) -> bool:
        named = any(each.kind == glance.KIND and each.name for each in self.request.attachments)
        has_file_tools = "terminal" in self.tools or "read_file" in self.tools
        return has_file_tools and (named or any(map(is_about_files, [self.request.content, *self.lessons])))

    @property
    def lessons(self) -> list[str]:
        return [each.text for each in self.request.attachments if each.kind in ("note", "skill")]

    @property
    def _is_an_order(self) -> bool:
        return any(each.kind == "tools" and each.name == CALLED_FOR for each in self.request.attachments)

    def may_use(self, tool: str) -> bool:
        """Left a tool that it has no use for, a small model finds one."""
        if any(step.was_refused for step in self.steps):
            return False
        if self._is_an_order:
            return tool not in ALWAYS_AT_HAND and all(step.failed for step in self.steps)
        return self.has_skill or not needs_no_tool(self.request.content)

    def parts_done(self, after_steps: int | None = None) -> int:
        done = 0
        for step in self.steps[:after_steps] if len(self.parts) > 1 else ():
            if done < len(self.parts) and not (step.failed or step.found_nothing):
                done += not step.only_reads or only_looks(self.parts[done])
        return done

    @property
    def listing(self) -> str:
        return next((each.text for each in self.request.attachments if each.kind == glance.KIND), "")

    @property
    def may_be_pressed(self) -> bool:
        """Whether to insist on another call."""
        setbacks = sum(step.failed or step.found_nothing for step in self.steps)
        return setbacks <= MAX_FAILURES and len(self.steps) <= 2 * len(self.parts) + MAX_FAILURES

    @property
    def must_act(self) -> bool:
        """A reply now could only be a guess, or giving up too soon."""
        if self.steps:
            # One empty result is more often a wrong pattern or column than a true "none".
            is_hasty = len(self.steps) == 1 and self.steps[0].found_nothing
            return self.may_be_pressed and (self.steps[-1].failed or is_hasty or bool(self.parts_left))
        if self._is_an_order:
            return True
        is_shown = any(each.name == glance.SHOWN for each in self.request.attachments if each.kind == glance.KIND)
        can_be_read_off = is_shown and is_question(self.part) and not is_reckoning(self.part)
        return self.is_about_files and not can_be_read_off and not is_talk(self.request.content)

    @property
    def is_backed(self) -> bool:
        """Whether the results bear out a reply that says work was done."""
        return any(not step.only_reads for step in self.steps) and not self.failure

    @property
    def failure(self) -> CompactStep | None:
        """The last attempt at a change if that failed, or the last step of all."""
        work = [step for step in self.steps if not step.only_reads]
        return next((step for step in (*work[-1:], *self.steps[-1:]) if step.failed), None)

    def oversteps(self, call: ToolCall) -> bool:
        """A question has been looked into, and now a command would change a file."""
        if not self.steps or call.name != "terminal" or not is_question(self.request.content):
            return False
        return bool(_effects(call, self.is_powershell).named)

    def earlier(self, call: ToolCall) -> CompactStep | None:
        """The step that this call would repeat. Running a test again after a change is no repeat."""
        same = [at for at, s in enumerate(self.steps) if (s.call.name, s.call.arguments) == (call.name, call.arguments)]
        if not same or (len(same) == 1 and any(not (s.only_reads or s.failed) for s in self.steps[same[0] + 1 :])):
            return None
        return self.steps[same[-1]]


def _only_reads(call: ToolCall, tools: Mapping[str, Tool], is_powershell: bool) -> bool:
    if call.name != "terminal":
        return call.name in tools and tools[call.name].read_only
    return not _effects(call, is_powershell).folders


def _effects(call: ToolCall, is_powershell: bool) -> Effects:
    try:
        command = str(json.loads(call.arguments)["command"])
    except (ValueError, LookupError, TypeError):
        return Effects()
    return effects_of(command, Path(), Path, powershell=is_powershell)
