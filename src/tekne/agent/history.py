"""Keeping a history valid, however its last turn ended."""

from collections.abc import Sequence
from typing import Protocol

from msgspec import Struct, field
from msgspec.structs import replace

from tekne.contracts.messages import Message, ToolCall

MAYBE_RAN = "Interrupted: this call may have run, in whole or in part. Check what it did before you repeat it."
NEVER_RAN = "Interrupted: this call was not run."
NO_REPLY = "[This turn ended before I replied.]"


class History(Protocol):
    @property
    def messages(self) -> Sequence[Message]: ...

    def append(self, message: Message) -> None: ...

    def add_to_last(self, text: str) -> None: ...


class Scratch(Struct):
    """A history that is not stored."""

    messages: list[Message] = field(default_factory=list)

    def append(self, message: Message) -> None:
        self.messages.append(message)

    def add_to_last(self, text: str) -> None:
        self.messages[-1] = replace(self.messages[-1], content=self.messages[-1].content + text)


def refusal_of(call: ToolCall, text: str) -> Message:
    return Message("tool", text, tool_call_id=call.id, tool_name=call.name, is_error=True)


def answer_open_calls(history: History, first: str = MAYBE_RAN, rest: str = NEVER_RAN) -> None:
    """Give a result to each call that lacks one, without running it.

    Calls with effects run one at a time and are stored as they end, so only the first open one can have begun.
    """
    answered = set()
    for message in reversed(history.messages):
        if message.role != "tool":
            for index, call in enumerate(call for call in message.tool_calls if call.id not in answered):
                history.append(refusal_of(call, rest if index else first))
            return
        answered.add(message.tool_call_id)


def close_turn(history: History) -> None:
    """Make the history ready for a new request. Many chat templates insist that the roles alternate."""
    answer_open_calls(history)
    if history.messages and history.messages[-1].role != "assistant":
        history.append(Message("assistant", NO_REPLY))
