"""From the outbox to a platform, however long that takes."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Mapping
from functools import partial

from tekne.config.home import DEFAULT_PROFILE
from tekne.contracts.errors import TekneError
from tekne.gateway.access import Access
from tekne.gateway.chat_directory import ChatDirectory
from tekne.gateway.connection import MAX_BACK_OFF_SECONDS, PlatformConnection
from tekne.gateway.literals import with_literals_kept
from tekne.gateway.markdown import tables_as_code
from tekne.gateway.payloads import Activity, Address, Announcement, Button, File, Outgoing, Payload, ReplyOrigin
from tekne.gateway.platforms.base import (
    REQUEST_SECONDS,
    TRANSFER_SECONDS,
    Platform,
    PlatformRefusedError,
    ThrottledError,
)
from tekne.gateway.platforms.catalog import platform_named
from tekne.gateway.queues import OUTBOX, Queues
from tekne.gateway.splitting import split
from tekne.people.rights import ANYONE, decide

STALE_ACTIVITY_SECONDS = 30

log = logging.getLogger(__name__)

Send = Callable[[Platform, Address], Awaitable[str]]


class OutboxSender:
    def __init__(
        self,
        queues: Queues,
        connections: Mapping[str, PlatformConnection],
        chats: ChatDirectory,
        access: Callable[[], Access],
        warn: Callable[[str], None],
    ) -> None:
        self._warn = warn
        self._queues = queues
        self._connections = connections
        self._places = chats
        self._access = access
        self._progress: dict[Address, tuple[str, str]] = {}
        """For each chat with a progress message: the request that it is about, and its own id."""

    async def handle(self, job_id: str, job: Payload) -> str:
        problem = await self._attempt(job_id, job)
        if problem and isinstance(job, Announcement) and job.webhook:
            self._warn(f"A result of the webhook {job.webhook} was not delivered. {problem}")
        return problem

    async def _attempt(self, job_id: str, job: Payload) -> str:
        try:
            match job:
                case Outgoing():
                    return await self._deliver(job)
                case Announcement():
                    return await self._announce(job_id, job)
                case Activity() if time.time() - job.at < STALE_ACTIVITY_SECONDS:
                    await self._show(job)
        except TekneError as error:
            log.error("%s was not delivered: %s", job_id, error)
            return str(error)
        return ""

    async def _deliver(self, message: Outgoing) -> str:
        """Each part is a step, so that after a crash only the part in flight can be repeated."""
        address, connection = message.address, self._link(message.address)
        self._progress.pop(address, None)

        async def send(call: Send) -> str:
            return await self._queues.step(partial(self._send, connection, message, call))

        def text(part: str, buttons: tuple[Button, ...] = ()) -> Send:
            return lambda platform, there: platform.send(there, part, buttons)

        def upload(file: File) -> Send:
            return lambda platform, there: platform.send_file(there, file)

        platform = await connection.connected()
        parts = split(with_literals_kept(tables_as_code(message.markdown)), platform.render, platform.message_limit)
        for number, part in enumerate(parts, 1):
            if refusal := await send(text(part, message.buttons if number == len(parts) else ())):
                return refusal
        refusals = []
        for file in message.files:
            if refusal := await send(upload(file)):
                refusals.append(refusal)
                await send(text(platform.render(f"I could not send `{file.name}`. {refusal}")))
        return " ".join(refusals)

    async def _send(self, connection: PlatformConnection, message: Outgoing, call: Send) -> str:
        """Returns why the platform refused for good, or ""."""
        seconds = 1.0
        while True:
            platform = await connection.connected()
            try:
                async with asyncio.timeout(TRANSFER_SECONDS):
                    sent = await call(platform, there := await self._destination(platform, message))
            except Exception as error:
                failure = platform.classify(error)
                connection.delivery_error = f"{message.address}: {connection.describe(failure)}"
                log.warning("%s", connection.delivery_error)
                if isinstance(failure, PlatformRefusedError):
                    return f"{connection.spec.title} refused it: {connection.describe(failure)}"
                await asyncio.sleep(failure.seconds if isinstance(failure, ThrottledError) else seconds)
                seconds = min(seconds * 2, MAX_BACK_OFF_SECONDS)
            else:
                connection.delivery_error = ""
                if message.origin:
                    self._places.replied(there, sent, message.origin)
                return ""

    async def _destination(self, platform: Platform, message: Outgoing | Activity) -> Address:
        person = "" if message.for_group else self._places.direct_with(message.address)
        return await platform.private_chat(message.address, person.partition(":")[2]) if person else message.address

    async def _show(self, activity: Activity) -> None:
        address, connection = activity.address, self._link(activity.address)
        if connection.status.state != "connected":
            return
        platform = await connection.connected()
        try:
            async with asyncio.timeout(REQUEST_SECONDS / 3):
                if activity.progress:
                    request, shown = self._progress.get(address, ("", ""))
                    text = platform.render(activity.progress)
                    there = await self._destination(platform, activity)
                    shown = await platform.show_progress(there, text, shown if request == activity.message_id else "")
                    self._progress[address] = activity.message_id, shown
                await platform.show_typing(address, activity.message_id)
        except Exception as error:
            log.debug("%s: %s", address, connection.describe(error))
            if isinstance(failure := platform.classify(error), ThrottledError):
                await asyncio.sleep(failure.seconds)

    async def _announce(self, job_id: str, announcement: Announcement) -> str:
        """Each chat gets a job of its own, so a platform that is down holds up no other."""
        ids, caller = [], announcement.caller
        if caller.account and not decide(caller, self._access().roster(announcement.profile), ()).has(ANYONE):
            return f"{caller.account}, who asked for it, no longer has the access that they asked with."
        for address in self._addresses(announcement.profile, announcement.target):
            ids.append(f"{job_id}/{address}")
            origin = ReplyOrigin(announcement.profile, "", 0, "", delivery_id=announcement.delivery_id)
            is_shared = announcement.target != "owner" and self._places.is_group_home(address)
            for_group = is_shared or caller.group == address.place
            message = Outgoing(address, announcement.markdown, announcement.files, origin=origin, for_group=for_group)
            await self._queues.put(OUTBOX, str(address), ids[-1], message)
        return " ".join(filter(None, [await self._queues.outcome(each) for each in ids]))

    def _addresses(self, profile: str, target: str) -> list[Address]:
        access, wanted = self._access(), Address.parse(target)
        if wanted.chat:
            return [Address(platform_named(wanted.platform).name, wanted.chat, wanted.thread)]
        owners = access.roster(profile).owners
        if target == "owner" and (direct := self._places.direct_chat(owners)):
            return [direct]
        kinds = (
            [connection.spec for connection in self._connections.values()]
            if target in ("all", "owner")
            else [platform_named(target)]
        )
        found = []
        for kind in kinds:
            # The home channels are the gateway owner's. Another profile's output stays with its own person.
            home = access.home_channel(kind) if profile == DEFAULT_PROFILE else None
            found.append(home or self._places.direct_chat([each for each in owners if each.startswith(kind.name)]))
        if not any(found):
            raise TekneError(f"No chat is known for `{target}`.", "Send /sethome in the chat that should get it.")
        return list(filter(None, found))

    def _link(self, address: Address) -> PlatformConnection:
        if address.platform not in self._connections:
            raise TekneError(f"The gateway has no {address.platform} connection.", "Run `tekne gateway setup`.")
        return self._connections[address.platform]
