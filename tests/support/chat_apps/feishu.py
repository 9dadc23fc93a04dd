"""The server API, after open.feishu.cn/document. The long connection's frames are after lark-oapi's source."""

import json
import re
import time

from aiohttp import web

from tests.support.chat_apps.base import MockPlatform

APP_ID, SECRET, TOKEN, BOT = "cli_stand_in", "stand-in-feishu-secret", "t-stand-in", "ou_bot"
CONTROL, DATA = 0, 1


class Feishu(MockPlatform):
    name = "feishu"
    limit = 30_000
    """In bytes of a request."""

    def __init__(self):
        self.socket = None
        self._unacknowledged = {}
        self._chat_of_thread = {}
        super().__init__()

    @property
    def variables(self):
        return {"FEISHU_APP_ID": APP_ID, "FEISHU_APP_SECRET": SECRET, "FEISHU_API_URL": self.url}

    def routes(self):
        return [
            web.post("/callback/ws/endpoint", self._endpoint),
            web.get("/socket", self._connect),
            web.route("*", "/open-apis/{path:.*}", self._call),
        ]

    def user(self, number):
        return f"ou_{number}"

    def message_id(self):
        return f"om_{next(self.numbers)}"

    def compose(self, user, text, group, thread, mention, file):
        chat, kind, content = f"oc_g{group}" if group else f"oc_{user}", "text", {"text": "@_user_1 " * mention + text}
        if file:
            # Only a rich text holds both words and a file.
            self.files[key := f"key_{next(self.numbers)}"] = file
            picture, other = {"tag": "img", "image_key": key}, {"tag": "media", "file_key": key, "file_name": file[0]}
            lines = [[{"tag": "text", "text": text}], [picture if file[0].endswith(".png") else other]]
            kind, content = "post", {"title": "", "content": lines}
        message = {"message_id": self.message_id(), "create_time": str(time.time_ns() // 10**6), "chat_id": chat}
        message |= {"chat_type": "group" if group else "p2p", "message_type": kind, "content": json.dumps(content)}
        if mention:
            message["mentions"] = [{"key": "@_user_1", "id": {"open_id": BOT}, "name": "Tekne"}]
        if thread:
            message |= {"root_id": f"om_root{group}_{thread}", "thread_id": f"omt_{thread}"}
            self._chat_of_thread[message["root_id"]] = chat
        sender = {"sender_id": {"open_id": self.user(user)}, "sender_type": "user"}
        return (chat, message.get("root_id", "")), self._event("im.message.receive_v1", sender=sender, message=message)

    def compose_press(self, user, sent, label):
        action, context = {"tag": "button", "value": sent.buttons[label]}, {"open_chat_id": sent.where[0]}
        return self._event("card.action.trigger", operator={"open_id": self.user(user)}, action=action, context=context)

    def compose_reaction(self, user, sent, good):
        who = {"operator_type": "user", "user_id": {"open_id": self.user(user)}}
        emoji = {"emoji_type": "THUMBSUP" if good else "ThumbsDown"}
        return self._event("im.message.reaction.created_v1", message_id=sent.id, reaction_type=emoji, **who)

    async def deliver(self, event):
        number = str(next(self.numbers))
        headers = {"type": "event", "message_id": number, "trace_id": number, "sum": "1", "seq": "0"}
        self._unacknowledged[number] = frame = _frame(DATA, headers, json.dumps(event).encode())
        if self.socket is not None and not self.socket.closed:
            await self.socket.send_bytes(frame)

    def _event(self, kind, **event):
        return {"schema": "2.0", "header": {"event_id": str(next(self.numbers)), "event_type": kind}, "event": event}

    async def _endpoint(self, request):
        if await request.json() != {"AppID": APP_ID, "AppSecret": SECRET}:
            return web.json_response({"code": 514, "msg": "auth failed"})
        url = f"{self.url.replace('http', 'ws')}/socket?device_id=1&service_id=1"
        config = {"ReconnectCount": -1, "ReconnectInterval": 120, "ReconnectNonce": 30, "PingInterval": 120}
        return _ok(URL=url, ClientConfig=config)

    async def _connect(self, request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        for frame in list(self._unacknowledged.values()):
            await socket.send_bytes(frame)
        self.socket = socket
        try:
            async for message in socket:
                if _field(2, b"ping") in message.data:
                    await socket.send_bytes(_frame(CONTROL, {"type": "pong"}, b""))
                elif b'"code": 200' in message.data:
                    self._unacknowledged.pop(re.search(rb"message_id\x12.(\d+)", message.data)[1].decode())
        finally:
            if self.socket is socket:
                self.socket = None
        return socket

    async def _call(self, request):
        path = request.match_info["path"]
        if path == "auth/v3/tenant_access_token/internal":
            if await request.json() != {"app_id": APP_ID, "app_secret": SECRET}:
                return web.json_response({"code": 10014, "msg": "app secret invalid"})
            return web.json_response({"code": 0, "tenant_access_token": TOKEN, "expire": 7200})
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            return _error(400, 99991663, "Invalid access token")
        match request.method, *path.removeprefix("im/v1/").split("/"):
            case "GET", "bot", "v3", "info":
                return web.json_response({"code": 0, "bot": {"open_id": BOT}})
            case "GET", "messages", _, "resources", key:
                return web.Response(body=self.files[key][1])
            case "POST", "images" | "files" as kind:
                upload = (await request.post())[kind[:-1]]
                self.files[key := f"key_{next(self.numbers)}"] = (upload.filename, upload.file.read())
                return _ok(**{f"{kind[:-1]}_key": key})
            case "POST", "messages", _, "reactions":
                self.typing += 1
            case "PUT", "messages", number:
                self.edit(number, _text_of(json.loads((await request.json())["content"])))
            case "POST", "messages":
                return await self._send(request, ((await request.json())["receive_id"], ""))
            case "POST", "messages", root, "reply":
                in_thread = (await request.json()).get("reply_in_thread")
                return await self._send(request, (self._chat_of_thread[root], root if in_thread else ""))
            case _:
                raise web.HTTPNotFound
        return _ok()

    async def _send(self, request, where):
        match self.next_trouble():
            case "throttle":
                return _error(429, 99991400, "request trigger frequency limit", {"x-ogw-ratelimit-reset": "1"})
            case "outage":
                return web.Response(status=502)
            case "refuse":
                return _error(400, 230002, "The bot can not be outside the group.")
        if len(await request.read()) > self.limit:
            return _error(400, 230025, "The length of the message content reaches its limit.")
        content = json.loads((await request.json())["content"])
        actions = (action for each in content.get("elements", ()) for action in each.get("actions", ()))
        sent = self.record(
            where,
            text := _text_of(content),
            buttons={each["text"]["content"]: each["value"] for each in actions},
            file=self.files.get(content.get("image_key") or content.get("file_key"), ()),
            pings_everyone=bool(re.search('<at (user_)?id="?all', text)),
        )
        return _ok(message_id=sent.id)


def _text_of(content):
    if "zh_cn" in content:
        return content["zh_cn"]["content"][0][0]["text"]
    return content["elements"][0]["content"] if "elements" in content else ""


def _frame(method, headers, payload):
    """In Protocol Buffers, by hand, since importing the library's class for it takes seconds."""
    pairs = (_field(5, _field(1, key.encode()) + _field(2, value.encode())) for key, value in headers.items())
    return b"".join([_field(1, 0), _field(2, 0), _field(3, 1), _field(4, method), *pairs, _field(8, payload)])


def _field(number, value):
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    return _varint(number << 3 | 2) + _varint(len(value)) + value


def _varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)


def _ok(**data):
    return web.json_response({"code": 0, "msg": "success", "data": data})


def _error(status, code, message, headers=None):
    return web.json_response({"code": code, "msg": message}, status=status, headers=headers)
