"""The Web API and Socket Mode, after docs.slack.dev. It offers an event once, so one that finds no socket is lost."""

import html
import json
import re
import time

from aiohttp import web

from tests.support.chat_apps.base import MockPlatform

BOT_TOKEN, APP_TOKEN, BOT = "xoxb-stand-in-bot-token", "xapp-stand-in-app-token", "UBOT"


class Slack(MockPlatform):
    name = "slack"
    limit = 4000
    bold = "*{}*"

    def __init__(self):
        self.history = []
        self.socket = None
        self.unacknowledged = set()
        self.file_info = {}
        self._stamp = 0
        super().__init__()

    @property
    def variables(self):
        return {"SLACK_BOT_TOKEN": BOT_TOKEN, "SLACK_APP_TOKEN": APP_TOKEN, "SLACK_API_URL": f"{self.url}/api"}

    def routes(self):
        return [
            web.route("*", "/api/{method}", self._call),
            web.get("/socket", self._connect),
            web.get("/files/{id}", self._download),
            web.post("/files/{id}", self._upload),
        ]

    def user(self, number):
        return f"U{number}"

    def message_id(self):
        self._stamp = max(self._stamp + 1, time.time_ns() // 1000)
        return f"{self._stamp // 10**6}.{self._stamp % 10**6:06}"

    def compose(self, user, text, group, thread, mention, file):
        channel, stamp = f"C{group}" if group else f"D{user}", self.message_id()
        text = f"<@{BOT}> " * mention + html.escape(text, quote=False)
        event = {"type": "message", "channel": channel, "user": self.user(user), "text": text, "ts": stamp}
        if thread:
            event["thread_ts"] = f"1700000000.{thread:06}"
        if file:
            self.files[stamp] = file
            shared = {"name": file[0], "size": len(file[1]), "url_private_download": f"{self.url}/files/{stamp}"}
            event |= {"subtype": "file_share", "files": [shared]}
        self.history.append(event)
        return (channel, event.get("thread_ts", stamp if group else "")), _callback(event)

    def compose_press(self, user, sent, label):
        action = {"type": "button", "action_id": sent.buttons[label], "block_id": "b", "action_ts": self.message_id()}
        message = {"ts": sent.id} | ({"thread_ts": sent.where[1]} if sent.where[1] else {})
        who = {"team": {"id": "T1"}, "user": {"id": self.user(user)}, "channel": {"id": sent.where[0]}}
        return {
            "type": "interactive",
            "payload": {"type": "block_actions", "actions": [action], "message": message} | who,
        }

    def compose_reaction(self, user, sent, good):
        item, name = {"type": "message", "channel": sent.where[0], "ts": sent.id}, "+1::skin-tone-3" if good else "-1"
        return _callback({"type": "reaction_added", "user": self.user(user), "reaction": name, "item": item})

    async def deliver(self, event):
        if self.socket is not None and not self.socket.closed:
            self.unacknowledged.add(number := str(next(self.numbers)))
            await self.socket.send_json(event | {"envelope_id": number})

    async def _connect(self, request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.send_json({"type": "hello"})
        self.socket = socket
        try:
            async for frame in socket:
                self.unacknowledged.discard(frame.json()["envelope_id"])
        finally:
            if self.socket is socket:
                self.socket = None
        return socket

    async def _download(self, request):
        if request.headers.get("Authorization") != f"Bearer {BOT_TOKEN}":
            raise web.HTTPForbidden
        return web.Response(body=self.files[request.match_info["id"]][1])

    async def _upload(self, request):
        self.files[request.match_info["id"]] += (await request.read(),)
        return web.Response(text="OK")

    async def _call(self, request):
        method = request.match_info["method"]
        given = {**request.query, **(await request.json() if "json" in request.content_type else await request.post())}
        token = APP_TOKEN if method == "apps.connections.open" else BOT_TOKEN
        if request.headers.get("Authorization") != f"Bearer {token}":
            return _error("invalid_auth")
        match method:
            case "auth.test":
                return _ok(user_id=BOT, bot_id="B1", team_id="T1")
            case "apps.connections.open":
                return _ok(url=f"{self.url.replace('http', 'ws')}/socket")
            case "users.info":
                return _ok(user={"id": given["user"], "real_name": f"사람 {given['user']}"})
            case "conversations.history" | "conversations.replies":
                where, span = (given["channel"], given.get("ts")), (given["oldest"], given["latest"])
                found = [each for each in self.history if (each["channel"], each.get("thread_ts")) == where]
                found = [each for each in reversed(found) if span[0] < each["ts"] < span[1]]
                return _ok(messages=[{key: each[key] for key in each.keys() - {"channel"}} for each in found])
            case "files.info":
                file = self.file_info.get(given["file"])
                return _ok(file=file) if file else _error("file_not_found")
            case "reactions.add":
                self.typing += 1
            case "chat.update":
                self.edit(given["ts"], given["text"])
            case "chat.postMessage":
                return self._post(given)
            case "files.getUploadURLExternal":
                self.files[number := f"F{next(self.numbers)}"] = (given["filename"],)
                return _ok(file_id=number, upload_url=f"{self.url}/files/{number}")
            case "files.completeUploadExternal":
                [file] = json.loads(given["files"])
                self.record((given["channel_id"], given.get("thread_ts", "")), file=self.files[file["id"]])
                return _ok(files=[file])
            case _:
                return _error("unknown_method")
        return _ok()

    def _post(self, given):
        match self.next_trouble():
            case "throttle":
                return _error("ratelimited", status=429, headers={"Retry-After": "1"})
            case "long throttle":
                return _error("ratelimited", status=429, headers={"Retry-After": "3"})
            case "too many posts":
                return _error("rate_limited")
            case "outage":
                return web.Response(status=503, text="<html>Unavailable</html>")
            case "refuse":
                return _error("channel_not_found")
        blocks = given.get("blocks") or ()
        sections = [each["text"] for each in blocks if each["type"] == "section"]
        if len(given["text"]) > self.limit or any(len(each["text"]) > 3000 for each in sections):
            return _error("msg_too_long")
        buttons = (each for block in blocks for each in block.get("elements", ()))
        parsed = "".join(each["text"] for each in sections if not each.get("verbatim"))
        sent = self.record(
            (given["channel"], given.get("thread_ts") or ""),
            given["text"],
            buttons={each["text"]["text"]: each["action_id"] for each in buttons},
            pings_everyone="<!" in given["text"] or bool(re.search("@(everyone|here|channel)", parsed)),
        )
        return _ok(channel=given["channel"], ts=sent.id)


def _callback(event):
    return {"type": "events_api", "payload": {"type": "event_callback", "team_id": "T1", "event": event}}


def _ok(**fields):
    return web.json_response({"ok": True, **fields})


def _error(name, **response):
    return web.json_response({"ok": False, "error": name}, **response)
