"""Telling a reply that is a tool call written as text from one that only talks about such a call."""

import json
import re
import secrets
from collections.abc import Collection
from typing import Any

from tekne.agent.call_markup import markup_start
from tekne.agent.loose_json import loosely, strictly, unfenced
from tekne.contracts.messages import ToolCall

MAX_LEAD_IN = 300

_INTRODUCES_AN_EXAMPLE = (
    r"(?i)`{3}|<[|/]|\b(?:examples?\b(?![./-]\w)|e\.g\.|for instance|syntax|like (?:this|that|so)|looks? like|such as)"
    r"|예시|예를|예제|例如|示例|举例|例子|比如|例え"
    # These are everyday words too, and count only where they lead into the call.
    r"|(?:\b(?:format|would|could|contains|says|reads)\b|형식|格式)(?:[^.。\n]*[:：]|\W*)\Z"
)


def written_calls(text: str, known: Collection[str]) -> tuple[str, list[ToolCall]]:
    """The words before the calls, and the calls. With no calls, the text as it is.

    Calls end the reply, after a short lead-in at most. In a code fence they must be the whole reply.
    """
    start, body = markup_start(text, known), unfenced(text)
    is_bare = body.startswith(("{", "[")) or text.lstrip().startswith("```tool_code")
    if start is None and not is_bare:
        return text, []
    from tekne.agent.call_dialects import read_calls

    if is_bare and (calls := read_calls(body)) and all(name in known for name, _ in calls):
        return "", [new_call(*each) for each in calls]
    lead_in = text[:start].strip()
    if start is None or len(lead_in) > MAX_LEAD_IN or re.search(_INTRODUCES_AN_EXAMPLE, lead_in):
        return text, []
    calls = read_calls(text[start:].removeprefix("functools"))
    return lead_in if calls else text, [new_call(*each) for each in calls]


def repair_arguments(arguments: str) -> str:
    """As a JSON object, if that is plainly what they were meant to be."""
    value = strictly(arguments)
    if isinstance(value, dict):
        return arguments
    value = loosely(value if isinstance(value, str) else arguments)
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else arguments


def new_call(name: str, arguments: Any) -> ToolCall:
    text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    return ToolCall(f"call_{secrets.token_hex(6)}", name, text.encode(errors="replace").decode())
