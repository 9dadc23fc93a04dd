"""One step of a small model: it may write only what makes sense now, and may claim only what the results show."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from msgspec.structs import replace as amended

from tekne.agent.loose_json import strictly, unfenced
from tekne.agent.reply_stream import ReplyStream
from tekne.compact.actions import REPLY, call_of, narrowed, schema_for
from tekne.compact.checked_stream import CheckedStream
from tekne.compact.claims import (
    admits_failure,
    cites_a_file,
    claims_work,
    is_question,
    is_reckoning,
    mentions_a_folder,
    new_figures,
)
from tekne.compact.prefix import ALWAYS_AT_HAND, fixed_prompt
from tekne.compact.progress import Progress
from tekne.compact.rendering import rendered, result_text
from tekne.compact.repairs import is_cut_by_a_quote, up_to_parsing, with_folders, with_quotes, without_extras
from tekne.compact.runaway import RunawayError, RunawayWatch
from tekne.compact.tips import tip_for
from tekne.contracts.errors import TekneError
from tekne.contracts.events import Emit, Status, ignore
from tekne.contracts.messages import Message, Usage
from tekne.contracts.models import Model, ModelInfo, Prompt, Reply
from tekne.contracts.text import one_line
from tekne.contracts.tools import ToolSpec
from tekne.execution.dialects import POWERSHELL
from tekne.execution.shell import Shell
from tekne.tools.toolbox import Toolbox

MAX_TRIES = 3
NOT_DONE = "The model did not get that done."
ANOTHER_WAY = "Write a different, simpler command."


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
        await self.model.complete(replace(self._prompt([Message("user", ".")]), max_tokens=1), ignore)

    async def complete(self, prompt: Prompt, emit: Emit) -> Reply:
        tools = self.toolbox.tools
        turns = Progress.of_each(prompt.messages, tools, is_powershell=self.shell.dialect.name == POWERSHELL)
        progress, history = turns[-1], list(rendered(prompt.system, turns, partial(tip_for, shell=self.shell)))
        read = "\n".join(each.content for each in history)
        at_hand = [narrowed(tools[n].spec) for n in tools if n in ALWAYS_AT_HAND or f'{{"{n}":' in read]
        allowed, discarded = at_hand if progress.must_act and at_hand else [*at_hand, REPLY], Usage()

        for tries in range(1, MAX_TRIES + 1):
            may_press = tries == 1 and bool(at_hand) and progress.may_be_pressed
            objection = partial(objection_to, progress, read, strict=may_press)
            shown = CheckedStream(emit, objection)
            stream = ReplyStream(shown.pass_on)
            emit(Status("reading"))
            asked = replace(self._prompt(history), schema=schema_for(allowed))
            try:
                reply = await self.model.complete(asked, RunawayWatch(stream.pass_on).pass_on)
            except RunawayError:
                reply, stream.text = Reply(Message("assistant"), Usage(), "length"), ""
            message, hint = self._message(reply, stream.text, at_hand, progress), ""
            call = message.tool_calls[0] if message and message.tool_calls and tries < MAX_TRIES else None
            if call and ((same := progress.earlier(call)) or progress.oversteps(call)):
                if may_press and same and (same.failed or same.found_nothing):
                    hint = ANOTHER_WAY
                else:
                    allowed = [REPLY]
            elif message and not message.tool_calls and may_press and (hint := objection(message.content)):
                allowed = at_hand
            elif message:
                if not message.tool_calls and objection(message.content):
                    shown.settle("")
                    raise _not_done(progress)
                shown.settle(message.content)
                return replace(reply, message=message, discarded=reply.discarded + discarded)
            else:
                allowed = [REPLY] if tries > 1 else allowed
                _append(history, "\nKeep it short, and quote with ' only.")
            if hint:
                again = f"{hint} The request: {one_line(progress.part, 300)}"
                history += [Message("assistant", reply.message.content), Message("user", again)]
            shown.settle("")
            discarded += reply.usage + reply.discarded
        cause = f"{self.info.name} keeps writing what is neither a call nor an answer."
        raise TekneError(cause, "Ask for less at once, or try another model.")

    async def aclose(self) -> None:
        await self.model.aclose()

    def _prompt(self, history: Sequence[Message]) -> Prompt:
        fixed = fixed_prompt(self.toolbox.tools, self.shell)
        return replace(fixed, messages=[*fixed.messages, *history])

    def _message(self, reply: Reply, said: str, tools: Sequence[ToolSpec], progress: Progress) -> Message | None:
        """None for what is no answer, such as `{` or half a call."""
        text = reply.message.content.strip()
        if reply.message.tool_calls or reply.finish == "refusal":
            return reply.message
        action = strictly(unfenced(text))
        for spec in tools if isinstance(action, dict) else ():
            if spec.name in action:
                if spec.name == "terminal" and is_cut_by_a_quote(str(action[spec.name])):
                    return None
                value = self._repaired(action[spec.name], progress) if spec.name == "terminal" else action[spec.name]
                return Message("assistant", tool_calls=(call_of(spec, value),))
        # A server that ignores the schema lets plain words through.
        answer = said or ("" if text.startswith(("{", "```json")) else text)
        return Message("assistant", answer) if answer.strip(' \n{}[]":,') else None

    def _repaired(self, command: Any, progress: Progress) -> Any:
        if not isinstance(command, str):
            return command
        command = with_quotes(command, progress.listing)
        if self.shell.dialect.name == POWERSHELL:
            return command
        command = command if progress.steps else up_to_parsing(command)
        if not any(each.kind == "skill" for each in progress.request.attachments):
            command = without_extras(command, progress.part)
        if not self.shell.backend.shares_paths:
            return command
        mentioned = mentions_a_folder(progress.request.text_for_model)
        return with_folders(command, self.shell.cwd, folder_was_mentioned=mentioned)


def objection_to(progress: Progress, read: str, text: str, *, strict: bool) -> str:
    """Why a reply cannot stand, in words for the model. `strict` adds what is only worth one more call."""
    if (progress.failure or progress.parts_left) and not admits_failure(text):
        return f"It failed. {ANOTHER_WAY}"
    if not progress.is_backed and claims_work(text) and not is_question(progress.request.content):
        return "Nothing has been changed or saved yet."
    if not progress.steps and cites_a_file(text, read):
        return "You have not read that file."
    if progress.steps and is_reckoning(progress.request.content) and strict and new_figures(text, read):
        return "No command showed that number. Count with grep -c or wc."
    return ""


def _append(history: list[Message], text: str) -> None:
    history[-1] = amended(history[-1], content=history[-1].content + text)


def _not_done(progress: Progress) -> TekneError:
    failure, left = progress.failure, " ".join(progress.parts_left)
    last = failure and f"The last result: {one_line(result_text(failure.result, {}), 300)}"
    cause = " ".join(filter(None, (NOT_DONE, left and f"Still to do: {left}", last)))
    return TekneError(cause, "Say it another way, or one step at a time.")
