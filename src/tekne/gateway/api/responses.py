"""The Responses format."""

from collections.abc import AsyncIterator
from contextlib import aclosing
from itertools import count
from typing import Any

from msgspec import Struct

from tekne.contracts.errors import TekneError
from tekne.contracts.messages import Usage
from tekne.gateway.api.answers import Answer, Outcome
from tekne.gateway.api.asks import Ask, Item, format_wish, read_items
from tekne.gateway.api.wire import KEEP_ALIVE, event

PREFIX = "resp_"


class _Named(Struct):
    id: str


class _TextOptions(Struct):
    format: dict[str, Any] | None = None


class Body(Struct):
    input: str | list[Item]
    model: str = ""
    instructions: str | None = None
    stream: bool | None = None
    store: bool | None = None
    previous_response_id: str | None = None
    conversation: str | _Named | None = None
    text: _TextOptions | None = None

    def ask(self) -> Ask:
        if self.previous_response_id and self.conversation:
            raise TekneError("Both `previous_response_id` and `conversation` are given.", "Give one.")
        messages, system = read_items([Item("user", self.input)] if isinstance(self.input, str) else self.input)
        return Ask(
            messages,
            "\n\n".join(filter(None, [self.instructions, system])),
            self.model,
            bool(self.stream),
            format_wish(self.text.format if self.text else None),
            previous_id=(self.previous_response_id or "").removeprefix(PREFIX),
            conversation=self.conversation.id if isinstance(self.conversation, _Named) else self.conversation or "",
            is_stored=self.store is not False,
        )

    def whole(self, answer: Answer, outcome: Outcome | None) -> dict[str, Any]:
        return {
            "id": PREFIX + answer.id,
            "object": "response",
            "created_at": int(answer.created_at),
            "model": self.model,
            "status": "in_progress" if not outcome else "failed" if outcome.error else "completed",
            "error": {"code": "server_error", "message": outcome.error} if outcome and outcome.error else None,
            "output": [_message(answer, "completed", _part(outcome.text))] if outcome else [],
            "usage": _usage(outcome.usage) if outcome else None,
            "instructions": self.instructions,
            "previous_response_id": self.previous_response_id,
            "parallel_tool_calls": False,
            "tool_choice": "auto",
            "tools": [],
        }

    async def streamed(self, answer: Answer) -> AsyncIterator[bytes]:
        numbers, where = count(), {"item_id": f"msg_{answer.id}", "output_index": 0, "content_index": 0}

        def told(name: str, **fields: object) -> bytes:
            return event({"type": f"response.{name}", "sequence_number": next(numbers), **fields}, f"response.{name}")

        yield told("created", response=self.whole(answer, None))
        yield told("in_progress", response=self.whole(answer, None))
        yield told("output_item.added", output_index=0, item=_message(answer, "in_progress"))
        yield told("content_part.added", part=_part(""), **where)
        async with aclosing(answer.pieces()) as pieces:
            async for kind, text in pieces:
                yield told("output_text.delta", delta=text, logprobs=[], **where) if kind == "text" else KEEP_ALIVE
        outcome = answer.outcome
        assert outcome
        yield told("output_text.done", text=outcome.text, logprobs=[], **where)
        yield told("content_part.done", part=_part(outcome.text), **where)
        yield told("output_item.done", output_index=0, item=_message(answer, "completed", _part(outcome.text)))
        yield told("failed" if outcome.error else "completed", response=self.whole(answer, outcome))


def _message(answer: Answer, status: str, *parts: object) -> dict[str, Any]:
    return {"id": f"msg_{answer.id}", "type": "message", "role": "assistant", "status": status, "content": parts}


def _part(text: str) -> dict[str, Any]:
    return {"type": "output_text", "text": text, "annotations": []}


def _usage(used: Usage) -> dict[str, Any]:
    read = used.input_tokens + used.cached_tokens
    return {
        "input_tokens": read,
        "input_tokens_details": {"cached_tokens": used.cached_tokens},
        "output_tokens": used.output_tokens,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": read + used.output_tokens,
    }
