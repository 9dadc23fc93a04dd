"""Answering without a chat. This path loads no terminal library, which keeps it quick to start."""

import sys
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import replace

from msgspec import Struct
from msgspec.structs import replace as amended

from tekne.cli.terminal.user import TerminalUser
from tekne.console.io import has_terminal, print_result, say
from tekne.console.signals import STOPPING, interruptible
from tekne.contracts.events import (
    Emit,
    Event,
    Notice,
    ReasoningDelta,
    Retracted,
    SkillLoaded,
    TextDelta,
    ToolFinished,
    ToolProgress,
    ToolStarted,
    TurnEnded,
)
from tekne.contracts.extension import Request
from tekne.contracts.text import one_line, printable
from tekne.features.goals.service import goal_of
from tekne.runtime.app import App
from tekne.runtime.chat import Chat
from tekne.runtime.exchange import follow_through
from tekne.runtime.options import Options
from tekne.runtime.rights import take_notices
from tekne.runtime.slash import interpret
from tekne.store.rows import HIDDEN_SOURCES
from tekne.store.sessions import Session

_EXIT_CODES = {"completed": 0, "interrupted": 130}


async def answer(app: App, options: Options, session: Session | None, requests: Sequence[str], emit: Emit) -> int:
    """Returns the exit code."""
    goal_check, held = options.check * options.until_pass, _LastResult(emit)
    options = replace(options, check="") if goal_check else options
    async with aclosing(Chat(app, options, TerminalUser() if has_terminal() else None, held)) as chat:
        await chat.open(session)
        if options.source not in HIDDEN_SOURCES:
            for notice in take_notices(app, options.caller, chat.transcript.id):
                emit(notice)
        for text in requests:
            work = await interruptible(chat, _handle(chat, text, goal_check, held), "SIGINT", *STOPPING)
            if code := 130 if work.cancelled() else work.result():
                return code
    return 0


async def _handle(chat: Chat, text: str, goal_check: str, events: "_LastResult") -> int:
    if goal_check:
        from tekne.features.goals.commands import set_goal

        await set_goal(chat, text, goal_check)
    meant, result = await interpret(chat, text), None
    is_pursued = bool(goal_check) or text.lstrip().startswith("/goal")
    try:
        if isinstance(meant, Request):
            result = await chat.send(meant)
        elif isinstance(meant, str):
            chat.emit(answered := TurnEnded(chat.transcript.id if chat.transcript.messages else "", meant, "completed"))
            result = answered if text.split() == ["/goal", "resume"] else None
        if result and is_pursued:
            result = await follow_through(chat, result)
    finally:
        events.flush()
    if not result:
        return 0
    is_unmet = is_pursued and not ((goal := goal_of(chat.app, chat.transcript.id)) and goal.state == "met")
    return _EXIT_CODES.get(result.stop_reason, 1) or int(
        is_unmet or (result.outcome == "failure" and bool(chat.options.check))
    )


class _LastResult(Struct):
    """A goal takes many turns, and a run has one result: the last, with the usage of all."""

    emit: Emit
    _result: TurnEnded | None = None

    def __call__(self, event: Event) -> None:
        if isinstance(event, TurnEnded):
            self._result = amended(event, usage=event.usage + self._result.usage) if self._result else event
        elif not isinstance(event, ToolProgress):
            self.emit(event)

    def flush(self) -> None:
        result, self._result = self._result, None
        if result:
            self.emit(result)


class Printer(Struct):
    """The reply goes to stdout and all else to stderr. Quiet, it keeps to the lines that Hermes's callers expect."""

    quiet: bool
    verbose: bool
    _streamed: bool = False
    _line_is_open: bool = False

    def __call__(self, event: Event) -> None:
        match event:
            case TextDelta(text) if not self.quiet:
                print(printable(text) if sys.stdout.isatty() else text, end="", flush=True)
                self._streamed, self._line_is_open = True, not text.endswith("\n")
            case ReasoningDelta(text) if self.verbose and not self.quiet:
                print(printable(text), end="", file=sys.stderr, flush=True)
            case Retracted() if self._streamed:
                self._note("That reply is withdrawn, and starts again.")
            case SkillLoaded(name):
                self._note(f"Using the skill {name}.")
            case ToolStarted() if self.verbose or not self.quiet:
                self._note(f"{event.name} {event.summary}")
            case ToolFinished() if self.verbose or (event.is_error and not self.quiet):
                self._note(f"  {one_line(event.output, 500) if self.verbose else event.note}")
            case Notice(text, level):
                self._note(text, level)
            case TurnEnded():
                self._finish(event)

    def _note(self, text: str, level: str = "info") -> None:
        self._end_line()
        # Paperclip's Hermes adapter takes a line for a failure unless it is marked as one of these.
        say(f"warning: {text}" if level == "warning" else f"INFO: {text}" if self.quiet else text)

    def _finish(self, result: TurnEnded) -> None:
        self._end_line()
        if result.reply and not self._streamed:
            print_result(result.reply)
        self._streamed = False
        if result.error:
            say(f"Error: {result.error}")
        if result.session_id:
            say(f"\nsession_id: {result.session_id}")

    def _end_line(self) -> None:
        if self._line_is_open:
            print(flush=True)
        self._line_is_open = False
