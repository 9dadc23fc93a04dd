"""One step of a small model: it may write only what makes sense now, and may claim only what the results show."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from msgspec.structs import replace as amended

from tekne.agent.forms import ReplyStream, has_words
from tekne.agent.loose_json import strictly, unfenced
from tekne.contracts.errors import TekneError
from tekne.contracts.events import Emit, Status, ignore
from tekne.contracts.messages import Message, Usage
from tekne.contracts.models import ModelWrapper, Prompt, Reply
from tekne.contracts.text import one_line
from tekne.contracts.tools import ToolSpec
from tekne.execution.dialects import POWERSHELL
from tekne.execution.shell import Shell
from tekne.features.compact.actions import REPLY, call_of, narrowed, schema_for
from tekne.features.compact.claims import ANOTHER_WAY, objection_to
from tekne.features.compact.prefix import ALWAYS_AT_HAND, fixed_prompt
from tekne.features.compact.progress import Progress
from tekne.features.compact.rendering import rendered, result_text
from tekne.features.compact.repairs import repaired
from tekne.features.compact.stream_checks import CheckedStream, RunawayError, RunawayWatch
from tekne.features.compact.tips import tip_for
from tekne.tools.toolbox import Toolbox

MAX_TRIES = 3
NOT_DONE = "The model did not get that done."
WELL_FORMED = "Keep it short, and quote with ' only."


@dataclass
class CompactModel(ModelWrapper):
    toolbox: Toolbox
    shell: Shell

    async def warm_up(self) -> None:
        """Have the server read the fixed part now."""
        await self.model.complete(replace(self._prompt([Message("user", ".")]), max_tokens=1), ignore)

    async def complete(self, prompt: Prompt, emit: Emit) -> Reply:
        """What is turned down is asked for again, and never stored."""
        tools = self.toolbox.tools
        turns = Progress.of_each(prompt.messages, tools, is_powershell=self.shell.dialect.name == POWERSHELL)
        progress, history = turns[-1], list(rendered(prompt.system, turns, partial(tip_for, shell=self.shell)))
        read = "\n".join(each.content for each in history)
        at_hand = [narrowed(tools[name].spec) for name in tools if name in ALWAYS_AT_HAND or f'{{"{name}":' in read]
        at_hand = [spec for spec in at_hand if progress.may_use(spec.name)]
        allowed, discarded = at_hand if progress.must_act and at_hand else [*at_hand, REPLY], Usage()

        for tries in range(1, MAX_TRIES + 1):
            may_press = tries == 1 and bool(at_hand) and progress.may_be_pressed
            objection = partial(objection_to, progress, read, strict=may_press)
            shown = CheckedStream(emit, objection)
            reply, message = await self._ask(history, allowed, at_hand, progress, shown.pass_on)
            call = message.tool_calls[0] if message and message.tool_calls and tries < MAX_TRIES else None
            repeated, hint = call and progress.earlier(call), ""
            if not message:
                allowed = [REPLY] if tries > 1 else allowed
                history[-1] = amended(history[-1], content=f"{history[-1].content}\n{WELL_FORMED}")
            elif repeated and may_press and (repeated.failed or repeated.found_nothing):
                hint = ANOTHER_WAY
            elif repeated or (call and progress.oversteps(call)):
                allowed = [REPLY]
            elif not message.tool_calls and (hint := objection(message.content)):
                allowed = at_hand
                if not may_press:
                    shown.settle("")
                    raise _not_done(progress)
            else:
                shown.settle(message.content)
                return replace(reply, message=message, discarded=reply.discarded + discarded)
            if hint:
                again = f"{hint} The request: {one_line(progress.part, 300)}"
                history += [Message("assistant", reply.message.content), Message("user", again)]
            shown.settle("")
            discarded += reply.usage + reply.discarded
        cause = f"{self.info.name} keeps writing what is neither a call nor an answer."
        raise TekneError(cause, "Ask for less at once, or try another model.")

    def _prompt(self, history: Sequence[Message]) -> Prompt:
        fixed = fixed_prompt(self.toolbox.tools, self.shell)
        return replace(fixed, messages=[*fixed.messages, *history])

    async def _ask(
        self, history: list[Message], allowed: list[ToolSpec], at_hand: list[ToolSpec], progress: Progress, emit: Emit
    ) -> tuple[Reply, Message | None]:
        """The reply as it came, and as it is meant. That is None for what is no answer, such as `{` or half a call."""
        stream = ReplyStream(emit)
        emit(Status("reading"))
        try:
            asked = replace(self._prompt(history), schema=schema_for(allowed))
            reply = await self.model.complete(asked, RunawayWatch(stream.pass_on).pass_on)
        except RunawayError:
            return Reply(Message("assistant"), Usage()), None
        if reply.message.tool_calls or reply.finish == "refusal":
            return reply, reply.message
        text = reply.message.content.strip()
        action = strictly(unfenced(text))
        for spec in at_hand if isinstance(action, dict) else ():
            value = action.get(spec.name)
            if spec.name == "terminal" and isinstance(value, str):
                value = repaired(value, progress, self.shell)
            if value is not None:
                return reply, Message("assistant", tool_calls=(call_of(spec, value),))
        # A server that ignores the schema lets plain words through.
        answer = stream.text or ("" if text.startswith(("{", "```json")) else text)
        return reply, Message("assistant", answer) if has_words(answer) else None


def _not_done(progress: Progress) -> TekneError:
    parts = [NOT_DONE]
    if progress.parts_left:
        parts += ["Still to do:", *progress.parts_left]
    if progress.failure:
        parts += ["The last result:", one_line(result_text(progress.failure.result, {}), 300)]
    return TekneError(" ".join(parts), "Say it another way, or one step at a time.")
