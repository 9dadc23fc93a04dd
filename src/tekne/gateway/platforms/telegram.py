"""Telegram, by long polling. The offset of the next poll acknowledges a batch, so it is sent only after storing."""

import html
import re
import time
import warnings
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from datetime import timedelta
from functools import partial
from pathlib import PurePath
from typing import Any

from telegram import (
    Bot,
    CallbackQuery,
    InlineKeyboardButton,
    InlineKeyboardMarkup,
    LinkPreviewOptions,
    Message,
    MessageReactionUpdated,
    ReactionTypeEmoji,
    Update,
    error,
)
from telegram.request import HTTPXRequest
from telegram.warnings import PTBDeprecationWarning

from tekne.builtin import FEATURES
from tekne.contracts.errors import TekneError
from tekne.gateway.markdown import Markup
from tekne.gateway.payloads import VOICE_FILE, Address, Button, File
from tekne.gateway.platforms.base import (
    REQUEST_SECONDS,
    TRANSFER_SECONDS,
    InboundMessage,
    Platform,
    PlatformRefusedError,
    RemoteFile,
    ThrottledError,
    thumb,
)
from tekne.runtime.slash import built_in_commands

_HTML = Markup(
    escape=html.escape,
    bold="<b>{}</b>",
    italic="<i>{}</i>",
    struck="<s>{}</s>",
    code="<code>{}</code>",
    block='<pre><code class="language-{language}">{code}</code></pre>',
    connection='<a href="{url}">{label}</a>',
    quote="<blockquote>{}</blockquote>".format,
)
_UPDATES = (Update.MESSAGE, Update.CALLBACK_QUERY, Update.MESSAGE_REACTION)
# A preview would make Telegram fetch whatever address a model was talked into writing.
_NO_PREVIEW = LinkPreviewOptions(is_disabled=True)


class Telegram(Platform):
    message_limit = 4096
    _bot: Bot

    async def run(self) -> None:
        variable = self.config.variable
        url = variable("TELEGRAM_API_URL").rstrip("/") or "https://api.telegram.org"
        proxy = variable("TELEGRAM_PROXY") or None
        wait = REQUEST_SECONDS
        requests = HTTPXRequest(32, wait, wait, wait, wait, proxy=proxy, media_write_timeout=TRANSFER_SECONDS)
        self._bot = Bot(variable("TELEGRAM_BOT_TOKEN").strip(), f"{url}/bot", f"{url}/file/bot", requests, requests)
        try:
            async with self._bot:
                await self._bot.delete_webhook(drop_pending_updates=False)
                with suppress(error.TelegramError):
                    await self._bot.set_my_commands(_menu())
                await self._poll()
        except error.InvalidToken:
            raise TekneError("Telegram rejected the token.", "Check TELEGRAM_BOT_TOKEN in .env.") from None
        except error.Conflict:
            cause = "Another program is reading this bot's messages."
            raise TekneError(cause, "Stop it (`hermes gateway stop`?), or give Tekne its own bot.") from None

    def render(self, markdown: str) -> str:
        return _HTML.render(markdown).replace('<code class="language-">', "<code>")

    async def send(self, address: Address, text: str, buttons: Sequence[Button] = ()) -> str:
        row = [InlineKeyboardButton(each.label, callback_data=each.command) for each in buttons]
        markup = InlineKeyboardMarkup([row]) if row else None
        send = partial(self._bot.send_message, reply_markup=markup, link_preview_options=_NO_PREVIEW)
        try:
            return await _post(send, address, text=text, parse_mode="HTML")
        except error.BadRequest as refusal:
            if "entities" not in refusal.message:
                raise
            return await _post(send, address, text=html.unescape(re.sub("<[^>]*>", "", text)))

    async def send_file(self, address: Address, file: File) -> str:
        if file.name == VOICE_FILE:
            with suppress(error.BadRequest):  # People can refuse voice messages.
                return await _post(self._bot.send_voice, address, voice=file.data)
        if PurePath(file.name).suffix.lower() in (".png", ".jpg", ".jpeg"):
            with suppress(error.BadRequest):  # Too large or too narrow for a photo.
                return await _post(self._bot.send_photo, address, photo=file.data, filename=file.name)
        return await _post(self._bot.send_document, address, document=file.data, filename=file.name)

    async def show_typing(self, address: Address, message_id: str) -> None:
        await self._bot.send_chat_action(action="typing", **_to(address))

    async def edit(self, address: Address, message: str, text: str) -> None:
        number = int(message.rpartition("/")[2])
        await self._bot.edit_message_text(text, address.chat, number, None, "HTML", link_preview_options=_NO_PREVIEW)

    def classify(self, failure: Exception) -> Exception:
        if isinstance(failure, error.RetryAfter):
            with warnings.catch_warnings(action="ignore", category=PTBDeprecationWarning):
                wait = failure.retry_after
            return ThrottledError(wait.total_seconds() if isinstance(wait, timedelta) else wait)
        is_final = isinstance(failure, error.BadRequest | error.Forbidden | error.ChatMigrated)
        return PlatformRefusedError(failure) if is_final or "Too Large" in str(failure) else failure

    async def _poll(self) -> None:
        offset, seconds = None, 0
        while True:
            updates = await self._bot.get_updates(offset, timeout=seconds, allowed_updates=_UPDATES)
            self.listener.contact()
            for update in updates:
                if update.message:
                    await self._on_message(update.message)
                elif update.callback_query:
                    await self._on_press(update.callback_query)
                elif update.message_reaction:
                    await self._on_reaction(update.message_reaction)
                offset = update.update_id + 1
                self.listener.contact()
            seconds = int(self.pulse)

    async def _on_message(self, message: Message) -> None:
        if not (sender := message.from_user) or sender.is_bot:
            return
        text, mentions = re.subn(rf"@{self._bot.username}\b", "", _text_of(message), flags=re.IGNORECASE)
        if re.match(r"/\w+@\w", text):
            return  # A command for another bot.
        # In a forum, every message is a reply to the one that opened its topic.
        replied = message.reply_to_message
        author = replied.from_user.id if replied and replied.from_user and not replied.forum_topic_created else None
        is_quotable = replied and author in (self._bot.id, sender.id) and not replied.forward_origin
        heard = InboundMessage(
            _address_of(message),
            str(message.message_id),
            str(sender.id),
            sender.full_name,
            text,
            message.date.timestamp(),
            in_group=message.chat.type != "private",
            is_addressed=bool(mentions) or author == self._bot.id or text.startswith("/"),
            files=self._files_of(message),
            quoted=(message.quote.text if message.quote else _text_of(replied)) if replied and is_quotable else "",
            is_forwarded=message.forward_origin is not None,
            replies_to=f"{message.chat_id}/{replied.message_id}" if replied and author else "",
        )
        await self.listener.message(heard)

    async def _on_press(self, press: CallbackQuery) -> None:
        if isinstance(message := press.message, Message):
            user, in_group = press.from_user, message.chat.type != "private"
            where, text = _address_of(message), press.data or ""
            heard = InboundMessage(
                where, press.id, str(user.id), user.full_name, text, time.time(), in_group, is_press=True
            )
            await self.listener.message(heard)
        with suppress(error.BadRequest):  # A press from while the gateway was off is too old to answer.
            await press.answer()

    async def _on_reaction(self, change: MessageReactionUpdated) -> None:
        for added in set(change.new_reaction) - set(change.old_reaction):
            if change.user and isinstance(added, ReactionTypeEmoji) and (good := thumb(added.emoji)) is not None:
                message = f"{change.chat.id}/{change.message_id}"
                await self.listener.reaction(message, str(change.user.id), good)

    def _files_of(self, message: Message) -> list[RemoteFile]:
        async def fetch(file_id: str) -> bytes:
            return bytes(await (await self._bot.get_file(file_id)).download_as_bytearray())

        attached = {
            "photo.jpg": message.photo[-1] if message.photo else None,
            "file": message.document,
            "voice.ogg": message.voice,
            "audio.mp3": message.audio,
            "video.mp4": message.video or message.video_note,
        }
        return [
            RemoteFile(getattr(each, "file_name", "") or name, each.file_size or 0, partial(fetch, each.file_id))
            for name, each in attached.items()
            if each
        ]


def _menu() -> list[tuple[str, str]]:
    commands = (each for each in built_in_commands(FEATURES, in_terminal=False) if " " not in each.name)
    return [(each.name.replace("-", "_"), each.summary) for each in commands]


def _address_of(message: Message) -> Address:
    return Address("telegram", str(message.chat_id), str(message.message_thread_id) if message.is_topic_message else "")


def _to(address: Address) -> dict[str, Any]:
    return {"chat_id": address.chat, "message_thread_id": address.thread or None}


async def _post(send: Callable[..., Awaitable[Message]], address: Address, **content: Any) -> str:
    """A group gets a new id when it becomes a supergroup, while jobs and the home channel keep the old one."""
    try:
        sent = await send(**_to(address), **content)
    except error.ChatMigrated as moved:
        sent = await send(chat_id=moved.new_chat_id, **content)
    return f"{sent.chat_id}/{sent.message_id}"


def _text_of(message: Message) -> str:
    if venue := message.venue:  # It comes with a `location`, which is not the sender's.
        return f"Place: {venue.title}, {venue.address} ({venue.location.latitude}, {venue.location.longitude})"
    if place := message.location:
        return f"My location: {place.latitude}, {place.longitude}"
    if contact := message.contact:
        return " ".join(filter(None, ("Contact:", contact.first_name, contact.last_name, contact.phone_number)))
    text = message.text or message.caption or (message.sticker and message.sticker.emoji) or ""
    # A link's URL is not in the text, and its position counts UTF-16 units.
    units = text.encode("utf-16-le", "surrogatepass")
    connections = [
        (each.offset + each.length, each.url) for each in message.entities or message.caption_entities if each.url
    ]
    for end, url in sorted(connections, reverse=True):
        units = units[: 2 * end] + f" ({url})".encode("utf-16-le", "surrogatepass") + units[2 * end :]
    return units.decode("utf-16-le", "replace")
