"""From the outbox to a platform, however long that takes."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Mapping
from functools import partial

from tekne.config.home import DEFAULT_PROFILE
from tekne.contracts.errors import TekneError
from tekne.gateway.access import Access
from tekne.gateway.jobs import Activity, Address, Announcement, Button, File, Job, Origin, Outgoing
from tekne.gateway.link import MAX_BACK_OFF_SECONDS, Link
from tekne.gateway.markdown import tables_as_code
from tekne.gateway.places import Places
from tekne.gateway.platforms.base import REQUEST_SECONDS, TRANSFER_SECONDS, Platform, RefusedError, ThrottledError
from tekne.gateway.platforms.catalog import kind_named
from tekne.gateway.queues import OUTBOX, Queues
from tekne.gateway.splitting import split
from tekne.people.rights import ANYONE, decide

STALE_ACTIVITY_SECONDS = 30

log = logging.getLogger(__name__)

Send = Callable[[Platform], Awaitable[str]]


class Delivery:
    def __init__(self, queues: Queues, links: Mapping[str, Link], places: Places, access: Callable[[], Access]) -> None:
        self._queues = queues
        self._links = links
        self._places = places
        self._access = access
        self._progress: dict[Address, tuple[str, str]] = {}
        """For each chat with a progress message: the request that it is about, and its own id."""

    async def handle(self, job_id: str, job: Job) -> str:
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
        address, link = message.address, self._link(message.address)
        self._progress.pop(address, None)

        async def send(call: Send) -> str:
            return await self._queues.step(partial(self._send, link, address, message.origin, call))

        def text(part: str, buttons: tuple[Button, ...] = ()) -> Send:
            return lambda platform: platform.send(address, part, buttons)

        def upload(file: File) -> Send:
            return lambda platform: platform.send_file(address, file)

        platform = await link.connected()
        parts = split(tables_as_code(message.markdown), platform.render, platform.message_limit)
        for number, part in enumerate(parts, 1):
            if refusal := await send(text(part, message.buttons if number == len(parts) else ())):
                return refusal
        refusals = []
        for file in message.files:
            if refusal := await send(upload(file)):
                refusals.append(refusal)
                await send(text(platform.render(f"I could not send `{file.name}`. {refusal}")))
        return " ".join(refusals)

    async def _send(self, link: Link, address: Address, origin: Origin | None, call: Send) -> str:
        """Returns why the platform refused for good, or ""."""
        seconds = 1.0
        while True:
            platform = await link.connected()
            try:
                sent = await asyncio.wait_for(call(platform), TRANSFER_SECONDS)
            except Exception as error:
                failure = platform.classify(error)
                link.delivery_error = f"{address}: {link.describe(failure)}"
                log.warning("%s", link.delivery_error)
                if isinstance(failure, RefusedError):
                    return f"{link.kind.title} refused it: {link.describe(failure)}"
                await asyncio.sleep(failure.seconds if isinstance(failure, ThrottledError) else seconds)
                seconds = min(seconds * 2, MAX_BACK_OFF_SECONDS)
            else:
                link.delivery_error = ""
                if origin:
                    self._places.replied(address, sent, origin)
                return ""

    async def _show(self, activity: Activity) -> None:
        address, link = activity.address, self._link(activity.address)
        if link.status.state != "connected":
            return
        platform = await link.connected()
        try:
            async with asyncio.timeout(REQUEST_SECONDS / 3):
                if activity.progress:
                    request, shown = self._progress.get(address, ("", ""))
                    text = platform.render(activity.progress)
                    shown = await platform.show_progress(address, text, shown if request == activity.message_id else "")
                    self._progress[address] = activity.message_id, shown
                await platform.show_typing(address, activity.message_id)
        except Exception as error:
            log.debug("%s: %s", address, link.describe(error))
            if isinstance(failure := platform.classify(error), ThrottledError):
                await asyncio.sleep(failure.seconds)

    async def _announce(self, job_id: str, announcement: Announcement) -> str:
        """Each chat gets a job of its own, so a platform that is down holds up no other."""
        ids, caller = [], announcement.caller
        if caller.account and not decide(caller, self._access().roster(announcement.profile), ()).has(ANYONE):
            return f"{caller.account}, who asked for it, no longer has the access that they asked with."
        for address in self._addresses(announcement.profile, announcement.target):
            ids.append(f"{job_id}/{address}")
            origin = Origin(announcement.profile, "", 0, "", delivery_id=announcement.delivery_id)
            message = Outgoing(address, announcement.markdown, announcement.files, origin=origin)
            await self._queues.put(OUTBOX, str(address), ids[-1], message)
        return " ".join(filter(None, [await self._queues.outcome(each) for each in ids]))

    def _addresses(self, profile: str, target: str) -> list[Address]:
        access, wanted = self._access(), Address.parse(target)
        if wanted.chat:
            return [Address(kind_named(wanted.platform).name, wanted.chat, wanted.thread)]
        owners = access.roster(profile).owners
        if target == "owner" and (direct := self._places.direct_chat(owners)):
            return [direct]
        kinds = [link.kind for link in self._links.values()] if target in ("all", "owner") else [kind_named(target)]
        found = []
        for kind in kinds:
            # The home channels are the gateway owner's. Another profile's output stays with its own person.
            home = access.home_channel(kind) if profile == DEFAULT_PROFILE else None
            found.append(home or self._places.direct_chat([each for each in owners if each.startswith(kind.name)]))
        if not any(found):
            raise TekneError(f"No chat is known for `{target}`.", "Send /sethome in the chat that should get it.")
        return list(filter(None, found))

    def _link(self, address: Address) -> Link:
        if address.platform not in self._links:
            raise TekneError(f"The gateway has no {address.platform} connection.", "Run `tekne gateway setup`.")
        return self._links[address.platform]
