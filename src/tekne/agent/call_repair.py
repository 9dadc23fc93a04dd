"""Reading what a model meant: thoughts set apart, written calls made real, JSON fixed, a useless reply asked again."""

from collections.abc import Sequence
from dataclasses import replace

from msgspec.structs import replace as amended

from tekne.agent.call_markup import markup_start
from tekne.agent.loose_json import strictly
from tekne.agent.written_calls import new_call, repair_arguments
from tekne.agent.written_stream import WrittenStream
from tekne.config.files import prompt_text
from tekne.contracts.errors import TekneError
from tekne.contracts.events import Emit, Event, Notice, ReasoningDelta, Retracted, TextDelta
from tekne.contracts.messages import Message, ToolCall, Usage
from tekne.contracts.models import ModelWrapper, NoToolSupportError, Prompt, Reply
from tekne.contracts.tools import ToolSpec, coerced

MAX_TRIES = 3
MAX_QUOTED_CHARACTERS = 2000


class ToolCallRepairModel(ModelWrapper):
    _refused_tools = False
    _starts_in_thought = False

    async def complete(self, prompt: Prompt, emit: Emit) -> Reply:
        """A reply that is empty, or holds a call that cannot be run, is asked for again. Neither is ever stored."""
        asked, discarded, has_streamed = prompt, Usage(), False

        def pass_on(event: Event) -> None:
            nonlocal has_streamed
            has_streamed |= isinstance(event, TextDelta | ReasoningDelta)
            emit(event)

        for tries in range(1, MAX_TRIES + 1):
            reply = await self._once(asked, pass_on)
            text = reply.message.content.strip()
            is_empty = not text and reply.finish == "stop" and tries < MAX_TRIES
            is_markup = reply.finish != "refusal" and markup_start(text, [s.name for s in prompt.tools]) is not None
            if reply.message.tool_calls or not (is_empty or is_markup):
                return replace(reply, discarded=reply.discarded + discarded)
            discarded += reply.usage + reply.discarded
            if has_streamed:
                has_streamed = False
                emit(Retracted())
            if tries < MAX_TRIES:
                emit(
                    Notice(f"The model {'wrote a tool call as text' if text else 'sent an empty reply'}. Asking again.")
                )
            # One empty reply is most often chance, so the first retry changes nothing.
            asked = _with_correction(prompt, text) if text or tries > 1 else prompt
        raise TekneError(
            f"{self.info.name} keeps writing tool calls in a form that cannot be run.",
            "Turn on its server's tool parser, set model.tool_mode to `schema`, or try another model.",
        )

    async def _once(self, prompt: Prompt, emit: Emit) -> Reply:
        if not prompt.tools or not (self._refused_tools or self.info.tool_mode == "schema"):
            try:
                return await self._natively(prompt, emit)
            except NoToolSupportError:
                if self.info.tool_mode == "native":
                    raise
                self._refused_tools = True
                emit(Notice(f"{self.info.name} has no tool calls of its own, so they go through a JSON schema."))
        from tekne.agent.schema_calls import complete_by_schema

        return await complete_by_schema(self.model, prompt, emit)

    async def _natively(self, prompt: Prompt, emit: Emit) -> Reply:
        stream = WrittenStream(emit, [spec.name for spec in prompt.tools], starts_in_thought=self._starts_in_thought)
        reply = await self.model.complete(prompt, stream.pass_on)
        message = stream.finish(reply.message)
        self._starts_in_thought = stream.starts_in_thought
        if not reply.message.tool_calls:
            message = amended(message, tool_calls=tuple(_typed(call, prompt.tools) for call in message.tool_calls))
        # A reply that hit the token limit may end in half a call, and fixing that would make it runnable.
        if reply.finish != "length":
            calls = (amended(call, arguments=repair_arguments(call.arguments)) for call in message.tool_calls)
            message = amended(message, tool_calls=tuple(calls))
        return replace(reply, message=message)


def _with_correction(prompt: Prompt, said: str) -> Prompt:
    note = prompt_text("tekne.agent", "after_call_markup" if said else "after_empty_reply")
    quoted = Message("assistant", said[:MAX_QUOTED_CHARACTERS] or "(empty)")
    return replace(prompt, messages=[*prompt.messages, quoted, Message("user", note)])


def _typed(call: ToolCall, tools: Sequence[ToolSpec]) -> ToolCall:
    """In XML every value is text, and an MCP server would refuse `"3"` for a number."""
    schema = next((spec.parameters for spec in tools if spec.name == call.name), None)
    arguments = strictly(call.arguments)
    return new_call(call.name, coerced(arguments, schema)) if isinstance(arguments, dict) else call
