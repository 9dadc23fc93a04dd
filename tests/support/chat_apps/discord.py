"""The HTTP API and the gateway socket, after discord.com/developers/docs."""

import json
import time

from aiohttp import web

from tests.support.chat_apps.base import MockPlatform

TOKEN, BOT, GUILD, EPOCH = "stand-in.token.for-discord", 9000, "9001", 1420070400000
DIRECT, TEXT, THREAD = 1, 0, 11


class Discord(MockPlatform):
    name = "discord"
    limit = 2000

    def __init__(self):
        self.history = []
        self.channels = {}
        self.socket = None
        self.sessions_left = 1000
        self._snowflake = 0
        super().__init__()

    @property
    def variables(self):
        return {"DISCORD_BOT_TOKEN": TOKEN, "DISCORD_API_URL": f"{self.url}/api"}

    def routes(self):
        return [
            web.route("*", "/api/v10/{path:.*}", self._call),
            web.get("/socket", self._connect),
            web.get("/files/{id}", self._download),
        ]

    def message_id(self):
        self._snowflake = max(self._snowflake + 1, (time.time_ns() // 10**6 - EPOCH) << 22)
        return str(self._snowflake)

    def compose(self, user, text, group, thread, mention, file):
        chat = self._add_channel(2_000_000 + group, TEXT) if group else self._add_channel(1_000_000 + user, DIRECT)
        where = (chat, self._add_channel(int(chat) * 100 + thread, THREAD, chat) if thread else "")
        message = self._message(self.message_id(), where, user, f"<@{BOT}> " * mention + text)
        if file:
            self.files[message["id"]], url = file[1], f"{self.url}/files/{message['id']}"
            message["attachments"] = [
                {"id": "1", "filename": file[0], "size": len(file[1]), "url": url, "proxy_url": url}
            ]
        self.history.append(message)
        member = {"guild_id": GUILD, "member": _member(user)} if group else {}
        return where, {"t": "MESSAGE_CREATE", "d": message | member}

    def compose_press(self, user, sent, label):
        channel = self.channels[sent.where[1] or sent.where[0]]
        who = {"guild_id": GUILD, "member": _member(user)} if "guild_id" in channel else {"user": _person(user)}
        press = {"id": self.message_id(), "application_id": str(BOT), "type": 3, "token": "press", "version": 1}
        press |= {"channel": channel, "channel_id": channel["id"], "attachment_size_limit": 10 * 2**20}
        press["data"] = {"custom_id": sent.buttons[label], "component_type": 2}
        return {"t": "INTERACTION_CREATE", "d": press | who}

    def compose_reaction(self, user, sent, good):
        reaction = {"user_id": str(user), "message_id": sent.id, "channel_id": sent.where[0], "type": 0}
        return {"t": "MESSAGE_REACTION_ADD", "d": reaction | {"emoji": {"id": None, "name": "👍🏽" if good else "👎"}}}

    async def deliver(self, event):
        if self.socket is not None and not self.socket.closed:
            await self.socket.send_json({"op": 0, "s": next(self.numbers), **event})

    def _add_channel(self, number, kind, parent=None):
        channel = {"id": str(number), "type": kind, "recipients": [_person(number % 1000)]}
        if kind != DIRECT:
            channel |= {"guild_id": GUILD, "name": "talk", "position": 0, "parent_id": parent}
        if kind == THREAD:
            state = {"archived": False, "auto_archive_duration": 60, "archive_timestamp": "2026-01-01T00:00:00+00:00"}
            channel |= {"owner_id": "1", "message_count": 0, "member_count": 1, "thread_metadata": state}
        self.channels[channel["id"]] = channel
        return channel["id"]

    def _message(self, number, where, author, text):
        message = {"id": number, "channel_id": where[1] or where[0], "author": _person(author), "content": text}
        return message | {"type": 0, "attachments": [], "embeds": [], "mentions": [], "mention_roles": []}

    async def _connect(self, request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.send_json({"op": 10, "d": {"heartbeat_interval": 41250}})
        try:
            async for frame in socket:
                match frame.json():
                    case {"op": 1}:
                        await socket.send_json({"op": 11})
                    case {"op": 2}:
                        await self._identify(socket, str(request.url.with_query(None)))
                    case {"op": 6}:
                        await socket.send_json({"op": 9, "d": False})
        finally:
            if self.socket is socket:
                self.socket = None
        return socket

    async def _identify(self, socket, url):
        self.socket = socket
        self.sessions_left -= 1
        ready = {"user": _person(BOT), "guilds": [{"id": GUILD, "unavailable": True}], "session_id": "1"}
        await self.deliver({"t": "READY", "d": ready | {"resume_gateway_url": url}})
        await self.deliver({"t": "GUILD_CREATE", "d": {"id": GUILD, "name": "Guild", "unavailable": False}})

    async def _download(self, request):
        return web.Response(body=self.files[request.match_info["id"]])

    async def _call(self, request):
        route = (request.method, *request.match_info["path"].split("/"))
        if route[1] == "interactions":
            return _json({"interaction": {"id": route[2], "type": 3}})
        if request.headers.get("Authorization") != f"Bot {TOKEN}":
            return _json({"message": "401: Unauthorized", "code": 0}, 401)
        match route:
            case "GET", "users", "@me":
                return _json(_person(BOT))
            case "GET", "oauth2", "applications", "@me":
                details = {"id": str(BOT), "name": "Tekne", "description": "", "icon": None, "verify_key": ""}
                return _json(details | {"bot_public": False, "bot_require_code_grant": False, "owner": _person(1)})
            case "GET", "gateway", "bot":
                url = f"{self.url.replace('http', 'ws')}/socket"
                limit = {"total": 1000, "remaining": self.sessions_left, "reset_after": 570_000, "max_concurrency": 1}
                return _json({"url": url, "shards": 1, "session_start_limit": limit})
            case "GET", "guilds", _, "members", user:
                return _json(_member(int(user)))
            case "GET", "channels", channel:
                return _json(self.channels[channel])
            case "GET", "channels", channel, "messages":
                before = int(request.query.get("before", 2**63))
                found = [each for each in self.history if each["channel_id"] == channel and int(each["id"]) < before]
                return _json(found[::-1][: int(request.query["limit"])])
            case "POST", "channels", _, "typing":
                self.typing += 1
                return web.Response(status=204)
            case "PATCH", "channels", channel, "messages", number:
                self.edit(number, text := (await request.json())["content"])
                return _json(self._message(number, (channel, ""), BOT, text))
            case "POST", "channels", channel, "messages":
                return await self._post(request, self.channels[channel])
        return _json({"message": "404: Not Found", "code": 0}, 404)

    async def _post(self, request, channel):
        match self.next_trouble():
            case "throttle":
                return _json({"message": "You are being rate limited.", "retry_after": 1.0, "global": False}, 429)
            case "outage":
                return _json({"message": "Unavailable"}, 503)
            case "refuse":
                return _json({"message": "Missing Permissions", "code": 50013}, 403)
        form = await request.post()
        given, upload = json.loads(form["payload_json"]) if form else await request.json(), form.get("files[0]")
        if len(text := given.get("content") or "") > self.limit:
            return _json({"message": "Invalid Form Body", "code": 50035}, 400)
        may_ping = "everyone" in given.get("allowed_mentions", {"parse": ["everyone"]}).get("parse", ())
        sent = self.record(
            (channel["parent_id"], channel["id"]) if channel["type"] == THREAD else (channel["id"], ""),
            text,
            buttons={
                each["label"]: each["custom_id"] for row in given.get("components", ()) for each in row["components"]
            },
            file=(upload.filename, upload.file.read()) if upload else (),
            pings_everyone=may_ping and ("@everyone" in text or "@here" in text),
        )
        self.history.append(message := self._message(sent.id, sent.where, BOT, text))
        await self.deliver({"t": "MESSAGE_CREATE", "d": message})
        return _json(message)


def _person(number):
    return {"id": str(number), "username": f"사람 {number}", "discriminator": "0", "avatar": None, "bot": number == BOT}


def _member(number):
    return {"user": _person(number), "roles": [], "flags": 0, "joined_at": None}


def _json(value, status=200):
    headers = {"Content-Type": "application/json", "Via": "1.1 google"}
    return web.Response(body=json.dumps(value).encode(), status=status, headers=headers)
