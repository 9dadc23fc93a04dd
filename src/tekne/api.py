"""Tekne as a library. docs/python.md is its manual."""

import asyncio
import logging
import os
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, aclosing, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from tekne.builtin import FEATURES
from tekne.config.home import Home
from tekne.contracts.errors import TekneError
from tekne.contracts.events import Event, Notice, TurnEnded
from tekne.contracts.extension import Extension, Request
from tekne.contracts.tools import Tool, called, tool
from tekne.contracts.user import Decision
from tekne.runtime.app import App
from tekne.runtime.chat import Chat
from tekne.runtime.options import Options

Approve = Callable[[str, Sequence[str]], bool | Awaitable[bool]]
"""Given an action and why it needs approval. Only True allows it."""

log = logging.getLogger("tekne")


class Agent:
    """One conversation, with the home's settings, skills and memory. Use it in `async with`."""

    def __init__(
        self,
        *,
        tools: Sequence[Callable[..., object] | Tool] = (),
        extensions: Sequence[Extension] = (),
        approve: Approve | None = None,
        session_id: str = "",
        home: str | os.PathLike[str] | None = None,
        cwd: str | os.PathLike[str] = "",
        model: str = "",
        provider: str = "",
        instructions: str = "",
        toolsets: Sequence[str] = (),
        max_turns: int = 0,
    ) -> None:
        own = _Tools([each if isinstance(each, Tool) else tool(each) for each in tools])
        self._extensions = [own, *extensions]
        self._user = _Approver(approve) if approve else None
        self._resumed = session_id
        self._home = None if home is None else Home(Path(home).expanduser().absolute())
        self._options = Options(
            model=model,
            provider=provider,
            instructions=instructions,
            toolsets=(toolsets,) if isinstance(toolsets, str) else tuple(toolsets),
            max_turns=max_turns,
            cwd=os.fspath(cwd),
            restore_cwd=not cwd,
            source="python",
            one_shot=True,
        )
        self._events: asyncio.Queue[Event | None] = asyncio.Queue()
        self._opened = AsyncExitStack()
        self._chat: Chat | None = None
        self._turn: asyncio.Task[TurnEnded] | None = None

    async def __aenter__(self) -> Self:
        if self._chat:
            raise TekneError("This agent is open already.", "Make another for a second conversation.")
        async with AsyncExitStack() as opened:
            app = opened.enter_context(closing(App(self._home or Home.active(), FEATURES, self._extensions)))
            for extension in self._extensions:
                opened.push_async_callback(extension.aclose)
            chat = await opened.enter_async_context(
                aclosing(Chat(app, self._options, self._user, self._events.put_nowait))
            )
            await chat.open(app.sessions.find(self._resumed) if self._resumed else None)
            self._chat, self._opened = chat, opened.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        async with self._opened:
            await self._end_turn()
            self._chat = None

    @property
    def session_id(self) -> str:
        """Pass it to another `Agent`, or to `tekne -r`, to resume the conversation."""
        return self._open_chat().transcript.id

    async def run(self, text: str, *, skills: Sequence[str] = ()) -> TurnEnded:
        """Answer a request. Raises `TekneError` if the model could not be reached or gave no answer."""
        async with aclosing(self.stream(text, skills=skills)) as events:
            async for event in events:
                if isinstance(event, Notice):
                    log.log(logging.WARNING if event.level == "warning" else logging.INFO, "%s", event.text)
                elif isinstance(event, TurnEnded):
                    result = event
        if result.stop_reason == "error":
            raise TekneError(result.error)
        return result

    async def stream(self, text: str, *, skills: Sequence[str] = ()) -> AsyncGenerator[Event, None]:
        """The events of a request, of which `TurnEnded` is the last. Closing the stream stops the turn."""
        chat = self._open_chat()
        if not text.strip():
            raise TekneError("The request is empty.", "Give some text.")
        if self._turn and not self._turn.done():
            raise TekneError("This agent is answering another request.", "Wait for that, or use a second Agent.")
        await self._end_turn()
        self._turn = turn = asyncio.create_task(chat.send(Request(text, tuple(skills))))
        turn.add_done_callback(lambda _: self._events.put_nowait(None))
        try:
            while event := await self._events.get():
                yield event
            self._turn = None
            turn.result()
        finally:
            if self._turn is turn:
                await self._end_turn()

    def interrupt(self) -> None:
        """Stop the running turn, which then ends with the reason `interrupted`."""
        self._open_chat().interrupt()

    def _open_chat(self) -> Chat:
        if not self._chat:
            raise TekneError("This agent is not open.", "Use it in `async with tekne.Agent() as agent:`.")
        return self._chat

    async def _end_turn(self) -> None:
        """Stop a turn whose events nobody is reading, and drop them."""
        if turn := self._turn:
            self._turn = None
            if not self._open_chat().interrupt():
                turn.cancel()
            await asyncio.gather(turn, return_exceptions=True)
            while not self._events.empty():
                self._events.get_nowait()


@dataclass
class _Tools(Extension):
    own: Sequence[Tool]

    def tools(self) -> Sequence[Tool]:
        return self.own


@dataclass(frozen=True)
class _Approver:
    decide: Approve

    async def approve(self, action: str, reasons: Sequence[str]) -> Decision:
        return "once" if await called(self.decide, action, reasons) is True else "deny"

    async def ask(self, question: str, choices: Sequence[str]) -> str:
        return ""

    async def secret(self, question: str) -> str:
        return ""
