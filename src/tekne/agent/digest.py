"""Messages as a record of who did what, shortened until a small model can read it."""

from collections.abc import Iterator, Sequence

from tekne.agent.tokens import cut_to, tokens_in
from tekne.contracts.messages import Message
from tekne.contracts.text import cut_middle


def digest(messages: Sequence[Message], max_tokens: int) -> str:
    """Every step is kept, and each is cut as little as the budget allows."""
    for step_bytes in (6000, 2000, 800, 300, 120):
        text = "\n".join(line for message in messages for line in _lines(message, step_bytes))
        if tokens_in(text) <= max_tokens:
            break
    return cut_to(text, max_tokens)


def _lines(message: Message, step_bytes: int) -> Iterator[str]:
    if message.role == "user":
        yield f"USER: {cut_middle(message.content, 2000)}"
    elif message.role == "tool":
        yield f"  {'FAILED' if message.is_error else 'result'}: {cut_middle(message.content, step_bytes // 2)}"
    elif message.content:
        yield f"AGENT: {cut_middle(message.content, step_bytes)}"
    for call in message.tool_calls:
        yield f"CALL {call.name} {cut_middle(call.arguments, step_bytes)}"
