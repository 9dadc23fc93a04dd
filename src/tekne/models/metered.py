"""Counting every call, whoever makes it, and stopping at the day's cap."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from tekne.contracts.events import Emit, Notice
from tekne.contracts.messages import Usage
from tekne.contracts.models import DailyCapError, ModelWrapper, Prompt, Reply
from tekne.store.usage import Ledger


@dataclass
class MeteredModel(ModelWrapper):
    ledger: Ledger
    session_id: str
    purpose: str
    daily_cap_usd: Callable[[], float]
    on_usage: Callable[[Usage], None]
    _has_warned: bool = False
    _prompt: Prompt | None = None
    _broken_off: Usage = field(default_factory=Usage)
    """What failed attempts at `_prompt` have used."""

    async def complete(self, prompt: Prompt, emit: Emit) -> Reply:
        cap = self.daily_cap_usd()
        if cap and (spent := self.ledger.cost_today()) >= cap:
            fix = "Work can resume tomorrow, or raise it: tekne config set usage.daily_cost_cap_usd AMOUNT"
            raise DailyCapError(f"Today's model calls have cost ${spent:.2f}, and the daily cap is ${cap:g}.", fix)
        if prompt is not self._prompt:
            self._prompt, self._broken_off = prompt, Usage()
        reply = await self.model.complete(prompt, emit)
        self._prompt = None
        self._record(reply.usage)
        if cap and reply.usage.cost_usd is None and not self._has_warned:
            self._has_warned = True
            text = f"The price of {self.info.name} is unknown, so the daily cap does not count it. Set model.price."
            emit(Notice(text, "warning"))
        return replace(reply, discarded=self._broken_off)

    def record_broken_off(self, usage: Usage) -> None:
        """Vendors bill a reply that was cut off or interrupted."""
        self._record(usage)
        self._broken_off += usage

    def _record(self, usage: Usage) -> None:
        self.ledger.record(self.session_id, self.purpose, self.info, usage)
        self.on_usage(usage)
