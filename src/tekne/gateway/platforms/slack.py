"""Slack, in Socket Mode. It offers an event for only five minutes, so each connection first reads what it missed."""

import asyncio
import html
import re
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import aiohttp
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_sdk.errors import SlackApiError
from slack_sdk.http_retry.builtin_async_handlers import AsyncRateLimitErrorRetryHandler
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from tekne.contracts.errors import TekneError
from tekne.gateway.markdown import Markup
from tekne.gateway.payloads import Address, Button, File
from tekne.gateway.platforms.base import (
    MAX_MISSED,
    TRANSFER_SECONDS,
    InboundMessage,
    Platform,
    PlatformRefusedError,
    RemoteFile,
    ThrottledError,
    downloaded,
)

_MRKDWN = Markup(escape=partial(html.escape, quote=False), connection="<{url}|{label}>")
_THUMBS = {"+1": True, "thumbsup": True, "-1": False, "thumbsdown": False}
_BAD_TOKEN = ("invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive")
_PASSING = ("ratelimited", "rate_limited", "internal_error", "fatal_error", "service_unavailable", "request_timeout")

Event = dict[str, Any]


class _InOrder(AsyncSocketModeHandler):
    """Bolt handles each event in a task of its own, and one could overtake another."""

    turn: asyncio.Lock

    async def handle(self, client: SocketModeClient, req: SocketModeRequest) -> None:  # type: ignore[override]
        async with self.turn:
            await super().handle(client, req)


class Slack(Platform):
    message_limit = 3000  # That of a section block, which a message with buttons needs.
    _web: AsyncWebClient
    _http: aiohttp.ClientSession
    _me: str
    _names: dict[str, str]
    _marked: deque[str]

    async def run(self) -> None:
        self._names, self._marked = {}, deque(maxlen=100)
        async with aiohttp.ClientSession(trust_env=True, timeout=aiohttp.ClientTimeout(TRANSFER_SECONDS)) as self._http:
            self._web = AsyncWebClient(
                self.config.variable("SLACK_BOT_TOKEN").strip(),
                self.config.variable("SLACK_API_URL") or AsyncWebClient.BASE_URL,
                session=self._http,
                retry_handlers=[AsyncRateLimitErrorRetryHandler()],
            )
            try:
                self._me = (await self._web.auth_test())["user_id"]
                await self._listen()
            except SlackApiError as error:
                fix = "Check SLACK_BOT_TOKEN (xoxb-) and SLACK_APP_TOKEN (xapp-) in .env."
                raise TekneError(f"Slack answered {_code(error) or 'with an error'}.", fix) from None

    def render(self, markdown: str) -> str:
        return _MRKDWN.render(markdown)

    async def send(self, address: Address, text: str, buttons: Sequence[Button] = ()) -> str:
        elements = [
            {"type": "button", "text": {"type": "plain_text", "text": each.label}, "action_id": each.command}
            for each in buttons
        ]
        blocks: list[Event] = [
            # Unless a section is verbatim, Slack turns the words @channel and @here in it into mentions.
            {"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": True}},
            {"type": "actions", "elements": elements},
        ]
        sent = await self._web.chat_postMessage(
            channel=address.chat,
            thread_ts=address.thread or None,
            text=text,
            blocks=blocks if buttons else None,
            unfurl_links=False,
            unfurl_media=False,
        )
        return f"{sent['channel']}/{sent['ts']}"

    async def send_file(self, address: Address, file: File) -> str:
        sent = await self._web.files_upload_v2(
            channel=address.chat, thread_ts=address.thread or None, file=file.data, filename=file.name
        )
        return str(sent["file"]["id"])

    async def show_typing(self, address: Address, message_id: str) -> None:
        """Apps have no typing indicator."""
        if message_id not in self._marked:
            self._marked.append(message_id)
            await self._web.reactions_add(channel=address.chat, timestamp=message_id, name="eyes")

    async def edit(self, address: Address, message: str, text: str) -> None:
        channel, _, stamp = message.partition("/")
        await self._web.chat_update(channel=channel, ts=stamp, text=text)

    def classify(self, failure: Exception) -> Exception:
        response = failure.response if isinstance(failure, SlackApiError) else None
        if isinstance(response, AsyncSlackResponse) and (wait := response.headers.get("Retry-After", "")).isdecimal():
            return ThrottledError(int(wait))  # The library waits only once.
        code = _code(failure)
        return PlatformRefusedError(code) if code and code not in (*_PASSING, *_BAD_TOKEN) else failure

    async def _listen(self) -> None:
        # With `process_before_response`, an event is acknowledged only once its listener has stored it.
        app = AsyncApp(client=self._web, process_before_response=True, request_verification_enabled=False)
        app.event("message")(self._on_message)
        app.event("reaction_added")(self._on_reaction)
        # Slack resends what no listener takes, and an app that was made for Hermes subscribes to more events.
        app.event(re.compile(""))(_ignore)
        app.action(re.compile("^/"))(self._on_press)
        handler = _InOrder(app, self.config.variable("SLACK_APP_TOKEN").strip(), ping_interval=min(10, self.pulse))
        handler.turn, socket = asyncio.Lock(), handler.client
        socket.default_auto_reconnect_enabled = False
        try:
            async with handler.turn:
                socket.wss_uri = await socket.issue_new_wss_url()  # `connect` would retry a bad token for ever.
                await handler.connect_async()  # type: ignore[no-untyped-call]
                await self._catch_up()
            answered_at = None
            while await socket.is_connected():
                if socket.last_ping_pong_time != answered_at:
                    answered_at = socket.last_ping_pong_time
                    self.listener.contact()
                await asyncio.sleep(0.5)
        finally:
            await handler.close_async()  # type: ignore[no-untyped-call]

    async def _catch_up(self) -> None:
        missed: list[Event] = []
        for address, last in self.listener.last_heard():
            span: Event = {"channel": address.chat, "oldest": last, "latest": f"{time.time():.6f}", "limit": MAX_MISSED}
            try:
                if address.thread:
                    page = await self._web.conversations_replies(ts=address.thread, **span)
                else:
                    page = await self._web.conversations_history(**span)
            except SlackApiError as error:
                if not isinstance(self.classify(error), PlatformRefusedError):
                    raise
            else:
                missed += (each | {"channel": address.chat} for each in page["messages"] if each["ts"] > last)
            self.listener.contact()
        for event in sorted(missed, key=lambda each: each["ts"]):
            await self._on_message(event)

    async def _on_message(self, event: Event) -> None:
        if event.get("bot_id") or event.get("subtype") not in (None, "file_share", "thread_broadcast"):
            return
        text, mentions = re.subn(rf"<@{self._me}(\|[^>]*)?>", "", event.get("text", ""))
        in_group = _is_group(event["channel"])
        forwarded = [each for each in event.get("attachments", ()) if each.get("is_share")]
        files = [file for each in (event, *forwarded) for file in each.get("files", ())]
        heard = InboundMessage(
            # In a channel, the reply to a message that is in no thread begins one.
            Address("slack", event["channel"], event.get("thread_ts") or (event["ts"] if in_group else "")),
            event["ts"],
            event["user"],
            await self._name_of(event["user"]),
            _plain("\n".join([text, *(each.get("text", "") for each in forwarded)])),
            float(event["ts"]),
            in_group=in_group,
            is_addressed=bool(mentions) or event.get("parent_user_id") == self._me,
            files=[
                RemoteFile(each.get("name") or "file", each.get("size", 0), partial(self._download, each))
                for each in [await self._described(file) for file in files]
                # The download carries the bot's token, which must not go to Google Drive or the like.
                if not each.get("is_external") and each.keys() & {"url_private_download", "file_access"}
            ],
            is_forwarded=bool(forwarded),
            replies_to=f"{event['channel']}/{event['thread_ts']}" if "thread_ts" in event else "",
        )
        await self.listener.message(heard)

    async def _on_press(self, ack: AsyncAck, body: Event, action: Event) -> None:
        channel, user, stamp = body["channel"]["id"], body["user"]["id"], action["action_ts"]
        address = Address("slack", channel, body["message"].get("thread_ts", ""))
        command = action["action_id"]
        await self.listener.message(
            InboundMessage(address, stamp, user, "", command, float(stamp), _is_group(channel), is_press=True)
        )
        await ack()

    async def _on_reaction(self, event: Event) -> None:
        item, good = event["item"], _THUMBS.get(event["reaction"].partition("::skin")[0])
        if good is not None and item["type"] == "message":
            await self.listener.reaction(f"{item['channel']}/{item['ts']}", event["user"], good)

    async def _name_of(self, user: str) -> str:
        if user not in self._names:
            self._names[user] = ""
            with suppress(SlackApiError):
                self._names[user] = (await self._web.users_info(user=user))["user"].get("real_name", "")
        return self._names[user]

    async def _described(self, file: Event) -> Event:
        """In a channel that is shared with another workspace, an event gives only the file's id."""
        if file.get("file_access") == "check_file_info":
            with suppress(SlackApiError):  # The download then fails, which the sender is told.
                return dict((await self._web.files_info(file=file["id"]))["file"])
        return file

    async def _download(self, file: Event) -> bytes:
        if not (url := file.get("url_private_download")):
            raise PlatformRefusedError(f"Slack gives no URL for it ({file['file_access']})")
        headers = {"Authorization": f"Bearer {self._web.token}"}
        async with self._http.get(url, headers=headers, raise_for_status=True) as response:
            return await downloaded(response.content.iter_any())


async def _ignore() -> None:
    """Bolt acknowledges an event once any listener has run."""


def _is_group(channel: str) -> bool:
    return not channel.startswith("D")


def _plain(text: str) -> str:
    """As it was typed, before Slack marked up its links."""

    def connection(match: re.Match[str]) -> str:
        target, _, label = match[1].partition("|")
        if target.startswith(("#", "@", "!")):
            return target[0] + label if label else target
        return label if target.endswith(label) and label else f"{label} ({target})" if label else target

    return re.sub(r"&(amp|lt|gt);", lambda match: html.unescape(match[0]), re.sub(r"<([^<>]+)>", connection, text))


def _code(error: Exception) -> str:
    """Slack's name for the error, or "" if the request got no proper answer."""
    if isinstance(error, SlackApiError) and isinstance(response := error.response, AsyncSlackResponse):
        return str(response.get("error", "")) if response.status_code == 200 else ""
    return ""
