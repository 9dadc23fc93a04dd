"""One step of a small model: it may write only what makes sense now, and may claim only what the results show."""

import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from tekne.agent.loose_json import strictly
from tekne.agent.reply_stream import ReplyStream
from tekne.compact.actions import REPLY, call_of, narrowed, schema_for
from tekne.compact.claims import FILE_NAME, SENTENCE_END, claims_work
from tekne.compact.prefix import ALWAYS_AT_HAND, fixed_prompt
from tekne.compact.progress import Progress
from tekne.compact.rendering import rendered
from tekne.contracts.errors import TekneError
from tekne.contracts.events import Emit, Event, Retracted, Status, TextDelta, ignore
from tekne.contracts.messages import Message, Usage
from tekne.contracts.models import Model, ModelInfo, Prompt, Reply
from tekne.contracts.tools import ToolSpec
from tekne.execution.dialects import POWERSHELL
from tekne.execution.shell import Shell
from tekne.tools.toolbox import Toolbox

MAX_TRIES = 3
NOT_DONE = "That is not done: nothing that I ran carried it out."


@dataclass
class CompactModel:
    model: Model
    toolbox: Toolbox
    shell: Shell

    @property
    def info(self) -> ModelInfo:
        return self.model.info

    async def warm_up(self) -> None:
        """Have the server read the fixed part now."""
        fixed = self._fixed()
        await self.model.complete(
            replace(fixed, messages=[*fixed.messages, Message("user", ".")], max_tokens=1), ignore
        )

    async def complete(self, prompt: Prompt, emit: Emit) -> Reply:
        tools, fixed = self.toolbox.tools, self._fixed()
        history = list(rendered(prompt.system, prompt.messages, tools))
        asked = replace(fixed, messages=[*fixed.messages, *history])
        read = "\n".join(each.content for each in history)
        at_hand = [
            narrowed(each.spec) for name, each in tools.items() if name in ALWAYS_AT_HAND or f'{{"{name}":' in read
        ]
        progress = Progress.of(prompt.messages, tools, is_powershell=self.shell.dialect.name == POWERSHELL)

        def is_unfounded(text: str) -> bool:
            return not progress.is_backed and (claims_work(text) or (not progress.steps and _cites_a_file(text, read)))

        allowed, discarded = at_hand if progress.must_act and at_hand else [*at_hand, REPLY], Usage()
        for tries in range(1, MAX_TRIES + 1):
            shown = _Shown(emit, None if progress.is_backed else is_unfounded)
            emit(Status("reading"))
            stream = ReplyStream(shown.pass_on)
            reply = await self.model.complete(replace(asked, schema=schema_for(allowed)), stream.pass_on)
            message = _message(reply, stream.text, at_hand)
            may_act = tries == 1 and bool(at_hand) and sum(each.is_error for _, each in progress.steps) <= 2
            if not message:
                pass
            elif message.tool_calls and progress.repeats(message.tool_calls[0]) and tries < MAX_TRIES:
                allowed = [REPLY]
            elif is_unfounded(message.content) and may_act:
                allowed = at_hand
            else:
                message = Message("assistant", NOT_DONE) if is_unfounded(message.content) else message
                shown.finish(message.content)
                return replace(reply, message=message, discarded=reply.discarded + discarded)
            shown.finish("")
            discarded += reply.usage + reply.discarded
        raise TekneError(
            f"{self.info.name} keeps writing what is neither a call nor an answer.",
            "Ask for less at once, or try another model.",
        )

    async def aclose(self) -> None:
        await self.model.aclose()

    def _fixed(self) -> Prompt:
        has_bsd_sed = sys.platform == "darwin" and self.shell.backend.shares_paths
        return fixed_prompt(self.toolbox.tools, self.shell.dialect.name, has_bsd_sed=has_bsd_sed)


@dataclass
class _Shown:
    """The part of a reply that the user has seen. With a `doubt`, each sentence waits until it has passed that."""

    emit: Emit
    doubt: Callable[[str], bool] | None
    text: str = ""
    _arrived: str = ""

    def pass_on(self, event: Event) -> None:
        if not isinstance(event, TextDelta):
            if isinstance(event, Retracted):
                self.text = self._arrived = ""
            return self.emit(event)
        self._arrived += event.text
        ready = self._arrived
        if self.doubt:
            ready = ready[: max((end.end() for end in SENTENCE_END.finditer(ready)), default=0)]
        if len(ready) > len(self.text) and not (self.doubt and self.doubt(ready)):
            self.finish(ready)

    def finish(self, text: str) -> None:
        if not text.startswith(self.text):
            self.emit(Retracted())
            self.text = ""
        if rest := text[len(self.text) :]:
            self.emit(TextDelta(rest))
        self.text = text


def _message(reply: Reply, said: str, tools: Sequence[ToolSpec]) -> Message | None:
    """None for what is no answer, such as `{` or half a call."""
    text = reply.message.content.strip()
    if reply.message.tool_calls or reply.finish == "refusal":
        return reply.message
    action: Any = strictly(re.sub(r"^```(?:json)?|```$", "", text))
    for spec in tools if isinstance(action, Mapping) else ():
        if spec.name in action:
            return Message("assistant", tool_calls=(call_of(spec, action[spec.name]),))
    # A server that ignores the schema lets plain words through.
    answer = said or ("" if text.startswith(("{", "```")) else text)
    return Message("assistant", answer) if answer.strip(' \n{}[]":,') else None


def _cites_a_file(reply: str, read: str) -> bool:
    """It gives a file as its source, and was shown none."""
    cited = re.search(
        rf"(?i)(?:according to|found in|listed in) \W?{FILE_NAME.pattern}|\.\w+\W? (?:contains|says|has)", reply
    )
    return bool(cited) and not re.search(r"(?m)^Output:| (?:has|starts):$", read)
