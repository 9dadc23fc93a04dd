"""The chat in a terminal: a driver, its screen, and the line to type in."""

import asyncio
from contextlib import aclosing

from tekne.cli.terminal import clipboard
from tekne.cli.terminal.editor import Editor
from tekne.cli.terminal.screen import Screen
from tekne.cli.terminal.user import question_text
from tekne.console.signals import STOPPING, on_signals
from tekne.contracts.errors import TekneError
from tekne.contracts.events import Notice, TurnEnded, TurnStarted
from tekne.contracts.text import counted
from tekne.contracts.user import Question
from tekne.contracts.version import __version__
from tekne.features.background.service import background_tasks
from tekne.runtime.app import App
from tekne.runtime.driver import Answered, Changed, Driver, Said, Update
from tekne.runtime.options import Options
from tekne.runtime.session_commands import recap
from tekne.runtime.slash import FrontEndCommand
from tekne.store.sessions import Session

FRAME_SECONDS = 0.1
STATUS_FRAMES = 10


async def converse(app: App, options: Options, session: Session | None, verbose: bool) -> int:
    return await _Repl(app, options, verbose).run(session)


class _Repl:
    def __init__(self, app: App, options: Options, verbose: bool) -> None:
        self._driver = Driver(app, options, self._show)
        self._editor = Editor(self._driver, self._live, lambda text: self._screen.line(text, "dim"))
        self._screen = Screen(verbose, self._editor.erased)
        self._chat = self._driver.chat
        self._status = ""
        self._question: Question | None = None
        self._held: list[Update] = []

    async def run(self, session: Session | None) -> int:
        async with aclosing(self._chat):
            typing = asyncio.create_task(self._editor.app.run_async())
            tasks = [typing, asyncio.create_task(self._talk(session)), asyncio.create_task(self._animate())]
            with on_signals(tasks[1].cancel, *STOPPING):
                ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            if self._editor.app.is_running and not self._editor.app.is_done:
                self._editor.app.exit()
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
            if any(task.cancelled() for task in ended):
                return 130
            for task in ended:
                if not isinstance(task.exception(), EOFError):
                    task.result()
            self._say_goodbye()
        return 0

    async def _talk(self, session: Session | None) -> None:
        chat, screen = self._chat, self._screen
        await chat.open(session)
        screen.line(f"Tekne {__version__} · {chat.scope.model.info.name} · {chat.scope.workspace.shell.cwd}", "bold")
        screen.line("/help lists commands · @ attaches a file · Alt-Enter adds a line · Ctrl-D leaves\n", "dim")
        if session:
            screen.markdown(recap(chat))
        self._update_status()
        warming = asyncio.create_task(chat.warm_up())
        try:
            await self._driver.run()
        finally:
            warming.cancel()

    async def _animate(self) -> None:
        frame = 0
        while True:
            await asyncio.sleep(FRAME_SECONDS)
            self._editor.follow_questions()
            while self._held and not self._editor.is_away:
                self._show(self._held.pop(0))
            if (frame := frame + 1) % STATUS_FRAMES == 0 and self._status:
                self._update_status()
            if self._driver.is_busy or self._question:
                self._editor.app.invalidate()

    def _live(self) -> str:
        driver = self._driver
        waiting = [("Queued" if each.is_queued else "Waiting", each.typed) for each in driver.waiting]
        hint = "Esc stops" if driver.is_busy or not self._status else ""
        if self._editor.holds_up_a_question:
            hint = "Send or clear this line to answer"
        is_working = (driver.is_busy or not self._status) and not self._question
        return self._screen.live(is_working, waiting, " · ".join(filter(None, [hint, self._status])))

    def _show(self, update: Update) -> None:
        if self._editor.is_away:
            self._held.append(update)
            return
        screen = self._screen
        match update:
            case Changed():
                self._editor.follow_questions()
                question, before = self._driver.questions.open, self._question
                self._question = question
                if question and question != before:
                    screen.question(question_text(question))
            case Said(text):
                screen.said(text)
            case Answered(text, is_error):
                screen.line(f"{text}\n", "red") if is_error else screen.markdown(text)
            case FrontEndCommand():
                try:
                    self._obey(update)
                except TekneError as error:
                    screen.line(f"{error}\n", "red")
            case TurnStarted():
                screen.may_be_silent = self._driver.may_be_silent
            case _:
                screen(update)
        if isinstance(update, TurnEnded | Answered):
            self._update_status()
        self._editor.app.invalidate()

    def _obey(self, command: FrontEndCommand) -> None:
        editor, screen, rest = self._editor, self._screen, command.text
        if command.name == "resume":
            editor.pick_session()
        elif command.name == "prompt":
            editor.app.create_background_task(editor.compose(rest))
        elif command.name == "verbose":
            screen.verbose = not screen.verbose
            screen(Notice(f"Reasoning and tool output are {'shown' if screen.verbose else 'hidden'}."))
        elif command.name == "copy":
            replies = [
                each.content for each in self._chat.transcript.messages if each.role == "assistant" and each.content
            ]
            if not 0 < (back := int(rest) if rest.isdecimal() else int(not rest)) <= len(replies):
                raise TekneError("There is no such reply.", "/copy takes the last, and /copy 2 the one before.")
            clipboard.copy(replies[-back], editor.app.output)
            screen(Notice(f"Copied {counted(len(replies[-back]), 'character')}."))

    def _update_status(self) -> None:
        running = len(background_tasks(self._driver.app).running())
        status = self._chat.status_line() + f" · {running} in the background" * bool(running)
        if status != self._status:
            self._status = status
            self._editor.app.invalidate()

    def _say_goodbye(self) -> None:
        for line in self._driver.waiting:
            self._screen.line(f"Not sent: {line.typed}", "yellow")
        for task in background_tasks(self._driver.app).running():
            self._screen.line(f"Cut off: {task.title}", "yellow")
        if self._status and self._chat.transcript.messages:
            self._screen.line(f"To resume later: tekne -r {self._chat.transcript.id}", "dim")
