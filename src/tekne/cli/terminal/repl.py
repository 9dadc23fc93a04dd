"""The chat: read a line, act on it, and tell what happened in the background meanwhile."""

import asyncio
from contextlib import aclosing

from prompt_toolkit import PromptSession
from prompt_toolkit.application import run_in_terminal

from tekne.cli.terminal.editor import line_editor
from tekne.cli.terminal.screen import Screen
from tekne.cli.terminal.user import TerminalUser
from tekne.console.signals import STOPPING, interruptible, on_signals
from tekne.contracts.errors import TekneError
from tekne.contracts.extension import Request
from tekne.contracts.text import counted, one_line
from tekne.contracts.version import __version__
from tekne.runtime.app import App
from tekne.runtime.chat import Chat
from tekne.runtime.options import Options
from tekne.runtime.slash import Quit, interpret
from tekne.store.sessions import Session

NEWS_SECONDS = 1


async def converse(app: App, options: Options, session: Session | None, verbose: bool) -> int:
    screen = Screen(verbose)
    async with aclosing(Chat(app, options, TerminalUser(screen.paused), screen)) as chat:
        await chat.open(session)
        _greet(chat, screen, session)
        warming, talking = asyncio.create_task(chat.warm_up()), asyncio.create_task(_talk(chat, screen))
        with on_signals(talking.cancel, *STOPPING):
            await asyncio.wait([talking])
        warming.cancel()
        if talking.cancelled():
            return 130
        talking.result()
        if chat.transcript.messages:
            screen.line(f"To resume later: tekne -r {chat.transcript.id}", "dim")
    return 0


def _greet(chat: Chat, screen: Screen, session: Session | None) -> None:
    screen.line(f"Tekne {__version__} · {chat.scope.model.info.name} · {chat.scope.workspace.shell.cwd}", "bold")
    screen.line("/help lists commands · Alt-Enter adds a line · Ctrl-C stops a turn · Ctrl-D leaves\n", "dim")
    if session:
        screen.line(f"Resumed “{session.title}” ({counted(session.message_count, 'message')}).", "dim")
        if said := [message for message in chat.transcript.messages if message.role == "assistant" and message.content]:
            screen.line(f"Last reply: {one_line(said[-1].content, 300)}\n", "dim")


async def _talk(chat: Chat, screen: Screen) -> None:
    editor = line_editor(chat)
    while (text := await _next_line(chat, screen, editor)) is not None:
        if not text.strip():
            continue
        screen.line("")
        with screen.working():
            work = await interruptible(chat, _handle(chat, screen, text), "SIGINT")
        if not work.cancelled() and work.result():
            return


async def _next_line(chat: Chat, screen: Screen, editor: PromptSession[str]) -> str | None:
    """None when the user leaves."""
    for notice in chat.app.notifications.take():
        screen(notice)
    telling = asyncio.create_task(_tell_news(chat, screen))
    try:
        text = await editor.prompt_async(handle_sigint=False)
    except KeyboardInterrupt:
        screen.line("Ctrl-D or /quit leaves.", "dim")
        return ""
    except EOFError:
        return None
    finally:
        telling.cancel()
    # A Windows console delivers an emoji as two surrogates.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


async def _tell_news(chat: Chat, screen: Screen) -> None:
    while True:
        await asyncio.sleep(NEWS_SECONDS)
        if notices := chat.app.notifications.take():
            await run_in_terminal(lambda: list(map(screen, notices)))


async def _handle(chat: Chat, screen: Screen, text: str) -> bool:
    """Whether the user wants to leave."""
    try:
        meant = await interpret(chat, text)
        if isinstance(meant, Request):
            await chat.send(meant)
        elif isinstance(meant, str):
            screen.markdown(meant)
        return isinstance(meant, Quit)
    except TekneError as error:
        screen.line(f"{error}\n", "red")
        return False
