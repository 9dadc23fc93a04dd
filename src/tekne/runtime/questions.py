"""Questions that wait for an answer, for a front end that goes on taking messages meanwhile."""

import asyncio
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from tekne.contracts.user import Decision, Question, Refusal

_SCOPES: dict[str, Decision] = {
    **dict.fromkeys(("", "once"), "once"),
    **dict.fromkeys(("session", "conversation"), "conversation"),
    "always": "always",
}
HOW_TO_DECIDE = "Send `/approve`, `/approve session`, `/approve always` or `/deny [REASON]`."


def decision_of(command: str, rest: str) -> Decision | Refusal | None:
    """What `/approve` or `/deny`, with that text after it, means."""
    if command == "deny":
        return Refusal(rest.strip()) if rest.strip() else "deny"
    return _SCOPES.get(rest.strip().lower())


@dataclass
class Questions:
    """A `User`. They are put one at a time."""

    changed: Callable[[], None]
    open: Question | None = None
    _answer: asyncio.Future[object] | None = None
    _one_at_a_time: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def approve(self, action: str, reasons: Sequence[str]) -> Decision | Refusal:
        answer = await self._put(Question(secrets.token_hex(4), "approval", action, reasons))
        return (
            answer
            if isinstance(answer, Refusal)
            else next((each for each in _SCOPES.values() if each == answer), "deny")
        )

    async def ask(self, question: str, choices: Sequence[str]) -> str:
        asked = Question(secrets.token_hex(4), "question", question, choices)
        return asked.meaning_of(str(await self._put(asked)))

    async def secret(self, question: str) -> str:
        return str(await self._put(Question(secrets.token_hex(4), "secret", question)))

    def answer(self, question_id: str, answer: str | Refusal) -> bool:
        """False if that question is no longer open, so that a late answer cannot settle the next."""
        if not (self.open and self._answer) or self.open.id != question_id or self._answer.done():
            return False
        self._answer.set_result(answer)
        self.open = None
        return True

    async def _put(self, question: Question) -> object:
        async with self._one_at_a_time:
            self.open, self._answer = question, asyncio.get_running_loop().create_future()
            self.changed()
            try:
                return await self._answer
            finally:
                self.open = None
                self.changed()
