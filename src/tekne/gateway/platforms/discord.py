"""Discord, over its gateway socket. It keeps nothing for a bot that is away, so each session reads what it missed."""

import asyncio
import io
import re
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import discord
import yarl
from discord.gateway import DiscordWebSocket
from discord.http import Route

from tekne.contracts.errors import TekneError
from tekne.contracts.text import counted
from tekne.gateway.payloads import Address, Button, File
from tekne.gateway.platforms.base import MAX_MISSED, InboundMessage, Platform, PlatformRefusedError, RemoteFile, thumb

_INTENTS = discord.Intents(guilds=True, messages=True, message_content=True, reactions=True)
_SPARE_SESSIONS = 20


class _Client(discord.Client):
    """Passes events on in the order that they came. The library would run each in a task of its own."""

    hear: Callable[..., None]

    def dispatch(self, event: str, /, *args: Any, **kwargs: Any) -> None:
        super().dispatch(event, *args, **kwargs)
        self.hear(event, *args)


class Discord(Platform):
    message_limit = 2000
    _client: _Client
    _fetched: dict[int, discord.abc.GuildChannel | discord.abc.PrivateChannel | discord.Thread]
    _work: asyncio.Queue[Callable[[], Awaitable[None]]]

    async def run(self) -> None:
        if url := self.config.variable("DISCORD_API_URL"):
            Route.BASE = f"{url.rstrip('/')}/v10"
        self._work, self._fetched = asyncio.Queue(), {}
        discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
        self._client = client = _Client(
            intents=_INTENTS,
            allowed_mentions=discord.AllowedMentions.none(),
            proxy=self.config.variable("DISCORD_PROXY") or None,
            max_messages=None,
            guild_ready_timeout=0.5,
            enable_debug_events=True,  # The only way to learn that a heartbeat was answered.
        )
        client.hear = self._hear
        async with client:
            try:
                await client.login(self.config.variable("DISCORD_BOT_TOKEN"))
            except discord.LoginFailure:
                raise TekneError("Discord rejected the token.", "Check DISCORD_BOT_TOKEN in .env.") from None
            DiscordWebSocket.DEFAULT_GATEWAY = await self._gateway_url()
            async with asyncio.TaskGroup() as group:
                working = group.create_task(self._work_in_order())
                await self._connect()
                working.cancel()

    def render(self, markdown: str) -> str:
        return markdown

    async def send(self, address: Address, text: str, buttons: Sequence[Button] = ()) -> str:
        view = discord.ui.View()
        for each in buttons:
            view.add_item(discord.ui.Button(label=each.label, custom_id=each.command))
        view.stop()  # Or the library keeps it. Presses come as interactions, even after a restart.
        return str((await self._channel(address).send(text, view=view, suppress_embeds=True)).id)

    async def send_file(self, address: Address, file: File) -> str:
        return str((await self._channel(address).send(file=discord.File(io.BytesIO(file.data), file.name))).id)

    async def show_typing(self, address: Address, message_id: str) -> None:
        await self._channel(address).typing()

    async def edit(self, address: Address, message: str, text: str) -> None:
        await self._channel(address).get_partial_message(int(message)).edit(content=text)

    def classify(self, failure: Exception) -> Exception:
        """The library waits out rate limits itself."""
        is_final = isinstance(failure, discord.HTTPException) and failure.status in (400, 403, 404, 413)
        return PlatformRefusedError(failure) if is_final else failure

    def _channel(self, address: Address) -> discord.PartialMessageable:
        if not (number := address.thread or address.chat).isdecimal():
            raise PlatformRefusedError(f"{number} is not a channel's id, which is a number.")
        return self._client.get_partial_messageable(int(number))

    async def _gateway_url(self) -> yarl.URL:
        """Discord resets the token of a bot that starts 1,000 sessions in a day, as a retry each minute would."""
        _, url, sessions = await self._client.http.get_bot_gateway()
        if sessions["remaining"] <= _SPARE_SESSIONS:
            wait = counted(sessions["reset_after"] // 60_000 + 1, "minute")
            cause = "The bot has nearly used up today's connections, after which Discord would reset its token."
            raise TekneError(cause, f"Tekne connects again in {wait}. The log says why earlier connections ended.")
        return yarl.URL(url)

    async def _connect(self) -> None:
        try:
            await self._client.connect()
        except discord.PrivilegedIntentsRequired:
            fix = "Turn on Message Content Intent on the Bot page of Discord's developer portal."
            raise TekneError("The bot may not read messages.", fix) from None

    def _hear(self, event: str, *arguments: Any) -> None:
        handlers: dict[str, Callable[..., Awaitable[None]]] = {
            "connect": self._catch_up,
            "message": self._on_message,
            "interaction": self._on_press,
            "raw_reaction_add": self._on_reaction,
        }
        if event in handlers:
            self._work.put_nowait(partial(handlers[event], *arguments))
        elif event == "ready" or (event == "socket_raw_receive" and self._client.is_ready()):
            self.listener.contact()

    async def _work_in_order(self) -> None:
        while True:
            # The channel may have been deleted, or closed to the bot, since the event.
            with suppress(discord.Forbidden, discord.NotFound):
                await (await self._work.get())()

    async def _catch_up(self) -> None:
        await self._client.wait_until_ready()
        missed: list[discord.Message] = []
        for address, last in self.listener.last_heard():
            with suppress(discord.Forbidden, discord.NotFound):
                async for message in self._channel(address).history(limit=MAX_MISSED):
                    if message.id <= int(last):
                        break
                    missed.append(message)
        for message in sorted(missed, key=lambda each: each.id):
            await self._on_message(message)

    async def _on_message(self, message: discord.Message) -> None:
        author, me = message.author, self._client.user
        if author.bot or message.is_system() or not me:
            return
        address, guild = await self._locate(message.channel.id)
        # A mention picked from the list is often that of the role which Discord gave the bot.
        names = [f"<@!?{me.id}>", *([f"<@&{guild.self_role.id}>"] if guild and guild.self_role else [])]
        text, mentions = re.subn("|".join(names), "", message.content)
        resolved = message.reference.resolved if message.reference else None
        replied = resolved if isinstance(resolved, discord.Message) else None
        forwarded = message.message_snapshots
        attachments = [*message.attachments, *(file for each in forwarded for file in each.attachments)]
        is_addressed = bool(mentions or (replied and replied.author.id == me.id))
        if guild and is_addressed and not isinstance(author, discord.Member):
            with suppress(discord.NotFound):  # History does not tell the author's roles.
                author = await guild.fetch_member(author.id)
        heard = InboundMessage(
            address,
            str(message.id),
            str(author.id),
            author.display_name,
            "\n".join([text, *(each.content for each in forwarded)]),
            message.created_at.timestamp(),
            in_group=guild is not None,
            is_addressed=is_addressed,
            roles=_roles(author),
            files=[RemoteFile(each.filename, each.size, each.read) for each in attachments],
            quoted=replied.content if replied and replied.author.id in (me.id, author.id) else "",
            is_forwarded=bool(forwarded),
            replies_to=str(replied.id) if replied else "",
        )
        await self.listener.message(heard)

    async def _on_press(self, press: discord.Interaction) -> None:
        if press.type is not discord.InteractionType.component or not (press.data and press.channel_id):
            return
        (address, guild), user = await self._locate(press.channel_id), press.user
        command, at = str(press.data.get("custom_id")), press.created_at.timestamp()
        heard = InboundMessage(
            address, str(press.id), str(user.id), "", command, at, bool(guild), is_press=True, roles=_roles(user)
        )
        await self.listener.message(heard)
        with suppress(discord.HTTPException):  # Too late, after three seconds.
            await press.response.defer()

    async def _on_reaction(self, reaction: discord.RawReactionActionEvent) -> None:
        if (good := thumb(reaction.emoji.name)) is not None:
            await self.listener.reaction(str(reaction.message_id), str(reaction.user_id), good)

    async def _locate(self, number: int) -> tuple[Address, discord.Guild | None]:
        # The library does not keep direct chats or archived threads.
        if not (channel := self._client.get_channel(number) or self._fetched.get(number)):
            channel = self._fetched[number] = await self._client.fetch_channel(number)
        chat, thread = (channel.parent_id, str(number)) if isinstance(channel, discord.Thread) else (number, "")
        return Address("discord", str(chat), thread), getattr(channel, "guild", None)


def _roles(user: discord.User | discord.Member) -> list[str]:
    return [str(role.id) for role in user.roles] if isinstance(user, discord.Member) else []
