"""WhatsApp's Cloud API. Meta posts each message to a webhook until it gets a 200, which is given only after storing."""

import asyncio
import hmac
import mimetypes
from collections.abc import Sequence
from contextlib import AsyncExitStack
from functools import partial
from pathlib import PurePath
from typing import Any

import httpx
from aiohttp import web
from pywa import errors
from pywa.utils import Version, webhook_updates_validator
from pywa_async.client import WhatsApp as Client
from pywa_async.types.callback import Button as ReplyButton

from tekne.contracts.errors import TekneError
from tekne.gateway.markdown import Markup
from tekne.gateway.payloads import VOICE_FILE, Address, Button, File
from tekne.gateway.platforms.base import (
    REQUEST_SECONDS,
    InboundMessage,
    Platform,
    PlatformRefusedError,
    RemoteFile,
    downloaded,
    thumb,
)
from tekne.gateway.splitting import utf16_length

MAX_WEBHOOK_BYTES = 3 * 2**20
MAX_WITH_BUTTONS = 1024
MAX_IMAGE_BYTES = 5_000_000
_MARKUP = Markup(escape=str, block="```{code}```")
_MEDIA = ("image", "document", "audio", "video", "sticker")
_OFFICE = "application/vnd.openxmlformats-officedocument"
_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".ogg": "audio/ogg",
    ".mp3": "audio/mpeg",
    ".mp4": "video/mp4",
    ".pdf": "application/pdf",
    ".doc": "application/msword",
    ".xls": "application/vnd.ms-excel",
    ".ppt": "application/vnd.ms-powerpoint",
    ".docx": f"{_OFFICE}.wordprocessingml.document",
    ".xlsx": f"{_OFFICE}.spreadsheetml.sheet",
    ".pptx": f"{_OFFICE}.presentationml.presentation",
}
"""Meta takes a fixed list of types. Any other file goes as text, under its own name."""

Update = dict[str, Any]


class WhatsApp(Platform):
    message_limit = 4096
    _client: Client
    _in_order: asyncio.Lock

    async def run(self) -> None:
        self._in_order = asyncio.Lock()
        async with AsyncExitStack() as stack:
            session = await stack.enter_async_context(httpx.AsyncClient(timeout=REQUEST_SECONDS))
            self._client = Client(self._get("PHONE_NUMBER_ID"), self._get("ACCESS_TOKEN"), session=session)
            if url := self._get("API_URL") or self.config.variable("WHATSAPP_API_URL"):
                session.base_url = httpx.URL(f"{url.rstrip('/')}/v{Version.GRAPH_API.value}")
            await self._serve_webhook(stack)
            while True:
                await self._check_token()
                self.listener.contact()
                await asyncio.sleep(2 * self.pulse)  # Meta allows an app 200 such calls an hour.

    def render(self, markdown: str) -> str:
        return _MARKUP.render(markdown)

    async def send(self, address: Address, text: str, buttons: Sequence[Button] = ()) -> str:
        if buttons and utf16_length(text) > MAX_WITH_BUTTONS:
            await self.send(address, text)
            text = "Your answer?"
        row = [ReplyButton(each.label, each.command) for each in buttons]
        return (await self._client.send_message(address.chat, text, buttons=row)).id

    async def send_file(self, address: Address, file: File) -> str:
        kind = _TYPES.get(PurePath(file.name).suffix.lower(), "text/plain")
        media = await self._client.api.upload_media(self._get("PHONE_NUMBER_ID"), file.data, kind, file.name)
        if kind in ("image/png", "image/jpeg") and len(file.data) <= MAX_IMAGE_BYTES:
            return (await self._client.send_image(address.chat, media["id"])).id
        if file.name == VOICE_FILE:
            return (await self._client.send_audio(address.chat, media["id"], is_voice=True)).id
        return (await self._client.send_document(address.chat, media["id"], filename=file.name)).id

    async def show_typing(self, address: Address, message_id: str) -> None:
        await self._client.indicate_typing(message_id)

    async def show_progress(self, address: Address, text: str, shown: str) -> str:
        """A message cannot be edited, and one for each step would flood the chat."""
        return ""

    def classify(self, failure: Exception) -> Exception:
        if isinstance(failure, ValueError) and "recipient" in str(failure).lower():
            return PlatformRefusedError(failure)
        if not isinstance(failure, errors.WhatsAppError):
            return failure
        passing = errors.ThrottlingError | errors.ExpiredAccessToken | errors.AuthException | errors.ServiceUnavailable
        may_pass = isinstance(failure, passing) or failure.is_transient or (failure.status_code or 0) >= 500
        return (TekneError if may_pass else PlatformRefusedError)(failure.details or failure.message)

    def _get(self, name: str) -> str:
        return self.config.variable(f"WHATSAPP_CLOUD_{name}").strip()

    async def _check_token(self) -> None:
        try:
            await self._client.api.get_business_phone_number(self._get("PHONE_NUMBER_ID"), ("id",))
        except errors.ThrottlingError:
            pass
        except errors.WhatsAppError as error:
            fix = "Check WHATSAPP_CLOUD_ACCESS_TOKEN and WHATSAPP_CLOUD_PHONE_NUMBER_ID in .env."
            raise TekneError(f"Meta answered: {error.message}", fix) from None

    async def _serve_webhook(self, stack: AsyncExitStack) -> None:
        path = "/" + (self._get("WEBHOOK_PATH") or "whatsapp/webhook").lstrip("/")
        host, port = self._get("WEBHOOK_HOST") or "127.0.0.1", self._get("WEBHOOK_PORT") or "8090"
        application = web.Application(client_max_size=MAX_WEBHOOK_BYTES)
        application.add_routes([web.get(path, self._verify), web.post(path, self._receive)])
        runner = web.AppRunner(application, access_log=None, shutdown_timeout=1)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        try:
            await web.TCPSite(runner, host, int(port)).start()
        except (OSError, ValueError, OverflowError) as error:
            fix = "Change WHATSAPP_CLOUD_WEBHOOK_PORT or WHATSAPP_CLOUD_WEBHOOK_HOST."
            raise TekneError(f"The webhook cannot listen at {host}:{port}: {error}.", fix) from None

    async def _verify(self, request: web.Request) -> web.Response:
        given = request.query.get("hub.verify_token", "").encode(errors="replace")
        if not hmac.compare_digest(given, self._get("VERIFY_TOKEN").encode()):
            raise web.HTTPForbidden
        return web.Response(text=request.query.get("hub.challenge", ""))

    async def _receive(self, request: web.Request) -> web.Response:
        body, signature = await request.read(), request.headers.get("X-Hub-Signature-256", "")
        if not (signature.isascii() and webhook_updates_validator(self._get("APP_SECRET"), body, signature)):
            raise web.HTTPUnauthorized(text="The signature does not match WHATSAPP_CLOUD_APP_SECRET.")
        # pywa's own dispatch answers 200 whatever its handlers did, which would lose a message that was not stored.
        changes = [each["value"] for entry in (await request.json())["entry"] for each in entry.get("changes", ())]
        async with self._in_order:
            for change in changes:
                if change.get("metadata", {}).get("phone_number_id") == self._get("PHONE_NUMBER_ID"):
                    await self._on_change(change)
        return web.Response()

    async def _on_change(self, change: Update) -> None:
        for status in change.get("statuses", ()):
            for error in status.get("errors", ()):
                address = Address("whatsapp", status.get("recipient_id") or status.get("recipient_user_id", ""))
                reason = error.get("error_data", {}).get("details") or error["title"]
                await self.listener.undelivered(address, status.get("id", ""), reason)
        names = {each.get("wa_id") or each["user_id"]: each.get("profile", {}) for each in change.get("contacts", ())}
        for message in change.get("messages", ()):
            # Someone with a username may keep their number to themselves.
            user = message.get("from") or message["from_user_id"]
            if not message.get("group_id"):
                await self._on_message(message, user, names.get(user, {}).get("name", ""))

    async def _on_message(self, message: Update, user: str, name: str) -> None:
        kind, context = message["type"], message.get("context", {})
        content = message.get(kind, {})
        if kind == "reaction":
            if (good := thumb(content.get("emoji", ""))) is not None:
                await self.listener.reaction(content["message_id"], user, good)
            return
        text = content.get("button_reply", {}).get("id", "") if kind == "interactive" else ""
        if kind == "location":
            text = f"My location: {content['latitude']}, {content['longitude']}"
        elif kind in ("text", *_MEDIA):
            text = content.get("body") or content.get("caption", "")
        heard = InboundMessage(
            Address("whatsapp", user),
            message["id"],
            user,
            name,
            text,
            float(message["timestamp"]),
            is_press=kind == "interactive",
            files=[self._file(kind, content)] if kind in _MEDIA else (),
            is_forwarded=bool(context.get("forwarded") or context.get("frequently_forwarded")),
            replies_to=context.get("id", ""),
        )
        await self.listener.message(heard)

    def _file(self, kind: str, media: Update) -> RemoteFile:
        media_type = media["mime_type"].partition(";")[0]
        extension = (
            {"audio/ogg": ".ogg", "audio/mp4": ".m4a"}.get(media_type) or mimetypes.guess_extension(media_type) or ""
        )
        return RemoteFile(media.get("filename") or kind + extension, 0, partial(self._download, media["id"]))

    async def _download(self, media_id: str) -> bytes:
        api = self._client.api
        async with api.stream_media_bytes((await api.get_media_url(media_id))["url"]) as response:
            return await downloaded(response.raise_for_status().aiter_bytes())
