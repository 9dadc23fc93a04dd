"""A real Synapse on loopback, with matrix-nio as the people. The bot reaches it through a proxy that can fail."""

import asyncio
import contextlib
import io
import json
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import unquote

import aiohttp
import httpx2
from aiohttp import web
from yarl import URL

from tests.support.chat_apps.base import MockPlatform
from tests.support.command import eventually, free_port, require_program, write

BOT, BYSTANDER = "@tekne:test", 999
_OFTEN = {"per_second": 10_000, "burst_count": 10_000}
_TROUBLE = {"throttle": (429, "M_LIMIT_EXCEEDED"), "outage": (502, "M_UNKNOWN"), "refuse": (403, "M_FORBIDDEN")}


class Matrix(MockPlatform):
    name = "matrix"

    def __init__(self):
        self._folder = tempfile.TemporaryDirectory()
        self._people, self._rooms, self._threads, self._readers = {}, {}, {}, {}
        self._synapse, self.server = _start_synapse(Path(self._folder.name))
        super().__init__()
        self.variables = {"MATRIX_HOMESERVER": self.url, "MATRIX_USER_ID": BOT, "MATRIX_PASSWORD": "a-password"}
        self.call(self.person("tekne"))

    def routes(self):
        return [web.route("*", "/{path:.*}", self._pass_on)]

    def user(self, number):
        return f"@u{number}:test"

    def compose(self, user, text, group=0, thread=0, mention=False, file=None):
        room = self.call(self.room(user, group))
        content = {"msgtype": "m.text", "body": f"tekne: {text}" if mention else text}
        content["m.mentions"] = {"user_ids": [BOT] * mention}
        if file:
            person = self.call(self.person(user))
            uploaded, _ = self.call(person.upload(io.BytesIO(file[1]), filename=file[0], filesize=len(file[1])))
            content |= {"msgtype": "m.file", "filename": file[0], "url": uploaded.content_uri, "body": text or file[0]}
        if thread and (room, thread) not in self._threads:
            root = self._event(BYSTANDER, room, {"msgtype": "m.text", "body": "A topic."})
            self._threads[room, thread] = self.call(self.deliver(root))
        if root := self._threads.get((room, thread), ""):
            content["m.relates_to"] = {"rel_type": "m.thread", "event_id": root}
        return (room, root), self._event(user, room, content)

    def compose_press(self, user, sent, label):
        return self._reaction(user, sent, sent.buttons[label])

    def compose_reaction(self, user, sent, good):
        return self._reaction(user, sent, "👍️" if good else "👎")

    async def deliver(self, event):
        person = await self.person(event["user"])
        return getattr(await person.room_send(*event["sent"]), "event_id", "")

    async def person(self, number):
        import nio  # Only the `dev` extra has it: it brings h2, which slows every start.

        if number not in self._people:
            self._people[number] = client = nio.AsyncClient(self.server)
            await client.register(number if isinstance(number, str) else f"u{number}", "a-password")
        return self._people[number]

    async def room(self, user, group=0, **options):
        key = -group or user
        if key not in self._rooms:
            person = await self.person(group or user)
            from nio import RoomPreset

            preset = RoomPreset.public_chat if group else RoomPreset.private_chat
            made = await person.room_create(preset=preset, is_direct=not group, invite=[BOT], **options)
            self._rooms[key], self._readers[made.room_id] = made.room_id, person
        for each in (user, BYSTANDER) if group else ():
            await (await self.person(each)).join(self._rooms[key])
        return self._rooms[key]

    def close(self):
        for each in self._people.values():
            self.call(each.close())
        super().close()
        self._synapse.kill()
        self._synapse.wait()
        self._folder.cleanup()

    def _event(self, user, room, content, kind="m.room.message"):
        return {"user": user, "sent": (room, kind, content, str(next(self.numbers)))}

    def _reaction(self, user, sent, key):
        relation = {"rel_type": "m.annotation", "event_id": sent.id, "key": key}
        return self._event(user, sent.where[0], {"m.relates_to": relation}, "m.reaction")

    async def _pass_on(self, request):
        body, is_message = await request.read(), "/send/" in request.path
        if is_message and b"m.replace" not in body and (trouble := self.next_trouble()):
            status, code = _TROUBLE[trouble]
            return web.json_response({"errcode": code, "error": trouble}, status=status)
        self.typing += "/typing/" in request.path
        return await asyncio.shield(self._forward(request, body, is_message))

    async def _forward(self, request, body, is_message):
        url = URL(self.server + request.raw_path, encoded=True)
        headers = {name: request.headers[name] for name in ("Authorization", "Content-Type") if name in request.headers}
        async with aiohttp.request(request.method, url, data=body, headers=headers) as response:
            answer = await response.read()
        if request.path.endswith("/createRoom") and response.ok:
            room, [invited] = json.loads(answer)["room_id"], json.loads(body)["invite"]
            self._readers[room] = person = next(each for each in self._people.values() if each.user_id == invited)
            await person.join(room)
        if is_message and response.ok:
            await self._read(unquote(request.raw_path.split("/")[5]), json.loads(answer)["event_id"])
        return web.Response(body=answer, status=response.status, content_type=response.content_type)

    async def _read(self, room, event_id):
        """As the person's client gets it from the server."""
        person = self._readers[room]
        content = (await person.room_get_event(room, event_id)).event.source["content"]
        relation = content.get("m.relates_to", {})
        if relation.get("rel_type") == "m.replace":
            return self.edit(relation["event_id"], content["m.new_content"]["body"])
        hint = content["body"].partition("React with ")[2]
        sent = self.record(
            (room, relation.get("event_id", "")),
            "" if "url" in content else content["body"],
            buttons={each[2:]: each[0] for each in hint.split(" · ") if each},
            file=(content["body"], (await person.download(content["url"])).body) if "url" in content else (),
            pings_everyone=content.get("m.mentions", {"room": "@room" in content["body"]}).get("room", False),
        )
        sent.id = event_id
        return None


def _start_synapse(folder):
    port = free_port()
    settings = {
        "server_name": "test",
        "report_stats": False,
        "listeners": [
            {"port": port, "bind_addresses": ["127.0.0.1"], "type": "http", "resources": [{"names": ["client"]}]}
        ],
        "database": {"name": "sqlite3", "args": {"database": ":memory:"}},
        "media_store_path": str(folder / "media"),
        "signing_key": "ed25519 a_test " + "A" * 43,
        "macaroon_secret_key": "for tests",
        "trusted_key_servers": [],
        "federation_domain_whitelist": [],
        "enable_registration": True,
        "enable_registration_without_verification": True,
        "bcrypt_rounds": 4,
        **dict.fromkeys(("rc_message", "rc_registration", "rc_room_creation", "rc_joins_per_room"), _OFTEN),
        "rc_login": {"address": _OFTEN, "account": _OFTEN},
        "rc_joins": {"local": _OFTEN},
        "rc_invites": {"per_room": _OFTEN, "per_user": _OFTEN, "per_issuer": _OFTEN},
    }
    command = [require_program("synapse_homeserver"), "-c", write(folder / "synapse.yaml", json.dumps(settings))]
    with (folder / "log").open("wb") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)

    def is_up():
        assert process.poll() is None, (folder / "log").read_text()
        with contextlib.suppress(httpx2.TransportError):
            return httpx2.get(f"http://127.0.0.1:{port}/health", trust_env=False)

    eventually(is_up, 120)
    return process, f"http://127.0.0.1:{port}"
