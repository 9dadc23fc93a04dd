"""Sessions: finding one, reading it, and judging its runs."""

from typing import Any

from tekne.features.learning.service import give_verdict, records
from tekne.features.memory.service import search_history
from tekne.store.rows import StoredMessage
from tekne.web.site import PAGE_SIZE, Visit

MESSAGES_SHOWN = 200


async def listing(visit: Visit) -> tuple[str, dict[str, Any]]:
    app, source = visit.app, "all" if visit["all"] else ""
    if visit["q"]:
        hits = await search_history(app, visit["q"], None, limit=PAGE_SIZE, offset=visit.offset, source=source)
        return "sessions", {"hits": [(hit, app.sessions.find(hit.session_id)) for hit in hits], "sessions": []}
    return "sessions", {"hits": [], "sessions": app.sessions.recent(PAGE_SIZE, source, offset=visit.offset)}


async def one(visit: Visit) -> tuple[str, dict[str, Any]]:
    app, kept = visit.app, records(visit.app)
    session, shown, rest = app.sessions.find(visit["id"]), list[StoredMessage](), 0
    for stored in app.sessions.messages(session.id, visit.number("from")):
        # A page never ends between a call and its result.
        if len(shown) >= MESSAGES_SHOWN and stored.message.role != "tool":
            rest = stored.id
            break
        shown.append(stored)
    ids = {each.id for each in shown}
    episodes = [each for each in kept.episodes.of_session(session.id) if each.last_message_id in ids]
    return "session", {
        "session": session,
        "messages": shown,
        "results": {each.message.tool_call_id: each.message for each in shown if each.message.role == "tool"},
        "endings": {each.last_message_id: (each, kept.uses.of_episode(each.id)) for each in episodes},
        "rest": rest,
    }


def judge(visit: Visit) -> str:
    return give_verdict(visit.app, visit["session"], visit["do"] == "good", episode_id=visit.number("episode"))


ROUTES = [("GET", "/sessions", listing), ("GET", "/sessions/{id:path}", one), ("POST", "/judge", judge)]
