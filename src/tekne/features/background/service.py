"""Starting and stopping background work, and keeping its report until the person and the model have had it."""

import asyncio
import contextlib
import logging
import secrets
import time
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct, field

from tekne.contracts.errors import TekneError
from tekne.contracts.text import counted, cut_middle, one_line
from tekne.runtime.app import App, per_app
from tekne.store.locks import is_locked, try_lock

MAX_RUNNING = 10
"""For one conversation."""
MAX_REPORT_BYTES = 20_000

Kind = Literal["command", "sub-agent", "task", "reminder", "shell"]
State = Literal["running", "done", "failed", "stopped", "cut off"]

log = logging.getLogger(__name__)


class Report(Struct, frozen=True):
    state: State
    text: str = ""
    untrusted: bool = False


class BackgroundTask(Struct, frozen=True):
    id: str
    session_id: str
    person: str
    kind: Kind
    title: str
    state: State
    report: str
    untrusted: bool
    is_shown: bool
    started_at: float
    ended_at: float

    @property
    def wakes(self) -> bool:
        """The model started it, and so has something to do with its result."""
        return self.kind in ("command", "sub-agent", "reminder") and self.state in ("done", "failed")

    @property
    def headline(self) -> str:
        if self.kind == "shell":
            return f"The user ran `{self.title}`."
        if self.kind == "reminder":
            return f"The scheduled job “{self.title}” {'is due' if self.state == 'done' else 'failed'}."
        endings = {"done": "is done", "failed": "failed", "stopped": "was stopped"}
        ending = endings.get(self.state, "was cut off when its chat closed, and may be partly done")
        return f"The background {self.kind} “{self.title}” {ending}."


class BackgroundTasks(Struct):
    app: App
    _running: dict[str, asyncio.Task[None]] = field(default_factory=dict)

    def start(
        self, session_id: str, person: str, kind: Kind, title: str, work: Callable[[], Coroutine[Any, Any, Report]]
    ) -> str:
        """It belongs to this process, and outlasts its conversation's closing."""
        if len(self.running(session_id)) >= MAX_RUNNING:
            raise TekneError(f"{MAX_RUNNING} things are running in the background.", "Wait, or use /agents stop.")
        lock = try_lock(self._lock_path(name := secrets.token_hex(3)))
        assert lock
        self._add(name, session_id, person, kind, title)

        async def run() -> None:
            try:
                self._finish(name, await work())
            except TekneError as error:
                self._finish(name, Report("failed", str(error)))
            except Exception as error:
                log.exception("background work raised")
                self._finish(name, Report("failed", f"{error!r}. `tekne logs` has the details."))

        def ended(task: asyncio.Task[None]) -> None:
            del self._running[name]
            lock.release()
            with contextlib.suppress(OSError):
                self._lock_path(name).unlink()

        self._running[name] = asyncio.create_task(run())
        self._running[name].add_done_callback(ended)
        return name

    def post(self, session_id: str, person: str, kind: Kind, title: str, report: Report) -> None:
        """For work that has ended already."""
        with self.app.database.transaction():
            self._add(name := secrets.token_hex(3), session_id, person, kind, title)
            self._finish(name, report)

    def running(self, session_id: str = "") -> list[BackgroundTask]:
        """In this process."""
        found = self._select("state = 'running' AND ?1 IN ('', session_id)", session_id) if self._running else ()
        return [each for each in found if each.id in self._running]

    def stop(self, tasks: list[BackgroundTask]) -> None:
        for each in tasks:
            self._finish(each.id, Report("stopped"))
            self._running[each.id].cancel()

    def stop_agents(self, session_id: str) -> str:
        """What /stop does: commands go on. Returns what to tell the person, if any were running."""
        self.stop(agents := [each for each in self.running(session_id) if each.kind != "command"])
        return f"Stopped {counted(len(agents), 'background task')}." if agents else ""

    def ended(self, session_id: str) -> list[BackgroundTask]:
        return self._select("session_id = ? AND state != 'running'", session_id)

    def unshown(self, person: str) -> list[BackgroundTask]:
        """Those that have ended. One that no process holds any more has been cut off."""
        found = self._select("person = ? AND NOT is_shown", person)
        elsewhere = (each for each in found if each.state == "running" and each.id not in self._running)
        if abandoned := [each for each in elsewhere if not is_locked(self._lock_path(each.id))]:
            for each in abandoned:
                self._finish(each.id, Report("cut off"))
                self._lock_path(each.id).unlink(missing_ok=True)
            return self.unshown(person)
        return [each for each in found if each.state != "running"]

    def mark_shown(self, task: BackgroundTask) -> bool:
        """False if another chat was quicker."""
        sql = "UPDATE background_tasks SET is_shown = 1 WHERE id = ? AND NOT is_shown"
        return bool(self.app.database.execute(sql, task.id).rowcount)

    def forget(self, name: str) -> None:
        self.app.database.execute("DELETE FROM background_tasks WHERE id = ?", name)

    def _add(self, name: str, session_id: str, person: str, kind: Kind, title: str) -> None:
        whose, title = {"session_id": session_id, "person": person}, one_line(self.app.secrets.mask(title), 200)
        self.app.database.insert("background_tasks", id=name, kind=kind, title=title, started_at=time.time(), **whose)

    def _finish(self, name: str, report: Report) -> None:
        self.app.database.execute(
            "UPDATE background_tasks SET state = ?, report = ?, untrusted = ?, ended_at = ?,"
            " is_shown = kind = 'shell' OR ?1 = 'stopped' WHERE id = ? AND state = 'running'",
            report.state,
            cut_middle(self.app.secrets.mask_result(report.text), MAX_REPORT_BYTES),
            *(report.untrusted, time.time(), name),
        )

    def _select(self, where: str, *values: object) -> list[BackgroundTask]:
        rows = self.app.database.rows(f"SELECT * FROM background_tasks WHERE {where} ORDER BY started_at", *values)
        return [BackgroundTask(**row) for row in rows]

    def _lock_path(self, name: str) -> Path:
        return self.app.home.locks / "background" / f"{name}.lock"


background_tasks = per_app(BackgroundTasks)


def before_delete(app: App, session_id: str) -> None:
    app.database.execute("DELETE FROM background_tasks WHERE session_id = ?", session_id)
