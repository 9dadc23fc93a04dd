"""Messages as a short record of who did what, and summing up the part of a conversation that no longer fits."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import aclosing

from tekne.agent.forms import filled_in
from tekne.agent.tokens import cut_to, tokens_in
from tekne.config.files import prompt_text
from tekne.contracts.errors import TekneError
from tekne.contracts.events import Emit, Notice, ignore
from tekne.contracts.messages import Message
from tekne.contracts.models import Model, Prompt
from tekne.contracts.text import cut_middle

MAX_RECORD_TOKENS = 60_000
COMPACT_RECORD_TOKENS = 1500

OpenModel = Callable[[], Awaitable[Model]]


async def summary(open_model: OpenModel, emit: Emit, earlier: str, messages: Sequence[Message], tokens: int) -> str:
    """By a model if it will; otherwise the record itself, cut short."""
    try:
        async with aclosing(await open_model()) as model:
            if model.info.is_compact:
                return cut_to(await _compact_summary(model, earlier, messages), tokens)
            system = prompt_text("tekne.agent", "summarize").format(words=tokens // 3)
            room = min(MAX_RECORD_TOKENS, model.info.history_tokens * 4 // 5 - tokens - tokens_in(system))
            record = f"<record>\n{_record(earlier, messages, room)}\n</record>"
            reply = await model.complete(Prompt(system, [Message("user", record)]), ignore)
        if reply.finish == "refusal" or not reply.message.content.strip():
            raise TekneError("The model wrote none.")
    except TekneError as error:
        emit(Notice(f"The summary failed, so a shortened record stands in for it. {error.cause}", "warning"))
        return _record(earlier, messages, tokens)
    return cut_to(reply.message.content.strip(), tokens)


async def _compact_summary(model: Model, earlier: str, messages: Sequence[Message]) -> str:
    """A small model reads slowly and rambles, so it gets a short record and a form."""
    fields = {name: {"type": "string", "maxLength": 400} for name in ("facts", "done", "left")}
    record = Message("user", f"<record>\n{_record(earlier, messages, COMPACT_RECORD_TOKENS)}\n</record>")
    if not (filled := await filled_in(model, prompt_text("tekne.agent", "summarize_compact"), [record], **fields)):
        raise TekneError("The model wrote none.")
    return "\n".join(f"{name.capitalize()}: {text}" for name, text in filled.items())


def _record(earlier: str, messages: Sequence[Message], tokens: int) -> str:
    earlier = cut_to(earlier, tokens // 2)
    return f"{earlier}\n{digest(messages, tokens - tokens_in(earlier))}".strip()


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
