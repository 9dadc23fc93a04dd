"""The Chat Completions format."""

from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Annotated, Any

from msgspec import Meta, Struct

from tekne.contracts.messages import Usage
from tekne.gateway.api.answers import Answer, Outcome
from tekne.gateway.api.asks import Ask, Item, format_wish, read_items
from tekne.gateway.api.wire import KEEP_ALIVE, error_body, event


class Body(Struct):
    messages: list[Item]
    model: str = ""
    stream: bool | None = None
    stream_options: dict[str, Any] | None = None
    response_format: dict[str, Any] | None = None
    n: Annotated[int, Meta(ge=1, le=1)] | None = None

    def ask(self) -> Ask:
        return Ask(*read_items(self.messages), self.model, bool(self.stream), format_wish(self.response_format))

    def whole(self, answer: Answer, outcome: Outcome) -> dict[str, Any]:
        message = {"role": "assistant", "content": outcome.text}
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        return self._envelope(answer, "chat.completion", choices=[choice], usage=_usage(outcome.usage))

    async def streamed(self, answer: Answer) -> AsyncIterator[bytes]:
        def chunk(finish_reason: str | None = None, **delta: str) -> bytes:
            choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
            return event(self._envelope(answer, "chat.completion.chunk", choices=[choice]))

        yield chunk(role="assistant", content="")
        async with aclosing(answer.pieces()) as pieces:
            async for kind, text in pieces:
                yield chunk(content=text) if kind == "text" else chunk(reasoning_content=text) if text else KEEP_ALIVE
        assert answer.outcome
        if answer.outcome.error:
            yield event(error_body(502, "agent_incomplete", answer.outcome.error))
            return
        yield chunk("stop")
        if (self.stream_options or {}).get("include_usage"):
            yield event(self._envelope(answer, "chat.completion.chunk", choices=[], usage=_usage(answer.outcome.usage)))
        yield b"data: [DONE]\n\n"

    def _envelope(self, answer: Answer, kind: str, **fields: object) -> dict[str, Any]:
        created = int(answer.created_at)
        return {"id": f"chatcmpl-{answer.id}", "object": kind, "created": created, "model": self.model, **fields}


def _usage(used: Usage) -> dict[str, Any]:
    read = used.input_tokens + used.cached_tokens
    return {
        "prompt_tokens": read,
        "completion_tokens": used.output_tokens,
        "total_tokens": read + used.output_tokens,
        "prompt_tokens_details": {"cached_tokens": used.cached_tokens},
    }
