"""Answering for one profile: its chats, its scheduled jobs and its news."""

import asyncio
import hashlib
import logging
import time
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from typing import Any

from msgspec.structs import replace

from tekne.contracts.errors import TekneError
from tekne.contracts.user import AT_THE_TERMINAL
from tekne.features.cron.service import Delivery, job_store, run_due
from tekne.features.learning.service import give_verdict, records
from tekne.gateway import attachments
from tekne.gateway.control import hold
from tekne.gateway.handler import ChatHandler
from tekne.gateway.heartbeats import sleepers
from tekne.gateway.payloads import (
    Announcement,
    Bounce,
    Incoming,
    Outgoing,
    Payload,
    RosterUpdate,
    Trigger,
    Verdict,
)
from tekne.gateway.queues import OUTBOX, Consumer, Queues, inbox, urgent
from tekne.gateway.rosters import keep_if_newer
from tekne.gateway.settings import GatewaySettings
from tekne.gateway.webhooks.runs import act_on
from tekne.people.rights import ANYONE
from tekne.people.roster import Roster, sent_path
from tekne.runtime.app import App
from tekne.runtime.rights import rights_of
from tekne.store.locks import holding

IDLE_SECONDS = 3600
MAX_OPEN_CHATS = 32
LEAST_OPEN_CHATS = 8
MAX_HELD_MESSAGES = 4000
"""In the histories of the open chats, once there are more than the least."""

log = logging.getLogger(__name__)


class ProfileWorker:
    def __init__(self, app: App, profile: str, queues: Queues, *, is_gateways_own: bool = False) -> None:
        self.app, app.stays = app, True
        self._profile = profile
        self._queues = queues
        self._knows_who_is_in = asyncio.Event()
        if is_gateways_own:
            sent_path(app.home).unlink(missing_ok=True)
        if is_gateways_own or sent_path(app.home).exists():
            self._knows_who_is_in.set()
        self._handlers: dict[str, ChatHandler] = {}
        self._closing = asyncio.Lock()
        self._tasks: set[asyncio.Task[None]] = set()
        self._delivering: set[int] = set()
        self._woken: set[str] = set()

    def consumers(self) -> dict[str, Consumer]:
        at_once = self.app.config.read(GatewaySettings).max_concurrent_chats
        return {inbox(self._profile): Consumer(self._answer, at_once), urgent(self._profile): Consumer(self._act)}

    async def tick(self) -> None:
        self.app.current_config()
        for handler in sorted(self._handlers.values(), key=lambda each: -each.used_at):
            await handler.tell_news()
        await self._wake_for_heartbeats()
        await self._close_idle()
        jobs = job_store(self.app)
        if (soonest := jobs.next_due()) and (soonest.next_run_at or 0) <= time.time():
            self._run_jobs()
        for delivery in jobs.pending_deliveries():
            if delivery.id not in self._delivering:
                self._delivering.add(delivery.id)
                self._start(self._deliver(delivery))

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        # The lock tells `tekne cron` that this home's jobs are being run, by a gateway or by a worker.
        lock = hold(self.app.home.locks / "host.lock", f"Another process already answers for {self.app.home.path}.")
        self._run_jobs()  # Even with nothing due, this reports the runs that a crash cut off.
        try:
            yield
        finally:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)
            await asyncio.gather(*(handler.aclose() for handler in self._handlers.values()), return_exceptions=True)
            lock.release()

    async def _answer(self, job_id: str, message: Payload) -> str:
        if isinstance(message, Trigger):
            return await act_on(self.app, self._queues, self._profile, job_id, message)
        assert isinstance(message, Incoming)
        if not (admitted := await self._as_things_stand(message)):
            return ""
        message = admitted
        # A room that is closing still holds its session's lock.
        async with self._closing:
            if message.room not in self._handlers:
                self._handlers[message.room] = ChatHandler(self.app, self._profile, self._queues, message)
        await self._handlers[message.room].answer(message)
        await self._close_idle()
        return ""

    async def _act(self, job_id: str, job: Payload) -> str:
        if isinstance(job, RosterUpdate):
            self._keep(job.roster)
            return ""
        if isinstance(job, Bounce):
            job_store(self.app).mark_delivery(job.delivery_id, job.reason)
            return ""
        assert isinstance(job, Incoming | Verdict)
        if isinstance(job, Verdict):
            origin = job.origin
            try:
                async with holding(records(self.app).writer.lock):
                    text = give_verdict(self.app, origin.session_id, job.good, episode_id=origin.episode_id, to=None)
            except TekneError as error:
                text = str(error)
        elif message := await self._as_things_stand(job):
            text = handler.act_at_once(message) if (handler := self._handlers.get(job.room)) else "Nothing is running."
        else:
            return ""
        if text:
            in_group = job.origin.in_group if isinstance(job, Verdict) else job.in_group
            answer = Outgoing(job.address, self.app.secrets.mask(text), for_group=in_group)
            await self._queues.put(OUTBOX, str(job.address), f"{job_id}/ending", answer)
        return ""

    async def _as_things_stand(self, message: Incoming) -> Incoming | None:
        """While it waited, its sender may have ceased to be an owner, or been shut out."""
        if message.roster:
            self._keep(message.roster)
        await self._knows_who_is_in.wait()
        for each in (message, replace(message, is_owner=False)):
            if rights_of(self.app, each.caller).has(ANYONE):
                return each
        log.info("%s: dropped a message from %s, who is no longer allowed", message.address, message.sender)
        return None

    def _keep(self, roster: Roster) -> None:
        keep_if_newer(self.app, roster)
        self._knows_who_is_in.set()

    def _run_jobs(self) -> None:
        self._start(run_due(self.app, from_chats=self._knows_who_is_in.is_set()))

    async def _deliver(self, delivery: Delivery) -> None:
        digest = hashlib.sha256(f"{delivery.run_id} {delivery.text}".encode(errors="replace")).hexdigest()[:12]
        job_id = f"cron/{self._profile}/{delivery.id}/{digest}"
        try:
            job = job_store(self.app).source_of(delivery)
            # A job without a list of its own has all that its maker has.
            toolsets = (job.toolsets or ("file",)) if job else ()
            caller = job.caller if job else AT_THE_TERMINAL
            masked = self.app.secrets.mask(delivery.text)
            text, files = attachments.extract(self.app, masked, toolsets, rights_of(self.app, caller))
            asker = caller if job and delivery.target in job.deliver else AT_THE_TERMINAL  # Or it is an alert.
            announcement = Announcement(self._profile, delivery.target, text, files, asker, delivery.id)
            await self._queues.put(OUTBOX, job_id, job_id, announcement)
            job_store(self.app).mark_delivery(delivery.id, await self._queues.outcome(job_id))
        finally:
            self._delivering.remove(delivery.id)

    async def _wake_for_heartbeats(self) -> None:
        """Those of chats that are not open, as after a restart."""
        for last, due_at in sleepers(self.app):
            if last.room not in self._handlers and (name := f"heartbeat/{last.sender}/{due_at}") not in self._woken:
                self._woken.add(name)
                message = last.followed_up(name)
                await self._queues.put(inbox(self._profile), str(last.address), message.key, message)

    async def _close_idle(self) -> None:
        async with self._closing:
            held = sum(each.held_messages for each in self._handlers.values())
            for name, handler in sorted(self._handlers.items(), key=lambda each: each[1].used_at):
                most = LEAST_OPEN_CHATS if held > MAX_HELD_MESSAGES else MAX_OPEN_CHATS
                is_spare = len(self._handlers) > most or time.monotonic() - handler.used_at > IDLE_SECONDS
                if is_spare and not handler.is_busy and not handler.has_running_commands:
                    held -= handler.held_messages
                    await self._handlers.pop(name).aclose()
                else:
                    await handler.close_outdated()

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        def finished(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            if not task.cancelled() and (error := task.exception()):
                log.error("scheduled work failed", exc_info=error)

        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(finished)
