"""Commands that start, list and stop work beside the conversation."""

import sys
import time
from contextlib import aclosing
from dataclasses import replace
from uuid import uuid4

from tekne.contracts.errors import TekneError
from tekne.contracts.events import ToolFinished, ToolProgress, ToolStarted
from tekne.contracts.extension import Request
from tekne.contracts.text import counted, fenced, one_line
from tekne.contracts.tools import report_progress
from tekne.execution.dialects import POWERSHELL
from tekne.features.background.service import Report, background_tasks
from tekne.runtime.chat import Chat
from tekne.runtime.scope import Scope
from tekne.runtime.slash import Answer, SlashCommand
from tekne.tools.foreground import as_displayed, run_watched
from tekne.tools.terminal import MAX_SECONDS


async def background(chat: Chat, rest: str) -> Answer:
    if not rest:
        raise TekneError("There is nothing to do.", "Say /background, and then the task.")
    if not chat.options.can_report_later:
        return Request(rest)
    scope = chat.scope

    async def work() -> Report:
        async with aclosing(
            await Chat.beside(scope, replace(scope.options, skills=(), images=(), check="", one_shot=True))
        ) as other:
            ended = await other.send(Request(rest))
            text = "\n\n".join(filter(None, [ended.reply, ended.error, f"Its conversation is `{ended.session_id}`."]))
            return Report(
                "done" if ended.stop_reason == "completed" else "failed", text, other.transcript.has_untrusted
            )

    name = background_tasks(chat.app).start(chat.transcript.id, chat.options.person, "task", rest, work)
    return f"Started `{name}` in the background. Its answer will come here."


async def agents(chat: Chat, rest: str) -> Answer:
    tasks, (verb, _, name) = background_tasks(chat.app), rest.lower().partition(" ")
    # After /new, the last conversation's work is still this person's, but no group should hear of it.
    theirs = tasks.running("" if chat.scope.rights.hears_notices else chat.transcript.id)
    running = [each for each in theirs if each.person == chat.options.person]
    if not rest:
        lines = [f"- `{each.id}` {each.kind}, {time.time() - each.started_at:,.0f} s: {each.title}" for each in running]
        return (
            "\n".join([*lines, "", "`/agents stop ID|all` stops them."]) if lines else "Nothing runs in the background."
        )
    if verb != "stop" or not (chosen := [each for each in running if name.strip() in ("all", each.id)]):
        raise TekneError(
            "That names nothing that is running.", "/agents lists them, and /agents stop ID|all stops them."
        )
    tasks.stop(chosen)
    return f"Stopped {counted(len(chosen), 'background task')}."


async def stop(chat: Chat, rest: str) -> Answer:
    """The front end has stopped the turn, if there was one."""
    return background_tasks(chat.app).stop_agents(chat.transcript.id)


async def shell(chat: Chat, rest: str) -> Answer:
    if not rest or chat.options.one_shot:
        raise TekneError("`!` runs a command, in an open chat.", "Type one after it, as in: !git status")
    code, output = await _run(chat.scope, rest)
    report = Report("done", f"{output}\n[exit code {code}]".strip())
    background_tasks(chat.app).post(chat.transcript.id, chat.options.person, "shell", rest, report)
    return fenced(output) if output else ""


async def _run(scope: Scope, command: str) -> tuple[int | None, str]:
    """The user's own, so it needs no approval."""
    scope.rights.require("!", "terminal")
    await scope.workspace.follow_settings()
    shell, name, started = scope.workspace.shell, uuid4().hex, time.monotonic()
    has_terminal = shell.backend.shares_paths and sys.platform != "win32" and shell.dialect.name != POWERSHELL
    code, output = None, ""
    scope.emit(ToolStarted(name, "terminal", {"command": command}, one_line(command, 200)))
    report_progress.set(lambda tail: scope.emit(ToolProgress(name, tail)))
    try:
        code, output = await run_watched(shell, command, scope.limit, MAX_SECONDS, user=scope.user, pty=has_terminal)
        output = scope.app.secrets.mask_result(as_displayed(output))
    finally:
        note = "" if code == 0 else "stopped" if code is None else f"exit {code}"
        scope.emit(ToolFinished(name, "terminal", "", code != 0, round(time.monotonic() - started, 3), note))
    return code, output


COMMANDS = (
    SlashCommand(
        "background", "Do a task in a conversation of its own.", background, "TASK", ("bg", "btw"), at_once=True
    ),
    SlashCommand("agents", "List background work, or stop it.", agents, "[stop ID|all]", ("tasks",), at_once=True),
    SlashCommand("stop", "Stop the running task, and background agents.", stop, at_once=True),
    SlashCommand(
        "shell", "Run a command, and let the model see it. `!` does the same.", shell, "CMD", terminal_only=True
    ),
)
