"""OpenAI's Chat Completions format, which most servers speak."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from tekne.contracts.events import Emit
from tekne.contracts.messages import Message, Usage
from tekne.contracts.models import Prompt
from tekne.models.endpoint import COMPACT_TEMPERATURE, Endpoint
from tekne.models.failures import failure_in_stream
from tekne.models.wires.common import (
    CallDraft,
    Json,
    ReplyDraft,
    arguments_text,
    data_url,
    portable,
    sent_back,
    with_images_apart,
)


def history(messages: Sequence[Message], endpoint: Endpoint) -> Iterator[Json]:
    return (_message(each, endpoint) for each in with_images_apart(messages))


def request(prompt: Prompt, past: list[msgspec.Raw], endpoint: Endpoint) -> tuple[str, Json]:
    provider = endpoint.provider
    messages: list[Any] = [{"role": "system", "content": prompt.system}, *past]
    if provider.resells and "claude" in endpoint.model:
        messages[0], messages[-1] = _marked_for_cache(messages[0]), _marked_for_cache(msgspec.json.decode(past[-1]))
    body: Json = {"model": endpoint.model, "messages": messages, "stream": True}
    body["stream_options"] = {"include_usage": True}
    if prompt.tools:
        body["tools"] = [{"type": "function", "function": spec} for spec in prompt.tools]
    if prompt.schema:
        exact = {"type": "json_schema", "json_schema": {"name": "reply", "schema": prompt.schema}}
        body["response_format"] = exact if provider.takes_schemas else {"type": "json_object"}
    if endpoint.max_tokens and provider.limit_field:
        body[provider.limit_field] = endpoint.max_tokens
    if endpoint.acts_at_once:
        body["temperature"] = COMPACT_TEMPERATURE
    if endpoint.is_llama_cpp and endpoint.reasoning_effort:
        body["chat_template_kwargs"] = {"enable_thinking": endpoint.reasoning_effort != "none"}
    return f"{endpoint.base_url}/chat/completions", body | _effort(endpoint)


def _effort(endpoint: Endpoint) -> Json:
    effort = endpoint.reasoning_effort
    switch = {"thinking": {"type": "disabled" if effort == "none" else "enabled"}}
    styles: dict[str, Json] = {
        "level": {"reasoning_effort": effort},
        "object": {"reasoning": {"effort": effort}},
        "switch": switch | ({"reasoning_effort": effort} if endpoint.efforts and effort != "none" else {}),
        "switch and level": switch if effort == "none" else switch | {"reasoning_effort": effort},
    }
    return styles[endpoint.provider.effort_style] if effort else {}


def _message(message: Message, endpoint: Endpoint) -> Json:
    wire: Json = {"role": message.role, "content": message.text_for_model}
    if message.role == "tool":
        return wire | {"tool_call_id": portable(message.tool_call_id, also=".:")}
    if message.images:
        images = [{"type": "image_url", "image_url": {"url": data_url(image)}} for image in message.images]
        wire["content"] = [{"type": "text", "text": message.text_for_model}, *images]
    if message.role == "user":
        return wire
    own, provider = sent_back(message, endpoint), endpoint.provider
    if message.tool_calls:
        wire["tool_calls"] = [
            {
                "id": portable(call.id, also=".:"),
                "type": "function",
                "function": {"name": portable(call.name), "arguments": arguments_text(call)},
            }
            for call in message.tool_calls
        ]
        placeholder = provider.placeholder_signature and {
            "google": {"thought_signature": provider.placeholder_signature}
        }
        # Gemini signs the first call of a reply.
        if extra := own.get("extra_content") or placeholder:
            wire["tool_calls"][0]["extra_content"] = extra
    if "reasoning_details" in own:
        wire["reasoning_details"] = own["reasoning_details"]
    elif provider.needs_reasoning_back or own.get("has_reasoning_content"):
        wire["reasoning_content"] = message.reasoning or " "
    return wire


def _marked_for_cache(message: Json) -> Json:
    content = message["content"]
    *first, last = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return message | {"content": [*first, last | {"cache_control": {"type": "ephemeral"}}]} if content else message


class _Function(Struct):
    name: str | None = None
    arguments: str | Json | None = None


class _CallDelta(Struct):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None
    extra_content: Json | None = None


class _Block(Struct):
    """Mistral's reasoning models send a list of these in place of a string."""

    text: str | None = None
    thinking: "str | list[_Block] | None" = None


class _Delta(Struct):
    content: str | list[_Block] | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    reasoning_details: list[Json] | None = None
    refusal: str | None = None
    tool_calls: list[_CallDelta] | None = None


class _Choice(Struct):
    delta: _Delta | None = None
    message: _Delta | None = None
    finish_reason: str | None = None
    usage: "_Usage | None" = None


class _PromptDetails(Struct):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None


class _Usage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: _PromptDetails | None = None
    cached_tokens: int | None = None
    prompt_cache_hit_tokens: int | None = None
    cost: Any = None
    is_byok: bool | None = None
    cost_details: Json | None = None


class _Chunk(Struct):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: Any = None


def _reported_cost(usage: _Usage) -> float | None:
    """With the user's own vendor key at OpenRouter, `cost` is only its fee, and the vendor bills the rest."""
    upstream = (usage.cost_details or {}).get("upstream_inference_cost") if usage.is_byok else None
    if not isinstance(usage.cost, int | float):
        return None
    return usage.cost + (upstream if isinstance(upstream, int | float) else 0)


class _Reader(ReplyDraft):
    def __init__(self, endpoint: Endpoint, emit: Emit) -> None:
        super().__init__(endpoint, emit)
        self._open_calls: dict[int | None, CallDraft] = {}
        self._refused = False

    def read(self, payload: bytes) -> None:
        if payload == b"[DONE]":
            self._finish("stop")
            return
        chunk = msgspec.json.decode(payload, type=_Chunk)
        if chunk.error:
            raise failure_in_stream(chunk.error)
        self._count(chunk.usage)
        for choice in chunk.choices or ():
            self._count(choice.usage)
            self._add(choice.delta or choice.message or _Delta())
            if choice.finish_reason or choice.message:
                self._finish(choice.finish_reason or "stop")

    def _finish(self, reason: str) -> None:
        if reason in ("error", "network_error", "insufficient_system_resource"):
            raise failure_in_stream(reason)
        if self._refused or reason in ("content_filter", "sensitive"):
            self.finish = "refusal"
        self.finish = self.finish or ("length" if reason == "length" else "stop")

    def _count(self, usage: _Usage | None) -> None:
        if usage:
            details = usage.prompt_tokens_details or _PromptDetails()
            cached = details.cached_tokens or usage.cached_tokens or usage.prompt_cache_hit_tokens or 0
            prompt = usage.prompt_tokens or 0
            # Gemini counts its thinking only in the total.
            output = max(usage.completion_tokens or 0, (usage.total_tokens or 0) - prompt if prompt else 0)
            cost = _reported_cost(usage) if self._endpoint.provider.reports_cost else None
            self.usage = Usage(max(0, prompt - cached), cached, output, cost)
            self.cache_written = details.cache_write_tokens or 0

    def _add(self, delta: _Delta) -> None:
        self._refused |= bool(delta.refusal)
        self.think(delta.reasoning_content or delta.reasoning)
        for block in delta.content if isinstance(delta.content, list) else [_Block(delta.content or delta.refusal)]:
            thought = block.thinking
            self.think("".join(each.text or "" for each in thought) if isinstance(thought, list) else thought)
            self.say(block.text)
        if delta.reasoning_content:
            self.to_send_back["has_reasoning_content"] = True
        for detail in delta.reasoning_details or ():
            self._add_detail(detail)
        for piece in delta.tool_calls or ():
            self._add_to_call(piece)

    def _add_detail(self, piece: Json) -> None:
        """A block of reasoning is streamed in pieces, and its signature holds only for the whole."""
        details = self.to_send_back.setdefault("reasoning_details", [])
        last = details[-1] if details else {}
        if "data" in piece or not last or any(last.get(key) != piece.get(key) for key in ("type", "index")):
            details.append(piece)
            return
        for key, value in piece.items():
            if value:
                last[key] = f"{last.get(key) or ''}{value}" if key in ("text", "summary") else value

    def _add_to_call(self, piece: _CallDelta) -> None:
        function = piece.function or _Function()
        call = self._open_calls.get(piece.index)
        # Some servers number every call alike or not at all, and only a new id or name tells them apart.
        if call is None or (
            function.name and call.name and (piece.id or call.id, function.name) != (call.id, call.name)
        ):
            call = self._open_calls[piece.index] = CallDraft(piece.id or "")
            self.calls.append(call)
        call.name = call.name or function.name or ""
        arguments = function.arguments or ""
        call.arguments.append(arguments if isinstance(arguments, str) else msgspec.json.encode(arguments).decode())
        if piece.extra_content:
            self.to_send_back.setdefault("extra_content", piece.extra_content)


reader = _Reader
