"""Asking the person in a chat, and waiting for their answer."""

import asyncio
import re
import secrets
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from tekne.contracts.text import fenced
from tekne.contracts.user import Decision, Refusal
from tekne.gateway.payloads import Button, Incoming
from tekne.runtime.questions import HOW_TO_DECIDE, decision_of


@dataclass
class ChatUser:
    say: Callable[[str, tuple[Button, ...]], Awaitable[None]]
    before_asking: Callable[[], Awaitable[None]]
    seconds: int
    _approval: tuple[str, asyncio.Future[Decision | Refusal]] | None = None
    _answer: asyncio.Future[str] | None = None
    _one_at_a_time: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def is_waiting(self) -> bool:
        return self._one_at_a_time.locked()

    async def approve(self, action: str, reasons: Sequence[str]) -> Decision | Refusal:
        async with self._one_at_a_time:
            # Buttons carry the tag, so that an old one cannot approve something new.
            tag, decision = self._approval = f"#{secrets.token_hex(4)}", asyncio.Future[Decision | Refusal]()
            buttons = (
                Button("Allow once", f"/approve once {tag}"),
                Button("Allow in this chat", f"/approve session {tag}"),
                Button("Deny", f"/deny {tag}"),
            )
            ways = "Press a button, or send `/approve`, `/approve session`, `/approve always` or `/deny [REASON]`."
            try:
                await self.say(f"This needs your approval ({', '.join(reasons)}):\n{fenced(action)}\n{ways}", buttons)
                return await asyncio.wait_for(decision, self.seconds)
            except TimeoutError:
                await self.say("Nobody answered in time, so I did not do it.", ())
                return "deny"
            finally:
                self._approval = None

    async def ask(self, question: str, choices: Sequence[str]) -> str:
        numbered = {str(number): choice for number, choice in enumerate(choices, 1)}
        async with self._one_at_a_time:
            await self.before_asking()
            self._answer = asyncio.Future[str]()
            try:
                await self.say("\n".join([question, *(f"{n}. {choice}" for n, choice in numbered.items())]), ())
                answer = await asyncio.wait_for(self._answer, self.seconds)
            except TimeoutError:
                return ""
            finally:
                self._answer = None
        return numbered.get(answer.rstrip("."), answer)

    async def secret(self, question: str) -> str:
        return ""

    def take_answer(self, text: str) -> bool:
        """False if no question is open."""
        if not self._answer or self._answer.done():
            return False
        self._answer.set_result(text)
        return True

    def decide(self, message: Incoming) -> str:
        """Act on /approve or /deny. Returns what to tell the sender."""
        name, rest = message.command
        words = re.sub(r"#[0-9a-f]{8}$", "", rest)
        tag = rest[len(words) :]
        if not self._approval or self._approval[1].done() or tag not in ("", self._approval[0]):
            return "That request is no longer waiting." if tag else "Nothing is waiting for approval."
        if not (decision := decision_of(name, words)):
            return HOW_TO_DECIDE
        self._approval[1].set_result(decision)
        return "Denied." if name == "deny" else "Approved."
