"""The events around each request to the model."""

import time
from dataclasses import dataclass, replace

import msgspec

from tekne.agent.tokens import tokens_of
from tekne.contracts.errors import TekneError
from tekne.contracts.events import Emit, Event, TextDelta
from tekne.contracts.models import ModelWrapper, Prompt, Reply
from tekne.features.plugins.dispatch import Dispatcher, replacement


@dataclass
class WatchedModel(ModelWrapper):
    hooks: Dispatcher
    calls: int = 0
    """In this turn."""

    async def complete(self, prompt: Prompt, emit: Emit) -> Reply:
        self.calls += 1
        info, started, transforms = self.info, time.time(), self.hooks.hears("transform_llm_output")
        about = {"model": info.name, "provider": info.provider, "api_call_count": self.calls, "started_at": started}
        about["message_count"] = len(prompt.messages)
        size = {"tool_count": len(prompt.tools), "approx_input_tokens": tokens_of(prompt.messages)}
        await self.hooks.fire("pre_api_request", **about, **size, max_tokens=info.max_tokens)

        def pass_on(event: Event) -> None:
            # Text that a hook may replace is not shown before it has.
            if not (transforms and isinstance(event, TextDelta)):
                emit(event)

        try:
            reply = await self.model.complete(prompt, pass_on)
        except TekneError as error:
            await self.hooks.fire("api_request_error", **about, api_duration=time.time() - started, reason=error.cause)
            raise
        message, usage = reply.message, reply.usage
        await self.hooks.fire(
            "post_api_request",
            **about,
            api_duration=time.time() - started,
            finish_reason="tool_calls" if message.tool_calls else reply.finish,
            response_model=self.info.name,
            usage={
                "input_tokens": usage.input_tokens,
                "output_tokens": usage.output_tokens,
                "cache_read_tokens": usage.cached_tokens,
            },
            assistant_content_chars=len(message.content),
            assistant_tool_call_count=len(message.tool_calls),
        )
        if not (transforms and message.content):
            return reply
        results = (
            [] if message.tool_calls else await self.hooks.fire("transform_llm_output", response_text=message.content)
        )
        emit(TextDelta(text := replacement(results) or message.content))
        return replace(reply, message=msgspec.structs.replace(message, content=text))
