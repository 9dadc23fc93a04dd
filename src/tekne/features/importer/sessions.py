"""Conversations from Hermes's state.db, under their old ids."""

import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import msgspec

from tekne.contracts.errors import TekneError
from tekne.contracts.text import counted
from tekne.features.importer.step import Import, ImportReport
from tekne.store import session_lines
from tekne.store.history_index import HistoryIndex
from tekne.store.session_lines import ImportedSession

Fields = dict[str, Any]

_OWNERS_SOURCES = ("cli", "tui", "acp", "tool", "cron")
_PARTS_MARK = "\0json:"
_OUTSIDE_TOOLS = ("web_", "browser_", "mcp_", "x_search")
_NO_RESULT = "No result was recorded for this call."


def bring(run: Import, report: ImportReport) -> None:
    if not (path := run.source / "state.db").exists():
        if any(run.source.glob("sessions/*.json*")):
            report.leave("The transcripts in sessions/ are of an older form. Only state.db is read.")
        return
    ours, guests = run.app.sessions, 0
    with _read_only(path) as database:
        for row in map(dict, database.execute("SELECT * FROM sessions ORDER BY started_at").fetchall()):
            rows = database.execute("SELECT * FROM messages WHERE session_id = ? ORDER BY id", [row["id"]])
            try:
                session = _session(row, map(dict, rows), run)
                if not session.arrivals():
                    continue
                is_here = bool(ours.get(str(session.id)))
                if (
                    not run.is_wanted(report, str(session.id), is_here=is_here, made_at=row["started_at"])
                    and not is_here
                ):
                    continue
                added = (session_lines.store if run.writes else session_lines.added_by)(ours, session)
            except (TekneError, ValueError) as error:
                report.leave(f"{row['id']}: {error}")
                continue
            if added is None:
                report.leave(f"{session.id} has gone on differently in the two programs.")
            else:
                run.done(report, str(session.id))
                report.count(bool(added))
                guests += bool(added and session.person)
    if guests:
        report.notes.append(f"{counted(guests, 'conversation')} of chat users stay theirs; search with `--person all`.")
    if run.writes:
        HistoryIndex(ours.database).catch_up()


def latest_brought(run: Import) -> float:
    """When the newest conversation that both homes have began, or 0."""
    if not (path := run.source / "state.db").exists():
        return 0
    ours = {each.id for each in run.app.sessions.recent(source="all")}
    with _read_only(path) as database:
        rows = database.execute("SELECT id, started_at FROM sessions").fetchall()
    return max((float(started) for session_id, started in rows if session_id in ours), default=0)


@contextmanager
def _read_only(path: Path) -> Iterator[sqlite3.Connection]:
    """Even a read-only connection to a WAL database creates and changes files beside it, unless told not to."""
    log, shared = (path.with_name(f"{path.name}-{suffix}") for suffix in ("wal", "shm"))
    with ExitStack() as stack:
        options = "mode=ro&readonly_shm=1" if log.exists() else "immutable=1"
        if log.exists() and not shared.exists():
            # Nothing has it open, so it can be copied, and the copy can replay its log.
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            shutil.copyfile(log, Path(folder, log.name))
            path, options = shutil.copyfile(path, Path(folder, path.name)), "mode=rw"
        database = stack.enter_context(closing(sqlite3.connect(f"{path.absolute().as_uri()}?{options}", uri=True)))
        database.row_factory = sqlite3.Row
        database.text_factory = lambda data: data.decode(errors="replace")
        database.execute("BEGIN")
        yield database


def _session(row: Fields, messages: Iterable[Fields], run: Import) -> ImportedSession:
    source, mask = str(row.get("source") or "cli").removesuffix("_cloud"), run.app.secrets.mask
    if source == "subagent" or "_delegate_from" in (row.get("model_config") or ""):
        source = "tool"
    person = f"{source}:{row['user_id']}" if row.get("user_id") and source not in _OWNERS_SOURCES else ""
    fields = {
        "id": row["id"],
        "started_at": row["started_at"],
        "messages": list(_paired(_message(each, mask) for each in messages)),
        "source": source,
        "person": "" if not person or run.is_owner(person) else person,
        "title": mask(row.get("title") or ""),
        "model": row.get("model"),
        "cwd": row.get("cwd"),
    }
    return msgspec.convert(fields, ImportedSession, strict=False)


def _message(row: Fields, mask: Callable[[str], str]) -> Fields:
    content, name = mask(str(row.get("content") or "")), row.get("tool_name") or ""
    calls = msgspec.json.decode(mask(row.get("tool_calls") or "[]"), type=list[Fields] | None) or []
    return {
        "role": row["role"],
        "content": msgspec.json.decode(content[len(_PARTS_MARK) :]) if content.startswith(_PARTS_MARK) else content,
        "reasoning": mask(row.get("reasoning") or row.get("reasoning_content") or ""),
        "tool_calls": [call | {"id": call.get("id") or f"call_{row['id']}_{at}"} for at, call in enumerate(calls)],
        "tool_call_id": row.get("tool_call_id"),
        "tool_name": name,
        "untrusted": name.startswith(_OUTSIDE_TOOLS),
        "time": row.get("timestamp"),
        "state": "live" if row.get("active", 1) != 0 else "compacted" if row.get("compacted") else "undone",
    }


def _paired(messages: Iterable[Fields]) -> Iterator[Fields]:
    """Providers refuse a history in which a call lacks its result, or a result its call."""
    waiting: list[str] = []
    for message in messages:
        if isinstance(message["content"], dict):
            message["content"] = [message["content"]]
        if message["state"] != "live" or message["role"] not in ("user", "assistant", "tool"):
            pass
        elif message["role"] != "tool":
            blank = {"role": "tool", "content": _NO_RESULT, "is_error": True, "time": message["time"]}
            yield from (blank | {"tool_call_id": each} for each in waiting)
            waiting = [call["id"] for call in message["tool_calls"]]
        elif waiting:
            message["tool_call_id"] = message["tool_call_id"] if message["tool_call_id"] in waiting else waiting[0]
            waiting.remove(message["tool_call_id"])
        else:
            message["state"] = "compacted"
        yield message
