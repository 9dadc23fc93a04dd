"""The Bot API, after core.telegram.org/bots/api."""

import asyncio
import contextlib
import json
import time
from xml.etree import ElementTree

from aiohttp import web

from tests.support.chat_apps.base import MockPlatform, utf16_length

TOKEN = "7000000001:stand-in-token-for-telegram"
BOT = {"id": 7000000001, "is_bot": True, "first_name": "Tekne", "username": "tekne_bot"}
TAGS = {"message", "b", "i", "s", "code", "pre", "a", "blockquote"}


class Telegram(MockPlatform):
    name = "telegram"
    limit = 4096
    bold = "<b>{}</b>"

    def __init__(self):
        self.updates = []
        """Those that no offset has confirmed."""
        self.is_hanging = False
        self.menu = []
        self.migrated = {}
        """The new id of each group that has become a supergroup."""
        self._arrival = asyncio.Event()
        super().__init__()

    @property
    def variables(self):
        return {"TELEGRAM_BOT_TOKEN": TOKEN, "TELEGRAM_API_URL": self.url}

    def routes(self):
        return [web.post("/bot{token}/{method}", self._call), web.get("/file/bot{token}/{id}", self._download)]

    def compose(self, user, text, group=0, thread=0, mention=False, file=None):
        where = (str(-group or user), str(thread or ""))
        message = self._message(next(self.numbers), where) | {"from": _person(user)}
        message["caption" if file else "text"] = f"@tekne_bot {text}" if mention else text
        if file:
            self.files[file_id := f"file{message['message_id']}"] = file[1]
            ids = {"file_id": file_id, "file_unique_id": file_id}
            message["document"] = ids | {"file_name": file[0], "file_size": len(file[1])}
        return where, {"message": message}

    def compose_press(self, user, sent, label):
        press = {"id": self.message_id(), "from": _person(user), "chat_instance": "1", "data": sent.buttons[label]}
        return {"callback_query": press | {"message": self._message(sent.id, sent.where)}}

    def compose_reaction(self, user, sent, good):
        change = {"old_reaction": [], "new_reaction": [{"type": "emoji", "emoji": "👍" if good else "👎"}]}
        return {"message_reaction": self._message(sent.id, sent.where) | change | {"user": _person(user)}}

    async def deliver(self, event):
        self.updates.append({"update_id": next(self.numbers), **event})
        self._arrival.set()

    def _message(self, number, where):
        chat = {"id": int(where[0]), "type": "supergroup" if where[0].startswith("-") else "private"}
        topic = {"message_thread_id": int(where[1]), "is_topic_message": True} if where[1] else {}
        return {"message_id": int(number), "date": int(time.time()), "chat": chat, **topic}

    async def _download(self, request):
        return web.Response(body=self.files[request.match_info["id"]])

    async def _call(self, request):
        if request.match_info["token"] != TOKEN:
            return _error(401, "Unauthorized")
        form, result = await request.post(), True
        match request.match_info["method"]:
            case "getMe":
                result = BOT
            case "getUpdates":
                result = await self._poll(int(form.get("offset", 0)), int(form.get("timeout", 0)))
            case "deleteWebhook" if form.get("drop_pending_updates") == "true":
                self.updates.clear()
            case "setMyCommands":
                self.menu = [each["command"] for each in json.loads(form["commands"])]
            case "getFile":
                result = dict.fromkeys(("file_id", "file_unique_id", "file_path"), form["file_id"])
            case "sendChatAction":
                self.typing += 1
            case "editMessageText":
                self.edit(form["message_id"], form["text"])
            case "sendMessage" | "sendPhoto" | "sendDocument" | "sendVoice":
                return self._send(form)
        return web.json_response({"ok": True, "result": result})

    async def _poll(self, offset, seconds):
        if self.is_hanging:
            await asyncio.Future()
        self.updates = [each for each in self.updates if each["update_id"] >= offset]
        if not self.updates:
            self._arrival.clear()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._arrival.wait(), seconds)
        return self.updates[:100]

    def _send(self, form):
        match self.next_trouble():
            case "throttle":
                return _error(429, "Too Many Requests: retry after 1", parameters={"retry_after": 1})
            case "outage":
                return _error(502, "Bad Gateway")
            case "refuse":
                return _error(403, "Forbidden: bot was blocked by the user")
        if new_id := self.migrated.get(form["chat_id"]):
            words = "Bad Request: group chat was upgraded to a supergroup chat"
            return _error(400, words, parameters={"migrate_to_chat_id": new_id})
        text = shown = form.get("text", "")
        if form.get("parse_mode") == "HTML":
            try:
                tree = ElementTree.fromstring(f"<message>{text}</message>")
            except ElementTree.ParseError:
                tree = None
            if tree is None or {each.tag for each in tree.iter()} - TAGS:
                return _error(400, "Bad Request: can't parse entities")
            shown = "".join(tree.itertext())
        if utf16_length(shown) > self.limit:
            return _error(400, "Bad Request: message is too long")
        upload = form.get("photo") or form.get("document") or form.get("voice")
        rows = json.loads(form.get("reply_markup", "{}")).get("inline_keyboard", [])
        sent = self.record(
            (form["chat_id"], form.get("message_thread_id", "")),
            text,
            buttons={each["text"]: each["callback_data"] for row in rows for each in row},
            file=("a voice message" if "voice" in form else upload.filename, upload.file.read()) if upload else (),
        )
        return web.json_response({"ok": True, "result": self._message(sent.id, sent.where)})


def _person(number):
    return {"id": number, "is_bot": False, "first_name": f"사람 {number}"}


def _error(code, description, **more):
    return web.json_response({"ok": False, "error_code": code, "description": description, **more}, status=code)
