"""Matrix, by syncing. The sync token is recorded only after its messages have been stored."""

import asyncio
import contextlib
import re
from collections.abc import Sequence
from functools import partial
from mimetypes import guess_type
from typing import Any

import msgspec
from markdown_it import MarkdownIt
from mautrix.api import Method, Path
from mautrix.client import ClientAPI
from mautrix.errors import MatrixInvalidToken, MatrixRequestError, MUnknownToken
from mautrix.types import ContentURI, RoomID, UserID

from tekne.config.media import as_image
from tekne.contracts.errors import TekneError
from tekne.gateway.payloads import VOICE_FILE, Address, Button, File
from tekne.gateway.platforms.base import (
    InboundMessage,
    Platform,
    PlatformRefusedError,
    RemoteFile,
    ThrottledError,
    downloaded,
    thumb,
)
from tekne.people.roster import is_on

Event = dict[str, Any]

PAGE = 100
THROTTLED_SECONDS = 2
ENCRYPTED = "I cannot read encrypted rooms. Make a room with encryption turned off, and invite me to that."
MOVED = "Others have joined {}, so what is meant for you alone comes here. Send /sethome there to share jobs' results."

_NOTHING: Event = {"types": []}
_FILTER = {"presence": _NOTHING, "account_data": _NOTHING, "room": {"ephemeral": _NOTHING, "timeline": {"limit": PAGE}}}
_BUTTONS = ("✅", "🔁", "❌")
_MEDIA = ("m.image", "m.file", "m.audio", "m.video")
_HTML = MarkdownIt("js-default", {"breaks": True}).disable("image")


class Matrix(Platform):
    message_limit = 4000  # An event may have 64 KiB, and an edit holds the text four times.
    _client: ClientAPI
    _members: dict[str, int]
    _moving: asyncio.Lock

    async def run(self) -> None:
        url = self._get("HOMESERVER")
        self._client, self._members = ClientAPI(base_url=url if "://" in url else f"https://{url}"), {}
        self._moving = asyncio.Lock()
        async with self._client.api.session:
            try:
                await self._log_in()
                await self._sync()
            except (MatrixInvalidToken, MUnknownToken):
                raise TekneError("The homeserver rejected the token.", "Check MATRIX_ACCESS_TOKEN in .env.") from None

    def render(self, markdown: str) -> str:
        return markdown

    async def send(self, address: Address, text: str, buttons: Sequence[Button] = ()) -> str:
        """Reactions stand in for buttons."""
        offered = dict(zip(_BUTTONS, buttons, strict=False))
        hint = "\n\nReact with " + " · ".join(f"{key} {each.label}" for key, each in offered.items()) if offered else ""
        sent = await self._post(address, _text(text + hint))
        for key, each in offered.items():
            self.listener.remember(f"button/{sent}/{key}", f"{address.thread} {each.command}")
        return sent

    async def send_file(self, address: Address, file: File) -> str:
        kind = guess_type(file.name)[0] or "application/octet-stream"
        url = await self._client.upload_media(file.data, kind, file.name)
        content: Event = {
            "msgtype": "m.file",
            "body": file.name,
            "url": url,
            "info": {"mimetype": kind, "size": len(file.data)},
        }
        if file.name == VOICE_FILE:
            content |= {"msgtype": "m.audio", "org.matrix.msc3245.voice": {}}
        with contextlib.suppress(TekneError):
            as_image(file.data, file.name)
            content["msgtype"] = "m.image"
        return await self._post(address, content)

    async def show_typing(self, address: Address, message_id: str) -> None:
        await self._client.set_typing(RoomID(address.chat), 5000)

    async def edit(self, address: Address, message: str, text: str) -> None:
        change = {"m.new_content": _text(text), "m.relates_to": {"rel_type": "m.replace", "event_id": message}}
        await self._post(Address("matrix", address.chat), _text(text) | change)

    async def private_chat(self, address: Address, user: str) -> Address:
        """Anyone in a room can invite others, so it may take a new one."""
        room = address.chat
        async with self._moving:
            while await self._is_group(room):
                if not (moved := self.listener.recall(memo := f"moved/{room}")):
                    moved = await self._client.create_room(is_direct=True, invitees=[UserID(user)])
                    self.listener.remember(memo, moved)
                    await self.send(Address("matrix", moved), MOVED.format(room))
                room = moved
        return address if room == address.chat else Address("matrix", room)

    def classify(self, failure: Exception) -> Exception:
        status = getattr(failure, "http_status", 0) if isinstance(failure, MatrixRequestError) else 0
        if status == 429:
            return ThrottledError(THROTTLED_SECONDS)
        return PlatformRefusedError(failure) if status in (400, 403, 404, 413) else failure

    def _get(self, name: str) -> str:
        return self.config.variable(f"MATRIX_{name}").strip()

    async def _log_in(self) -> None:
        client = self._client
        if token := self._get("ACCESS_TOKEN"):
            client.api.token = token
            client.mxid = (await client.whoami()).user_id
        elif self._get("PASSWORD"):
            # One device, or each start would add another to the account.
            await client.login(UserID(self._get("USER_ID")), password=self._get("PASSWORD"), device_id="TEKNE")
        else:
            raise TekneError("Matrix also needs MATRIX_ACCESS_TOKEN, or MATRIX_USER_ID and MATRIX_PASSWORD.")
        self._name = await client.get_displayname(client.mxid) or client.localpart

    async def _sync(self) -> None:
        memo, seconds = f"position/{self._client.mxid}", 0.0
        while True:
            since = self.listener.recall(memo)
            query = {"timeout": str(int(1000 * seconds)), "filter": msgspec.json.encode(_FILTER).decode()}
            answer = await self._client.api.request(
                Method.GET, Path.v3.sync, query_params=query | {"since": since} if since else query
            )
            rooms = answer.get("rooms", {})
            for room, invited in rooms.get("invite", {}).items():
                await self._on_invite(room, invited["invite_state"]["events"])
            # The first sync is of what was said before Tekne came.
            for room, joined in rooms.get("join", {}).items() if since else ():
                for event in await self._events(room, joined, since):
                    await self._on_event(room, event)
                    self.listener.contact()
            if answer["next_batch"] != since:
                self.listener.remember(memo, answer["next_batch"])
            self.listener.contact()
            seconds = self.pulse

    async def _events(self, room: str, joined: Event, since: str) -> list[Event]:
        """A sync leaves a gap if much has been said. What was said before the invitation is not for Tekne."""
        timeline = joined.get("timeline", {})
        events: list[Event] = timeline.get("events", [])
        start = timeline.get("limited") and timeline.get("prev_batch")
        while start:
            query = {"dir": "b", "from": start, "to": since, "limit": str(PAGE)}
            page = await self._client.api.request(Method.GET, Path.v3.rooms[room].messages, query_params=query)
            events, start = [*reversed(page["chunk"]), *events], page["chunk"] and page.get("end")
            self.listener.contact()
        if any(each["type"] == "m.room.member" for each in (*joined.get("state", {}).get("events", ()), *events)):
            self._members.pop(room, None)
        return events[max((at for at, each in enumerate(events) if self._invites_me(each)), default=0) :]

    def _invites_me(self, event: Event) -> bool:
        return event.get("state_key") == self._client.mxid and event["content"].get("membership") == "invite"

    async def _on_invite(self, room: str, state: Sequence[Event]) -> None:
        """A stranger's direct chat is joined, so that they can be sent a pairing code."""
        for event in filter(self._invites_me, state):
            is_known = self.listener.admits(event["sender"], room)
            if (is_known or event["content"].get("is_direct")) and (problem := await self._join(room)) and is_known:
                self.listener.warn(f"The Matrix room {room} could not be joined: {problem}")

    async def _join(self, room: str) -> str:
        """Returns why it failed. Raising would let one bad room hold up all the others."""
        while True:
            try:
                await self._client.join_room_by_id(RoomID(room))
                return ""
            except MatrixRequestError as error:
                if not isinstance(self.classify(error), ThrottledError):
                    return str(error)
            self.listener.contact()
            await asyncio.sleep(THROTTLED_SECONDS)

    async def _on_event(self, room: str, event: Event) -> None:
        sender, content = event["sender"], event["content"]
        relation = _object(content, "m.relates_to")
        if sender == self._client.mxid:
            return
        if event["type"] == "m.room.encrypted":
            if self.listener.admits(sender, room) and not self.listener.recall(
                memo := f"encrypted/{room}/{event['origin_server_ts'] // 3_600_000}"
            ):
                with contextlib.suppress(MatrixRequestError):
                    await self.send(Address("matrix", room), ENCRYPTED)
                self.listener.remember(memo, "told")
        elif event["type"] == "m.reaction":
            await self._on_reaction(room, event, _string(relation, "event_id"), _string(relation, "key")[:1])
        elif (
            event["type"] == "m.room.message"
            and relation.get("rel_type") != "m.replace"
            and content.get("msgtype") != "m.notice"
        ):
            await self._on_message(room, event, relation)

    async def _on_reaction(self, room: str, event: Event, target: str, key: str) -> None:
        if pressed := self.listener.recall(f"button/{target}/{key}"):
            thread, _, command = pressed.partition(" ")
            await self.listener.message(
                await self._heard(Address("matrix", room, thread), event, command, is_press=True)
            )
        elif (good := thumb(key)) is not None:
            await self.listener.reaction(target, event["sender"], good)

    async def _on_message(self, room: str, event: Event, relation: Event) -> None:
        content, me = event["content"], self._client.mxid
        body, files = _string(content, "body"), []
        replied = "" if relation.get("is_falling_back") else _string(_object(relation, "m.in_reply_to"), "event_id")
        if replied:
            body = re.sub(r"\A(> .*\n)+\n", "", body)  # Older clients copy in what it answers.
        if content.get("msgtype") in _MEDIA:
            name = _string(content, "filename") or body
            files, body = [RemoteFile(name, 0, partial(self._download, _string(content, "url")))], body * (body != name)
        body, count = re.subn(rf"{re.escape(me)}:?|\A@?{re.escape(self._name)}[:,]", "", body)
        is_mentioned = bool(count) or me in str(_object(content, "m.mentions").get("user_ids"))
        thread = _string(relation, "event_id") if relation.get("rel_type") == "m.thread" else ""
        if not thread and is_on(self._get("AUTO_THREAD")) and await self._is_group(room):
            thread = event["event_id"]
        more = {"is_addressed": is_mentioned, "files": files, "replies_to": replied or thread}
        await self.listener.message(await self._heard(Address("matrix", room, thread), event, body, **more))

    async def _heard(self, address: Address, event: Event, text: str, **more: Any) -> InboundMessage:
        sender, sent_at = event["sender"], event["origin_server_ts"] / 1000
        return InboundMessage(
            address, event["event_id"], sender, sender, text, sent_at, await self._is_group(address.chat), **more
        )

    async def _is_group(self, room: str) -> bool:
        """Someone who has only been invited may read it all later. One who has left may have handed it to another."""
        if room not in self._members:
            members = await self._client.api.request(Method.GET, Path.v3.rooms[room].members)
            self._members[room] = len(members["chunk"])
        return self._members[room] > 2

    async def _download(self, uri: str) -> bytes:
        api = self._client.api
        url, token = api.get_download_url(ContentURI(uri), authenticated=True), {"Authorization": f"Bearer {api.token}"}
        async with api.session.get(url, headers=token, raise_for_status=True) as response:
            return await downloaded(response.content.iter_any())

    async def _post(self, address: Address, content: Event) -> str:
        if address.thread:
            fallback = {"is_falling_back": True, "m.in_reply_to": {"event_id": address.thread}}
            content["m.relates_to"] = {"rel_type": "m.thread", "event_id": address.thread, **fallback}
        # An empty list of mentions keeps `@room` from notifying anyone.
        path = Path.v3.rooms[address.chat].send["m.room.message"][self._client.api.get_txn_id()]
        return str((await self._client.api.request(Method.PUT, path, content | {"m.mentions": {}}))["event_id"])


def _text(markdown: str) -> Event:
    return {
        "msgtype": "m.text",
        "body": markdown,
        "format": "org.matrix.custom.html",
        "formatted_body": _HTML.render(markdown),
    }


def _object(content: Event, name: str) -> Event:
    """A sender can put anything in an event's content."""
    return value if isinstance(value := content.get(name), dict) else {}


def _string(content: Event, name: str) -> str:
    return value if isinstance(value := content.get(name), str) else ""
