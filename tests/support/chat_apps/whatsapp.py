"""The Cloud API and its webhook, after developers.facebook.com/docs/whatsapp/cloud-api."""

import asyncio
import contextlib
import hmac
import json
import re
import time

import aiohttp
from aiohttp import web

from tests.support.chat_apps.base import MockPlatform
from tests.support.command import free_port

TOKEN, SECRET, VERIFY_TOKEN, PHONE = (
    "stand-in-access-token",
    "stand-in-app-secret",
    "stand-in-verify",
    "106540352242922",
)


class WhatsApp(MockPlatform):
    name = "whatsapp"
    limit = 4096
    has_groups = can_edit = False
    bold = "*{}*"

    def __init__(self):
        self.port = free_port()
        self.webhook = f"http://127.0.0.1:{self.port}/whatsapp/webhook"
        self._waiting = asyncio.Queue()
        self._posting = None
        super().__init__()

    @property
    def variables(self):
        values = {"ACCESS_TOKEN": TOKEN, "APP_SECRET": SECRET, "VERIFY_TOKEN": VERIFY_TOKEN, "PHONE_NUMBER_ID": PHONE}
        values |= {"API_URL": self.url, "WEBHOOK_PORT": self.port}
        return {f"WHATSAPP_CLOUD_{name}": value for name, value in values.items()}

    def routes(self):
        return [web.route("*", "/{version}/{path:.*}", self._call)]

    def user(self, number):
        return f"1555010{number:04}"

    def message_id(self):
        return f"wamid.{next(self.numbers)}"

    def compose(self, user, text, group=0, thread=0, mention=False, file=None):
        if not file:
            return (self.user(user), ""), self._message(user, "text", {"body": text})
        self.files[number := str(next(self.numbers))] = file
        media = {"id": number, "caption": text}
        if file[0].endswith(".png"):
            return (self.user(user), ""), self._message(user, "image", media | {"mime_type": "image/png"})
        document = media | {"mime_type": "text/plain", "filename": file[0]}
        return (self.user(user), ""), self._message(user, "document", document)

    def compose_press(self, user, sent, label):
        press = {"type": "button_reply", "button_reply": {"id": sent.buttons[label], "title": label}}
        return self._message(user, "interactive", press)

    def compose_reaction(self, user, sent, good):
        return self._message(user, "reaction", {"message_id": sent.id, "emoji": "👍🏽" if good else "👎"})

    def notification(self, **value):
        value |= {"messaging_product": "whatsapp", "metadata": {"phone_number_id": PHONE}}
        return {"object": "whatsapp_business_account", "entry": [{"changes": [{"field": "messages", "value": value}]}]}

    async def deliver(self, event):
        self._posting = self._posting or asyncio.create_task(self._post_until_taken())
        self._waiting.put_nowait(json.dumps(event).encode())

    def _message(self, user, kind, content):
        message = {"from": self.user(user), "id": self.message_id(), "timestamp": str(int(time.time()))}
        contact = {"wa_id": self.user(user), "profile": {"name": f"사람 {user}"}}
        return self.notification(contacts=[contact], messages=[message | {"type": kind, kind: content}])

    async def _post_until_taken(self):
        while body := await self._waiting.get():
            headers = {"X-Hub-Signature-256": f"sha256={hmac.new(SECRET.encode(), body, 'sha256').hexdigest()}"}
            while True:
                with contextlib.suppress(aiohttp.ClientError):
                    async with aiohttp.request("POST", self.webhook, data=body, headers=headers, raise_for_status=True):
                        break
                await asyncio.sleep(0.2)

    async def _call(self, request):
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            return _error(401, 190, "Invalid OAuth access token.")
        match request.method, *request.match_info["path"].split("/"):
            case "GET", number if number == PHONE:
                return web.json_response({"id": PHONE})
            case "GET", number:
                return web.json_response({"id": number, "url": f"{self.url}/cdn/download/{number}"})
            case "GET", "download", number:
                return web.Response(body=self.files[number][1])
            case "POST", _, "media":
                upload = (await request.post())["file"]
                assert re.match(r"text/plain|image/|audio/|video/|application/(pdf|msword|vnd)", upload.content_type)
                self.files[number := str(next(self.numbers))] = (upload.filename, upload.file.read())
                return web.json_response({"id": number})
        given = await request.json()
        if "typing_indicator" in given:
            self.typing += 1
            return web.json_response({"success": True})
        return self._send(given["to"], given["type"], given[given["type"]])

    def _send(self, to, kind, content):
        match self.next_trouble():
            case "throttle":
                return _error(400, 130429, "Rate limit hit")
            case "outage":
                return _error(500, 131000, "Something went wrong")
            case "refuse":
                return _error(400, 131030, "Recipient phone number not in allowed list")
        text = content["body"]["text"] if kind == "interactive" else content.get("body", "")
        buttons = {each["reply"]["title"]: each["reply"]["id"] for each in content.get("action", {}).get("buttons", ())}
        if len(text) > (1024 if buttons else self.limit) or len(buttons) > 3 or any(len(each) > 20 for each in buttons):
            return _error(400, 100, "Invalid parameter")
        sent = self.record((to, ""), text, buttons=buttons, file=self.files.get(content.get("id"), ()))
        return web.json_response({"contacts": [{"input": to, "wa_id": to}], "messages": [{"id": sent.id}]})


def _error(status, code, message):
    return web.json_response({"error": {"message": message, "type": "OAuthException", "code": code}}, status=status)
