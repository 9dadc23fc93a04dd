"""Feishu and Lark. Events come through a child process, which acknowledges each after it has been stored."""

import asyncio
import json
import re
import sys
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from pathlib import PurePath
from typing import Any

from tekne.contracts.errors import MissingExtraError, TekneError
from tekne.gateway.payloads import Address, Button, File
from tekne.gateway.platforms.base import REQUEST_SECONDS, InboundMessage, Platform, PlatformRefusedError, RemoteFile
from tekne.gateway.platforms.feishu_api import FeishuApi
from tekne.net.http import http_client

MAX_EVENT_BYTES = 4_000_000
_DOMAINS = {"feishu": "https://open.feishu.cn", "lark": "https://open.larksuite.com"}
_THUMBS = {"thumbsup": True, "thumbsdown": False}

Event = dict[str, Any]


class Feishu(Platform):
    message_limit = 4000  # A request may have 30 KB, and a character takes up to seven bytes there.
    _api: FeishuApi
    _me: str
    _marked: deque[str]

    async def run(self) -> None:
        if not find_spec("lark_oapi"):
            raise MissingExtraError("Feishu", "feishu")
        variable, self._marked = self.config.variable, deque(maxlen=100)
        url = variable("FEISHU_API_URL").rstrip("/") or _DOMAINS.get(variable("FEISHU_DOMAIN").lower() or "feishu")
        if not url:
            raise TekneError("FEISHU_DOMAIN is not valid.", "Set it to feishu or lark.")
        async with http_client(url, base_url=f"{url}/open-apis/", timeout=REQUEST_SECONDS) as http:
            self._api = FeishuApi(http, variable("FEISHU_APP_ID").strip(), variable("FEISHU_APP_SECRET").strip())
            self._me = (await self._api.call("GET", "bot/v3/info"))["bot"]["open_id"]
            await self._listen({"id": self._api.app_id, "secret": self._api.secret, "url": url, "pulse": self.pulse})

    def render(self, markdown: str) -> str:
        """Feishu reads Markdown, in which a tag can mention everyone."""
        return re.sub(r"(?i)<(?=at\s)", "<\u200b", markdown)

    async def send(self, address: Address, text: str, buttons: Sequence[Button] = ()) -> str:
        if not buttons:
            return await self._post(address, "post", _rich_text(text))
        actions = [
            {
                "tag": "button",
                "text": {"tag": "plain_text", "content": each.label},
                # A press does not tell which thread its card is in.
                "value": {"command": each.command, "thread": address.thread},
            }
            for each in buttons
        ]
        card = {"elements": [{"tag": "markdown", "content": text}, {"tag": "action", "actions": actions}]}
        return await self._post(address, "interactive", card)

    async def send_file(self, address: Address, file: File) -> str:
        upload, part = partial(self._api.call, "POST"), (file.name, file.data)
        if PurePath(file.name).suffix.lower() in (".png", ".jpg", ".jpeg", ".gif", ".webp"):
            with suppress(PlatformRefusedError):  # Too large for an image.
                stored = await upload("im/v1/images", data={"image_type": "message"}, files={"image": part})
                return await self._post(address, "image", stored["data"])
        stored = await upload("im/v1/files", data={"file_type": "stream", "file_name": file.name}, files={"file": part})
        return await self._post(address, "file", stored["data"])

    async def show_typing(self, address: Address, message_id: str) -> None:
        """Bots have no typing indicator."""
        if message_id not in self._marked:
            self._marked.append(message_id)
            reaction = {"reaction_type": {"emoji_type": "OnIt"}}
            await self._api.call("POST", f"im/v1/messages/{message_id}/reactions", json=reaction)

    async def edit(self, address: Address, message: str, text: str) -> None:
        await self._api.call("PUT", f"im/v1/messages/{message}", json=_body("post", _rich_text(text)))

    async def _post(self, address: Address, kind: str, content: Event) -> str:
        post, body = partial(self._api.call, "POST"), _body(kind, content)
        if address.thread:
            sent = await post(f"im/v1/messages/{address.thread}/reply", json=body | {"reply_in_thread": True})
        else:
            params = {"receive_id_type": "open_id" if address.chat.startswith("ou_") else "chat_id"}
            sent = await post("im/v1/messages", params=params, json=body | {"receive_id": address.chat})
        return str(sent["data"]["message_id"])

    async def _listen(self, settings: Event) -> None:
        pipe, module, error = asyncio.subprocess.PIPE, f"{__package__}.feishu_socket", ""
        child = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", module),
            stdin=pipe,
            stdout=pipe,
            stderr=asyncio.subprocess.DEVNULL,
            limit=MAX_EVENT_BYTES,
        )
        assert child.stdin and child.stdout
        try:
            child.stdin.write(json.dumps(settings).encode() + b"\n")
            async for line in child.stdout:
                if "error" in (said := json.loads(line)):
                    error = said["error"]
                    continue
                if "event" in said:
                    await self._on_event(said["event"]["header"], said["event"]["event"])
                    child.stdin.write(b"stored\n")
                self.listener.contact()
        finally:
            with suppress(ProcessLookupError):
                child.kill()
            await child.wait()
        raise TekneError(f"The connection to Feishu ended. {error}".strip())

    async def _on_event(self, header: Event, event: Event) -> None:
        match header["event_type"]:
            case "im.message.receive_v1" if event["sender"]["sender_type"] == "user":
                await self.listener.message(self._heard(event["message"], event["sender"]["sender_id"]["open_id"]))
            case "im.message.reaction.created_v1" if event["operator_type"] == "user":
                if (good := _THUMBS.get(event["reaction_type"]["emoji_type"].lower())) is not None:
                    await self.listener.reaction(event["message_id"], event["user_id"]["open_id"], good)
            case "card.action.trigger" if "command" in (value := event["action"].get("value", {})):
                address = Address("feishu", event["context"]["open_chat_id"], value["thread"])
                user, command = event["operator"]["open_id"], value["command"]
                # It is not told whether the chat is a group, and that is the guess which sends no pairing code there.
                press = InboundMessage(
                    address, header["event_id"], user, "", command, time.time(), in_group=True, is_press=True
                )
                await self.listener.message(press)

    def _heard(self, message: Event, user: str) -> InboundMessage:
        number, content = message["message_id"], json.loads(message["content"])
        # A rich text is lines of elements. Any other kind of message is one element.
        lines = content["content"] if message["message_type"] == "post" else [[content]]
        text = "\n".join([content.get("title", ""), *("".join(map(_text_of, line)) for line in lines)])
        mentions = {each["key"]: each for each in message.get("mentions") or ()}
        mine = {key for key, each in mentions.items() if each["id"].get("open_id") == self._me}
        names = {key: "" if key in mine else f"@{each['name']}" for key, each in mentions.items()}
        elements = [] if message["message_type"] == "sticker" else [each for line in lines for each in line]
        return InboundMessage(
            Address(
                "feishu", message["chat_id"], (message.get("root_id") or number) if message.get("thread_id") else ""
            ),
            number,
            user,
            "",
            re.sub(r"@_user_\d+", lambda match: names.get(match[0], match[0]), text),
            int(message["create_time"]) / 1000,
            in_group=message["chat_type"] != "p2p",
            is_addressed=bool(mine),
            files=[self._file(number, each) for each in elements if each.keys() & {"file_key", "image_key"}],
            replies_to=message.get("parent_id") or "",
        )

    def _file(self, message_id: str, element: Event) -> RemoteFile:
        kind = "file" if "file_key" in element else "image"
        path = f"im/v1/messages/{message_id}/resources/{element[f'{kind}_key']}"
        name = element.get("file_name") or ("voice.ogg" if "duration" in element else kind)
        return RemoteFile(name, 0, partial(self._api.download, path, type=kind))


def _text_of(element: Event) -> str:
    match element.get("tag"):
        case "at":
            return str(element["user_id"])
        case "a" if element["href"] != element["text"]:
            return f"{element['text']} ({element['href']})"
    return str(element.get("text", ""))


def _rich_text(markdown: str) -> Event:
    return {"zh_cn": {"content": [[{"tag": "md", "text": markdown}]]}}


def _body(kind: str, content: Event) -> Event:
    return {"msg_type": kind, "content": json.dumps(content, ensure_ascii=False)}
