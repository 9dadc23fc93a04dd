"""From a platform to a profile's inbox. A stranger's message ends here."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence

import msgspec

from tekne.config.editing import set_variable, update_config
from tekne.contracts.errors import TekneError
from tekne.contracts.events import Notice
from tekne.contracts.user import Caller
from tekne.gateway.access import Access
from tekne.gateway.chat_directory import ChatDirectory
from tekne.gateway.pairing import Pairing
from tekne.gateway.payloads import Bounce, File, Incoming, Outgoing, Verdict
from tekne.gateway.platforms.base import TRANSFER_SECONDS, InboundMessage, RemoteFile
from tekne.gateway.platforms.catalog import PlatformSpec, platform_named
from tekne.gateway.queues import OUTBOX, Queues, inbox, urgent
from tekne.gateway.rosters import RosterSender
from tekne.gateway.settings import StrangerSettings
from tekne.people.rights import decide
from tekne.people.roster import canonical
from tekne.people.settings import PeopleSettings
from tekne.runtime.app import App
from tekne.runtime.shared_files import MAX_INCOMING_BYTES

URGENT_COMMANDS = ("stop", "approve", "deny")

log = logging.getLogger(__name__)


class Intake:
    def __init__(self, app: App, queues: Queues, access: Callable[[], Access], rosters: RosterSender) -> None:
        self._app = app
        self._queues = queues
        self._access = access
        self._rosters = rosters
        self._pairing = Pairing(app)
        self.chats = ChatDirectory(app.database)

    async def message(self, heard: InboundMessage) -> None:
        spec, address = platform_named(heard.address.platform), heard.address
        if not (heard.text.strip() or heard.files) or not self._is_for_the_bot(spec, heard):
            self._pass_over(heard)
        elif self._access().roster().admits(_caller(heard)):
            await self._accept(spec, heard)
        else:
            log.info("%s: ignored %s, who is not allowed", address, heard.user)
            await self._offer_pairing(spec, heard)
            self._pass_over(heard)

    async def reaction(self, platform: str, message: str, user: str, good: bool) -> None:
        if (reply := self.chats.reply(platform, message)) and reply[1].episode_id:
            address, origin = reply
            account, roster = f"{platform}:{user}", self._access().roster(origin.profile)
            asker = Caller(origin.asker, group=address.place, roles=origin.asker_roles)
            if account in roster.owners or (account == origin.asker and roster.admits(asker)):
                job_id = f"verdict/{platform}/{message}/{time.time_ns()}"
                await self._queues.put(urgent(origin.profile), str(address), job_id, Verdict(address, origin, good))

    async def bounced(self, platform: str, message: str, reason: str) -> None:
        """If it was a job's result, that job's profile has it down as delivered."""
        if (reply := self.chats.reply(platform, message)) and (origin := reply[1]).delivery_id:
            bounce = Bounce(origin.delivery_id, reason)
            await self._queues.put(urgent(origin.profile), str(reply[0]), f"bounce/{platform}/{message}", bounce)

    def admits(self, caller: Caller) -> bool:
        return self._access().roster().admits(caller)

    def warn(self, text: str) -> None:
        log.error("%s", text)
        self._app.notifications.post(Notice(text, "warning"))

    def _is_for_the_bot(self, spec: PlatformSpec, heard: InboundMessage) -> bool:
        access, address = self._access(), heard.address
        if not heard.in_group or heard.is_press:
            return True
        in_open_thread = spec.has_open_threads and address.thread and self.chats.knows(address)
        is_reply = heard.replies_to and self.chats.reply(spec.name, heard.replies_to)
        is_meant = heard.is_addressed or is_reply or in_open_thread or not access.needs_mention(spec, address)
        return bool(is_meant) and access.serves_group(spec, address)

    def _pass_over(self, heard: InboundMessage) -> None:
        if not heard.is_press:
            self.chats.passed_over(heard.address, heard.id)

    async def _accept(self, spec: PlatformSpec, heard: InboundMessage) -> None:
        access, address, sender = self._access(), heard.address, f"{spec.name}:{heard.user}"
        profile = access.profile_for(address, sender)
        files, problems = await self._download(heard.files)
        roster = self._access().roster(profile)
        replied = self.chats.reply(spec.name, heard.replies_to) if heard.replies_to else None
        message = Incoming(
            address,
            heard.id,
            sender,
            _encodable(heard.user_name),
            _encodable(heard.text).strip(),
            heard.sent_at,
            is_owner=sender in roster.owners,
            in_group=heard.in_group,
            in_own_channel=heard.in_group and address.place in roster.own_channels,
            files=files,
            quoted=_encodable(heard.quoted),
            is_forwarded=heard.is_forwarded,
            roles=tuple(role for role in heard.roles if f"{spec.name}:{role}" in roster.roles),
            roster=self._rosters.latest(profile),
            delivery_id=replied[1].delivery_id if replied and replied[1].profile == profile else 0,
        )
        name, _ = message.command
        if problems:
            # Acting on the words without the file that they are about would be a guess.
            await self._say(heard, "\n".join([*problems, "Your message was not passed on."]))
        elif name in ("sethome", "mine"):
            try:
                answer = self._configure(spec, message)
            except TekneError as error:
                answer = str(error)
            await self._say(heard, answer)
        else:
            queue = urgent(profile) if name in URGENT_COMMANDS else inbox(profile)
            await self._queues.put(queue, str(address), message.key, message)
        if not heard.is_press:
            self.chats.heard(address, heard.id, "" if heard.in_group else sender)

    async def _download(self, remote: Sequence[RemoteFile]) -> tuple[tuple[File, ...], list[str]]:
        too_large = [f"One message may carry {MAX_INCOMING_BYTES // 1_000_000} MB of files, and this has more."]
        if sum(each.size for each in remote) > MAX_INCOMING_BYTES:
            return (), too_large
        files: list[File] = []
        for each in remote:
            try:
                files.append(File(_encodable(each.name), await asyncio.wait_for(each.fetch(), TRANSFER_SECONDS / 2)))
            except Exception as error:
                log.warning("could not download %s: %r", each.name, error)
                return (), [f"I could not download `{each.name}`. Please send it again."]
        return tuple(files), too_large if sum(len(each.data) for each in files) > MAX_INCOMING_BYTES else []

    def _configure(self, spec: PlatformSpec, message: Incoming) -> str:
        """The commands that change the gateway's own settings."""
        access, home, address = self._access(), self._app.home, message.address
        name, rest = message.command
        # They change the gateway's own settings, so owning another profile is not enough.
        caller = msgspec.structs.replace(message.caller, is_owner=message.sender in access.roster().owners)
        if not decide(caller, access.roster(), ()).has_command(name):
            return f"Only an owner can use /{name}. If that is you, add `{message.sender}` to `gateway.owners`."
        if name == "sethome":
            set_variable(home, f"{spec.prefix}_HOME_CHANNEL", address.chat)
            set_variable(home, f"{spec.prefix}_HOME_CHANNEL_THREAD_ID", address.thread)
            self.chats.made_home(address, in_group=message.in_group)
            return f"Scheduled jobs that deliver to `{spec.name}` now come here."
        if not message.in_group:
            return "A direct chat is already yours. Use /mine in a group."
        others = [each for each in access.config.read(PeopleSettings).own_channels if canonical(each) != address.place]
        if rest.lower() == "off":
            update_config(home, {"gateway.own_channels": others or None})
            return "Your personal memory stays out of this channel."
        update_config(home, {"gateway.own_channels": [*others, address.place]})
        return "I now use your personal memory here, and everyone here can read my replies. `/mine off` ends that."

    async def _offer_pairing(self, spec: PlatformSpec, heard: InboundMessage) -> None:
        if heard.in_group or self._access().config.read(StrangerSettings).unauthorized_dm_behavior == "ignore":
            return
        if code := self._pairing.request(spec, heard.user, _encodable(heard.user_name)):
            command = f"`tekne pairing approve {spec.name} {code}`"
            text = f"I do not know you yet. My owner can let you in within the hour by running:\n\n{command}"
            await self._say(heard, text)

    async def _say(self, heard: InboundMessage, markdown: str) -> None:
        answer = Outgoing(address := heard.address, markdown, for_group=heard.in_group)
        await self._queues.put(OUTBOX, str(address), f"{address}/{heard.id}/gateway", answer)


def _caller(heard: InboundMessage) -> Caller:
    address = heard.address
    return Caller(f"{address.platform}:{heard.user}", group=address.place * heard.in_group, roles=tuple(heard.roles))


def _encodable(text: str) -> str:
    """JSON can carry half of an emoji. It cannot be stored, and the message would be offered again for ever."""
    return text.encode(errors="replace").decode()
