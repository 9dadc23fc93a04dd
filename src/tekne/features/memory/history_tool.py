"""The `session_search` tool: dated excerpts of past conversations."""

import asyncio
import time
from collections.abc import Sequence
from typing import Literal

from msgspec.structs import replace

from tekne.contracts.errors import TekneError
from tekne.contracts.tools import Tool, ToolResult, showing_only, tool
from tekne.features.memory.history import HistorySearch, Hit
from tekne.search.ranking import excerpt
from tekne.store.history_index import HistoryIndex
from tekne.store.sessions import Sessions

MAX_HITS = 20
MAX_WINDOW = 20
_READ_MORE = "To read more, pass session_id and around_message_id."


def history_tool(history: HistorySearch, sessions: Sessions, max_bytes: int) -> Tool:
    async def session_search(
        query: str = "",
        session_id: str = "",
        around_message_id: int = 0,
        limit: int = 6,
        window: int = 5,
        sort: Literal["newest", "oldest"] | None = None,
        role_filter: str = "",
        source: str = "",
    ) -> ToolResult:
        """Search past conversations, or read around a hit."""
        limit = min(max(limit, 1), MAX_HITS)
        if session_id:
            if not sessions.belongs(session_id, history.person):
                raise TekneError(f"There is no conversation {session_id}.", "Copy its id from a search's result.")
            window = min(max(window, 1), MAX_WINDOW) * (1 if around_message_id else 2)
            return result([history.around(session_id, around_message_id, window)], query)
        if not query.strip():
            recent = sessions.recent(limit + 1, source, history.person)
            lines = [f"{s.id} · {_date(s.updated_at)} · {s.title}" for s in recent if s.id != history.current_session]
            return ToolResult("\n".join(lines[:limit]) or "There are no earlier conversations.")
        # A long backlog is indexed in steps, between which other chats get their turn.
        while HistoryIndex(history.database).advance():
            await asyncio.sleep(0)
        roles = role_filter.lower().replace(",", " ").split()
        hits = await replace(history, source=source).search(query, limit, roles=roles)
        if sort:
            hits.sort(key=lambda hit: hit.time, reverse=sort == "newest")
        return result([history.around(hit.session_id, hit.message_id, 1, with_work=False) for hit in hits], query)

    def result(passages: Sequence[Sequence[Hit]], query: str) -> ToolResult:
        by_session: dict[str, dict[int, Hit]] = {}
        for hit in (hit for passage in passages for hit in passage):
            by_session.setdefault(hit.session_id, {})[hit.message_id] = hit
        if not (shown := [hit for hits in by_session.values() for hit in hits.values()]):
            return ToolResult("No match. Try other words, or the language that the user wrote in.")
        bytes_per_character = 1 if all(hit.text.isascii() for hit in shown) else 2
        room = max(120, max_bytes // len(shown) // bytes_per_character)
        lines = []
        for session_id, hits in by_session.items():
            day = ""
            for _, hit in sorted(hits.items()):
                if day != (day := _date(hit.time)):
                    lines.append(f"\nsession_id {session_id} · {day}")
                lines.append(f"[{hit.message_id}] {hit.role}: {excerpt(hit.text, query, room)}")
        return ToolResult("\n".join([*lines, "", _READ_MORE]).strip(), untrusted=any(hit.untrusted for hit in shown))

    whole = tool(session_search, "session_search", read_only=True)
    return showing_only(whole, "query", "session_id", "around_message_id")


def _date(seconds: float) -> str:
    return time.strftime("%a %Y-%m-%d", time.localtime(seconds))
