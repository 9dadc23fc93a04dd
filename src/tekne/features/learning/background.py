"""Keeping reviews out of the user's way: once the conversation is idle, or in another process after this one."""

import asyncio
import math

from msgspec import Struct

from tekne.contracts.errors import TekneError
from tekne.features.learning.curator import Curator
from tekne.features.learning.records import Records, records
from tekne.features.learning.settings import LearningSettings
from tekne.runtime.app import App, per_app
from tekne.store.locks import holding

CLOCK_SLACK = 0.1


class Background(Struct):
    records: Records
    session_id: str
    shares_the_model: bool
    """The model runs on this machine, so a review would slow the next reply."""
    _task: asyncio.Task[None] | None = None
    _is_running: bool = False

    def start_when_idle(self) -> None:
        if (not self._task or self._task.done()) and is_due(self.records, math.inf):
            self._task = asyncio.create_task(self._when_idle())

    async def give_way(self) -> None:
        if self.shares_the_model or not self._is_running:
            await self._stop()

    async def run_now(self) -> list[TekneError]:
        await self._stop()
        return await catch_up(self.records)

    async def hand_over(self) -> None:
        await self._stop()
        if self._task:
            self.records.queue.release(self.session_id)
            if self.records.app.stays:
                _for_closed_chats(self.records.app).start_when_idle()
            elif is_due(self.records):
                review_elsewhere(self.records.app)

    async def _when_idle(self) -> None:
        while True:
            await asyncio.sleep(self.records.app.config.read(LearningSettings).idle_seconds + CLOCK_SLACK)
            self._is_running = True
            try:
                # More may have been said while it ran.
                if await catch_up(self.records) or not self.records.due_reviews(math.inf):
                    return
            finally:
                self._is_running = False

    async def _stop(self) -> None:
        if self._task and self._task.cancel():
            await asyncio.wait([self._task])


@per_app
def _for_closed_chats(app: App) -> Background:
    return Background(records(app), "", shares_the_model=False)


def is_due(records: Records, by: float | None = None) -> bool:
    return bool(records.due_reviews(by)) or Curator(records).is_due()


def review_elsewhere(app: App) -> None:
    app.launch(["tekne", "learn", "--unattended"], app.home.logs / "review.log")


async def catch_up(records: Records, by: float | None = None) -> list[TekneError]:
    """Run the waiting reviews, and the curator if it is due. Returns what went wrong."""
    from tekne.features.learning.reviewer import Reviewer

    errors, curator = await Reviewer(records).run_waiting(by), Curator(records)
    await curator.expire_notes()
    if curator.is_due():
        async with holding(records.writer.lock):
            for line in curator.run():
                records.tell(line)
    return errors
