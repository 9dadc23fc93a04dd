"""The chat. The server draws every piece, and `static/chat.js` puts in place those that have changed."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec
from starlette.responses import Response, StreamingResponse

from tekne.config.media import as_image
from tekne.contracts.errors import TekneError
from tekne.contracts.messages import Message
from tekne.contracts.user import AT_THE_TERMINAL
from tekne.runtime.questions import decision_of
from tekne.runtime.rights import rights_of
from tekne.runtime.shared_files import MAX_INCOMING_BYTES, read_to_send, receive
from tekne.store.sessions import new_session_id
from tekne.web.rooms import Room, rooms
from tekne.web.site import PAGE_SIZE, Visit
from tekne.web.transcript import Piece, text_and_files

FRAME_SECONDS = 0.05
POLL_SECONDS = 1


async def page(visit: Visit) -> tuple[str, dict[str, Any]]:
    session_id = rooms(visit.app).of(visit["id"]).id if visit["id"] else new_session_id()
    return "chat", {"session_id": session_id, "most_bytes": MAX_INCOMING_BYTES, "section": ""}


async def listing(visit: Visit) -> tuple[str, dict[str, Any]]:
    return "chat_list", {"sessions": visit.app.sessions.matching(visit["q"], PAGE_SIZE), "current": visit["id"]}


async def follow(visit: Visit) -> Response:
    return StreamingResponse(_changes(visit, rooms(visit.app).of(visit["id"])), media_type="text/event-stream")


async def _changes(visit: Visit, room: Room) -> AsyncIterator[bytes]:
    """The first has all there is, so a new tab or a reconnection needs nothing that came before."""
    sent: dict[str, Piece] = {}
    state: dict[str, object] = {}
    room.watchers.add(changed := asyncio.Event())
    try:
        while True:
            changed.clear()
            pieces, driver = {each.key: each for each in room.pieces()}, room.driver
            now = {
                "session": room.id,
                "order": list(pieces),
                "busy": bool(driver and driver.is_busy),
                "status": driver.chat.status_line() if driver else "",
            }
            drawn = {key: visit.draw(each, room.id) for key, each in pieces.items() if sent.get(key) != each}
            if drawn or now != state:
                yield b"retry: 1000\ndata: %s\n\n" % msgspec.json.encode({**now, "html": drawn})
            sent, state = pieces, now
            await asyncio.sleep(FRAME_SECONDS)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), POLL_SECONDS)
    finally:
        room.watchers.discard(changed)


async def say(visit: Visit) -> str:
    if not visit["text"]:
        raise TekneError("There is no message.")
    await rooms(visit.app).of(visit["id"]).say(visit["text"], visit["key"])
    return ""


def stop(visit: Visit) -> str:
    driver = rooms(visit.app).of(visit["id"]).driver
    return "" if driver and driver.stop() else "Nothing is running."


def answer(visit: Visit) -> str:
    driver = rooms(visit.app).of(visit["id"]).driver
    if not (driver and (asked := driver.questions.open) and asked.id == visit["question"]):
        raise TekneError("That question is no longer open.")
    if asked.kind != "approval":
        driver.questions.answer(asked.id, visit["do"] or visit["text"])
    elif visit["do"] in ("once", "conversation", "always"):
        driver.questions.answer(asked.id, visit["do"])
    else:
        driver.questions.answer(asked.id, decision_of("deny", visit["text"]) or "deny")
    return ""


async def upload(visit: Visit) -> Response:
    """Returns how a message names it."""
    if not 0 < int(visit.request.headers.get("content-length", 0)) <= MAX_INCOMING_BYTES:
        return Response(f"A file must not be empty, or over {MAX_INCOMING_BYTES // 1_000_000} MB.", 413)
    path = await asyncio.to_thread(receive, visit.app, visit["name"], await visit.request.body())
    return Response(f'@"{path}"', media_type="text/plain")


async def image(visit: Visit) -> Response:
    for each in _message(visit).images[visit.number("number") :]:
        return Response(each.data, media_type=as_image(each.data, "It").media_type)
    raise TekneError("There is no such image.")


async def file(visit: Visit) -> Response:
    """One that a reply names. Only a bitmap is shown; anything else, HTML and SVG too, is a download."""
    app, reply = visit.app, _message(visit)
    paths: list[Path] = text_and_files(reply)[1][visit.number("number") :] if reply.role == "assistant" else []
    if not paths or app.sessions.find(visit["id"]).person:
        raise TekneError("There is no such file.")
    try:
        data = read_to_send(app, paths[0], ("file",), rights_of(app, AT_THE_TERMINAL))
    except (TekneError, OSError) as error:
        raise TekneError(f"{paths[0].name} was not sent: {error}") from None
    with contextlib.suppress(TekneError):
        return Response(data, media_type=as_image(data, "It").media_type)
    saved_as = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(paths[0].name, safe='')}"}
    return Response(data, headers=saved_as, media_type="application/octet-stream")


def _message(visit: Visit) -> Message:
    for stored in visit.app.sessions.messages(visit["id"], visit.number("message"), visit.number("message")):
        return stored.message
    raise TekneError("There is no such message.")


ROUTES = [
    ("GET", "/", page),
    ("GET", "/chat/{id:path}", page),
    ("GET", "/conversations", listing),
    ("GET", "/follow", follow),
    ("GET", "/image", image),
    ("GET", "/file", file),
    ("POST", "/say", say),
    ("POST", "/stop", stop),
    ("POST", "/answer", answer),
    ("PUT", "/upload", upload),
]
