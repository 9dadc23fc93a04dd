"""The conversations that browsers have open. A run belongs to its room, and so outlasts the tab that began it."""

import asyncio
import contextlib
import logging
import re
import time
from collections import deque
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing
from dataclasses import replace
from heapq import merge

from tekne.contracts.errors import TekneError
from tekne.features.background.service import background_tasks
from tekne.features.cron.service import job_store
from tekne.features.goals.service import heartbeat_of
from tekne.runtime.app import App, per_app
from tekne.runtime.driver import Driver, Update
from tekne.runtime.options import Options
from tekne.runtime.shared_files import HOW_TO_SEND
from tekne.web.live import Live
from tekne.web.transcript import MESSAGES_SHOWN, Piece, pieces_of

IDLE_SECONDS = 600
"""After this a room lets go of its session, so that a terminal can resume it."""
MAX_OPEN = 32

_OPTIONS = Options(source="web", instructions=f"You are in a chat in a browser. {HOW_TO_SEND}")

log = logging.getLogger(__name__)


class Room:
    def __init__(self, app: App, session_id: str) -> None:
        self.id = session_id
        self.driver: Driver | None = None
        """None until something is said: reading a conversation does not take its lock."""
        self.watchers: set[asyncio.Event] = set()
        self._app = app
        self._live = Live()
        self._task: asyncio.Task[None] | None = None
        self._opening = asyncio.Lock()
        self._keys: deque[str] = deque(maxlen=100)
        self._used_at = time.monotonic()
        self._stored: tuple[object, list[Piece]] = (None, [])

    async def say(self, text: str, key: str) -> None:
        """A message that is sent again under its key, as after a lost answer, is taken once."""
        async with self._opening:
            driver = self.driver or await self._open()
        if not (key and key in self._keys):
            driver.submit(text)
            self._keys.append(key)

    def pieces(self) -> Iterator[Piece]:
        is_busy = bool(self.driver and self.driver.is_busy)
        stored = self._stored_pieces()
        last = stored[-1].message_id if stored else 0
        for piece in merge(stored, self._live.asides, key=lambda each: each.message_id):
            if piece.kind != "call":
                yield piece
            elif piece.values["result"] or not (is_busy and piece.message_id == last):
                diff = self._live.diffs.get((piece.message_id, piece.values["call"].id))
                yield replace(piece, values={**piece.values, "diff": diff}) if diff else piece
        if self.driver:
            yield from self._live.pieces(self.driver)

    @property
    def is_wanted(self) -> bool:
        """Something runs in it, or will want to wake it."""
        if not self.driver:
            return False
        beat, commands = heartbeat_of(self._app, self.id), self.driver.chat.scope.workspace.jobs.all.values()
        return bool(
            self.driver.is_busy
            or (beat and beat.due_at)
            or background_tasks(self._app).running(self.id)
            or any(each.status == "running" for each in commands)
            or any(job.session_id == self.id and job.next_run_at for job in job_store(self._app).all())
        )

    @property
    def idle_seconds(self) -> float:
        return time.monotonic() - self._used_at

    async def close(self) -> None:
        async with self._opening:
            if self._task and self._task.cancel():
                await asyncio.wait([self._task])

    async def _open(self) -> Driver:
        if (session := self._app.sessions.get(self.id)) and session.person:
            raise TekneError("This is somebody else's conversation.", "Start one of your own.")
        if self._task:
            await asyncio.wait([self._task])
        await rooms(self._app).make_room(self)
        self._app.reload_config()
        early: list[Update] = []
        driver = Driver(self._app, _OPTIONS, lambda each: self._show(each) if self.driver else early.append(each))
        await driver.chat.open(session, self.id)
        self.driver, self._task = driver, asyncio.create_task(self._run(driver))
        for update in early:
            self._show(update)
        return driver

    async def _run(self, driver: Driver) -> None:
        async with aclosing(driver.chat):
            warming = asyncio.create_task(driver.chat.warm_up())
            try:
                await driver.run()
            except Exception:
                log.exception("a chat in the browser ended")
            finally:
                warming.cancel()
                self.driver = None

    def _show(self, update: Update) -> None:
        assert self.driver
        if (current := self.driver.chat.transcript.id) != self.id:
            self.id, self._live = current, Live()
        self._live.take(update, self.driver)
        self._used_at = time.monotonic()
        for watcher in self.watchers:
            watcher.set()

    def _stored_pieces(self) -> list[Piece]:
        """Reviews and other processes write too, so the database says when to look again."""
        app = self._app
        stamp = (self.id, app.database.value("SELECT total_changes()"), app.database.value("PRAGMA data_version"))
        if stamp != self._stored[0]:
            session, shown = app.sessions.get(self.id), app.sessions.last_messages(self.id, MESSAGES_SHOWN)
            has_more = session and session.message_count > len(shown)
            pieces = [Piece("earlier", 0)] * bool(has_more) + list(pieces_of(app, session, shown) if session else ())
            self._stored = stamp, pieces
        return self._stored[1]


class Rooms:
    def __init__(self, app: App) -> None:
        self._app = app
        self._rooms: list[Room] = []

    def of(self, session_id: str) -> Room:
        if found := [each for each in self._rooms if each.id == session_id]:
            return max(found, key=lambda each: bool(each.driver))
        if not (self._app.sessions.get(session_id) or re.fullmatch(r"\d{8}_\d{6}_[0-9a-f]{6}", session_id)):
            raise TekneError("There is no such conversation.")
        self._rooms.append(room := Room(self._app, session_id))
        return room

    async def make_room(self, wanted: Room) -> None:
        if len(others := [each for each in self._rooms if each.driver and each is not wanted]) < MAX_OPEN:
            return
        if not (spare := [each for each in others if not each.is_wanted]):
            raise TekneError(f"{MAX_OPEN} conversations are at work already.", "Wait for one, or stop it.")
        await max(spare, key=lambda each: each.idle_seconds).close()

    @contextlib.asynccontextmanager
    async def tended(self) -> AsyncIterator[None]:
        tending = asyncio.create_task(self._close_idle())
        try:
            yield
        finally:
            tending.cancel()
            await asyncio.gather(*(each.close() for each in self._rooms))

    async def _close_idle(self) -> None:
        while True:
            await asyncio.sleep(IDLE_SECONDS / 10)
            for room in list(self._rooms):
                with contextlib.suppress(TekneError):
                    if room.idle_seconds > IDLE_SECONDS and not room.is_wanted:
                        await room.close()
                        if not (room.watchers or room.driver):
                            self._rooms.remove(room)


rooms = per_app(Rooms)
