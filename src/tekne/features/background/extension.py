"""Bringing what has ended to the person, and to the model."""

import time
from collections.abc import Sequence

from tekne.contracts.events import Notice, TurnEnded
from tekne.contracts.extension import Extension, Request, Turn
from tekne.contracts.messages import Attachment, Message
from tekne.contracts.text import cut_middle
from tekne.contracts.user import Caller
from tekne.features.background.service import BackgroundTask, background_tasks
from tekne.features.guard.service import warnings_for
from tekne.runtime.app import App
from tekne.runtime.rights import rights_of
from tekne.runtime.scope import Scope

WAKING = "[Background work has ended, and its report is above. Go on from it, and tell the user what came of it.]"


def extensions(scope: Scope) -> list[Extension]:
    return [] if scope.options.is_subtask else [BackgroundExtension(scope)]


class BackgroundExtension(Extension):
    def __init__(self, scope: Scope) -> None:
        self._scope, self._tasks = scope, background_tasks(scope.app)
        self._opened_at = time.time()
        self._told: list[BackgroundTask] = []

    def follow_up(self) -> str:
        """What ended while the chat was closed waits for the user's next message."""
        ended = self._tasks.ended(self._scope.transcript.id)
        return WAKING * any(each.wakes and each.ended_at >= self._opened_at for each in ended)

    async def before_turn(self, request: Request, history: Sequence[Message]) -> Sequence[Attachment]:
        self._told, found = self._tasks.ended(self._scope.transcript.id), []
        for each in self._told:
            report = cut_middle(each.report, self._scope.limit.max_bytes // len(self._told))
            found.append(
                Attachment("background", each.id, f"[{each.headline}]\n{report}".strip(), bool(each.untrusted))
            )
            found += await warnings_for(self._scope, "That report", report)
            if not each.is_shown and self._tasks.mark_shown(each):
                self._scope.emit(_notice(each, is_read_next=True))
        return found

    async def after_turn(self, turn: Turn) -> TurnEnded:
        while self._told:
            self._tasks.forget(self._told.pop().id)
        return turn.result


def news(app: App, caller: Caller, session_id: str) -> list[Notice]:
    """This conversation's, and in private those of any that is not open somewhere else."""
    tasks, found = background_tasks(app), []
    for each in tasks.unshown(caller.person):
        is_own = each.session_id == session_id
        is_for_here = is_own or (rights_of(app, caller).hears_notices and not app.sessions.is_open(each.session_id))
        if is_for_here and tasks.mark_shown(each):
            found.append(_notice(each, is_read_next=is_own and time.time() - each.ended_at < 5))
    return found


def running(app: App, session_id: str) -> list[BackgroundTask]:
    return background_tasks(app).running(session_id)


def _notice(task: BackgroundTask, *, is_read_next: bool) -> Notice:
    """Where the model is about to speak of it, the headline is enough."""
    report = "" if is_read_next and task.wakes else cut_middle(task.report, 2000) if task.wakes else task.report
    return Notice(f"{task.headline}\n\n{report}".strip(), "info" if task.state == "done" else "warning")
