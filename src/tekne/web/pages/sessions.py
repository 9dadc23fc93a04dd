"""Sessions: finding one, reading it, and judging its runs."""

from typing import Any

from tekne.features.learning.service import give_verdict
from tekne.features.memory.service import search_history
from tekne.search.ranking import excerpt
from tekne.store.rows import StoredMessage
from tekne.web.site import PAGE_SIZE, Visit
from tekne.web.transcript import MESSAGES_SHOWN, pieces_of

SNIPPET_CHARACTERS = 280


async def listing(visit: Visit) -> tuple[str, dict[str, Any]]:
    app, source = visit.app, "all" if visit["all"] else ""
    if visit["q"]:
        hits = await search_history(app, visit["q"], None, limit=PAGE_SIZE, offset=visit.offset, source=source)
        found = [
            (hit, app.sessions.find(hit.session_id), excerpt(hit.text, visit["q"], SNIPPET_CHARACTERS)) for hit in hits
        ]
        return "sessions", {"hits": found, "sessions": []}
    return "sessions", {"hits": [], "sessions": app.sessions.recent(PAGE_SIZE, source, offset=visit.offset)}


async def one(visit: Visit) -> tuple[str, dict[str, Any]]:
    app = visit.app
    session, shown, rest = app.sessions.find(visit["id"]), list[StoredMessage](), 0
    for stored in app.sessions.messages(session.id, app.sessions.step_of(visit.number("from"))):
        # A page never ends between a call and its result.
        if len(shown) >= MESSAGES_SHOWN and stored.message.role != "tool":
            rest = stored.id
            break
        shown.append(stored)
    pieces = list(pieces_of(app, session, shown))
    return "session", {"session": session, "session_id": session.id, "pieces": pieces, "rest": rest}


def judge(visit: Visit) -> str:
    return give_verdict(visit.app, visit["session"], visit["do"] == "good", episode_id=visit.number("episode"))


ROUTES = [("GET", "/sessions", listing), ("GET", "/sessions/{id:path}", one), ("POST", "/judge", judge)]
