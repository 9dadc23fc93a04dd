"""Deleting a conversation or undoing a turn, with the copies that Tekne keeps of it elsewhere."""

import asyncio
import contextlib
import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from tekne.config.files import replace_file
from tekne.contracts.messages import Message
from tekne.runtime.app import App
from tekne.store.rows import StoredMessage
from tekne.store.transcript import Transcript

_SUB_AGENT_REPORT = '{"results":[{"goal":'

log = logging.getLogger(__name__)


def delete_sessions(app: App, session_ids: Sequence[str]) -> list[str]:
    """Delete them and their sub-agents' for good. Returns what could not be erased. Their notes stay."""
    traces = _Traces(app)
    for session_id in session_ids:
        traces.add(list(app.sessions.messages(session_id)))
    doomed = list(dict.fromkeys([*session_ids, *traces.sub_agents]))
    try:
        _delete(app, doomed)
    finally:
        traces.remove_files()
    erase_from_search(app)
    return app.features.collect("service", "after_erasing", app)


async def undo_turn(app: App, transcript: Transcript, *, keep_files: bool = False) -> Message | None:
    """Take back the last turn with what it left behind, and return its request.

    `keep_files` is for sending the request again: what it refers to stays, and nothing slow is done.
    """
    if not (turn := transcript.last_turn()):
        return None
    traces = _Traces(app)
    traces.add(turn)
    app.features.collect("service", "before_undo", app, transcript.id, turn[0])
    request = transcript.undo()
    if not keep_files:
        _delete(app, traces.sub_agents)
        traces.remove_files()
        erase_from_search(app)
        for problem in await asyncio.to_thread(app.features.collect, "service", "after_erasing", app):
            log.warning("%s", problem)
    return request


def erase_from_search(app: App) -> None:
    app.search.erase_stale(lambda: app.features.collect("service", "collections", app), app.database)


@dataclass
class _Traces:
    """What some messages led to outside their own rows."""

    app: App
    sub_agents: list[str] = field(default_factory=list)
    _files: set[Path] = field(default_factory=set)
    _requests: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        cache = self.app.home.cache
        self._output = dict(_with_times(cache.glob("output/**/*")))
        self._saved = self._output | dict(_with_times(cache.glob("media/**/*")))

    def add(self, messages: Sequence[StoredMessage]) -> None:
        if not messages:
            return
        first, last = messages[0].created_at, messages[-1].created_at
        self._requests.update(each.message.content.strip() for each in messages if each.message.role == "user")
        if text := _lines_with_paths(each.message.content for each in messages):
            self._files.update(path for path in self._saved if path.name in text)
        # Output is also saved where no message names it, as for a script's own calls.
        self._files.update(path for path, at in self._output.items() if first <= at <= last)
        reports = (each.message.content for each in messages if _SUB_AGENT_REPORT in each.message.content)
        for name in (name for report in reports for name in re.findall(r'"session_id":"(\w+)"', report)):
            session = self.app.sessions.get(name)
            if (
                session
                and session.source == "tool"
                and first <= session.started_at <= last
                and name not in self.sub_agents
            ):
                self.sub_agents.append(name)
                self.add(list(self.app.sessions.messages(name)))

    def remove_files(self) -> None:
        """Call it once the messages are gone. A file stays if another conversation names it."""
        with contextlib.suppress(OSError):
            self._clean_input_history()
        if not self._files:
            return
        since = min(self._saved[path] for path in self._files) - 1
        others = _lines_with_paths(self.app.sessions.contents_holding("cache", since))
        for path in self._files:
            if path.name not in others:
                with contextlib.suppress(OSError):
                    path.unlink()

    def _clean_input_history(self) -> None:
        """What the terminal's Up key recalls. Each entry is a comment with the time, then its lines after a `+`."""
        path = self.app.home.path / ".history"
        entries = re.split(rb"(?=\n# )", path.read_bytes())
        typed = (b"\n".join(re.findall(rb"(?m)^\+(.*)", entry)).decode(errors="replace").strip() for entry in entries)
        kept = [entry for entry, text in zip(entries, typed, strict=True) if not self._was_request(text)]
        if kept != entries:
            replace_file(path, b"".join(kept))

    def _was_request(self, text: str) -> bool:
        return bool(text) and self.app.secrets.mask(text) in self._requests


def _delete(app: App, session_ids: Sequence[str]) -> None:
    app.sessions.delete(*session_ids, before=partial(app.features.collect, "service", "before_delete", app))


def _lines_with_paths(contents: Iterable[str]) -> str:
    return "\n".join(
        line for content in contents if "cache" in content for line in content.split("\n") if "cache" in line
    )


def _with_times(paths: Iterable[Path]) -> Iterable[tuple[Path, float]]:
    for path in paths:
        with contextlib.suppress(OSError):
            if path.is_file():
                yield path, path.stat().st_mtime
