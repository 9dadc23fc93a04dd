"""Rewriting a history to fit a budget: what stays word for word, and what a summary stands in for."""

import re
from collections.abc import Awaitable, Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from tekne.agent.tokens import cut_to, tokens_in, tokens_of
from tekne.config.files import prompt_text
from tekne.contracts.messages import Attachment, Message

SUMMARY, REMINDER, BRIEFING = "summary", "reminder", "briefing"
MAX_SUMMARY_TOKENS = 3000
_WHERE_OUTPUT_IS_SAVED = r"\[… [^…]{0,400} …\]"

Summarize = Callable[[str, Sequence[Message], int], Awaitable[str]]
"""Given the last summary, the messages since it and the most tokens to use."""


class Compacted(Struct, frozen=True):
    messages: list[Message]
    request_at: int


async def compacted(
    history: Sequence[Message], request_at: int, reminder: str, budget: int, summarize: Summarize
) -> Compacted:
    """`history[request_at]` is the current request. It and `reminder` are kept whole, even past the budget."""
    earlier = "".join(each.text for message in history for each in message.attachments if each.kind == SUMMARY)
    messages = [_bare(message) if index < request_at else message for index, message in enumerate(history)]
    if tokens_of(messages) <= budget:
        return Compacted(messages, request_at)

    request = _without(messages[request_at], lambda each: each.kind in (SUMMARY, REMINDER))
    if tokens_of([request]) > budget // 2:
        request = _without(request, lambda each: each.kind not in ("situation", BRIEFING))
    messages[request_at] = request
    preface = prompt_text("tekne.agent", "after_summary")
    asked = tokens_of(message for message in messages[request_at:] if message.role == "user")
    free = budget - asked - tokens_in(preface + reminder) - 20
    summary_tokens = max(100, min(MAX_SUMMARY_TOKENS, free * 2 // 5))
    cut, kept = _tail(messages, request_at, free - summary_tokens)

    summary = await summarize(earlier.removeprefix(preface).strip(), messages[:cut], summary_tokens)
    if cut > request_at:
        # What the user added during the run is part of the request.
        said = "\n\n".join(message.content for message in messages[request_at:cut] if message.role == "user")
        kept.insert(0, replace(request, content=said))
    notes = [Attachment(SUMMARY, "", f"{preface}\n{summary}"), *[Attachment(REMINDER, "", reminder)] * bool(reminder)]
    first = _without(kept[0], lambda each: each.kind in (SUMMARY, REMINDER))
    untrusted = any(message.untrusted for message in history)
    kept[0] = replace(first, attachments=(*notes, *first.attachments), untrusted=untrusted)
    return Compacted(kept, max(0, request_at - cut))


def _tail(messages: list[Message], request_at: int, room: int) -> tuple[int, list[Message]]:
    """Where the part that is kept starts, and that part. It starts at a request, or at a step of the current one."""
    cut = len(messages)
    left = room
    for index in reversed(range(len(messages))):
        role = messages[index].role
        left -= 0 if role == "user" and index >= request_at else tokens_of([messages[index]])
        if left < 0:
            break
        if role == ("assistant" if index > request_at else "user"):
            cut = index
    if cut < len(messages):
        return cut, messages[cut:]
    # The model has not yet seen its last results, so they are shortened rather than summarised.
    last = max(index for index, message in enumerate(messages) if message.role != "tool")
    step, results = messages[last], messages[last + 1 :]
    share = (room - tokens_of([step])) // max(1, len(results))
    if not results or share < 100:
        return cut, []
    return last, [step, *(_shortened(result, share) for result in results)]


def _shortened(result: Message, max_tokens: int) -> Message:
    if tokens_of([result]) <= max_tokens:
        return result
    pointer = "".join(re.findall(_WHERE_OUTPUT_IS_SAVED, result.content)[:1])
    text = cut_to(result.content.replace(pointer, ""), max_tokens - tokens_in(pointer) - 10)
    return replace(result, content=f"{text}\n{pointer}".strip(), images=())


def _bare(message: Message) -> Message:
    """Without what was found for its turn."""
    return _without(message, lambda each: each.kind not in (SUMMARY, REMINDER))


def _without(message: Message, unwanted: Callable[[Attachment], bool]) -> Message:
    return replace(message, attachments=tuple(each for each in message.attachments if not unwanted(each)))
